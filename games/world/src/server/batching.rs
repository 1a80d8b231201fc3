//! Moves on their way to the sessions that hear them.
//!
//! Under the hub's lock a session only takes a pointer to each [`Run`] near it. Its batch is worked out when it is
//! sent, and once for all the sessions that fill up with the same moves.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use rustc_hash::FxHashMap;

use crate::protocol::{Batch, Captured, Moved, SNAPSHOT_RADIUS, ServerMessage};
use crate::rules::{Area, Effect, Seq, Square};

/// Two more than a snapshot shows, which covers a castle's rook and the victim of an en passant.
const EARSHOT: u16 = SNAPSHOT_RADIUS + 2;
/// With this many moves, a batch leaves at the end of the commit.
const BATCH_FULL: usize = 400;

/// Moves of one commit that are close together, in order.
#[derive(Debug, PartialEq, Eq)]
pub struct Run {
    /// Holds both ends of each move.
    pub bounds: Area,
    pub moves: Vec<(Seq, Effect)>,
}

impl Run {
    /// There must be a move.
    pub fn of(moves: Vec<(Seq, Effect)>) -> Arc<Self> {
        let paths = moves.iter().map(|(_, effect)| Area::from([effect.mover.from, effect.mover.to]));
        Arc::new(Self { bounds: paths.reduce(Area::hull).expect("a run has a move"), moves })
    }
}

/// Which moves a session hears.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Earshot {
    pub anchors: [Square; 2],
    /// Whether a move that only starts in earshot counts.
    pub departures: bool,
}

impl Earshot {
    pub fn hears(self, effect: &Effect) -> bool {
        let near = |square: Square| self.anchors.iter().any(|anchor| anchor.distance(square) <= EARSHOT);
        near(effect.mover.to) || (self.departures && near(effect.mover.from))
    }

    fn covers(self, Area { first, last }: Area) -> bool {
        self.anchors.iter().any(|anchor| anchor.distance(first).max(anchor.distance(last)) <= EARSHOT)
    }
}

/// What is heard of a run: all of it, or the part in an earshot.
#[derive(Debug, PartialEq, Eq)]
struct Share(Arc<Run>, Option<Earshot>);

/// The moves of a session's next batch.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Gathering {
    shares: Vec<Share>,
    count: usize,
    /// Whether moves stay in the order in which they were added, and not that of their seqs.
    as_added: bool,
}

impl Gathering {
    /// Adds the moves of a run that are in earshot, and says whether there were any.
    pub fn add(&mut self, run: &Arc<Run>, earshot: Earshot) -> bool {
        let count = match earshot.covers(run.bounds) {
            true => run.moves.len(),
            false => run.moves.iter().filter(|(_, effect)| earshot.hears(effect)).count(),
        };
        if count > 0 {
            self.shares.push(Share(run.clone(), (count < run.moves.len()).then_some(earshot)));
            self.count += count;
        }
        count > 0
    }

    /// Adds a move that was held back, and leaves it out of order.
    pub fn add_late(&mut self, seq: Seq, effect: Effect) {
        self.shares.push(Share(Run::of(vec![(seq, effect)]), None));
        self.count += 1;
        self.as_added = true;
    }

    pub fn is_full(&self) -> bool {
        self.count >= BATCH_FULL
    }
}

/// A batch that is ready to leave, for one session or several.
#[derive(Debug, PartialEq, Eq)]
pub struct Parcel {
    moves: Gathering,
    frame: OnceLock<Bytes>,
}

impl Parcel {
    pub fn of(moves: Gathering) -> Arc<Self> {
        Arc::new(Self { moves, frame: OnceLock::new() })
    }

    pub fn batch(&self) -> Batch {
        let mut batch = Batch { moves: Vec::with_capacity(self.moves.count), captures: Vec::new() };
        for Share(run, earshot) in &self.moves.shares {
            for &(seq, ref effect) in run.moves.iter().filter(|(_, effect)| earshot.is_none_or(|it| it.hears(effect))) {
                effect.steps().for_each(|step| batch.moves.push(Moved { seq, to: step.to, piece: step.piece }));
                batch.captures.extend(effect.victim.map(|(_, victim)| Captured { seq, piece: victim.id }));
            }
        }
        if !self.moves.as_added {
            // The sort is stable, so a castle's king stays before its rook.
            batch.moves.sort_by_key(|moved| moved.seq);
            batch.captures.sort_by_key(|captured| captured.seq);
        }
        batch
    }

    pub fn frame(&self) -> Bytes {
        self.frame.get_or_init(|| ServerMessage::Batch(self.batch()).frame()).clone()
    }
}

/// The parcels that one commit has filled, by their number of moves.
#[derive(Default)]
pub struct Parcels(FxHashMap<usize, Arc<Parcel>>);

impl Parcels {
    /// The last parcel of this size if it has the same moves, or else a new one.
    pub fn share(&mut self, moves: Gathering) -> Arc<Parcel> {
        if let Some(same) = self.0.get(&moves.count).filter(|parcel| parcel.moves == moves) {
            return same.clone();
        }
        self.0.entry(moves.count).insert_entry(Parcel::of(moves)).get().clone()
    }
}
