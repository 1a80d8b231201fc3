//! A plan with its games' parts, as both harnesses run it.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::game::{Bot, Game, Script, Server, Setup};
use crate::history::{Actor, AnyCheck, BotId, History};
use crate::host::platform::{BoxFuture, Platform};
use crate::host::{Host, HostParts};
use crate::link::Link;
use crate::random::{Random, random_stream};
use crate::scenario::{Mistake, Plan, Settings};
use crate::time::Time;

/// turmoil's tick costs hosts cubed.
const MOST_SERVERS: usize = 16;

/// A run that is ready to start.
pub struct Run {
    /// What it will do.
    pub plan: Plan,
    /// Every game's server processes.
    pub servers: Vec<Server>,
    /// For the report.
    pub notes: Vec<String>,
    pub(crate) probes: Vec<&'static str>,
    bugs: Vec<&'static str>,
    checks: Vec<AnyCheck>,
    /// By the population's place in the plan: its script, and its game's public servers.
    scripts: BTreeMap<usize, (Script, Arc<[String]>)>,
}

/// One bot of a run, before it starts.
pub struct Seat {
    /// Its number in the run.
    pub id: BotId,
    /// Names its streams of randomness, and stays the same when other populations change size.
    pub label: String,
    /// Its last mile in a simulation.
    pub link: Link,
    /// Its place in the ramp.
    pub starts_at: Time,
    /// Its game's public servers, until a harness puts others here.
    pub targets: Arc<[String]>,
    index: u32,
    script: Script,
}

impl Run {
    pub(crate) fn assemble(mut plan: Plan, games: &[&dyn Game]) -> Result<Run, Mistake> {
        let (mut servers, mut checks, mut notes) = (Vec::new(), Vec::new(), Vec::new());
        let (mut probes, mut bugs, mut scripts) = (Vec::new(), Vec::new(), BTreeMap::new());
        for game in games {
            let own = |script: &str| game.scripts().iter().any(|known| known.name == script);
            let (places, populations): (Vec<_>, Vec<_>) =
                plan.bots.iter().enumerate().filter(|(_, population)| own(&population.script)).unzip();
            let settings = &plan.games[game.name()];
            if places.is_empty() {
                refuse_unused(*game, settings, &plan)?;
                continue;
            }
            let (duration, settle) = (plan.duration.0, plan.settle.0);
            let setup = Setup { settings, populations, duration, settle, seed: plan.seed, inputs: &plan.inputs };
            let parts = game.assemble(&setup)?;
            assert_eq!(parts.scripts.len(), places.len(), "{} must make one script for each population", game.name());
            let address = |server: &Server| Some(format!("{}:{}", server.name(), server.public_port?));
            let targets: Arc<[String]> = parts.servers.iter().filter_map(address).collect();
            scripts.extend(places.into_iter().zip(parts.scripts.into_iter().map(|script| (script, targets.clone()))));
            servers.extend(parts.servers);
            checks.extend(parts.checks);
            notes.extend(parts.notes);
            probes.extend(game.probes());
            bugs.extend(game.bugs().iter().map(|bug| bug.name));
        }
        if servers.len() > MOST_SERVERS {
            return Err(Mistake::new(format!(
                "expected at most {MOST_SERVERS} server processes, found {}",
                servers.len()
            )));
        }
        let mut names: Vec<_> = checks.iter().map(|check: &AnyCheck| check.name).collect();
        names.sort_unstable();
        assert!(names.windows(2).all(|pair| pair[0] != pair[1]), "one check would hide another of its name: {names:?}");
        plan.games.retain(|_, settings| !settings.is_empty());
        Ok(Run { plan, servers, notes, probes, bugs, checks, scripts })
    }

    /// A bug that no game of this run has would plant nothing, and the run would pass.
    pub(crate) fn refuse_unknown_names(&self, root: &Settings) -> Result<(), Mistake> {
        if let Some(bug) = self.plan.plant.iter().find(|bug| !self.bugs.contains(&bug.as_str())) {
            return Err(Mistake::new(Settings::default().unknown("plant", "bug", bug, &self.bugs)));
        }
        match self.plan.expected_probes.iter().find(|probe| !self.probes.contains(&probe.as_str())) {
            Some(probe) => Err(root.unknown("expected_probes", "probe", probe, &self.probes)),
            None => Ok(()),
        }
    }

    /// Every bot, in order of number. Each population is spread evenly over the ramp.
    pub fn seats(&self) -> Vec<Seat> {
        let mut seats = Vec::new();
        for (place, population) in self.plan.bots.iter().enumerate() {
            let (script, targets) = &self.scripts[&place];
            for index in 0..population.count {
                seats.push(Seat {
                    id: BotId(seats.len() as u32),
                    label: format!("bots.{place}.{index}"),
                    link: population.link,
                    starts_at: Time::ZERO + self.plan.ramp.0 * index / population.count,
                    targets: targets.clone(),
                    index,
                    script: script.clone(),
                });
            }
        }
        seats
    }

    /// Hands the checks to a new history, whose true time is `clock`. Only a simulation knows the bots' `links`.
    pub fn begin(&mut self, clock: impl Fn() -> Time + Send + Sync + 'static, links: Option<Vec<Link>>) -> Cast {
        Cast {
            history: History::new(clock, std::mem::take(&mut self.checks), links, self.plan.duration.0),
            seed: self.plan.seed,
            planted: self.plan.plant.as_slice().into(),
            load: CancellationToken::new(),
        }
    }
}

/// Settings and inputs for a game without bots would be silently ignored.
fn refuse_unused(game: &dyn Game, settings: &Settings, plan: &Plan) -> Result<(), Mistake> {
    let name = game.name();
    let expected = format!("a [[bots]] table with a script of `{name}`");
    if let Some(key) = settings.first_key() {
        return Err(settings.mistake(key, format!("expected {expected}, as nothing else uses [{name}]")));
    }
    match game.inputs().iter().find(|input| plan.inputs.contains_key(input.name)) {
        Some(input) => Err(Mistake::new(format!("--{}: expected a scenario that has {expected}", input.name))),
        None => Ok(()),
    }
}

/// Makes the hosts of a run that has begun.
#[derive(Clone)]
pub struct Cast {
    /// Where they all record.
    pub history: History,
    seed: u64,
    planted: Arc<[String]>,
    load: CancellationToken,
}

impl Cast {
    /// The run's stream of randomness called `name`.
    pub fn random(&self, name: &str) -> Random {
        random_stream(self.seed, name)
    }

    fn host(&self, platform: impl Platform + 'static, actor: Actor, label: &str, stop: CancellationToken) -> Host {
        Host::from(HostParts {
            platform: Box::new(platform),
            actor,
            history: Some(self.history.clone()),
            random: Mutex::new(self.random(label)),
            planted: self.planted.clone(),
            stop,
        })
    }

    /// The host of `server` for its `life`th start.
    pub fn server_host(&self, server: &Server, life: u32, platform: impl Platform + 'static) -> Host {
        let label = format!("servers.{}.{life}", server.name());
        self.host(platform, Actor::Server(server.name().clone()), &label, CancellationToken::new())
    }

    /// A bot's whole life: it waits for its place in the ramp, then runs its script.
    pub fn play(&self, seat: Seat, platform: impl Platform + 'static) -> BoxFuture<'static, ()> {
        let host = self.host(platform, Actor::Bot(seat.id), &seat.label, self.load.child_token());
        Box::pin(async move {
            tokio::select! {
                biased;
                () = host.sleep_until(seat.starts_at) => {}
                () = host.stopping() => return,
            }
            (seat.script)(Bot { host, id: seat.id, index: seat.index, targets: seat.targets }).await;
        })
    }

    /// Ends the load, once the faults have healed, and tells the bots to finish.
    pub fn end_load(&self) {
        self.history.heal();
        self.load.cancel();
    }
}
