//! A `simul-server` on loopback, without its limits on rates.

use std::path::Path;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Request, StatusCode};
use serde_json::Value;
use simul_kit::Host;
use simul_web::{HttpClient, WebSocket};

use crate::bench::{Bench, Outcome, check};
use crate::process::Process;

const CALL_LIMIT: Duration = Duration::from_secs(20);
const MOST_RETRIES: u32 = 5;

/// Dropping it is a crash.
pub struct Server {
    pub process: Process,
    pub address: Address,
}

/// The way to a server.
#[derive(Clone)]
pub struct Address {
    host: Host,
    pub authority: String,
}

impl Server {
    /// Returns once `/healthz` has answered.
    pub fn start(bench: &Bench, data: &Path, store: Option<&str>) -> Outcome<Server> {
        let mut command = bench.command("simul-server");
        command.args(["--listen", "127.0.0.1:0", "--no-limits", "--data"]).arg(data);
        let mut process = Process::start(command.envs(store.map(|url| ("SIMUL_STORE", url))), data)?;
        let authority = process.until(|process| {
            Some(process.output().ok()?.split_once("listening on ")?.1.split_once('\n')?.0.to_owned())
        })?;
        let server = Server { process, address: Address { host: Host::real(data), authority } };
        server.get(bench, "/healthz")?;
        Ok(server)
    }

    pub fn get(&self, bench: &Bench, path: &str) -> Outcome<String> {
        let (mut client, request) = (self.address.client(), Request::get(path).body(Bytes::new())?);
        Ok(String::from_utf8(bench.drive(async move { call(&mut client, request).await })?.into())?)
    }

    /// A series of `/metrics`.
    pub fn metric(&self, bench: &Bench, name: &str) -> Outcome<f64> {
        let page = self.get(bench, "/metrics")?;
        let value = page.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        Ok(value.ok_or_else(|| format!("/metrics has no {name}"))?.parse()?)
    }
}

impl Address {
    pub fn client(&self) -> HttpClient {
        HttpClient::new(&self.host, &self.authority)
    }

    pub async fn socket(&self, path: &str) -> Outcome<WebSocket> {
        Ok(simul_web::connect_websocket(&self.host, &self.authority, path, HeaderMap::new()).await?)
    }
}

/// The body of an answer that must be a success. A busy server asks for the request again, and gets it a few times.
pub async fn call(client: &mut HttpClient, request: Request<Bytes>) -> Outcome<Bytes> {
    let path = request.uri().clone();
    let mut answer = client.call(request.clone(), CALL_LIMIT).await?;
    for _ in 0..MOST_RETRIES {
        if answer.status() == StatusCode::SERVICE_UNAVAILABLE {
            answer = client.call(request.clone(), CALL_LIMIT).await?;
        }
    }
    let (head, body) = answer.into_parts();
    check(head.status.is_success(), || format!("{path}: {}: {}", head.status, String::from_utf8_lossy(&body)))?;
    Ok(body)
}

/// Posts JSON, as the player with `token` if there is one.
pub async fn post(client: &mut HttpClient, path: &str, token: Option<&str>, body: Value) -> Outcome<Value> {
    let request =
        token.iter().fold(Request::post(path), |it, token| it.header("authorization", format!("Bearer {token}")));
    Ok(serde_json::from_slice(&call(client, request.body(body.to_string().into())?).await?)?)
}
