//! FEN for any board: a run of empty tiles may have two digits, and `*` is a missing tile.

use std::sync::Arc;

use crate::bits::{Bits, Tile};
use crate::board::{Board, Castling};
use crate::definition::Size;
use crate::notation::{Invalid, Kind, LONGEST_EDGE, Side, Square, require};
use crate::tables::Tables;

const LONGEST: usize = 1024;
/// Each move of each king is tested against all of them.
const MOST_KINGS: u32 = 8;
const RIGHTS: &str = "KQkq";

/// A FEN that is well formed, and not yet held against a variant.
pub(crate) struct Fen {
    pub size: Size,
    pub missing: Vec<Square>,
    pieces: Vec<(Square, Side, Kind)>,
    turn: Side,
    rights: u8,
    en_passant: Option<Square>,
    quiet_plies: u32,
    pub move_number: u32,
}

impl Fen {
    /// `size` is the board's, where that is known. Otherwise the top rank gives the width.
    pub(crate) fn read(text: &str, size: Option<Size>) -> Result<Self, Invalid> {
        require!(text.len() <= LONGEST, "it is too large, at over {LONGEST} bytes");
        let fields: Vec<_> = text.trim_start_matches('\u{feff}').split_whitespace().collect();
        let (placement, turn, castling, en_passant, quiet_plies, move_number) = match fields[..] {
            [placement, turn, castling, passant] => (placement, turn, castling, passant, "0", "1"),
            [placement, turn, castling, passant, quiet, number] => (placement, turn, castling, passant, quiet, number),
            _ => {
                return Err(Invalid(format!("it needs 6 fields, or 4 without the counters, and has {}", fields.len())));
            }
        };
        let counter = |text: &str| text.parse().map_err(|_| Invalid(format!("`{text:.20}` is not a move counter")));
        let mut fen = Self {
            size: size.map_or_else(|| measure(placement), Ok)?,
            missing: Vec::new(),
            pieces: Vec::new(),
            turn: match turn {
                "w" | "W" => Side::White,
                "b" | "B" => Side::Black,
                _ => return Err(Invalid(format!("the side to move is `{turn:.20}`, not w or b"))),
            },
            rights: rights(castling)?,
            en_passant: (en_passant != "-").then(|| en_passant.parse()).transpose()?,
            quiet_plies: counter(quiet_plies)?,
            move_number: counter(move_number)?,
        };
        fen.place(placement)?;
        Ok(fen)
    }

    fn place(&mut self, placement: &str) -> Result<(), Invalid> {
        let Size { width, height } = self.size;
        let ranks = placement.split('/').count();
        require!(ranks == usize::from(height), "it has {ranks} ranks, and the board's height is {height}");
        for (text, rank) in placement.rsplit('/').zip(0..) {
            let row = row(text)?;
            let is_off = row.iter().skip(width.into()).any(|symbol| symbol.is_some_and(|symbol| symbol != '*'));
            require!(!is_off, "rank {} has a piece off the board, whose width is {width}", rank + 1);
            let tiles = row.len();
            require!(
                tiles == usize::from(width),
                "rank {} has {tiles} tiles, and the board's width is {width}",
                rank + 1
            );
            for (symbol, file) in row.into_iter().zip(0..).filter_map(|(symbol, file)| Some((symbol?, file))) {
                let side = if symbol.is_ascii_uppercase() { Side::White } else { Side::Black };
                match Kind::of(symbol) {
                    Some(kind) => self.pieces.push((Square { file, rank }, side, kind)),
                    None => self.missing.push(Square { file, rank }),
                }
            }
        }
        Ok(())
    }

    /// The position on a variant's board, whose size this FEN was read for.
    pub(crate) fn board<B: Bits>(&self, tables: &Arc<Tables<B>>) -> Result<Board<B>, Invalid> {
        let present =
            B::gather(self.size.squares().map(B::tile)) ^ B::gather(self.missing.iter().copied().map(B::tile));
        require!(present == tables.ground.tiles, "its missing tiles are not the variant's");
        let mut board = Board::empty(Arc::clone(tables), self.turn);
        for &(square, side, kind) in &self.pieces {
            require!(tables.defines(kind), "the piece `{}` on {square} is not defined", kind.letter());
            board.put(side, kind, B::tile(square));
        }
        for side in Side::BOTH {
            let kings = board.pieces(side, Kind::KING).count();
            require!(kings > 0, "{side:?} has no king");
            require!(kings <= MOST_KINGS, "{side:?} has {kings} kings, and {MOST_KINGS} is the most");
        }
        require!(!board.is_in_check(!self.turn), "{:?} is in check, and it is {:?}'s move", !self.turn, self.turn);
        for (right, letter) in RIGHTS.chars().enumerate().filter(|(right, _)| self.rights & (1 << right) != 0) {
            let (side, is_east) = (Side::BOTH[right / 2], right % 2 == 0);
            let file = if is_east { self.size.width - 1 } else { 0 };
            board.castlings[right] = castling(&board, side, file).ok_or_else(|| {
                let file = char::from(b'a' + file);
                Invalid(format!("castling `{letter}` needs a {side:?} rook on file {file}, on its king's rank"))
            })?;
        }
        (board.state.rights, board.state.quiet_plies) = (self.rights, self.quiet_plies);
        if let Some(crossed) = self.en_passant {
            let is_possible = self.size.has(crossed) && was_just_crossed(&board, B::tile(crossed));
            require!(is_possible, "en passant: no pawn has just crossed {crossed} with a double step");
            board.offer_en_passant(B::tile(crossed));
        }
        Ok(board)
    }
}

fn measure(placement: &str) -> Result<Size, Invalid> {
    let width = row(placement.split('/').next().unwrap_or_default())?.len();
    let height = placement.split('/').count();
    require!(width.max(height) <= LONGEST_EDGE.into(), "the board is too large: {width} x {height}, over 16 x 16");
    require!(width > 0, "its top rank has no tiles");
    Ok(Size { width: width as u8, height: height as u8 })
}

/// A rank's letters and asterisks, with None for each empty tile.
fn row(mut text: &str) -> Result<Vec<Option<char>>, Invalid> {
    let mut row = Vec::new();
    while let Some(symbol) = text.chars().next() {
        let (run, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        if run.is_empty() {
            require!(symbol == '*' || symbol.is_ascii_alphabetic(), "{symbol:?} is not a piece, a number or `*`");
            row.push(Some(symbol));
            text = &text[1..];
        } else {
            let tiles = run.parse::<u8>().ok().filter(|_| symbol != '0');
            let tiles = tiles.ok_or_else(|| Invalid(format!("`{run:.20}` is not a run of 1 to 16 empty tiles")))?;
            row.extend(std::iter::repeat_n(None, tiles.into()));
            text = rest;
        }
    }
    Ok(row)
}

fn rights(field: &str) -> Result<u8, Invalid> {
    let letters = if field == "-" { "" } else { field };
    let rights = letters.chars().try_fold(0, |rights, letter| Some(rights | 1 << RIGHTS.find(letter)?));
    rights.ok_or_else(|| Invalid(format!("castling is `{field:.20}`, not `-` or letters of {RIGHTS}")))
}

/// The rook on `file` that shares a rank with a king and is nearest to its side's edge, with the king nearest to it.
fn castling<B: Bits>(board: &Board<B>, side: Side, file: u8) -> Option<Castling> {
    let rooks = board.pieces(side, Kind::ROOK);
    let pairs = board.pieces(side, Kind::KING).tiles().map(|king| (king, Square { file, ..B::square(king) }));
    let pairs =
        pairs.map(|(king, corner)| Castling { king, rook: B::tile(corner) }).filter(|pair| rooks.has(pair.rook));
    pairs.min_by_key(|pair| (i16::from(pair.rook) * i16::from(side.forward()), pair.king.abs_diff(pair.rook)))
}

fn was_just_crossed<B: Bits>(board: &Board<B>, crossed: Tile) -> bool {
    let (them, around) = (!board.turn, board.tables.around(crossed));
    let (origin, landing) = (around.pawn_step[board.turn], around.pawn_step[them]);
    (landing & board.pieces(them, Kind::PAWN)).any()
        && !((origin | B::only(crossed)) & board.occupied()).any()
        && origin.tiles().any(|from| board.tables.around(from).pawn_double_step[them] == landing)
}

pub(crate) fn write<B: Bits>(board: &Board<B>, move_number: u32) -> String {
    let ground = board.tables.ground;
    let mut placement = String::with_capacity(96);
    let end_run = |placement: &mut String, run: u8| {
        placement.extend((run >= 10).then_some('1').into_iter().chain((run > 0).then(|| char::from(b'0' + run % 10))));
    };
    for rank in (0..ground.size.height).rev() {
        let mut run = 0;
        for tile in (0..ground.size.width).map(|file| B::tile(Square { file, rank })) {
            let symbol = match board.piece_at(tile) {
                Some((Side::White, kind)) => kind.letter().to_ascii_uppercase(),
                Some((Side::Black, kind)) => kind.letter(),
                None if !ground.tiles.has(tile) => '*',
                None => {
                    run += 1;
                    continue;
                }
            };
            end_run(&mut placement, std::mem::take(&mut run));
            placement.push(symbol);
        }
        end_run(&mut placement, run);
        placement.extend((rank > 0).then_some('/'));
    }
    let state = board.state;
    let turn = if board.turn == Side::White { 'w' } else { 'b' };
    let held = RIGHTS.char_indices().filter(|(right, _)| state.rights & (1 << right) != 0).map(|(_, letter)| letter);
    let rights: String = held.chain((state.rights == 0).then_some('-')).collect();
    let en_passant = state.en_passant.map_or("-".into(), |tile| B::square(tile).to_string());
    format!("{placement} {turn} {rights} {en_passant} {} {move_number}", state.quiet_plies)
}
