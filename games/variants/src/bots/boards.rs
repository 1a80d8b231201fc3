//! The variants that bots bring to their rooms.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Board {
    Standard,
    Small,
    Fairy,
    Large,
    /// Over in a few moves, by mate or stalemate.
    Endgame,
}

impl Board {
    pub const ALL: [Board; 5] = [Board::Standard, Board::Small, Board::Fairy, Board::Large, Board::Endgame];

    pub fn document(self) -> Arc<Value> {
        let plain = |width, height, fen| json!({ "width": width, "height": height, "fen": fen });
        Arc::new(match self {
            Board::Standard => plain(8, 8, "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1"),
            Board::Small => plain(5, 5, "rnbqk/ppppp/5/PPPPP/RNBQK w - - 0 1"),
            Board::Large => plain(16, 16, "6rkr7/6ppp7/16/16/16/16/16/7**7/7**7/16/16/16/16/16/6PPP7/6RKR7 w - - 0 1"),
            Board::Endgame => plain(4, 4, "k3/4/1Q2/3K w - - 0 1"),
            Board::Fairy => json!({
                "width": 6, "height": 6, "fen": "swkqws/pppppp/*5/5*/PPPPPP/SWKQWS w - - 0 1",
                "pieces": {
                    "w": {
                        "move": { "jumps": [[2, 2], [2, -2], [-2, 2], [-2, -2]] },
                        "capture": { "slides": [[1, 1], [1, -1], [-1, 1], [-1, -1]] },
                    },
                    "s": {
                        "move_and_capture": {
                            "paths": [[[0, 1], [0, 2]], [[0, -1], [0, -2]], [[1, 0], [2, 0]], [[-1, 0], [-2, 0]]],
                        },
                    },
                },
            }),
        })
    }
}
