//! What a game gives the harness: server processes, bot scripts and checks.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use tokio_util::sync::CancellationToken;

use crate::history::{AnyCheck, BotId, Check};
use crate::host::Host;
use crate::host::platform::BoxFuture;
use crate::link::Link;
use crate::scenario::{Mistake, Settings};
use crate::secrets::Secrets;
use crate::shard::Shard;
use crate::units::Span;

/// A system under test. A run uses the games whose scripts its scenario names.
pub trait Game: Sync {
    /// Its table in a scenario, and the first part of its scripts' names.
    fn name(&self) -> &'static str;

    /// Its bot scripts, named `GAME.SCRIPT`.
    fn scripts(&self) -> Vec<Described>;

    /// The files that a run may be given. Each has a flag, as `pgn` has `--pgn FILE`.
    fn inputs(&self) -> Vec<Described> {
        Vec::new()
    }

    /// Every name that it passes to [`Host::probe`].
    fn probes(&self) -> Vec<&'static str> {
        Vec::new()
    }

    /// Every name that it passes to [`Host::planted`].
    fn bugs(&self) -> Vec<Bug> {
        Vec::new()
    }

    /// Where its real servers show Prometheus metrics, such as `/metrics`, for a load test to record.
    fn metrics_path(&self) -> Option<&'static str> {
        None
    }

    /// Reads its part of a scenario and makes what one run needs. `simul check` and `simul-swarm` call this too and
    /// start no server, so leave heavy work to the processes.
    fn assemble(&self, setup: &Setup<'_>) -> Result<Parts, Mistake>;
}

/// A name that users type, with a line of help.
#[derive(Clone, Copy, Debug)]
pub struct Described {
    /// What they type.
    pub name: &'static str,
    /// What it is.
    pub about: &'static str,
}

/// A deliberate bug, and the run that proves that a check catches it.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Bug {
    /// For `--plant`.
    pub name: &'static str,
    /// What goes wrong.
    pub about: &'static str,
    /// A built-in scenario that finds it.
    pub scenario: &'static str,
    /// A seed on which that scenario does.
    pub seed: u64,
    /// The check that fails.
    pub check: &'static str,
}

/// One `[[bots]]` table of a scenario.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Population {
    /// One of the game's [`scripts`](Game::scripts).
    pub script: String,
    /// How many bots run it.
    pub count: u32,
    /// Set in an open population, whose bots arrive throughout the load: how long each stays at most.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stay: Option<Span>,
    /// The last mile that each of them has.
    pub link: Link,
    /// The table's other keys, which are the script's own.
    #[serde(flatten)]
    pub settings: Settings,
}

/// A file that a run was given.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Input {
    /// For messages.
    pub path: PathBuf,
    /// All of it.
    pub bytes: Arc<[u8]>,
}

/// A game's part of a scenario.
#[non_exhaustive]
pub struct Setup<'a> {
    /// The game's own table, empty if the scenario has none.
    pub settings: &'a Settings,
    /// The populations that run this game's scripts. There is at least one.
    pub populations: Vec<&'a Population>,
    /// How long the load lasts.
    pub duration: Duration,
    /// How much of that passes before every bot of a closed population has started. Zero with `[[stages]]`.
    pub ramp: Duration,
    /// How long the bots then have to finish.
    pub settle: Duration,
    /// The run's seed, for choices that all bots must share.
    pub seed: u64,
    /// Which of the populations' bots run in this process.
    pub shard: Shard,
    pub(crate) secrets: &'a Secrets,
    pub(crate) inputs: &'a std::collections::BTreeMap<String, Input>,
}

impl Setup<'_> {
    /// The file given for one of [`Game::inputs`].
    pub fn input(&self, name: &str) -> Option<&Input> {
        self.inputs.get(name)
    }

    /// The value of an environment variable, unless it is unset or blank. Results show `[secret]` in its place.
    pub fn secret(&self, variable: &str) -> Option<String> {
        self.secrets.read(variable)
    }
}

/// What a game makes for one run.
#[derive(Default)]
pub struct Parts {
    pub(crate) servers: Vec<Server>,
    pub(crate) scripts: Vec<Script>,
    pub(crate) checks: Vec<AnyCheck>,
    pub(crate) notes: Vec<String>,
    pub(crate) sockets_per_bot: u32,
}

impl Parts {
    /// Adds a server process.
    pub fn server(&mut self, server: Server) {
        self.servers.push(server);
    }

    /// Adds the script of the next of [`Setup::populations`]: call it once for each, in order.
    ///
    /// A bot plays until [`Host::stopping`], then finishes what it was doing and returns. One that has not returned
    /// by the scenario's `settle` deadline fails the run. Where the load falls and rises again, so does a bot: its
    /// script runs once more.
    pub fn script<F>(&mut self, script: impl Fn(Bot) -> F + Send + Sync + 'static)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        self.scripts.push(Arc::new(move |bot| Box::pin(script(bot))));
    }

    /// Says that a bot of this game holds up to `sockets` connections for long, where that is more than one. A load
    /// test checks its machine's limits against it.
    pub fn sockets_per_bot(&mut self, sockets: u32) {
        self.sockets_per_bot = self.sockets_per_bot.max(sockets);
    }

    /// Adds a check.
    pub fn check(&mut self, check: impl Check) {
        self.checks.push(AnyCheck::new(check));
    }

    /// Adds a line to the report, such as how much of an input was skipped.
    pub fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }
}

pub(crate) type Script = Arc<dyn Fn(Bot) -> BoxFuture<'static, ()> + Send + Sync>;

type Main = Arc<dyn Fn(Host) -> BoxFuture<'static, io::Result<()>> + Send + Sync>;

/// A server process, on a machine of its own in a simulation.
#[derive(Clone)]
pub struct Server {
    name: Arc<str>,
    pub(crate) public_port: Option<u16>,
    main: Main,
}

impl Server {
    /// The process that faults and other processes know as `name`. `main` runs at every start.
    ///
    /// It returns `Ok` after [`Host::stopping`]. When it returns an error while a fault is in force, it is restarted
    /// a second later, as a supervisor would. Returning at any other time fails the run.
    pub fn new<F>(name: impl Into<Arc<str>>, main: impl Fn(Host) -> F + Send + Sync + 'static) -> Server
    where
        F: Future<Output = io::Result<()>> + Send + 'static,
    {
        Server { name: name.into(), public_port: None, main: Arc::new(move |host| Box::pin(main(host))) }
    }

    /// Makes this port one of [`Bot::targets`] for the game's bots.
    pub fn public(self, port: u16) -> Server {
        Server { public_port: Some(port), ..self }
    }

    /// Its name.
    pub fn name(&self) -> &Arc<str> {
        &self.name
    }

    /// Runs the process once on `host`.
    #[doc(hidden)]
    pub fn run(&self, host: Host) -> impl Future<Output = io::Result<()>> + Send + use<> {
        (self.main)(host)
    }
}

/// One scripted player.
#[derive(Clone)]
#[non_exhaustive]
pub struct Bot {
    /// Its own way to the outside.
    pub host: Host,
    /// Its number in the run.
    pub id: BotId,
    /// Its number in its population, from 0.
    pub index: u32,
    /// Tells this run from others on the same server, and is the same in all its shards: up to 32 letters, digits,
    /// `-` and `_`.
    pub run_id: Arc<str>,
    /// `HOST:PORT` of each server that players may reach: the public ones in a simulation, `--target` for real.
    pub targets: Arc<[String]>,
    pub(crate) load: CancellationToken,
}

impl Bot {
    /// The target for a bot's `attempt`th connection. Bots start spread over the targets and go round them.
    pub fn target(&self, attempt: usize) -> &str {
        &self.targets[self.id.index().wrapping_add(attempt) % self.targets.len()]
    }

    /// Whether the load has ended and the faults have healed. A bot that is [stopping](Host::stopping) before then has
    /// only come to the end of its own turn, and the others play on.
    pub fn is_load_over(&self) -> bool {
        self.load.is_cancelled()
    }
}
