//! Squares and rectangles of squares.

use std::fmt;

use serde::Deserialize;

/// Squares along each side of the world.
pub const SIDE: u16 = 8000;

/// A square of the world. Squares sort by row and then by column, as snapshots list them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "[i64; 2]")]
pub struct Square {
    y: u16,
    x: u16,
}

impl Square {
    /// The square at these coordinates, if the world has one.
    pub fn new(x: impl TryInto<u16>, y: impl TryInto<u16>) -> Option<Self> {
        let (x, y) = (x.try_into().ok()?, y.try_into().ok()?);
        (x < SIDE && y < SIDE).then_some(Self { x, y })
    }

    /// The square nearest to these coordinates.
    pub fn nearest(x: i32, y: i32) -> Self {
        let clamp = |value: i32| value.clamp(0, i32::from(SIDE) - 1) as u16;
        Self { x: clamp(x), y: clamp(y) }
    }

    pub fn x(self) -> i32 {
        self.x.into()
    }

    /// Grows downward, towards White's side.
    pub fn y(self) -> i32 {
        self.y.into()
    }

    pub fn offset(self, dx: i32, dy: i32) -> Option<Self> {
        Self::new(self.x() + dx, self.y() + dy)
    }

    /// The square nearest to the one at this offset.
    pub fn towards(self, dx: i32, dy: i32) -> Self {
        Self::nearest(self.x() + dx, self.y() + dy)
    }

    /// The number of king's steps between two squares.
    pub fn distance(self, other: Self) -> u16 {
        self.x.abs_diff(other.x).max(self.y.abs_diff(other.y))
    }

    /// The chessboard that this square lies on.
    pub fn board(self) -> Area {
        let first = Self { x: self.x & !7, y: self.y & !7 };
        Area { first, last: Self { x: first.x + 7, y: first.y + 7 } }
    }

    /// The column and row of this square's tile, in a grid of tiles `side` squares wide.
    pub fn tile(self, side: u16) -> (u16, u16) {
        (self.x / side, self.y / side)
    }
}

impl TryFrom<[i64; 2]> for Square {
    type Error = String;

    fn try_from([x, y]: [i64; 2]) -> Result<Self, String> {
        Self::new(x, y).ok_or_else(|| format!("[{x}, {y}] is off the world: expected x and y in 0..7999"))
    }
}

impl fmt::Debug for Square {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{}", self.x, self.y)
    }
}

impl fmt::Display for Square {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// A rectangle of squares that includes both corners.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "[Square; 2]")]
pub struct Area {
    pub first: Square,
    pub last: Square,
}

impl From<[Square; 2]> for Area {
    fn from([one, other]: [Square; 2]) -> Self {
        let corner = |pick: fn(u16, u16) -> u16| Square { x: pick(one.x, other.x), y: pick(one.y, other.y) };
        Self { first: corner(u16::min), last: corner(u16::max) }
    }
}

impl Area {
    pub const WORLD: Self = Self { first: Square { x: 0, y: 0 }, last: Square { x: SIDE - 1, y: SIDE - 1 } };

    /// Every square within `radius` of `centre`.
    pub fn around(centre: Square, radius: u16) -> Self {
        let radius = i32::from(radius);
        Self { first: centre.towards(-radius, -radius), last: centre.towards(radius, radius) }
    }

    pub fn contains(self, square: Square) -> bool {
        (self.first.x..=self.last.x).contains(&square.x) && (self.first.y..=self.last.y).contains(&square.y)
    }

    /// The square of this area that is nearest to `square`.
    pub fn nearest(self, square: Square) -> Square {
        Square { x: square.x.clamp(self.first.x, self.last.x), y: square.y.clamp(self.first.y, self.last.y) }
    }

    pub fn is_whole_boards(self) -> bool {
        self.first.board().first == self.first && self.last.board().last == self.last
    }

    pub fn overlap(self, other: Self) -> Option<Self> {
        let first = Square { x: self.first.x.max(other.first.x), y: self.first.y.max(other.first.y) };
        let last = Square { x: self.last.x.min(other.last.x), y: self.last.y.min(other.last.y) };
        (first.x <= last.x && first.y <= last.y).then_some(Self { first, last })
    }

    /// The smallest area that holds both.
    pub fn hull(self, other: Self) -> Self {
        let first = Square { x: self.first.x.min(other.first.x), y: self.first.y.min(other.first.y) };
        Self { first, last: Square { x: self.last.x.max(other.last.x), y: self.last.y.max(other.last.y) } }
    }

    /// The number of squares.
    pub fn size(self) -> usize {
        usize::from(self.last.x - self.first.x + 1) * usize::from(self.last.y - self.first.y + 1)
    }

    /// The place of a square in [`Self::squares`].
    pub fn index(self, square: Square) -> usize {
        usize::from(square.y - self.first.y) * usize::from(self.last.x - self.first.x + 1)
            + usize::from(square.x - self.first.x)
    }

    /// The squares in their order.
    pub fn squares(self) -> impl Iterator<Item = Square> {
        (self.first.y..self.last.y + 1).flat_map(move |y| (self.first.x..self.last.x + 1).map(move |x| Square { x, y }))
    }

    /// The tiles that this area touches, in a grid of tiles `side` squares wide.
    pub fn tiles(self, side: u16) -> impl Iterator<Item = (u16, u16)> {
        let (first, last) = (self.first.tile(side), self.last.tile(side));
        (first.1..=last.1).flat_map(move |row| (first.0..=last.0).map(move |column| (column, row)))
    }
}
