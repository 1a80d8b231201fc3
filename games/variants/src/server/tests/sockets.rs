//! The server on loopback. Each test has one thread, so work that held it up would hold up everything.

use std::sync::{Arc, mpsc};

use futures_util::{SinkExt, StreamExt};
use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use serde_json::{Value, json};
use simul_kit::Host;
use simul_web::{Message, WebError, WebSocket, connect_websocket};

use crate::protocol::SOCKET;
use crate::server::room::Question;
use crate::server::{Config, Service, THREADS};

struct Site {
    host: Host,
    address: String,
}

impl Site {
    async fn serve(adjust: impl FnOnce(&mut Service)) -> Site {
        let host = Host::real("");
        let (mut service, listener) =
            (Service::new(&host, Config::default()), host.listen("127.0.0.1:0").await.unwrap());
        adjust(&mut service);
        let (address, router, own) = (listener.local_address().unwrap().to_string(), service.router(), host.clone());
        host.spawn(async move { simul_web::serve(&own, listener, router).await });
        host.spawn(service.run());
        Site { host, address }
    }

    async fn connect(&self) -> Result<Guest, WebError> {
        connect_websocket(&self.host, &self.address, SOCKET, HeaderMap::new()).await.map(Guest)
    }

    async fn guest(&self, requests: &[Value]) -> Guest {
        let mut guest = self.connect().await.unwrap();
        for request in [json!({ "type": "hello" })].iter().chain(requests) {
            assert_eq!(guest.call(request).await["type"], "ok", "{request}");
        }
        guest
    }
}

struct Guest(WebSocket);

impl Guest {
    /// The next message of one of these types. A close frame is `{"type": "close", "code": N}`.
    async fn next(&mut self, kinds: &[&str]) -> Value {
        loop {
            let message: Value = match self.0.next().await.unwrap().unwrap() {
                Message::Text(text) => serde_json::from_str(&text).unwrap(),
                Message::Close(frame) => json!({ "type": "close", "code": u16::from(frame.unwrap().code) }),
                _ => continue,
            };
            if kinds.iter().any(|kind| message["type"] == *kind) {
                return message;
            }
        }
    }

    async fn call(&mut self, request: impl ToString) -> Value {
        self.0.send(Message::text(request.to_string())).await.unwrap();
        self.next(&["ok", "refused", "close"]).await
    }
}

#[tokio::test]
async fn searches_that_never_end_hold_up_no_room_and_an_overtaken_one_is_not_played() {
    let ((began, mut begun), (release, released)) = (tokio::sync::mpsc::unbounded_channel(), mpsc::channel());
    let released = Mutex::new(released);
    let search = move |question: &Question| {
        began.send(()).ok()?;
        released.lock().recv().ok().and_then(|()| question.position.legal_moves().pop())
    };
    let site = Site::serve(|service| service.search = Arc::new(search)).await;
    let mut waiting = Vec::new();
    for _ in 0..=THREADS {
        waiting.push(site.guest(&[json!({ "type": "create", "seat": "black", "engine": 1 })]).await);
    }
    for _ in 0..THREADS {
        begun.recv().await;
    }

    let small = json!({ "width": 5, "height": 5, "fen": "rnbqk/ppppp/5/PPPPP/RNBQK w - - 0 1" });
    let first_move = json!({ "type": "move", "game": 1, "ply": 0, "uci": "a2a3" });
    site.guest(&[json!({ "type": "create", "variant": small }), first_move]).await;
    assert_eq!(waiting[0].call(json!({ "type": "edit", "game": 1, "variant": small })).await["type"], "ok");
    assert!(begun.is_empty(), "the last room's search waits for a thread");

    (0..THREADS + 2).for_each(|_| release.send(()).unwrap());
    for (place, guest) in waiting.iter_mut().enumerate() {
        let played = guest.next(&["moved"]).await["played"].take();
        assert_eq!([&played["game"], &played["ply"]], [if place == 0 { 2 } else { 1 }, 0]);
    }
    assert_eq!(begun.len(), 2, "the last room's search, and the first room's second");
}

#[tokio::test]
async fn the_engine_mates_and_a_stop_closes_the_connection() {
    let site = Site::serve(|_| {}).await;
    let variant = json!({ "width": 4, "height": 4, "fen": "k3/4/K3/3R w - - 0 1" });
    let mut guest =
        site.guest(&[json!({ "type": "create", "seat": "black", "engine": 2000, "variant": variant })]).await;
    assert_eq!(guest.next(&["moved"]).await["status"]["ending"], json!({ "checkmate": { "winner": "white" } }));
    site.host.stop();
    assert_eq!(guest.next(&["close"]).await["code"], 1001);
}

#[tokio::test]
async fn bad_input_is_refused_with_its_cause_and_the_connection_lives_on() {
    let site = Site::serve(|_| {}).await;
    let early = site.connect().await.unwrap().call(json!({ "type": "list" })).await;
    assert_eq!(early["message"], "expected a hello first");
    let twice = r#""fen": "k3/4/4/3K w - - 0 1", "pieces": {"a": {}, "a": {}}"#;
    let create = |rest| format!(r#"{{"id": 7, "type": "create", "variant": {{"width": 4, "height": 4, {rest}}}}}"#);
    for (request, id, code, cause) in [
        ("e2e4".into(), 0, "bad_request", "expected"),
        (r#"{"id": 7, "type": "resign"}"#.into(), 7, "bad_request", "resign"),
        (r#"{"id": 7, "type": "create", "pubilc": false}"#.into(), 7, "bad_request", "pubilc"),
        (r#"{"id": 7, "type": "move", "game": 1, "uci": "e2e4"}"#.into(), 7, "bad_request", "ply"),
        (create(r#""fen": "4/4/4/3K w - - 0 1""#), 7, "bad_variant", "king"),
        (r#"{"id": 7, "type": "leave", "room": "x"}"#.into(), 7, "bad_request", "`room`"),
        (create(twice), 7, "bad_variant", "twice"),
    ] {
        let mut guest = site.guest(&[]).await;
        let refusal = guest.call(&request).await;
        let names_cause = refusal["message"].as_str().unwrap().contains(cause);
        assert!(refusal["id"] == id && refusal["code"] == code && names_cause, "{request}: {refusal}");
        assert_eq!(guest.call(json!({ "type": "create" })).await["type"], "ok");
    }
    let mut guest = site.guest(&[]).await;
    guest.0.send(Message::binary(vec![1])).await.unwrap();
    assert_eq!(guest.next(&["close"]).await["code"], 1003);
    let mut guest = site.guest(&[]).await;
    // The server does not read the rest, so a reset may overtake its close frame.
    _ = guest.0.send(Message::text(" ".repeat(65_537))).await;
    while let Some(Ok(message)) = guest.0.next().await {
        assert!(matches!(&message, Message::Close(Some(frame)) if u16::from(frame.code) == 1009) || message.is_ping());
    }
}

#[tokio::test]
async fn requests_and_connections_are_limited() {
    let site = Site::serve(|_| {}).await;
    let mut guest = site.guest(&[]).await;
    for _ in 0..1000 {
        guest.0.feed(Message::text(r#"{"type": "list"}"#)).await.unwrap();
    }
    guest.0.flush().await.unwrap();
    assert_eq!(guest.next(&["refused"]).await["code"], "too_fast");
    let mut open = Vec::new();
    for _ in 1..128 {
        open.push(site.connect().await.unwrap());
    }
    assert!(matches!(site.connect().await, Err(WebError::Refused(StatusCode::TOO_MANY_REQUESTS))));
}
