//! The check's own world: what every square has held lately, and the entries that made it so.

use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

use rustc_hash::FxHashMap;
use simul_kit::Time;

use super::referee::{self, Ruling};
use crate::history::Action;
use crate::rules::{Area, Colour, CrossBoard, Piece, Seq, Square};

/// How far back the model remembers. No connection survives so long a silence.
pub const MEMORY: Duration = Duration::from_secs(120);
const TILE_SIDE: u16 = 16;

/// What a square held from one entry on.
#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub seq: Seq,
    pub since: Time,
    pub piece: Option<Piece>,
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: from seq {} the square holds {}", self.since, self.seq, Held(self.piece))
    }
}

/// The contents of a square, for a person to read.
pub struct Held(pub Option<Piece>);

impl fmt::Display for Held {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(piece) => write!(f, "{piece} ({} moves, {} captures)", piece.moves, piece.captures),
            None => f.write_str("nothing"),
        }
    }
}

#[derive(Debug)]
pub struct Committed {
    pub at: Time,
    pub action: Action,
    pub ruling: Ruling,
}

pub struct Model {
    cross_board: CrossBoard,
    seq: Seq,
    /// The latest entries, ending with `seq`.
    entries: VecDeque<Committed>,
    /// Oldest first, for each square that has ever changed.
    values: FxHashMap<Square, Vec<Value>>,
    tiles: FxHashMap<(u16, u16), Vec<Square>>,
}

impl Model {
    pub fn new(cross_board: CrossBoard) -> Self {
        Self {
            cross_board,
            seq: 1,
            entries: VecDeque::new(),
            values: FxHashMap::default(),
            tiles: FxHashMap::default(),
        }
    }

    pub fn seq(&self) -> Seq {
        self.seq
    }

    /// The earliest seq at which it can still say what the squares held.
    pub fn remembers_from(&self) -> Seq {
        self.seq - self.entries.len() as u64
    }

    pub fn entry(&self, seq: Seq) -> Option<&Committed> {
        self.entries.get(usize::try_from(seq.checked_sub(self.remembers_from() + 1)?).ok()?)
    }

    /// Gives the action the next seq. An illegal one takes its seq and changes nothing.
    pub fn commit(&mut self, action: Action, now: Time) -> Result<&Ruling, &'static str> {
        let ruled = self.rule(action);
        let ruling = ruled.clone().unwrap_or_default();
        self.seq += 1;
        // A square that is both emptied and landed on was never empty.
        let emptied = ruling.emptied.iter().filter(|square| ruling.landed.iter().all(|(to, _)| to != *square));
        emptied.for_each(|square| self.write(*square, None, now));
        ruling.landed.iter().for_each(|(square, piece)| self.write(*square, Some(*piece), now));
        while self.entries.pop_front_if(|entry| now - entry.at > MEMORY).is_some() {}
        self.entries.push_back(Committed { at: now, action, ruling });
        ruled.map(|_| &self.entries[self.entries.len() - 1].ruling)
    }

    pub fn rule(&self, action: Action) -> Result<Ruling, &'static str> {
        let at = |square| self.as_of(square, self.seq);
        let on_board = |square: Square, only: Option<Colour>| {
            let pieces = square.board().squares().filter_map(move |square| Some((square, at(square)?)));
            pieces.filter(move |(_, piece)| only.is_none_or(|colour| colour == piece.colour))
        };
        match action {
            Action::Move(colour, request) => referee::rule(&at, colour, request, self.cross_board),
            Action::Adopt(square, only) => {
                let landed = on_board(square, only).map(|(square, piece)| (square, piece.adopted())).collect();
                Ok(Ruling { landed, ..Ruling::default() })
            }
            Action::Remove(square, only) => {
                let (emptied, taken) = on_board(square, only).unzip();
                Ok(Ruling { emptied, taken, landed: Vec::new() })
            }
        }
    }

    fn write(&mut self, square: Square, piece: Option<Piece>, now: Time) {
        let values = self.values.entry(square).or_insert_with(|| {
            self.tiles.entry(square.tile(TILE_SIDE)).or_default().push(square);
            vec![Value { seq: 1, since: Time::ZERO, piece: Piece::starting_on(square) }]
        });
        let forgotten = values.partition_point(|value| now - value.since > MEMORY).saturating_sub(1);
        values.drain(..forgotten);
        values.push(Value { seq: self.seq, since: now, piece });
    }

    pub fn as_of(&self, square: Square, seq: Seq) -> Option<Piece> {
        let value = self.values.get(&square).and_then(|values| values.iter().rfind(|value| value.seq <= seq));
        value.map_or_else(|| Piece::starting_on(square), |value| value.piece)
    }

    /// Every value that a square has had at or after `time`, latest first.
    pub fn since(&self, square: Square, time: Time) -> impl Iterator<Item = Value> {
        let values = self.values.get(&square).map_or(&[][..], Vec::as_slice);
        let first = values.partition_point(|value| value.since <= time).saturating_sub(1);
        let fresh = values.is_empty().then(|| Value { seq: 1, since: Time::ZERO, piece: Piece::starting_on(square) });
        values[first..].iter().rev().copied().chain(fresh)
    }

    /// The squares of an area that either the model or `others` says have changed.
    pub fn changed(&self, area: Area, others: impl Iterator<Item = Square>) -> Vec<Square> {
        let own = area.tiles(TILE_SIDE).filter_map(|tile| self.tiles.get(&tile)).flatten().copied();
        own.chain(others.filter(|square| !self.values.contains_key(square))).filter(|it| area.contains(*it)).collect()
    }
}
