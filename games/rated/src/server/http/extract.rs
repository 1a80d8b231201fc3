//! Reads the parts of a request. Whatever is wrong with one becomes a [`Refusal`] that names it.

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{ConnectInfo, FromRequest, FromRequestParts, Path, Query, Request};
use axum::response::{IntoResponse, Response};
use http::request::Parts;
use http::{HeaderValue, StatusCode, header};
use serde::de::DeserializeOwned;
use simul_web::Peer;

use crate::protocol::{Code, MAX_BODY_BYTES, PlayerId, Refusal};
use crate::server::Node;
use crate::server::limits::Client;
use crate::server::wire::{Answer, json};

const BODY_PATIENCE: Duration = Duration::from_secs(10);

/// A response whose body is JSON.
pub fn respond(status: u16, body: String) -> Response {
    let status = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    (status, [(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))], body).into_response()
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = respond(self.code.status(), json(&self));
        if let Some(wait_ms) = self.retry_after_ms {
            response.headers_mut().insert(header::RETRY_AFTER, wait_ms.div_ceil(1000).into());
        }
        if self.code == Code::Unauthorized {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

impl IntoResponse for Answer {
    fn into_response(self) -> Response {
        match self {
            Self::Json(status, body) => respond(status, body),
            _ => Code::Unavailable.because("the game's owner did not answer").into_response(),
        }
    }
}

fn bearer_token(parts: &Parts) -> Option<&str> {
    let value = parts.headers.get(header::AUTHORIZATION)?.to_str().unwrap_or_default();
    let bearer = value.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    Some(bearer.map_or("", |(_, token)| token.trim()))
}

fn address(parts: &Parts) -> Client {
    let peer = parts.extensions.get::<ConnectInfo<Peer>>();
    Client::Address(
        peer.map_or(std::net::Ipv4Addr::UNSPECIFIED.into(), |peer| simul_web::network_of(peer.address.ip())),
    )
}

/// Anyone within the rate limit. A token is not needed, but one that is given must be good.
#[derive(Clone, Copy)]
pub struct Anyone(pub Client);

impl Anyone {
    /// The same client, known by `token` if there is one.
    pub fn with_token(self, node: &Node, token: Option<&str>) -> Result<Self, Refusal> {
        let Some(token) = token else { return Ok(self) };
        let player =
            node.tokens.bearer(token).ok_or_else(|| Code::Unauthorized.because("the token was not issued here"));
        Ok(Self(Client::Player(player?)))
    }

    pub fn player(self) -> Option<PlayerId> {
        if let Client::Player(player) = self.0 { Some(player) } else { None }
    }
}

impl FromRequestParts<Arc<Node>> for Anyone {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, node: &Arc<Node>) -> Result<Self, Refusal> {
        let stranger = Self(address(parts));
        let known = stranger.with_token(node, bearer_token(parts));
        node.limits.spend(known.as_ref().unwrap_or(&stranger).0, node.host.now())?;
        known
    }
}

/// The refusal of a request that needs a token and has none.
pub fn no_token() -> Refusal {
    Code::Unauthorized.because("the token is missing: send Authorization: Bearer TOKEN")
}

/// A player within the rate limit.
pub struct Player(pub PlayerId);

impl FromRequestParts<Arc<Node>> for Player {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, node: &Arc<Node>) -> Result<Self, Refusal> {
        Anyone::from_request_parts(parts, node).await?.player().map(Self).ok_or_else(no_token)
    }
}

/// The bearer of the operator's token.
pub struct Operator;

impl FromRequestParts<Arc<Node>> for Operator {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, node: &Arc<Node>) -> Result<Self, Refusal> {
        node.limits.spend(address(parts), node.host.now())?;
        match (bearer_token(parts), &node.operator) {
            (None, _) => Err(no_token()),
            (Some(token), Some(operator)) if operator.is(token) => Ok(Self),
            (Some(_), Some(_)) => Err(Code::Forbidden.because("reviews need the operator's token")),
            (Some(_), None) => Err(Code::Forbidden.because("this server was started without an operator's token")),
        }
    }
}

/// The id in the path.
pub struct Id<T>(pub T);

impl<T: FromStr> FromRequestParts<Arc<Node>> for Id<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, node: &Arc<Node>) -> Result<Self, Refusal> {
        let text = Path::<String>::from_request_parts(parts, node).await;
        text.ok().and_then(|text| text.parse().ok()).map(Self).ok_or_else(no_such_id)
    }
}

/// The refusal of text that is no id at all.
pub fn no_such_id() -> Refusal {
    Code::NotFound.because("no such id: an id has 16 hexadecimal digits")
}

/// The query string.
pub struct Params<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<Arc<Node>> for Params<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &Arc<Node>) -> Result<Self, Refusal> {
        let query = Query::try_from_uri(&parts.uri).map_err(|error| Code::Malformed.because(error.body_text()))?;
        Ok(Self(query.0))
    }
}

/// A JSON body, whatever its `Content-Type` says.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Arc<Node>> for Body<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, node: &Arc<Node>) -> Result<Self, Refusal> {
        let bytes = node.host.timeout(BODY_PATIENCE, axum::body::to_bytes(request.into_body(), MAX_BODY_BYTES)).await;
        let bytes = bytes.map_err(|_| Code::TooSlow.because("the body did not arrive within 10 s"))?.map_err(|_| {
            Code::TooLarge.because(format!("the body is too large: the limit is {MAX_BODY_BYTES} bytes"))
        })?;
        parse(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes)).map(Self)
    }
}

/// Reads JSON, or says where it is wrong.
pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Refusal> {
    serde_json::from_slice(bytes).map_err(|error| {
        // Tracking the path costs time, so it is done only for a body that is known to be wrong.
        match serde_json::from_slice::<serde_json::Value>(bytes).map(serde_path_to_error::deserialize::<_, T>) {
            Err(syntax) => Code::Malformed.because(format!("malformed JSON: {syntax}")),
            Ok(Err(placed)) => Code::Invalid.because(placed.to_string()),
            // A field that is given twice.
            Ok(Ok(_)) => Code::Invalid.because(error.to_string()),
        }
    })
}
