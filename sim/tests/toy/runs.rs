//! Runs this binary as the toy game's `simul`.

use std::fs;
use std::path::Path;
use std::process::Command;

use simul_kit::results::RunResult;
use tempfile::TempDir;

pub const AS_SIMUL: &str = "TOY_AS_SIMUL";

pub struct Finished {
    pub folder: TempDir,
    pub status: Option<i32>,
    pub output: String,
}

pub fn command(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.env(AS_SIMUL, "1").current_dir(folder).args(arguments);
    command
}

pub fn simul_in(folder: TempDir, arguments: &[&str]) -> Finished {
    let ended = command(folder.path(), arguments).output().unwrap();
    Finished {
        folder,
        status: ended.status.code(),
        output: String::from_utf8([ended.stdout, ended.stderr].concat()).unwrap(),
    }
}

/// A new folder that holds `scenario` as `toy.toml`.
pub fn folder_with(scenario: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("toy.toml"), scenario).unwrap();
    folder
}

pub fn simulate(scenario: &str, flags: &[&str]) -> Finished {
    simul_in(folder_with(scenario), &[&["run", "toy.toml", "--out", "out"], flags].concat())
}

/// Ten bots for ten seconds on a link that loses nothing, followed by `rest`.
pub fn ten_bots(rest: &str) -> String {
    let link = "{ rtt = '40ms', jitter = '5ms', loss = '0%' }";
    format!("duration = '10s'\n[[bots]]\nscript = 'toy.beater'\ncount = 10\nlink = {link}\n{rest}")
}

impl Finished {
    pub fn read(&self, path: &str) -> Vec<u8> {
        fs::read(self.folder.path().join(path)).unwrap_or_else(|error| panic!("{path}: {error}\n{}", self.output))
    }

    #[track_caller]
    pub fn with_status(&self, status: i32) -> RunResult {
        assert_eq!(self.status, Some(status), "{}", self.output);
        RunResult::from_json(&self.read("out/result.json")).unwrap()
    }

    #[track_caller]
    pub fn passed(&self) -> RunResult {
        self.with_status(0)
    }
}
