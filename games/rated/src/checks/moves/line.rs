//! One game's moves and ending, and what its players asked for.

use cozy_chess::util::{display_uci_move, parse_uci_move};
use cozy_chess::{Board, Piece};
use simul_kit::{Judge, Time, Violation};

use super::boards::board;
use crate::checks::ledger::Case;
use crate::protocol::{
    Action, Clocks, Code, Color, Ended, Event, GameResult, GameView, MoveAck, MoveRequest, Ply, Termination,
};

/// What one message says of a move.
pub(super) struct Sighting<'a> {
    /// The number of moves made, this one included.
    ply: Ply,
    uci: &'a str,
    id: Option<&'a str>,
    after: Option<(&'a str, Clocks)>,
}

impl<'a> Sighting<'a> {
    pub(super) fn of_ack(ack: &'a MoveAck) -> Self {
        Self { ply: ack.ply, uci: &ack.uci, id: None, after: Some((&ack.fen, ack.clocks)) }
    }
}

struct Played {
    uci: String,
    /// The pieces and the side to move afterwards, as a FEN has them.
    placement: String,
    hash: u64,
    clocks: Option<Clocks>,
    sent_at: Option<Time>,
}

/// A move that a player wanted or sent, for the ply before it.
struct Wish {
    side: Color,
    ply: Ply,
    uci: String,
    chosen: bool,
    sent_at: Option<Time>,
    ids: Vec<String>,
    refused: Option<Code>,
}

pub(super) struct Line {
    board: Board,
    played: Vec<Played>,
    ending: Option<(GameResult, Termination)>,
    /// Only those for plies still to be played.
    wishes: Vec<Wish>,
    actions: Vec<(Color, Action)>,
    /// The moves that were made before any client of this run looked.
    unwitnessed: Ply,
}

impl Line {
    pub(super) fn new(case: &Case, view: Option<&GameView>) -> Self {
        let (played, wishes, actions) = Default::default();
        let unwitnessed = view.map_or(0, |view| view.ply);
        Self { board: case.start.clone(), played, ending: None, wishes, actions, unwitnessed }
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

    pub(super) fn uci(&self, ply: Ply) -> Option<&str> {
        self.get(ply).map(|played| played.uci.as_str())
    }

    pub(super) fn sent_at(&self, ply: Ply) -> Option<Time> {
        self.get(ply)?.sent_at
    }

    /// An ended game in a few words, which differ for any other line of play.
    pub(super) fn account(&self) -> Option<String> {
        let digest = self.played.iter().fold(0_u64, |digest, played| digest.rotate_left(7) ^ played.hash);
        Some(format!("{:?} after {} moves ({digest:016x})", self.ending?, self.len()))
    }

    /// Whether the game ever stood like this.
    pub(super) fn had(&self, ply: Ply, fen: &str, result: Option<GameResult>) -> bool {
        let ended_so = result.is_none() || (result == self.ending.map(|ending| ending.0) && ply == self.len());
        ended_so && (ply == 0 || self.get(ply).is_some_and(|played| played.placement == placement(fen)))
    }

    /// Adds a position that a client was shown after so many moves, beside the game's own after as many as it has.
    pub(super) fn beside(&self, case: &Case, shown: Option<(Ply, &str)>) -> impl FnOnce(Violation) -> Violation {
        move |violation| {
            let Some((ply, fen)) = shown else { return violation };
            let logged = ply.min(self.len());
            let truth = self.get(logged).map_or_else(|| case.start.to_string(), |played| played.placement.clone());
            let seen = board(format!("As a client saw it after move {ply}"), fen);
            violation.boards(seen, board(format!("As the game stood after move {logged}"), &truth))
        }
    }

    fn wish(&mut self, side: Color, ply: Ply, uci: &str) -> Option<&mut Wish> {
        if ply < self.len() {
            return None;
        }
        let known = self.wishes.iter().position(|wish| (wish.side, wish.ply, wish.uci.as_str()) == (side, ply, uci));
        let index = known.unwrap_or_else(|| {
            let uci = uci.to_owned();
            self.wishes.push(Wish { side, ply, uci, chosen: false, sent_at: None, ids: Vec::new(), refused: None });
            self.wishes.len() - 1
        });
        self.wishes.get_mut(index)
    }

    pub(super) fn chose(&mut self, side: Color, ply: Ply, uci: &str) {
        self.wish(side, ply, uci).into_iter().for_each(|wish| wish.chosen = true);
    }

    pub(super) fn sent(&mut self, side: Color, request: &MoveRequest, now: Time) {
        if request.claim_draw {
            self.acted(side, Action::ClaimDraw);
        }
        if let Some(wish) = self.wish(side, request.ply, &request.uci) {
            wish.sent_at.get_or_insert(now);
            if !wish.ids.contains(&request.client_move_id) {
                wish.ids.push(request.client_move_id.clone());
            }
        }
    }

    pub(super) fn acted(&mut self, side: Color, action: Action) {
        if !self.actions.contains(&(side, action)) {
            self.actions.push((side, action));
        }
    }

    pub(super) fn refused(
        &mut self,
        case: &Case,
        side: Color,
        request: &MoveRequest,
        code: Code,
        judge: &mut Judge<'_>,
    ) {
        let MoveRequest { ply, uci, .. } = request;
        let stands = case.mover(*ply) == side && self.uci(ply + 1) == Some(uci);
        case.verify(judge, "refused", !stands, || format!("{uci} is move {}, and was refused as {code:?}", ply + 1));
        self.wish(side, *ply, uci).into_iter().for_each(|wish| wish.refused = Some(code));
    }

    pub(super) fn take_event(&mut self, case: &Case, event: &Event, judge: &mut Judge<'_>) {
        match event {
            Event::MoveCommitted(moved) => {
                let (id, after) = (Some(moved.client_move_id.as_str()), Some((moved.fen.as_str(), moved.clocks)));
                self.take_move(case, Sighting { ply: moved.ply, uci: &moved.uci, id, after }, judge);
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
            if self.uci(ply) != Some(uci) {
                self.take_move(case, Sighting { ply, uci, id: None, after: None }, judge);
            }
        }
        let agrees = view.moves.len() == view.ply as usize && self.had(view.ply, &view.fen, None);
        let wrong = || format!("a view with {} moves has ply {} and {}", view.moves.len(), view.ply, view.fen);
        let boards = self.beside(case, Some((view.ply, &view.fen)));
        case.verify_showing(judge, "same-move", agrees && [view.white, view.black] == case.players, wrong, boards);
        if view.status.is_over() {
            self.take_ending(case, view.ply, (view.result, view.termination), judge);
        }
    }

    pub(super) fn take_move(&mut self, case: &Case, sighting: Sighting<'_>, judge: &mut Judge<'_>) {
        let Sighting { ply, uci, after, .. } = sighting;
        if ply > self.len() {
            self.extend(case, &sighting, judge);
        }
        let Some(played) = ply.checked_sub(1).and_then(|index| self.played.get_mut(index as usize)) else { return };
        let same_after = after.is_none_or(|(fen, clocks)| {
            played.placement == placement(fen) && *played.clocks.get_or_insert(clocks) == clocks
        });
        let Played { uci: first, placement, clocks, .. } = &self.played[ply as usize - 1];
        let wrong = || format!("move {ply} is {first} with {placement} and {clocks:?}, and also {uci} with {after:?}");
        let boards = self.beside(case, after.map(|(fen, _)| (ply, fen)));
        case.verify_showing(judge, "same-move", first == uci && same_after, wrong, boards);
    }

    fn extend(&mut self, case: &Case, &Sighting { ply, uci, id, .. }: &Sighting<'_>, judge: &mut Judge<'_>) {
        let (before, side) = (self.len(), case.mover(self.len()));
        case.verify(judge, "no-gaps", ply == before + 1, || format!("move {ply} came after move {before}"));
        case.verify(judge, "ending", self.ending.is_none(), || format!("move {ply}, {uci}, follows the ending"));
        // Reading castling as the king taking its rook would let two spellings stand for one move.
        let spelled =
            |chosen: &_| self.board.is_legal(*chosen) && display_uci_move(&self.board, *chosen).to_string() == uci;
        let legal = parse_uci_move(&self.board, uci).ok().filter(spelled);
        case.verify(judge, "legal", legal.is_some(), || format!("{uci} is not legal in {}", self.board));
        let Some(chosen) = legal.filter(|_| ply == before + 1) else { return };

        let wish = self.wishes.iter().find(|wish| (wish.side, wish.ply, wish.uci.as_str()) == (side, before, uci));
        let sent_at = wish.and_then(|wish| wish.sent_at);
        if case.bot(side).is_none() || ply <= self.unwitnessed {
            judge.excused("move-by-a-stranger", 1);
        } else {
            let has_id = id.is_none_or(|id| wish.is_some_and(|wish| wish.ids.iter().any(|sent| sent == id)));
            case.verify(judge, "sent", sent_at.is_some() && has_id, || {
                format!("{side:?} never sent {uci} as move {ply}")
            });
            case.verify(judge, "chosen", wish.is_some_and(|wish| wish.chosen), || {
                format!("{side:?}'s client sent {uci} as move {ply}, and the player had not chosen it for that ply")
            });
            if let Some(code) = wish.and_then(|wish| wish.refused) {
                case.verify(judge, "refused", false, || format!("{uci} was refused as {code:?}, and is move {ply}"));
            }
        }
        self.wishes.retain(|wish| wish.ply >= ply);
        self.board.play_unchecked(chosen);
        let (placement, hash) = (placement(&self.board.to_string()).to_owned(), self.board.hash_without_ep());
        self.played.push(Played { uci: uci.to_owned(), placement, hash, clocks: None, sent_at });
    }

    fn take_ending(&mut self, case: &Case, ply: Ply, ending: (GameResult, Termination), judge: &mut Judge<'_>) {
        let is_new = self.ending.is_none();
        let (first, moves) = (*self.ending.get_or_insert(ending), self.len());
        case.verify(judge, "ending", first == ending && ply == moves, || {
            format!("the game ended as {first:?} after move {moves}, and also as {ending:?} after move {ply}")
        });
        if is_new {
            case.verify(judge, "ending", self.has_grounds(case, ending), || {
                format!("nothing that the players did leads to {ending:?} in {}", self.board)
            });
        }
    }

    /// Whether the position or a player's request bears an ending out. Time is for `clock-fairness` to judge.
    fn has_grounds(&self, case: &Case, (result, termination): (GameResult, Termination)) -> bool {
        let mover = case.mover(self.len());
        let loser = match result {
            GameResult::WhiteWins => Some(Color::Black),
            GameResult::BlackWins => Some(Color::White),
            GameResult::Draw | GameResult::Undecided => None,
        };
        let asked = |side: Color, action| {
            case.bot(side).is_none() || self.unwitnessed > 0 || self.actions.contains(&(side, action))
        };
        let either = |action| asked(Color::White, action) || asked(Color::Black, action);
        let agreed = |side| asked(side, Action::OfferDraw) || asked(side, Action::AcceptDraw);
        let hash = self.board.hash_without_ep();
        let stood = self.played.iter().map(|played| played.hash).chain([case.start.hash_without_ep()]);
        let stood = stood.filter(|other| *other == hash).count();
        let (is_stuck, drawn) = (!self.board.generate_moves(|_| true), result == GameResult::Draw);
        let has_force = |side: Color| {
            let own = self.board.colors(cozy_chess::Color::index(side as usize));
            [Piece::Pawn, Piece::Rook, Piece::Queen].iter().any(|piece| !(self.board.pieces(*piece) & own).is_empty())
        };
        match termination {
            _ if is_stuck && self.board.checkers().is_empty() => drawn,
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
            Termination::FiftyMoves => drawn && self.board.halfmove_clock() >= 100 && either(Action::ClaimDraw),
            Termination::SeventyfiveMoves => drawn && self.board.halfmove_clock() >= 100,
            Termination::Agreement => drawn && agreed(Color::White) && agreed(Color::Black),
            Termination::Aborted => result == GameResult::Undecided && self.len() < 2 && either(Action::Abort),
            Termination::NoShow => result == GameResult::Undecided && self.len() < 2,
        }
    }
}

/// The first two fields of a FEN. Writers differ on the rest.
fn placement(fen: &str) -> &str {
    fen.match_indices(' ').nth(1).map_or(fen, |(end, _)| &fen[..end])
}
