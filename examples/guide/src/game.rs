//! The bots, the check, and the `Game` that hands them to Simul with the server.

use std::collections::HashMap;
use std::io;
use std::time::Duration;

use simul_harness::rand::Rng;
use simul_harness::*;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

const PATIENCE: Duration = Duration::from_secs(3);
/// A new chest drops this often.
const ROUND_MS: u64 = 500;

/// What a bot records when the server names a chest's owner.
struct Told {
    chest: String,
    owner: String,
}

async fn looter(bot: Bot) {
    let host = &bot.host;
    let mut backoff = Backoff::new(host, Duration::from_millis(100), Duration::from_secs(2));
    while !host.is_stopping() {
        if loot(&bot, &mut backoff).await.is_err() {
            host.count("loot.errors.connection", 1);
            host.sleep(backoff.delay()).await;
        }
    }
}

/// Claims each chest as it drops, for as long as one connection lasts.
async fn loot(bot: &Bot, backoff: &mut Backoff) -> io::Result<()> {
    let (host, mut random) = (&bot.host, bot.host.rng());
    let mut stream = BufReader::new(host.timeout(PATIENCE, host.connect(bot.target(0))).await??);
    while !host.is_stopping() {
        let reaction_ms = random.random_range(0..100);
        host.sleep(Duration::from_millis(ROUND_MS - host.unix_ms() % ROUND_MS + reaction_ms)).await;
        // Some claims are for an older chest, or nobody would notice the server forgetting one.
        let age = if random.random_ratio(1, 5) { random.random_range(1..10) } else { 0 };
        let chest = format!("{}-{}", bot.run_id, host.unix_ms() / ROUND_MS - age);
        let (sent, mut answer) = (host.now(), String::new());
        stream.write_all(format!("CLAIM {chest} bot{}\n", bot.id.0).as_bytes()).await?;
        host.timeout(PATIENCE, stream.read_line(&mut answer)).await??;
        let owner = answer.strip_prefix(&format!("OWNER {chest} ")).and_then(|rest| rest.strip_suffix('\n'));
        host.record(Told { owner: owner.ok_or(io::ErrorKind::InvalidData)?.into(), chest });
        host.latency("loot.claim", host.now() - sent);
        host.message(Flow::In, "loot.owner", answer.len(), answer.len());
        backoff.reset();
    }
    Ok(())
}

/// Everyone who asks about a chest is told the same owner.
#[derive(Default)]
struct OneOwner {
    first_told: HashMap<String, (Actor, String)>,
}

impl Check for OneOwner {
    const NAME: &'static str = "one-owner";
    type Event = Told;

    fn observe(&mut self, entry: &Entry<'_, Told>, judge: &mut Judge<'_>) {
        let Told { chest, owner } = entry.event;
        judge.tell(format_args!("{} is told that {owner} owns {chest}", entry.actor));
        let Some((witness, first)) = self.first_told.get(chest) else {
            self.first_told.insert(chest.clone(), (entry.actor.clone(), owner.clone()));
            return;
        };
        judge.examined("same-owner", 1);
        if owner != first {
            let summary = format!("{witness} was told {first}, and {} was told {owner}", entry.actor);
            judge.violation(Violation::new("same-owner", chest, summary));
        }
    }
}

pub struct Loot;

impl Game for Loot {
    fn name(&self) -> &'static str {
        "loot"
    }

    fn scripts(&self) -> Vec<Described> {
        vec![Described { name: "loot.looter", about: "Claims every chest as it drops" }]
    }

    fn assemble(&self, setup: &Setup<'_>) -> Result<Parts, Mistake> {
        setup.settings.parse::<NoKeys>()?;
        let mut parts = Parts::default();
        parts.server(Server::new("loot", |host| crate::server::serve(host, "0.0.0.0:7000")).public(7000));
        for population in &setup.populations {
            population.settings.parse::<NoKeys>()?;
            parts.script(looter);
        }
        parts.check(OneOwner::default());
        Ok(parts)
    }
}
