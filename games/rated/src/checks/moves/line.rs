//! One game's moves and ending, and what its players asked for.
//!
//! The rules here are the engine's and not the server's, so that a fault in either move generator shows.

use simul_engine::{Move, Position, Side, Square, Variant};
use simul_kit::{Actor, Judge, Slots, Violation};

use super::boards::board;
use super::log::digest;
use super::offers::Offers;
use crate::checks::ledger::Case;
use crate::checks::words;
use crate::protocol::{Action, Clocks, Color, Ended, Event, GameResult, GameView, MoveAck, Ply, Termination};

/// What one message says of a move.
pub(super) struct Sighting<'a> {
    /// The number of moves made, this one included.
    ply: Ply,
    uci: &'a String,
    id: Option<&'a str>,
    after: Option<(&'a str, Clocks)>,
}

impl<'a> Sighting<'a> {
    pub(super) fn of_ack(ack: &'a MoveAck) -> Self {
        Self { ply: ack.ply, uci: &ack.uci, id: None, after: Some((&ack.fen, ack.clocks)) }
    }
}

/// The game after a move.
struct Played {
    /// A digest of the pieces and the side to move, as a FEN has them.
    placement: u64,
    hash: u64,
    clocks: Option<Clocks>,
}

pub(super) struct Line {
    /// The moves, who asked for them, and how far each client has applied them.
    pub moves: Slots<String>,
    pub offers: Offers,
    /// None if the game began from a position that the rules do not allow.
    position: Option<Position>,
    first_hash: Option<u64>,
    played: Vec<Played>,
    ending: Option<(GameResult, Termination)>,
    actions: Vec<(Color, Action)>,
    /// The moves that were made before any client of this run looked.
    unwitnessed: Ply,
}

impl Line {
    pub(super) fn new(case: &Case, view: Option<&GameView>) -> Self {
        let (played, actions) = Default::default();
        let unwitnessed = view.map_or(0, |view| view.ply);
        let moves = Slots::new(format_args!("game {}", case.id), unwitnessed);
        let (position, offers) = (first_position(case), Offers::new(view.is_none()));
        let first_hash = position.as_ref().map(Position::hash);
        Self { moves, offers, position, first_hash, played, ending: None, actions, unwitnessed }
    }

    pub(super) fn has_ended(&self) -> bool {
        self.ending.is_some()
    }

    fn len(&self) -> Ply {
        self.played.len() as Ply
    }

    fn get(&self, ply: Ply) -> Option<&Played> {
        self.played.get(ply.checked_sub(1)? as usize)
    }

    fn fen(&self, case: &Case) -> String {
        self.position.as_ref().map_or_else(|| format!("{}, which is impossible", case.start), Position::fen)
    }

    /// An ended game in a few words, which differ for any other line of play.
    pub(super) fn account(&self) -> Option<String> {
        let digest = self.played.iter().fold(0_u64, |digest, played| digest.rotate_left(7) ^ played.hash);
        Some(format!("{} after {} moves ({digest:016x})", words::ending(self.ending?), self.len()))
    }

    /// Whether the game ever stood like this.
    pub(super) fn had(&self, ply: Ply, fen: &str, result: Option<GameResult>) -> bool {
        let ended_so = result.is_none() || (result == self.ending.map(|ending| ending.0) && ply == self.len());
        ended_so && (ply == 0 || self.get(ply).is_some_and(|played| played.placement == digest(placement(fen))))
    }

    /// Adds a position that a client was shown after so many moves, beside the game's own after as many as it has.
    pub(super) fn beside(&self, case: &Case, shown: Option<(Ply, &str)>) -> impl FnOnce(Violation) -> Violation {
        move |violation| {
            let Some((ply, fen)) = shown else { return violation };
            let logged = ply.min(self.len());
            let truth = self.fen_after(case, logged);
            let seen = board(format!("As a client saw it after move {ply}"), fen);
            violation.boards(seen, board(format!("As the game stood after move {logged}"), &truth))
        }
    }

    fn fen_after(&self, case: &Case, ply: Ply) -> String {
        self.position_after(case, ply).map_or_else(|| self.fen(case), |position| position.fen())
    }

    fn position_after(&self, case: &Case, ply: Ply) -> Option<Position> {
        let mut position = first_position(case)?;
        (1..=ply).try_for_each(|ply| position.play(parse(self.moves.get(ply)?)?).ok())?;
        Some(position)
    }

    /// Whether `uci` is legal after `ply` moves, if the game is known to have had so many.
    pub(super) fn allows(&self, case: &Case, ply: Ply, uci: &str) -> Option<bool> {
        self.position_after(case, ply).map(|position| parse(uci).is_some_and(|chosen| position.is_legal(chosen)))
    }

    pub(super) fn may_claim_draw(&self, case: &Case, ply: Ply) -> Option<bool> {
        self.position_after(case, ply).map(|position| position.quiet_plies() >= 100 || self.stood(&position, ply) >= 3)
    }

    /// How often `position` came up in the first `ply` moves.
    fn stood(&self, position: &Position, ply: Ply) -> usize {
        let hashes = self.played.iter().take(ply as usize).map(|played| played.hash).chain(self.first_hash);
        hashes.filter(|hash| *hash == position.hash()).count()
    }

    pub(super) fn acted(&mut self, side: Color, action: Action) {
        if !self.actions.contains(&(side, action)) {
            self.actions.push((side, action));
        }
    }

    fn asked(&self, case: &Case, side: Color, action: Action) -> bool {
        case.bot(side).is_none() || self.unwitnessed > 0 || self.actions.contains(&(side, action))
    }

    /// Judges a committed event that makes, declines or accepts an offer of a draw.
    pub(super) fn take_offer(&mut self, case: &Case, event: &Event, judge: &mut Judge<'_>) {
        let is_right = match event {
            Event::DrawOffered(note) => self.offers.make(case, note) && self.asked(case, note.by, Action::OfferDraw),
            Event::DrawDeclined(note) => {
                self.offers.decline(case, note) && self.asked(case, note.by, Action::DeclineDraw)
            }
            Event::GameOver(Ended { termination: Termination::Agreement, seq, ply, by, .. }) => {
                by.is_some_and(|by| self.offers.standing(case, *seq, *ply) == Some(!by))
            }
            _ => return,
        };
        case.verify(judge, "offer", is_right, || format!("the offers and requests so far do not allow {event}"));
    }

    pub(super) fn take_event(&mut self, case: &Case, event: &Event, judge: &mut Judge<'_>) {
        match event {
            Event::MoveCommitted(moved) => {
                let (id, after) = (Some(moved.client_move_id.as_str()), Some((moved.fen.as_str(), moved.clocks)));
                self.take_move(case, Sighting { ply: moved.ply, uci: &moved.uci, id, after }, judge);
                if let Some(position) = self.position.as_ref().filter(|_| moved.ply == self.len()) {
                    case.verify(judge, "legal", moved.check == position.in_check(), || {
                        format!("move {} is wrong about whether it gives check in {}", moved.ply, moved.fen)
                    });
                }
            }
            Event::GameOver(Ended { ply, result, termination, .. }) => {
                self.take_ending(case, *ply, (*result, *termination), judge);
            }
            Event::DrawOffered(_) | Event::DrawDeclined(_) | Event::ClockRefunded(_) => {}
        }
    }

    pub(super) fn take_view(&mut self, case: &Case, view: &GameView, judge: &mut Judge<'_>) {
        for (uci, ply) in view.moves.iter().zip(1..) {
            // One judgement stands for all the moves of a view that agree.
            if self.moves.get(ply) != Some(uci) {
                self.take_move(case, Sighting { ply, uci, id: None, after: None }, judge);
            }
        }
        let agrees = view.moves.len() == view.ply as usize && self.had(view.ply, &view.fen, None);
        let wrong = || format!("a view with {} moves has ply {} and {}", view.moves.len(), view.ply, view.fen);
        let boards = self.beside(case, Some((view.ply, &view.fen)));
        case.verify_showing(judge, "same-move", agrees && [view.white, view.black] == case.players, wrong, boards);
        if view.status.is_over() {
            self.take_ending(case, view.ply, (view.result, view.termination), judge);
        } else if self.offers.are_all_known {
            let (shown, standing) = (view.draw_offer, self.offers.standing(case, view.seq, view.ply));
            case.verify(judge, "offer", shown == standing, || {
                let [shown, standing] = [shown, standing].map(|side| words::or(side, "nobody"));
                format!("a view after event {} has the offer of {shown}, and the log that of {standing}", view.seq)
            });
        }
    }

    pub(super) fn take_move(&mut self, case: &Case, sighting: Sighting<'_>, judge: &mut Judge<'_>) {
        let Sighting { ply, uci, id, after } = sighting;
        if ply == self.len() + 1 && !self.extend(case, ply, uci, judge) {
            return;
        }
        let author = case.bot(case.mover(ply.saturating_sub(1))).map(Actor::Bot);
        let broken = self.moves.seen(author.as_ref(), ply, uci, id, judge).or_else(|| {
            let ((fen, clocks), played) = (after?, &mut self.played[ply as usize - 1]);
            let first_clocks = *played.clocks.get_or_insert(clocks);
            ((played.placement, first_clocks) != (digest(placement(fen)), clocks)).then(|| {
                let first_fen = self.fen_after(case, ply);
                let first = placement(&first_fen);
                let wrong =
                    format!("move {ply}, {uci}, leaves {first} and {first_clocks}, and also {fen} and {clocks}");
                Violation::new("same-move", format_args!("game {}", case.id), wrong)
            })
        });
        case.report(judge, broken.map(self.beside(case, after.map(|(fen, _)| (ply, fen)))));
    }

    /// Plays the next move on the check's own board, if it is legal.
    fn extend(&mut self, case: &Case, ply: Ply, uci: &str, judge: &mut Judge<'_>) -> bool {
        case.verify(judge, "ending", self.ending.is_none(), || format!("move {ply}, {uci}, follows the ending"));
        let after = self.position.as_mut().and_then(|position| position.play(parse(uci)?).ok().map(|()| &*position));
        let after = after.map(|position| (digest(placement(&position.fen())), position.hash()));
        case.verify(judge, "legal", after.is_some(), || format!("{uci} is not legal in {}", self.fen(case)));
        let Some((placement, hash)) = after else { return false };
        self.played.push(Played { placement, hash, clocks: None });
        true
    }

    fn take_ending(&mut self, case: &Case, ply: Ply, ending: (GameResult, Termination), judge: &mut Judge<'_>) {
        let is_new = self.ending.is_none();
        let (first, moves) = (*self.ending.get_or_insert(ending), self.len());
        case.verify(judge, "ending", first == ending && ply == moves, || {
            let [first, ending] = [first, ending].map(words::ending);
            format!("the game ended as {first} after move {moves}, and also as {ending} after move {ply}")
        });
        if is_new {
            case.verify(judge, "ending", self.has_grounds(case, ending), || {
                format!("nothing that the players did leads to {} in {}", words::ending(ending), self.fen(case))
            });
        }
    }

    /// Whether the position or a player's request bears an ending out. Time is for `clock-fairness` to judge.
    fn has_grounds(&self, case: &Case, (result, termination): (GameResult, Termination)) -> bool {
        let Some(position) = &self.position else { return false };
        let mover = case.mover(self.len());
        let loser = match result {
            GameResult::WhiteWins => Some(Color::Black),
            GameResult::BlackWins => Some(Color::White),
            GameResult::Draw | GameResult::Undecided => None,
        };
        let asked = |side, action| self.asked(case, side, action);
        let either = |action| asked(Color::White, action) || asked(Color::Black, action);
        let agreed = |side| asked(side, Action::OfferDraw) || asked(side, Action::AcceptDraw);
        let stood = self.stood(position, self.len());
        let (is_stuck, drawn) = (position.legal_moves().is_empty(), result == GameResult::Draw);
        let has_force = |color: Color| {
            let side = if color == Color::White { Side::White } else { Side::Black };
            let mut pieces = (0..64).filter_map(|tile| position.piece_at(Square { file: tile % 8, rank: tile / 8 }));
            pieces.any(|(owner, letter)| owner == side && matches!(letter, 'p' | 'r' | 'q'))
        };
        match termination {
            _ if is_stuck && !position.in_check() => drawn,
            _ if is_stuck => termination == Termination::Checkmate && loser == Some(mover),
            Termination::Ongoing | Termination::Checkmate | Termination::Stalemate => false,
            Termination::Resignation => loser.is_some_and(|loser| asked(loser, Action::Resign)),
            Termination::Timeout => loser == Some(mover),
            Termination::TimeoutVsInsufficientMaterial => drawn && !has_force(!mover),
            Termination::Abandonment => loser.is_some_and(|loser| asked(!loser, Action::ClaimWin)),
            Termination::AbandonmentVsInsufficientMaterial => drawn && either(Action::ClaimWin),
            Termination::InsufficientMaterial => drawn && !has_force(mover) && !has_force(!mover),
            Termination::ThreefoldRepetition => drawn && stood >= 3 && either(Action::ClaimDraw),
            Termination::FivefoldRepetition => drawn && stood >= 5,
            Termination::FiftyMoves => drawn && position.quiet_plies() >= 100 && either(Action::ClaimDraw),
            Termination::SeventyfiveMoves => drawn && position.quiet_plies() >= 150,
            Termination::Agreement => drawn && agreed(Color::White) && agreed(Color::Black),
            Termination::Aborted => result == GameResult::Undecided && self.len() < 2 && either(Action::Abort),
            Termination::NoShow => result == GameResult::Undecided && self.len() < 2,
        }
    }
}

fn first_position(case: &Case) -> Option<Position> {
    Variant::standard().position(&case.start.to_string()).ok()
}

/// Two spellings must not stand for one move.
fn parse(uci: &str) -> Option<Move> {
    uci.parse().ok().filter(|_| !uci.contains(char::is_uppercase))
}

/// The first two fields of a FEN. Writers differ on the rest.
fn placement(fen: &str) -> &str {
    fen.match_indices(' ').nth(1).map_or(fen, |(end, _)| &fen[..end])
}
