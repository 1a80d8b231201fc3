//! The offers of a draw in one game's log.

use crate::checks::ledger::Case;
use crate::protocol::{Color, DrawNote, Ply, Seq};

pub(super) struct Offers {
    /// Only the store's claims give every event. A client may be sent a view in their place.
    pub are_all_known: bool,
    /// Each offer, and the event that declined it.
    made: Vec<(DrawNote, Option<DrawNote>)>,
}

impl Offers {
    pub(super) fn new(are_all_known: bool) -> Self {
        Self { are_all_known, made: Vec::new() }
    }

    /// Whose offer stood after event `seq`, with `ply` moves made. An offer lapses when the other side moves.
    pub(super) fn standing(&self, case: &Case, seq: Seq, ply: Ply) -> Option<Color> {
        let (offer, declined) = self.made.iter().rfind(|(offer, _)| offer.seq <= seq)?;
        let is_open = declined.as_ref().is_none_or(|answer| answer.seq > seq)
            && (offer.ply..ply).all(|ply| case.mover(ply) == offer.by);
        is_open.then_some(offer.by)
    }

    /// Adds an offer, and says whether the rules allow it: once a ply, and not while another stands.
    pub(super) fn make(&mut self, case: &Case, note: &DrawNote) -> bool {
        let is_repeat = self.made.iter().any(|(offer, _)| (offer.by, offer.ply) == (note.by, note.ply));
        let is_allowed = !is_repeat && self.standing(case, note.seq, note.ply).is_none();
        self.made.push((note.clone(), None));
        is_allowed
    }

    /// Closes the opponent's offer, and says whether one stood.
    pub(super) fn decline(&mut self, case: &Case, note: &DrawNote) -> bool {
        let stood = self.standing(case, note.seq, note.ply) == Some(!note.by);
        self.made.last_mut().into_iter().for_each(|(_, declined)| *declined = Some(note.clone()));
        stood
    }

    pub(super) fn may_have_been_declined(&self, side: Color, ply: Ply) -> bool {
        let mut declined = self.made.iter().filter(|(_, declined)| declined.is_some());
        !self.are_all_known || declined.any(|(offer, _)| (offer.by, offer.ply) == (side, ply))
    }

    /// Whether `side` is known to have declined an offer at `ply`, by event `seq`.
    pub(super) fn has_declined(&self, side: Color, seq: Seq, ply: Ply) -> bool {
        let mut answers = self.made.iter().filter_map(|(_, declined)| declined.as_ref());
        answers.any(|answer| (answer.by, answer.ply) == (side, ply) && answer.seq <= seq)
    }
}
