//! `one-move-per-ply`: every game has one line of play, and everyone is told the same one.
//!
//! The model is each game's log. With claims it is what the store claims to have committed, and clients may see
//! nothing that is not already in it. Without them it is what any client saw first. Its moves are
//! kept in [`Slots`](simul_kit::Slots), and what is particular to chess and to the store is added here.
//!
//! This check alone sees both ends of a move, so it also measures how long moves take to reach the other side.

mod answers;
mod boards;
mod clients;
mod line;
mod log;
mod offers;
mod stream;
#[cfg(test)]
mod tests;

use rustc_hash::FxHashMap;
use simul_kit::{Actor, BotId, Check, Entry, Judge, Time};

use self::answers::Hearing;
use self::clients::Client;
use self::line::{Line, Sighting};
use self::log::Log;
use super::ledger::{Case, Ledger, Model, Trails, game_of};
use super::trail;
use super::words::or;
use crate::claims::Claim;
use crate::history::{Export, Fact, Play, Screen};
use crate::protocol::{Action, Code, Event, GameView, MoveRequest, Ply, Seq};

#[derive(Default)]
pub(super) struct OneMovePerPly {
    ledger: Ledger<Game>,
}

impl OneMovePerPly {
    pub(super) fn sharing(trails: &Trails) -> Self {
        Self { ledger: Ledger::sharing(trails) }
    }
}

impl Check for OneMovePerPly {
    const NAME: &'static str = "one-move-per-ply";
    const CLAUSES: &'static [&'static str] = &[
        "same-move",
        "sent",
        "chosen",
        "legal",
        "no-gaps",
        "applied-once",
        "durable",
        "refused",
        "ending",
        "answer",
        "offer",
        "same-event",
        "state",
        "in-order",
        "screen",
        "premove",
    ];
    const PROMISE: &'static str = "Every game has one line of play, and everyone is told the same one.";
    const PROMISES: &'static [(&'static str, &'static str)] = &[
        ("same-move", "Everyone who is told of a move is told the same move and the same position."),
        ("sent", "Each move in a game was sent by the side whose turn it was."),
        ("chosen", "Each move in a game is the one that its player chose for that turn."),
        ("legal", "Each move in a game is legal."),
        ("no-gaps", "Each event of a game follows the one before it: none is skipped, and none is written over."),
        ("applied-once", "A client applies each move once, in order, and ends on a position that the game had."),
        ("durable", "What anyone has seen of a game is in the store, and only the game's present owner adds to it."),
        ("refused", "A move that was refused is not in the game, and one that is in the game was not refused."),
        ("ending", "A game has one ending, for a reason that holds, and nothing follows it."),
        ("answer", "A request is refused only for a reason that holds, and one that is granted takes effect."),
        ("offer", "An offer of a draw was asked for, and stands until it is declined or the other side moves."),
        ("same-event", "Each event names the right side and ply, and reaches clients exactly as it was committed."),
        ("state", "Each view, acknowledgement and clock reading agrees with the game's log."),
        ("in-order", "A socket is sent each event once and in order."),
        ("screen", "A client shows the clock, the offer and the result that follow from what it was sent."),
        ("premove", "A premove that is legal when its turn comes is played at once."),
    ];
    const NEEDS: &'static str = "a game in which a move is made";
    type Event = Fact;

    fn observe(&mut self, entry: &Entry<'_, Fact>, judge: &mut Judge<'_>) {
        judge.tell(trail::line(entry, game_of(entry.event)));
        let Some((case, game)) = self.ledger.observe(entry, judge) else { return };
        match (entry.event, entry.actor.bot()) {
            (Fact::Claim(claim), _) => game.claimed(case, claim, judge),
            (Fact::Play(_, play), Some(bot)) => {
                game.played(case, bot, play, judge);
                game.compare_with_log(case, bot, play, judge);
                game.follow_choices(case, bot, play, judge);
                game.follow_stream(case, bot, play, judge);
            }
            _ => {}
        }
    }

    fn arrived(&mut self, entry: &Entry<'_, Fact>, _: &mut Judge<'_>) {
        self.ledger.arrived(entry);
    }

    fn tick(&mut self, judge: &mut Judge<'_>) {
        if self.ledger.sweep(judge) && !judge.sees_claims() {
            judge
                .left_out("the store's commits and epochs, offers of a draw, same-event, state and screen: what clients saw is compared only with what they saw later");
        }
    }
}

struct Game {
    line: Line,
    /// The last event that the store has committed, and the epoch in which it did.
    committed: (Seq, u64),
    /// The last event that a client has seen.
    seen: Seq,
    /// Since when each client has wanted each move as it comes. It is absent while away by its own choice.
    attentive: FxHashMap<BotId, Time>,
    /// Only with claims.
    log: Option<Log>,
    clients: FxHashMap<BotId, Client>,
}

impl Model for Game {
    const READS_SCREENS: bool = true;

    fn open(case: &Case, view: Option<&GameView>, _: Time) -> Self {
        Self {
            line: Line::new(case, view),
            committed: (0, 0),
            seen: 0,
            attentive: FxHashMap::default(),
            log: None,
            clients: FxHashMap::default(),
        }
    }
}

impl Game {
    fn claimed(&mut self, case: &Case, claim: &Claim, judge: &mut Judge<'_>) {
        let (last, last_epoch) = self.committed;
        match *claim {
            Claim::Started { rated, .. } => self.log = Some(Log::new(case, rated)),
            Claim::Committed { ref event, epoch } => {
                let (_, seq) = event.place();
                case.verify(judge, "no-gaps", seq == last + 1, || {
                    case.with_its_writer(format!("event {seq} was committed after event {last}"))
                });
                case.verify(judge, "durable", epoch >= last_epoch, || {
                    let wrong =
                        format!("an owner of epoch {epoch} wrote event {seq} after epoch {last_epoch} had begun");
                    case.with_its_writer(wrong)
                });
                case.verify(judge, "ending", !self.line.has_ended(), || format!("event {seq} follows the ending"));
                self.committed = (seq, epoch);
                self.line.take_offer(case, event, judge);
                self.line.take_event(case, event, judge);
                self.log.iter_mut().for_each(|log| log.commit(case, event, judge));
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
        let (side, author) = (case.side_of(bot), &Actor::Bot(bot));
        match (play, side) {
            (Play::Chose { ply, uci }, Some(_)) => self.line.moves.chose(author, ply + 1, uci),
            (Play::Sent(MoveRequest { ply, uci, client_move_id, claim_draw, .. }), Some(side)) => {
                if *claim_draw {
                    self.line.acted(side, Action::ClaimDraw);
                }
                self.line.moves.sent(author, ply + 1, uci, Some(client_move_id), judge.now());
            }
            (Play::Acted(action), Some(side)) => self.line.acted(side, *action),
            (
                &Play::Refused { request: ref request @ MoveRequest { ply, ref uci, .. }, code, standing },
                Some(side),
            ) => {
                let broken = self.line.moves.refused(author, ply + 1, uci, code, judge);
                case.report(judge, broken);
                if code.is_by_the_rules() {
                    let is_right = Hearing { case, line: &self.line, side, standing }.may_refuse_move(request, code);
                    case.verify(judge, "answer", is_right, || {
                        format!("{uci} as move {} was refused as {code}, with {}", ply + 1, or(standing, "no game"))
                    });
                }
            }
            (&Play::Ruled { request, refusal, standing }, Some(side)) if refusal.is_none_or(Code::is_by_the_rules) => {
                let hearing = Hearing { case, line: &self.line, side, standing };
                let (is_right, answer) = match refusal {
                    Some(code) => (hearing.may_refuse_action(request, code), format!("refused as {code}")),
                    None => (hearing.may_grant(request), "granted".into()),
                };
                case.verify(judge, "answer", is_right, || {
                    format!("{side}'s {request} was {answer}, with {}", or(standing, "no game"))
                });
            }
            (Play::Exported(export), _) => {
                let is_whole = |Export { ply, fen, result }: &Export| self.line.had(*ply, fen, Some(*result));
                case.verify(judge, "durable", export.as_ref().is_some_and(is_whole), || {
                    format!("the stored game is {}, and not the one that was played", or(export.as_ref(), "unreadable"))
                });
            }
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
                        format!("the final record stops at event {seq} as {}, after event {seen} was seen", view.status)
                    });
                }
                self.saw(case, bot, seq, Some((view.ply, &view.fen)), judge);
                self.line.take_view(case, view, judge);
            }
            (Play::Applied { ply, uci }, _) => {
                let broken = self.line.moves.applied(bot, *ply, uci, judge);
                case.report(judge, broken);
                self.delivered(case, bot, *ply, judge);
            }
            (Play::Rebuilt { ply }, _) => {
                let missed = self.line.moves.reached(bot).into_iter().flat_map(|before| before + 1..=*ply);
                missed.for_each(|ply| self.delivered(case, bot, ply, judge));
                let broken = self.line.moves.rebuilt(bot, *ply, judge);
                case.report(judge, broken);
            }
            (Play::Synced, _) => _ = self.attentive.entry(bot).or_insert(judge.now()),
            (Play::Offline { by_choice: true }, _) => _ = self.attentive.remove(&bot),
            (Play::Left(screen), _) => {
                self.attentive.remove(&bot);
                self.line.moves.left(bot);
                if let Some(Screen { ply, fen, result, .. }) = screen {
                    let shown = or(*result, "none");
                    let wrong =
                        || format!("{bot} showed {fen} and the result {shown} after move {ply}, which never was");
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
        if judge.sees_claims() {
            let (last, _) = self.committed;
            let wrong = || format!("{bot} saw event {seq} when the store had only {last}");
            case.verify_showing(judge, "durable", seq <= last, wrong, self.line.beside(case, position));
        }
    }

    /// From the mover's first attempt to another client's board, however many faults and reconnects lay between.
    fn delivered(&self, case: &Case, bot: BotId, ply: Ply, judge: &mut Judge<'_>) {
        let attentive_since = self.attentive.get(&bot).copied();
        let name = match case.side_of(bot) {
            None => "rated.spectator_delivery",
            Some(side) if side == case.mover(ply) => "rated.move_delivery",
            Some(_) => return,
        };
        let now = judge.now();
        match (self.line.moves.sent_at(ply), attentive_since) {
            (Some(sent), Some(since)) if since <= sent => judge.metrics().latency(name, now - sent),
            // The mover is in another shard or is no bot, and has another clock.
            (None, Some(_)) if !judge.sees_claims() => judge.metrics().count(&format!("{name}.unmeasured"), 1),
            _ => {}
        }
    }
}
