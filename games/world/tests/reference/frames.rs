//! Every data frame of two clients of the original.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use futures_util::SinkExt;
use http::Request;
use serde::Deserialize;
use serde_json::json;
use simul_web::{HttpClient, Message};
use simul_world::internals::{ClientMessage, ServerMessage, decompress};

use crate::{PATIENCE, SECRET, World, decode, rows};

#[derive(Deserialize)]
struct Frame {
    client: String,
    dir: String,
    b64: String,
    label: String,
}

impl Frame {
    fn bytes(&self) -> Vec<u8> {
        STANDARD.decode(&self.b64).unwrap()
    }
}

#[test]
fn every_frame_decodes_and_encodes_to_the_same_bytes() {
    let frames: Vec<Frame> = rows("world-frames.jsonl");
    assert_eq!(frames.len(), 97);
    for frame in frames {
        let bytes = frame.bytes();
        let ours = match frame.dir.as_str() {
            "c2s" => ClientMessage::decode(&bytes).unwrap().unwrap().encode(),
            _ => decode(&bytes).encode(),
        };
        assert!(ours == *decompress(&bytes).unwrap(), "{}", frame.label);
    }
}

/// A client's messages, apart from where its batches happened to be cut.
#[derive(Debug, Default, PartialEq)]
struct Heard {
    direct: Vec<ServerMessage>,
    batched: Vec<String>,
}

impl Heard {
    fn add(&mut self, message: ServerMessage) {
        let ServerMessage::Batch(batch) = message else { return self.direct.push(message) };
        self.batched.extend(batch.moves.iter().map(|moved| format!("{moved:?}")));
        self.batched.extend(batch.captures.iter().map(|captured| format!("{captured:?}")));
        self.batched.sort();
    }
}

async fn operate(world: &World, action: &str, x: i32, colour: &str) {
    let body = json!({"x": x, "y": 16, "onlyColor": colour, "pass": SECRET}).to_string();
    let request = Request::post(format!("/internal/{action}")).body(body.into()).unwrap();
    assert_eq!(HttpClient::new(&world.host, &world.address).call(request, PATIENCE).await.unwrap().status(), 200);
}

#[tokio::test]
async fn the_recorded_exchange_gets_the_same_answers() {
    let world = World::start().await;
    let mut sockets = Vec::new();
    let (mut recorded, mut ours) = (<[Heard; 2]>::default(), <[Heard; 2]>::default());
    for frame in rows::<Frame>("world-frames.jsonl") {
        let client = usize::from(frame.client == "B");
        if frame.dir == "c2s" {
            SinkExt::send(&mut sockets[client], Message::binary(frame.bytes())).await.unwrap();
            continue;
        }
        let message = decode(&frame.bytes());
        match message {
            ServerMessage::InitialState { .. } => {
                sockets.push(world.connect(["x=4&y=4&colorPref=white", "x=10&y=10&colorPref=black"][client]).await);
            }
            ServerMessage::Adoption(_) => operate(&world, "adoption", 16, "white").await,
            ServerMessage::BulkCapture { .. } => operate(&world, "bulk-capture", 24, "black").await,
            _ => {}
        }
        recorded[client].add(message);
        while ours[client].direct.len() < recorded[client].direct.len()
            || ours[client].batched.len() < recorded[client].batched.len()
        {
            ours[client].add(decode(&world.next_frame(&mut sockets[client]).await));
        }
        assert!(ours[client].direct == recorded[client].direct, "{}", frame.label);
    }
    for (client, socket) in sockets.iter_mut().enumerate() {
        assert_eq!(ours[client].batched, recorded[client].batched);
        // Nothing more is on its way.
        socket.send(Message::binary(ClientMessage::Ping.encode())).await.unwrap();
        assert_eq!(decode(&world.next_frame(socket).await), ServerMessage::Pong);
    }
}
