//! Two routes to one answer must agree, in seeded random games.

use std::collections::BTreeMap;

use cozy_chess::GameStatus;
use cozy_chess::util::{display_uci_move, parse_uci_move};
use rand::Rng;
use rand::seq::{IndexedRandom, IteratorRandom};
use serde_json::{Value, json};

use super::naive::{Naive, name};
use super::{moves, random};
use crate::bits::Bits;
use crate::board::Board;
use crate::definition::COMPASS;
use crate::generate::Wanted;
use crate::position::AnyBoard;
use crate::{Limits, Outcome, Position, Variant};

fn some<R: Rng, T>(random: &mut R, most: usize, mut draw: impl FnMut(&mut R) -> T) -> Vec<T> {
    (0..random.random_range(0..=most)).map(|_| draw(random)).collect()
}

fn offset(random: &mut impl Rng) -> [i64; 2] {
    let far = *[1, 2, 2, 3, 15].choose(random).unwrap();
    let offset = [random.random_range(-far..=far), random.random_range(-far..=far)];
    if offset == [0, 0] { [0, 1] } else { offset }
}

fn pattern(random: &mut impl Rng) -> Value {
    let path = |random: &mut _| [some(random, 4, offset), vec![offset(random)]].concat();
    let slides = some(random, 2, |random| *COMPASS.choose(random).unwrap());
    json!({"jumps": some(random, 3, offset), "slides": slides, "paths": some(random, 4, path)})
}

/// Everything but the FEN.
fn document(random: &mut impl Rng) -> Value {
    let longest = *[5, 8, 8, 16].choose(random).unwrap();
    let [width, height] =
        [1, 2].map(|least| random.random_range(least..=longest).max(random.random_range(1..=longest)));
    let ranks = |random: &mut dyn rand::RngCore| json!({"white": random.random_range(1..=height), "black": random.random_range(1..=height)});
    let usual = json!({"white": 2, "black": height - 1});
    let double_step = [Value::Null, ranks(random), usual.clone(), usual].choose(random).cloned();
    let mut pieces = json!({});
    for letter in ["a", "z"] {
        let mut piece = json!({"mirror_for_black": random.random::<bool>()});
        for half in ["move", "capture", "move_and_capture"] {
            piece[half] = if random.random_bool(0.7) { pattern(random) } else { Value::Null };
        }
        let mut squares =
            || some(random, 3, |random| name((random.random_range(0..width), random.random_range(0..height))));
        let squares = json!({"white": squares(), "black": squares()});
        if random.random() {
            piece["promotion"] = json!({"rank": ranks(random), "squares": squares, "promotes_to": ["a", "p", "n"]});
        }
        pieces[letter] = piece;
    }
    let pawns = json!({"double_step_rank": double_step, "promotes_to": ["q", "z", "z"]});
    json!({"width": width, "height": height, "pawns": pawns, "pieces": pieces})
}

/// Random pieces and missing tiles, with the castling field of their FEN.
fn scatter<'a>(document: &'a Value, random: &mut impl Rng) -> (Naive<'a>, String) {
    let [width, height] = ["width", "height"].map(|key| document[key].as_i64().unwrap());
    let (holes, crowd) = (*[0.0, 0.1].choose(random).unwrap(), (14.0 / (width * height) as f64).min(0.4));
    let mut tiles = BTreeMap::new();
    for (x, y) in (0..width).flat_map(|x| (0..height).map(move |y| (x, y))) {
        let kinds = if (1..height - 1).contains(&y) { "ppppppPPPPPPaazzAAZZqrbnQRBNkK" } else { "." };
        let piece = kinds.chars().choose(random).filter(|_| random.random_bool(crowd));
        tiles.extend((!random.random_bool(holes)).then_some(((x, y), piece.unwrap_or('.'))));
    }
    // Chance alone seldom puts a pawn beside the end of a double step.
    for (side, up, pawn, taker) in [("white", 1, 'P', 'p'), ("black", -1, 'p', 'P')] {
        let Some(rank) = document["pawns"]["double_step_rank"][side].as_i64() else { continue };
        let x = random.random_range(0..width);
        for (place, piece) in [((x, rank - 1), pawn), ((x + up, rank - 1 + 2 * up), taker)] {
            tiles.entry(place).and_modify(|tile| *tile = piece);
        }
    }
    let (mut castlings, mut rights) = (Vec::new(), String::new());
    for (y, [king, rook, east, west]) in [(0, ['K', 'R', 'K', 'Q']), (height - 1, ['k', 'r', 'k', 'q'])] {
        let throne = (random.random_range(0..width), y);
        tiles.insert(throne, king);
        for (corner, right) in [((width - 1, y), east), ((0, y), west)] {
            if corner != throne && random.random_bool(0.7) {
                tiles.insert(corner, rook);
                castlings.push((throne, corner));
                rights.push(right);
            }
        }
    }
    let naive = Naive { document, tiles, is_white: random.random(), castlings, crossed: None };
    (naive, if rights.is_empty() { "-".into() } else { rights })
}

/// Each move is taken back exactly, and the captures and promotions are those among all the moves.
fn check_board<B: Bits>(board: &Board<B>) {
    let [all, loud] = [Wanted::All, Wanted::CapturesAndPromotions].map(|wanted| {
        let mut steps = Vec::new();
        board.for_each_step(wanted, |step| steps.push(step));
        steps
    });
    assert_eq!(board.count_steps(), all.len() as u64);
    let expected = all.iter().copied().filter(|&step| step.promotion.is_some() || board.victim(step).is_some());
    assert_eq!(loud, expected.collect::<Vec<_>>());
    let mut played = board.clone();
    for step in all {
        let undo = played.make(step);
        assert_ne!(played.hash(), board.hash());
        played.unmake(step, undo);
        assert_eq!(&played, board);
    }
}

fn check_position(variant: &Variant, position: &Position) {
    let fresh = variant.position(&position.fen()).unwrap();
    assert_eq!((fresh.hash(), fresh.fen()), (position.hash(), position.fen()));
    match &position.board {
        AnyBoard::Narrow(board) => check_board(board),
        AnyBoard::Wide(board) => check_board(board),
    }
}

#[test]
fn random_variants_play_as_the_naive_rules_say() {
    let mut seen = BTreeMap::<_, u32>::new();
    for seed in 0..800 {
        let random = &mut random(seed);
        let document = document(random);
        let (mut naive, rights) = scatter(&document, random);
        let mut whole = document.clone();
        whole["fen"] = format!("{} {} {rights} -", naive.placement(), if naive.is_white { 'w' } else { 'b' }).into();
        let read = Variant::from_json(&whole.to_string());
        let could_take_a_king = Naive { is_white: !naive.is_white, ..naive.clone() }.is_in_check();
        assert_eq!(read.is_err(), could_take_a_king, "{whole}: {read:?}");
        let Ok(variant) = read else { continue };
        assert_eq!(Variant::from_json(&variant.to_json()).unwrap(), variant);

        let mut position = variant.start();
        for _ in 0..24 {
            let (successors, fen) = (naive.successors(), position.fen());
            assert_eq!(fen.split(' ').next().unwrap(), naive.placement(), "{whole}");
            assert_eq!(moves(&position), successors.keys().cloned().collect::<Vec<_>>(), "{fen} in {whole}");
            assert_eq!(position.in_check(), naive.is_in_check(), "{fen} in {whole}");
            check_position(&variant, &position);
            let found = position.search(Limits::nodes(100));
            assert_eq!(found.map(|found| position.is_legal(found.best)), successors.keys().next().map(|_| true));

            let changed = |next: &Naive<'_>| next.tiles.iter().filter(|(at, on)| naive.tiles[at] != **on).count();
            let rare: Vec<_> =
                successors.iter().filter(|(_, next)| changed(next) > 2 || next.crossed.is_some()).collect();
            let favoured = rare.choose(random).copied().filter(|_| random.random());
            let Some((chosen, next)) = favoured.or_else(|| successors.iter().choose(random)) else { break };
            let cases = [
                ("wide", matches!(position.board, AnyBoard::Wide(_))),
                ("check", position.in_check()),
                ("several kings", naive.tiles.values().filter(|piece| piece.eq_ignore_ascii_case(&'k')).count() > 2),
                ("castling", changed(next) == 4),
                ("en passant", changed(next) == 3),
                ("promotion", chosen.ends_with(char::is_alphabetic)),
            ];
            cases.into_iter().for_each(|(case, holds)| *seen.entry(case).or_default() += u32::from(holds));
            position.play(chosen.parse().unwrap()).unwrap();
            naive = next.clone();
        }
    }
    assert!(seen.values().all(|&count| count >= 10), "the games miss a case: {seen:?}");
}

#[test]
fn random_games_of_chess_go_as_in_cozy_chess() {
    let (chess, mut mates) = (Variant::standard(), 0);
    for seed in 0..150 {
        let (random, mut ours, mut theirs) = (&mut random(seed), chess.start(), cozy_chess::Board::default());
        while ours.outcome().is_none() {
            let mut expected = Vec::new();
            theirs.generate_moves(|some| {
                expected.extend(some.into_iter().map(|legal| display_uci_move(&theirs, legal).to_string()));
                false
            });
            expected.sort();
            assert_eq!(moves(&ours), expected, "{theirs}");
            check_position(&chess, &ours);
            let chosen = expected.choose(random).unwrap();
            ours.play(chosen.parse().unwrap()).unwrap();
            theirs.play(parse_uci_move(&theirs, chosen).unwrap());
            assert_eq!(chess.position(&theirs.to_string()).unwrap().fen(), ours.fen());
        }
        let is_mate = matches!(ours.outcome(), Some(Outcome::Checkmate { .. }));
        assert_eq!(is_mate, theirs.status() == GameStatus::Won, "{theirs}");
        mates += u32::from(is_mate);
    }
    assert!(mates > 0);
}
