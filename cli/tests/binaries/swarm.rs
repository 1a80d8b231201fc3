//! `simul-swarm` against `simul-server`.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use axum::http::Request;
use simul_kit::results::RunResult;
use simul_kit::{Host, Verdict};
use simul_web::HttpClient;
use tempfile::TempDir;

use crate::common::{Finished, RealServer, signal, simul_swarm, swarm};

/// A pass, or a run whose only doubt is that this machine was too busy.
#[track_caller]
fn sound(finished: &Finished) -> RunResult {
    let result = finished.result();
    assert!(result.reasons.iter().all(|reason| reason.cause == "generator lag"), "{}", finished.output);
    assert_eq!(finished.status, Some(result.verdict.exit_status().into()));
    result
}

/// Locust report 777.
fn assert_in_order(result: &RunResult) {
    for (name, it) in &result.latency_ms {
        assert!([it.min, it.p50, it.p90, it.p99, it.p999, it.max].is_sorted(), "{name}: {it:?}");
        for spread in result.timeline.latency_ms[name].iter().flatten() {
            assert!([it.min, spread.p50, spread.p99, spread.max, it.max].is_sorted(), "{name}: {spread:?}");
        }
    }
}

#[test]
fn launch_day_on_real_sockets_has_the_games_latencies_and_the_server_s_metrics() {
    let data = TempDir::new().unwrap();
    let mut server = RealServer::start(data.path(), &[]);
    // Drops and long pans are frequent here, so that every seed has some.
    let bots = "--set=bots=[
        { script = 'rated.player', count = 24, time_control = '1+0', rating_spread = 0, drops = '30%' },
        { script = 'world.player', count = 16, crowd = 8 },
        { script = 'world.player', count = 20, pan_every = '2s', jump = '100%', reload_every = '5s' }]";
    let finished = swarm("launch-day", &[&server], &[bots, "--duration=15s"]);
    let result = sound(&finished);
    assert!(result.counters["rated.moves"] > 0 && result.counters["world.moves"] > 0, "{}", finished.output);
    assert!(result.faults.is_empty() && result.notes.iter().any(|note| note.contains("fault")), "{}", finished.output);
    let rated = ["move_ack", "move_delivery", "queue_to_match", "resync"].map(|name| format!("rated.{name}"));
    let world = ["move_ack", "move_delivery", "pan_to_snapshot", "resync"].map(|name| format!("world.{name}"));
    for name in rated.iter().chain(&world) {
        assert!(result.latency_ms.contains_key(name), "{name}\n{}", finished.output);
    }
    assert_in_order(&result);
    assert!(result.server_metrics[0].series.contains_key("process_cpu_seconds_total:rate"));
    server.signal("TERM");
    assert!(server.process.wait().unwrap().success());
}

#[test]
fn players_in_different_shards_are_unmeasured_and_their_games_are_compared_by_the_merge() {
    let data = TempDir::new().unwrap();
    let server = RealServer::start(data.path(), &[]);
    let flags = ["--duration=8s", "--set=bots=[{ script = 'rated.player', count = 16, rating_spread = 0 }]"];
    let shard = |shard| swarm("rated-smoke", &[&server], &[&flags[..], &["--set=thresholds={}", shard]].concat());
    let shards = std::thread::scope(|scope| {
        ["--shard=0/2", "--shard=1/2"].map(|flag| scope.spawn(move || shard(flag))).map(|shard| shard.join().unwrap())
    });
    let [first, second] = shards.each_ref().map(|shard| shard.folder.path().join("out").display().to_string());
    let merged = simul_swarm(&["merge", &first, &second, "--out", "out"]);
    let whole = merged.result();
    assert!(whole.verdict != Verdict::Fail && whole.bots == 16, "{}", merged.output);
    assert_eq!(whole.counters["rated.moves"], shards.iter().map(|it| sound(it).counters["rated.moves"]).sum::<u64>());
    assert!(whole.counters["rated.move_delivery.unmeasured"] > 0, "{}", merged.output);
    assert!(whole.checks["one-move-per-ply"].clauses["across-shards"] > 0, "{}", merged.output);
    assert_in_order(&whole);

    for refused in [vec![&*first], vec![&first, &first], vec![&first, &second, &second]] {
        let finished = simul_swarm(&[&["merge", "--out", "out"], &refused[..]].concat());
        assert!(finished.status == Some(2) && !finished.folder.path().join("out").exists(), "{}", finished.output);
    }
}

/// A swarm of world players that is under way.
struct Running {
    folder: TempDir,
    process: Child,
}

impl Running {
    /// Returns once its Prometheus endpoint shows that moves are being answered.
    fn start(server: &RealServer, flags: &[&str]) -> Running {
        let (folder, target) = (TempDir::new().unwrap(), format!("--target=http://{}", server.address));
        let mut command = Command::new(env!("CARGO_BIN_EXE_simul-swarm"));
        command.args(["run", "world-load", &target, "--bots=10", "--set=ramp=0s", "--prometheus=127.0.0.1:0"]);
        command.args(flags).args(["--out", "out"]).current_dir(&folder).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut running = Running { process: command.spawn().unwrap(), folder };
        let mut line = String::new();
        BufReader::new(running.process.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
        let address = line.split('/').nth(2).expect("the first line has the endpoint's URL");
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let host = Host::real("");
            let mut prometheus = HttpClient::new(&host, address);
            loop {
                let page = prometheus.call(Request::get("/metrics").body("".into()).unwrap(), Duration::from_secs(60));
                if str::from_utf8(page.await.unwrap().body()).unwrap().contains(r#"_count{name="world.move_ack"}"#) {
                    return;
                }
                host.sleep(Duration::from_millis(100)).await;
            }
        });
        running
    }

    fn finish(mut self) -> Finished {
        let status = self.process.wait().unwrap().code();
        Finished { folder: self.folder, status, output: std::io::read_to_string(self.process.stderr.unwrap()).unwrap() }
    }
}

/// The order of the page is k6 report 3865.
#[test]
fn ctrl_c_still_writes_a_report_which_opens_with_each_threshold() {
    let data = TempDir::new().unwrap();
    let server = RealServer::start(data.path(), &[]);
    let running = Running::start(&server, &["--duration=5m", "--set=thresholds.world.move_ack.p99=< 1h"]);
    signal(&running.process, "INT");
    let finished = running.finish();
    let result = finished.with_status(3);
    assert!(result.reasons[0].cause == "interrupted" && result.latency_ms["world.move_ack"].count > 0);
    let page = std::fs::read_to_string(finished.folder.path().join("out/report.html")).unwrap();
    let first_section = page.split("<h2>").nth(1).unwrap();
    assert!(
        ["world.move_ack.p99", " 1h", " ms", "pass"].iter().all(|part| first_section.contains(part)),
        "{first_section}"
    );
}

#[test]
fn a_server_that_freezes_for_good_fails() {
    let data = TempDir::new().unwrap();
    let server = RealServer::start(data.path(), &[]);
    let running = Running::start(&server, &["--duration=15s", "--set=settle=2s"]);
    server.signal("STOP");
    let result = running.finish().with_status(1);
    assert_eq!(result.reasons[0].cause, "server lost");
}

#[test]
fn a_plan_beyond_the_limit_on_files_is_refused_with_what_to_change() {
    let line = r#"ulimit -n 256 && exec "$0" run launch-day --target http://127.0.0.1:1"#;
    let ended = Command::new("sh").args(["-c", line, env!("CARGO_BIN_EXE_simul-swarm")]).output().unwrap();
    let message = String::from_utf8(ended.stderr).unwrap();
    assert!(
        ended.status.code() == Some(2) && message.contains("ulimit -n 3251") && message.contains("--bots 120"),
        "{message}"
    );
}
