//! Real PGN files in, and the service's own PGN out to pgn-extract.

use std::process::Command;

use cozy_chess::util::display_uci_move;
use serde_json::json;
use simul_rated::internals::{Event, Record, Table, Termination, read_pgn};

use crate::{play, read, table};

/// Each file, with its games and main-line plies as python-chess counts them.
const FILES: [(&str, usize, usize); 10] = [
    ("lichess.pgn", 499, 33_469),
    ("pgn-ordinary/chesscom-tenths.pgn", 12, 1171),
    ("pgn-ordinary/bom-crlf.pgn", 10, 393),
    ("pgn-ordinary/clock-wrapped-crlf.pgn", 1, 77),
    ("pgn-ordinary/long-538-plies.pgn", 1, 538),
    ("pgn-ordinary/nags-nested-variations.pgn", 3, 274),
    ("pgn-ordinary/setup-fen-variation.pgn", 1, 5),
    ("pgn-ordinary/lichess-analysed.pgn", 1, 41),
    ("pgn-ordinary/no-moves.pgn", 1, 0),
    ("pgn-ordinary/study-black-to-move.pgn", 5, 33),
];
const NAMES: [&str; 2] = [r#"x"] [Result "*"] 1. e4 {"#, r"Żółć \"];
const NAME_TAGS: [&str; 2] = [r#"[White "x\"] [Result \"*\"] 1. e4 {"]"#, r#"[Black "Żółć \\"]"#];

#[test]
fn every_file_is_read_whole() {
    for (name, games, plies) in FILES {
        let lengths: Vec<_> = read_pgn(&read(name)).map(|game| game.expect(name).moves.len()).collect();
        assert_eq!((lengths.len(), lengths.iter().sum()), (games, plies), "{name}");
    }
}

/// Every game of every file as the service plays it: until its rules end it, or else to a resignation.
fn played() -> Vec<Table> {
    let records = FILES.iter().flat_map(|(name, ..)| read_pgn(&read(name)).map(Result::unwrap).collect::<Vec<_>>());
    let replay = records.filter(|record| !record.moves.is_empty()).map(|record| {
        let mut table = table(record.set_up.as_ref().map(ToString::to_string));
        let mut board = record.set_up.unwrap_or_default();
        for chosen in record.moves {
            if table.game.ended().is_none() {
                play(&mut table, &display_uci_move(&board, chosen).to_string());
                board.play(chosen);
            }
        }
        if table.game.ended().is_none() {
            table.game.apply(Event::GameOver(table.game.ending(Termination::Resignation, None))).unwrap();
        }
        table
    });
    replay.collect()
}

fn export(table: &Table) -> String {
    let mut summary = json!(table.game.view(0, 0));
    summary["started_at"] = 0.into();
    let record = Record {
        setup: table.game.setup.clone(),
        summary: serde_json::from_value(summary).unwrap(),
        names: NAMES.map(String::from),
        events: table.game.events.iter().map(|event| json!(event).to_string()).collect(),
    };
    record.pgn().unwrap()
}

#[test]
fn pgn_extract_reads_every_exported_game_back() {
    let (tables, file) = (played(), tempfile::NamedTempFile::new().unwrap());
    assert!(tables.len() > 500);
    std::fs::write(&file, tables.iter().map(export).collect::<String>()).unwrap();
    let output = Command::new("pgn-extract").args(["--quiet", "-Wuci"]).arg(file.path()).output();
    let output = output.expect("ci/reference installs pgn-extract");
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    let text = String::from_utf8(output.stdout).unwrap();
    let games: Vec<_> = text.split("[Event ").skip(1).collect();
    assert_eq!(games.len(), tables.len());
    for (game, table) in games.into_iter().zip(&tables) {
        let (tags, moves) = game.split_once("\n\n").unwrap();
        assert!(NAME_TAGS.iter().all(|tag| tags.lines().any(|line| line == *tag)), "{tags}");
        let view = table.game.view(0, 0);
        let expected = format!("{} {}", view.moves.join(" "), json!(view.result).as_str().unwrap());
        assert_eq!(moves.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" "), expected);
    }
}
