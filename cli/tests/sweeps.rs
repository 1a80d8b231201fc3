//! The short sweeps that `ci/mutants` holds each mutant against.

use std::fs;
use std::path::Path;
use std::process::Command;

fn simul(arguments: &[&str]) -> Option<i32> {
    let folder = tempfile::TempDir::new().unwrap();
    Command::new(env!("CARGO_BIN_EXE_simul")).args(arguments).current_dir(&folder).status().unwrap().code()
}

fn sweep(arguments: &[&str]) {
    assert_eq!(simul(&[&["sweep", "--fail-fast", "--jobs", "1"], arguments].concat()), Some(0));
}

/// A plan may be too small for its checks' minimums, and so inconclusive.
fn replay_regressions(game: &str) {
    let plans = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../scenarios/regressions")).unwrap();
    for plan in plans.map(Result::unwrap).filter(|plan| plan.file_name().to_str().unwrap().starts_with(game)) {
        assert!(matches!(simul(&["replay", plan.path().to_str().unwrap()]), Some(0 | 3)));
    }
}

#[test]
fn world() {
    let names = simul_scenarios::BUILT_IN.iter().map(|(name, _)| *name);
    let cases: Vec<_> = names.filter(|name| name.starts_with("world-case-")).collect();
    sweep(&[&cases[..], &["world-smoke", "world-unordered", "world-disk-faults", "--seeds", "0..1"]].concat());
    sweep(&["world-chaos", "--seeds", "0..20"]);
    replay_regressions("world");
}

#[test]
fn rated() {
    sweep(&["rated-half-rtt", "rated-failover", "rated-zombie", "--seeds", "0..1"]);
    sweep(&["rated-flags-in-an-outage", "rated-claims-in-an-outage", "--seeds", "0..1"]);
    sweep(&["rated-chaos", "--seeds", "0..20"]);
    replay_regressions("rated");
}
