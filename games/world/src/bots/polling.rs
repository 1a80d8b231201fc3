//! Polls the statistics, the recent captures and the minimap as often as the original's browser does.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http::{Request, StatusCode};
use rand::Rng;
use serde::de::DeserializeOwned;
use simul_kit::{Bot, Flow, Host};
use simul_web::{HttpClient, WebError};

use crate::protocol::decompress;
use crate::protocol::http::{self as api, Minimap, RecentCaptures, Statistics};
use crate::rules::Colour;

const ANSWER_WITHIN: Duration = Duration::from_secs(10);
/// For the statistics, the captures and the minimap: the milliseconds between polls, and how much they vary.
const PERIODS: [(u64, u64); 3] = [(1900, 300), (2200, 200), (25_000, 2250)];

/// Sets `game_over` once the statistics name a winner, which is the only way that a player learns of one.
pub async fn poll(bot: &Bot, colour: Colour, game_over: &AtomicBool) -> ! {
    let host = &bot.host;
    let (mut http, mut rng) = (HttpClient::new(host, bot.target(0)), host.rng());
    let captures = format!("{}/{}", api::RECENTLY_CAPTURED, colour.name());
    let mut due = [host.now(); 3];
    loop {
        let next = (0..due.len()).min_by_key(|index| due[*index]).unwrap_or(0);
        host.sleep_until(due[next]).await;
        let (period, spread) = PERIODS[next];
        due[next] = host.now() + Duration::from_millis(rng.random_range(period - spread..=period + spread));
        let fetched = match next {
            0 => fetch(host, &mut http, api::STATISTICS, "world.statistics")
                .await
                .map(|statistics: Statistics| game_over.store(!statistics.winner.is_empty(), Ordering::Relaxed)),
            1 => fetch::<RecentCaptures>(host, &mut http, &captures, "world.recent_captures").await.map(drop),
            _ => fetch::<Minimap>(host, &mut http, api::MINIMAP, "world.minimap").await.map(drop),
        };
        if let Err(error) = fetched {
            host.count(&format!("world.errors.poll_{}", error.cause()), 1);
        }
    }
}

async fn fetch<T: DeserializeOwned>(host: &Host, http: &mut HttpClient, path: &str, kind: &str) -> Result<T, WebError> {
    let asked_at = host.now();
    let response = http.call(Request::get(path).body(Bytes::new()).expect("the path is ours"), ANSWER_WITHIN).await?;
    if response.status() != StatusCode::OK {
        return Err(WebError::Refused(response.status()));
    }
    host.latency("world.poll", host.now() - asked_at);
    let json = decompress(response.body()).map_err(|error| WebError::Protocol(error.to_string()))?;
    host.message(Flow::In, kind, json.len(), response.body().len());
    serde_json::from_slice(&json).map_err(|error| WebError::Protocol(error.to_string()))
}
