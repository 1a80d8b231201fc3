//! One run on real sockets: ramp up, hold the load, let the bots finish, judge.

use std::collections::BTreeSet;
use std::io;
use std::iter;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use simul_kit::Time;
use simul_kit::harness::{Cast, Ending, History, Platform, Real, Run};
use simul_kit::results::RunResult;
use tokio::runtime::{Builder, Handle};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use crate::lag::Metronome;
use crate::machine;
use crate::panics::Panics;
use crate::progress::Progress;
use crate::station::{Station, Watch};
use crate::target::Target;
use crate::verdict::{self, Findings, Stop};

/// How long a run goes on with no byte from any server: when connections fail, and when they do not.
const WAIT_FOR_LISTENER: Duration = Duration::from_secs(3);
const WAIT_FOR_ANSWER: Duration = Duration::from_secs(10);
/// How long the bots of a stopped run have to leave their games.
const WIND_DOWN: Duration = Duration::from_secs(3);

/// Runs the bots on every core, and steers them from the calling thread. Each of `interrupts` asks for an early end.
pub async fn run(mut run: Run, targets: Vec<Target>, interrupts: mpsc::Receiver<()>) -> io::Result<RunResult> {
    let panics = Panics::default();
    panics.watch_this_thread();
    let watched = panics.clone();
    let workers =
        Builder::new_multi_thread().enable_all().on_thread_start(move || watched.watch_this_thread()).build()?;

    let mut load = Load::start(&mut run, targets, workers.handle(), panics, interrupts);
    let findings = load.steer(&run).await;
    let result = load.conclude(&run, &findings);
    load.bots.detach_all();
    workers.shutdown_background();
    Ok(result)
}

/// A script is named `GAME.SCRIPT`.
fn game_of(script: &str) -> &str {
    script.split_once('.').map_or(script, |(game, _)| game)
}

struct Load {
    cast: Cast,
    watch: Arc<Watch>,
    bots: JoinSet<bool>,
    metronome: Arc<Metronome>,
    panics: Panics,
    interrupts: mpsc::Receiver<()>,
    progress: Progress,
}

impl Load {
    fn start(
        run: &mut Run,
        targets: Vec<Target>,
        workers: &Handle,
        panics: Panics,
        interrupts: mpsc::Receiver<()>,
    ) -> Load {
        let own_addresses = machine::has_source_addresses();
        if !own_addresses && targets.iter().flat_map(|target| &target.addresses).any(|to| to.ip().is_loopback()) {
            run.notes.push("This machine has one loopback address, so the bots share a server's limits on it.".into());
        }
        let (plan, progress) = (&run.plan, Progress::new(run.plan.duration.0));
        let urls = targets.iter().map(|target| target.url.as_str()).collect::<Vec<_>>().join(", ");
        let (name, bots, duration, seed) = (&plan.name, plan.bot_count(), plan.duration, plan.seed);
        progress.say(&format!("{name}: {bots} bots for {duration} against {urls}, seed {seed}"));
        run.notes.iter().for_each(|note| progress.say(note));

        let authorities: Arc<[String]> = targets.iter().map(|target| target.authority.clone()).collect();
        let games: BTreeSet<_> = plan.bots.iter().map(|population| game_of(&population.script).to_owned()).collect();
        let seats = run.seats();
        let real = Real::new(".");
        let clock = real.clone();
        let cast = run.begin(move || clock.now(), None);
        let watch = Arc::new(Watch::new(real, targets, cast.history.clone(), games.into_iter().collect()));
        let metronome = Arc::new(Metronome::new(&watch));
        workers.spawn(metronome.clone().run());

        let mut bots = JoinSet::new();
        let scripts = run.plan.bots.iter().flat_map(|bots| iter::repeat_n(&bots.script, bots.count as usize));
        for (mut seat, script) in seats.into_iter().zip(scripts) {
            seat.targets = authorities.clone();
            let source = own_addresses.then(|| machine::source_address(seat.id).into());
            bots.spawn_on(cast.play(seat, Station::new(&watch, game_of(script), source)), workers);
        }
        Load { cast, watch, bots, metronome, panics, interrupts, progress }
    }

    async fn steer(&mut self, run: &Run) -> Findings {
        let mut stop = self.play_until(Time::ZERO + run.plan.duration.0).await.err();
        let left_early = run.plan.bot_count() as usize - self.bots.len();
        self.cast.end_load();
        if stop.is_none() && self.watch.bots_answered() == 0 {
            stop = Some(Stop::NoData);
        }
        if stop.is_none() {
            self.progress.say(&format!("The load is over. The bots have {} to finish.", run.plan.settle));
            stop = self.play_until(self.watch.real.now() + run.plan.settle.0).await.err();
        }
        match stop {
            None => self.watch.knock().await,
            Some(Stop::Interrupted) => {
                self.progress.say("Interrupted: telling the bots to finish, then writing the report.");
                // Whatever else stops them, the run is already cut short.
                _ = self.play_until(self.watch.real.now() + WIND_DOWN).await;
            }
            Some(Stop::NoData | Stop::Panicked) => {}
        }
        // Workers that are stuck for good would never record their own lag.
        self.metronome.catch_up();
        Findings { stop, left_early }
    }

    /// Keeps the checks' time until `deadline`, or until every bot has finished.
    async fn play_until(&mut self, deadline: Time) -> Result<(), Stop> {
        loop {
            while self.bots.try_join_next().is_some() {}
            // A check's panic is recorded like any other.
            _ = catch_unwind(AssertUnwindSafe(|| self.cast.history.tick()));
            self.progress.show(&self.watch, self.bots.len());
            let now = self.watch.real.now();
            if self.panics.first().is_some() {
                return Err(Stop::Panicked);
            } else if self.is_hopeless(now) {
                return Err(Stop::NoData);
            } else if self.bots.is_empty() || now >= deadline {
                return Ok(());
            }
            let tick = History::TICK.as_micros() as u64;
            let next_tick = Time::from_micros((now.as_micros() / tick + 1) * tick);
            tokio::select! {
                Some(()) = self.interrupts.recv() => return Err(Stop::Interrupted),
                () = self.watch.real.sleep_until(deadline.min(next_tick)) => {}
            }
        }
    }

    fn is_hopeless(&self, now: Time) -> bool {
        self.watch.bots_answered() == 0
            && self.watch.contacts().any(|(_, _, contact)| {
                let patience = if contact.failure.is_some() { WAIT_FOR_LISTENER } else { WAIT_FOR_ANSWER };
                contact.asked_at.is_some_and(|asked_at| now - asked_at >= patience)
            })
    }

    fn conclude(&self, run: &Run, findings: &Findings) -> RunResult {
        let ending = match findings.stop {
            None => Ending::Complete { unsettled: self.bots.len() },
            Some(_) => Ending::CutShort,
        };
        let concluded = catch_unwind(AssertUnwindSafe(|| run.conclude(&self.cast, ending)));
        let mut result = concluded.unwrap_or_else(|_| run.conclude(&self.cast, Ending::CutShort));
        result.targets = self.watch.targets.iter().map(|target| target.url.clone()).collect();
        // A real server's probes are out of sight, which is not the same as unreached.
        result.probes.retain(|_, reached| *reached > 0);
        verdict::amend(&mut result, findings, &self.watch, self.panics.first());
        result
    }
}
