//! Programs as a game.

use std::sync::Arc;

use simul_kit::harness::PROGRAM_SCRIPT;
use simul_kit::{Described, Game, Mistake, NoKeys, Parts, Population, Setup};

use crate::role::Role;
use crate::{bot, placeholders};

/// At one time, on one machine. Each is a process or more.
const MOST_PROGRAMS: u32 = 1000;
/// What the swarm holds for one: its pipes, its relay, and one connection through that.
const OPEN_FILES: u32 = 12;

/// The game `program`, whose bots each run a command. It has no server.
#[derive(Clone, Copy, Debug, Default)]
pub struct Programs;

impl Game for Programs {
    fn name(&self) -> &'static str {
        PROGRAM_SCRIPT
    }

    fn scripts(&self) -> Vec<Described> {
        vec![Described {
            name: PROGRAM_SCRIPT,
            about: "Runs a `command` for each bot, and reads the events that it prints",
        }]
    }

    fn assemble(&self, setup: &Setup<'_>) -> Result<Parts, Mistake> {
        setup.settings.parse::<NoKeys>()?;
        let mut parts = Parts::default();
        let metrics = Arc::default();
        let mut at_once = 0;
        for (place, population) in setup.populations.iter().enumerate() {
            let settings = &population.settings;
            settings.parse::<NoKeys>()?;
            let missing =
                || settings.mistake("command", "missing, expected such as `command = \"./client ${address}\"`");
            let keys = population.program.as_deref().ok_or_else(missing)?.clone();
            at_once += most_at_once(population, setup).div_ceil(setup.shard.count);
            let expected =
                format!("at most {MOST_PROGRAMS} bots that are programs at one time, or that many in a shard");
            settings.expect(at_once <= MOST_PROGRAMS, "count", expected)?;

            let secrets = placeholders::check(&keys, place, setup, &mut parts)?;
            // A server's name has no dot, so their logs cannot clash.
            let name = format!("clients.{place}");
            let role = Arc::new(Role {
                name,
                keys,
                secrets,
                clients: setup.clients.clone(),
                bot_log: setup.bot_log(),
                metrics: Arc::clone(&metrics),
            });
            parts.script(move |bot| bot::play(bot, role.clone()));
        }
        parts.sockets_per_bot(OPEN_FILES);
        parts.needs_judging();
        parts.bots_may_leave();
        parts.without_tokio_timers();
        Ok(parts)
    }
}

fn most_at_once(population: &Population, setup: &Setup<'_>) -> u32 {
    let share = population.stay.map_or(1.0, |stay| stay.0.div_duration_f64(setup.duration).min(1.0));
    (f64::from(population.count) * share).ceil() as u32
}
