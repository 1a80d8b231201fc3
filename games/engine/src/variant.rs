//! A valid variant: its document, its tables and its starting position.

use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::bits::Bits;
use crate::definition::{Definition, Size};
use crate::document::Document;
use crate::fen::Fen;
use crate::notation::Invalid;
use crate::position::{AnyBoard, Position};
use crate::tables::Tables;

/// A board, its pieces and a starting position. Clones share everything.
///
/// It serialises as its JSON document, and deserialising validates it.
#[derive(Clone, Debug)]
pub struct Variant(Arc<Parts>);

#[derive(Debug)]
struct Parts {
    document: Document,
    size: Size,
    start: Position,
}

impl Variant {
    /// Chess. Its tables are built once in a process.
    pub fn standard() -> Self {
        static STANDARD: LazyLock<Variant> = LazyLock::new(|| {
            Variant::from_fen("rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1").expect("chess is a variant")
        });
        STANDARD.clone()
    }

    /// Reads a variant's document, or says what is wrong with it.
    pub fn from_json(text: &str) -> Result<Self, Invalid> {
        Self::new(Document::from_json(text)?)
    }

    /// The standard pieces and pawns, on whatever board a FEN draws.
    pub fn from_fen(fen: &str) -> Result<Self, Invalid> {
        let Size { width, height } = Fen::read(fen, None).map_err(|reason| reason.within("fen"))?.size;
        Self::new(Document { width: width.into(), height: height.into(), fen: fen.into(), ..Document::default() })
    }

    fn new(document: Document) -> Result<Self, Invalid> {
        let definition = Definition::of(&document)?;
        let size = definition.size;
        let start = Fen::read(&document.fen, Some(size)).and_then(|fen| {
            let board = if size.width.max(size.height) <= u64::STRIDE {
                AnyBoard::Narrow(Box::new(fen.board(&Arc::new(Tables::new(&definition, &fen.missing)))?))
            } else {
                AnyBoard::Wide(Box::new(fen.board(&Arc::new(Tables::new(&definition, &fen.missing)))?))
            };
            Ok(Position::new(board, fen.move_number))
        });
        Ok(Self(Arc::new(Parts { document, size, start: start.map_err(|reason| reason.within("fen"))? })))
    }

    /// The document, on one line and without a test case's notes and counts.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a document's keys are text")
    }

    /// The document's `id`.
    pub fn id(&self) -> Option<&str> {
        self.0.document.id.as_deref()
    }

    /// The number of files.
    pub fn width(&self) -> u8 {
        self.0.size.width
    }

    /// The number of ranks.
    pub fn height(&self) -> u8 {
        self.0.size.height
    }

    /// The position in the document.
    pub fn start(&self) -> Position {
        self.0.start.clone()
    }

    /// Another position on the same board, with the same kinds of piece.
    pub fn position(&self, fen: &str) -> Result<Position, Invalid> {
        let position = Fen::read(fen, Some(self.0.size)).and_then(|fen| {
            let board = match &self.0.start.board {
                AnyBoard::Narrow(start) => AnyBoard::Narrow(Box::new(fen.board(&start.tables)?)),
                AnyBoard::Wide(start) => AnyBoard::Wide(Box::new(fen.board(&start.tables)?)),
            };
            Ok(Position::new(board, fen.move_number))
        });
        position.map_err(|reason| reason.within("fen"))
    }
}

/// Two variants are equal if their documents are.
impl PartialEq for Variant {
    fn eq(&self, other: &Self) -> bool {
        self.0.document == other.0.document
    }
}

impl Serialize for Variant {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.0.document.serialize(out)
    }
}

impl<'de> Deserialize<'de> for Variant {
    fn deserialize<D: Deserializer<'de>>(document: D) -> Result<Self, D::Error> {
        Self::new(Document::deserialize(document)?).map_err(serde::de::Error::custom)
    }
}
