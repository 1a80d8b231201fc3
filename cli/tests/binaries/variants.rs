//! The variant rooms, on real sockets and beside the rated game.

use simul_kit::harness::host_with_bugs;
use simul_variants::{Config, Service};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::common::{RealServer, simulate, swarm};
use crate::world_load::swarm_against;

const ONE_MOVE: &str = "one-move-per-ply";

#[test]
fn the_swarm_plays_in_the_real_servers_rooms_within_its_limits() {
    let data = TempDir::new().unwrap();
    let finished = swarm("variants", &[&RealServer::start(data.path(), &[])], &["--bots", "24", "--duration", "10s"]);
    // A loaded machine may make the run inconclusive, as the generator then falls behind.
    let result = finished.result();
    assert_ne!(finished.status, Some(1), "{}", finished.output);
    for name in ["variants.moves", "one-move-per-ply.sent", "room-agreement.same-room", "room-agreement.up-to-date"] {
        assert!(result.count(name) > Some(0), "{name}\n{}", finished.output);
    }
    assert!(!result.checks["room-agreement"].left_out.is_empty(), "{}", finished.output);
    assert!(!result.counters.keys().any(|name| name.contains("errors.too_")), "{}", finished.output);
}

const RESTLESS: &str = r#"
duration = "8s"

[[bots]]
script = "variants.player"
count = 24
boards = ["endgame"]
think = "200ms"
visit = "2s"
"#;

#[test]
fn both_checks_catch_a_planted_bug_from_what_clients_see() {
    let runtime = Runtime::new().unwrap();
    let host = host_with_bugs("", &["variants-seats-shift", "variants-edit-keeps-result"]);
    let service = Service::new(&host, Config::default());
    let router = service.router();
    runtime.spawn(service.run());
    let result = swarm_against(&runtime, host, router, RESTLESS).with_status(1);
    let clauses = ["room-agreement", ONE_MOVE].map(|check| result.checks[check].evidence[0].clause.as_str());
    assert_eq!(clauses, ["stable-seats", "ending"]);
}

const BOTH_GAMES: &str = r#"
duration = "20s"

[[bots]]
script = "rated.player"
count = 6
time_control = "1+0"
rating_spread = 0
drops = "30%"

[[bots]]
script = "variants.player"
count = 6
boards = ["endgame"]
think = "300ms"
"#;

#[test]
fn one_move_per_ply_adds_up_over_both_games_and_fails_for_either() {
    let file = tempfile::Builder::new().suffix(".toml").tempfile().unwrap();
    std::fs::write(&file, BOTH_GAMES).unwrap();
    let run = |flags: &[&str]| simulate(file.path().to_str().unwrap(), flags);
    let result = run(&[]).passed();
    let [rated, variants] = ["rated.moves", "variants.moves"].map(|name| result.counters[name]);
    assert!(rated > 0 && variants > 0 && result.checks[ONE_MOVE].clauses["sent"] >= rated + variants);
    let evidence = run(&["--plant", "variants-edit-keeps-result", "--plant", "client-applies-repeats"]).with_status(1);
    let subjects: Vec<_> = evidence.checks[ONE_MOVE].evidence.iter().map(|evidence| &evidence.subject[..5]).collect();
    assert!(subjects.contains(&"game ") && subjects.contains(&"room "), "{subjects:?}");
}
