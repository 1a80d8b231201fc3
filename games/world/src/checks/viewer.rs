//! What the check knows of one bot.

use std::collections::VecDeque;
use std::time::Duration;

use simul_kit::{BotId, Time, Violation};

use crate::history::Deed;
use crate::protocol::{ServerMessage, Token, VIEW_RADIUS};
use crate::rules::{Area, Colour, Move, Seq, Square};

const DEEDS_KEPT: usize = 10;

#[derive(Clone, Copy, Debug)]
pub struct Asked {
    pub token: Token,
    pub request: Move,
    pub at: Time,
}

pub struct Viewer {
    pub id: BotId,
    /// The most that its view may trail the world by, over a healthy link.
    pub lag: Duration,
    /// Its colour, and when the server greeted it, while it is connected.
    pub connection: Option<(Colour, Time)>,
    /// Counts its disconnections.
    pub generation: u32,
    /// The highest seq that any bot had heard when this one began to connect.
    pub seq_at_dial: Seq,
    /// It has had every chance to hear of all that happened before this.
    pub horizon: Time,
    /// Its positions since the horizon, each with the time from which it held.
    pub positions: VecDeque<(Time, Square)>,
    pub unanswered: Vec<Asked>,
    pub pings: VecDeque<Time>,
    /// When it sent the latest request that has been answered.
    pub answered_up_to: Time,
    /// Squares that it fought over, and when, until they have been judged in its view.
    pub contested: Vec<(Square, Time)>,
    deeds: VecDeque<(Time, Deed)>,
}

impl Viewer {
    pub fn new(id: BotId, lag: Duration) -> Self {
        Self {
            id,
            lag,
            connection: None,
            generation: 0,
            seq_at_dial: 0,
            horizon: Time::ZERO,
            positions: VecDeque::new(),
            unanswered: Vec::new(),
            pings: VecDeque::new(),
            answered_up_to: Time::ZERO,
            contested: Vec::new(),
            deeds: VecDeque::new(),
        }
    }

    pub fn remember(&mut self, at: Time, deed: &Deed) {
        if !matches!(deed, Deed::Saw(_)) {
            self.deeds.drain(..self.deeds.len().saturating_sub(DEEDS_KEPT - 1));
            self.deeds.push_back((at, deed.clone()));
        }
    }

    pub fn advance(&mut self, horizon: Time) {
        self.horizon = self.horizon.max(horizon);
        while self.positions.get(1).is_some_and(|(since, _)| *since <= self.horizon) {
            self.positions.pop_front();
        }
    }

    /// The squares that have been visible the whole time since the horizon.
    pub fn steady(&self) -> Option<Area> {
        let mut visible = self.positions.iter().map(|(_, position)| Area::around(*position, VIEW_RADIUS));
        let first = visible.next()?;
        visible.try_fold(first, Area::overlap)
    }

    /// Adds this bot, and what it last did and saw, to a violation.
    pub fn accuse(&self, violation: Violation) -> Violation {
        violation
            .bots([self.id])
            .events(self.deeds.iter().map(|(at, deed)| format!("{at}: {} {}", self.id, tell(deed))))
    }
}

fn tell(deed: &Deed) -> String {
    match deed {
        Deed::Dialling => "begins to connect".into(),
        Deed::Disconnected => "is disconnected".into(),
        Deed::Subscribed(position) => format!("pans to {position}"),
        Deed::Pinged => "pings".into(),
        Deed::Sent(token, request) => format!("sends move {token}: {request}"),
        Deed::Ordered(action) => format!("orders {action:?}"),
        Deed::Saw(_) => "looks".into(),
        Deed::Garbled(why) => format!("receives {why}"),
        Deed::Received(message) => format!("receives {}", tell_message(message)),
    }
}

fn tell_message(message: &ServerMessage) -> String {
    match message {
        ServerMessage::InitialState { colour, snapshot, .. } => {
            format!("its initial state as {}, round {} at seq {}", colour.name(), snapshot.centre, snapshot.seq)
        }
        ServerMessage::Snapshot(snapshot) => format!("a snapshot round {} at seq {}", snapshot.centre, snapshot.seq),
        ServerMessage::Batch(batch) => {
            let moves = batch.moves.iter().map(|it| format!("seq {} {} to {}", it.seq, it.piece.id, it.to));
            let captures = batch.captures.iter().map(|it| format!("seq {} {} captured", it.seq, it.piece));
            let shown: Vec<_> = moves.chain(captures).take(8).collect();
            format!("a batch of {}: {}", batch.moves.len() + batch.captures.len(), shown.join(", "))
        }
        ServerMessage::Accepted { token, seq, captured: None } => format!("move {token} accepted as seq {seq}"),
        ServerMessage::Accepted { token, seq, captured: Some(id) } => {
            format!("move {token} accepted as seq {seq}, capturing {id}")
        }
        ServerMessage::Rejected { token } => format!("move {token} rejected"),
        ServerMessage::Pong => "a pong".into(),
        ServerMessage::Adoption(pieces) => format!("the adoption of {} pieces", pieces.len()),
        ServerMessage::BulkCapture { seq, pieces } => format!("the removal of {} pieces at seq {seq}", pieces.len()),
    }
}
