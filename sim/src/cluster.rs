//! The simulated machines with their processes and bots: what faults are done to.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use rand::Rng;
use simul_kit::harness::{Hosts, Inventory, Party, PlannedBot, Resources, Run};
use simul_kit::results::{Cause, Finding};
use simul_kit::{Host, Server, Sight, Time};

use crate::clock::TICK;
use crate::machine::Machine;
use crate::network::{Packet, TurmoilLinks};
use crate::platform::{Access, Simulated};
use crate::programs::{ClientPrograms, Prepared, ProgramProcess};
use crate::runtime::Runtime;
use crate::state::{PLAYERS, Shared, State};
use crate::trace::Trace;
use crate::watch::Log;
use crate::{captured, entropy};

/// A server and how often it has been started.
struct Process {
    name: Arc<str>,
    runs_as: RunsAs,
    lives: u32,
}

enum RunsAs {
    /// With its host, while it runs.
    Function(Server, Option<Host>),
    Program(Box<ProgramProcess>),
}

/// A server whose function has returned or whose program has ended, and how.
type Exit = (usize, io::Result<()>);

pub(crate) struct Cluster {
    pub(crate) hosts: Hosts,
    pub(crate) shared: Shared,
    /// The servers that bots reach which were not written with them, and so do not know to wait for them.
    pub(crate) have_guests: BTreeSet<usize>,
    pub(crate) clients: ClientPrograms,
    pub(crate) resources: Option<Resources>,
    /// One more than the machine whose process is being run, or 0. It names a process that hangs.
    pub(crate) running: Arc<AtomicUsize>,
    /// By server.
    processes: Vec<Process>,
    /// By machine. A machine whose process is down has none.
    runtimes: Vec<Option<Runtime>>,
    /// By machine.
    has_tokio_timers: Vec<bool>,
    /// The bots' runtime, while a set-up has their machine.
    waiting_bots: Option<Runtime>,
    exits: Arc<Mutex<Vec<Exit>>>,
    links: TurmoilLinks,
    /// Off those links, for the next tick to deliver.
    landed: Vec<Packet>,
    /// The history's clock, apart from the state because the history is called with that locked.
    true_micros: Arc<AtomicU64>,
    playing: Arc<AtomicUsize>,
}

impl Cluster {
    /// The bots are waiting for their places in the ramp, and no server has started.
    pub(crate) fn new(run: &mut Run, prepared: &Prepared, trace: Trace, log: Log) -> Result<Cluster, String> {
        let bots = run.bots();
        let true_micros = Arc::new(AtomicU64::new(0));
        let clock = true_micros.clone();
        let hosts = run.begin(move || Time::from_micros(clock.load(Ordering::Relaxed)), Sight::ALL);
        if let following @ Log::Following(_) = log.clone() {
            let bot_log = run.bot_log.clone();
            hosts.history.listen(move |now, line| following.minor(now, bot_log.without_secrets(line)));
        }
        let shared = State::shared(&run.plan, &bots, |name| hosts.random(name), hosts.history.clone(), trace, log);
        let functions = run.servers.iter().map(|server| RunsAs::Function(server.clone(), None));
        let programs =
            ProgramProcess::all(run, prepared, &hosts, &shared)?.into_iter().map(Box::new).map(RunsAs::Program);
        let servers = run.plan.deployment.servers.iter().zip(functions.chain(programs));
        let processes: Vec<_> =
            servers.map(|(server, runs_as)| Process { name: server.name.clone(), runs_as, lives: 0 }).collect();
        let mut cluster = Cluster {
            runtimes: (0..=processes.len()).map(|_| None).collect(),
            processes,
            has_tokio_timers: run.tokio_timers_by_machine(),
            waiting_bots: None,
            exits: Arc::default(),
            links: TurmoilLinks::new(hosts.random("turmoil").random(), TICK),
            landed: Vec::new(),
            clients: ClientPrograms::new(run, &shared),
            resources: run.resources.clone(),
            running: Arc::default(),
            shared,
            have_guests: servers_with_guests(run, &bots),
            hosts,
            true_micros,
            playing: Arc::new(AtomicUsize::new(bots.len())),
        };
        cluster.start_bots(bots);
        Ok(cluster)
    }

    #[expect(clippy::disallowed_methods, reason = "this is the host that all bots share")]
    fn start_bots(&mut self, bots: Vec<PlannedBot>) {
        let machine = self.servers();
        let Some(first) = bots.first() else { return };
        let access = Access { shared: self.shared.clone(), machine, party: Party::Bot(first.id) };
        access.mount_disk();
        let hosts = self.hosts.clone();
        let playing = self.playing.clone();
        self.start_runtime(machine, async move {
            for bot in bots {
                let platform = Simulated(Access { party: Party::Bot(bot.id), ..access.clone() });
                let life = hosts.play(bot, platform);
                let playing = playing.clone();
                tokio::spawn(async move {
                    life.await;
                    playing.fetch_sub(1, Ordering::Relaxed);
                });
            }
        });
    }

    /// How many there are. The bots' machine comes after theirs.
    pub(crate) fn servers(&self) -> usize {
        self.processes.len()
    }

    pub(crate) fn name(&self, server: usize) -> &Arc<str> {
        &self.processes[server].name
    }

    pub(crate) fn program(&self, server: usize) -> Option<&ProgramProcess> {
        if let RunsAs::Program(program) = &self.processes[server].runs_as { Some(program) } else { None }
    }

    pub(crate) fn program_mut(&mut self, server: usize) -> Option<&mut ProgramProcess> {
        if let RunsAs::Program(program) = &mut self.processes[server].runs_as { Some(program) } else { None }
    }

    /// What a program last said, to follow a sentence about it. A function has only its log.
    pub(crate) fn last_lines(&self, server: usize) -> String {
        self.program(server).map(ProgramProcess::last_lines).unwrap_or_default()
    }

    pub(crate) fn is_up(&self, server: usize) -> bool {
        match &self.processes[server].runs_as {
            RunsAs::Function(_, host) => host.is_some(),
            RunsAs::Program(program) => program.is_up(),
        }
    }

    pub(crate) fn is_stopping(&self, server: usize) -> bool {
        match &self.processes[server].runs_as {
            RunsAs::Function(_, host) => host.as_ref().is_some_and(Host::is_stopping),
            RunsAs::Program(program) => program.is_stopping(),
        }
    }

    /// What each server holds, by its name.
    pub(crate) fn inventories(&self) -> impl Iterator<Item = (&str, Inventory)> {
        (0..self.servers()).map(|server| {
            let mut inventory = self.shared.lock().network.tcp().inventory(server);
            if let Some(program) = self.program(server) {
                inventory.descriptors = program.descriptors();
                inventory.threads = program.threads();
            } else {
                inventory.threads = self.runtimes[server].as_ref().map_or(0, Runtime::tasks);
            }
            (&**self.name(server), inventory)
        })
    }

    /// The bots that have not finished.
    pub(crate) fn playing(&self) -> usize {
        self.playing.load(Ordering::Relaxed)
    }

    /// The servers that have ended by themselves since the last call.
    pub(crate) fn take_exits(&mut self) -> Vec<Exit> {
        std::mem::take(&mut self.exits.lock())
    }

    /// Moves true time on. Nothing is delivered until [`Cluster::step`], so a fault that starts now strikes first.
    pub(crate) fn set_time(&mut self, now: Time) {
        self.true_micros.store(now.as_micros(), Ordering::Relaxed);
        self.shared.lock().set_time(now);
    }

    /// One tick: delivers what is due, lets each process run until it waits, and moves turmoil's links on.
    pub(crate) fn step(&mut self) -> Result<(), Finding> {
        self.step_machines(self.runtimes.len())
    }

    /// A tick of the servers, and of a set-up if one is under way, in which true time stands still.
    pub(crate) fn step_before_the_start(&mut self) -> Result<(), Finding> {
        let running = self.servers() + usize::from(self.waiting_bots.is_some());
        self.step_machines(running)?;
        let mut state = self.shared.lock();
        state.machines.iter_mut().enumerate().for_each(|(place, machine)| machine.warm_up(TICK, place < running));
        Ok(())
    }

    /// What a bot reaches the outside through.
    pub(crate) fn platform_of(&self, bot: &PlannedBot) -> Simulated {
        Simulated(Access { shared: self.shared.clone(), machine: self.servers(), party: Party::Bot(bot.id) })
    }

    /// Lends the bots' machine to a set-up.
    pub(crate) fn begin_set_up(&mut self, set_up: impl Future<Output = ()> + Send + 'static) {
        let machine = self.servers();
        self.waiting_bots = self.runtimes[machine].take();
        self.start_runtime(machine, set_up);
    }

    /// Gives the machine back to the bots, whose clock starts with the run.
    pub(crate) fn end_set_up(&mut self) {
        let machine = self.servers();
        self.runtimes[machine] = self.waiting_bots.take();
        self.shared.lock().machines[machine].rewind_clock();
    }

    fn step_machines(&mut self, count: usize) -> Result<(), Finding> {
        let mut state = self.shared.lock();
        let now = state.now;
        state.network.deliver(self.landed.drain(..));
        state.machines.iter_mut().for_each(|machine| machine.wake(now));
        drop(state);
        (0..count).try_for_each(|machine| self.run_process(machine))?;
        self.shared.lock().network.paths.hops.drain(..).for_each(|hop| self.links.send(hop));
        self.links.step(&mut self.landed).map_err(|detail| Finding { cause: Cause::Simulator, detail })
    }

    fn run_process(&mut self, machine: usize) -> Result<(), Finding> {
        let is_up = self.runtimes[machine].is_some() || (machine < self.servers() && self.is_up(machine));
        let state = self.shared.lock();
        let running_on = &state.machines[machine];
        if !is_up || !running_on.freezes().is_empty() {
            return Ok(());
        }
        let clock = show_clocks(running_on, state.now);
        let unix_ms = running_on.clock().unix_ms(state.now);
        // Timers read the clock out of sight. Each millisecond that it gains or loses may move one.
        let gained_ms = (clock.as_millis() - running_on.clock().monotonic(state.now - TICK).as_millis()).abs_diff(1);
        running_on.count_monotonic_readings(gained_ms);
        drop(state);
        if machine == self.servers() {
            self.clients.run(clock, unix_ms)?;
        }
        if self.runtimes[machine].as_ref().is_some_and(|runtime| !runtime.needs_a_turn()) {
            return Ok(());
        }
        self.running.store(machine + 1, Ordering::Relaxed);
        let wall_readings = if let Some(runtime) = &mut self.runtimes[machine] {
            runtime.run(clock);
            self.log_captured_lines(machine);
            // Those that went through libc. Its monotonic clock is left out, since allocators read that.
            entropy::take_wall_readings()
        } else {
            self.run_program(machine, clock, unix_ms)?
        };
        self.running.store(0, Ordering::Relaxed);
        if wall_readings > 0 {
            self.shared.lock().machines[machine].wall_clock_faults().for_each(|fault| fault.add_effects(wall_readings));
        }
        Ok(())
    }

    /// Gives how often it read its wall clock.
    fn run_program(&mut self, server: usize, clock: Time, unix_ms: u64) -> Result<u64, Finding> {
        let program = self.program_mut(server).expect("a function that is up has a runtime");
        let exit = program.run(clock, unix_ms)?;
        let wall_readings = program.take_wall_readings();
        if let Some(exit) = exit {
            self.exits.lock().push((server, exit.map_err(io::Error::other)));
        }
        Ok(wall_readings)
    }

    fn log_captured_lines(&self, machine: usize) {
        for line in captured::take_lines() {
            let state = self.shared.lock();
            match self.processes.get(machine) {
                Some(_) => state.log_of_server(machine, line),
                None => state.log.minor(state.now, format_args!("{PLAYERS}: {line}")),
            }
        }
    }

    fn start_runtime(&mut self, machine: usize, main: impl Future<Output = ()> + Send + 'static) {
        let state = self.shared.lock();
        let clock = show_clocks(&state.machines[machine], state.now);
        self.runtimes[machine] = Some(Runtime::new(self.has_tokio_timers[machine].then_some(clock), main));
    }

    pub(crate) fn start_process(&mut self, server: usize) {
        let mut state = self.shared.lock();
        let now = state.now;
        state.log_of_server(server, "starts");
        state.machines[server].restart_clock(now);
        drop(state);
        let Process { name, runs_as, lives } = &mut self.processes[server];
        let life = std::mem::replace(lives, *lives + 1);
        let (function, slot) = match runs_as {
            RunsAs::Function(function, slot) => (function.clone(), slot),
            RunsAs::Program(program) => return program.start(self.hosts.random(&format!("servers.{name}.{life}"))),
        };
        let access = Access { shared: self.shared.clone(), machine: server, party: Party::Server(server) };
        access.mount_disk();
        let host = slot.insert(self.hosts.server_host(&function, life, Simulated(access))).clone();
        let exits = self.exits.clone();
        self.start_runtime(server, async move {
            let exit = function.run(host).await;
            exits.lock().push((server, exit));
        });
    }

    /// Asks it to stop in good order.
    pub(crate) fn stop_process(&mut self, server: usize) {
        match &mut self.processes[server].runs_as {
            RunsAs::Function(_, host) => host.iter().for_each(Host::stop),
            RunsAs::Program(program) => program.stop(),
        }
    }

    /// Ends every task or thread. The machine closes the process's sockets, and keeps what it wrote in the page cache.
    pub(crate) fn kill_process(&mut self, server: usize) {
        match &mut self.processes[server].runs_as {
            RunsAs::Function(_, host) => *host = None,
            RunsAs::Program(program) => return program.kill(),
        }
        self.resources.iter().for_each(|resources| resources.note_exit(self.name(server)));
        let state = self.shared.lock();
        state.machines[server].disk.end_process();
        show_clocks(&state.machines[server], state.now);
        drop(state);
        self.runtimes[server] = None;
        // A killed process runs no destructor, so what those have logged was never said.
        captured::take_lines();
    }

    /// Ends the process without a word to anyone. Gives how many unsynced parts of files were lost or torn.
    pub(crate) fn cut_power(&mut self, server: usize) -> u64 {
        self.shared.lock().network.tcp().cut_power(server);
        if let Some(program) = self.program_mut(server) {
            return program.cut_power();
        }
        let damaged = self.shared.lock().machines[server].disk.cut_power();
        self.kill_process(server);
        damaged
    }
}

fn servers_with_guests(run: &Run, bots: &[PlannedBot]) -> BTreeSet<usize> {
    let of_bot = |bot: &PlannedBot| {
        let game = Some(run.game_of(bot));
        run.plan
            .servers_of(bot.population)
            .iter()
            .filter(move |server| run.plan.deployment.servers[**server].game() != game)
    };
    bots.chunk_by(|one, next| one.population == next.population).flat_map(|same| of_bot(&same[0])).copied().collect()
}

/// Has libc read this machine's clocks, and gives the monotonic one.
fn show_clocks(machine: &Machine, now: Time) -> Time {
    let monotonic = machine.clock().monotonic(now);
    entropy::set_clocks(monotonic - Time::ZERO, Duration::from_millis(machine.clock().unix_ms(now)));
    monotonic
}
