//! A plan with its games' parts, as both harnesses run it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use rand::Rng;
use tokio_util::sync::CancellationToken;

use crate::game::{Bot, Game, Script, Server, Setup};
use crate::history::{Actor, AnyCheck, BotId, History};
use crate::host::platform::{BoxFuture, Platform};
use crate::host::{Host, HostParts};
use crate::link::Link;
use crate::random::{Random, random_stream};
use crate::results::RunResult;
use crate::scenario::{Mistake, Plan, Settings, Shape};
use crate::secrets::Secrets;
use crate::shard::Shard;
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
    /// For the bots to mark their players with. It follows from the seed until a harness puts another here.
    pub id: Arc<str>,
    /// The share of the plan's bots that run here.
    pub shard: Shard,
    /// Where the games' real servers show Prometheus metrics.
    pub metrics_paths: BTreeSet<&'static str>,
    secrets: Secrets,
    pub(crate) probes: Vec<&'static str>,
    bugs: Vec<&'static str>,
    checks: Vec<AnyCheck>,
    /// By the population's place in the plan.
    roles: BTreeMap<usize, Arc<Role>>,
}

/// What the bots of one population share.
struct Role {
    game: &'static str,
    script: Script,
    /// Its game's public servers.
    targets: Arc<[String]>,
    sockets: u32,
    is_open: bool,
}

/// One bot of a run, before it starts.
pub struct Seat {
    /// Its number in the run.
    pub id: BotId,
    /// Names its streams of randomness, and stays the same when other populations change size.
    pub label: String,
    /// Its last mile in a simulation.
    pub link: Link,
    /// When it plays, in order. A shift that lasts as long as the load ends at [`Time::MAX`].
    pub shifts: Vec<Range<Time>>,
    /// Its game's public servers, until a harness puts others here.
    pub targets: Arc<[String]>,
    index: u32,
    role: Arc<Role>,
}

impl Seat {
    /// The name of its game.
    pub fn game(&self) -> &'static str {
        self.role.game
    }

    /// How many connections it holds while it plays.
    pub fn sockets(&self) -> u32 {
        self.role.sockets
    }
}

impl Run {
    pub(crate) fn assemble(mut plan: Plan, games: &[&dyn Game], shard: Shard) -> Result<Run, Mistake> {
        let (mut servers, mut checks, mut notes) = (Vec::new(), Vec::new(), Vec::new());
        let (mut probes, mut bugs, mut roles) = (Vec::new(), Vec::new(), BTreeMap::new());
        let (secrets, mut metrics_paths) = (Secrets::default(), BTreeSet::new());
        for game in games {
            let own = |script: &str| game.scripts().iter().any(|known| known.name == script);
            let (places, populations): (Vec<_>, Vec<_>) =
                plan.bots.iter().enumerate().filter(|(_, population)| own(&population.script)).unzip();
            let settings = &plan.games[game.name()];
            if places.is_empty() {
                refuse_unused(*game, settings, &plan)?;
                continue;
            }
            let (duration, settle, seed, inputs) = (plan.duration.0, plan.settle.0, plan.seed, &plan.inputs);
            let ramp = plan.ramp.0;
            let setup = Setup { settings, populations, duration, ramp, settle, seed, shard, secrets: &secrets, inputs };
            let parts = game.assemble(&setup)?;
            assert_eq!(parts.scripts.len(), places.len(), "{} must make one script for each population", game.name());
            let address = |server: &Server| Some(format!("{}:{}", server.name(), server.public_port?));
            let targets: Arc<[String]> = parts.servers.iter().filter_map(address).collect();
            for (place, script) in places.into_iter().zip(parts.scripts) {
                let (sockets, is_open) = (parts.sockets_per_bot.max(1), plan.bots[place].stay.is_some());
                roles.insert(
                    place,
                    Arc::new(Role { game: game.name(), script, targets: targets.clone(), sockets, is_open }),
                );
            }
            metrics_paths.extend(game.metrics_path());
            servers.extend(parts.servers);
            let names: BTreeSet<_> = parts.checks.iter().map(|check| check.name).collect();
            assert_eq!(names.len(), parts.checks.len(), "{} has two checks of one name", game.name());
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
        plan.games.retain(|_, settings| !settings.is_empty());
        let id = format!("{:016x}", random_stream(plan.seed, "run").random::<u64>()).into();
        Ok(Run { plan, servers, notes, id, shard, metrics_paths, secrets, probes, bugs, checks, roles })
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

    /// The value of an environment variable, which [`Run::hide_secrets`] then hides.
    pub fn secret(&self, variable: &str) -> Option<String> {
        self.secrets.read(variable)
    }

    /// Takes out of `result` what the run read from the environment.
    pub fn hide_secrets(&self, result: &mut RunResult) {
        self.secrets.hide_in(result);
    }

    /// Every bot of the shard, in order of number.
    pub fn seats(&self) -> Vec<Seat> {
        let (shape, mut ids, mut seats) = (Shape::of(&self.plan), (0..).map(BotId), Vec::new());
        for (place, population) in self.plan.bots.iter().enumerate() {
            let role = &self.roles[&place];
            let own = (0..population.count).zip(&mut ids).filter(|(_, id)| self.shard.has(*id));
            seats.extend(own.map(|(index, id)| Seat {
                id,
                label: format!("bots.{place}.{index}"),
                link: population.link,
                shifts: shape.shifts(population, index),
                targets: role.targets.clone(),
                index,
                role: role.clone(),
            }));
        }
        seats
    }

    /// Hands the checks to a new history, whose true time is `clock`. Only a simulation knows the bots' `links`.
    pub fn begin(&mut self, clock: impl Fn() -> Time + Send + Sync + 'static, links: Option<Vec<Link>>) -> Cast {
        let history = History::new(clock, std::mem::take(&mut self.checks), links, self.plan.duration.0);
        if self.shard.count > 1 {
            history.measure(|metrics| metrics.keep_accounts());
        }
        Cast {
            history,
            run_id: self.id.clone(),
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
    run_id: Arc<str>,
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
            sessions: Default::default(),
        })
    }

    /// The host of `server` for its `life`th start.
    pub fn server_host(&self, server: &Server, life: u32, platform: impl Platform + 'static) -> Host {
        let label = format!("servers.{}.{life}", server.name());
        self.host(platform, Actor::Server(server.name().clone()), &label, CancellationToken::new())
    }

    /// A bot's whole life: it runs its script once for each shift. Ends with whether it ever left before it was told
    /// to, which only an open population's bots may.
    pub fn play(&self, seat: Seat, platform: impl Platform + Clone + 'static) -> BoxFuture<'static, bool> {
        let cast = self.clone();
        Box::pin(async move {
            let mut left_early = false;
            for (number, shift) in seat.shifts.into_iter().enumerate() {
                let label = if number == 0 { seat.label.clone() } else { format!("{}.{number}", seat.label) };
                let host = cast.host(platform.clone(), Actor::Bot(seat.id), &label, cast.load.child_token());
                tokio::select! {
                    biased;
                    () = host.sleep_until(shift.start) => {}
                    () = host.stopping() => break,
                }
                let (id, index, run_id, targets) = (seat.id, seat.index, cast.run_id.clone(), seat.targets.clone());
                let bot = Bot { host: host.clone(), id, index, run_id, targets, load: cast.load.clone() };
                let mut script = (seat.role.script)(bot);
                if shift.end == Time::MAX {
                    script.await;
                } else if host.timeout(shift.end - host.now(), &mut script).await.is_err() {
                    host.stop();
                    script.await;
                }
                left_early |= !host.is_stopping() && !seat.role.is_open;
            }
            left_early
        })
    }

    /// Ends the load, once the faults have healed, and tells the bots to finish.
    pub fn end_load(&self) {
        self.history.heal();
        self.load.cancel();
    }
}
