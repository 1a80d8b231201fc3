//! A chess position with the history that the drawing rules need.

use cozy_chess::util::{display_san_move, display_uci_move, parse_uci_move};
use cozy_chess::{BitBoard, Board, File, Move, Piece, Rank, Square, get_king_moves, get_pawn_attacks};

use crate::protocol::{Color, Termination};

/// A position, and every position since the last capture or pawn move.
#[derive(Clone, Debug)]
pub struct Position {
    board: Board,
    /// Kept here because the board's own count stops at 100, short of the 75-move rule.
    quiet_plies: u32,
    keys: Vec<u64>,
}

impl Default for Position {
    fn default() -> Self {
        Self::new(Board::default(), 0)
    }
}

impl Position {
    fn new(board: Board, quiet_plies: u32) -> Self {
        Self { keys: vec![repetition_key(&board)], board, quiet_plies }
    }

    /// Reads a FEN, or says what is impossible about it. The two move counters may be left out.
    pub fn from_fen(fen: &str) -> Result<Self, String> {
        let fields: Vec<&str> = fen.split_whitespace().collect();
        let (pieces, turn, castling, passant, quiet, number) = match fields[..] {
            [pieces, turn, castling, passant] => (pieces, turn, castling, passant, "0", "1"),
            [pieces, turn, castling, passant, quiet, number] => (pieces, turn, castling, passant, quiet, number),
            _ => return Err(format!("it has {} fields instead of 6", fields.len())),
        };
        if pieces.split('/').count() != 8 {
            return Err("the board does not have 8 ranks".into());
        }
        let quiet_plies: u8 = quiet.parse().map_err(|_| "the halfmove clock is invalid")?;
        let board = Board::from_fen(&format!("{pieces} {turn} {castling} {passant} 0 {number}"), false)
            .map_err(|error| error.to_string().trim_end_matches('.').to_lowercase())?;
        let [white_king, black_king] = cozy_chess::Color::ALL.map(|side| board.king(side));
        if get_king_moves(white_king).has(black_king) {
            return Err("the kings touch".into());
        }
        if board.checkers().len() > 2 {
            return Err("three pieces give check at once".into());
        }
        for side in cozy_chess::Color::ALL {
            let rights = board.castle_rights(side);
            if rights.short.or(rights.long).is_some() && board.king(side).file() != File::E {
                return Err("a king that has moved may castle".into());
            }
        }
        Ok(Self::new(board, quiet_plies.into()))
    }

    /// The position as a FEN.
    pub fn fen(&self) -> String {
        let fen = self.board.to_string();
        if self.quiet_plies == u32::from(self.board.halfmove_clock()) {
            return fen;
        }
        let placement = fen.rsplitn(3, ' ').last().unwrap_or_default();
        format!("{placement} {} {}", self.quiet_plies, self.board.fullmove_number())
    }

    /// The side to move.
    pub fn turn(&self) -> Color {
        if self.board.side_to_move() == cozy_chess::Color::White { Color::White } else { Color::Black }
    }

    /// The number that the next move has in a score.
    pub fn move_number(&self) -> u16 {
        self.board.fullmove_number()
    }

    /// Whether the side to move is in check.
    pub fn in_check(&self) -> bool {
        !self.board.checkers().is_empty()
    }

    /// The legal move that `uci` names.
    pub fn legal(&self, uci: &str) -> Option<Move> {
        let found = parse_uci_move(&self.board, uci).ok().filter(|&found| self.board.is_legal(found))?;
        // The parser also takes king-takes-rook castling and ignores trailing text.
        (display_uci_move(&self.board, found).to_string() == uci).then_some(found)
    }

    /// A legal move in standard algebraic notation.
    pub fn san(&self, legal: Move) -> String {
        display_san_move(&self.board, legal).to_string()
    }

    /// Makes a legal move.
    pub fn play(&mut self, legal: Move) {
        self.board.play_unchecked(legal);
        if self.board.halfmove_clock() == 0 {
            self.quiet_plies = 0;
            self.keys.clear();
        } else {
            self.quiet_plies += 1;
        }
        self.keys.push(repetition_key(&self.board));
    }

    /// The ending that the position brings by itself.
    pub fn ending(&self) -> Option<Termination> {
        if !self.board.generate_moves(|_| true) {
            Some(if self.in_check() { Termination::Checkmate } else { Termination::Stalemate })
        } else if !self.could_mate(Color::White) && !self.could_mate(Color::Black) {
            Some(Termination::InsufficientMaterial)
        } else if self.quiet_plies >= 150 {
            Some(Termination::SeventyfiveMoves)
        } else {
            (self.occurrences() >= 5).then_some(Termination::FivefoldRepetition)
        }
    }

    /// The draw that a player may claim.
    pub fn claimable_draw(&self) -> Option<Termination> {
        if self.occurrences() >= 3 {
            Some(Termination::ThreefoldRepetition)
        } else {
            (self.quiet_plies >= 100).then_some(Termination::FiftyMoves)
        }
    }

    /// Whether `side` has the material for any mate, however badly the other side plays.
    pub fn could_mate(&self, side: Color) -> bool {
        let board = &self.board;
        let own = board.colors(if side == Color::White { cozy_chess::Color::White } else { cozy_chess::Color::Black });
        let [pawns, knights, bishops, rooks, queens, kings] = Piece::ALL.map(|piece| board.pieces(piece));
        if !own.is_disjoint(pawns | rooks | queens) {
            true
        } else if !own.is_disjoint(knights) {
            // A lone knight needs an enemy piece to wall the king in, and a queen could always take the knight.
            own.len() > 2 || !(board.occupied() - own - kings - queens).is_empty()
        } else if !own.is_disjoint(bishops) {
            // A bishop needs some piece that can stand on the other colour without being able to block the check.
            let both_colours =
                !bishops.is_disjoint(BitBoard::DARK_SQUARES) && !bishops.is_disjoint(BitBoard::LIGHT_SQUARES);
            both_colours || !(pawns | knights).is_empty()
        } else {
            false
        }
    }

    fn occurrences(&self) -> usize {
        self.keys.iter().filter(|&key| Some(key) == self.keys.last()).count()
    }
}

/// An en passant square makes a position different only if a pawn can legally capture there.
fn repetition_key(board: &Board) -> u64 {
    let side = board.side_to_move();
    let capturable = board.en_passant().is_some_and(|file| {
        let to = Square::new(file, Rank::Sixth.relative_to(side));
        let pawns = get_pawn_attacks(to, !side) & board.colored_pieces(side, Piece::Pawn);
        pawns.into_iter().any(|from| board.is_legal(Move { from, to, promotion: None }))
    });
    if capturable { board.hash() } else { board.hash_without_ep() }
}
