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

    /// The squares of `area` that the two layouts may disagree on, in order. They agree on every other.
    pub fn differences(&self, other: &Self, area: Area) -> Vec<Square> {
        let mut squares = unmatched(&self.vacated, &other.vacated, |square| *square);
        squares.extend(unmatched(&self.placed, &other.placed, |(square, _)| *square));
        squares.retain(|square| area.contains(*square));
        squares.sort_unstable();
        squares.dedup();
        squares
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

/// The squares of the entries that only one of two ordered lists has.
fn unmatched<T: PartialEq>(mut ours: &[T], mut theirs: &[T], square: impl Fn(&T) -> Square) -> Vec<Square> {
    let mut squares = Vec::new();
    while let ([our, ..], [their, ..]) = (ours, theirs) {
        if our == their {
            (ours, theirs) = (&ours[1..], &theirs[1..]);
        } else if square(our) <= square(their) {
            squares.push(square(our));
            ours = &ours[1..];
        } else {
            squares.push(square(their));
            theirs = &theirs[1..];
        }
    }
    squares.extend(ours.iter().chain(theirs).map(square));
    squares
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{seeded, square};

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn the_differences_are_the_squares_that_differ(states in prop::collection::vec([0..4u16, 0..4u16], 64)) {
            let area = square(0, 0).board();
            let layout = |side: usize| {
                let pieces = area.squares().zip(&states).filter_map(|(at, state)| {
                    let piece = Piece::starting_on(at).or(Piece::starting_on(square(9, 9)))?;
                    Some((at, Piece { moves: state[side].checked_sub(1)?, ..piece }))
                });
                Layout::of(area, pieces)
            };
            let (one, other) = (layout(0), layout(1));
            let differing: Vec<_> = area.squares().filter(|at| one.at(*at) != other.at(*at)).collect();
            prop_assert_eq!(one.differences(&other, area), differing);
        }
    }
}
