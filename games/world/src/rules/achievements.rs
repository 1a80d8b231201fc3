//! What a player is told about a piece's past. All of it follows from the piece and its square.

use super::{Colour, Flags, Kind, Piece, Square};

/// A piece's best achievement. The best come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Title {
    Pawnipotent,
    Goldslayer,
    KingPwner,
    QueenPwner,
    Regicidal,
    Usurper,
    Treasonous,
    Pacifist,
    SelfHating,
}

impl Title {
    fn of(piece: Piece) -> Option<Self> {
        let has = |flag| piece.flags.has(flag);
        let earned = [
            (Self::Pawnipotent, has(Flags::KING_PAWNER) && has(Flags::QUEEN_PAWNER)),
            (Self::Goldslayer, has(Flags::ADOPTED_KILLER)),
            (Self::KingPwner, has(Flags::KING_PAWNER)),
            (Self::QueenPwner, has(Flags::QUEEN_PAWNER)),
            (Self::Regicidal, has(Flags::KING_KILLER) && has(Flags::QUEEN_KILLER)),
            (Self::Usurper, has(Flags::KING_KILLER)),
            (Self::Treasonous, has(Flags::QUEEN_KILLER)),
            (Self::Pacifist, piece.moves >= 100 && piece.captures == 0),
            (Self::SelfHating, piece.captures >= 10 && !has(Flags::CAPTURED_OTHER_TYPE)),
        ];
        earned.into_iter().find_map(|(title, earned)| earned.then_some(title))
    }

    fn name(self) -> &'static str {
        match self {
            Self::Pawnipotent => "Pawnipotent",
            Self::Goldslayer => "Goldslayer",
            Self::KingPwner => "King Pwner",
            Self::QueenPwner => "Queen Pwner",
            Self::Regicidal => "Regicidal",
            Self::Usurper => "Usurper",
            Self::Treasonous => "Treasonous",
            Self::Pacifist => "Pacifist",
            Self::SelfHating => "Self-Hating",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Achievements {
    pub title: Option<Title>,
    pub adopted: bool,
    pub far_from_home: bool,
    /// For a promoted pawn, the number of boards from its own to the last row, both included.
    pub promoted_rank: Option<i32>,
}

impl Achievements {
    pub fn of(piece: Piece, square: Square) -> Self {
        let home = piece.id.home().unwrap_or(square);
        let boards_away = (square.x() / 8 - home.x() / 8).abs() + (square.y() / 8 - home.y() / 8).abs();
        let rank = match piece.colour {
            Colour::White => home.y() / 8 + 1,
            Colour::Black => 1000 - home.y() / 8,
        };
        Self {
            title: Title::of(piece),
            adopted: piece.flags.has(Flags::ADOPTED),
            far_from_home: boards_away >= 40,
            promoted_rank: (piece.kind == Kind::PromotedPawn).then_some(rank),
        }
    }

    /// The labels that a player sees.
    pub fn labels(self) -> Vec<String> {
        let plain = [
            self.title.map(Title::name),
            self.adopted.then_some("Adopted"),
            self.far_from_home.then_some("Far from Home"),
        ];
        let promoted = self.promoted_rank.map(|rank| format!("Promoted (rank {rank})"));
        plain.into_iter().flatten().map(str::to_owned).chain(promoted).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::square;

    #[test]
    fn only_the_best_title_is_shown() {
        let pawn = Piece::starting_on(square(0, 6)).unwrap();
        let title = |flags: &[Flags], moves, captures| {
            let flags = flags.iter().fold(Flags::default(), |all, flag| all.with(*flag, true));
            Title::of(Piece { flags, moves, captures, ..pawn })
        };
        let ladder = [Flags::KING_KILLER, Flags::QUEEN_KILLER, Flags::QUEEN_PAWNER, Flags::ADOPTED_KILLER];
        assert_eq!(title(&ladder[1..2], 1, 1), Some(Title::Treasonous));
        assert_eq!(title(&ladder[..1], 1, 1), Some(Title::Usurper));
        assert_eq!(title(&ladder[..2], 2, 2), Some(Title::Regicidal));
        assert_eq!(title(&ladder[..3], 2, 2), Some(Title::QueenPwner));
        assert_eq!(title(&ladder, 2, 2), Some(Title::Goldslayer));
        assert_eq!(title(&[Flags::KING_PAWNER], 1, 1), Some(Title::KingPwner));
        assert_eq!(title(&[Flags::KING_PAWNER, ladder[2], ladder[3]], 2, 2), Some(Title::Pawnipotent));
        assert_eq!([title(&[], 99, 0), title(&[], 100, 0)], [None, Some(Title::Pacifist)]);
        assert_eq!([title(&[], 10, 9), title(&[], 10, 10)], [None, Some(Title::SelfHating)]);
        assert_eq!(title(&[Flags::CAPTURED_OTHER_TYPE], 10, 10), None);
    }

    #[test]
    fn travel_is_counted_in_boards_from_home() {
        let promoted = |x, y| Piece { kind: Kind::PromotedPawn, ..Piece::starting_on(square(x, y)).unwrap() };
        assert_eq!(Achievements::of(promoted(0, 166), square(152, 0)).labels(), ["Promoted (rank 21)"]);
        assert_eq!(
            Achievements::of(promoted(0, 7833).adopted(), square(160, 7999)).labels(),
            ["Adopted", "Far from Home", "Promoted (rank 21)"]
        );
    }
}
