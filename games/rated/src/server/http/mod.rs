//! The routes. [`crate::protocol`] describes them.

mod extract;
mod games;
mod lobby;
mod socket;

use std::sync::Arc;

use axum::Router;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::{State, WebSocketUpgrade};
use axum::response::Response;
use axum::routing::{any, get, post};
use serde::Serialize;

use self::extract::{Anyone, respond};
use super::Node;
use super::edge::peers;
use super::wire::json;
use crate::protocol::{Code, Refusal};

type Shared = State<Arc<Node>>;
type Reply = Result<Response, Refusal>;
type Upgrade = Result<WebSocketUpgrade, WebSocketUpgradeRejection>;

/// Everything under `/v1`.
pub fn router(node: Arc<Node>) -> Router {
    Router::new()
        .route("/v1/players", post(lobby::register))
        .route("/v1/me", get(lobby::own_profile))
        .route("/v1/players/{id}", get(lobby::profile))
        .route("/v1/players/{id}/games", get(games::history))
        .route("/v1/matchmaking/tickets", post(lobby::enqueue))
        .route("/v1/matchmaking/tickets/{id}", get(lobby::ticket).delete(lobby::cancel))
        .route("/v1/challenges", post(lobby::challenge).get(lobby::challenges))
        .route("/v1/challenges/{id}/accept", post(lobby::respond::<true>))
        .route("/v1/challenges/{id}/decline", post(lobby::respond::<false>))
        .route("/v1/games", get(games::live))
        .route("/v1/games/{id}", get(games::view))
        .route("/v1/games/{id}/moves", post(games::play))
        .route("/v1/games/{id}/actions", post(games::act))
        .route("/v1/games/{id}/events", get(games::events))
        .route("/v1/games/{id}/pgn", get(games::pgn))
        .route("/v1/games/{id}/chat", post(games::say).get(games::chat))
        .route("/v1/reviews", get(lobby::reviews))
        .route("/v1/reviews/{id}/confirm", post(lobby::settle::<true>))
        .route("/v1/reviews/{id}/dismiss", post(lobby::settle::<false>))
        .route("/v1/live", get(socket::open))
        .route(peers::PATH, get(link))
        .method_not_allowed_fallback(async || Code::MethodNotAllowed.because("this route does not take that method"))
        .route("/v1/{*rest}", any(async || Code::NotFound.because("no such route")))
        .with_state(node)
}

fn reply(status: u16, body: &impl Serialize) -> Reply {
    Ok(respond(status, json(body)))
}

fn websocket(upgrade: Upgrade, most_incoming_bytes: usize) -> Result<WebSocketUpgrade, Refusal> {
    let upgrade = upgrade.map_err(|why| Code::Malformed.because(format!("expected a WebSocket handshake: {why}")))?;
    Ok(simul_web::lean(upgrade, most_incoming_bytes))
}

async fn link(State(node): Shared, _: Anyone, upgrade: Upgrade) -> Reply {
    let secret = node.secret.clone().ok_or_else(|| Code::NotFound.because("this server is not part of a cluster"))?;
    Ok(websocket(upgrade, peers::MOST_FRAME_BYTES)?.on_upgrade(|socket| peers::accept(node, secret, socket)))
}

/// The client's idempotency key, or else one that makes this node's own retries safe.
fn request_key(node: &Node, given: Option<String>) -> Result<String, Refusal> {
    let key = given.unwrap_or_else(|| format!("{:032x}", rand::Rng::random::<u128>(&mut node.host.rng())));
    super::text::check("idempotency_key", &key, crate::protocol::MAX_KEY_CHARS)?;
    Ok(key)
}
