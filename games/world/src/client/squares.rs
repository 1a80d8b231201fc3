//! A set of squares within a snapshot's area, as a bit for each.

use crate::rules::{Area, Square};

/// A snapshot is at most 95 squares wide, so a row fits a word.
#[derive(Clone, Debug)]
pub struct Squares {
    area: Area,
    rows: Vec<u128>,
}

impl Squares {
    pub fn none_of(area: Area) -> Self {
        Self { area, rows: vec![0; (area.last.y() - area.first.y() + 1) as usize] }
    }

    pub fn area(&self) -> Area {
        self.area
    }

    fn bit(&self, square: Square) -> Option<(usize, u128)> {
        let first = self.area.first;
        self.area.contains(square).then(|| ((square.y() - first.y()) as usize, 1 << (square.x() - first.x())))
    }

    /// A square outside the area is left out.
    pub fn insert(&mut self, square: Square) {
        if let Some((row, bit)) = self.bit(square) {
            self.rows[row] |= bit;
        }
    }

    /// Whether the square is in the area and not in the set.
    pub fn lacks(&self, square: Square) -> bool {
        self.bit(square).is_some_and(|(row, bit)| self.rows[row] & bit == 0)
    }

    /// Its squares in a part of the area, in order.
    pub fn within(&self, part: Area) -> Vec<Square> {
        let first = self.area.first;
        let columns = (2 << (part.last.x() - first.x())) - (1 << (part.first.x() - first.x()));
        let mut squares = Vec::new();
        for row in part.first.y() - first.y()..=part.last.y() - first.y() {
            let mut bits = self.rows[row as usize] & columns;
            while bits != 0 {
                squares.push(first.towards(bits.trailing_zeros() as i32, row));
                bits &= bits - 1;
            }
        }
        squares
    }
}
