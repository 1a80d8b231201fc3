//! Sets of tiles: one machine word for a board that fits in 8 x 8, and four for any other.

use std::fmt::Debug;
use std::ops::{BitAnd, BitOr, BitXor, IndexMut, Not};

use crate::notation::{Kind, Square};

/// A bit's number: the rank times [`Bits::STRIDE`], plus the file.
pub(crate) type Tile = u8;

pub(crate) trait Bits:
    Copy + Debug + Eq + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> + Not<Output = Self>
{
    /// The bits in a rank, and the number of ranks.
    const STRIDE: u8;
    const TILES: usize = Self::STRIDE as usize * Self::STRIDE as usize;
    const EMPTY: Self;
    /// What stands on each tile.
    type Cells: Clone + Debug + PartialEq + IndexMut<usize, Output = Option<Kind>>;
    const NO_PIECES: Self::Cells;

    fn only(tile: Tile) -> Self;
    fn count(self) -> u32;
    /// The lowest tile of a set that is not empty.
    fn lowest(self) -> Tile;
    fn without_lowest(self) -> Self;
    /// Every tile up to and including the lowest, or all if the set is empty.
    fn up_to_lowest(self) -> Self;
    /// Every tile down to and including the highest, or all if the set is empty.
    fn down_to_highest(self) -> Self;

    fn any(self) -> bool {
        self != Self::EMPTY
    }

    fn has(self, tile: Tile) -> bool {
        (self & Self::only(tile)).any()
    }

    fn tiles(mut self) -> impl Iterator<Item = Tile> {
        std::iter::from_fn(move || {
            let tile = self.any().then(|| self.lowest())?;
            self = self.without_lowest();
            Some(tile)
        })
    }

    fn gather(tiles: impl IntoIterator<Item = Tile>) -> Self {
        tiles.into_iter().fold(Self::EMPTY, |set, tile| set | Self::only(tile))
    }

    /// The tile of a square that is on the board.
    fn tile(square: Square) -> Tile {
        square.rank * Self::STRIDE + square.file
    }

    fn square(tile: Tile) -> Square {
        Square { file: tile % Self::STRIDE, rank: tile / Self::STRIDE }
    }
}

impl Bits for u64 {
    const STRIDE: u8 = 8;
    const EMPTY: Self = 0;
    type Cells = [Option<Kind>; 64];
    const NO_PIECES: Self::Cells = [None; 64];

    fn only(tile: Tile) -> Self {
        1_u64.wrapping_shl(tile.into())
    }

    fn count(self) -> u32 {
        self.count_ones()
    }

    fn lowest(self) -> Tile {
        self.trailing_zeros() as Tile
    }

    fn without_lowest(self) -> Self {
        self & self.wrapping_sub(1)
    }

    fn up_to_lowest(self) -> Self {
        self ^ self.wrapping_sub(1)
    }

    fn down_to_highest(self) -> Self {
        Self::MAX << (self | 1).ilog2()
    }
}

/// Ranks 1 to 8, and ranks 9 to 16.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) struct Wide(u128, u128);

impl Bits for Wide {
    const STRIDE: u8 = 16;
    const EMPTY: Self = Self(0, 0);
    type Cells = [Option<Kind>; 256];
    const NO_PIECES: Self::Cells = [None; 256];

    fn only(tile: Tile) -> Self {
        let bit = 1 << (tile % 128);
        if tile < 128 { Self(bit, 0) } else { Self(0, bit) }
    }

    fn count(self) -> u32 {
        self.0.count_ones() + self.1.count_ones()
    }

    fn lowest(self) -> Tile {
        (if self.0 != 0 { self.0.trailing_zeros() } else { 128 + self.1.trailing_zeros() }) as Tile
    }

    fn without_lowest(self) -> Self {
        self & self.less_one()
    }

    fn up_to_lowest(self) -> Self {
        self ^ self.less_one()
    }

    fn down_to_highest(self) -> Self {
        match self.1.checked_ilog2() {
            Some(highest) => Self(0, u128::MAX << highest),
            None => Self(u128::MAX << (self.0 | 1).ilog2(), u128::MAX),
        }
    }
}

impl Wide {
    fn less_one(self) -> Self {
        let (low, borrow) = self.0.overflowing_sub(1);
        Self(low, self.1.wrapping_sub(borrow.into()))
    }
}

impl BitAnd for Wide {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0, self.1 & other.1)
    }
}

impl BitOr for Wide {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0, self.1 | other.1)
    }
}

impl BitXor for Wide {
    type Output = Self;

    fn bitxor(self, other: Self) -> Self {
        Self(self.0 ^ other.0, self.1 ^ other.1)
    }
}

impl Not for Wide {
    type Output = Self;

    fn not(self) -> Self {
        Self(!self.0, !self.1)
    }
}
