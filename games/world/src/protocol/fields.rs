//! Protobuf's fields, for the two messages that are too large and frequent to leave to prost.

use prost::encoding::decode_varint;

use crate::rules::{Colour, Flags, Piece, Square};

/// In the order of their fields, from 4.
const FLAGS: [Flags; 8] = [
    Flags::JUST_DOUBLE_MOVED,
    Flags::KING_KILLER,
    Flags::KING_PAWNER,
    Flags::QUEEN_KILLER,
    Flags::QUEEN_PAWNER,
    Flags::ADOPTED_KILLER,
    Flags::ADOPTED,
    Flags::CAPTURED_OTHER_TYPE,
];

const fn number_key(field: u8) -> u8 {
    field << 3
}

pub const fn message_key(field: u8) -> u8 {
    field << 3 | 2
}

pub fn zigzag(number: i32) -> u64 {
    u64::from(((number << 1) ^ (number >> 31)) as u32)
}

/// One entry of a snapshot.
#[inline]
pub fn put_placed(out: &mut Vec<u8>, centre: Square, square: Square, piece: Piece) {
    put_short(out, 4, |out| {
        put_number(out, 1, zigzag(square.x() - centre.x()));
        put_number(out, 2, zigzag(square.y() - centre.y()));
        put_short(out, 3, |out| put_piece(out, piece));
    });
}

#[inline]
pub fn put_piece(out: &mut Vec<u8>, piece: Piece) {
    put_number(out, 1, piece.id.0.into());
    put_number(out, 2, piece.kind as u64);
    put_number(out, 3, (piece.colour == Colour::White).into());
    if piece.flags != Flags::default() {
        (4..12).zip(FLAGS).for_each(|(field, flag)| put_number(out, field, piece.flags.has(flag).into()));
    }
    put_number(out, 12, piece.moves.into());
    put_number(out, 13, piece.captures.into());
}

/// A message of under 128 bytes.
#[inline]
pub fn put_short(out: &mut Vec<u8>, field: u8, put: impl FnOnce(&mut Vec<u8>)) {
    out.extend_from_slice(&[message_key(field), 0]);
    let start = out.len();
    put(out);
    out[start - 1] = (out.len() - start) as u8;
}

#[inline(always)]
pub fn put_number(out: &mut Vec<u8>, field: u8, mut value: u64) {
    if value == 0 {
        return;
    }
    out.push(number_key(field));
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Zero if that field is not next.
pub fn take_number(bytes: &mut &[u8], field: u8) -> Option<u64> {
    let Some(rest) = bytes.strip_prefix(&[number_key(field)]) else { return Some(0) };
    *bytes = rest;
    decode_varint(bytes).ok()
}

pub fn take_message<'a>(bytes: &mut &'a [u8], field: u8) -> Option<&'a [u8]> {
    let mut rest = bytes.strip_prefix(&[message_key(field)])?;
    let length = decode_varint(&mut rest).ok()?.try_into().ok()?;
    let (message, rest) = rest.split_at_checked(length)?;
    *bytes = rest;
    Some(message)
}
