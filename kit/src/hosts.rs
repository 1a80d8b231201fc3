//! Makes the hosts of a run that has begun, and takes each bot through its life.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use simul_checks::History;
use simul_host::internals::{BoxFuture, Group, HostParts, Load, Platform, Sessions, Waits};
use simul_host::{Actor, Bot, Host, Random, Site, Time, random_stream};
use simul_plans::{Plan, PlannedBot};
use tokio_util::sync::CancellationToken;

use crate::game::{Script, Server};

/// What the bots of one population share.
#[derive(Clone)]
pub(crate) struct PopulationScript {
    /// Its place in the plan.
    pub(crate) population: usize,
    pub(crate) game: &'static str,
    pub(crate) script: Script,
    pub(crate) sockets: u32,
    pub(crate) is_open: bool,
    pub(crate) has_transcript: bool,
    pub(crate) withholds_messages: bool,
    pub(crate) group_size: u32,
}

/// The groups that some members have yet to take their seats in, by number and shift, with how many those are.
type Forming = BTreeMap<(u32, usize), (Arc<Group>, u32)>;

/// Makes the hosts of a run that has begun.
#[derive(Clone)]
pub struct Hosts {
    /// Where they all record.
    pub history: History,
    run_id: Arc<str>,
    seed: u64,
    planted: Arc<[String]>,
    scripts: Arc<[PopulationScript]>,
    load: Arc<Load>,
    forming: Arc<Mutex<Forming>>,
    /// By population.
    waits: Arc<[Arc<Waits>]>,
}

impl Hosts {
    pub(crate) fn new(
        history: History,
        plan: &Plan,
        run_id: Arc<str>,
        scripts: Arc<[PopulationScript]>,
        waits: Arc<[Arc<Waits>]>,
    ) -> Hosts {
        let planted = plan.plant.as_slice().into();
        let load = Arc::<Load>::default();
        history.watch_for_quiet(load.clone(), plan);
        Hosts { history, run_id, seed: plan.seed, planted, scripts, waits, load, forming: Arc::default() }
    }

    /// The run's stream of randomness called `name`.
    pub fn random(&self, name: &str) -> Random {
        random_stream(self.seed, name)
    }

    fn host(
        &self,
        platform: impl Platform + 'static,
        actor: Actor,
        label: &str,
        sites: Arc<[Site]>,
        sessions: Sessions,
    ) -> Host {
        let stop = if actor.bot().is_some() { self.load.over.child_token() } else { CancellationToken::new() };
        Host::from(HostParts {
            platform: Box::new(platform),
            actor,
            recorder: Some(self.history.recorder()),
            random: Mutex::new(self.random(label).into()),
            planted: self.planted.clone(),
            stop,
            sessions,
            sites,
        })
    }

    /// The host of `server` for its `life`th start.
    pub fn server_host(&self, server: &Server, life: u32, platform: impl Platform + 'static) -> Host {
        let label = format!("servers.{}.{life}", server.name());
        self.host(platform, Actor::Server(server.name().clone()), &label, Arc::default(), Sessions::default())
    }

    /// A bot's whole life: it runs its script once for each shift. Ends with whether it ever left before it was told
    /// to, which only an open population's bots may.
    pub fn play(&self, planned: PlannedBot, platform: impl Platform + Clone + 'static) -> BoxFuture<'static, bool> {
        let hosts = self.clone();
        Box::pin(async move {
            let population = &hosts.scripts[planned.population];
            let mut left_early = false;
            for (number, shift) in planned.shifts.iter().enumerate() {
                let host = {
                    let label = if number == 0 { planned.label() } else { format!("{}.{number}", planned.label()) };
                    let sessions = Sessions::among(hosts.waits[planned.population].clone());
                    hosts.host(platform.clone(), Actor::Bot(planned.id), &label, planned.sites.clone(), sessions)
                };
                let is_in_time = tokio::select! {
                    biased;
                    () = host.sleep_until(shift.start) => true,
                    () = host.stopping() => false,
                };
                let group = hosts.group_of(&planned, number);
                let seat = planned.index % population.group_size;
                if !is_in_time {
                    group.end(seat);
                    break;
                }
                group.begin(seat);
                let mut script = (population.script)(hosts.bot(&planned, &host, &group));
                if shift.end == Time::MAX {
                    script.await;
                } else if host.timeout(shift.end - host.now(), &mut script).await.is_err() {
                    host.stop();
                    script.await;
                }
                hosts.history.bot_ended(planned.id);
                group.end(seat);
                left_early |= !host.is_stopping() && !population.is_open;
            }
            left_early
        })
    }

    /// A group begins each shift afresh, as its script does. Each member asks once.
    fn group_of(&self, planned: &PlannedBot, shift: usize) -> Arc<Group> {
        let size = self.scripts[planned.population].group_size;
        let mut forming = self.forming.lock();
        let new = || (Group::new(planned.group, size, self.load.clone()), size);
        let (group, missing) = forming.remove(&(planned.group, shift)).unwrap_or_else(new);
        if missing > 1 {
            forming.insert((planned.group, shift), (group.clone(), missing - 1));
        }
        group
    }

    fn bot(&self, planned: &PlannedBot, host: &Host, group: &Arc<Group>) -> Bot {
        let targets = planned.targets.clone();
        Bot::new(host.clone(), planned.id, planned.index, self.run_id.clone(), targets, group.clone())
    }

    /// Ends the load, once the faults have healed, and tells the bots to finish.
    pub fn end_load(&self) {
        self.history.heal();
        self.load.over.cancel();
    }
}
