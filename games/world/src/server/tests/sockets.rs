//! The whole service, on loopback.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use http::{HeaderMap, Method, Request, Response};
use serde_json::{Value, json};
use simul_kit::Host;
use simul_web::{HttpClient, Message, WebError, WebSocket, connect_websocket};
use tempfile::TempDir;
use tokio::task::JoinHandle;

use crate::config::{Config, Rate};
use crate::protocol::{ClientMessage, ServerMessage, decompress};
use crate::server::Service;
use crate::testing::{Table, normal, square};

const PATIENCE: Duration = Duration::from_secs(30);

struct Running {
    host: Host,
    address: String,
    task: JoinHandle<io::Result<()>>,
    folder: TempDir,
}

impl Running {
    async fn start(config: Config) -> Self {
        Self::start_in(TempDir::new().unwrap(), config).await
    }

    async fn start_in(folder: TempDir, config: Config) -> Self {
        let host = Host::real(folder.path());
        let service = Service::start(&host, config).await.unwrap();
        let listener = host.listen("127.0.0.1:0").await.unwrap();
        let (address, router, serving) =
            (listener.local_address().unwrap().to_string(), service.router(), host.clone());
        host.spawn(async move { simul_web::serve(&serving, listener, router).await });
        Self { task: host.spawn(service.run()), host, address, folder }
    }

    async fn dial(&self, headers: &[(&'static str, &str)]) -> Result<WebSocket, u16> {
        let headers: HeaderMap =
            headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        connect_websocket(&self.host, &self.address, "/ws?x=4&y=4&colorPref=white", headers).await.map_err(|error| {
            match error {
                WebError::Refused(status) => status.as_u16(),
                other => panic!("{other}"),
            }
        })
    }

    async fn player(&self) -> WebSocket {
        let mut socket = self.dial(&[]).await.unwrap();
        assert!(matches!(self.next(&mut socket).await, Ok(ServerMessage::InitialState { .. })));
        socket
    }

    /// The next message but a batch, or the code with which the connection closed.
    async fn next(&self, socket: &mut WebSocket) -> Result<ServerMessage, Option<u16>> {
        loop {
            match self.host.timeout(PATIENCE, socket.next()).await.unwrap() {
                Some(Ok(Message::Binary(frame))) => {
                    match ServerMessage::decode(&decompress(&frame).unwrap()).unwrap() {
                        ServerMessage::Batch(_) => {}
                        message => return Ok(message),
                    }
                }
                Some(Ok(Message::Close(frame))) => return Err(frame.map(|frame| frame.code.into())),
                Some(Ok(_)) => {}
                Some(Err(_)) | None => return Err(None),
            }
        }
    }

    async fn ask(&self, socket: &mut WebSocket, message: ClientMessage) -> ServerMessage {
        socket.send(Message::binary(message.encode())).await.unwrap();
        self.next(socket).await.unwrap()
    }

    async fn call(&self, method: Method, path: &str, body: &str) -> Response<Bytes> {
        let request = Request::builder().method(method).uri(path).body(Bytes::from(body.to_owned())).unwrap();
        HttpClient::new(&self.host, &self.address).call(request, PATIENCE).await.unwrap()
    }

    async fn get(&self, path: &str) -> (String, Value) {
        let response = self.call(Method::GET, path, "").await;
        assert_eq!(response.headers()["content-type"], "application/json");
        let json = serde_json::from_slice(&decompress(response.body()).unwrap()).unwrap();
        (response.headers()["cache-control"].to_str().unwrap().into(), json)
    }
}

fn push(x: i32) -> ClientMessage {
    ClientMessage::Move(7, normal(&Table::default(), (x, 6), (x, 5)))
}

#[tokio::test]
async fn bad_frames_close_their_own_connection_and_no_other() {
    let server = Running::start(Config::default()).await;
    let mut bystander = server.player().await;
    let whole = push(0).encode();
    let frames = [
        (Message::binary(vec![0; 257]), 1009),
        (Message::text("hello"), 1003),
        (Message::binary(whole[..whole.len() - 1].to_vec()), 1007),
        (Message::binary(vec![0xFF; 200]), 1007),
        (Message::binary(zstd::bulk::compress(&vec![0; 4 << 20], 1).unwrap()), 1007),
    ];
    for (frame, code) in frames {
        let mut socket = server.player().await;
        socket.send(frame).await.unwrap();
        assert_eq!(server.next(&mut socket).await, Err(Some(code)));
    }
    bystander.send(Message::binary(vec![])).await.unwrap();
    assert_eq!(
        server.ask(&mut bystander, ClientMessage::ImpossibleMove(3)).await,
        ServerMessage::Rejected { token: 3 }
    );
    assert_eq!(server.ask(&mut bystander, push(0)).await, ServerMessage::Accepted { token: 7, seq: 2, captured: None });
}

#[tokio::test]
async fn a_reader_that_stops_is_dropped_while_others_play() {
    let server = Running::start(Config { limited: false, ..Config::default() }).await;
    let (mut bystander, mut idler) = (server.player().await, server.player().await);
    let mut dropped = false;
    for far in (0..5000).map(|n| square(1000 + n % 2 * 100, 1000)) {
        dropped = idler.send(Message::binary(ClientMessage::Subscribe(far).encode())).await.is_err();
        assert_eq!(server.ask(&mut bystander, ClientMessage::Ping).await, ServerMessage::Pong);
        if dropped {
            break;
        }
    }
    assert!(dropped);
    assert_eq!(server.get("/api/global-game-stats").await.1["connectedUsers"], 1);
}

#[tokio::test]
async fn failed_handshakes_give_their_places_back() {
    let mut config = Config { origins: vec!["https://chess.example".into()], ..Config::default() };
    (config.limits.ipv4_hard, config.limits.ipv4_attempts) = (2, Rate::new(1000.0, 1000));
    let server = Running::start(config).await;
    for origin in ["https://chess.example.invalid", "http://chess.example", "http://localhost.invalid"] {
        assert_eq!(server.dial(&[("origin", origin)]).await.err(), Some(403));
        assert_eq!(server.call(Method::GET, "/ws", "").await.status(), 400);
    }
    let _open = (
        server.dial(&[("origin", "https://chess.example")]).await.unwrap(),
        server.dial(&[("origin", "http://localhost:3000")]).await.unwrap(),
    );
    assert_eq!(server.dial(&[]).await.err(), Some(429));
}

#[tokio::test]
async fn forwarded_addresses_count_only_when_trusted() {
    for (trust_forwarded, second) in [(false, Some(429)), (true, None)] {
        let mut config = Config { trust_forwarded, ..Config::default() };
        config.limits.ipv4_hard = 1;
        let server = Running::start(config).await;
        let _first = server.dial(&[("x-forwarded-for", "192.0.2.1")]).await.unwrap();
        assert_eq!(server.dial(&[("x-forwarded-for", "192.0.2.2")]).await.err(), second);
    }
}

#[tokio::test]
async fn a_banned_address_is_told_no() {
    let folder = TempDir::new().unwrap();
    let files = Host::real(folder.path()).files();
    files.create_folder("world").await.unwrap();
    files
        .create("world/banned.json")
        .await
        .unwrap()
        .write_at(0, "\u{feff}{\"ips\": [\"127.0.0.1\"]}\r\n")
        .await
        .unwrap();
    let server = Running::start_in(folder, Config::default()).await;
    assert_eq!(server.ask(&mut server.player().await, push(0)).await, ServerMessage::Rejected { token: 7 });
}

#[tokio::test]
async fn the_endpoints_follow_play_and_say_how_long_to_cache() {
    let server = Running::start(Config::default()).await;
    let mut socket = server.player().await;
    let knight = normal(&Table::default(), (1, 7), (2, 5));
    for [from, to] in [[(1, 7), (2, 5)], [(2, 5), (3, 3)], [(3, 3), (4, 1)]].map(|it| it.map(|(x, y)| square(x, y))) {
        server.ask(&mut socket, ClientMessage::Move(1, crate::rules::Move { from, to, ..knight })).await;
    }
    let brief = "public, max-age=2, s-maxage=3".to_owned();
    let statistics = json!({
        "type": "globalStats", "totalMoves": 3, "whitePiecesRemaining": 16_000_000, "blackPiecesRemaining": 15_999_999,
        "whiteKingsRemaining": 1_000_000, "blackKingsRemaining": 1_000_000, "connectedUsers": 1, "seqnum": 4, "winner": "",
    });
    assert_eq!(server.get("/api/global-game-stats").await, (brief.clone(), statistics));
    assert_eq!(
        server.get("/api/recently-captured/black").await,
        (brief.clone(), json!({"captures": [{"x": 4, "y": 1}]}))
    );
    assert_eq!(server.get("/api/recently-captured/white").await, (brief, json!({"captures": []})));
    let minimap = json!({"type": "minimapUpdate", "aggregations": vec![0; 40_000]});
    assert!(server.get("/api/minimap").await == ("public, max-age=2, s-maxage=25".into(), minimap));
    assert_eq!(server.call(Method::GET, "/api/minimap", "").await.headers()["content-encoding"], "zstd");
}

#[tokio::test]
async fn operator_actions_need_the_secret() {
    let open = Running::start(Config { operator_secret: Some(String::new()), ..Config::default() }).await;
    assert_eq!(open.call(Method::POST, "/internal/adoption", r#"{"x": 1, "y": 1, "pass": ""}"#).await.status(), 404);

    let server = Running::start(Config { operator_secret: Some("s".into()), ..Config::default() }).await;
    let mut socket = server.player().await;
    let calls = [
        (Method::GET, "", 405),
        (Method::POST, "{", 400),
        (Method::POST, &" ".repeat(5000), 413),
        (Method::POST, r#"{"x": 1, "y": 1, "pass": "S"}"#, 404),
        (Method::POST, r#"{"x": 8000, "y": 1, "pass": "s"}"#, 400),
        (Method::POST, r#"{"x": 7999, "y": 7999, "pass": "s"}"#, 200),
        (Method::POST, r#"{"x": 1, "y": 1, "onlyColor": "black", "pass": "s"}"#, 200),
    ];
    for (method, body, status) in calls {
        assert_eq!(server.call(method, "/internal/bulk-capture", body).await.status(), status, "{body}");
    }
    assert!(
        matches!(server.next(&mut socket).await, Ok(ServerMessage::BulkCapture { seq: 3, pieces }) if pieces.len() == 16)
    );
    let statistics = server.get("/api/global-game-stats").await.1;
    assert_eq!([&statistics["totalMoves"], &statistics["blackKingsRemaining"]], [0, 999_998]);
}

#[tokio::test]
async fn an_orderly_stop_says_goodbye_and_saves() {
    let mut server = Running::start(Config::default()).await;
    let mut socket = server.player().await;
    server.ask(&mut socket, push(0)).await;
    server.host.stop();
    assert_eq!(server.next(&mut socket).await, Err(Some(1001)));
    (&mut server.task).await.unwrap().unwrap();
    assert_eq!(server.dial(&[]).await.err(), Some(503));
    assert_eq!(server.host.files().list("world").await.unwrap(), ["checkpoint-00000001", "lock", "log-00000001"]);
    let again = Running::start_in(server.folder, Config::default()).await;
    assert_eq!(
        again.ask(&mut again.player().await, push(1)).await,
        ServerMessage::Accepted { token: 7, seq: 3, captured: None }
    );
}
