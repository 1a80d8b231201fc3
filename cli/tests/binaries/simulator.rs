//! `simul` on the real games.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::common::{simul, simulate, write};
use serde_json::Value;
use simul_kit::Verdict;

const HEADLINE_CHECKS: [&str; 3] = ["one-move-per-ply", "clock-fairness", "rollback-convergence"];
const SMALL: [&str; 4] = ["--bots", "100", "--duration", "30s"];

#[test]
fn a_small_launch_day_passes_and_leaves_what_scripts_rely_on() {
    let finished = simulate("launch-day", &SMALL);
    finished.passed();
    let out = finished.folder.path().join("out");
    let result: Value = serde_json::from_slice(&fs::read(out.join("result.json")).unwrap()).unwrap();
    let positive = |pointer: &str| result.pointer(pointer).and_then(Value::as_f64).is_some_and(|value| value > 0.0);

    assert_eq!([&result["format"], &result["bots"]], [1, 100]);
    assert_eq!((result["verdict"].as_str(), result["duration_s"].as_f64()), (Some("pass"), Some(30.0)));
    for check in HEADLINE_CHECKS {
        assert!(positive(&format!("/checks/{check}/examined")) && finished.output.contains(check), "{check}");
        assert_eq!(result["checks"][check]["violations"], 0);
    }
    for counter in ["messages", "bytes_in", "bytes_out", "rated.moves", "world.moves"] {
        assert!(positive(&format!("/counters/{counter}")), "{counter}");
    }
    assert!(
        ["count", "p50", "p99", "max"].iter().all(|key| positive(&format!("/latency_ms/rated.move_delivery/{key}")))
    );
    for kind in ["crash", "partition"] {
        assert!(
            result["faults"].as_array().unwrap().iter().any(|fault| fault["kind"] == kind && fault["at_s"].is_f64())
        );
    }
    assert!(out.join("plan.toml").exists() && fs::read_to_string(out.join("report.html")).unwrap().contains("<svg"));
}

#[test]
fn a_seed_gives_the_same_trace_in_another_process_and_from_its_plan() {
    let mut hashes = BTreeSet::new();
    for seed in ["1", "2", "3"] {
        let flags = ["--seed", seed, "--bots", "40", "--duration", "30s"];
        let first = simulate("launch-day", &flags);
        let replayed = simul(&["replay", first.folder.path().join("out").to_str().unwrap(), "--out", "out"]);
        let hash = first.result().trace_hash;
        assert_eq!([&simulate("launch-day", &flags).result().trace_hash, &replayed.result().trace_hash], [&hash; 2]);
        hashes.insert(hash);
    }
    assert_eq!(hashes.len(), 3);
}

/// The same seed passes without the bug, so the bug is what the check caught.
#[test]
fn each_planted_bug_is_caught_by_its_check_on_its_seed() {
    let bugs: Vec<Value> = serde_json::from_str(&simul(&["bugs", "--json"]).output).unwrap();
    let mut clean = BTreeSet::new();
    for bug in &bugs {
        let [name, scenario, check] = ["name", "scenario", "check"].map(|key| bug[key].as_str().unwrap());
        let seed = bug["seed"].to_string();
        let planted = simulate(scenario, &["--seed", &seed, "--plant", name]);
        let result = planted.result();
        assert_eq!(
            (planted.status, result.checks[check].verdict),
            (Some(1), Verdict::Fail),
            "{name}\n{}",
            planted.output
        );
        let evidence = &result.checks[check].evidence[0];
        let cause = result.reasons[0].cause.to_string();
        let (blamed, _) = cause.split_once(':').unwrap();
        assert!(result.checks[blamed].evidence[0].at_s <= evidence.at_s, "{name}: {blamed} is only a consequence");
        assert!(
            planted.output.contains(&evidence.subject) && planted.output.contains(" replay out"),
            "{}",
            planted.output
        );
        if clean.insert((scenario, seed.clone())) {
            simulate(scenario, &["--seed", &seed]).passed();
        }
    }
    for check in HEADLINE_CHECKS {
        assert!(bugs.iter().filter(|bug| bug["check"] == check).count() >= 2, "{check}");
    }
}

/// A plan this small may leave a check with nothing to examine, so it need not pass. It must not fail, and it must
/// still reach the probe that it names.
#[test]
fn each_regression_plan_reaches_its_probe_and_does_not_fail() {
    let plans = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../scenarios/regressions")).unwrap();
    let plans: Vec<_> = plans.map(|entry| entry.unwrap().path()).collect();
    assert!(!plans.is_empty());
    for plan in plans {
        let finished = simul(&["replay", plan.to_str().unwrap(), "--out", "out"]);
        let result = finished.result();
        let reached = result.minimums.iter().all(|minimum| minimum.value >= minimum.minimum);
        let names_a_probe = result.minimums.iter().any(|minimum| minimum.name.starts_with("probes."));
        assert!(result.verdict != Verdict::Fail && reached && names_a_probe, "{}\n{}", plan.display(), finished.output);
    }
}

/// A plan can go on reaching its probe after it has stopped reaching its bug. This one's bug can be put back.
#[test]
fn the_regression_plan_of_the_old_watch_fails_with_its_bug() {
    let plan = concat!(env!("CARGO_MANIFEST_DIR"), "/../scenarios/regressions/rated-old-watch.toml");
    let result = simulate(plan, &["--plant", "old-watch-restarts-clock"]).with_status(1);
    let evidence = &result.checks["clock-fairness"].evidence[0];
    assert_eq!(evidence.clause, "outage");
    // Another check writes the trail that this one tells its story from.
    assert!(evidence.steps.iter().any(|step| step.text.starts_with("commits")), "{evidence:?}");
}

#[test]
fn every_built_in_scenario_is_listed_and_valid() {
    let listed = simul(&["list"]);
    assert_eq!(listed.status, Some(0), "{}", listed.output);
    assert!(simul_scenarios::BUILT_IN.iter().all(|(name, _)| listed.output.contains(name)));
}

#[test]
fn bad_input_exits_2_before_anything_is_written() {
    let folder = tempfile::TempDir::new().unwrap();
    let path = |name, text| write(&folder, name, text);
    let misspelt =
        path("mine.toml", "duration = '9s'\n[[bots]]\nscript = 'rated.player'\ncount = 2\ntime_contrl = '1+0'\n");
    let not_chess = path("games.pgn", "1. e5 e4 *\n");
    for (arguments, expected) in [
        (vec!["run", &misspelt], "mine.toml:5: "),
        (vec!["check", &misspelt], "`time_control`"),
        (vec!["run", "lunch-day"], "launch-day"),
        (vec!["run", "launch-day", "--plant", "no-such-bug"], "unknown bug"),
        (vec!["run", "launch-day", "--set", "rated.nodes=0"], "--set rated.nodes=0"),
        (vec!["run", "launch-day", "--duration", "3"], "with its unit"),
        (vec!["run", "launch-day", "--pgn", &not_chess], "games.pgn"),
        (vec!["run", "launch-day", "--pgn", "missing.pgn"], "missing.pgn"),
        (vec!["replay", "nowhere"], "nowhere"),
        (vec!["sweep", "launch-day", "--seeds", "5..5"], "empty"),
    ] {
        let finished = simul(&arguments);
        finished.assert_refused(expected);
        assert_eq!(fs::read_dir(&finished.folder).unwrap().count(), 0, "{arguments:?}");
    }
}

#[test]
fn half_the_round_trip_misses_the_promise_that_refilling_keeps() {
    simulate("rated-lag-policy", &[]).passed();
    let missed = simulate("rated-lag-policy", &["--set", "rated.lag_policy=half-rtt"]).with_status(1);
    let evidence = &missed.checks["clock-fairness"].evidence;
    assert!(!evidence.is_empty() && evidence.iter().all(|violation| violation.clause == "lag-cost"));
}
