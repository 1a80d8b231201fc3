//! The rooms as a system under test.

use std::io;
use std::num::NonZeroUsize;
use std::sync::Arc;

use simul_kit::{Bug, Described, Game, Host, Mistake, Parts, Server, Setup};

use crate::bots::{self, Habits, Invitations, TesterKeys};
use crate::checks::{OneMovePerPly, Promises, RoomAgreement, RoomProtocol};
use crate::server::{Config, Service};
use crate::{NAME, bugs};

const PORT: u16 = 8080;
const PLAYER: &str = "variants.player";
const SPECTATOR: &str = "variants.spectator";
const TESTER: &str = "variants.tester";

/// The game `variants`: its server process of the same name, its bots and its checks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Variants;

impl Game for Variants {
    fn name(&self) -> &'static str {
        NAME
    }

    fn scripts(&self) -> Vec<Described> {
        vec![
            Described { name: PLAYER, about: "Opens and joins rooms, plays people and the engine, edits and chats" },
            Described { name: SPECTATOR, about: "Goes from room to room, watching and chatting" },
            Described { name: TESTER, about: "Tries every request and every limit, on several connections at once" },
        ]
    }

    fn probes(&self) -> Vec<&'static str> {
        crate::probes::PROBES.into()
    }

    fn bugs(&self) -> Vec<Bug> {
        bugs::BUGS.into()
    }

    fn metrics_path(&self) -> Option<&'static str> {
        Some("/metrics")
    }

    fn assemble(&self, setup: &Setup<'_>) -> Result<Parts, Mistake> {
        let config = Config::read(setup.settings)?;
        let (mut parts, invitations) = (Parts::default(), Invitations::default());
        parts.without_transcripts();
        for population in &setup.populations {
            if population.script == TESTER {
                let keys: TesterKeys = population.settings.parse()?;
                parts.script(move |bot| bots::test(bot, keys));
                continue;
            }
            let habits = Arc::new(Habits::read(&population.settings)?);
            let (watches, invitations) = (population.script == SPECTATOR, invitations.clone());
            parts.script(move |bot| bots::play(bot, habits.clone(), watches, invitations.clone()));
        }
        parts.batch_events::<crate::history::Fact>();
        parts.check(OneMovePerPly::new(config.most.plies.map(|plies| plies.get() as usize)));
        parts.check(RoomAgreement::new(config.place_held.0));
        parts.check(RoomProtocol::new(promises(&config)));
        parts.server(Server::new(NAME, move |host| serve(host, config.clone())).public(PORT).without_disk());
        parts.without_tokio_timers();
        Ok(parts)
    }
}

/// The documented limits, with those that the scenario has set in their place.
fn promises(Config { limited, place_held, most }: &Config) -> Promises {
    let usual = Promises::documented(*limited, place_held.0);
    let or = |set: Option<NonZeroUsize>, usual| set.map_or(usual, usize::from);
    Promises {
        connections: or(most.connections, usual.connections),
        connections_of_an_address: or(most.connections_of_an_address, usual.connections_of_an_address),
        rooms: or(most.rooms, usual.rooms),
        rooms_of_an_address: or(most.rooms_of_an_address, usual.rooms_of_an_address),
        members: or(most.members, usual.members),
        listed: or(most.listed, usual.listed),
        ..usual
    }
}

async fn serve(host: Host, config: Config) -> io::Result<()> {
    let service = Service::new(&host, config);
    let serving = simul_web::serve(&host, host.listen(&format!("0.0.0.0:{PORT}")).await?, service.router());
    tokio::select! {
        biased;
        () = service.run() => Ok(()),
        never = serving => never,
    }
}
