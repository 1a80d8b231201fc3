//! A client that knows the service only as JSON over HTTP and a WebSocket.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use http::{HeaderMap, Request, header};
use serde_json::{Value, json};
use simul_kit::Host;
use simul_web::{HttpClient, Message, WebError, WebSocket, connect_websocket};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use crate::network::{Machine, Network};

const PATIENCE: Duration = Duration::from_secs(200);

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string")).into()
}

/// Asserts that `value` has the fields of `expected`.
#[track_caller]
pub fn has(value: &Value, expected: Value) {
    for (key, field) in expected.as_object().unwrap() {
        assert_eq!(value.get(key), Some(field), "{key} in {value}");
    }
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

impl Answer {
    #[track_caller]
    pub fn is(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.body);
        assert_eq!(self.headers[header::CONTENT_TYPE], "application/json");
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    pub fn refused(&self, status: u16, code: &str) -> Value {
        let refusal = self.is(status);
        assert_eq!(refusal["code"], code, "{refusal}");
        refusal
    }

    /// Asserts a refusal whose message names `cause`.
    #[track_caller]
    pub fn blames(&self, status: u16, cause: &str) {
        assert!(text(&self.is(status)["message"]).contains(cause), "{cause} is not in {}", self.body);
    }
}

#[derive(Clone)]
pub struct Client {
    pub id: String,
    pub token: Option<String>,
    pub machine: Machine,
    pub host: Host,
    address: String,
}

impl Client {
    pub fn new(network: &Arc<Network>) -> Self {
        let (machine, host) = network.machine("client");
        Self { id: String::new(), token: None, machine, host, address: "rated-1:8080".into() }
    }

    pub fn via(&self, node: u32) -> Self {
        Self { address: format!("rated-{node}:8080"), ..self.clone() }
    }

    pub fn with_token(&self, token: Option<&str>) -> Self {
        Self { token: token.map(String::from), ..self.clone() }
    }

    pub async fn register(self, body: Value) -> Self {
        let made = self.post("/v1/players", body).await.is(201);
        Self { id: text(&made["player_id"]), token: Some(text(&made["token"])), ..self }
    }

    fn headers(&self) -> HeaderMap {
        self.token.iter().map(|token| (header::AUTHORIZATION, format!("Bearer {token}").parse().unwrap())).collect()
    }

    /// A broken connection gives the status 0.
    pub async fn call(&self, method: &str, path: &str, body: impl Into<Bytes>) -> Answer {
        let mut request = Request::builder().method(method).uri(path).body(body.into()).unwrap();
        *request.headers_mut() = self.headers();
        match HttpClient::new(&self.host, &self.address).call(request, PATIENCE).await.map(http::Response::into_parts) {
            Ok((head, body)) => Answer {
                status: head.status.as_u16(),
                headers: head.headers,
                body: String::from_utf8(body.into()).unwrap(),
            },
            Err(error) => Answer { status: 0, headers: HeaderMap::new(), body: error.to_string() },
        }
    }

    pub async fn get(&self, path: &str) -> Answer {
        self.call("GET", path, "").await
    }

    pub async fn post(&self, path: &str, body: Value) -> Answer {
        self.call("POST", path, body.to_string()).await
    }

    pub async fn profile(&self) -> Value {
        self.get(&format!("/v1/players/{}", self.id)).await.is(200)
    }

    /// A socket that nobody reads or answers for.
    pub async fn bare_socket(&self, path: &str) -> Result<WebSocket, WebError> {
        connect_websocket(&self.host, &self.address, path, self.headers()).await
    }

    pub async fn socket(&self, query: &str) -> Socket {
        self.socket_delaying_pongs(query, 0).await
    }

    pub async fn socket_delaying_pongs(&self, query: &str, delay_ms: u64) -> Socket {
        let mut socket = self.bare_socket(&format!("/v1/live{query}")).await.unwrap();
        let ((outgoing, mut to_send), (received, incoming)) = (mpsc::channel(1000), mpsc::channel(1000));
        let host = self.host.clone();
        let task = self.host.spawn(async move {
            loop {
                let frame: Value = tokio::select! {
                    biased;
                    Some(message) = to_send.recv() => {
                        socket.send(message).await.ok()?;
                        continue;
                    }
                    message = socket.next() => match message?.ok()? {
                        Message::Text(frame) => serde_json::from_str(&frame).unwrap(),
                        Message::Close(close) => json!({"type": "closed", "code": u16::from(close?.code)}),
                        _ => continue,
                    },
                };
                if frame["type"] == "ping" {
                    host.sleep(Duration::from_millis(delay_ms)).await;
                    socket.send(Message::text(json!({"type": "pong", "id": frame["id"]}).to_string())).await.ok()?;
                } else {
                    received.send(frame).await.ok()?;
                }
            }
        });
        Socket { host: self.host.clone(), outgoing, incoming, _task: AbortOnDropHandle::new(task) }
    }
}

/// A socket that answers pings by itself.
pub struct Socket {
    host: Host,
    pub outgoing: mpsc::Sender<Message>,
    incoming: mpsc::Receiver<Value>,
    _task: AbortOnDropHandle<Option<()>>,
}

impl Socket {
    pub fn send(&self, frame: Value) {
        self.outgoing.try_send(Message::text(frame.to_string())).unwrap();
    }

    /// The next frame of this type. Others are passed over.
    pub async fn next(&mut self, kind: &str) -> Value {
        loop {
            let frame = self.host.timeout(PATIENCE, self.incoming.recv()).await;
            let frame = frame.ok().flatten().unwrap_or_else(|| panic!("no {kind} came"));
            if frame["type"] == kind {
                return frame;
            }
        }
    }

    /// The frames that have come by a moment from now.
    pub async fn drain(&mut self) -> Vec<Value> {
        self.host.sleep(Duration::from_millis(100)).await;
        std::iter::from_fn(|| self.incoming.try_recv().ok()).collect()
    }

    pub async fn kinds(&mut self) -> Vec<String> {
        self.drain().await.iter().map(|frame| text(&frame["type"])).collect()
    }
}
