//! One seed in a process of its own.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use simul_kit::Verdict;
use simul_kit::results::RunResult;

use crate::commands::run::read_result;

const ERRORS: &str = "stderr.txt";

/// A running `simul run`. It is killed when dropped, so a sweep leaves no children however it ends.
pub(super) struct Seed {
    process: Child,
    pub(super) folder: PathBuf,
}

impl Seed {
    /// `arguments` name the scenario and what the sweep changes in it.
    pub(super) fn start(arguments: &[OsString], seed: u64, folder: PathBuf) -> io::Result<Seed> {
        fs::create_dir_all(&folder)?;
        // A child that dies before it starts must not be judged by an earlier sweep's result.
        File::create(folder.join("result.json"))?;
        let mut command = Command::new(std::env::current_exe()?);
        std::os::unix::process::CommandExt::arg0(&mut command, crate::commands::program());
        command.args(["run", "--quiet", "--seed", &seed.to_string(), "--out"]).arg(&folder).args(arguments);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(folder.join(ERRORS))?);
        Ok(Seed { process: command.spawn()?, folder })
    }

    /// Its result, once it has ended. A child that left none, or whose status disagrees with it, has failed.
    pub(super) fn poll(&mut self) -> io::Result<Option<RunResult>> {
        let Some(status) = self.process.try_wait()? else { return Ok(None) };
        let result = read_result(&self.folder.join("result.json")).ok();
        let agrees = |result: &RunResult| status.code() == Some(result.verdict.exit_status().into());
        Ok(Some(result.filter(agrees).unwrap_or_else(|| death(status, &self.folder))))
    }
}

fn death(status: ExitStatus, folder: &Path) -> RunResult {
    let errors = fs::read(folder.join(ERRORS)).unwrap_or_default();
    let errors = String::from_utf8_lossy(&errors);
    let mut result = RunResult::default();
    let detail = format!("the simulation died with {status}. {}", errors.lines().next().unwrap_or_default());
    result.add_reason(Verdict::Fail, format!("died with {status}"), detail);
    result
}

impl Drop for Seed {
    fn drop(&mut self) {
        // Both fail only when it has already ended.
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
