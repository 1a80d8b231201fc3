//! What the snapshots and batches that a bot receives would have cost as JSON.

use serde::Serialize;
use simul_kit::Host;

use crate::protocol::{ServerMessage, compress};
use crate::rules::{Colour, Flags, Piece, Seq, Square};

/// A piece as JSON is written by someone who is not counting bytes: every field, under its full name.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct JsonPiece {
    id: u32,
    x: i32,
    y: i32,
    #[serde(rename = "type")]
    kind: u8,
    is_white: bool,
    just_double_moved: bool,
    move_count: u16,
    capture_count: u16,
    #[serde(skip_serializing_if = "Option::is_none")]
    seqnum: Option<Seq>,
}

impl JsonPiece {
    fn new(square: Square, piece: Piece, seqnum: Option<Seq>) -> Self {
        Self {
            id: piece.id.0,
            x: square.x(),
            y: square.y(),
            kind: piece.kind as u8,
            is_white: piece.colour == Colour::White,
            just_double_moved: piece.flags.has(Flags::JUST_DOUBLE_MOVED),
            move_count: piece.moves,
            capture_count: piece.captures,
            seqnum,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct JsonCapture {
    captured_piece_id: u32,
    seqnum: Seq,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
enum Json {
    Snapshot { x: i32, y: i32, seqnum: Seq, pieces: Vec<JsonPiece> },
    Batch { moves: Vec<JsonPiece>, captures: Vec<JsonCapture> },
}

/// Counts the message's size in each of the four encodings.
pub fn compare(host: &Host, message: &ServerMessage, protobuf: usize, protobuf_zstd: usize) {
    let json = match (message.snapshot(), message) {
        (Some(snapshot), _) => {
            host.count("world.encoding.snapshots", 1);
            let mut pieces = Vec::new();
            snapshot.layout.for_each(|square, piece| pieces.push(JsonPiece::new(square, piece, None)));
            Json::Snapshot { x: snapshot.centre.x(), y: snapshot.centre.y(), seqnum: snapshot.seq, pieces }
        }
        (None, ServerMessage::Batch(batch)) => {
            host.count("world.encoding.moves", batch.moves.len() as u64);
            Json::Batch {
                moves: batch.moves.iter().map(|it| JsonPiece::new(it.to, it.piece, Some(it.seq))).collect(),
                captures: batch
                    .captures
                    .iter()
                    .map(|it| JsonCapture { captured_piece_id: it.piece.0, seqnum: it.seq })
                    .collect(),
            }
        }
        (None, _) => return,
    };
    let json = serde_json::to_vec(&json).expect("numbers can be written as JSON");
    host.count("world.encoding.protobuf", protobuf as u64);
    host.count("world.encoding.protobuf_zstd", protobuf_zstd as u64);
    host.count("world.encoding.json", json.len() as u64);
    host.count("world.encoding.json_zstd", compress(json).len() as u64);
}
