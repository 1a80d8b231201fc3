//! The rules and PGN against outside data and an outside reader. `SIMUL_REFERENCE_DATA` names the data's folder.
#![expect(clippy::disallowed_methods, reason = "the data is read outside any simulation")]

mod pgn;
mod rules;

use std::path::Path;

use simul_kit::Time;
use simul_rated::LagPolicy;
use simul_rated::internals::{Arrival, Game, GameId, MoveRequest, PlayerId, Setup, Table, Verdict};

fn read(name: &str) -> String {
    let folder = std::env::var_os("SIMUL_REFERENCE_DATA").expect("SIMUL_REFERENCE_DATA must name the data's folder");
    std::fs::read_to_string(Path::new(&folder).join(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
}

fn table(fen: Option<String>) -> Table {
    let (game_id, white, black, time_control) = (GameId(1), PlayerId(2), PlayerId(3), "3+2".parse().unwrap());
    let setup = Setup { game_id, white, black, time_control, rated: false, fen, tournament_id: None };
    Table::new(Game::replay(setup, []).unwrap(), Time::ZERO, LagPolicy::default(), Default::default())
}

/// A request of the side to move that took no time.
fn at_once(table: &Table) -> Arrival {
    Arrival { side: table.game.position.turn(), at: Time::ZERO, rtt_ms: None }
}

fn play(table: &mut Table, uci: &str) {
    let ply = table.game.ply;
    let request = MoveRequest { ply, uci: uci.into(), client_move_id: ply.to_string(), claim_draw: false };
    match table.handle_move(&request, at_once(table), Time::ZERO) {
        Verdict::Write(events) => table.commit(events, Time::ZERO).unwrap(),
        refused => panic!("{uci} in {}: {refused:?}", table.game.position.fen()),
    }
}
