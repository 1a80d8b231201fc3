//! Sides, squares and moves as people write them.

use std::fmt;
use std::num::NonZeroU8;
use std::ops::{Index, IndexMut, Not};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The most files or ranks that a board has.
pub(crate) const LONGEST_EDGE: u8 = 16;

/// Why a variant, a FEN or a move's text was refused.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub(crate) String);

impl Invalid {
    /// Says which part of the input the reason is about.
    pub(crate) fn within(self, part: impl fmt::Display) -> Self {
        Self(format!("{part}: {self}"))
    }
}

/// Returns an [`Invalid`] with the reason, unless the condition holds.
macro_rules! require {
    ($holds:expr, $($reason:tt)+) => {
        if !$holds {
            return Err($crate::Invalid(format!($($reason)+)));
        }
    };
}
pub(crate) use require;

/// White plays up the board, and Black down it.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    /// Upper case in a FEN.
    White,
    /// Lower case in a FEN.
    Black,
}

impl Side {
    pub(crate) const BOTH: [Self; 2] = [Self::White, Self::Black];

    /// The change of rank in a pawn's step.
    pub(crate) fn forward(self) -> i8 {
        if self == Self::White { 1 } else { -1 }
    }
}

impl Not for Side {
    type Output = Self;

    fn not(self) -> Self {
        if self == Self::White { Self::Black } else { Self::White }
    }
}

/// One value for each side.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields, expecting = "an object with white and black")]
pub(crate) struct BySide<T> {
    pub white: T,
    pub black: T,
}

impl<T> BySide<T> {
    pub(crate) fn new(mut value: impl FnMut(Side) -> T) -> Self {
        Self { white: value(Side::White), black: value(Side::Black) }
    }
}

impl<T> Index<Side> for BySide<T> {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        if side == Side::White { &self.white } else { &self.black }
    }
}

impl<T> IndexMut<Side> for BySide<T> {
    fn index_mut(&mut self, side: Side) -> &mut T {
        if side == Side::White { &mut self.white } else { &mut self.black }
    }
}

/// A place from `a1` to `p16`, which a given board need not have.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Square {
    /// 0 is the a-file.
    pub file: u8,
    /// 0 is White's first rank.
    pub rank: u8,
}

impl fmt::Display for Square {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", char::from(b'a'.saturating_add(self.file)), u16::from(self.rank) + 1)
    }
}

impl Square {
    /// The square that `text` starts with, and the rest.
    fn take(text: &[u8]) -> Option<(Self, &[u8])> {
        let (letter, rank, rest) = match text {
            [letter, b'1', units @ b'0'..=b'6', rest @ ..] => (letter, 9 + (units - b'0'), rest),
            [letter, digit @ b'1'..=b'9', rest @ ..] => (letter, digit - b'1', rest),
            _ => return None,
        };
        let file = letter.to_ascii_lowercase().checked_sub(b'a').filter(|file| *file < LONGEST_EDGE)?;
        Some((Self { file, rank }, rest))
    }
}

impl FromStr for Square {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match Self::take(text.as_bytes()) {
            Some((square, [])) => Ok(square),
            _ => Err(Invalid(format!("`{text:.20}` is not a square from a1 to p16"))),
        }
    }
}

/// A move such as `e2e4` or `a15a16q`, which need not be legal. Castling is the king's move.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(into = "String", try_from = "String")]
pub struct Move {
    /// Where the piece stands.
    pub from: Square,
    /// Where it lands.
    pub to: Square,
    /// The lower-case letter of what it becomes.
    pub promotion: Option<char>,
}

impl fmt::Display for Move {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", self.from, self.to)?;
        self.promotion.map_or(Ok(()), |letter| write!(out, "{letter}"))
    }
}

impl FromStr for Move {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let read = || {
            let (from, rest) = Square::take(text.as_bytes())?;
            let (to, rest) = Square::take(rest)?;
            let promotion = match rest {
                [] => None,
                [letter] => Some(Kind::of(char::from(*letter))?.letter()),
                _ => return None,
            };
            Some(Self { from, to, promotion })
        };
        read().ok_or_else(|| Invalid(format!("`{text:.20}` is not a move such as e2e4 or a7a8q")))
    }
}

impl From<Move> for String {
    fn from(chosen: Move) -> Self {
        chosen.to_string()
    }
}

impl TryFrom<String> for Move {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        text.parse()
    }
}

/// A kind of piece, numbered by its letter.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct Kind(NonZeroU8);

impl Kind {
    /// The length of a table by [`Kind::index`].
    pub(crate) const COUNT: usize = 26;
    pub(crate) const KING: Self = Self::of('k').unwrap();
    pub(crate) const QUEEN: Self = Self::of('q').unwrap();
    pub(crate) const ROOK: Self = Self::of('r').unwrap();
    pub(crate) const BISHOP: Self = Self::of('b').unwrap();
    pub(crate) const KNIGHT: Self = Self::of('n').unwrap();
    pub(crate) const PAWN: Self = Self::of('p').unwrap();
    pub(crate) const STANDARD: [Self; 6] =
        [Self::KING, Self::QUEEN, Self::ROOK, Self::BISHOP, Self::KNIGHT, Self::PAWN];

    /// The kind with this letter, in either case.
    pub(crate) const fn of(letter: char) -> Option<Self> {
        match NonZeroU8::new(letter.to_ascii_lowercase() as u8) {
            Some(code) if letter.is_ascii_alphabetic() => Some(Self(code)),
            _ => None,
        }
    }

    pub(crate) fn letter(self) -> char {
        char::from(self.0.get())
    }

    pub(crate) fn index(self) -> usize {
        usize::from(self.0.get().wrapping_sub(b'a'))
    }
}
