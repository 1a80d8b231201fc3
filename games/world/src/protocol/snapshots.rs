//! A snapshot's bytes, written and read without building its 4,500 pieces.
//!
//! Nearly all of them stand where they started, and the entry for such a piece follows from its square. The writer
//! spells those entries out, the reader compares with them, and prost does the rest. The bytes are prost's own.

use prost::Message;
use prost::encoding::{decode_varint, encode_varint};

use super::codec::{read_placed, wire, write_placed};
use super::{SNAPSHOT_RADIUS, ServerMessage, Snapshot};
use crate::rules::{Area, Colour, Layout, Piece, Square};

pub const fn number_key(field: u8) -> u8 {
    field << 3
}

pub const fn message_key(field: u8) -> u8 {
    field << 3 | 2
}

const PIECES: u8 = message_key(4);
const MOST_ENTRY_BYTES: usize = 17;

/// Up to eight bytes, kept in a register. The first is the lowest.
#[derive(Clone, Copy)]
struct Word {
    bytes: u64,
    length: u32,
}

impl Word {
    #[inline(always)]
    fn pair(first: u8, second: u32) -> Self {
        Self { bytes: u64::from(first) | u64::from(second) << 8, length: 2 }
    }

    /// A field under 128, which is left out when it is zero.
    #[inline(always)]
    fn small(field: u8, value: u32) -> Self {
        if value == 0 { Self { bytes: 0, length: 0 } } else { Self::pair(number_key(field), value) }
    }

    /// A varint of 1 to 28 bits.
    #[inline(always)]
    fn varint(value: u32) -> Self {
        let more = u32::from(value >= 1 << 7) + u32::from(value >= 1 << 14) + u32::from(value >= 1 << 21);
        let groups = value & 0x7F | value << 1 & 0x7F00 | value << 2 & 0x7F_0000 | value << 3 & 0x7F00_0000;
        Self { bytes: (groups | 0x80_8080 >> (24 - 8 * more)).into(), length: more + 1 }
    }

    #[inline(always)]
    fn then(self, next: Self) -> Self {
        Self { bytes: self.bytes | next.bytes << (8 * self.length), length: self.length + next.length }
    }

    /// Copying a fixed length is much quicker than copying the right one.
    #[inline(always)]
    fn write(self, out: &mut Vec<u8>) {
        let end = out.len() + self.length as usize;
        out.extend_from_slice(&self.bytes.to_le_bytes());
        out.truncate(end);
    }

    /// What follows it, if `bytes` begin with it. It must not be empty, and is not seen in the last seven bytes.
    #[inline(always)]
    fn strip(self, bytes: &[u8]) -> Option<&[u8]> {
        let difference = u64::from_le_bytes(*bytes.first_chunk()?) ^ self.bytes;
        (difference << (64 - 8 * self.length) == 0).then(|| &bytes[self.length as usize..])
    }
}

/// The entry of a piece that has not been touched. Every length and offset in it is under 128, so it takes one byte.
#[inline(always)]
fn entry(centre: Square, square: Square, piece: Piece) -> [Word; 3] {
    let zigzag = |offset: i32| ((offset << 1) ^ (offset >> 31)) as u32;
    let place = Word::small(1, zigzag(square.x() - centre.x())).then(Word::small(2, zigzag(square.y() - centre.y())));
    let looks = Word::small(2, piece.kind as u32).then(Word::small(3, (piece.colour == Colour::White).into()));
    let (id_key, rest) = (Word { bytes: number_key(1).into(), length: 1 }, Word::varint(piece.id.0).then(looks));
    let opening = place.then(Word::pair(message_key(3), 1 + rest.length));
    [Word::pair(PIECES, opening.length + 1 + rest.length).then(opening), id_key, rest]
}

/// Visits the pieces that a fresh world has in `area`, in order, until `visit` gives `None`.
#[inline(always)]
fn each_starting(area: Area, mut visit: impl FnMut(Square, Piece) -> Option<()>) -> Option<()> {
    for y in area.first.y()..area.last.y() + 1 {
        for x in area.first.x()..area.last.x() + 1 {
            let square = Square::new(x, y)?;
            // A row is full or empty.
            let Some(piece) = Piece::starting_on(square) else { break };
            visit(square, piece)?;
        }
    }
    Some(())
}

/// The envelope of a snapshot, or of the greeting that carries it.
pub fn write(snapshot: &Snapshot, greeting: Option<(Colour, Square)>) -> Vec<u8> {
    let body = write_body(snapshot);
    let mut inner = Vec::new();
    if let Some((colour, at)) = greeting {
        let position = Some(wire::Position { x: at.x() as u32, y: at.y() as u32 });
        inner = wire::InitialState { plays_white: colour == Colour::White, position, snapshot: None }.encode_to_vec();
        inner.push(message_key(3));
        encode_varint(body.len() as u64, &mut inner);
    }
    let mut outer = vec![message_key(if greeting.is_some() { 1 } else { 2 })];
    encode_varint((inner.len() + body.len()) as u64, &mut outer);
    [outer, inner, body].concat()
}

fn write_body(&Snapshot { centre, seq, ref layout }: &Snapshot) -> Vec<u8> {
    let mut out =
        wire::Snapshot { x: centre.x() as u32, y: centre.y() as u32, seq, pieces: Vec::new() }.encode_to_vec();
    out.reserve(layout.area.size() * 9 / 16 * MOST_ENTRY_BYTES);
    let write_other = |out: &mut Vec<u8>, &(square, piece): &(Square, Piece)| {
        out.push(PIECES);
        write_placed(centre, square, piece).encode_length_delimited(out).expect("a vector grows");
    };
    let (mut vacated, mut placed) = (&layout.vacated[..], &layout.placed[..]);
    each_starting(layout.area, |square, piece| {
        while let Some((other, rest)) = placed.split_first().filter(|((at, _), _)| *at < square) {
            write_other(&mut out, other);
            placed = rest;
        }
        if vacated.first() == Some(&square) {
            vacated = &vacated[1..];
        } else {
            entry(centre, square, piece).into_iter().for_each(|word| word.write(&mut out));
        }
        Some(())
    });
    placed.iter().for_each(|other| write_other(&mut out, other));
    out
}

/// A snapshot or a greeting whose fields and untouched pieces are in the usual order. Anything else, valid or not, is
/// left for prost.
pub fn read(mut envelope: &[u8]) -> Option<ServerMessage> {
    let message = if let Some(body) = take_message(&mut envelope, 2) {
        ServerMessage::Snapshot(read_body(body)?)
    } else {
        let mut greeting = take_message(&mut envelope, 1)?;
        let colour = Colour::white_if(take_number(&mut greeting, 1)? != 0);
        let at = wire::Position::decode(take_message(&mut greeting, 2)?).ok()?;
        let body = take_message(&mut greeting, 3).filter(|_| greeting.is_empty())?;
        ServerMessage::InitialState { colour, position: Square::new(at.x, at.y)?, snapshot: read_body(body)? }
    };
    envelope.is_empty().then_some(message)
}

fn read_body(mut body: &[u8]) -> Option<Snapshot> {
    let centre = Square::new(take_number(&mut body, 1)?, take_number(&mut body, 2)?)?;
    let seq = take_number(&mut body, 3)?;
    let mut layout = Layout::fresh(Area::around(centre, SNAPSHOT_RADIUS));
    // An untouched piece that has been read ahead of its turn.
    let mut ahead = None;
    each_starting(layout.area, |square, piece| {
        let entry = entry(centre, square, piece);
        while ahead.is_none() && !body.is_empty() {
            if let Some(rest) = entry.into_iter().try_fold(body, |body, word| word.strip(body)) {
                body = rest;
                return Some(());
            }
            ahead = read_entry(&mut body, centre, &mut layout)?;
        }
        if ahead.take_if(|ahead| *ahead == square).is_none() {
            layout.vacated.push(square);
        }
        Some(())
    })?;
    while ahead.is_none() && !body.is_empty() {
        ahead = read_entry(&mut body, centre, &mut layout)?;
    }
    layout.sort();
    ahead.is_none().then_some(Snapshot { centre, seq, layout })
}

/// Adds the next piece to `layout`, or gives its square if it is untouched.
fn read_entry(body: &mut &[u8], centre: Square, layout: &mut Layout) -> Option<Option<Square>> {
    let (square, piece) = read_placed(centre, wire::PlacedPiece::decode(take_message(body, 4)?).ok()?).ok()?;
    let untouched = Piece::starting_on(square) == Some(piece);
    layout.placed.extend((!untouched).then_some((square, piece)));
    Some(untouched.then_some(square))
}

/// Zero if that field is not next.
fn take_number(bytes: &mut &[u8], field: u8) -> Option<u64> {
    let Some(rest) = bytes.strip_prefix(&[number_key(field)]) else { return Some(0) };
    *bytes = rest;
    decode_varint(bytes).ok()
}

fn take_message<'a>(bytes: &mut &'a [u8], field: u8) -> Option<&'a [u8]> {
    let mut rest = bytes.strip_prefix(&[message_key(field)])?;
    let length = decode_varint(&mut rest).ok()?.try_into().ok()?;
    let (message, rest) = rest.split_at_checked(length)?;
    *bytes = rest;
    Some(message)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{seeded, square};

    /// Ids are of one to four bytes by where they are, and the world's edges cut a snapshot short.
    fn coordinate() -> impl Strategy<Value = i32> {
        prop_oneof![0..60, 500..550, 0..8000, 7940..8000]
    }

    /// Every piece of a place, in order, after some have been taken, changed or doubled.
    fn pieces(centre: Square, changes: &[(usize, u16)]) -> Vec<(Square, Piece)> {
        let area = Area::around(centre, SNAPSHOT_RADIUS);
        let mut pieces: Vec<_> = area.squares().filter_map(|at| Some((at, Piece::starting_on(at)?))).collect();
        for &(place, change) in changes {
            let place = place % pieces.len();
            let (at, piece) = pieces[place];
            match change {
                0 => _ = pieces.remove(place),
                1 => pieces.push((at, piece)),
                _ => {
                    pieces[place] =
                        (area.nearest(at.towards(0, i32::from(change) - 4)), Piece { moves: change, ..piece })
                }
            }
        }
        pieces.sort_by_key(|&(at, piece)| (at, Piece::starting_on(at) != Some(piece), piece.id));
        pieces
    }

    fn by_prost(centre: Square, seq: u64, pieces: &[(Square, Piece)], greeting: Option<Colour>) -> Vec<u8> {
        let (x, y) = (centre.x() as u32, centre.y() as u32);
        let pieces = pieces.iter().map(|&(at, piece)| write_placed(centre, at, piece)).collect();
        let snapshot = wire::Snapshot { x, y, seq, pieces };
        let message = match greeting {
            None => wire::from_server::Message::Snapshot(snapshot),
            Some(colour) => wire::from_server::Message::InitialState(wire::InitialState {
                plays_white: colour == Colour::White,
                position: Some(wire::Position { x, y }),
                snapshot: Some(snapshot),
            }),
        };
        wire::FromServer { message: Some(message) }.encode_to_vec()
    }

    proptest! {
        #![proptest_config(seeded(150))]

        #[test]
        fn the_bytes_and_their_meaning_are_prosts(
            (x, y, seq) in (coordinate(), coordinate(), 0..300u64),
            changes in prop::collection::vec((prop_oneof![0..3usize, 0..5000usize], 0..7u16), 0..12),
            white in any::<Option<bool>>(),
            (swap, damage) in ((0..1000usize, 0..1000usize), (prop_oneof![0..40usize, 0..10_000usize], any::<u8>())),
        ) {
            let (centre, colour) = (square(x, y), white.map(Colour::white_if));
            let mut pieces = pieces(centre, &changes);
            let layout = Layout::of(Area::around(centre, SNAPSHOT_RADIUS), pieces.clone());
            let usual = by_prost(centre, seq, &pieces, colour);
            let written = write(&Snapshot { centre, seq, layout }, colour.map(|colour| (colour, centre)));
            prop_assert!(written == usual);
            let doubled = changes.iter().any(|(_, change)| *change == 1);
            prop_assert!(doubled || read(&usual).is_some());

            pieces.swap(swap.0, swap.1);
            let (shuffled, mut damaged) = (by_prost(centre, seq, &pieces, colour), usual.clone());
            damaged[damage.0] = damage.1;
            for bytes in [usual, shuffled, damaged] {
                prop_assert_eq!(ServerMessage::decode(&bytes).ok(), ServerMessage::decode_any(&bytes).ok());
            }
        }
    }
}
