//! Runs the binaries as a user does.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use simul_kit::results::RunResult;
use tempfile::TempDir;

/// A command that has ended, and the temporary folder that it ran in.
pub struct Finished {
    pub folder: TempDir,
    pub status: Option<i32>,
    /// Standard output, then standard error.
    pub output: String,
}

fn finish(program: &str, arguments: &[&str]) -> Finished {
    let folder = TempDir::new().unwrap();
    let ended = Command::new(program).args(arguments).current_dir(&folder).output().unwrap();
    let output = String::from_utf8([ended.stdout, ended.stderr].concat()).unwrap();
    Finished { folder, status: ended.status.code(), output }
}

pub fn simul(arguments: &[&str]) -> Finished {
    finish(env!("CARGO_BIN_EXE_simul"), arguments)
}

pub fn simul_engine(arguments: &[&str]) -> Finished {
    finish(env!("CARGO_BIN_EXE_simul-engine"), arguments)
}

pub fn simul_swarm(arguments: &[&str]) -> Finished {
    finish(env!("CARGO_BIN_EXE_simul-swarm"), arguments)
}

/// `simul run SCENARIO FLAGS`.
pub fn simulate(scenario: &str, flags: &[&str]) -> Finished {
    simul(&[&["run", scenario, "--out", "out"], flags].concat())
}

/// `simul-swarm run SCENARIO FLAGS` against `servers`.
pub fn swarm(scenario: &str, servers: &[&RealServer], flags: &[&str]) -> Finished {
    let targets: Vec<_> = servers.iter().map(|server| format!("--target=http://{}", server.address)).collect();
    let targets: Vec<_> = targets.iter().map(String::as_str).collect();
    simul_swarm(&[&["run", scenario, "--out", "out"], &targets[..], flags].concat())
}

impl Finished {
    /// The result of [`simulate`] or [`swarm`], whatever its verdict.
    #[track_caller]
    pub fn result(&self) -> RunResult {
        let json = std::fs::read(self.folder.path().join("out/result.json"));
        RunResult::from_json(&json.unwrap_or_else(|error| panic!("{error}\n{}", self.output))).unwrap()
    }

    #[track_caller]
    pub fn with_status(&self, status: i32) -> RunResult {
        assert_eq!(self.status, Some(status), "{}", self.output);
        self.result()
    }

    /// It must have exited as for bad input, and said `cause`.
    #[track_caller]
    pub fn assert_refused(&self, cause: &str) {
        assert!(self.status == Some(2) && self.output.contains(cause), "expected {cause:?} in\n{}", self.output);
    }

    #[track_caller]
    pub fn passed(&self) -> RunResult {
        self.with_status(0)
    }
}

/// Makes a file in `folder`, and gives its path.
pub fn write(folder: &TempDir, name: &str, text: &str) -> String {
    std::fs::write(folder.path().join(name), text).unwrap();
    folder.path().join(name).to_str().unwrap().into()
}

/// Sends `TERM`, `STOP`, `CONT` or another signal by name.
pub fn signal(process: &Child, name: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {}", process.id())]).status().unwrap().success());
}

/// Looks again and again, for up to two minutes.
#[track_caller]
pub fn wait_for<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let found = (0..600).find_map(|_| look().or_else(|| (std::thread::sleep(Duration::from_millis(200)), None).1));
    found.expect("it never came")
}

/// A `simul-server` on loopback. Dropping it sends SIGKILL.
pub struct RealServer {
    pub process: Child,
    /// `HOST:PORT`.
    pub address: String,
}

impl RealServer {
    /// The command for a server at `listen` with its files in `data`, to add flags and variables to.
    pub fn command(listen: &str, data: &Path) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_simul-server"));
        command.args(["--listen", listen, "--data"]).arg(data);
        command
    }

    /// Starts one on a free port.
    pub fn start(data: &Path, flags: &[&str]) -> RealServer {
        RealServer::spawn(RealServer::command("127.0.0.1:0", data).args(flags))
    }

    /// Runs a [`RealServer::command`], and waits until it serves.
    pub fn spawn(command: &mut Command) -> RealServer {
        let mut server =
            RealServer { process: command.stdout(Stdio::piped()).spawn().unwrap(), address: String::new() };
        let mut line = String::new();
        BufReader::new(server.process.stdout.take().unwrap()).read_line(&mut line).unwrap();
        server.address = line.trim().strip_prefix("listening on ").expect("the server did not start").into();
        server
    }

    pub fn signal(&self, name: &str) {
        signal(&self.process, name);
    }
}

impl Drop for RealServer {
    fn drop(&mut self) {
        // Both fail only when it has already ended.
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
