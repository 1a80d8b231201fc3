//! One game at its owner: the table, and everyone who is waiting on it.

use std::collections::VecDeque;
use std::time::Duration;

use simul_kit::Time;

use crate::protocol::{Color, Event, Seq, ServerFrame};
use crate::rules::table::{Arrival, Table};
use crate::server::store::ops::TurnReport;
use crate::server::wire::{Answer, Audience, Change, FOLLOW_EVERY, Interest, Outlet, ToEdge, json};

/// An edge that has not asked again for this long has no sockets on the game any more.
const FOLLOW_FOR: Duration = Duration::from_secs(5);
/// After this, an ended game is read from the store.
const KEEP_ENDED_FOR: Duration = Duration::from_secs(30);
const MOST_PUSHED: usize = 1000;
const MOST_VIEWERS: usize = 64;

/// A call that is owed an answer. Dropped without one, it tells its edge to try again.
pub struct Caller(Option<(Outlet, u64)>);

impl Caller {
    pub fn new(outlet: Outlet, number: u64) -> Self {
        Self(Some((outlet, number)))
    }

    /// Answers, unless that has been done.
    pub fn answer(&mut self, answer: Answer) {
        if let Some((outlet, number)) = self.0.take() {
            _ = outlet.try_send(ToEdge::Answer(number, answer));
        }
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        self.answer(Answer::NotServing);
    }
}

/// A move or an action in a game's queue.
pub struct Pending {
    pub caller: Caller,
    pub change: Change,
    pub arrival: Arrival,
}

/// Events on their way to the store.
pub struct Write {
    pub events: Vec<Event>,
    pub frames: Vec<String>,
    pub cause: Option<Pending>,
}

/// An edge with sockets on the game, as its last report left it.
struct Follower {
    outlet: Outlet,
    asked_at: Time,
    /// By side: whether that player has a socket there.
    seated: [bool; 2],
}

pub struct Hosted {
    pub table: Table,
    pub epoch: u64,
    /// The length of the log when this node loaded it.
    pub inherited: Seq,
    pub write: Option<Write>,
    pub queue: VecDeque<Pending>,
    /// Those who asked for a later state than this node has, and when. Each waits until the store has confirmed the lease since.
    pub viewers: VecDeque<(Time, Caller)>,
    /// Its entry among the owner's timers.
    pub wake_at: Option<Time>,
    pub changed_at: Time,
    followers: Vec<Follower>,
}

impl Hosted {
    pub fn new(table: Table, epoch: u64) -> Self {
        Self {
            inherited: table.game.seq(),
            table,
            epoch,
            write: None,
            queue: VecDeque::new(),
            viewers: VecDeque::new(),
            wake_at: None,
            changed_at: Time::ZERO,
            followers: Vec::with_capacity(2),
        }
    }

    /// How the turn stands, while there is one.
    pub fn report(&self) -> Option<TurnReport> {
        let Table { game, turn, .. } = &self.table;
        game.ended().is_none().then(|| TurnReport {
            game: game.setup.game_id,
            epoch: self.epoch,
            ply: game.ply,
            used_us: turn.used.as_micros() as u64,
            since_us: turn.since.map(Time::as_micros),
        })
    }

    /// The request whose events are being written, and those in the queue.
    pub fn unanswered(&self) -> impl Iterator<Item = &Pending> {
        self.write.iter().flat_map(|write| &write.cause).chain(&self.queue)
    }

    /// One that finds no room is told to try again.
    pub fn hold_viewer(&mut self, caller: Caller, now: Time) {
        if self.viewers.len() < MOST_VIEWERS {
            self.viewers.push_back((now, caller));
        }
    }

    /// Tells every waiting caller to try again.
    pub fn turn_away(&mut self) {
        self.queue.clear();
        self.viewers.clear();
        if let Some(write) = &mut self.write {
            write.cause = None;
        }
    }

    /// Keeps an edge among the followers, notes who is present there, and sends it the events that it lacks.
    pub fn follow(&mut self, outlet: &Outlet, &Interest { have, ref present, .. }: &Interest, now: Time) {
        let mut seated = [false; 2];
        for presence in present {
            if let Some(side) = self.table.game.setup.side_of(presence.player) {
                let heard_at = now - Duration::from_millis(presence.silent_ms.into());
                self.table.handle_presence(side, heard_at, presence.rtt_ms);
                seated[side as usize] |= presence.stays;
            }
        }
        match self.followers.iter_mut().find(|known| known.outlet.same_channel(outlet)) {
            Some(known) => (known.asked_at, known.seated) = (now, seated),
            None => self.followers.push(Follower { outlet: outlet.clone(), asked_at: now, seated }),
        }
        let frames: Vec<_> = self.table.game.events.iter().skip(have as usize).take(MOST_PUSHED).map(json).collect();
        if !frames.is_empty() {
            _ = outlet.try_send(self.events(have, frames));
        }
    }

    /// Sends the end of the log to every follower.
    pub fn push(&self, frames: &[String]) {
        let after = self.table.game.seq() - frames.len() as Seq;
        for Follower { outlet, .. } in &self.followers {
            _ = outlet.try_send(self.events(after, frames.to_vec()));
        }
    }

    fn events(&self, after: Seq, frames: Vec<String>) -> ToEdge {
        let game = &self.table.game;
        let ends = game.ended().is_some_and(|ended| ended.seq == after + frames.len() as Seq);
        ToEdge::Events { game: game.setup.game_id, after, frames, ends }
    }

    /// Does the upkeep of each second, and says whether the game is still worth keeping.
    pub fn sweep(&mut self, now: Time, healthy: bool) -> bool {
        // An edge that fell silent may have heard from its players up to the report that never came.
        for silent in self.followers.extract_if(.., |follower| now >= follower.asked_at + FOLLOW_FOR) {
            for side in [Color::White, Color::Black].into_iter().filter(|side| silent.seated[*side as usize]) {
                self.table.handle_lost_touch(side, silent.asked_at + FOLLOW_EVERY);
            }
        }
        for side in [Color::White, Color::Black].into_iter().filter(|_| healthy) {
            if let Some(notice) = self.table.poll_presence(side, now) {
                self.announce(side, &notice);
            }
        }
        self.table.game.ended().is_none() || now < self.changed_at + KEEP_ENDED_FOR
    }

    /// Whether [`Hosted::sweep`] should long since have let it go.
    pub fn has_outlived_its_use(&self, now: Time) -> bool {
        self.table.game.ended().is_some() && now > self.changed_at + Duration::from_secs(60)
    }

    /// How many followers [`Hosted::sweep`] should long since have dropped.
    pub fn stale_followers(&self, now: Time) -> usize {
        self.followers.iter().filter(|follower| now > follower.asked_at + FOLLOW_FOR * 2).count()
    }

    fn announce(&self, about: Color, notice: &ServerFrame) {
        let setup = &self.table.game.setup;
        let audience = Audience::Watchers(setup.game_id, Some(setup.player(about)));
        for Follower { outlet, .. } in &self.followers {
            _ = outlet.try_send(ToEdge::Notice(audience, json(notice)));
        }
    }
}
