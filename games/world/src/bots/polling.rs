//! Polls the statistics, the recent captures and the minimap.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http::header::{CACHE_CONTROL, CONTENT_ENCODING};
use http::{Request, StatusCode};
use rand::Rng;
use serde::de::DeserializeOwned;
use simul_kit::{Bot, Flow, Host, Time};
use simul_web::{HttpClient, WebError};

use super::Stage;
use crate::history::{Note, Page};
use crate::protocol::decompress;
use crate::protocol::http::{self as api, Minimap, RecentCaptures, Statistics};
use crate::rules::{Colour, Square};

const ANSWER_WITHIN: Duration = Duration::from_secs(10);
const LATENCY: &str = "world.poll";

/// For the statistics, the captures and the minimap: the milliseconds between polls, and how much they vary.
pub type Periods = [(u64, u64); 3];
/// As often as the original's browser polls.
pub const AS_A_BROWSER: Periods = [(1900, 300), (2200, 200), (25_000, 2250)];

/// Sets `game_over` once the statistics name a winner, which is the only way that a player learns of one. It asks for
/// the captures of each of `colours` in turn.
pub async fn poll(bot: &Bot, stage: Stage, periods: Periods, colours: &[Colour], game_over: &AtomicBool) -> ! {
    let host = &bot.host;
    let (mut http, mut rng) = (HttpClient::new(host, bot.target(0)), host.rng());
    let mut due = [host.now(); 3];
    let mut turn = 0;
    loop {
        let next = (0..due.len()).min_by_key(|index| due[*index]).unwrap_or(0);
        let due_at = due[next];
        host.sleep_until(due_at).await;
        let (period, spread) = periods[next];
        let asked_at = host.now();
        due[next] = asked_at + Duration::from_millis(rng.random_range(period - spread..=period + spread));
        let fetched = match next {
            0 => {
                let page = |statistics: Statistics| {
                    game_over.store(!statistics.winner.is_empty(), Ordering::Relaxed);
                    Page::Statistics(statistics)
                };
                fetch(host, &mut http, due_at, api::STATISTICS, "world.statistics", page).await
            }
            1 => {
                turn = (turn + 1) % colours.len();
                let path = format!("{}/{}", api::RECENTLY_CAPTURED, colours[turn].name());
                fetch(host, &mut http, due_at, &path, "world.recent_captures", |it| captures(colours[turn], it)).await
            }
            _ => fetch(host, &mut http, due_at, api::MINIMAP, "world.minimap", minimap).await,
        };
        match fetched {
            Ok(note) => {
                stage.note(host, note);
                let missed = missed_turns(due_at, Duration::from_millis(period), asked_at);
                missed.for_each(|turn| host.latency(LATENCY, host.now() - turn));
            }
            Err(error) => host.count(&format!("world.errors.poll_{}", error.cause()), 1),
        }
    }
}

/// When the later requests were due for which one that left late had to stand. A browser never makes them, and without
/// a sample for each, a long freeze would count as one slow answer.
fn missed_turns(due_at: Time, period: Duration, asked_at: Time) -> impl Iterator<Item = Time> {
    (1..).map(move |turn| due_at + period * turn).take_while(move |turn| *turn <= asked_at)
}

fn captures(colour: Colour, recent: RecentCaptures) -> Page {
    Page::Captures(colour, recent.captures.iter().map(|point| Square::nearest(point.x, point.y)).collect())
}

fn minimap(Minimap { aggregations }: Minimap) -> Page {
    let leads = aggregations.iter().copied().enumerate().filter(|(_, lead)| *lead != 0);
    Page::Minimap(aggregations.len(), leads.collect())
}

async fn fetch<T: DeserializeOwned>(
    host: &Host,
    http: &mut HttpClient,
    due_at: Time,
    path: &str,
    kind: &str,
    page: impl FnOnce(T) -> Page,
) -> Result<Note, WebError> {
    let asked_at = host.now();
    let response = http.call(Request::get(path).body(Bytes::new()).expect("the path is ours"), ANSWER_WITHIN).await?;
    if response.status() != StatusCode::OK {
        return Err(WebError::Refused(response.status()));
    }
    host.paced_latency(LATENCY, due_at, asked_at);
    let json = decompress(response.body()).map_err(|error| WebError::Protocol(error.to_string()))?;
    host.message(Flow::In, kind, json.len(), response.body().len());
    let body = serde_json::from_slice(&json).map_err(|error| WebError::Protocol(error.to_string()))?;
    let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    Ok(Note::Read {
        took: host.now() - asked_at,
        cache_control: header(CACHE_CONTROL).into(),
        is_zstd: header(CONTENT_ENCODING) == "zstd" && *json != **response.body(),
        page: page(body),
    })
}
