//! HTTP and WebSocket, served and called through a [`Host`](simul_host::Host).
//!
//! [`serve`] stands in for `axum::serve`, and [`axum_listener`] lets `axum::serve` itself take a host's listener.
//! Bots have a [`Browser`], or the plainer [`HttpClient`], [`connect_websocket`] and [`Reconnecting`].
//! A server shows its own figures with [`Exposition`], and holds clients to its limits with [`lean`], [`is_oversized`]
//! and [`network_of`]. [`Handshake`] opens sockets that take less memory than axum's.
//!
//! ```
//! use std::time::Duration;
//!
//! use simul_host::Host;
//! use simul_web::axum::{Router, routing::get};
//! use simul_web::{HttpClient, http::Request};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let host = Host::real("data");
//! let listener = host.listen("127.0.0.1:0").await?;
//! let mut client = HttpClient::new(&host, listener.local_address()?.to_string());
//! let router = Router::new().route("/healthz", get(async || "ok"));
//! let server = host.clone();
//! host.spawn(async move { simul_web::serve(&server, listener, router).await });
//!
//! let answer = client.call(Request::get("/healthz").body("".into())?, Duration::from_secs(60)).await?;
//! assert_eq!(answer.body(), "ok");
//! # Ok(())
//! # }
//! ```

mod axum_listener;
mod browser;
mod client;
mod error;
mod exchange;
mod exposition;
mod guards;
mod headers;
mod inflate;
mod parked;
mod reconnecting;
mod server;
#[cfg(test)]
mod tests;
mod websocket;

pub use axum;
pub use axum_listener::axum_listener;
pub use browser::{Body, Browser, FetchOptions, SocketOptions};
pub use client::HttpClient;
pub use error::WebError;
pub use exposition::{Exposition, Timings};
pub use futures_util::{SinkExt, StreamExt};
pub use guards::{is_oversized, network_of};
pub use http;
pub use reconnecting::{Reconnecting, SocketEvent};
pub use server::{Peer, serve};
pub use simul_host::Backoff;
pub use tokio_tungstenite::tungstenite::{self, Message};
pub use websocket::{AcceptedSocket, Handshake, WebSocket, connect_websocket, lean};
