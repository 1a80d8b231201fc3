//! One case under way: it asks, records what was due beside what came, and leaves nothing open.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{HeaderMap, HeaderValue, Request, header};
use rand::Rng;
use serde_json::{Value, json};
use simul_kit::{Bot, Flow, Random, Time};
use simul_web::{HttpClient, WebError};

use crate::bots::api::CALL_LIMIT;
use crate::history::{Fact, Finding, Lobby, Topic};
use crate::settings::Settings;

/// Keeps a player within 30 requests a second.
const PACE: Duration = Duration::from_millis(35);
const RETRY_AFTER: Duration = Duration::from_millis(500);
/// Unless a case says otherwise. No game's first move is overdue by then, and no rematch is too late.
const GOOD_FOR: Duration = Duration::from_secs(18);

/// None gives the case up: an answer was wrong, or came too late or too uncertain to go on from.
pub(super) type Step<T = ()> = Option<T>;

/// Whoever makes a request. The default has no token.
#[derive(Clone, Default)]
pub(super) struct Person {
    pub id: String,
    pub token: Option<String>,
}

impl Person {
    pub(super) fn with_token(token: &str) -> Self {
        Self { id: String::new(), token: Some(token.into()) }
    }

    pub(super) fn headers(&self) -> HeaderMap {
        let bearer = self.token.iter().filter_map(|token| HeaderValue::try_from(format!("Bearer {token}")).ok());
        bearer.map(|bearer| (header::AUTHORIZATION, bearer)).collect()
    }
}

/// The status and the body that a request is due. The body is a pattern, as in [`Finding::due`].
pub(super) struct Due(pub u16, pub Value);

pub(super) fn ok(body: Value) -> Due {
    Due(200, body)
}

pub(super) fn refused(status: u16, code: &str) -> Due {
    Due(status, json!({ "code": code }))
}

impl Due {
    pub(super) fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.1[field] = value.into();
        self
    }
}

/// The pattern for any number in a range.
pub(super) fn between(least: impl Into<Value>, most: impl Into<Value>) -> Value {
    json!({ Finding::BETWEEN: [least.into(), most.into()] })
}

pub(super) struct Exam {
    pub bot: Bot,
    pub settings: Arc<Settings>,
    pub random: Random,
    /// The case is given up if an answer comes after this, when the server's timers may have changed what is due.
    pub good_until: Time,
    /// From when the case needs the servers to be free of faults, if it does.
    pub calm_from: Option<Time>,
    /// From when the case needs the store's clock to be right, if it does.
    pub store_clock_from: Option<Time>,
    /// Requests that withdraw what the case has opened.
    pub withdrawals: Vec<(Person, String)>,
    pub players: Vec<Person>,
    topic: Topic,
    began: Time,
    node: usize,
    /// With when it last brought an answer.
    http: Option<(HttpClient, Time)>,
}

impl Exam {
    pub(super) fn new(bot: &Bot, settings: Arc<Settings>, topic: Topic, needs_calm: bool) -> Self {
        let mut random = bot.host.rng();
        let began = bot.host.now();
        Self {
            bot: bot.clone(),
            settings,
            node: random.random_range(0..bot.targets.len()),
            random,
            good_until: if needs_calm { Time::MAX } else { began + GOOD_FOR },
            calm_from: needs_calm.then_some(began),
            store_clock_from: Some(began),
            withdrawals: Vec::new(),
            players: Vec::new(),
            topic,
            began,
            http: None,
        }
    }

    pub(super) fn now(&self) -> Time {
        self.bot.host.now()
    }

    /// Waits until so many milliseconds after `start`.
    pub(super) async fn wait(&self, start: Time, millis: u64) {
        self.bot.host.sleep_until(start + Duration::from_millis(millis)).await;
    }

    pub(super) async fn pause(&self, millis: u64) {
        self.wait(self.now(), millis).await;
    }

    /// Sends the next requests to another node.
    pub(super) fn turn_to(&mut self, node: usize) {
        self.node = node;
        self.http = None;
    }

    /// Text that nobody else uses, for a key or a cohort.
    pub(super) fn key(&mut self) -> String {
        format!("{:x}", self.random.random::<u64>())
    }

    pub(super) fn expect(&self, question: &str, due: Value, found: Value) {
        self.record(question, due, found, self.calm_from);
    }

    fn record(&self, question: &str, due: Value, found: Value, calm_from: Option<Time>) {
        let Self { topic, began, store_clock_from, .. } = *self;
        let finding = Finding { topic, question: question.into(), due, found, began, store_clock_from, calm_from };
        self.bot.host.record(Fact::Lobby(Lobby::Examined(Box::new(finding))));
    }

    /// Makes a request such as `GET /v1/me`, and gives the answer's body. A `body` that is a string is sent as it is.
    pub(super) fn ask<'a>(
        &'a mut self,
        who: &'a Person,
        request: &'a str,
        body: Value,
        Due(status, pattern): Due,
    ) -> BoxFuture<'a, Step<Value>> {
        Box::pin(async move {
            let body = match body {
                Value::Null => String::new(),
                Value::String(raw) => raw,
                body => body.to_string(),
            };
            let question = format!("{request} {body:.200}");
            let due = json!({ "status": status, "body": pattern });
            loop {
                let attempted = self.attempt(who, request, &body).await;
                let Ok((found, answer)) = attempted else {
                    self.record(&question, due.clone(), "no answer".into(), attempted.err());
                    // A request that is due a refusal may yet arrive, at a time when it would be granted.
                    if status >= 400 {
                        return None;
                    }
                    continue;
                };
                self.note_opened(who, found, &answer);
                if self.now() > self.good_until {
                    return None;
                }
                self.expect(&question, due, json!({ "status": found, "body": answer }));
                return (found == status).then_some(answer);
            }
        })
    }

    fn note_opened(&mut self, who: &Person, status: u16, answer: &Value) {
        let withdrawal = match (status, answer["ticket_id"].as_str(), answer["challenge_id"].as_str()) {
            (202, Some(ticket), _) => format!("DELETE /v1/matchmaking/tickets/{ticket}"),
            (201, _, Some(challenge)) => format!("POST /v1/challenges/{challenge}/decline"),
            _ => return,
        };
        self.withdrawals.push((who.clone(), withdrawal));
    }

    /// An answer that is not JSON becomes a string. If the outcome is unknown, gives the time from which a fault would
    /// explain that.
    async fn attempt(&mut self, who: &Person, request: &str, body: &str) -> Result<(u16, Value), Time> {
        let host = self.bot.host.clone();
        let asked_at = host.now();
        host.sleep(PACE).await;
        if self.random.random_ratio(1, 8) {
            self.turn_to(self.node + 1);
        }
        let (method, path) = request.split_once(' ').expect("a request is a method and a path");
        let request = Request::builder().method(method).uri(path).body(Bytes::from(body.to_owned()));
        let mut request = request.expect("paths hold only ids");
        *request.headers_mut() = who.headers();
        let fresh = || (HttpClient::new(&host, self.bot.target(self.node)), asked_at);
        let (mut http, sound_at) = self.http.take().unwrap_or_else(fresh);
        host.message(Flow::Out, "rated.exam", body.len(), body.len());
        let called = http.call(request, CALL_LIMIT).await;
        // A connection that a power cut has broken is found out only when it is next used.
        let troubled_from = if matches!(called, Err(WebError::Lost)) { sound_at } else { asked_at };
        let Some(response) = called.ok().filter(|it| it.status() != 503) else {
            self.node += 1;
            host.sleep(RETRY_AFTER).await;
            return Err(troubled_from);
        };
        let (status, bytes) = (response.status().as_u16(), response.body());
        host.message(Flow::In, "rated.exam", bytes.len(), bytes.len());
        // A server may close the connection over a body that it has not read.
        self.http = (status < 400 || body.is_empty()).then(|| (http, host.now()));
        Ok((status, serde_json::from_slice(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into())))
    }

    async fn insist(&mut self, who: &Person, request: &str, body: &str) -> Value {
        loop {
            if let Ok((_, answer)) = self.attempt(who, request, body).await {
                return answer;
            }
        }
    }

    /// Withdraws the case's tickets and challenges, and then resigns its games.
    pub(super) async fn tidy_up(mut self) {
        for (who, withdrawal) in std::mem::take(&mut self.withdrawals) {
            self.insist(&who, &withdrawal, "").await;
        }
        for player in std::mem::take(&mut self.players) {
            if let Some(game) = self.insist(&player, "GET /v1/me", "").await["game_id"].as_str() {
                self.insist(&player, &format!("POST /v1/games/{game}/actions"), r#"{"type":"resign"}"#).await;
            }
        }
    }
}
