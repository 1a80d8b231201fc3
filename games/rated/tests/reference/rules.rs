//! Known endings, and Glickman's worked example.

use serde_json::json;
use simul_kit::Time;
use simul_rated::internals::{Action, ActionRequest, Rating, Verdict, after_period};
use skillratings::Outcomes;

use crate::{at_once, play, read, table};

fn rows(text: &str) -> Vec<Vec<&str>> {
    text.lines().skip(1).map(|line| line.split('\t').collect()).collect()
}

#[test]
fn every_known_ending() {
    let text = read("endings.tsv");
    assert_eq!(rows(&text).len(), 22);
    for row in rows(&text) {
        let [id, fen, moves, event, result, termination, ..] = row[..] else { panic!("{row:?}") };
        let mut table = table(Some(fen.into()));
        moves.split(' ').filter(|uci| *uci != "-").for_each(|uci| play(&mut table, uci));
        let events = match event.split_once(':') {
            Some(("flag", side)) => {
                assert_eq!(json!(table.game.position.turn()), side, "{id}");
                // No clock runs during each side's first move.
                table.game.ply += 2;
                Vec::from_iter(table.poll_ending(Time::MAX))
            }
            None if event == "none" => Vec::new(),
            _ => {
                let action: Action = serde_json::from_value(json!(event)).unwrap();
                match table.handle_action(ActionRequest { action, ply: None }, at_once(&table), Time::ZERO) {
                    Verdict::Write(events) => events,
                    _ => Vec::new(),
                }
            }
        };
        table.commit(events, Time::ZERO).unwrap();
        let view = table.game.view(0, 0);
        assert_eq!(json!([view.result, view.termination]), json!([result, termination]), "{id}");
    }
}

#[test]
fn the_glicko_2_example() {
    let text = read("glicko2-example.tsv");
    let rating = |row: &[&str]| {
        let (rating, rd, volatility) =
            (row[1].parse().unwrap(), row[2].parse().unwrap(), row[3].parse().unwrap_or(0.06));
        Rating { rating, rd, volatility, games: 0 }
    };
    let [before, games @ .., expected] = &rows(&text)[..] else { panic!("{text}") };
    let outcome = |row: &[&str]| if row[4] == "1" { Outcomes::WIN } else { Outcomes::LOSS };
    let games: Vec<_> = games.iter().map(|row| (rating(row), outcome(row))).collect();
    let (after, expected) = (after_period(rating(before), &games), rating(expected));
    assert!((after.rating - expected.rating).abs() < 0.01 && (after.rd - expected.rd).abs() < 0.01, "{after:?}");
    assert!((after.volatility - expected.volatility).abs() < 0.00001 && after.games == 3, "{after:?}");
}
