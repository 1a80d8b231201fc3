//! The HTTP endpoints, and the door to the WebSocket.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::{ConnectInfo, DefaultBodyLimit, Query, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use bytes::Bytes;
use http::header::{CACHE_CONTROL, CONTENT_ENCODING, CONTENT_TYPE, ORIGIN};
use http::{HeaderMap, StatusCode};
use simul_web::{Handshake, Peer};
use subtle::ConstantTimeEq;

use super::addresses::Address;
use super::connection;
use super::session::Newcomer;
use super::shared::{Command, Shared};
use crate::history::Action;
use crate::protocol::http::{self as api, OperatorRequest};
use crate::protocol::{self, CLIENT_FRAME_MAX};
use crate::rules::{Colour, Square};

const CACHE_BRIEFLY: &str = "public, max-age=2, s-maxage=3";
const CACHE_MINIMAP: &str = "public, max-age=2, s-maxage=25";
const MINIMAP_REBUILT_AFTER: Duration = Duration::from_secs(10);
const OPERATOR_BODY_MAX: usize = 4096;

type Context = State<Arc<Shared>>;

pub fn router(shared: Arc<Shared>) -> Router {
    let operator = |action| {
        post(move |shared, body| operate(shared, body, action)).layer(DefaultBodyLimit::max(OPERATOR_BODY_MAX))
    };
    let mut router = Router::new()
        .route(api::SOCKET, get(connect))
        .route(api::STATISTICS, get(statistics))
        .route(api::MINIMAP, get(minimap))
        .route(api::ADOPTION, operator(Action::Adopt as MakeAction))
        .route(api::BULK_CAPTURE, operator(Action::Remove));
    for colour in Colour::BOTH {
        let path = format!("{}/{}", api::RECENTLY_CAPTURED, colour.name());
        router = router.route(&path, get(move |shared| recent_captures(shared, colour)));
    }
    router.with_state(shared)
}

/// A place in an address's count of connections. It is given back however the connection or its handshake ends.
struct Seat(Arc<Shared>, Address);

impl Drop for Seat {
    fn drop(&mut self) {
        self.0.hub.lock().addresses.release(self.1);
    }
}

async fn connect(
    State(shared): Context,
    ConnectInfo(peer): ConnectInfo<Peer>,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
    upgrade: Result<Handshake, WebSocketUpgradeRejection>,
) -> Result<Response, (StatusCode, &'static str)> {
    let forwarded = Address::forwarded(&headers).filter(|_| shared.config.trust_forwarded);
    let address = forwarded.unwrap_or(peer.address.ip().into());
    let standing = {
        let mut hub = shared.hub.lock();
        if hub.stopping {
            return Err((StatusCode::SERVICE_UNAVAILABLE, "the server is stopping"));
        }
        hub.addresses.admit(address, shared.host.now())
    };
    let standing = standing.ok_or((StatusCode::TOO_MANY_REQUESTS, "too many connections from this address"))?;
    let seat = Seat(shared, address);
    let upgrade = upgrade.map_err(|_| (StatusCode::BAD_REQUEST, "expected a WebSocket handshake"))?;
    if headers.get(ORIGIN).is_some_and(|origin| !origin.to_str().is_ok_and(|it| is_allowed(it, &seat.0.config.origins)))
    {
        return Err((StatusCode::FORBIDDEN, "this origin may not connect"));
    }
    let number = |key: &str| query.get(key)?.parse::<i64>().ok();
    let newcomer = Newcomer {
        address,
        standing,
        colour: query.get("colorPref").and_then(|name| Colour::from_name(name)),
        position: number("x").zip(number("y")).and_then(|(x, y)| Square::new(x, y)),
        bell: Arc::default(),
    };
    Ok(upgrade.accept(&seat.0.host.clone(), CLIENT_FRAME_MAX, move |socket| async move {
        let seat = seat;
        connection::serve(&seat.0, socket, newcomer).await;
    }))
}

fn is_allowed(origin: &str, own: &[String]) -> bool {
    ["http://localhost:", "https://localhost:"].iter().any(|local| origin.starts_with(local))
        || own.iter().any(|own| own.trim_end_matches('/').eq_ignore_ascii_case(origin))
}

async fn statistics(State(shared): Context) -> Response {
    let statistics = shared.hub.lock().statistics();
    ([(CACHE_CONTROL, CACHE_BRIEFLY)], Json(statistics)).into_response()
}

async fn recent_captures(State(shared): Context, colour: Colour) -> Response {
    let captures = shared.hub.lock().overview.recent_captures(colour, shared.host.now());
    ([(CACHE_CONTROL, CACHE_BRIEFLY)], Json(captures)).into_response()
}

async fn minimap(State(shared): Context) -> Response {
    let now = shared.host.now();
    let mut built = shared.minimap.lock();
    if built.0 <= now {
        let minimap = shared.hub.lock().overview.minimap();
        let json = serde_json::to_vec(&minimap).expect("numbers can be written as JSON");
        *built = (now + MINIMAP_REBUILT_AFTER, protocol::compress(json).into());
    }
    let headers = [(CACHE_CONTROL, CACHE_MINIMAP), (CONTENT_TYPE, "application/json"), (CONTENT_ENCODING, "zstd")];
    (headers, built.1.clone()).into_response()
}

type MakeAction = fn(Square, Option<Colour>) -> Action;

async fn operate(State(shared): Context, body: Bytes, action: MakeAction) -> Result<Response, (StatusCode, String)> {
    let bad = |why: String| (StatusCode::BAD_REQUEST, why);
    let request: OperatorRequest = serde_json::from_slice(&body).map_err(|error| bad(error.to_string()))?;
    let secret = shared.config.operator_secret.as_deref().filter(|secret| !secret.is_empty());
    if !secret.is_some_and(|secret| secret.as_bytes().ct_eq(request.pass.as_bytes()).into()) {
        return Err((StatusCode::NOT_FOUND, String::new()));
    }
    let square = Square::try_from([request.x, request.y]).map_err(bad)?;
    if shared.hub.lock().stopping {
        return Err((StatusCode::SERVICE_UNAVAILABLE, "the server is stopping".into()));
    }
    shared.submit(Command::Act(action(square, request.only_color.as_deref().and_then(Colour::from_name)), None)).await;
    Ok(Json(serde_json::json!({ "queued": true })).into_response())
}
