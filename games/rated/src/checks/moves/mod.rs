//! `one-move-per-ply`: every game has one line of play, and everyone is told the same one.
//!
//! The model is each game's log. In a simulation it is what the store claims to have committed, and clients may see
//! nothing that is not already in it. On real sockets it is what any client saw first.
//!
//! This check alone sees both ends of a move, so it also measures how long moves take to reach the other side.

mod boards;
mod line;
#[cfg(test)]
mod tests;

use rustc_hash::FxHashMap;
use simul_kit::{BotId, Check, Entry, Judge, Time};

use self::line::{Line, Sighting};
use super::ledger::{Case, Ledger, Model, game_of};
use super::{bot_of, trail};
use crate::claims::Claim;
use crate::history::{Fact, Play, Screen};
use crate::protocol::{Event, GameView, Ply, Seq};

#[derive(Default)]
pub(super) struct OneMovePerPly {
    ledger: Ledger<Game>,
}

impl Check for OneMovePerPly {
    const NAME: &'static str = "one-move-per-ply";
    const CLAUSES: &'static [&'static str] =
        &["same-move", "sent", "chosen", "legal", "no-gaps", "applied-once", "durable", "refused", "ending"];
    type Event = Fact;

    fn observe(&mut self, entry: &Entry<'_, Fact>, judge: &mut Judge<'_>) {
        judge.tell(trail::line(entry, game_of(entry.event)));
        let Some((case, game)) = self.ledger.observe(entry, judge) else { return };
        match (entry.event, bot_of(entry.actor)) {
            (Fact::Claim(claim), _) => game.claimed(case, claim, judge),
            (Fact::Play(_, play), Some(bot)) => game.played(case, bot, play, judge),
            _ => {}
        }
    }

    fn arrived(&mut self, entry: &Entry<'_, Fact>, _: &mut Judge<'_>) {
        self.ledger.arrived(entry);
    }

    fn tick(&mut self, judge: &mut Judge<'_>) {
        if self.ledger.sweep(judge) && !judge.sees_everything() {
            judge
                .left_out("the store's commits and epochs: what clients saw is compared only with what they saw later");
        }
    }
}

/// One client's hold on a game.
#[derive(Default)]
struct Viewer {
    /// The moves on its board.
    ply: Option<Ply>,
    /// Since when it has wanted each move as it comes. None while it is away by its own choice.
    attentive_since: Option<Time>,
}

struct Game {
    line: Line,
    /// The last event that the store has committed, and the epoch in which it did.
    committed: (Seq, u64),
    /// The last event that a client has seen.
    seen: Seq,
    viewers: FxHashMap<BotId, Viewer>,
}

impl Model for Game {
    fn open(case: &Case, view: Option<&GameView>, _: Time) -> Self {
        Self { line: Line::new(case, view), committed: (0, 0), seen: 0, viewers: FxHashMap::default() }
    }
}

impl Game {
    fn claimed(&mut self, case: &Case, claim: &Claim, judge: &mut Judge<'_>) {
        let (last, last_epoch) = self.committed;
        match *claim {
            Claim::Committed { ref event, epoch } => {
                let (_, seq) = event.place();
                case.verify(judge, "no-gaps", seq == last + 1, || {
                    format!("event {seq} was committed after event {last}")
                });
                case.verify(judge, "durable", epoch >= last_epoch, || {
                    format!("an owner of epoch {epoch} wrote event {seq} after epoch {last_epoch} had begun")
                });
                case.verify(judge, "ending", !self.line.has_ended(), || format!("event {seq} follows the ending"));
                self.committed = (seq, epoch);
                self.line.take_event(case, event, judge);
            }
            // A frozen owner may report, long after, what it loaded in an epoch that has passed.
            Claim::Loaded { seq, epoch, .. } if epoch > last_epoch => {
                let seen = self.seen;
                case.verify(judge, "durable", seq >= seen, || {
                    format!("a new owner went on from event {seq}, after a client had seen event {seen}")
                });
                self.committed.1 = epoch;
            }
            _ => {}
        }
    }

    fn played(&mut self, case: &Case, bot: BotId, play: &Play, judge: &mut Judge<'_>) {
        let side = case.side_of(bot);
        match (play, side) {
            (Play::Chose { ply, uci }, Some(side)) => self.line.chose(side, *ply, uci),
            (Play::Sent(request), Some(side)) => self.line.sent(side, request, judge.now()),
            (Play::Acted(action), Some(side)) => self.line.acted(side, *action),
            (Play::Refused { request, code }, Some(side)) => self.line.refused(case, side, request, *code, judge),
            (Play::Acked(ack), _) => {
                self.saw(case, bot, ack.seq, Some((ack.ply, &ack.fen)), judge);
                self.line.take_move(case, Sighting::of_ack(ack), judge);
            }
            (Play::Heard { event, .. }, _) => {
                let position =
                    if let Event::MoveCommitted(moved) = event { Some((moved.ply, &*moved.fen)) } else { None };
                self.saw(case, bot, event.place().1, position, judge);
                self.line.take_event(case, event, judge);
            }
            (Play::Viewed { view, record }, _) => {
                let (seq, seen) = (view.seq, self.seen);
                if *record {
                    case.verify(judge, "durable", seq >= seen && view.status.is_over(), || {
                        format!(
                            "the final record stops at event {seq} as {:?}, after event {seen} was seen",
                            view.status
                        )
                    });
                }
                self.saw(case, bot, seq, Some((view.ply, &view.fen)), judge);
                self.line.take_view(case, view, judge);
            }
            (Play::Applied { ply, uci }, _) => self.applied(case, bot, *ply, uci, judge),
            (Play::Rebuilt { ply }, _) => {
                let before = self.viewers.get(&bot).and_then(|viewer| viewer.ply);
                case.verify(judge, "applied-once", before <= Some(*ply), || format!("{bot} went back to move {ply}"));
                before
                    .into_iter()
                    .flat_map(|before| before + 1..=*ply)
                    .for_each(|ply| self.delivered(case, bot, ply, judge));
                self.viewers.entry(bot).or_default().ply = Some(*ply);
            }
            (Play::Synced, _) => _ = self.viewers.entry(bot).or_default().attentive_since.get_or_insert(judge.now()),
            (Play::Offline { by_choice: true }, _) => {
                self.viewers.entry(bot).and_modify(|viewer| viewer.attentive_since = None);
            }
            (Play::Left(screen), _) => {
                self.viewers.remove(&bot);
                if let Some(Screen { ply, fen, result, .. }) = screen {
                    let wrong =
                        || format!("{bot} showed {fen} and the result {result:?} after move {ply}, which never was");
                    let boards = self.line.beside(case, Some((*ply, fen)));
                    case.verify_showing(judge, "applied-once", self.line.had(*ply, fen, *result), wrong, boards);
                    if let Some(account) = self.line.account().filter(|_| case.bots.contains(&None)) {
                        judge.metrics().attest(OneMovePerPly::NAME, format_args!("game {}", case.id), account);
                    }
                }
            }
            _ => {}
        }
    }

    fn saw(&mut self, case: &Case, bot: BotId, seq: Seq, position: Option<(Ply, &str)>, judge: &mut Judge<'_>) {
        self.seen = self.seen.max(seq);
        if judge.sees_everything() {
            let (last, _) = self.committed;
            let wrong = || format!("{bot} saw event {seq} when the store had only {last}");
            case.verify_showing(judge, "durable", seq <= last, wrong, self.line.beside(case, position));
        }
    }

    fn applied(&mut self, case: &Case, bot: BotId, ply: Ply, uci: &str, judge: &mut Judge<'_>) {
        if let Some(before) = self.viewers.entry(bot).or_default().ply.replace(ply) {
            case.verify(judge, "applied-once", ply == before + 1 && self.line.uci(ply) == Some(uci), || {
                format!("{bot} applied {uci} as move {ply} to a board with {before} moves")
            });
        }
        self.delivered(case, bot, ply, judge);
    }

    /// From the mover's first attempt to another client's board, however many faults and reconnects lay between.
    fn delivered(&self, case: &Case, bot: BotId, ply: Ply, judge: &mut Judge<'_>) {
        let attentive_since = self.viewers.get(&bot).and_then(|viewer| viewer.attentive_since);
        let name = match case.side_of(bot) {
            None => "rated.spectator_delivery",
            Some(side) if side == case.mover(ply) => "rated.move_delivery",
            Some(_) => return,
        };
        let now = judge.now();
        match (self.line.sent_at(ply), attentive_since) {
            (Some(sent), Some(since)) if since <= sent => judge.metrics().latency(name, now - sent),
            // The mover is in another shard or is no bot, and has another clock.
            (None, Some(_)) if !judge.sees_everything() => judge.metrics().count(&format!("{name}.unmeasured"), 1),
            _ => {}
        }
    }
}
