//! The scenarios, in the simulator.

use std::process::Command;

use serde_json::Value;
use simul_harness::{Simulation, Verdict};

use crate::BINARY;

#[test]
fn the_server_converges_through_faults() {
    Simulation::new(BINARY, "classic-chaos").seeds(0..3).assert_passes();
}

#[test]
fn bots_whose_stay_ends_early_leave_and_the_last_ones_are_compared() {
    let flags = ["--set", "bots.1.stay=3s", "--set", "classic.side=32"];
    let outcome = Simulation::new(BINARY, "classic-smoke").flags(flags).run(0);
    let players = outcome.check("classic-players").unwrap();
    let early = players.excused["never-compared"];
    assert!(players.verdict == Verdict::Pass && (6..=9).contains(&early), "{players:?}");
}

#[test]
fn a_seed_repeats() {
    let [first, second] = [7, 7].map(|seed| Simulation::new(BINARY, "classic-chaos").run(seed));
    assert!(first.trace_hash().is_some() && first.trace_hash() == second.trace_hash());
}

/// The same seed passes without the bug, so the bug is what the check caught.
#[test]
fn each_planted_bug_is_caught_on_its_seed() {
    let listed = Command::new(BINARY).args(["bugs", "--json"]).output().unwrap();
    let bugs: Vec<Value> = serde_json::from_slice(&listed.stdout).unwrap();
    assert_eq!(bugs.len(), 4);
    for bug in bugs {
        let [name, scenario, check] = ["name", "scenario", "check"].map(|key| bug[key].as_str().unwrap());
        let seed = bug["seed"].as_u64().unwrap();
        let simulation = Simulation::new(BINARY, scenario).seeds(seed..seed + 1);
        simulation.assert_passes();
        simulation.flags(["--plant", name]).assert_caught_by(check);
    }
}

#[test]
fn our_own_check_catches_the_reused_id_too() {
    Simulation::new(BINARY, "classic-smoke")
        .seeds(0..3)
        .flags(["--plant", "late-despawn"])
        .assert_caught_by("classic-ids");
}
