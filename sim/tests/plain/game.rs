//! All that the plain server needs to be simulated: a listener, and bots that call it.

use std::io;
use std::sync::Once;
use std::time::Duration;

use serde::Deserialize;
use simul_kit::{Bot, Described, Game, Host, Mistake, Parts, Server, Setup};
use simul_web::HttpClient;
use simul_web::http::Request;

use crate::hangs::Hang;
use crate::runs::Scenario;
use crate::server::{self, Answer};

const EPOCH_MS: u64 = 1_767_225_600_000;

pub struct Plain;

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Table {
    logger: Option<Logger>,
    /// Whether the logger is installed only at the first start.
    once: bool,
    /// How many long lines are logged at the start.
    flood: usize,
    /// How the server stops waiting, two seconds after its start.
    hang: Option<Hang>,
    /// Whether the game says, falsely, that it sets no timer of tokio's.
    denies_timers: bool,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Logger {
    Env,
    Tracing,
    Tried,
}

impl Game for Plain {
    fn name(&self) -> &'static str {
        "plain"
    }

    fn scripts(&self) -> Vec<Described> {
        vec![Described { name: "plain.caller", about: "" }]
    }

    fn assemble(&self, setup: &Setup<'_>) -> Result<Parts, Mistake> {
        let table: Table = setup.settings.parse()?;
        let mut parts = Parts::default();
        // As a game that this one wrapped might have said. It must not hold for what is added here.
        parts.without_tokio_timers();
        parts.server(Server::new("plain", move |host| serve(host, table)).public(3030));
        parts.script(call);
        if table.denies_timers {
            parts.without_tokio_timers();
        }
        Ok(parts)
    }
}

async fn serve(host: Host, table: Table) -> io::Result<()> {
    static ONCE: Once = Once::new();
    let install = || match table.logger {
        Some(Logger::Env) => env_logger::Builder::new().parse_filters("info").init(),
        Some(Logger::Tracing) => tracing_subscriber::fmt().with_writer(io::stderr).init(),
        Some(Logger::Tried) => _ = (env_logger::try_init(), tracing_subscriber::fmt::try_init()),
        None => {}
    };
    match table.once {
        true => ONCE.call_once(install),
        false => install(),
    }
    for line in 0..table.flood {
        log::info!("flood {}", "é".repeat(if line == 0 { 100_000 } else { 1 }));
    }
    table.hang.into_iter().for_each(|hang| _ = tokio::spawn(hang.begin()));
    let listener = simul_web::axum_listener(host.listen("0.0.0.0:3030").await?);
    tokio::select! {
        ended = server::serve(listener) => ended,
        () = host.stopping() => Ok(()),
    }
}

/// Turns what the server says of its timers into metrics.
async fn call(bot: Bot) {
    let host = &bot.host;
    let mut client = HttpClient::new(host, bot.target(0));
    while host.rest(Duration::from_millis(200)).await {
        let request = Request::get("/visit").body("".into()).unwrap();
        let Ok(response) = client.call(request, Duration::from_secs(5)).await else {
            host.count("failed", 1);
            continue;
        };
        let answer: Answer = serde_json::from_slice(response.body()).unwrap();
        assert!(!answer.caller.ip().is_unspecified() && answer.caller.port() != 0);
        host.count("answered", 1);
        for firing in answer.firings {
            host.latency(&firing.timer, Duration::from_micros(firing.waited_us));
            host.count(&format!("{}.second-{}", firing.timer, (firing.unix_ms - EPOCH_MS) / 1000), 1);
        }
    }
}

pub fn the_server_repeats_and_survives_crashes() {
    let fault = |kind, at| format!("[[faults]]\nkind = '{kind}'\ntarget = 'plain'\nat = '{at}'\nfor = '500ms'\n");
    let faults = [fault("crash", "2s"), fault("restart", "4s"), fault("crash", "6s")].concat();
    let scenario = Scenario::plain("", &faults);
    let first = scenario.passes(&[]).result;
    assert!(first.counters["failed"] >= 3);
    assert!(first.timeline.counters["answered"][9] >= 9);

    assert_eq!(scenario.passes(&[]).result.trace_hash, first.trace_hash);
    let replayed = scenario.simul("again", 0, |command| command.args(["replay", "out"])).result;
    assert_eq!(replayed.trace_hash, first.trace_hash);
    assert_ne!(scenario.passes(&["--seed", "1"]).result.trace_hash, first.trace_hash);
}
