//! A bot's HTTP calls: one kept connection, and the next node after each failure.

use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, Method, Request, header};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use simul_kit::{Bot, Flow, Host, Tap};
use simul_web::HttpClient;

use crate::history::{Fact, Play};
use crate::protocol::{Code, GameId, Refusal};

/// A node answers within 4 s, and the slowest link needs two round trips besides.
pub(super) const CALL_LIMIT: Duration = Duration::from_secs(6);
/// A request that has not left by this time is waiting for a handshake.
const AT_ONCE: Duration = Duration::from_millis(1);

/// One request.
#[derive(Clone)]
pub(super) struct Route {
    /// Its name in the traffic figures.
    kind: &'static str,
    method: Method,
    path: String,
    body: Bytes,
    /// What the history is told as it leaves.
    sending: Option<(GameId, Play)>,
}

impl Route {
    pub(super) fn new(method: Method, kind: &'static str, path: String) -> Self {
        Self { kind, method, path, body: Bytes::new(), sending: None }
    }

    pub(super) fn get(kind: &'static str, path: String) -> Self {
        Self::new(Method::GET, kind, path)
    }

    pub(super) fn post(kind: &'static str, path: String, body: &impl Serialize) -> Self {
        Self { body: json(body).into(), ..Self::new(Method::POST, kind, path) }
    }

    pub(super) fn recorded(self, game: GameId, play: Play) -> Self {
        Self { sending: Some((game, play)), ..self }
    }
}

pub(super) fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the protocol's types are plain data")
}

/// A body, and the tap that stands at it.
pub(super) type Answer<T> = (Result<T, Box<Refusal>>, Tap);

#[derive(Default)]
struct Line {
    /// Counts failures, and so picks the node.
    node: usize,
    idle: Option<HttpClient>,
}

/// Clones share the connection and the choice of node.
#[derive(Clone)]
pub(super) struct Api {
    bot: Bot,
    bearer: Option<HeaderValue>,
    line: Arc<Mutex<Line>>,
}

impl Api {
    pub(super) fn anonymous(bot: &Bot) -> Self {
        Self { bot: bot.clone(), bearer: None, line: Arc::default() }
    }

    pub(super) fn with_token(self, token: &str) -> Self {
        self.bot.host.keep_secret(token);
        Self { bearer: HeaderValue::try_from(format!("Bearer {token}")).ok(), ..self }
    }

    pub(super) fn headers(&self) -> http::HeaderMap {
        self.bearer.iter().map(|bearer| (header::AUTHORIZATION, bearer.clone())).collect()
    }

    /// Tries until the server answers for good.
    pub(super) async fn insist<T: DeserializeOwned>(&self, route: Route) -> Result<T, Box<Refusal>> {
        self.insist_tapped(route).await.0
    }

    pub(super) async fn insist_tapped<T: DeserializeOwned>(&self, route: Route) -> Answer<T> {
        let mut backoff = None;
        loop {
            if let Some(answer) = self.attempt(route.clone()).await {
                return answer;
            }
            let backoff = backoff.get_or_insert_with(|| super::backoff(&self.bot.host));
            self.bot.host.sleep(backoff.delay()).await;
        }
    }

    /// Tries once. None if the outcome is unknown, or the server wants to be asked again.
    pub(super) async fn attempt<T: DeserializeOwned>(&self, route: Route) -> Option<Answer<T>> {
        let (body, tap) = self.fetch(route).await?;
        let parsed = match body {
            Ok(body) => Ok(parse(&self.bot.host, &body)?),
            Err(refusal) => Err(refusal),
        };
        Some((parsed, tap))
    }

    /// As [`Api::attempt`], for a body that is not JSON.
    pub(super) async fn fetch(&self, route: Route) -> Option<Answer<Bytes>> {
        let (node, idle) = {
            let mut line = self.line.lock();
            (line.node, line.idle.take())
        };
        let mut http = idle.unwrap_or_else(|| HttpClient::new(&self.bot.host, self.bot.target(node)));
        let wait = self.bot.host.wait_for_answer();
        let answer = Box::pin(self.exchange(&mut http, route)).await;
        if answer.is_some() {
            wait.answered();
        }
        let mut line = self.line.lock();
        if line.node == node {
            *line =
                if answer.is_some() { Line { node, idle: Some(http) } } else { Line { node: node + 1, idle: None } };
        }
        answer
    }

    async fn exchange(&self, http: &mut HttpClient, route: Route) -> Option<Answer<Bytes>> {
        let (host, Route { kind, method, path, body, sending }) = (&self.bot.host, route);
        let (size, has_left) = (body.len(), AtomicBool::new(false));
        let move_in = sending.as_ref().filter(|(_, play)| matches!(play, Play::Sent(_))).map(|(game, _)| *game);
        let mut request = Request::builder().method(method).uri(path).body(body).expect("paths hold only ids");
        *request.headers_mut() = self.headers();
        if size > 0 {
            request.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        let leaving = |tap: &Tap| {
            host.message(Flow::Out, kind, size, size);
            has_left.store(true, Ordering::Relaxed);
            if let Some((game, play)) = sending {
                tap.record_sending(Fact::Play(game, play));
            }
        };
        let note_a_handshake = async {
            if let Some(game) = move_in.filter(|_| !has_left.load(Ordering::Relaxed)) {
                host.sleep(AT_ONCE).await;
                if !has_left.load(Ordering::Relaxed) {
                    host.record(Fact::Play(game, Play::Dialling));
                }
            }
            pending().await
        };
        let called = tokio::select! {
            biased;
            called = http.call_tapped(request, CALL_LIMIT, leaving) => called,
            never = note_a_handshake => never,
        };
        let (response, tap) = called.inspect_err(|error| count_error(host, error.cause())).ok()?;
        host.message(Flow::In, kind, response.body().len(), response.body().len());
        if response.status().is_success() {
            return Some((Ok(response.into_body()), tap));
        }
        let refusal: Box<Refusal> = parse(host, response.body())?;
        is_final(host, &refusal).then_some((Err(refusal), tap))
    }
}

pub(super) fn parse<T: DeserializeOwned>(host: &Host, bytes: &[u8]) -> Option<T> {
    serde_json::from_slice(bytes).inspect_err(|_| count_error(host, "unreadable")).ok()
}

pub(super) fn count_error(host: &Host, cause: &str) {
    host.count(&format!("rated.errors.{cause}"), 1);
}

/// Counts a refusal, and says whether asking again would be pointless.
pub(super) fn is_final(host: &Host, refusal: &Refusal) -> bool {
    let passing = matches!(refusal.code, Code::Unavailable | Code::RateLimited | Code::TooSlow);
    // Bots race and fumble on purpose, so being told no by the rules of the game is not an error.
    let by_the_rules = refusal.code.is_by_the_rules() || refusal.code == Code::Cooldown;
    let group = if by_the_rules { "refusals" } else { "errors" };
    host.count(&format!("rated.{group}.{}", json(&refusal.code).trim_matches('"')), 1);
    !passing
}
