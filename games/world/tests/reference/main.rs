//! The server against recordings of the original One Million Chessboards. `SIMUL_REFERENCE_DATA` names their folder.
#![expect(clippy::disallowed_methods, reason = "the recordings are read outside any simulation")]

mod frames;
mod verdicts;

use std::path::Path;
use std::time::Duration;

use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use simul_kit::Host;
use simul_web::{Message, WebSocket};
use simul_world::internals::{ServerMessage, decompress};
use simul_world::{Config, Service};
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(30);
const SECRET: &str = "reference";

fn rows<T: DeserializeOwned>(name: &str) -> Vec<T> {
    let folder = std::env::var_os("SIMUL_REFERENCE_DATA").expect("SIMUL_REFERENCE_DATA must name the data's folder");
    let text = std::fs::read_to_string(Path::new(&folder).join(name)).unwrap_or_else(|error| panic!("{name}: {error}"));
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn decode(frame: &[u8]) -> ServerMessage {
    ServerMessage::decode(&decompress(frame).unwrap()).unwrap()
}

/// A fresh world on loopback. Its limits are lifted, since the tests do not keep the recordings' pace.
struct World {
    host: Host,
    address: String,
    _folder: TempDir,
}

impl World {
    async fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let host = Host::real(folder.path());
        let mut config = Config::default();
        (config.limited, config.operator_secret) = (false, Some(SECRET.into()));
        config.batch_interval = simul_kit::Span::millis(5);
        let service = Service::start(&host, config).await.unwrap();
        let listener = host.listen("127.0.0.1:0").await.unwrap();
        let (address, router, serving) =
            (listener.local_address().unwrap().to_string(), service.router(), host.clone());
        host.spawn(async move { simul_web::serve(&serving, listener, router).await });
        host.spawn(service.run());
        Self { host, address, _folder: folder }
    }

    async fn connect(&self, query: &str) -> WebSocket {
        simul_web::connect_websocket(&self.host, &self.address, &format!("/ws?{query}"), Default::default())
            .await
            .unwrap()
    }

    async fn next_frame(&self, socket: &mut WebSocket) -> Vec<u8> {
        loop {
            if let Message::Binary(frame) = self.host.timeout(PATIENCE, socket.next()).await.unwrap().unwrap().unwrap()
            {
                return frame.into();
            }
        }
    }
}
