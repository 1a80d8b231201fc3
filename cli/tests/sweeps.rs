//! The short sweeps that `ci/mutants` holds each mutant against.

use std::process::Command;

fn sweep(arguments: &[&str]) {
    let folder = tempfile::TempDir::new().unwrap();
    let mut simul = Command::new(env!("CARGO_BIN_EXE_simul"));
    simul.args(["sweep", "--fail-fast", "--jobs", "1"]).args(arguments).current_dir(&folder);
    assert!(simul.status().unwrap().success());
}

#[test]
fn world() {
    let names = simul_scenarios::BUILT_IN.iter().map(|(name, _)| *name);
    let cases: Vec<_> = names.filter(|name| name.starts_with("world-case-")).collect();
    sweep(&[&cases[..], &["world-smoke", "world-unordered", "world-disk-faults", "--seeds", "0..1"]].concat());
    sweep(&["world-chaos", "--seeds", "0..20"]);
}

#[test]
fn rated() {
    sweep(&["rated-half-rtt", "rated-failover", "rated-zombie", "--seeds", "0..1"]);
    sweep(&["rated-chaos", "--seeds", "0..20"]);
}
