//! The pieces of an area, written as their difference from a fresh world.

use super::{Area, Piece, Square};

/// The pieces of an area. Most of the world is as it started, so only what differs takes memory.
///
/// A layout can hold two pieces on a square, or one piece on two, so that a check can see when somebody's does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub area: Area,
    /// The squares that lack their untouched starting piece, in order.
    pub vacated: Vec<Square>,
    /// Every piece but the untouched ones, in the order of their squares.
    pub placed: Vec<(Square, Piece)>,
}

impl Layout {
    pub fn fresh(area: Area) -> Self {
        Self { area, vacated: Vec::new(), placed: Vec::new() }
    }

    /// The layout of exactly these pieces, which must lie inside the area.
    pub fn of(area: Area, pieces: impl IntoIterator<Item = (Square, Piece)>) -> Self {
        let mut layout = Self::fresh(area);
        let mut untouched = vec![false; area.size()];
        for (square, piece) in pieces {
            let seen = &mut untouched[area.index(square)];
            if !*seen && Piece::starting_on(square) == Some(piece) {
                *seen = true;
            } else {
                layout.placed.push((square, piece));
            }
        }
        area.squares().for_each(|square| {
            if Piece::starting_on(square).is_some() && !untouched[area.index(square)] {
                layout.vacated.push(square);
            }
        });
        layout.sort();
        layout
    }

    /// Restores the order of the lists.
    pub fn sort(&mut self) {
        self.vacated.sort_unstable();
        self.placed.sort_unstable_by_key(|(square, piece)| (*square, piece.id));
    }

    /// The starting piece of this square, if it is still there.
    pub fn untouched(&self, square: Square) -> Option<Piece> {
        Piece::starting_on(square)
            .filter(|_| self.area.contains(square) && self.vacated.binary_search(&square).is_err())
    }

    pub fn at(&self, square: Square) -> Option<Piece> {
        match self.placed.binary_search_by_key(&square, |(square, _)| *square) {
            Ok(index) => Some(self.placed[index].1),
            Err(_) => self.untouched(square),
        }
    }

    /// The squares that differ from a fresh world. One may be named twice.
    pub fn changed(&self) -> impl Iterator<Item = Square> {
        self.vacated.iter().copied().chain(self.placed.iter().map(|(square, _)| *square))
    }

    /// Visits every piece, in the order of their squares.
    pub fn for_each(&self, mut visit: impl FnMut(Square, Piece)) {
        let mut vacated = self.vacated.iter().peekable();
        let mut placed = self.placed.iter().peekable();
        self.area.squares().for_each(|square| {
            if vacated.next_if_eq(&&square).is_none()
                && let Some(piece) = Piece::starting_on(square)
            {
                visit(square, piece);
            }
            while let Some((_, piece)) = placed.next_if(|(at, _)| *at == square) {
                visit(square, *piece);
            }
        });
    }
}
