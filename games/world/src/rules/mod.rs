//! The world's squares, pieces and moves. Nothing here does I/O or knows the time.

mod achievements;
mod layout;
mod moves;
mod piece;
mod square;

pub use achievements::Achievements;
pub use layout::Layout;
pub use moves::{CrossBoard, Effect, Move, MoveKind, Position, Step, judge};
pub use piece::{Colour, Flags, Kind, Piece, PieceId};
pub use square::{Area, SIDE, Square};

/// The place of an action in the world's single order. A fresh world is at 1.
pub type Seq = u64;
