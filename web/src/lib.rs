//! HTTP and WebSocket, served and called through a [`Host`](simul_kit::Host).

mod backoff;
mod client;
mod error;
mod exposition;
mod server;
mod websocket;

pub use backoff::Backoff;
pub use client::HttpClient;
pub use error::WebError;
#[doc(hidden)]
pub use exposition::{Exposition, Timings};
pub use server::{Peer, serve};
pub use tokio_tungstenite::tungstenite::{self, Message};
pub use websocket::{WebSocket, connect_websocket, lean};
