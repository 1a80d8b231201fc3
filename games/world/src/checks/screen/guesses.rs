//! The moves that a bot must be showing ahead of the server, and what obliges it to undo them.

use simul_kit::Time;

use super::told::Told;
use crate::checks::referee::Ruling;
use crate::protocol::Token;
use crate::rules::{Kind, Move, MoveKind, Piece, PieceId, Square};

#[derive(Clone, Copy)]
pub struct Victim {
    id: PieceId,
    square: Square,
    /// A pawn's capture is no move without its victim.
    needed: bool,
}

/// One predicted move.
pub struct Guess {
    pub token: Token,
    pub request: Move,
    pub made_at: Time,
    /// The mover as it was shown before.
    pub mover: Piece,
    pub landings: Vec<(Square, Piece)>,
    /// Every square that it empties or fills.
    pub squares: Vec<Square>,
    victims: Vec<Victim>,
    /// Its victims that have left since the last view, which may still tie it to another move.
    spared: Vec<PieceId>,
    /// Whether something since the last view allows it to be undone.
    pub may_go: bool,
    /// Why the next view must show it undone.
    pub must_go: Option<&'static str>,
}

impl Guess {
    pub fn new(token: Token, request: Move, made_at: Time, mover: Piece, ruling: Ruling) -> Self {
        let square = *ruling.emptied.last().unwrap_or(&request.to);
        let victim = |piece: &Piece| Victim { id: piece.id, square, needed: mover.kind == Kind::Pawn };
        Self {
            token,
            request,
            made_at,
            mover,
            squares: ruling.squares().collect(),
            victims: ruling.taken.iter().map(victim).collect(),
            landings: ruling.landed,
            spared: Vec::new(),
            may_go: false,
            must_go: None,
        }
    }

    pub fn condemn(&mut self, why: &'static str) {
        self.may_go = true;
        self.must_go = Some(why);
    }

    /// Whether it stays legal when an enemy turns out to be on its destination.
    fn may_capture(&self) -> bool {
        let Move { from, to, kind, .. } = self.request;
        let is_push = self.mover.kind == Kind::Pawn && from.x() == to.x();
        kind == MoveKind::Normal && !is_push && from.tile(8) == to.tile(8)
    }

    pub fn pieces(&self) -> impl Iterator<Item = PieceId> {
        self.landings.iter().map(|(_, piece)| piece.id).chain(self.victims.iter().map(|victim| victim.id))
    }

    pub fn is_tied_to(&self, other: &Self) -> bool {
        self.squares.iter().any(|square| other.squares.contains(square))
            || self.pieces().any(|id| other.pieces().any(|it| it == id))
    }

    pub fn was_tied_to(&self, other: &Self) -> bool {
        self.is_tied_to(other) || self.spared.iter().any(|id| other.pieces().any(|it| it == *id))
    }
}

/// Where each piece that matters to the guesses stood before a message.
pub struct Before {
    centre: Option<Square>,
    in_sight: Vec<PieceId>,
    occupants: Vec<(Square, PieceId)>,
}

/// After a pan this long, a piece that is out of sight is taken to be left behind and not lost.
const FAR_PAN: u16 = 20;

/// Oldest first.
#[derive(Default)]
pub struct Guesses(pub Vec<Guess>);

impl Guesses {
    /// The last landing of each piece, with the index of its guess.
    fn destinations(&self) -> Vec<(usize, Square, Piece)> {
        let mut last: Vec<(usize, Square, Piece)> = Vec::new();
        for (index, guess) in self.0.iter().enumerate() {
            for &(square, piece) in &guess.landings {
                last.retain(|(.., earlier)| earlier.id != piece.id);
                last.push((index, square, piece));
            }
        }
        last
    }

    fn destinations_in_sight(&self, told: &Told) -> Vec<(usize, Square, Piece)> {
        self.destinations().into_iter().filter(|(.., piece)| told.find(piece.id).is_some()).collect()
    }

    fn involves(&self, id: PieceId) -> bool {
        self.0.iter().flat_map(Guess::pieces).any(|it| it == id)
    }

    /// What the player must be shown on each square.
    pub fn screen<'a>(&'a self, told: &'a Told) -> impl Fn(Square) -> Option<Piece> + 'a {
        let shown = self.destinations_in_sight(told);
        move |square| {
            let predicted = shown.iter().find(|(_, to, _)| *to == square).map(|(.., piece)| *piece);
            predicted.or_else(|| told.at(square).filter(|piece| !self.involves(piece.id)))
        }
    }

    pub fn before(&self, told: &Told) -> Before {
        let squares = self.0.iter().flat_map(|guess| &guess.landings).map(|(square, _)| *square);
        Before {
            centre: told.centre(),
            in_sight: self.0.iter().flat_map(Guess::pieces).filter(|id| told.find(*id).is_some()).collect(),
            occupants: squares.filter_map(|square| Some((square, told.at(square)?.id))).collect(),
        }
    }

    /// Works out what news of other players' moves means for each guess.
    pub fn handle_news(&mut self, before: &Before, told: &Told) {
        for guess in &mut self.0 {
            let has_fled = |victim: &mut Victim| told.find(victim.id).is_some_and(|square| square != victim.square);
            for victim in guess.victims.extract_if(.., has_fled).collect::<Vec<_>>() {
                guess.spared.push(victim.id);
                if victim.needed {
                    guess.condemn("the pawn's victim has left");
                }
            }
        }
        let panned_far = before.centre.zip(told.centre()).is_some_and(|(old, new)| old.distance(new) >= FAR_PAN);
        for (index, square, piece) in self.destinations() {
            if told.find(piece.id).is_none() {
                if before.in_sight.contains(&piece.id) && !panned_far {
                    self.0[index].condemn("its piece is lost");
                }
            } else if let Some(arrival) = told.at(square).filter(|it| it.id != piece.id)
                && !before.occupants.contains(&(square, arrival.id))
            {
                self.meet(index, square, arrival);
            }
        }
    }

    /// Does the same for each piece that stands on a destination and that no guess accounts for.
    pub fn handle_uncovered(&mut self, told: &Told) {
        for (index, square, _) in self.destinations_in_sight(told) {
            if let Some(standing) = told.at(square).filter(|it| !self.involves(it.id)) {
                self.meet(index, square, standing);
            }
        }
    }

    /// An acceptance that overtakes its piece's earlier moves puts the piece back where those lead, which may be taken.
    pub fn handle_overtaken(&mut self, told: &Told) {
        let shown = self.destinations_in_sight(told);
        for &(index, square, piece) in &shown {
            if let Some((.., other)) = shown.iter().find(|(_, to, other)| *to == square && other.id != piece.id) {
                self.meet(index, square, *other);
            }
        }
    }

    fn meet(&mut self, index: usize, square: Square, other: Piece) {
        let guess = &mut self.0[index];
        if other.colour == guess.mover.colour {
            guess.condemn("a piece of its own side has the square");
        } else if guess.may_capture() {
            guess.victims.push(Victim { id: other.id, square, needed: false });
        } else {
            guess.condemn("an enemy that it cannot capture has the square");
        }
    }

    /// Removes the guesses that are no longer `pending`, and gives each with whether it had cause to go.
    pub fn take_undone(&mut self, told: &Told, pending: impl Fn(Token) -> bool) -> Vec<Guess> {
        let mut undone: Vec<Guess> = Vec::new();
        loop {
            let is_excused = |guess: &Guess| {
                guess.may_go || undone.iter().any(|other| guess.was_tied_to(other) || other.was_tied_to(guess))
            };
            let find = |guesses: &Self| guesses.0.iter().position(|it| !pending(it.token) && is_excused(it));
            // Undoing some moves can uncover a piece that is in the way of others.
            let Some(index) = find(self).or_else(|| {
                self.handle_uncovered(told);
                find(self)
            }) else {
                break;
            };
            undone.push(Guess { may_go: true, ..self.0.remove(index) });
        }
        undone.extend(self.0.extract_if(.., |guess| !pending(guess.token)));
        self.0.iter_mut().for_each(|guess| guess.spared.clear());
        undone
    }
}
