//! The baselines that this program plays itself, as a child process: the least that a WebSocket round trip takes, in
//! the simulator and on real sockets.

use std::env;
use std::io;
use std::process::Command;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::WebSocketUpgrade;
use axum::extract::ws::WebSocket;
use axum::routing::get;
use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use http::HeaderMap;
use simul_kit::{Bot, Catalog, Described, Game, Host, Mistake, Parts, Server, Setup};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{Error, Message};

use crate::bench::{Outcome, check};

/// The environment variable that makes this program one of the two below.
pub const ROLE: &str = "SIMUL_BENCH_ROLE";
/// The `simul` command line, with the one scenario `bare`.
pub const SIMULATOR: &str = "simulator";
/// Takes an address, a number of connections and a number of seconds.
pub const CLIENT: &str = "client";

pub const CATALOG: Catalog =
    Catalog::new(&[&Bare], &[("bare", "duration = '1m'\n[[bots]]\nscript = 'bare.echo'\ncount = 1\n")]);
pub const ROUND_TRIPS: &str = "bare.round_trips";

const PAYLOAD: Bytes = Bytes::from_static(&[7; 64]);
const PORT: u16 = 8080;

pub fn command(role: &str) -> io::Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command.env(ROLE, role);
    Ok(command)
}

/// tungstenite at its best for small messages.
pub fn tuned() -> Option<WebSocketConfig> {
    Some(WebSocketConfig::default().read_buffer_size(4096).write_buffer_size(0))
}

async fn round_trip<S>(socket: &mut S) -> Outcome<()>
where
    S: futures_util::Sink<Message, Error = Error> + futures_util::Stream<Item = Result<Message, Error>> + Unpin,
{
    socket.send(Message::Binary(PAYLOAD)).await?;
    let echo = socket.next().await.ok_or("the server hung up")??;
    check(echo == Message::Binary(PAYLOAD), || "a wrong echo".into())
}

/// Keeps one message in flight on each connection, on every core as the swarm does, and records nothing.
pub fn client() -> Outcome<()> {
    let [_, address, connections, seconds] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("expected ADDRESS CONNECTIONS SECONDS".into());
    };
    let (connections, until) = (connections.parse()?, Instant::now() + Duration::from_secs(seconds.parse()?));
    let converse = |address: String| async move {
        let stream = TcpStream::connect(&address).await?;
        stream.set_nodelay(true)?;
        let mut socket =
            tokio_tungstenite::client_async_with_config(format!("ws://{address}/"), stream, tuned()).await?.0;
        while Instant::now() < until {
            round_trip(&mut socket).await?;
        }
        Ok(())
    };
    tokio::runtime::Runtime::new()?.block_on(async {
        let all: JoinSet<_> = (0..connections).map(|_| converse(address.clone())).collect();
        all.join_all().await.into_iter().collect()
    })
}

/// An echo server on axum, and bots that each make a round trip a second. It has no checks.
struct Bare;

impl Game for Bare {
    fn name(&self) -> &'static str {
        "bare"
    }

    fn scripts(&self) -> Vec<Described> {
        vec![Described { name: "bare.echo", about: "Sends 64 bytes a second after each echo" }]
    }

    fn assemble(&self, _: &Setup<'_>) -> Result<Parts, Mistake> {
        let mut parts = Parts::default();
        parts.server(Server::new("bare", serve).public(PORT));
        parts.script(async |bot| play(bot).await.expect("nothing disturbs a bare bot"));
        parts.without_tokio_timers();
        Ok(parts)
    }
}

async fn serve(host: Host) -> io::Result<()> {
    let echo = async |mut socket: WebSocket| {
        while let Some(Ok(message)) = socket.recv().await
            && socket.send(message).await.is_ok()
        {}
    };
    let open = async move |upgrade: WebSocketUpgrade| simul_web::lean(upgrade, PAYLOAD.len()).on_upgrade(echo);
    let listener = host.listen(&format!("0.0.0.0:{PORT}")).await?;
    simul_web::serve(&host, listener, Router::new().route("/", get(open))).await
}

async fn play(bot: Bot) -> Outcome<()> {
    let mut socket = simul_web::connect_websocket(&bot.host, bot.target(0), "/", HeaderMap::new()).await?;
    let mut round_trips = 0;
    while !bot.host.is_stopping() {
        round_trip(&mut socket).await?;
        round_trips += 1;
        bot.host.sleep(Duration::from_secs(1)).await;
    }
    bot.host.count(ROUND_TRIPS, round_trips);
    Ok(())
}
