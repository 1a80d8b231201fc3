//! Scenarios as tests.
#![expect(clippy::disallowed_methods, reason = "a test is outside the simulation")]

use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use simul_kit::harness::shell_line;
use simul_kit::results::RunResult;
use simul_kit::{CheckResult, Verdict};
use tempfile::TempDir;

/// A scenario to simulate from `cargo test`.
///
/// A simulation needs a process of its own, so this starts your binary once for each seed. Cargo gives that binary's
/// path to the tests in `tests/`:
///
/// ```text
/// #[test]
/// fn nobody_shares_a_seat() {
///     Simulation::new(env!("CARGO_BIN_EXE_seats"), "rush").seeds(0..10).assert_passes();
/// }
/// ```
#[derive(Clone, Debug)]
#[must_use = "nothing runs until an assertion"]
pub struct Simulation {
    binary: PathBuf,
    scenario: OsString,
    seeds: Range<u64>,
    flags: Vec<OsString>,
}

impl Simulation {
    /// Seed 0 of `scenario`, a file or a built-in name, in a `binary` whose `main` is [`main`](crate::main).
    pub fn new(binary: impl Into<PathBuf>, scenario: impl Into<OsString>) -> Simulation {
        Simulation { binary: binary.into(), scenario: scenario.into(), seeds: 0..1, flags: Vec::new() }
    }

    /// These seeds instead, one after another.
    pub fn seeds(self, seeds: Range<u64>) -> Simulation {
        Simulation { seeds, ..self }
    }

    /// Adds flags of the `run` command, such as `["--bots", "20"]`.
    pub fn flags(mut self, flags: impl IntoIterator<Item: Into<OsString>>) -> Simulation {
        self.flags.extend(flags.into_iter().map(Into::into));
        self
    }

    /// Panics at the first seed that fails or is inconclusive, with what [`Outcome::explain`] says.
    #[track_caller]
    pub fn assert_passes(&self) {
        assert!(!self.seeds.is_empty(), "there are no seeds in {:?}", self.seeds);
        for seed in self.seeds.clone() {
            let outcome = self.run(seed);
            assert!(outcome.verdict() == Verdict::Pass, "{}", outcome.explain());
        }
    }

    /// Gives the first seed's run in which the check called `check` finds a violation, and panics if there is none.
    /// With a planted bug, this shows that the check can fail.
    #[track_caller]
    pub fn assert_caught_by(&self, check: &str) -> Outcome {
        let mut last = None;
        for seed in self.seeds.clone() {
            let outcome = self.run(seed);
            if outcome.check(check).is_some_and(|check| check.violations > 0) {
                return outcome;
            }
            last = Some(outcome);
        }
        let last = last.map(Outcome::explain).unwrap_or_default();
        panic!("`{check}` found nothing on the seeds {:?}\n{last}", self.seeds);
    }

    /// Runs one seed, whatever its verdict.
    ///
    /// # Panics
    ///
    /// If the binary leaves no result, as when it refuses the scenario.
    #[track_caller]
    pub fn run(&self, seed: u64) -> Outcome {
        let runs = self.binary.with_file_name("simul-runs");
        let folder = std::fs::create_dir_all(&runs).and_then(|()| TempDir::with_prefix_in(format!("{seed}-"), &runs));
        let folder = folder.unwrap_or_else(|error| panic!("{}: {error}", runs.display()));
        let mut command = Command::new(&self.binary);
        command.arg("run").arg(&self.scenario).args(["--seed", &seed.to_string()]).args(&self.flags);
        let line = shell_line([command.get_program()].into_iter().chain(command.get_args()));
        let output = command.args(["--quiet", "--out"]).arg(folder.path()).output();
        let output = output.unwrap_or_else(|error| panic!("{line}: {error}"));
        let result = std::fs::read(folder.path().join("result.json")).ok();
        let result = result.and_then(|json| RunResult::from_json(&json).ok());
        match result.filter(|result| output.status.code() == Some(result.verdict.exit_status().into())) {
            Some(result) => Outcome { binary: self.binary.clone(), result, folder },
            None => panic!("`{line}` ended with {}\n{}", output.status, String::from_utf8_lossy(&output.stderr)),
        }
    }
}

/// What one seed of a [`Simulation`] found. Dropping it removes the run's folder.
#[derive(Debug)]
pub struct Outcome {
    binary: PathBuf,
    result: RunResult,
    folder: TempDir,
}

impl Outcome {
    /// The whole run's verdict.
    pub fn verdict(&self) -> Verdict {
        self.result.verdict
    }

    /// What the check of this name found, if the scenario has it.
    pub fn check(&self, name: &str) -> Option<&CheckResult> {
        self.result.checks.get(name)
    }

    /// Any count that a scenario's `[minimums]` can name, such as a counter or `probes.NAME`, if it was measured.
    pub fn count(&self, name: &str) -> Option<u64> {
        self.result.count(name)
    }

    /// A hash of every delivered byte and its time, which the same seed repeats. A run that hung has none.
    pub fn trace_hash(&self) -> Option<&str> {
        self.result.trace_hash.as_deref()
    }

    /// The run's folder, under `simul-runs` beside the binary, for `replay` and `shrink`.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// A message for a failed test: the seed, each cause, and the commands that replay and shrink the run. The run's
    /// folder is kept for them.
    pub fn explain(self) -> String {
        let (Outcome { binary, result, .. }, folder) = (&self, self.folder());
        let command = |name: &str| shell_line([binary.as_os_str(), name.as_ref(), folder.as_os_str()]);
        let mut lines = vec![format!("{} on seed {}: {}", result.scenario, result.seed, result.verdict)];
        lines.extend(result.reasons.iter().map(|reason| format!("  {}", reason.detail)));
        lines.push(format!("replay: {} --log", command("replay")));
        if result.verdict == Verdict::Fail {
            lines.push(format!("shrink: {} --out small", command("shrink")));
        }
        if result.verdict != Verdict::Pass {
            lines.push(format!("report: {}", folder.join("report.html").display()));
        }
        _ = self.folder.keep();
        lines.join("\n")
    }
}
