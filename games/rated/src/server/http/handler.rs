//! What the handlers of all routes take and give.

use std::sync::Arc;

use axum::extract::State;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::response::Response;
use serde::Serialize;

use super::extract::respond;
use crate::protocol::{Code, MAX_KEY_CHARS, Refusal};
use crate::server::wire::json;
use crate::server::{Node, text};

pub type Shared = State<Arc<Node>>;
pub type Reply = Result<Response, Refusal>;
pub type Upgrade<T> = Result<T, WebSocketUpgradeRejection>;

pub fn reply(status: u16, body: &impl Serialize) -> Reply {
    Ok(respond(status, json(body)))
}

pub fn websocket<T>(upgrade: Upgrade<T>) -> Result<T, Refusal> {
    upgrade.map_err(|why| Code::Malformed.because(format!("expected a WebSocket handshake: {why}")))
}

/// The client's idempotency key, or else one that makes this node's own retries safe.
pub fn request_key(node: &Node, given: Option<String>) -> Result<String, Refusal> {
    let key = given.unwrap_or_else(|| format!("{:032x}", rand::Rng::random::<u128>(&mut node.host.rng())));
    text::check("idempotency_key", &key, MAX_KEY_CHARS)?;
    Ok(key)
}
