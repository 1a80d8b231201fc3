//! A position as a report draws it.

use simul_kit::Board;

const PIECES: [(char, char, &str); 6] = [
    ('k', '♚', "king"),
    ('q', '♛', "queen"),
    ('r', '♜', "rook"),
    ('b', '♝', "bishop"),
    ('n', '♞', "knight"),
    ('p', '♟', "pawn"),
];

/// It draws what it can of any text, as a faulty server's FEN need not be a legal position.
pub(super) fn board(caption: String, fen: &str) -> Board {
    let mut board = Board::new(caption, 'a'..='h', (1..=8).rev());
    for (row, rank) in fen.split(' ').take(1).flat_map(|placement| placement.split('/')).take(8).enumerate() {
        let mut column = 0;
        for letter in rank.chars() {
            if let Some((_, symbol, name)) = PIECES.iter().find(|(known, ..)| known.eq_ignore_ascii_case(&letter)) {
                let is_white = letter.is_ascii_uppercase();
                board.put(
                    column,
                    row,
                    symbol,
                    is_white,
                    format!("{} {name}", if is_white { "white" } else { "black" }),
                );
            }
            column += letter.to_digit(10).unwrap_or(1) as usize;
        }
    }
    board
}
