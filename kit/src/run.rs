//! A plan with its games' parts, ready for either tool to start.

use std::collections::BTreeSet;
use std::sync::Arc;

use rand::Rng;
use simul_checks::{AnyCheck, Batched, BotEvent, History, Resources, Sight, ready_made};
use simul_host::{Time, random_stream};
use simul_plans::{Options, Plan, PlannedBot, Shard, Source};
use simul_results::RunResult;

use crate::assembly::{Assembled, Assembler, vocabulary};
use crate::bot_log::BotLog;
use crate::clients::Clients;
use crate::game::{Game, Server, SetUp};
use crate::hosts::{Hosts, PopulationScript};

/// For the latest messages of all bots together. The swarm has more bots, and its memory limits how many.
const SIMULATED_TRANSCRIPT_BYTES: usize = 32 << 20;
const REAL_TRANSCRIPT_BYTES: usize = 4 << 20;

/// A run that is ready to start.
pub struct Run {
    /// What it will do.
    pub plan: Plan,
    /// The functions of the deployment's first servers, which are those that games supply.
    pub servers: Vec<Server>,
    /// For the report.
    pub notes: Vec<String>,
    /// For the bots to mark their players with. It follows from the seed until a harness puts another here.
    pub id: Arc<str>,
    /// The share of the plan's bots that run here.
    pub shard: Shard,
    /// Where the games' real servers show Prometheus metrics.
    pub metrics_paths: BTreeSet<&'static str>,
    /// What its bots log, and the secrets that they must not.
    pub bot_log: BotLog,
    /// The bots that are programs.
    pub clients: Clients,
    /// The check that the tool gives its inventories to, if the scenario asks for it.
    pub resources: Option<Resources>,
    pub(crate) probes: Vec<&'static str>,
    /// Each with its population's place in the plan.
    pub(crate) set_ups: Vec<(usize, SetUp)>,
    pub(crate) needs_judging: bool,
    /// Each with whether its game's bots meet only that game's own servers, whose claims it knows.
    pub(crate) checks: Vec<(AnyCheck, bool)>,
    batched: Vec<Batched>,
    games_with_tokio_timers: Vec<&'static str>,
    /// By the population's place in the plan.
    pub(crate) scripts: Vec<PopulationScript>,
}

impl Run {
    /// Checks a scenario, expands it into a plan, and has its games make their parts. An error is a whole message for the
    /// user, with the file and the line.
    pub fn prepare(source: &Source, games: &[&dyn Game], options: &Options) -> Result<Run, String> {
        let vocabularies: Vec<_> = games.iter().map(vocabulary).collect();
        let clients = Clients::default();
        let bot_log = BotLog::default();
        let assembler = Assembler {
            games,
            vocabularies: &vocabularies,
            shard: options.shard,
            bot_log: &bot_log,
            clients: &clients,
        };
        let (plan, (assembled, notes)) = source.plan(&vocabularies, options, |plan| assembler.assemble(plan))?;
        let mut run = Run {
            id: format!("{:016x}", random_stream(plan.seed, "run").random::<u64>()).into(),
            plan,
            servers: Vec::new(),
            notes,
            shard: options.shard,
            metrics_paths: BTreeSet::new(),
            bot_log,
            clients,
            resources: None,
            probes: Vec::new(),
            set_ups: Vec::new(),
            needs_judging: false,
            checks: Vec::new(),
            batched: vec![Batched::of::<BotEvent>()],
            games_with_tokio_timers: Vec::new(),
            scripts: Vec::new(),
        };
        let declared = assembled.iter().flat_map(|one| one.parts.assertions.clone()).collect();
        run.plan.secrets.iter().for_each(|secret| run.bot_log.secrets.add(secret));
        let used: Vec<_> = assembled.iter().flat_map(|one| one.parts.used_checks.clone()).collect();
        for one in assembled {
            let name = games[one.game].name();
            for key in one
                .parts
                .shared_secrets
                .iter()
                .filter(|key| options.sets(name) || options.sets(&format!("{name}.{key}")))
            {
                run.plan.withhold(name, key);
            }
            run.add(games[one.game], one);
        }
        for mut check in ready_made(&run.plan.checks, declared) {
            check.only_if_fed &= !used.iter().any(|name| name == check.name);
            run.checks.push((check, false));
        }
        if let Some(keys) = &run.plan.checks.resources {
            let resources = Resources::new(keys, &run.plan.deployment.names(), run.plan.bot_count());
            run.checks.push((AnyCheck::new(resources.clone()), true));
            run.resources = Some(resources);
        }
        if let Some(asked) = options.bots.filter(|asked| *asked != run.plan.bot_count()) {
            run.notes
                .push(format!("{} of the {asked} bots make whole groups, and only they run.", run.plan.bot_count()));
        }
        // A probe's name is static wherever it is counted, and a plan has few.
        run.probes.extend(run.plan.deployment.log_probes().into_iter().map(|probe| &*probe.leak()));
        run.scripts.sort_by_key(|script| script.population);
        if run.plan.is_chaos_empty {
            run.notes.push("[chaos] drew no fault, as no server can suffer any of its kinds.".into());
        }
        Ok(run)
    }

    fn add(&mut self, game: &dyn Game, Assembled { populations, parts, .. }: Assembled) {
        self.games_with_tokio_timers.extend(parts.has_tokio_timers().then(|| game.name()));
        let deployed = &self.plan.deployment.servers;
        if deployed.iter().any(|server| server.game() == Some(game.name())) {
            self.servers.extend(parts.servers);
        }
        let mut reached = populations.iter().flat_map(|place| self.plan.servers_of(*place));
        let knows_its_servers = reached.all(|server| deployed[*server].game() == Some(game.name()));
        self.checks.extend(parts.checks.into_iter().map(|check| (check, knows_its_servers)));
        self.set_ups.extend(parts.set_ups.into_iter().map(|(own_place, set_up)| (populations[own_place], set_up)));
        self.batched.extend(parts.batched);
        self.needs_judging |= parts.needs_judging;
        self.scripts.extend(populations.into_iter().zip(parts.scripts).map(|(population, script)| PopulationScript {
            population,
            game: game.name(),
            script,
            sockets: parts.sockets_per_bot.max(1),
            is_open: parts.may_leave || self.plan.bots[population].stay.is_some(),
            has_transcript: !parts.has_no_transcripts,
            withholds_messages: parts.withholds_messages,
            group_size: self.plan.bots[population].group_size(),
        }));
        self.metrics_paths.extend(game.metrics_path());
        self.notes.extend(parts.notes);
        self.probes.extend(game.probes());
        self.probes.extend(parts.probes);
    }

    /// The value of an environment variable, which [`Run::hide_secrets`] then hides.
    pub fn secret(&self, variable: &str) -> Option<String> {
        self.bot_log.secrets.read(variable)
    }

    /// The same for a `${env.VARIABLE}`, which must be set.
    pub fn placeholder_secret(&self, variable: &str) -> Result<String, String> {
        self.secret(variable).ok_or_else(|| format!("${{env.{variable}}}: the variable {variable} is not set"))
    }

    /// `text` without the run's secrets.
    pub fn without_secrets(&self, text: &str) -> String {
        self.bot_log.secrets.hide(text)
    }

    /// Has [`Run::hide_secrets`] hide a value that did not come from the environment.
    pub fn keep_secret(&self, value: &str) {
        self.bot_log.secrets.add(value);
    }

    /// Takes the run's secrets out of `result`.
    pub fn hide_secrets(&self, result: &mut RunResult) {
        self.bot_log.secrets.hide_in(result);
    }

    /// Every bot of the shard, in order of number.
    pub fn bots(&self) -> Vec<PlannedBot> {
        self.plan.planned_bots().filter(|bot| self.shard.has_group(bot.group)).collect()
    }

    /// The name of a bot's game.
    pub fn game_of(&self, bot: &PlannedBot) -> &'static str {
        self.scripts[bot.population].game
    }

    /// Whether each server, and then any bot, may use `tokio::time`.
    pub fn tokio_timers_by_machine(&self) -> Vec<bool> {
        let games = &self.games_with_tokio_timers;
        let servers = self.plan.deployment.servers.iter();
        servers
            .map(|server| server.game().is_some_and(|game| games.contains(&game)))
            .chain([!games.is_empty()])
            .collect()
    }

    /// How many connections a bot holds while it plays.
    pub fn sockets_of(&self, bot: &PlannedBot) -> u32 {
        self.scripts[bot.population].sockets
    }

    /// Hands the checks to a new history, whose true time is `clock`. `sight` is the most that the tool can show them.
    pub fn begin(&mut self, clock: impl Fn() -> Time + Send + Sync + 'static, sight: Sight) -> Hosts {
        let seen = |(check, knows_its_servers)| (check, Sight { claims: sight.claims && knows_its_servers, ..sight });
        let checks = self.checks.drain(..).map(seen).collect();
        let populations = self.plan.bots.iter().filter(|_| sight.links);
        let links: Vec<_> = populations.flat_map(|bots| std::iter::repeat_n(bots.link, bots.count as usize)).collect();
        let history = History::new(clock, checks, &links, self.plan.duration.0);
        // A simulation has one thread.
        if !sight.transits {
            history.batch(std::mem::take(&mut self.batched));
        }
        if self.shard.count > 1 {
            history.measure(|metrics| metrics.keep_accounts());
        }
        let quoted = self.bots().into_iter().filter(|bot| self.scripts[bot.population].has_transcript);
        let bytes = if sight.transits { SIMULATED_TRANSCRIPT_BYTES } else { REAL_TRANSCRIPT_BYTES };
        history.keep_transcripts(&quoted.map(|bot| bot.id).collect::<Vec<_>>(), bytes);
        if self.scripts.iter().any(|script| script.withholds_messages) {
            history.withhold_messages();
        }
        let waits = crate::waits::watch(&history, &self.plan, &self.scripts, sight);
        Hosts::new(history, &self.plan, self.id.clone(), self.scripts.as_slice().into(), waits)
    }
}
