//! The world's scenarios in the simulator.

use simul_kit::results::RunResult;

use crate::common::simulate;

const CHECK: &str = "rollback-convergence";

#[test]
fn each_rollback_case_shows_what_it_expects() {
    for case in ["two-rooks", "dependent-chain", "surprise-capture", "vanished-victim", "pawn", "castle"] {
        assert!(simulate(&format!("world-case-{case}"), &[]).passed().checks["world-steps"].examined > 5, "{case}");
    }
    let late = simulate("world-case-two-rooks", &["--plant", "world-waits-for-rejection"]).with_status(1);
    assert_eq!(late.checks["world-steps"].evidence[0].summary, "expected white rook, found nothing");
}

#[test]
fn following_a_square_tells_who_moved_there_and_who_heard() {
    let output = simulate("world-case-two-rooks", &["--follow", "square 3,5"]).output;
    let lines = [
        "bot 0 sends move 6: #9 from square 0,5 to square 3,5",
        "world commits seq 6 for bot 0; square 0,5 holds nothing; square 3,5 holds white rook #9",
        "bot 1 sends move 2: #16 from square 7,5 to square 3,5",
        "bot 1 receives seq 6: #9 from square 0,5 to square 3,5",
        "bot 1 has undone move 2",
        "world refuses white's move of #16 from square 7,5 to square 3,5: it takes its own colour",
        "bot 1 receives move 2 rejected",
    ];
    assert!(lines.iter().all(|line| output.contains(line)), "{output}");
    assert!(!output.contains("square 7,4"), "{output}");
}

#[test]
fn a_players_traffic_stays_flat_as_the_population_grows() {
    let [few, many] = ["30", "240"].map(|bots| {
        let result = simulate("world-population", &["--bots", bots, "--duration", "10s"]).passed();
        result.counters["bytes_in"] as f64 / result.counters["world.player_seconds"] as f64
    });
    assert!((0.8..1.25).contains(&(many / few)), "{few} then {many} bytes a player-second");
}

#[test]
fn all_four_encodings_are_measured() {
    let result = simulate("world-encodings", &["--bots", "20", "--duration", "5s", "--set", "minimums={}"]).passed();
    let sizes =
        ["protobuf_zstd", "json_zstd", "protobuf", "json"].map(|it| result.counters[&format!("world.encoding.{it}")]);
    let received =
        ["initial_state", "snapshot", "batch"].map(|kind| result.traffic_in[&format!("world.{kind}")].wire_bytes);
    assert_eq!(sizes[0], received.iter().sum::<u64>());
    assert!(sizes[0].max(sizes[1]) < sizes[2] && sizes[2] < sizes[3], "{sizes:?}");
}

#[test]
fn bots_change_nothing_outside_their_region() {
    let flags = ["--bots", "20", "--duration", "30s", "--set", "minimums={}", "--follow", "world commits"];
    let output =
        simulate("world-load", &[&flags[..], &["--set", "world={region=[[80,160],[95,167]]}"]].concat()).output;
    let squares = output.split("; square ").skip(1).filter_map(|rest| rest.split(' ').next()?.split_once(','));
    let squares: Vec<(u16, u16)> = squares.map(|(x, y)| (x.parse().unwrap(), y.parse().unwrap())).collect();
    assert!(squares.len() > 100, "{output}");
    assert!(squares.iter().all(|(x, y)| (80..=95).contains(x) && (160..=167).contains(y)), "{output}");

    let refused = simulate("world-load", &["--set", "world.region=[[1,0],[99,99]]"]);
    refused.assert_refused("whole boards");
}

#[test]
fn readers_that_stall_are_dropped_and_come_back() {
    let RunResult { probes, checks, .. } = simulate("world-slow-readers", &[]).passed();
    assert!(probes["world.slow_reader"] > 0 && probes["world.idle_timeout"] > 0, "{probes:?}");
    assert_eq!(checks[CHECK].clauses["resync"], 12);
}

#[test]
fn bots_that_leave_before_the_end_are_not_awaited() {
    let stages = r#"stages=[{for="3s",to="100%"},{for="9s",to="25%"},{for="3s",to="50%"}]"#;
    let folder = tempfile::TempDir::new().unwrap();
    let path = folder.path().join("staged.toml");
    std::fs::write(&path, format!("{stages}\n[[bots]]\nscript='world.player'\ncount=8\ncrowd=8")).unwrap();
    assert_eq!(simulate(path.to_str().unwrap(), &[]).passed().checks[CHECK].clauses["resync"], 4);
}

/// In 8 s each player has about 12 turns to move, of which it takes four, and about three too many to poll.
const FREEZE: &str = r#"
duration = "20s"
ramp = "1s"
bots = [{ script = "world.player", count = 10, move_every = "600ms", chain = 1, poll = true }]
"#;

#[test]
fn the_turns_that_a_freeze_makes_a_player_miss_are_timed_from_when_they_were_due() {
    let folder = tempfile::TempDir::new().unwrap();
    let scenario = crate::common::write(&folder, "freeze.toml", FREEZE);
    let calm = simulate(&scenario, &[]).passed();
    let frozen = simulate(&scenario, &["--set", r#"faults=[{at="5s",kind="pause",target="world",for="8s"}]"#]).passed();
    for name in ["world.move_ack", "world.poll"] {
        let both =
            |result: &RunResult| [name, &format!("{name}.uncorrected")].map(|name| result.latency_ms[name].clone());
        let [corrected, uncorrected] = both(&calm);
        assert_eq!(corrected.count, uncorrected.count, "{name}");
        let [corrected, uncorrected] = both(&frozen);
        assert!(corrected.count >= uncorrected.count + 20, "{name}: {corrected:?} {uncorrected:?}");
        assert!(corrected.p90 > 1000.0 && corrected.max <= 8500.0, "{name}: {corrected:?}");
    }
}
