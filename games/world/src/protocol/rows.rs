//! A snapshot's entries for the pieces that have not been touched, a row at a time.
//!
//! A row differs from the one a board above it only in each entry's offset and id, so it is made by patching that one.

use std::ops::Range;

use super::fields::{put_placed, zigzag};
use crate::rules::{Area, Piece, Square};

/// An id is this much more than that of the piece a board above.
const ID_STEP: u64 = 32;
/// From the vertical offset in an entry to its id, over the key and the length of the piece and the key of the id.
const ID_AFTER: u32 = 4;
/// Of the four bytes of an id, in the word that starts at the vertical offset.
const CONTINUATION_BITS: u64 = 0x8080_8080 << (8 * ID_AFTER);

pub struct Row {
    first: Square,
    /// The entries, and a word of zeros.
    bytes: Vec<u8>,
    /// Where each entry starts, and where the last ends.
    starts: Vec<usize>,
}

impl Row {
    fn spell(centre: Square, area: Area) -> Self {
        let (mut bytes, mut starts) = (Vec::with_capacity(20 * area.size()), Vec::with_capacity(area.size() + 1));
        starts.push(0);
        for (square, piece) in area.squares().filter_map(|square| Some((square, Piece::starting_on(square)?))) {
            put_placed(&mut bytes, centre, square, piece);
            starts.push(bytes.len());
        }
        bytes.extend([0; 8]);
        Self { first: area.first, bytes, starts }
    }

    /// The row a board below, unless one of its entries has another length.
    fn descend(mut self, centre: Square) -> Option<Self> {
        let (from, to) = (self.first.y() - centre.y(), self.first.y() - centre.y() + 8);
        // An offset of zero is left out.
        if from == 0 || to == 0 {
            return None;
        }
        let (offset, middle) = (zigzag(to), (centre.x() - self.first.x()) as usize);
        let mut lengthened = 0;
        for (column, start) in self.starts[..self.width()].iter().enumerate() {
            let bytes = self.bytes[start + if column == middle { 3 } else { 5 }..].first_chunk_mut()?;
            let old = u64::from_le_bytes(*bytes);
            // A carry runs through the continuation bits and clears them.
            let new = old.wrapping_add(ID_STEP << (8 * ID_AFTER)) & !0xFF | offset | old & CONTINUATION_BITS;
            lengthened |= (old ^ new) & CONTINUATION_BITS;
            *bytes = new.to_le_bytes();
        }
        self.first = self.first.towards(0, 8);
        (lengthened == 0).then_some(self)
    }

    pub fn width(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn square(&self, column: usize) -> Square {
        self.first.towards(column as i32, 0)
    }

    pub fn entries(&self, columns: Range<usize>) -> &[u8] {
        &self.bytes[self.starts[columns.start]..self.starts[columns.end]]
    }

    /// Takes as many of its entries as `bytes` begin with, from this column on, and gives the column after them.
    pub fn strip(&self, column: usize, bytes: &mut &[u8]) -> usize {
        let rest = self.entries(column..self.width());
        if let Some(after) = bytes.strip_prefix(rest) {
            *bytes = after;
            return self.width();
        }
        let words = rest.as_chunks::<8>().0.iter().zip(bytes.as_chunks().0).take_while(|(a, b)| a == b).count();
        let same = 8 * words + rest[8 * words..].iter().zip(&bytes[8 * words..]).take_while(|(a, b)| a == b).count();
        let end = self.starts.partition_point(|start| *start <= self.starts[column] + same) - 1;
        *bytes = &bytes[self.entries(column..end).len()..];
        end
    }
}

/// Visits the rows of `area` that have pieces in a fresh world, in order, until `visit` gives `None`.
pub fn each(centre: Square, area: Area, mut visit: impl FnMut(&Row) -> Option<()>) -> Option<()> {
    let mut above: [Option<Row>; 8] = Default::default();
    for y in area.first.y()..=area.last.y() {
        let [first, last] = [area.first, area.last].map(|corner| Square::nearest(corner.x(), y));
        // A row is full or empty.
        if Piece::starting_on(first).is_some() {
            let slot = &mut above[y as usize % 8];
            let row = slot.take().and_then(|row| row.descend(centre));
            visit(slot.insert(row.unwrap_or_else(|| Row::spell(centre, Area { first, last }))))?;
        }
    }
    Some(())
}
