//! What the search finds, and the limits that it keeps.

use rand::seq::IndexedRandom;
use serde_json::json;

use super::{after, position, random, with_piece};
use crate::position::AnyBoard;
use crate::search::evaluate;
use crate::{Limits, Outcome, Position, Score, Side, Variant};

fn successors(position: &Position) -> impl Iterator<Item = Position> {
    position.legal_moves().into_iter().map(|legal| after(position.clone(), &legal.to_string()))
}

/// By trying everything: whether the side to move is mated within so many of the opponent's moves.
fn is_lost(position: &Position, moves: i32) -> bool {
    match position.outcome() {
        Some(outcome) => outcome.winner().is_some(),
        None => moves > 0 && successors(position).all(|reply| mates(&reply, moves)),
    }
}

fn mates(position: &Position, moves: i32) -> bool {
    successors(position).any(|next| is_lost(&next, moves - 1))
}

#[track_caller]
fn assert_finds_mate(position: &Position, moves: i32) {
    let (found, fen) = (position.search(Limits::default().with_depth(5)).unwrap(), position.fen());
    assert_eq!(found.score, Score::Mate(moves), "{fen}");
    let next = after(position.clone(), &found.best.to_string());
    assert!(is_lost(&next, moves - 1) && (moves == 1 || !mates(position, moves - 1)), "{fen}");
}

#[test]
fn it_finds_mates_in_two_and_three() {
    // A quiet sacrifice that wins by zugzwang, sacrifices with check, and an underpromotion.
    assert_finds_mate(&position("kbK5/pp6/1P6/8/8/8/8/R7 w - -"), 2);
    assert_finds_mate(&position("4kb1r/p2n1ppp/4q3/4p1B1/4P3/1Q6/PPP2PPP/2KR4 w k -"), 2);
    assert_finds_mate(&position("8/k1P5/2K5/8/8/8/8/8 w - -"), 2);
    assert_finds_mate(&position("r1b1kb1r/pppp1ppp/5q2/4n3/3KP3/2N3PN/PPP4P/R1BQ1B1R b kq -"), 3);
    assert_finds_mate(&position("r5rk/5p1p/5R2/4B3/8/8/7P/7K w - -"), 3);
}

#[test]
fn it_mates_on_a_large_board_and_with_a_custom_piece() {
    assert_finds_mate(&position("7k8/16/16/16/16/16/16/16/16/16/16/16/16/16/R15/1R13K w - -"), 2);
    let rook = json!({"move_and_capture": {"slides": [[0, 1], [1, 0], [0, -1], [-1, 0]]}});
    assert_finds_mate(&with_piece("kbK5/pp6/1P6/8/8/8/8/X7 w - -", rook), 2);
}

#[test]
fn it_sees_exactly_the_mates_that_trying_everything_finds() {
    let mut by_length = [0; 4];
    for seed in 0..150 {
        let (random, mut position) = (&mut random(seed), position("k1n1/1p2/4/1P2/1RQK w - -"));
        for _ in 0..4 {
            let Some(&chosen) = position.legal_moves().choose(random) else { break };
            position.play(chosen).unwrap();
        }
        // Without its past, as the search takes one repetition for a draw.
        let position = self::position(&position.fen());
        let shortest = (1..=3).find(|&moves| mates(&position, moves));
        let score = position.search(Limits::default().with_depth(5).with_table_bytes(1 << 16)).map(|found| found.score);
        assert_eq!((1..=3).find(|&moves| score == Some(Score::Mate(moves))), shortest, "{}", position.fen());
        by_length[shortest.unwrap_or(0) as usize] += 1;
    }
    assert!(by_length.iter().all(|&count| count >= 5), "{by_length:?}");
}

#[test]
fn it_knows_when_it_is_lost_and_has_no_move_when_the_game_is_over() {
    let score = |fen| position(fen).search(Limits::default().with_depth(4)).map(|found| found.score);
    assert_eq!(score("kbK5/pp6/RP6/8/8/8/8/8 b - -"), Some(Score::Mate(-1)));
    assert_eq!(score("k7/8/1Q6/8/8/8/8/K7 b - -"), None);
}

#[test]
fn it_wins_95_of_100_games_against_a_random_mover() {
    let wins = (0..100).filter(|&seed| {
        let (random, engine, mut game) =
            (&mut random(seed), Side::BOTH[seed as usize % 2], Variant::standard().start());
        while game.outcome().is_none() {
            let thought = (game.turn() == engine).then(|| game.search(Limits::nodes(1000)).unwrap().best);
            game.play(thought.unwrap_or_else(|| *game.legal_moves().choose(random).unwrap())).unwrap();
        }
        game.outcome() == Some(Outcome::Checkmate { winner: engine })
    });
    let wins = wins.count();
    assert!(wins >= 95, "{wins}");
}

#[test]
fn it_mates_a_bare_king_that_defends_itself() {
    let mut game = position("8/8/8/4k3/8/8/8/R3K3 w - -");
    while game.outcome().is_none() {
        game.play(game.search(Limits::nodes(20_000)).unwrap().best).unwrap();
    }
    assert_eq!(game.outcome(), Some(Outcome::Checkmate { winner: Side::White }));
}

#[test]
fn it_looks_past_its_depth_to_the_end_of_an_exchange() {
    let found = position("k7/8/2p5/3p4/8/8/8/K2Q4 w - -").search(Limits::default().with_depth(1)).unwrap();
    assert_ne!(found.best.to_string(), "d1d5");
}

#[test]
fn the_losing_side_repeats_a_position_of_the_game() {
    let game = after(position("k7/8/8/8/8/8/8/K5RQ b - -"), "a8b8 g1g2 b8a7 g2g1");
    let game = after(game, "a7b8 g1g2");
    let found = game.search(Limits::default().with_depth(2)).unwrap();
    assert_eq!((found.best.to_string(), found.score), ("b8a7".into(), Score::Centipawns(0)));
}

#[test]
fn a_node_limit_is_exact_and_gives_the_same_answer_every_time() {
    let start = Variant::standard().start();
    for nodes in [0, 1, 21, 30_000] {
        let found = start.search(Limits::nodes(nodes)).unwrap();
        assert_eq!((found.nodes, Some(&found)), (nodes, start.search(Limits::nodes(nodes)).as_ref()));
        found.line.iter().fold(start.clone(), |position, legal| after(position, &legal.to_string()));
    }
}

#[test]
fn the_reported_depth_is_the_last_one_completed() {
    let start = Variant::standard().start();
    let whole = start.search(Limits::nodes(1 << 20).with_depth(7)).unwrap();
    let depth_within = |nodes| start.search(Limits::nodes(nodes).with_table_bytes(1 << 10)).unwrap().depth;
    let needed = start.search(Limits::default().with_table_bytes(1 << 10).with_depth(4)).unwrap().nodes;
    assert_eq!((whole.depth, depth_within(needed), depth_within(needed - 1)), (7, 4, 3));
}

/// Some ten thousand moves, and captures without end.
fn crowded() -> Position {
    let jumps: Vec<_> =
        (-7..=7).flat_map(|dx| (-7..=7).map(move |dy| [dx, dy])).filter(|jump| *jump != [0, 0]).collect();
    let ranks = ["xXxXxXxXxXxXxXxX/"; 8].concat();
    let fen = format!("{ranks}{}k14K w - -", "16/".repeat(7));
    let document =
        json!({"width": 16, "height": 16, "fen": fen, "pieces": {"x": {"move_and_capture": {"jumps": jumps}}}});
    Variant::from_json(&document.to_string()).unwrap().start()
}

#[test]
fn it_stops_at_the_first_look_at_a_clock_that_has_run_out() {
    // The clock moves on by one at each look. Between two looks there is little work, however many moves a node has.
    let walker = with_piece("k7/8/8/8/3X4/8/8/K7 w - -", json!({"capture": {"paths": [[[0, 1], [1, 2]]]}}));
    for (position, most_nodes_between_looks) in [(Variant::standard().start(), 125), (crowded(), 30), (walker, 1)] {
        for deadline in [1, 2, 40] {
            let mut now = 0;
            let is_late = || {
                now += 1;
                now >= deadline
            };
            let found = position.search_until(Limits::default(), is_late).unwrap();
            assert_eq!(now, deadline);
            assert!(position.is_legal(found.best) && found.nodes <= (deadline - 1) * most_nodes_between_looks);
        }
    }
    assert!(crowded().perft(1) > 4000);
}

fn worth(position: &Position) -> i32 {
    let AnyBoard::Narrow(board) = &position.board else { panic!("the board is larger than 8 x 8") };
    evaluate(board)
}

#[test]
fn a_custom_piece_is_worth_its_slides_and_offsets_and_is_drawn_to_where_it_has_moves() {
    let knight = json!([[1, 2], [2, 1], [-1, 2], [-2, 1], [1, -2], [2, -1], [-1, -2], [-2, -1]]);
    let rook = json!([[0, 1], [1, 0], [0, -1], [-1, 0]]);
    let beside = |standard: &str, pattern| {
        let fen = |piece| format!("k7/8/8/8/3{piece}4/8/8/K7 w - -");
        worth(&with_piece(&fen("X"), json!({"move_and_capture": pattern}))) - worth(&position(&fen(standard)))
    };
    assert_eq!((beside("N", json!({"jumps": knight})), beside("R", json!({"slides": rook}))), (288 - 300, 480 - 500));
    let [centre, corner] =
        ["3N4/8/8/K7", "8/8/8/K6N"].map(|ranks| worth(&position(&format!("k7/8/8/8/{ranks} w - -"))));
    assert_eq!(centre - corner, 5 * (8 - 2));
}

#[test]
fn castling_counts_for_the_side_that_castled_whoever_is_to_move() {
    let castled = after(position("rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQK2R w KQkq -"), "e1g1");
    let bonus = |game: &Position| worth(game) - worth(&position(&game.fen()));
    assert_eq!((bonus(&castled), bonus(&after(castled, "e7e5"))), (-40, 40));
}
