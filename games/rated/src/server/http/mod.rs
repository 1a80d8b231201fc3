//! The routes. [`crate::protocol`] describes them.

mod extract;
mod games;
mod handler;
mod lobby;
mod socket;

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::routing::{any, get, post};

use self::extract::Anyone;
use self::handler::{Reply, Shared, Upgrade, websocket};
use super::Node;
use super::edge::peers;
use crate::protocol::Code;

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

async fn link(State(node): Shared, _: Anyone, upgrade: Upgrade<axum::extract::WebSocketUpgrade>) -> Reply {
    let secret = node.secret.clone().ok_or_else(|| Code::NotFound.because("this server is not part of a cluster"))?;
    let upgrade = simul_web::lean(websocket(upgrade)?, peers::MOST_FRAME_BYTES);
    Ok(upgrade.on_upgrade(|socket| peers::accept(node, secret, socket)))
}
