//! What every row is given: the binaries, the size, a place for files, and a runtime for its own sockets.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use simul_kit::Verdict;
use simul_kit::results::RunResult;
use tokio::runtime::{Builder, Runtime};

pub type Failure = Box<dyn Error + Send + Sync>;
pub type Outcome<T> = Result<T, Failure>;

/// No part of a row waits longer than this for a server.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Bench {
    bin: PathBuf,
    against: Option<PathBuf>,
    quick: bool,
    /// One thread, which leaves the other cores to what is measured.
    pub runtime: Runtime,
}

impl Bench {
    pub fn new(bin: PathBuf, against: Option<PathBuf>, quick: bool) -> Outcome<Bench> {
        rlimit::increase_nofile_limit(u64::MAX)?;
        let bench =
            Bench { bin, against, quick, runtime: Builder::new_multi_thread().worker_threads(1).enable_all().build()? };
        if Bench::files().exists() {
            fs::remove_dir_all(Bench::files())?;
        }
        fs::create_dir_all(Bench::files())?;
        Ok(bench)
    }

    /// A path from the repository's root.
    pub fn source(path: &str) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
    }

    /// Not in `/tmp`, which is often memory, where a sync is free.
    fn files() -> PathBuf {
        Bench::source("runs/bench")
    }

    /// A new folder, which stays until the next benchmark so that a failure can be looked into.
    pub fn folder(&self, name: &str) -> Outcome<PathBuf> {
        Ok(tempfile::Builder::new().prefix(&format!("{name}-")).tempdir_in(Bench::files())?.keep())
    }

    pub fn size<T>(&self, full: T, quick: T) -> T {
        if self.quick { quick } else { full }
    }

    /// The machine's speed drifts, so a figure and its baseline take so many turns each.
    pub fn turns(&self) -> usize {
        self.size(3, 1)
    }

    /// Of the turns at measuring a figure and then its baseline, the one whose `ratio` is the median.
    pub fn middle_turn<T>(&self, mut measure: impl FnMut() -> Outcome<T>, ratio: impl Fn(&T) -> f64) -> Outcome<T> {
        let mut turns = (0..self.turns()).map(|_| measure()).collect::<Outcome<Vec<_>>>()?;
        turns.sort_by(|one, other| ratio(one).total_cmp(&ratio(other)));
        Ok(turns.swap_remove(turns.len() / 2))
    }

    /// One of the shipped binaries.
    pub fn command(&self, binary: &str) -> Command {
        let mut command = Command::new(self.bin.join(binary));
        command.env_remove("SIMUL_STORE");
        command
    }

    /// The first release's `simul`, if its folder was named.
    pub fn earlier_simul(&self) -> Option<Command> {
        self.against.as_ref().map(|folder| Command::new(folder.join("simul")))
    }

    /// Runs `load` on the runtime, and gives up on a server that keeps it waiting.
    pub fn drive<T: Send + 'static>(&self, load: impl Future<Output = Outcome<T>> + Send + 'static) -> Outcome<T> {
        let bounded = async { tokio::time::timeout(PATIENCE, load).await };
        self.runtime.block_on(self.runtime.spawn(bounded))?.map_err(|_| "the server stopped answering")?
    }
}

/// The result in `folder`, if the run passed.
pub fn passed(folder: &Path) -> Outcome<RunResult> {
    let result = RunResult::from_json(&fs::read(folder.join("result.json"))?)?;
    match (result.verdict, result.reasons.first()) {
        (Verdict::Pass, _) => Ok(result),
        (verdict, reason) => Err(format!("{verdict}: {}", reason.map_or("", |reason| &reason.detail)).into()),
    }
}

/// A counter that the run must have.
pub fn count(result: &RunResult, name: &str) -> Outcome<f64> {
    let count = result.counters.get(name).filter(|count| **count > 0);
    Ok(*count.ok_or_else(|| format!("the run counted no {name}"))? as f64)
}

/// In milliseconds, a percentile such as `p99` of a latency that the run must have.
pub fn percentile(result: &RunResult, latency: &str, name: &str) -> Outcome<f64> {
    let value = result.threshold(&format!("{latency}.{name}"), "< 1s".parse()?).value;
    Ok(value.ok_or_else(|| format!("the run measured no {latency}"))?)
}

/// Fails a measurement unless `holds`.
pub fn check(holds: bool, otherwise: impl FnOnce() -> String) -> Outcome<()> {
    if holds { Ok(()) } else { Err(otherwise().into()) }
}

pub fn median(readings: Vec<Outcome<f64>>) -> Outcome<f64> {
    let mut readings = readings.into_iter().collect::<Outcome<Vec<_>>>()?;
    readings.sort_by(f64::total_cmp);
    Ok(readings[readings.len() / 2])
}
