//! A variant's board and pieces, validated. The limits here bound the cost of its tables and of any one position.

use crate::document::{self, Document};
use crate::notation::{BySide, Invalid, Kind, LONGEST_EDGE, Side, Square, require};

/// Jumps and path entries in one piece, as written.
const MOST_OFFSETS: usize = 512;
const LONGEST_PATH: usize = 64;
const MOST_PROMOTION_SQUARES: usize = 32;
const LONGEST_NAME: usize = 100;

/// Files to the right, and ranks toward Black.
pub(crate) type Offset = [i8; 2];

/// The first four lead to higher tiles, and each has its opposite four places on.
pub(crate) const COMPASS: [Offset; 8] = [[0, 1], [1, 0], [1, 1], [-1, 1], [0, -1], [-1, 0], [-1, -1], [1, -1]];

pub(crate) struct Definition {
    pub size: Size,
    /// Counted from 0.
    pub double_step_rank: Option<BySide<u8>>,
    pub pawn_promotion: Promotion,
    pub customs: Vec<Custom>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Size {
    pub width: u8,
    pub height: u8,
}

pub(crate) struct Custom {
    pub kind: Kind,
    pub moves: BySide<Pattern>,
    pub captures: BySide<Pattern>,
    pub promotion: Promotion,
}

/// No entry is there twice.
#[derive(Clone, Default)]
pub(crate) struct Pattern {
    pub jumps: Vec<Offset>,
    pub slides: Vec<Offset>,
    pub paths: Vec<Vec<Offset>>,
}

#[derive(Default)]
pub(crate) struct Promotion {
    pub squares: BySide<Vec<Square>>,
    pub choices: Vec<Kind>,
}

impl Size {
    pub(crate) fn has(self, square: Square) -> bool {
        square.file < self.width && square.rank < self.height
    }

    fn rank(self, rank: u8) -> impl Iterator<Item = Square> {
        (0..self.width).map(move |file| Square { file, rank })
    }

    pub(crate) fn squares(self) -> impl Iterator<Item = Square> {
        (0..self.height).flat_map(move |rank| self.rank(rank))
    }

    /// Ranks as a document numbers them, counted from 0.
    fn ranks(self, ranks: BySide<i64>) -> Result<BySide<u8>, Invalid> {
        for rank in [ranks.white, ranks.black] {
            require!((1..=self.height.into()).contains(&rank), "rank {rank} is off a board of {} ranks", self.height);
        }
        Ok(BySide::new(|side| ranks[side] as u8 - 1))
    }
}

impl Definition {
    pub(crate) fn of(document: &Document) -> Result<Self, Invalid> {
        require!(document.format.0 == 1, "format {} is unknown: this version reads format 1", document.format.0);
        short(document.id.as_deref()).map_err(|reason| reason.within("id"))?;
        let size = Size { width: edge(document.width, "width")?, height: edge(document.height, "height")? };
        let pawns = document.pawns.as_ref();
        let double_step_rank = match pawns.and_then(|pawns| pawns.double_step_rank) {
            None => Some(BySide { white: 1, black: size.height.saturating_sub(2) }),
            Some(None) => None,
            Some(Some(ranks)) => Some(size.ranks(ranks).map_err(|reason| reason.within("pawns.double_step_rank"))?),
        };
        let letters = pawns.and_then(|pawns| pawns.promotes_to.as_deref()).unwrap_or(&['q', 'r', 'b', 'n']);
        let choices = choices(letters, document).map_err(|reason| reason.within("pawns.promotes_to"))?;
        require!(!choices.contains(&Kind::PAWN), "pawns.promotes_to: a pawn cannot stay a pawn");
        let squares = BySide { white: size.rank(size.height - 1).collect(), black: size.rank(0).collect() };
        let customs = document.pieces.iter().map(|(&letter, piece)| {
            custom(letter, piece, size, document).map_err(|reason| reason.within(format!("pieces.{letter}")))
        });
        let customs = customs.collect::<Result<_, _>>()?;
        Ok(Self { size, double_step_rank, pawn_promotion: Promotion { squares, choices }, customs })
    }
}

fn edge(tiles: i64, name: &str) -> Result<u8, Invalid> {
    require!(tiles <= LONGEST_EDGE.into(), "the board is too large: its {name} is {tiles}, and 16 is the most");
    require!(tiles >= 1, "the board is too small: its {name} is {tiles}, and 1 is the least");
    Ok(tiles as u8)
}

fn short(name: Option<&str>) -> Result<(), Invalid> {
    require!(name.is_none_or(|name| name.chars().count() <= LONGEST_NAME), "longer than {LONGEST_NAME} characters");
    Ok(())
}

fn choices(letters: &[char], document: &Document) -> Result<Vec<Kind>, Invalid> {
    require!(!letters.is_empty(), "it names no piece");
    let is_defined = |kind: &Kind| Kind::STANDARD.contains(kind) || document.pieces.contains_key(&kind.letter());
    let mut kinds = Vec::new();
    for &letter in letters {
        let kind = Kind::of(letter).filter(is_defined);
        let kind = kind.ok_or_else(|| Invalid(format!("`{letter}` is not a piece of this variant")))?;
        require!(kind != Kind::KING, "nothing can become a king");
        add(&mut kinds, kind);
    }
    Ok(kinds)
}

fn add<T: PartialEq>(list: &mut Vec<T>, entry: T) {
    if !list.contains(&entry) {
        list.push(entry);
    }
}

fn custom(letter: char, piece: &document::Piece, size: Size, document: &Document) -> Result<Custom, Invalid> {
    let kind = Kind::of(letter).ok_or_else(|| Invalid("a piece is named by a letter from a to z".into()))?;
    require!(!Kind::STANDARD.contains(&kind), "k, q, r, b, n and p are the standard pieces, and cannot be redefined");
    short(piece.name.as_deref()).map_err(|reason| reason.within("name"))?;
    let written = [&piece.moves, &piece.capture, &piece.move_and_capture].into_iter().flatten();
    let offsets: usize = written.map(|part| part.jumps.len() + part.paths.iter().map(Vec::len).sum::<usize>()).sum();
    require!(offsets <= MOST_OFFSETS, "it has {offsets} jumps and path entries, and {MOST_OFFSETS} is the most");

    let half = |own: &Option<document::Pattern>| {
        let mut white = Pattern::default();
        own.iter().chain(&piece.move_and_capture).try_for_each(|part| white.extend(part))?;
        let black = if piece.mirror_for_black { white.mirrored() } else { white.clone() };
        Ok(BySide { white, black })
    };
    let promotion = piece.promotion.as_ref().map(|written| promotion(written, size, document));
    let promotion = promotion.transpose().map_err(|reason| reason.within("promotion"))?.unwrap_or_default();
    Ok(Custom { kind, moves: half(&piece.moves)?, captures: half(&piece.capture)?, promotion })
}

fn promotion(written: &document::Promotion, size: Size, document: &Document) -> Result<Promotion, Invalid> {
    require!(written.rank.is_some() || written.squares.is_some(), "it needs a rank or squares");
    let ranks = written.rank.map(|ranks| size.ranks(ranks)).transpose()?;
    let mut squares = BySide::new(|side| ranks.iter().flat_map(|ranks| size.rank(ranks[side])).collect::<Vec<_>>());
    for side in Side::BOTH {
        let names = written.squares.as_ref().map_or(&[][..], |names| &names[side]);
        require!(names.len() <= MOST_PROMOTION_SQUARES, "{side:?} has more than {MOST_PROMOTION_SQUARES} squares");
        for name in names {
            let square = name.parse()?;
            require!(size.has(square), "{square} is off the board");
            squares[side].push(square);
        }
    }
    let choices = choices(&written.promotes_to, document).map_err(|reason| reason.within("promotes_to"))?;
    Ok(Promotion { squares, choices })
}

fn offset(&[dx, dy]: &[i64; 2]) -> Result<Offset, Invalid> {
    require!([dx, dy] != [0, 0], "[0, 0] goes nowhere");
    let farthest = u64::from(LONGEST_EDGE - 1);
    require!(dx.unsigned_abs().max(dy.unsigned_abs()) <= farthest, "[{dx}, {dy}] goes more than {farthest} tiles");
    Ok([dx as i8, dy as i8])
}

impl Pattern {
    fn extend(&mut self, written: &document::Pattern) -> Result<(), Invalid> {
        for jump in &written.jumps {
            add(&mut self.jumps, offset(jump)?);
        }
        for slide in &written.slides {
            let step = offset(slide)?;
            require!(COMPASS.contains(&step), "the slide {slide:?} is not a step of one tile: write it as a path");
            add(&mut self.slides, step);
        }
        for path in &written.paths {
            require!((1..=LONGEST_PATH).contains(&path.len()), "a path has 1 to {LONGEST_PATH} entries");
            let mut entries = Vec::new();
            path.iter().try_for_each(|entry| offset(entry).map(|entry| add(&mut entries, entry)))?;
            add(&mut self.paths, entries);
        }
        Ok(())
    }

    fn mirrored(&self) -> Self {
        let flip = |offsets: &Vec<Offset>| offsets.iter().map(|&[dx, dy]| [dx, -dy]).collect();
        Self { jumps: flip(&self.jumps), slides: flip(&self.slides), paths: self.paths.iter().map(flip).collect() }
    }
}
