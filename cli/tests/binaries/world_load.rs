//! The world's bots on real sockets, where the check has only what they see.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::extract::WebSocketUpgrade;
use axum::extract::ws::{Message, WebSocket};
use axum::routing::get;
use simul_kit::Host;
use simul_kit::harness::host_with_bugs;
use simul_world::{Config, Service};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::common::{Finished, RealServer, simul_swarm, swarm};

const CHECK: &str = "rollback-convergence";

/// Runs a scenario against routes that this process serves.
pub fn swarm_against(runtime: &Runtime, host: Host, router: Router, scenario: &str) -> Finished {
    let listener = runtime.block_on(host.listen("127.0.0.1:0")).unwrap();
    let target = format!("--target=http://{}", listener.local_address().unwrap());
    runtime.spawn(async move { simul_web::serve(&host, listener, router).await });
    let file = tempfile::Builder::new().suffix(".toml").tempfile().unwrap();
    std::fs::write(&file, scenario).unwrap();
    simul_swarm(&["run", file.path().to_str().unwrap(), &target, "--out", "out"])
}

#[test]
fn world_load_keeps_inside_the_limits_and_is_judged_by_views_alone() {
    let data = TempDir::new().unwrap();
    let finished = swarm("world-load", &[&RealServer::start(data.path(), &[])], &["--bots", "30", "--duration", "10s"]);
    let result = finished.result();
    let check = &result.checks[CHECK];
    assert!(check.violations == 0 && check.clauses["against-peer"] > 0, "{}", finished.output);
    assert!(!check.left_out.is_empty() && !check.clauses.contains_key("commit"), "{}", finished.output);
    assert!(result.counters["world.moves"] > 0 && result.latency_ms["world.poll"].count > 0, "{}", finished.output);
    assert!(!result.counters.keys().any(|name| name.contains("429")), "{}", finished.output);
}

/// Bot 1 pans a pawn out of earshot while bot 0 pushes it, and back into sight, with no snapshot either way. A
/// difference stands once both bots have had a ping answered, and the second comes within 27 s.
const TRAILING_STRIP: &str = r#"
duration = "29s"
ramp = "0s"

[[bots]]
script = "world.steps"
count = 1
colour = "white"
position = [134, 100]
steps = [{ at = "4s", move = [[100, 102], [100, 101]] }]

[[bots]]
script = "world.steps"
count = 1
colour = "black"
position = [145, 100]
steps = [{ at = "1s", pan = [157, 100] }, { at = "7s", pan = [134, 100] }]
"#;

#[test]
fn a_stale_square_in_a_server_that_tells_nothing_is_reported_with_its_evidence() {
    let (runtime, data) = (Runtime::new().unwrap(), TempDir::new().unwrap());
    let host = host_with_bugs(data.path(), &["world-trailing-strip"]);
    let service = runtime.block_on(Service::start(&host, Config::default())).unwrap();
    let router = service.router();
    runtime.spawn(service.run());
    let finished = swarm_against(&runtime, host, router, TRAILING_STRIP);
    let evidence = &finished.with_status(1).checks[CHECK].evidence[0];
    assert_eq!(evidence.clause, "against-peer", "{}", finished.output);
    assert!(["square 100,101", "square 100,102"].contains(&evidence.subject.as_str()), "{}", finished.output);
    assert!(evidence.summary.contains("white pawn") && evidence.bots.len() == 2 && evidence.boards.is_some());
}

#[test]
fn a_bot_refuses_bad_frames_and_says_why() {
    let zstd = [0x28, 0xB5, 0x2F, 0xFD, 0, 0x38];
    // Each block of four bytes repeats one byte 128 KiB times: 12 GiB in all.
    let bomb = [&zstd[..], &[0x02, 0x00, 0x10, 0xAA].repeat(100_000), &[0x03, 0x00, 0x10, 0xAA]].concat();
    let frames = Arc::new([
        (Message::binary(vec![0; 2 << 20]), "large"),
        (Message::text("hello"), "a text frame"),
        (Message::binary(vec![0x22, 0x06, 0x08]), "buffer underflow"),
        (Message::binary(vec![0xFF; 200]), "invalid varint"),
        (Message::binary(bomb), "not a zstd frame of at most"),
    ]);
    let (sent, served) = (frames.clone(), Arc::new(AtomicUsize::new(0)));
    let greet = async move |upgrade: WebSocketUpgrade| {
        let frame = sent[served.fetch_add(1, Ordering::Relaxed) % sent.len()].0.clone();
        upgrade.on_upgrade(async |mut socket: WebSocket| {
            _ = socket.send(frame).await;
            while let Some(Ok(_)) = socket.recv().await {}
        })
    };
    let (runtime, router) = (Runtime::new().unwrap(), Router::new().route("/ws", get(greet)));
    let scenario = "duration = '1s'\n[[bots]]\nscript = 'world.player'\ncount = 1\nretry_every = '100ms'";
    let finished = swarm_against(&runtime, Host::real(""), router, scenario);
    let result = finished.with_status(1);
    for (_, why) in frames.iter() {
        assert!(result.checks[CHECK].evidence.iter().any(|it| it.summary.contains(why)), "{why}\n{}", finished.output);
    }
    assert_eq!(result.counters["world.errors.bad_frame"], result.checks[CHECK].violations);
}
