//! A second writer of a game's log, such as an operator's script, in the store that a scenario deploys.
//!
//! Fencing keeps one node from writing under another, so no fault of a node brings about a conflict. This does: it
//! takes the place of one move with a refund of its own, and the owner has to load the game again.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::Arc;

use parking_lot::Mutex;
use simul_kit::Host;

use super::store::ops::{Append, Batch, NodeId, Request};
use super::wire::json;
use crate::claims::Claim;
use crate::protocol::{Event, Moved, Refunded};

/// Each side's first move is untimed, and has no refund.
const UNTIMED_PLIES: u32 = 2;

/// Clones share one count, which outlives the store's process. The default never writes.
#[derive(Clone, Default)]
pub struct Intruder(Arc<Mutex<Watch>>);

#[derive(Default)]
struct Watch {
    moves_to_wait: u32,
    /// The latest batch of each node. One that comes again may be in the log already.
    latest: BTreeMap<NodeId, u64>,
}

impl Intruder {
    /// One that writes in place of the timed move of this number, counted over all games.
    pub fn at_move(number: Option<NonZeroU32>) -> Self {
        let moves_to_wait = number.map_or(0, NonZeroU32::get);
        Self(Arc::new(Mutex::new(Watch { moves_to_wait, ..Watch::default() })))
    }

    /// The write that gets in before `requests`, if its time has come.
    pub fn write_before(&self, host: &Host, requests: &[Request]) -> Option<Request> {
        let [Request::Batch(batch)] = requests else { return None };
        let mut watch = self.0.lock();
        if watch.moves_to_wait == 0 || watch.latest.get(&batch.node) >= Some(&batch.number) {
            return None;
        }
        watch.latest.insert(batch.node, batch.number);
        for append in &batch.appends {
            let Some(moved) = timed_move(append) else { continue };
            watch.moves_to_wait -= 1;
            if watch.moves_to_wait == 0 {
                Claim::Intruded { game: append.game, seq: append.first_seq }.record(host);
                return Some(refund_in_place_of(&moved, append, batch).into());
            }
        }
        None
    }
}

fn timed_move(append: &Append) -> Option<Moved> {
    match serde_json::from_str(append.events.first()?) {
        Ok(Event::MoveCommitted(moved)) if moved.ply > UNTIMED_PLIES => Some(moved),
        _ => None,
    }
}

/// It passes for the owner, or fencing would keep it out.
fn refund_in_place_of(moved: &Moved, append: &Append, batch: &Batch) -> Batch {
    let used_ms = moved.charged_ms + moved.credit_ms;
    let refund = Refunded { game_id: append.game, seq: append.first_seq, ply: moved.ply - 1, used_ms };
    Batch {
        node: batch.node,
        address: batch.address.clone(),
        number: batch.number,
        sent_us: batch.sent_us,
        appends: vec![Append { events: vec![json(&Event::ClockRefunded(refund))], ..*append }],
        ..Batch::default()
    }
}
