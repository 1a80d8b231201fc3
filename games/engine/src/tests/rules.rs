//! The rules, one situation at a time.

use serde_json::json;

use super::{after, moves, position, with_piece};
use crate::{Move, Outcome, Position, Side, Square, Variant};

/// Where the piece on a square may go.
fn targets(position: &Position, from: &str) -> String {
    let from: Square = from.parse().unwrap();
    let mut moves: Vec<_> = position.legal_moves().into_iter().filter(|legal| legal.from == from).collect();
    moves.sort();
    moves.iter().map(|legal| legal.to_string().split_off(from.to_string().len())).collect::<Vec<_>>().join(" ")
}

fn allows(position: &Position, text: &str) -> bool {
    position.is_legal(text.parse().unwrap())
}

#[test]
fn chess_has_its_well_known_counts() {
    let start = Variant::standard().start();
    assert_eq!([0, 1, 2, 3, 4].map(|depth| start.perft(depth)), [1, 20, 400, 8902, 197_281]);
}

#[test]
fn a_board_padded_with_missing_tiles_counts_the_same() {
    let ranks = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR".split('/').map(|rank| format!("********{rank}"));
    let padded = position(&(ranks.collect::<Vec<_>>().join("/") + " w - -"));
    assert_eq!(padded.perft(4), 197_281);
}

#[test]
fn black_double_steps_from_its_second_rank_whatever_the_height() {
    let tall = position("k2/2p/3/2p/3/3/3/3/3/K2 b - -");
    assert_eq!((targets(&tall, "c9"), targets(&tall, "c7")), ("c8".into(), "c6".into()));
    assert_eq!(targets(&position("k2/2p/3/3/3/3/3/3/3/K2 b - -"), "c9"), "c7 c8");
}

#[test]
fn a_missing_tile_stops_either_half_of_a_double_step() {
    let holed = position("k7/8/8/8/3*4/2*5/2PP4/K7 w - -");
    assert_eq!((targets(&holed, "c2"), targets(&holed, "d2")), (String::new(), "d3".into()));
}

#[test]
fn en_passant_is_read_from_a_fen_and_named_only_when_it_is_legal() {
    assert_eq!(after(position("k7/8/8/3pP3/8/8/8/K7 w - d6"), "e5d6").fen(), "k7/8/3P4/8/8/8/8/K7 b - - 0 1");
    let pinned = position("k7/8/8/K2pP2r/8/8/8/8 w - d6");
    assert_eq!((allows(&pinned, "e5d6"), pinned.hash()), (false, position("k7/8/8/K2pP2r/8/8/8/8 w - -").hash()));
}

#[test]
fn castling_works_on_any_rank_and_width() {
    let castled = after(position("5k4/10/R4K3R/10 w KQ -"), "f2d2");
    assert_eq!(castled.fen(), "5k4/10/3KR4R/10 b - - 1 1");
    assert_eq!(after(position("k4/5/2K1R w K -"), "c1e1").fen(), "k4/5/3RK b - - 1 1");
}

#[test]
fn castling_never_crosses_a_missing_tile_or_leaves_the_board() {
    for rank in ["4K*1R w K", "4K1*R w K", "R*2K3 w Q", "6KR w K", "RK6 w Q"] {
        let position = position(&format!("3k4/8/8/8/8/8/8/{rank} -"));
        let is_king = |legal: &&Move| position.piece_at(legal.from) == Some((Side::White, 'k'));
        assert!(position.legal_moves().iter().filter(is_king).all(|step| step.from.file.abs_diff(step.to.file) < 2));
    }
}

#[test]
fn only_its_own_rook_ends_a_castling_right_and_only_once_in_the_hash() {
    let start = position("4k3/8/8/8/8/7R/8/4K2R w K -");
    assert!(allows(&after(start.clone(), "h3h4 e8d8"), "e1g1"));
    let lost = after(start, "h1g1 e8d8 g1h1 d8e8");
    assert!(!allows(&lost, "e1g1"));
    assert_eq!(after(lost.clone(), "h1g1 e8d8 g1h1 d8e8").hash(), lost.hash());
}

#[test]
fn a_promotion_is_forced_and_is_one_move_for_each_choice() {
    let pawn = position("7k/P7/8/8/8/8/8/K7 w - -");
    assert_eq!(targets(&pawn, "a7"), "a8b a8n a8q a8r");
    assert_eq!(after(pawn, "a7a8n").piece_at("a8".parse().unwrap()), Some((Side::White, 'n')));

    let promotion = json!({"squares": {"white": ["d6"], "black": []}, "promotes_to": ["q", "n"]});
    let piece = json!({"move": {"paths": [[[0, 1], [0, 2]]]}, "promotion": promotion});
    let walker = with_piece("7k/8/8/8/3X4/8/8/K7 w - -", piece);
    assert_eq!(targets(&walker, "d4"), "d5 d6n d6q");
    assert_eq!(after(walker, "d4d6q").fen(), "7k/8/3Q4/8/8/8/8/K7 b - - 0 1");
}

#[test]
fn overlapping_parts_of_a_pattern_give_a_move_once() {
    let pattern = json!({"jumps": [[0, 1], [0, 1]], "slides": [[0, 1]], "paths": [[[0, 1], [0, 2]]]});
    let position = with_piece("k7/8/3X4/8/8/8/8/K7 w - -", json!({"move": pattern, "move_and_capture": pattern}));
    assert_eq!(targets(&position, "d6"), "d7 d8");
}

#[test]
fn offsets_are_mirrored_for_black_only_on_request() {
    for (mirror, target) in [(false, "d5"), (true, "d3")] {
        let piece = json!({"move": {"jumps": [[0, 1]]}, "mirror_for_black": mirror});
        assert_eq!(targets(&with_piece("k7/8/8/8/3x4/8/8/K7 b - -", piece), "d4"), target);
    }
}

#[test]
fn a_bent_path_pins_and_a_move_pattern_gives_no_check() {
    let bent = json!({"capture": {"paths": [[[-1, -2], [1, -2], [0, -4]]]}, "move": {"slides": [[0, -1]]}});
    assert_eq!(targets(&with_piece("k7/8/8/3x4/8/2Q5/8/3K4 w - -", bent.clone()), "c3"), "e3");
    assert!(!with_piece("k7/8/8/8/3x4/8/8/3K4 w - -", bent).in_check());
}

#[test]
fn every_king_must_be_kept_safe() {
    assert_eq!(moves(&position("k6r/8/8/8/7K/8/8/K7 w - -")), ["h4g3", "h4g4", "h4g5"]);
    let forked = position("k7/8/8/8/8/2n5/8/1K1K4 w - -");
    assert_eq!(forked.outcome(), Some(Outcome::Checkmate { winner: Side::Black }));
}

#[test]
fn each_way_to_end_is_announced() {
    let start = Variant::standard().start();
    let outcome = |fen, moves| after(position(fen), moves).outcome();
    assert_eq!(after(start.clone(), "f2f3 e7e5 g2g4 d8h4").outcome().unwrap().winner(), Some(Side::Black));
    assert_eq!(outcome("k7/8/1Q6/8/8/8/8/K7 b - -", ""), Some(Outcome::Stalemate));
    assert_eq!(outcome("k7/8/8/8/8/8/1q6/K7 w - -", "a1b2"), Some(Outcome::BareKings));
    assert_eq!(outcome("k7/8/1K6/8/8/8/8/7R w - - 98 80", "h1h2"), None);
    assert_eq!(outcome("k7/8/1K6/8/8/8/8/7R w - - 99 80", "h1h2"), Some(Outcome::FiftyMoves));
    assert_eq!(outcome("k7/8/1K6/8/8/8/8/7R w - - 99 80", "h1h8").unwrap().winner(), Some(Side::White));
    let almost = after(start, "g1f3 g8f6 f3g1 f6g8 g1f3 g8f6 f3g1");
    assert_eq!((almost.outcome(), after(almost, "f6g8").outcome()), (None, Some(Outcome::Repetition)));
}

#[test]
fn an_illegal_move_changes_nothing() {
    let mut position = position("7k/P7/8/8/8/8/8/K7 w - -");
    let before = position.fen();
    let far = Square { file: 255, rank: 255 };
    let written = ["a7a8", "a7a8k", "a1a2q", "h8h7", "a1p16", "i1a2"].map(|text| text.parse().unwrap());
    for illegal in written.into_iter().chain([Move { from: far, to: far, promotion: Some('♛') }]) {
        assert_eq!(position.play(illegal).unwrap_err().to_string(), format!("{illegal} is not a legal move"));
    }
    assert_eq!((position.fen(), position.piece_at(far)), (before, None));
}

#[test]
fn a_move_has_one_meaning_as_text() {
    for text in ["e2e4", "a15a16q", "a1b1b", "p10a1"] {
        assert_eq!(text.to_uppercase().parse::<Move>().unwrap().to_string(), text);
    }
    for text in ["", "e2", "e2e", "e0e1", "e2e17", "q1a1", "e2e4qq", "e2e4+", "e02e4", "é2e4"] {
        assert!(text.parse::<Move>().is_err(), "{text}");
    }
}
