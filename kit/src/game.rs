//! What a game gives the harness: server processes, bot scripts and checks.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use simul_checks::{AnyCheck, Batched, Check, Label, static_name};
use simul_host::internals::BoxFuture;
use simul_host::{Bot, Host};
use simul_plans::{Described, Input, Mistake, Population, Settings, Shard};

use crate::bot_log::BotLog;
use crate::clients::Clients;
use crate::metric_names::MetricNames;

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

    /// What `new --server` writes, by name. The first is the scenario, in which `{command}` stands for the server's.
    #[doc(hidden)]
    fn starter_files(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// Reads its part of a scenario and makes what one run needs. `simul check` and `simul-swarm` call this too and
    /// start no server, so leave heavy work to the processes.
    ///
    /// Where a scenario wants only its servers, it is given one bot of a script with no keys, and that bot never runs.
    fn assemble(&self, setup: &Setup<'_>) -> Result<Parts, Mistake>;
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
    pub(crate) bot_log: &'a BotLog,
    pub(crate) folder: &'a Path,
    /// Starts the bots that are programs.
    #[doc(hidden)]
    pub clients: Clients,
    pub(crate) inputs: &'a std::collections::BTreeMap<String, Input>,
}

impl Setup<'_> {
    /// The file given for one of [`Game::inputs`].
    pub fn input(&self, name: &str) -> Option<&Input> {
        self.inputs.get(name)
    }

    /// The value of an environment variable, unless it is unset or blank. Results show `[secret]` in its place.
    pub fn secret(&self, variable: &str) -> Option<String> {
        self.bot_log.secrets.read(variable)
    }

    /// Where the paths in the scenario start from.
    #[doc(hidden)]
    pub fn folder(&self) -> &Path {
        self.folder
    }

    /// For a game whose bots log what users and servers have written.
    #[doc(hidden)]
    pub fn bot_log(&self) -> BotLog {
        self.bot_log.clone()
    }

    /// Has results show `[secret]` in place of `value`, such as a password from an input.
    pub fn keep_secret(&self, value: &str) {
        self.bot_log.secrets.add(value);
    }
}

/// What a game makes for one run.
#[derive(Default)]
pub struct Parts {
    pub(crate) servers: Vec<Server>,
    pub(crate) scripts: Vec<Script>,
    pub(crate) checks: Vec<AnyCheck>,
    pub(crate) batched: Vec<Batched>,
    pub(crate) notes: Vec<String>,
    pub(crate) sockets_per_bot: u32,
    pub(crate) metric_names: Option<MetricNames>,
    pub(crate) called_servers: Vec<(usize, String, Mistake)>,
    pub(crate) probes: Vec<&'static str>,
    pub(crate) assertions: Vec<Label>,
    /// Each with its population's place among the game's.
    pub(crate) set_ups: Vec<(usize, SetUp)>,
    pub(crate) needs_judging: bool,
    pub(crate) has_no_transcripts: bool,
    /// How many servers, scripts and set-ups there were when the game said that none uses `tokio::time`.
    pub(crate) free_of_tokio_timers: Option<usize>,
    pub(crate) withholds_messages: bool,
    pub(crate) shared_secrets: Vec<&'static str>,
    pub(crate) used_checks: Vec<String>,
    pub(crate) may_leave: bool,
    pub(crate) made_inputs: Vec<(&'static str, Vec<u8>)>,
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

    /// Says that the game measures nothing else, so that a threshold on another name is a mistake.
    #[doc(hidden)]
    pub fn measures_only(&mut self, names: MetricNames) {
        self.metric_names = Some(names);
    }

    /// Says that the bots at this place in [`Setup::populations`] ask [`Bot::site_called`] for `name`. If they reach no
    /// such server, the scenario has this `mistake`.
    #[doc(hidden)]
    pub fn calls_server(&mut self, population: usize, name: String, mistake: Mistake) {
        self.called_servers.push((population, name, mistake));
    }

    /// Says that `key` of the game's table is a secret that its servers and its bots share, and that any text would do. A plan
    /// then has a stand-in for one that `--set` gave.
    pub fn shared_secret(&mut self, key: &'static str) {
        self.shared_secrets.push(key);
    }

    /// Adds a check.
    pub fn check(&mut self, check: impl Check) {
        self.checks.push(AnyCheck::new(check));
    }

    /// Adds a check under a name that is known only now, in place of its [`Check::NAME`].
    pub fn named_check(&mut self, name: &str, check: impl Check) {
        let mut check = AnyCheck::new(check);
        check.name = static_name(name);
        self.checks.push(check);
    }

    /// Lets the swarm copy events of the type `E` and show them to the checks a moment later, with the same times and in
    /// the same order. Its threads then take no shared lock for one, which matters if bots record one for each message.
    pub fn batch_events<E: std::any::Any + Clone + Send>(&mut self) {
        self.batched.push(Batched::of::<E>());
    }

    /// Declares a probe that [`Game::probes`] could not know, and gives the name to pass to [`Host::probe`].
    pub fn probe(&mut self, name: &str) -> &'static str {
        let probe = static_name(name);
        self.probes.push(probe);
        probe
    }

    /// Says that some seed of a sweep must reach the [assertion](simul_checks::BotEvent::Assert) called `name`.
    pub fn declare_assertion(&mut self, name: &str) {
        self.assertions.push(name.into());
    }

    /// Says that the game has no check of its own that always applies. A run in which its bots feed none, and which has no
    /// threshold, is then inconclusive.
    pub fn needs_judging(&mut self) {
        self.needs_judging = true;
    }

    /// Says that the game's checks tell the whole story of a violation. Its bots' messages are then not decoded and kept
    /// for the report, which saves time and memory in a large run.
    pub fn without_transcripts(&mut self) {
        self.has_no_transcripts = true;
    }

    /// Says that the game's servers and bots, with their libraries, wait only through [`Host`] and never through
    /// `tokio::time`. The simulator can then pass over a process in each millisecond that nothing wakes it. If one does set
    /// a timer of tokio's, it panics.
    ///
    /// Call it last. A server, a script or a set-up that is added later, as by a game that wraps this one, takes it back.
    pub fn without_tokio_timers(&mut self) {
        self.free_of_tokio_timers = Some(self.runnables());
    }

    pub(crate) fn has_tokio_timers(&self) -> bool {
        self.free_of_tokio_timers != Some(self.runnables())
    }

    fn runnables(&self) -> usize {
        self.servers.len() + self.scripts.len() + self.set_ups.len()
    }

    /// Says that the bots may send secrets which cannot be listed, so that the report must quote no message.
    #[doc(hidden)]
    pub fn withhold_messages(&mut self) {
        self.withholds_messages = true;
    }

    /// Says that the bots mean to feed the ready-made check `name`, which is then inconclusive if none of them does.
    #[doc(hidden)]
    pub fn uses_check(&mut self, name: &str) {
        self.used_checks.push(name.into());
    }

    /// Says that a bot which returns before it is told to has simply done its work.
    #[doc(hidden)]
    pub fn bots_may_leave(&mut self) {
        self.may_leave = true;
    }

    /// Adds one of [`Game::inputs`] that the game has made itself, so that it is saved with the plan.
    #[doc(hidden)]
    pub fn made_input(&mut self, name: &'static str, bytes: Vec<u8>) {
        self.made_inputs.push((name, bytes));
    }

    /// Adds work that is done once, after the servers are ready and before the load, such as making accounts. Each shard
    /// does it. An error fails the run, and so does taking over a minute.
    ///
    /// It is given a bot like the first of the population at that place in [`Setup::populations`]. What it measures is
    /// dropped, and what it asserts is judged.
    pub fn set_up<F>(&mut self, population: usize, set_up: impl Fn(Bot) -> F + Send + Sync + 'static)
    where
        F: Future<Output = Result<(), String>> + Send + 'static,
    {
        self.set_ups.push((population, Arc::new(move |bot| Box::pin(set_up(bot)))));
    }

    /// Adds a line to the report, such as how much of an input was skipped.
    pub fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }
}

pub(crate) type Script = Arc<dyn Fn(Bot) -> BoxFuture<'static, ()> + Send + Sync>;

pub(crate) type SetUp = Arc<dyn Fn(Bot) -> BoxFuture<'static, Result<(), String>> + Send + Sync>;

type Main = Arc<dyn Fn(Host) -> BoxFuture<'static, io::Result<()>> + Send + Sync>;

/// A server process, on a machine of its own in a simulation.
#[derive(Clone)]
pub struct Server {
    name: Arc<str>,
    pub(crate) public_port: Option<u16>,
    pub(crate) has_disk: bool,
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
        Server {
            name: name.into(),
            public_port: None,
            has_disk: true,
            main: Arc::new(move |host| Box::pin(main(host))),
        }
    }

    /// Lets bots reach this port: the game's own, and any whose `target` names this server.
    pub fn public(self, port: u16) -> Server {
        Server { public_port: Some(port), ..self }
    }

    /// Says that it uses neither [`Host::files`] nor [`Host::disk`], so that `[chaos]` wastes no fault on its disk.
    pub fn without_disk(self) -> Server {
        Server { has_disk: false, ..self }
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
