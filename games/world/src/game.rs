//! The world as a system under test.

use std::io;
use std::net::IpAddr;
use std::time::Duration;

use simul_kit::{Bug, Described, Game, Host, Mistake, Parts, Server, Setup};

use crate::bots::{Operator, Player, Stage, Steps, Visitor};
use crate::checks::{Expectations, RollbackConvergence, ScreenCheck, ServiceCheck};
use crate::config::Config;
use crate::history::{Event, Note};
use crate::server::{FOLDER, Name, Service};
use crate::{bots, bugs};

const PORT: u16 = 8080;
const PLAYER: &str = "world.player";
const STEPS: &str = "world.steps";
const OPERATOR: &str = "world.operator";
const VISITOR: &str = "world.visitor";
const LIST_FILES_EVERY: Duration = Duration::from_millis(250);

/// The game `world`: its server process of the same name, its bots and its checks.
#[derive(Clone, Copy, Debug, Default)]
pub struct World;

impl Game for World {
    fn name(&self) -> &'static str {
        "world"
    }

    fn scripts(&self) -> Vec<Described> {
        vec![
            Described { name: PLAYER, about: "Pans and chains moves, alone or in a crowd that fights for one board" },
            Described { name: STEPS, about: "Makes exact moves at exact times, and says what it expects to see" },
            Described { name: OPERATOR, about: "Adopts and removes pieces at a hot spot" },
            Described { name: VISITOR, about: "Tries the refusals and the limits that a player never meets" },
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
        let config: Config = setup.settings.parse()?;
        if let Some((key, expected)) = config.mistake() {
            setup.settings.expect(false, key, expected)?;
        }
        let stage =
            Stage { seed: setup.seed, cross_board: config.cross_board, region: config.region, audit: config.audit };
        let mut parts = Parts::default();
        parts.without_transcripts();
        parts.shared_secret("operator_secret");
        for population in &setup.populations {
            match population.script.as_str() {
                PLAYER => {
                    let player = Player::read(&population.settings)?;
                    parts.sockets_per_bot(1 + u32::from(player.poll));
                    parts.script(move |bot| bots::play(bot, stage, player));
                }
                STEPS => {
                    let steps = Steps::read(&population.settings, setup.duration, config.region)?;
                    parts.script(move |bot| bots::follow(bot, stage, steps.clone()));
                }
                VISITOR => {
                    let visitor = Visitor::read(&population.settings, &config)?;
                    parts.sockets_per_bot(Visitor::SOCKETS_MAX);
                    parts.script(move |bot| visitor.clone().run(bot, stage));
                }
                _ => {
                    let operator = Operator::read(&population.settings, config.operator_secret.as_deref())?;
                    parts.script(move |bot| operator.clone().run(bot, stage));
                }
            }
        }
        parts.batch_events::<crate::history::Event>();
        parts.check(RollbackConvergence::new(&config));
        if config.audit {
            parts.check(ScreenCheck::new(config.cross_board));
            parts.check(ServiceCheck::new(&config));
        }
        if setup.populations.iter().any(|population| population.script == STEPS) {
            parts.check(Expectations::default());
        }
        parts.server(Server::new(self.name(), move |host| serve(host, config.clone())).public(PORT));
        parts.without_tokio_timers();
        Ok(parts)
    }
}

async fn serve(host: Host, config: Config) -> io::Result<()> {
    if !config.simulated_bans.is_empty() {
        write_bans(&host, &config.simulated_bans).await?;
    }
    let lists_files = config.audit && !config.imitate.closed_box;
    let service = Service::start(&host, config).await?;
    let serving = simul_web::serve(&host, host.listen(&format!("0.0.0.0:{PORT}")).await?, service.router());
    tokio::select! {
        biased;
        ended = service.run() => ended,
        never = serving => never,
        never = list_files(&host), if lists_files => never,
    }
}

/// Looks into the server's folder, as an operator might.
async fn list_files(host: &Host) -> ! {
    loop {
        if let Ok(names) = host.files().list(FOLDER).await {
            host.record(Event::Audit(Note::Files(names)));
        }
        host.sleep(LIST_FILES_EVERY).await;
    }
}

/// Puts the list of bans in place before the first start, as an operator would.
async fn write_bans(host: &Host, banned: &[IpAddr]) -> io::Result<()> {
    let (files, draft) = (host.files(), "banned.draft");
    if files.open_to_read(Name::Bans.path()).await.is_ok() {
        return Ok(());
    }
    files.create_folder(FOLDER).await?;
    let file = files.create(draft).await?;
    file.write_at(0, serde_json::json!({ "ips": banned }).to_string()).await?;
    file.sync().await?;
    files.rename(draft, Name::Bans.path()).await
}
