//! Turns a table's verdicts into answers, for the owner of a live game and for any node that reads an ended one.

use simul_kit::Time;

use super::wire::{Answer, Call, Change, Read, json};
use crate::protocol::{Code, Color, GameView, Refusal, Seq, ServerFrame};
use crate::rules::clock::millis;
use crate::rules::game::Game;
use crate::rules::table::{Arrival, Table, Verdict};

/// A client that is further behind gets a snapshot.
const MOST_REPLAYED: usize = 8;
const MOST_EVENTS: usize = 1000;

/// The answering node's two clocks.
#[derive(Clone, Copy)]
pub struct Moment {
    pub now: Time,
    pub unix_ms: u64,
}

/// The caller's side in the game, if they have one.
pub fn side(game: &Game, call: &Call) -> Option<Color> {
    game.setup.side_of(call.caller?)
}

/// The refusal of a change by someone who has no side.
pub fn not_a_player() -> Refusal {
    Code::Forbidden.because("only a game's two players act in it")
}

/// What the table makes of a change.
pub fn judge(table: &Table, change: &Change, arrival: Arrival, confirmed: Time) -> Verdict {
    match change {
        Change::Move(request) => table.handle_move(request, arrival, confirmed),
        Change::Action(request) => table.handle_action(*request, arrival, confirmed),
    }
}

/// The answer to a change that has taken effect.
pub fn done(table: &Table, change: &Change, side: Color, moment: Moment) -> Answer {
    let game = &table.game;
    match change {
        Change::Action(_) => Answer::Json(200, json(&view(table, moment))),
        Change::Move(request) => match game.move_with_id(side, &request.client_move_id) {
            Some(moved) => Answer::Json(200, json(&game.ack(moved, request.claim_draw))),
            None => Answer::NotServing,
        },
    }
}

/// The answer to a change that cannot take effect.
pub fn refused(table: &Table, code: Code, message: &str, moment: Moment) -> Answer {
    let game = (code.status() == 409).then(|| Box::new(view(table, moment)));
    Refusal { game, ..code.because(message) }.into()
}

/// The answer to a read.
pub fn read(table: &Table, read: Read, moment: Moment) -> Answer {
    let game = &table.game;
    let since = |after: Seq| game.events.get(after as usize..);
    match read {
        Read::View | Read::ViewAfter { .. } => Answer::Json(200, json(&view(table, moment))),
        Read::Events { after } => {
            let events = since(after).unwrap_or_default();
            Answer::Json(200, json(&&events[..events.len().min(MOST_EVENTS)]))
        }
        Read::CatchUp { after } => {
            let mut frames: Vec<_> = match after.and_then(since).filter(|missed| missed.len() <= MOST_REPLAYED) {
                Some(missed) => missed.iter().map(json).collect(),
                None => vec![json(&ServerFrame::Snapshot { game: Box::new(view(table, moment)) })],
            };
            frames.push(json(&clock_sync(table, moment)));
            Answer::CatchUp { frames, seq: game.seq(), players: [game.setup.white, game.setup.black] }
        }
    }
}

fn used_ms(table: &Table, moment: Moment) -> u32 {
    if table.game.ended().is_some() { 0 } else { millis(table.turn.used_at(moment.now)) }
}

fn view(table: &Table, moment: Moment) -> GameView {
    table.game.view(used_ms(table, moment), moment.unix_ms.cast_signed())
}

fn clock_sync(table: &Table, moment: Moment) -> ServerFrame {
    let Game { ply, clocks, ref setup, ref position, .. } = table.game;
    let (game_id, seq, used_ms) = (setup.game_id, table.game.seq(), used_ms(table, moment));
    ServerFrame::ClockSync { game_id, seq, ply, turn: position.turn(), clocks, used_ms }
}
