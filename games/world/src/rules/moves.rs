//! Which moves are legal, and what they do. There are no turns, no check and no checkmate.

use std::fmt;

use serde::Deserialize;

use super::{Colour, Flags, Kind, Piece, PieceId, SIDE, Square};

/// The farthest that any piece moves at once.
const REACH: u16 = 36;

/// Anything that can say what stands on a square.
pub trait Position {
    fn at(&self, square: Square) -> Option<Piece>;
}

/// The discriminants are those of the wire and of the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MoveKind {
    Normal = 0,
    Castle = 1,
    EnPassant = 2,
}

impl MoveKind {
    pub const ALL: [Self; 3] = [Self::Normal, Self::Castle, Self::EnPassant];

    pub fn from_code(code: impl TryInto<usize>) -> Option<Self> {
        Self::ALL.get(code.try_into().ok()?).copied()
    }
}

/// A move as a player asks for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Move {
    pub piece: PieceId,
    pub from: Square,
    pub to: Square,
    pub kind: MoveKind,
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = ["", ", castling", ", en passant"][self.kind as usize];
        write!(f, "{} from square {} to square {}{kind}", self.piece, self.from, self.to)
    }
}

/// Which pieces can be captured from another board.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum CrossBoard {
    /// None.
    Strict,
    /// Those that have moved.
    #[default]
    Relaxed,
}

/// One piece's part in a legal move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    pub from: Square,
    pub to: Square,
    /// The piece as it is afterwards.
    pub piece: Piece,
}

/// What a legal move does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effect {
    pub mover: Step,
    /// The rook of a castle.
    pub rook: Option<Step>,
    pub victim: Option<(Square, Piece)>,
}

impl Effect {
    pub fn steps(&self) -> impl Iterator<Item = Step> + use<> {
        [self.mover].into_iter().chain(self.rook)
    }

    /// The new contents of each square, to be written in this order.
    pub fn writes(&self) -> impl Iterator<Item = (Square, Option<Piece>)> + use<> {
        let victim = self.victim.map(|(square, _)| (square, None));
        victim.into_iter().chain(self.steps().flat_map(|step| [(step.from, None), (step.to, Some(step.piece))]))
    }
}

/// What the move would do if a player of this colour made it, or `None` if it is illegal.
pub fn judge(position: &impl Position, colour: Colour, request: Move, cross_board: CrossBoard) -> Option<Effect> {
    let Move { from, to, .. } = request;
    let piece = position.at(from).filter(|piece| piece.id == request.piece && piece.colour == colour)?;
    if !(1..=REACH).contains(&from.distance(to)) {
        return None;
    }
    let effect = match request.kind {
        MoveKind::Normal => normal(position, piece, from, to),
        MoveKind::Castle => castle(position, piece, from, to),
        MoveKind::EnPassant => en_passant(position, piece, from, to),
    }?;
    let protected = effect.victim.is_some_and(|(square, victim)| {
        !from.board().contains(square) && (cross_board == CrossBoard::Strict || victim.moves == 0)
    });
    (!protected).then_some(effect)
}

fn normal(position: &impl Position, piece: Piece, from: Square, to: Square) -> Option<Effect> {
    let victim = position.at(to);
    let (dx, dy) = (to.x() - from.x(), to.y() - from.y());
    let (straight, diagonal) = (dx == 0 || dy == 0, dx.abs() == dy.abs());
    let ahead = dy * piece.colour.forward();
    let allowed = match piece.kind {
        Kind::Knight => (dx * dy).abs() == 2,
        Kind::Bishop => diagonal && is_clear(position, from, to),
        Kind::Rook => straight && is_clear(position, from, to),
        Kind::Queen | Kind::PromotedPawn => (straight || diagonal) && is_clear(position, from, to),
        Kind::King => from.distance(to) == 1 && from.board().contains(to),
        Kind::Pawn if victim.is_some() => dx.abs() == 1 && ahead == 1,
        Kind::Pawn => dx == 0 && (ahead == 1 || (ahead == 2 && piece.moves == 0 && is_clear(position, from, to))),
    };
    (allowed && victim.is_none_or(|victim| victim.colour != piece.colour)).then(|| Effect {
        mover: Step::normal(piece, from, to, victim),
        rook: None,
        victim: victim.map(|victim| (to, victim)),
    })
}

fn castle(position: &impl Position, king: Piece, from: Square, to: Square) -> Option<Effect> {
    let (corner, crossed) = match (to.x() - from.x(), to.y() - from.y()) {
        (2, 0) => (from.offset(3, 0)?, from.offset(1, 0)?),
        (-2, 0) => (from.offset(-4, 0)?, from.offset(-1, 0)?),
        _ => return None,
    };
    let rook = position.at(corner)?;
    let unmoved = |piece: Piece, kind| piece.kind == kind && piece.moves == 0 && piece.colour == king.colour;
    (unmoved(king, Kind::King) && unmoved(rook, Kind::Rook) && is_clear(position, from, corner)).then(|| Effect {
        mover: Step::normal(king, from, to, None),
        rook: Some(Step::normal(rook, corner, crossed, None)),
        victim: None,
    })
}

fn en_passant(position: &impl Position, pawn: Piece, from: Square, to: Square) -> Option<Effect> {
    let diagonal = (to.x() - from.x()).abs() == 1 && to.y() - from.y() == pawn.colour.forward();
    let beside = Square::new(to.x(), from.y())?;
    let victim = position.at(beside).filter(|victim| {
        victim.kind == Kind::Pawn && victim.colour != pawn.colour && victim.flags.has(Flags::JUST_DOUBLE_MOVED)
    })?;
    let piece = Piece {
        flags: pawn.flags.without(Flags::JUST_DOUBLE_MOVED),
        moves: count(pawn.moves),
        captures: count(pawn.captures),
        ..pawn
    };
    (pawn.kind == Kind::Pawn && diagonal && position.at(to).is_none()).then_some(Effect {
        mover: Step { from, to, piece },
        rook: None,
        victim: Some((beside, victim)),
    })
}

/// Whether every square strictly between two squares of a line is empty.
fn is_clear(position: &impl Position, from: Square, to: Square) -> bool {
    let (dx, dy) = ((to.x() - from.x()).signum(), (to.y() - from.y()).signum());
    (1..i32::from(from.distance(to))).all(|step| position.at(from.towards(dx * step, dy * step)).is_none())
}

fn count(so_far: u16) -> u16 {
    so_far.saturating_add(1).min(Piece::COUNT_MAX)
}

impl Step {
    /// A piece's move onto a square, taking the victim if there is one.
    pub fn normal(mut piece: Piece, from: Square, to: Square, victim: Option<Piece>) -> Self {
        if piece.kind == Kind::Pawn {
            let double = from.distance(to) == 2;
            piece.flags = piece.flags.without(Flags::JUST_DOUBLE_MOVED).with(Flags::JUST_DOUBLE_MOVED, double);
            let last_row = if piece.colour == Colour::White { 0 } else { i32::from(SIDE) - 1 };
            if to.y() == last_row {
                piece.kind = Kind::PromotedPawn;
            }
        }
        piece.moves = count(piece.moves);
        if let Some(victim) = victim {
            let pawn = piece.kind == Kind::Pawn;
            piece.captures = count(piece.captures);
            piece.flags = (piece.flags)
                .with(Flags::QUEEN_KILLER, victim.kind == Kind::Queen)
                .with(Flags::QUEEN_PAWNER, victim.kind == Kind::Queen && pawn)
                .with(Flags::KING_KILLER, victim.kind == Kind::King)
                .with(Flags::KING_PAWNER, victim.kind == Kind::King && pawn)
                .with(Flags::ADOPTED_KILLER, victim.flags.has(Flags::ADOPTED))
                .with(Flags::CAPTURED_OTHER_TYPE, victim.kind != piece.kind);
        }
        Self { from, to, piece }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Table, piece, square};

    const WHITE: Colour = Colour::White;
    const BLACK: Colour = Colour::Black;

    fn attempt(table: &Table, from: Square, to: Square, kind: MoveKind, rule: CrossBoard) -> Option<Effect> {
        let piece = table.at(from).unwrap();
        judge(table, piece.colour, Move { piece: piece.id, from, to, kind }, rule)
    }

    fn normal(table: &Table, from: Square, to: Square) -> Option<Piece> {
        attempt(table, from, to, MoveKind::Normal, CrossBoard::Relaxed).map(|effect| effect.mover.piece)
    }

    #[test]
    fn a_slider_goes_36_squares_and_no_farther() {
        let table = Table::with([(square(0, 3), piece(WHITE, Kind::Rook))]);
        assert!(normal(&table, square(0, 3), square(36, 3)).is_some());
        assert!(normal(&table, square(0, 3), square(37, 3)).is_none());
    }

    #[test]
    fn the_cross_board_rule_decides_who_is_protected() {
        let moved = Piece { moves: 1, ..piece(BLACK, Kind::Knight) };
        let table = Table::with([(square(7, 3), piece(WHITE, Kind::Rook)), (square(8, 3), moved)]);
        let take = |from, to, rule| attempt(&table, from, to, MoveKind::Normal, rule).is_some();
        assert!(take(square(7, 3), square(8, 3), CrossBoard::Relaxed));
        assert!(!take(square(7, 3), square(8, 3), CrossBoard::Strict));
        assert!(!take(square(0, 7), square(0, 8), CrossBoard::Relaxed));
    }

    #[test]
    fn a_pawn_that_takes_an_adopted_king_is_marked_for_it() {
        let table =
            Table::with([(square(3, 4), piece(WHITE, Kind::Pawn)), (square(4, 3), piece(BLACK, Kind::King).adopted())]);
        let flags = normal(&table, square(3, 4), square(4, 3)).unwrap().flags;
        let expected = [Flags::KING_KILLER, Flags::KING_PAWNER, Flags::ADOPTED_KILLER, Flags::CAPTURED_OTHER_TYPE];
        assert_eq!(flags, expected.into_iter().fold(Flags::default(), |all, flag| all.with(flag, true)));
    }

    #[test]
    fn a_pawn_that_promotes_as_it_captures_is_no_longer_a_pawn() {
        let table = Table::with([(square(3, 1), piece(WHITE, Kind::Pawn))]);
        let promoted = normal(&table, square(3, 1), square(4, 0)).unwrap();
        assert_eq!(promoted.kind, Kind::PromotedPawn);
        assert!(promoted.flags.has(Flags::KING_KILLER) && !promoted.flags.has(Flags::KING_PAWNER));
    }

    #[test]
    fn counts_stop_at_4000() {
        let veteran = Piece { moves: 4000, captures: 4000, ..piece(WHITE, Kind::Rook) };
        let after = normal(&Table::with([(square(3, 3), veteran)]), square(3, 3), square(3, 1)).unwrap();
        assert_eq!((after.moves, after.captures), (4000, 4000));
    }
}
