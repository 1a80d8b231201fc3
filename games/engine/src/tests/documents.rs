//! Documents and FENs as people write them, well and badly.

use rand::Rng;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};

use super::random;
use crate::{Limits, Variant};

fn document() -> Value {
    json!({
        "id": "short-rooks", "width": 6, "height": 6, "fen": "r2kxr/p4p/2*3/6/P4P/R2KXR w Qq - 0 1",
        "pawns": {"double_step_rank": {"white": 2, "black": 5}, "promotes_to": ["q", "x"]},
        "pieces": {"x": {
            "name": "short rook", "mirror_for_black": true,
            "move": {"jumps": [[1, 2]], "slides": [[1, 1]]}, "capture": {"paths": [[[0, 1], [0, 2]]]},
            "promotion": {"rank": {"white": 6, "black": 1}, "squares": {"white": ["a3"], "black": []}, "promotes_to": ["r"]},
        }},
    })
}

#[track_caller]
fn assert_refused(read: Result<impl std::fmt::Debug, crate::Invalid>, reason: &str) {
    let given = read.expect_err(reason).to_string();
    assert!(given.contains(reason), "`{given}` does not say `{reason}`");
}

#[test]
fn a_file_loads_with_a_byte_order_mark_and_crlf_and_a_test_cases_fields() {
    let mut case = document();
    (case["tests"], case["perft"], case["replies"]) = (json!("paths"), json!({"1": 9}), json!({"a2a3": 9}));
    let saved = format!("\u{feff}{case:#}\n\n").replace('\n', "\r\n").replace("\"x\": {", "\"X\": {");
    let variant = Variant::from_json(&saved).unwrap();
    assert_eq!(variant, serde_json::from_value::<Variant>(document()).unwrap());
    assert_eq!((variant.id(), variant.width()), (Some("short-rooks"), 6));
}

#[test]
fn a_size_and_a_fen_are_enough() {
    let least = Variant::from_json(r#"{"width": 1, "height": 3, "fen": "k/*/K w - -"}"#).unwrap();
    assert_eq!(least.to_json(), r#"{"format":1,"width":1,"height":3,"fen":"k/*/K w - -","pieces":{}}"#);
}

#[test]
fn an_invalid_document_is_refused_with_the_reason() {
    let edits = [
        ("/width", json!(17), "too large: its width is 17"),
        ("/height", json!(264), "too large: its height is 264"),
        ("/width", json!(-1), "too small"),
        ("/width", json!("6"), "width: invalid type"),
        ("/width", json!(5), "a piece off the board"),
        ("/height", json!(7), "it has 6 ranks, and the board's height is 7"),
        ("/id", json!("x".repeat(101)), "id: longer than 100"),
        ("/fen", json!("k5/6/6/6/6/K4Y w - -"), "the piece `y` on f1 is not defined"),
        ("/pawns/double_step_rank/black", json!(7), "pawns.double_step_rank: rank 7 is off"),
        ("/pawns/promotes_to", json!([]), "names no piece"),
        ("/pawns/promotes_to/0", json!("k"), "nothing can become a king"),
        ("/pawns/promotes_to/0", json!("p"), "cannot stay a pawn"),
        ("/pawns/promotes_to/0", json!("y"), "`y` is not a piece"),
        ("/pieces", json!({"x": {}, "n": {}}), "pieces.n: k, q, r, b, n and p are the standard pieces"),
        ("/pieces", json!({"x": {}, "é": {}}), "a letter from a to z"),
        ("/pieces", json!({"xy": {}}), "`xy` is not one letter"),
        ("/pieces", json!({"x": {}, "X": {}}), "defined twice"),
        ("/pieces/x/move", json!({"jump": []}), "unknown field `jump`"),
        ("/pieces/x/move/jumps/0", json!([0, 0]), "pieces.x: [0, 0] goes nowhere"),
        ("/pieces/x/move/jumps/0", json!([i64::MIN, 257]), "more than 15 tiles"),
        ("/pieces/x/move/jumps/0", json!([1]), "pieces.x.move.jumps[0]: invalid length"),
        ("/pieces/x/move/jumps", json!(vec![[1, 1]; 511]), "513 jumps and path entries"),
        ("/pieces/x/move/slides/0", json!([1, 2]), "not a step of one tile"),
        ("/pieces/x/capture/paths/0", json!([]), "1 to 64 entries"),
        ("/pieces/x/capture/paths/0", json!(vec![[1, 1]; 65]), "1 to 64 entries"),
        ("/pieces/x/promotion", json!({"promotes_to": ["q"]}), "needs a rank or squares"),
        ("/pieces/x/promotion/rank/white", json!(0), "promotion: rank 0 is off"),
        ("/pieces/x/promotion/squares/white/0", json!("g1"), "g1 is off the board"),
        ("/pieces/x/promotion/squares/white", json!(vec!["a1"; 33]), "more than 32 squares"),
    ];
    for (pointer, value, reason) in edits {
        let mut edited = document();
        *edited.pointer_mut(pointer).unwrap() = value;
        assert_refused(Variant::from_json(&edited.to_string()), reason);
        assert!(serde_json::from_value::<Variant>(edited).is_err());
    }
    let texts = [
        (String::new(), "EOF"),
        ("7".into(), "an object with width, height and fen"),
        (format!("{} x", document()), "trailing"),
        (format!("{}{}", document(), " ".repeat(1 << 20)), "larger than 1 MiB"),
        (format!(r#"{{"note": {}"#, "[".repeat(100_000)), "EOF"),
        (r#"{"format": 2, "width": 1, "height": 3, "fen": ""}"#.into(), "format 2 is unknown"),
    ];
    for (text, reason) in texts {
        assert_refused(Variant::from_json(&text), reason);
    }
}

#[test]
fn an_invalid_fen_is_refused_with_the_reason() {
    let fens = [
        ("", "needs 6 fields"),
        ("k2/3/K2 w - - 0", "and has 5"),
        ("3/3/K2 w - -", "Black has no king"),
        ("k2/3/3 w - -", "White has no king"),
        ("k8/9/KKKKKKKKK w - -", "White has 9 kings"),
        ("k2/K2 w - -", "Black is in check, and it is White's move"),
        ("k16/17/K16 w - -", "too large: 17 x 3"),
        ("k2/99999999999999999999999/K2 w - -", "not a run"),
        ("k2/03/K2 w - -", "not a run"),
        ("k2//K2 w - -", "rank 2 has 0 tiles"),
        ("/3/K2 w - -", "no tiles"),
        ("k2/3Q/K2 w - -", "rank 2 has a piece off the board"),
        ("k2/2♛/K2 w - -", "'♛' is not a piece"),
        ("k2/3/K2 2 - -", "not w or b"),
        ("k2/3/K2 w Hh -", "letters of KQkq"),
        ("k2/3/K2 w K -", "needs a White rook on file c"),
        ("k2/3/K2 w - z9", "not a square"),
        ("k2/3/K2 w - p16", "no pawn has just crossed p16"),
        ("k2/3/K2 w - a1", "no pawn has just crossed a1"),
        ("k7/8/8/8/3pP3/8/8/K7 w - d5", "no pawn has just crossed d5"),
        ("k2/3/K2 w - - -1 1", "not a move counter"),
    ];
    for (fen, reason) in fens {
        assert_refused(Variant::from_fen(fen), reason);
    }
    assert_refused(Variant::from_fen(&"k/".repeat(600)), "too large");
    assert_refused(Variant::standard().position("k7/8/8/8/*7/8/8/K7 w - -"), "not the variant's");
}

#[test]
fn the_largest_counters_do_not_overflow() {
    let position = super::after(super::position("kr1/3/3/2K b - - 4294967295 4294967295"), "b4b3");
    assert_eq!(position.fen(), "k2/1r1/3/2K w - - 4294967295 4294967295");
}

#[test]
fn a_damaged_document_is_refused_or_can_be_played() {
    let (text, random, mut playable) = (document().to_string(), &mut random(1), 0);
    for _ in 0..20_000 {
        let mut damaged = text.clone();
        for _ in 0..random.random_range(1..=2) {
            let at = random.random_range(0..damaged.len());
            let scrap = ["", "0", "1", "3", "16", "99", "-", "*", "/", " ", "k", "K", "p", "P", "R", "a3", "b"];
            damaged.replace_range(at..at + random.random_range(0..=1), scrap.choose(random).unwrap());
        }
        if let Ok(variant) = Variant::from_json(&damaged) {
            let start = variant.start();
            assert_eq!(start.search(Limits::nodes(50)).is_some(), start.perft(1) > 0, "{damaged}");
            playable += 1;
        }
    }
    assert!(playable > 500, "{playable}");
}
