//! 300 attempted moves, with what the original made of each.

use futures_util::SinkExt;
use prost::encoding::{bytes, uint32};
use serde::Deserialize;
use simul_kit::Time;
use simul_web::Message;
use simul_world::CrossBoard;
use simul_world::internals::*;

use crate::{World, decode, rows};

#[derive(Deserialize)]
struct Row {
    n: u32,
    white: bool,
    piece: u32,
    from: [u32; 2],
    to: [u32; 2],
    r#type: u32,
    verdict: String,
    captured: u32,
    seq: Option<u64>,
    #[serde(default)]
    after: Vec<After>,
}

#[derive(Deserialize)]
struct After {
    x: u32,
    y: u32,
    id: u32,
    r#type: u32,
    white: bool,
    moves: u16,
    captures: u16,
    flags: Vec<String>,
}

impl Row {
    /// Written field by field, since some rows hold what a [`Move`] cannot.
    fn frame(&self) -> Vec<u8> {
        let (mut fields, mut frame) = (Vec::new(), Vec::new());
        let values = [self.piece, self.from[0], self.from[1], self.to[0], self.to[1], self.r#type, self.n];
        (1..).zip(values).for_each(|(number, value)| uint32::encode(number, &value, &mut fields));
        bytes::encode(3, &fields, &mut frame);
        frame
    }

    fn landed(&self) -> Vec<(Square, Piece)> {
        let flag = |name: &String| match name.as_str() {
            "justDoubleMoved" => Flags::JUST_DOUBLE_MOVED,
            "kingKiller" => Flags::KING_KILLER,
            "queenKiller" => Flags::QUEEN_KILLER,
            "queenPawner" => Flags::QUEEN_PAWNER,
            "capturedOtherType" => Flags::CAPTURED_OTHER_TYPE,
            other => panic!("the flag {other}"),
        };
        let piece = |it: &After| Piece {
            id: PieceId(it.id),
            kind: Kind::from_code(it.r#type).unwrap(),
            colour: Colour::white_if(it.white),
            flags: it.flags.iter().fold(Flags::default(), |flags, name| flags.with(flag(name), true)),
            moves: it.moves,
            captures: it.captures,
        };
        self.after.iter().map(|it| (Square::new(it.x, it.y).unwrap(), piece(it))).collect()
    }

    fn captured(&self) -> Option<PieceId> {
        (self.captured != 0).then_some(PieceId(self.captured))
    }
}

fn all_rows() -> Vec<Row> {
    let rows = rows("world-verdicts.jsonl");
    assert_eq!(rows.len(), 300);
    rows
}

/// The one difference is deliberate: a move that the original ignores is rejected.
#[tokio::test]
async fn the_server_gives_every_verdict() {
    let world = World::start().await;
    let mut sockets = Vec::new();
    for colour in ["white", "black"] {
        sockets.push(world.connect(&format!("x=2000&y=2000&colorPref={colour}")).await);
        world.next_frame(sockets.last_mut().unwrap()).await;
    }
    for row in all_rows() {
        // Its snapshot shows that the watcher is in place.
        let mut watcher = world.connect(&format!("x={}&y={}", row.from[0].min(7999), row.from[1].min(7999))).await;
        world.next_frame(&mut watcher).await;
        let socket = &mut sockets[usize::from(!row.white)];
        socket.send(Message::binary(row.frame())).await.unwrap();
        let expected = match row.seq {
            Some(seq) => ServerMessage::Accepted { token: row.n, seq, captured: row.captured() },
            None => ServerMessage::Rejected { token: row.n },
        };
        assert_eq!(decode(&world.next_frame(socket).await), expected);
        if let Some(seq) = row.seq {
            let ServerMessage::Batch(batch) = decode(&world.next_frame(&mut watcher).await) else {
                panic!("row {}", row.n)
            };
            let moves: Vec<_> = row.landed().into_iter().map(|(to, piece)| Moved { seq, to, piece }).collect();
            assert_eq!(batch.moves, moves, "row {}", row.n);
            assert_eq!(batch.captures.first().map(|it| it.piece), row.captured(), "row {}", row.n);
        }
    }
}

#[test]
fn the_model_of_the_check_gives_every_verdict() {
    let mut model = Model::new(CrossBoard::Relaxed);
    for row in all_rows() {
        let Some(ClientMessage::Move(_, request)) = ClientMessage::decode(&row.frame()).unwrap() else {
            assert_eq!(row.verdict, "ignored", "row {}", row.n);
            continue;
        };
        let action = Action::Move(Colour::white_if(row.white), request);
        assert_eq!(if model.rule(action).is_ok() { "accepted" } else { "rejected" }, row.verdict, "row {}", row.n);
        if row.seq.is_some() {
            let ruling = model.commit(action, None, Time::ZERO).unwrap();
            assert_eq!(
                (&ruling.landed, ruling.taken.first().map(|it| it.id)),
                (&row.landed(), row.captured()),
                "row {}",
                row.n
            );
            assert_eq!(Some(model.seq()), row.seq);
        }
    }
}
