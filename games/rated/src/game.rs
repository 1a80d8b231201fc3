//! The rated service as the harness sees it.

use std::sync::Arc;

use serde::Deserialize;
use simul_kit::{Bug, Described, Game, Mistake, Parts, Population, Setup};

use crate::bots::{self, Accounts, Habits, Role};
use crate::playbook::Playbook;
use crate::settings::Settings;
use crate::{checks, server};

/// Matchmade chess with clocks: its servers, its bots and its checks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rated;

#[derive(Clone, Copy)]
enum Script {
    Player(Role),
    Spectator { slow: bool },
    Operator,
    Examiner,
}

const SCRIPTS: [(&str, Script, &str); 11] = [
    ("rated.player", Script::Player(Role::Ordinary), "Queues, plays, retries, premoves, drops out and comes back"),
    ("rated.lag_cheat", Script::Player(Role::LagCheat), "A player who delays pongs to win lag credit"),
    ("rated.rage_quitter", Script::Player(Role::RageQuitter), "A player who walks out of each game"),
    ("rated.no_show", Script::Player(Role::NoShow), "A player who queues and never makes a first move"),
    ("rated.dawdler", Script::Player(Role::Dawdler), "A player who moves as their flag is due, or never"),
    (
        "rated.canceller",
        Script::Player(Role::Canceller),
        "A player who cancels each ticket as the matcher looks, and resigns if paired",
    ),
    ("rated.engine", Script::Player(Role::Engine), "A player whose move times are too even for a human"),
    ("rated.spectator", Script::Spectator { slow: false }, "Watches games from the lobby"),
    ("rated.slow_spectator", Script::Spectator { slow: true }, "A spectator who keeps leaving the socket unread"),
    ("rated.operator", Script::Operator, "Confirms or dismisses fair-play reviews"),
    (
        "rated.examiner",
        Script::Examiner,
        "Tries each documented refusal, limit, timer and notice, with players of its own",
    ),
];

/// The keys of a script that has none.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NoKeys {}

impl Game for Rated {
    fn name(&self) -> &'static str {
        "rated"
    }

    fn scripts(&self) -> Vec<Described> {
        SCRIPTS.iter().map(|&(name, _, about)| Described { name, about }).collect()
    }

    fn inputs(&self) -> Vec<Described> {
        vec![
            Described { name: "pgn", about: "Games for the chess players to replay, with their clocks" },
            Described { name: "accounts", about: "Existing accounts for the chess players: CSV with a `token` column" },
        ]
    }

    fn probes(&self) -> Vec<&'static str> {
        server::PROBES.to_vec()
    }

    fn bugs(&self) -> Vec<Bug> {
        [server::BUGS, crate::client::planted::BUGS].concat()
    }

    fn metrics_path(&self) -> Option<&'static str> {
        Some("/metrics")
    }

    fn assemble(&self, setup: &Setup<'_>) -> Result<Parts, Mistake> {
        let settings: Settings = setup.settings.parse()?;
        let mut parts = Parts::default();
        parts.sockets_per_bot(2);
        parts.without_transcripts();
        parts.shared_secret("operator_token");
        let mut playbook = Playbook::default();
        if let Some(input) = setup.input("pgn") {
            let named = |text| format!("{}: {text}", input.path.display());
            let (read, summary) = Playbook::from_pgn(&input.bytes).map_err(|cause| Mistake::new(named(cause)))?;
            parts.note(named(summary));
            playbook = read;
        }
        let playbook = Arc::new(playbook);
        let players = |population: &&Population| match script_of(population) {
            Script::Player(_) => population.count as usize,
            _ => 0,
        };
        let sizes: Vec<_> = setup.populations.iter().map(players).collect();
        let accounts = match setup.input("accounts") {
            Some(file) => Accounts::deal(file, &sizes)?,
            None => vec![Accounts::default(); sizes.len()],
        };
        for (population, accounts) in setup.populations.iter().zip(accounts) {
            add_script(&mut parts, population, &settings, accounts, playbook.clone())?;
        }
        server::processes(&settings).into_iter().for_each(|process| parts.server(process));
        checks::add_to(&mut parts, &settings);
        parts.without_tokio_timers();
        Ok(parts)
    }
}

fn script_of(population: &Population) -> Script {
    SCRIPTS.iter().find(|(name, ..)| *name == population.script).expect("the harness knows the scripts").1
}

fn add_script(
    parts: &mut Parts,
    population: &Population,
    settings: &Settings,
    accounts: Accounts,
    playbook: Arc<Playbook>,
) -> Result<(), Mistake> {
    match script_of(population) {
        Script::Player(role) => {
            let habits = Habits::read(&population.settings)?;
            parts.script(move |bot| bots::play(bot, role, habits, accounts.clone(), playbook.clone()));
        }
        Script::Spectator { slow } => {
            population.settings.parse::<NoKeys>()?;
            parts.script(move |bot| bots::spectate(bot, slow));
        }
        Script::Operator => {
            population.settings.parse::<NoKeys>()?;
            let token = settings.operator_token.clone();
            parts.script(move |bot| bots::operate(bot, token.clone()));
        }
        Script::Examiner => {
            population.settings.parse::<NoKeys>()?;
            let settings = Arc::new(settings.clone());
            parts.script(move |bot| bots::examine(bot, settings.clone()));
        }
    }
    Ok(())
}
