//! Players who race each other to build one wall, break the dam, walk, talk, leave and come back.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::time::Duration;

use serde::Deserialize;
use simul_harness::rand::Rng;
use simul_harness::rand::seq::IteratorRandom;
use simul_harness::{Backoff, Bot, Host, Pace, Random, Replica, Span, Time};

use crate::checks::{Blocks, Players, QUIET};
use crate::client::Client;
use crate::protocol::{FULL, ServerPacket};
use crate::rules::{Block, Cell, Level};

const REPORT_EVERY: Duration = Duration::from_millis(250);
/// Longer than the checks need, as bots see the last change at different times.
const CALM: Duration = QUIET.saturating_add(Duration::from_secs(1));
/// The first to leave would otherwise disturb those who are still being compared.
const LINGER: Duration = Duration::from_secs(2);
/// A real server may have other players, and never be calm.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// The keys of a `[[bots]]` table.
#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Habits {
    /// The time between turns. In each, a bot takes a step and may do one thing more.
    pub every: Span,
    /// How long it stays on average, before it leaves and at once joins again.
    pub rejoin_every: Span,
}

impl Default for Habits {
    fn default() -> Habits {
        Habits { every: Span::millis(200), rejoin_every: Span::secs(60) }
    }
}

/// One bot's whole life. After any trouble it joins again, so a server that stays away leaves it unfinished, which
/// fails the run.
pub async fn play(bot: Bot, habits: Habits) {
    let host = &bot.host;
    let name = format!("bot{}.{}", bot.id.0, &bot.run_id[bot.run_id.len().saturating_sub(4)..]);
    let mut backoff = Backoff::new(host, Duration::from_millis(200), Duration::from_secs(2));
    for cause in ["protocol", "kicked", "timeout", "connection"] {
        host.count(&format!("classic.errors.{cause}"), 0);
    }
    for attempt in 0.. {
        let visit = async {
            let asked_at = host.now();
            let client = Client::join(host, bot.target(attempt), &name).await?;
            host.latency("classic.join", host.now() - asked_at);
            backoff.reset();
            let mut visit = Visit::new(&bot, client);
            visit.play(habits).await?;
            if bot.is_load_over() { visit.settle().await } else { Ok(()) }
        };
        let ended = visit.await;
        host.record(Replica::<Blocks>::Gone);
        host.record(Replica::<Players>::Gone);
        if let Err(error) = &ended {
            host.count(&format!("classic.errors.{}", cause(error)), 1);
        }
        // At the end the checks want our copy, unless the server has no room for us.
        let is_awaited = ended.as_ref().is_err_and(|error| bot.is_load_over() && error.to_string() != FULL);
        if host.is_stopping() && !is_awaited {
            return;
        }
        if ended.is_err() {
            host.sleep(backoff.delay()).await;
        }
    }
}

fn cause(error: &io::Error) -> &'static str {
    match error.kind() {
        io::ErrorKind::InvalidData => "protocol",
        io::ErrorKind::ConnectionAborted => "kicked",
        io::ErrorKind::TimedOut => "timeout",
        _ => "connection",
    }
}

/// When something was due to be sent, and when it was.
type Sent = (Time, Time);

/// A bot's time on one connection.
struct Visit {
    host: Host,
    random: Random,
    client: Client,
    colour: Block,
    /// The edits and the lines of chat that the server has yet to echo.
    edits: BTreeMap<(Cell, Block), Sent>,
    lines: VecDeque<Sent>,
}

impl Visit {
    fn new(Bot { host, id, .. }: &Bot, client: Client) -> Visit {
        let (edits, lines) = Default::default();
        Visit { host: host.clone(), random: host.rng(), client, colour: Block::cloth(id.0), edits, lines }
    }

    /// Takes turns until it is told to stop, or it is time to rejoin.
    async fn play(&mut self, habits: Habits) -> io::Result<()> {
        let leave_at = self.host.now() + habits.rejoin_every.0.mul_f64(self.random.random_range(0.0..2.0));
        let mut pace = Pace::new(&self.host, habits.every.0);
        loop {
            tokio::select! {
                biased;
                packet = self.client.receive() => self.time_echo(&packet?),
                turn = pace.next() => match turn {
                    Some(due) if due < leave_at => self.take_turn(due).await?,
                    _ => return Ok(()),
                }
            }
        }
    }

    async fn take_turn(&mut self, due: Time) -> io::Result<()> {
        self.walk().await?;
        let spawn = self.client.level.spawn();
        let on_dam = Cell { x: self.random.random_range(0..self.client.level.side()), ..spawn };
        match self.random.random_range(0..100) {
            0..25 => self.lay_brick(due).await,
            25..30 => {
                let brick = wall(&self.client.level).choose(&mut self.random).unwrap_or(spawn);
                self.edit(brick, Block::AIR, due).await
            }
            30..32 => self.edit(Cell { y: Level::GROUND, ..on_dam }, Block::AIR, due).await,
            // The server must refuse these two, and put our copy right.
            32 => self.client.edit(Cell { y: 0, ..on_dam }, Block::AIR).await,
            33 => self.client.edit(on_dam, Block::LAVA).await,
            34..37 => {
                self.lines.push_back((due, self.host.now()));
                self.client.say("mind the dam! ".repeat(self.random.random_range(1..6))).await
            }
            37..40 => match self.client.others.values().choose(&mut self.random) {
                Some((name, _)) => self.client.say(format!("/whisper {name} meet me at {on_dam}")).await,
                None => Ok(()),
            },
            40 => self.client.say(format!("/teleport {on_dam}")).await,
            _ => Ok(()),
        }
    }

    /// It may step, turn, do both or do neither, which makes every kind of move.
    async fn walk(&mut self) -> io::Result<()> {
        let (pose, random) = (&mut self.client.pose, &mut self.random);
        if random.random_bool(0.7) {
            *pose = pose.moved([random.random_range(-24..=24), 0, random.random_range(-24..=24)]);
        }
        if random.random_bool(0.3) {
            pose.look = random.random();
        }
        self.client.send_pose().await
    }

    /// All aim at the same gap, so edits of one cell cross on the way.
    async fn lay_brick(&mut self, due: Time) -> io::Result<()> {
        let level = &self.client.level;
        match wall(level).find(|cell| level.get(*cell) == Some(Block::AIR)) {
            Some(gap) => self.edit(gap, self.colour, due).await,
            None => Ok(()),
        }
    }

    async fn edit(&mut self, cell: Cell, block: Block, due: Time) -> io::Result<()> {
        self.edits.entry((cell, block)).or_insert((due, self.host.now()));
        self.client.edit(cell, block).await
    }

    fn time_echo(&mut self, packet: &ServerPacket) {
        let is_ours = |line: &str| line.split_once(": ").is_some_and(|(speaker, _)| speaker == self.client.name);
        let (latency, sent) = match packet {
            ServerPacket::SetBlock { cell, block } => ("classic.edit", self.edits.remove(&(*cell, *block))),
            ServerPacket::Chat { text, .. } if is_ours(text) => ("classic.chat", self.lines.pop_front()),
            _ => return,
        };
        if let Some((due, sent)) = sent {
            self.host.paced_latency(latency, due, sent);
        }
    }

    /// The load is over. Stands still and shows the checks our copy, until nothing has changed for long enough.
    async fn settle(&mut self) -> io::Result<()> {
        let host = self.host.clone();
        // A server that has only just restarted has a new map, which would leave nothing to compare.
        self.lay_brick(host.now()).await?;
        let (mut changed_at, mut heard_at) = (host.now(), host.now());
        let (mut report_at, mut leave_at, mut is_reported) = (host.now(), host.now() + LONGEST_WAIT, false);
        while host.now() < leave_at {
            if let Ok(packet) = host.timeout(report_at - host.now(), self.client.receive()).await {
                let packet = packet?;
                self.time_echo(&packet);
                heard_at = host.now();
                if !matches!(packet, ServerPacket::Ping) {
                    (changed_at, is_reported) = (heard_at, false);
                }
                continue;
            }
            if !std::mem::replace(&mut is_reported, true) {
                host.record(Replica::<Blocks>::Whole(self.client.level.changes()));
                host.record(Replica::<Players>::Whole(self.client.players()));
            }
            // Only pings prove a calm. Silence may be a stalled link.
            if heard_at - changed_at >= CALM {
                leave_at = leave_at.min(host.now() + LINGER);
            }
            self.client.send_pose().await?;
            report_at = host.now() + REPORT_EVERY;
        }
        Ok(())
    }
}

/// The cells of the wall, from its foot up.
fn wall(level: &Level) -> impl Iterator<Item = Cell> + use<> {
    let Cell { x, y, z } = level.spawn();
    (y..Level::HEIGHT).flat_map(move |y| (x - 16..x + 16).map(move |x| Cell { x, y, z: z - 8 }))
}
