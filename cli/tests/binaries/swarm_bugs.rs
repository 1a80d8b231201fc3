//! The rated checks against a server with a planted bug, on real sockets, where they see only what clients see.

use simul_kit::harness::host_with_bugs;
use simul_kit::results::CheckResult;
use simul_rated::{Config, LagPolicy, Service, StoreAt};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::common::simul_swarm;

/// What `check` finds when `bots` play a server that has `bug`.
fn findings(bug: &str, bots: &str, check: &str) -> CheckResult {
    let (runtime, data) = (Runtime::new().unwrap(), TempDir::new().unwrap());
    let host = host_with_bugs(data.path(), &[bug]);
    let listener = runtime.block_on(host.listen("127.0.0.1:0")).unwrap();
    let address = listener.local_address().unwrap().to_string();
    let (target, store) = (format!("--target=http://{address}"), StoreAt::Folder(data.path().into()));
    let lag_policy = LagPolicy::Refilling;
    let config =
        Config { store, address, secret: None, operator_token: None, limits: false, archive: None, lag_policy };
    let service = runtime.block_on(Service::start(&host, config)).unwrap();
    let router = service.router();
    runtime.spawn(async move { simul_web::serve(&host, listener, router).await });

    let bots = format!("--set=bots=[{{ {bots}, count = 30, time_control = '1+0', rating_spread = 0 }}]");
    let until_caught = ["--duration=2m", "--set=ramp=1s", "--set=thresholds={}", "--abort-after=1s"];
    let finished = simul_swarm(&[&["run", "rated-smoke", &target, &bots, "--out=out"], &until_caught[..]].concat());
    let found = finished.with_status(1).checks.remove(check).unwrap();
    assert!(found.violations > 0 && !found.left_out.is_empty(), "{}", finished.output);
    found
}

#[test]
fn one_move_per_ply_catches_a_repeated_move_that_is_refused_though_it_stands() {
    let bots = "script = 'rated.player', moves_over = 'http', think_factor = 0.2";
    assert_eq!(findings("dedupe-after-ply-check", bots, "one-move-per-ply").evidence[0].clause, "refused");
}

#[test]
fn clock_fairness_catches_credit_beyond_the_cap() {
    let found = findings("unbounded-credit", "script = 'rated.lag_cheat'", "clock-fairness");
    assert_eq!(found.evidence[0].clause, "bounded-credit");
}
