//! Input past a stated limit is refused before any work is done.
#![expect(clippy::disallowed_types, reason = "the tests are outside the simulation")]

use std::fs::File;

use tempfile::TempDir;

use crate::common::{simul, simul_swarm};

/// A folder with a file of one byte over `mib`, all of it a hole.
fn folder_with(name: &str, mib: u64) -> (TempDir, String, String) {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join(name);
    File::create(&file).unwrap().set_len((mib << 20) + 1).unwrap();
    let (path, file) = (folder.path().display().to_string(), file.display().to_string());
    (folder, path, file)
}

#[test]
fn bots_and_duration_end_at_their_limits() {
    assert_eq!(simul(&["check", "echo", "--bots=2000000", "--duration=7d"]).status, Some(0));
    for (flag, cause) in [
        ("--bots=2000001", "2000000"),
        ("--set=bots.0.count=2000001", "2000000"),
        ("--duration=7d 1s", "up to a week"),
        ("--set=duration=8d", "up to a week"),
    ] {
        simul(&["run", "echo", flag]).assert_refused(cause);
    }
}

#[test]
fn an_oversized_scenario_plan_or_input_is_refused() {
    let (_kept, folder, plan) = folder_with("plan.toml", 4);
    for command in [&["run", &plan][..], &["check", &plan], &["replay", &folder], &["shrink", &folder, "--out=small"]] {
        simul(command).assert_refused("plan.toml: larger than the limit of 4 MiB");
    }
    let (_kept, _, input) = folder_with("input", 256);
    simul(&["run", "rated-smoke", "--pgn", &input]).assert_refused("input: larger than the limit of 256 MiB");
    simul(&["run", "login-and-chat", "--csv", &input]).assert_refused("input: larger than the limit of 256 MiB");
}

#[test]
fn an_oversized_result_is_refused() {
    for name in ["result.json", "sweep.json"] {
        let ((_kept, folder, _), cause) =
            (folder_with(name, 2048), format!("{name}: larger than the limit of 2048 MiB"));
        simul(&["report", &folder]).assert_refused(&cause);
        simul(&["compare", &folder, &folder]).assert_refused(&cause);
        let merge = if name == "sweep.json" { simul } else { simul_swarm };
        merge(&["merge", &folder, "--out=merged"]).assert_refused(&cause);
    }
}
