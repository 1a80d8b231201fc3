//! Whether a request was rightly granted or refused. A server that says no to everything breaks no other rule.

use super::line::Line;
use crate::checks::ledger::Case;
use crate::history::Standing;
use crate::protocol::{Action, ActionRequest, Code, Color, GameResult, MoveRequest, Termination};

/// One player's request, and the game that it was answered in.
pub(super) struct Hearing<'a> {
    pub case: &'a Case,
    pub line: &'a Line,
    pub side: Color,
    /// What the answer said of the game. Every 200 and 409 must say.
    pub standing: Option<Standing>,
}

impl Hearing<'_> {
    pub(super) fn may_refuse_move(&self, request: &MoveRequest, code: Code) -> bool {
        match (code, self.standing) {
            (Code::Illegal, _) => self.line.allows(self.case, request.ply, &request.uci) != Some(true),
            (Code::GameOver, Some(game)) => game.is_over(),
            // A bot moves only at a ply that it was shown, so a game that is behind it is a deposed owner's copy.
            (Code::StalePly, Some(game)) => request.ply < game.ply,
            (Code::NotYourTurn, Some(game)) => self.case.mover(game.ply) != self.side,
            _ => false,
        }
    }

    pub(super) fn may_refuse_action(&self, ActionRequest { action, ply }: ActionRequest, code: Code) -> bool {
        use Action::*;
        let Some(game) = self.standing else {
            let may_claim = ply.and_then(|ply| self.line.may_claim_draw(self.case, ply));
            return (action, code) == (ClaimDraw, Code::NoDrawToClaim) && may_claim != Some(true);
        };
        match (action, code) {
            // A resignation that took effect is granted again. Of other endings a view does not say whose they were.
            (_, Code::GameOver) => game.is_over() && !(action == Resign && self.has_taken_effect(Resign)),
            (OfferDraw | AcceptDraw | DeclineDraw | ClaimDraw, Code::StalePly) => {
                ply.is_some_and(|ply| ply != game.ply)
            }
            // The retry of a refusal that took effect is granted again.
            (DeclineDraw, Code::NoDrawOffer) if self.line.offers.has_declined(self.side, game.seq, game.ply) => false,
            (AcceptDraw | DeclineDraw, Code::NoDrawOffer) => game.draw_offer != Some(!self.side),
            (OfferDraw, Code::AlreadyOffered) => self.line.offers.may_have_been_declined(self.side, game.ply),
            (Abort, Code::TooLate) => game.ply >= 2,
            // Only the owner knows what it has heard of the opponent.
            (ClaimWin, Code::TooEarly) => true,
            _ => false,
        }
    }

    pub(super) fn may_grant(&self, ActionRequest { action, ply }: ActionRequest) -> bool {
        // An offer or a refusal that was held up must not land in a position that its player never meant.
        let is_stale = |game: Standing| !game.is_over() && ply.is_some_and(|ply| ply != game.ply);
        self.has_taken_effect(action) && !self.standing.is_some_and(is_stale)
    }

    fn has_taken_effect(&self, action: Action) -> bool {
        use Termination::*;
        let Some(Standing { seq, ply, draw_offer, result, termination }) = self.standing else { return false };
        let lost = if self.side == Color::White { GameResult::BlackWins } else { GameResult::WhiteWins };
        match action {
            Action::Resign => (termination, result) == (Resignation, lost),
            Action::Abort => termination == Aborted,
            Action::ClaimWin => {
                matches!(termination, Abandonment | AbandonmentVsInsufficientMaterial) && result != lost
            }
            Action::ClaimDraw => matches!(termination, ThreefoldRepetition | FiftyMoves),
            Action::AcceptDraw => termination == Agreement,
            Action::OfferDraw => termination == Agreement || draw_offer == Some(self.side),
            Action::DeclineDraw => {
                let offers = &self.line.offers;
                let is_logged = !offers.are_all_known || offers.has_declined(self.side, seq, ply);
                termination == Ongoing && draw_offer != Some(!self.side) && is_logged
            }
            Action::Rematch => termination != Ongoing,
        }
    }
}
