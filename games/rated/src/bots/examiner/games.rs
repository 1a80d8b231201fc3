//! Cases about moves, actions, rematches, and what is on record afterwards.

use rand::Rng;
use serde_json::{Value, json};

use super::calls::{Game, ended, merged, ongoing, text};
use super::exam::{Exam, Person, Step, ok, refused};

pub(super) async fn moves(exam: &mut Exam) -> Step {
    let mut game = exam.game(json!({})).await?;
    let Game { white, black, .. } = game.clone();
    let outsider = exam.player().await?;
    let route = game.route("POST", "/moves");
    let request = |ply: u32, uci: &str, id: &str| json!({ "ply": ply, "uci": uci, "client_move_id": id });
    let conflict = |code, ply: u32| refused(409, code).with("game", json!({ "ply": ply }));
    exam.ask(&Person::default(), &route, request(0, "f2f3", "a"), refused(401, "unauthorized")).await?;
    exam.ask(&outsider, &route, request(0, "f2f3", "a"), refused(403, "forbidden")).await?;
    exam.act(&outsider, &game, "resign", refused(403, "forbidden")).await?;
    exam.ask(&black, &route, request(0, "e2e4", "a"), conflict("not_your_turn", 0)).await?;
    exam.ask(&white, &route, request(2, "f2f3", "a"), conflict("stale_ply", 0)).await?;
    exam.ask(&white, &route, request(0, "f2f3", &"a".repeat(65)), refused(422, "invalid")).await?;
    for uci in ["e2e5", "e7e5", "e2e4x", "e2e4q", ""] {
        exam.ask(&white, &route, request(0, uci, "a"), refused(422, "illegal")).await?;
    }
    exam.act(&white, &game, "rematch", refused(409, "too_early")).await?;
    let first = exam.play(&mut game, "f2f3").await?;
    exam.act(&white, &game, "claim_win", conflict("too_early", 1)).await?;
    // Nobody has seen so much, and the owner finds that out.
    exam.ask(&outsider, &game.route("GET", "?seen=999"), Value::Null, ok(json!({ "ply": 1 }))).await?;
    // An id is its own player's.
    exam.make_move(&mut game, request(1, "e7e5", "m0"), ongoing()).await?;
    exam.ask(&white, &route, request(0, "f2f4", "m0"), conflict("move_id_reused", 2)).await?;
    exam.ask(&white, &route, request(2, "f2f3", "m0"), conflict("move_id_reused", 2)).await?;
    exam.ask(&white, &route, request(0, "g2g4", "a"), conflict("stale_ply", 2)).await?;
    exam.act(&white, &game, "abort", conflict("too_late", 2)).await?;
    exam.act(&black, &game, "claim_win", conflict("too_early", 2)).await?;
    exam.act(&black, &game, "claim_draw", refused(422, "no_draw_to_claim")).await?;
    let unfounded = merged(game.next_move("g2g4"), json!({ "claim_draw": true }));
    exam.make_move(&mut game, unfounded, ongoing()).await?;
    let mate = game.next_move("d8h4");
    let last =
        exam.make_move(&mut game, mate.clone(), merged(ended("0-1", "checkmate"), json!({ "check": true }))).await?;
    exam.ask(&black, &route, mate, ok(last)).await?;
    exam.ask(&white, &route, request(0, "f2f3", "m0"), ok(first)).await?;
    exam.ask(&white, &route, request(4, "a2a3", "a"), conflict("game_over", 4)).await?;
    exam.act(&white, &game, "resign", conflict("game_over", 4)).await?;
    exam.act(&outsider, &game, "rematch", refused(403, "forbidden")).await?;
    Some(())
}

pub(super) async fn offers(exam: &mut Exam) -> Step {
    let mut game = exam.game(json!({})).await?;
    let Game { white, black, .. } = game.clone();
    let offer_of = |side: Option<&str>| ok(merged(ongoing(), json!({ "draw_offer": side })));
    exam.play(&mut game, "e2e4 e7e5").await?;
    for action in ["offer_draw", "accept_draw", "decline_draw", "claim_draw"] {
        let stale = json!({ "type": action, "ply": 1 });
        exam.ask(&white, &game.route("POST", "/actions"), stale, refused(409, "stale_ply")).await?;
    }
    for _ in 0..2 {
        exam.act(&white, &game, "offer_draw", offer_of(Some("white"))).await?;
    }
    for action in ["accept_draw", "decline_draw"] {
        exam.act(&white, &game, action, refused(409, "no_draw_offer")).await?;
    }
    for _ in 0..2 {
        exam.act(&black, &game, "decline_draw", offer_of(None)).await?;
    }
    exam.act(&white, &game, "offer_draw", refused(409, "already_offered")).await?;
    exam.play(&mut game, "g1f3").await?;
    exam.act(&black, &game, "offer_draw", offer_of(Some("black"))).await?;
    exam.play(&mut game, "b8c6").await?;
    exam.view(&game, json!({ "draw_offer": "black" })).await?;
    exam.play(&mut game, "f1c4").await?;
    exam.act(&white, &game, "accept_draw", refused(409, "no_draw_offer")).await?;
    exam.act(&white, &game, "offer_draw", offer_of(Some("white"))).await?;
    let agree = if exam.random.random() { "accept_draw" } else { "offer_draw" };
    for _ in 0..2 {
        exam.act(&black, &game, agree, ok(ended("1/2-1/2", "agreement")).with("draw_offer", Value::Null)).await?;
    }
    Some(())
}

pub(super) async fn rematch(exam: &mut Exam) -> Step {
    let is_rated = exam.random.random::<bool>();
    let mut game = exam.game(json!({ "time_control": "4+1", "rated": is_rated })).await?;
    let Game { white, black, .. } = game.clone();
    exam.play(&mut game, "e2e4").await?;
    for _ in 0..2 {
        exam.act(&white, &game, "abort", ok(ended("*", "aborted"))).await?;
    }
    let (first, second) = if exam.random.random() { (&white, &black) } else { (&black, &white) };
    for _ in 0..2 {
        exam.act(first, &game, "rematch", ok(json!({ "rematch_game_id": null }))).await?;
    }
    let outsider = exam.player().await?;
    let other = exam.game_of(first, &outsider, json!({})).await?;
    exam.act(second, &game, "rematch", refused(409, "already_playing")).await?;
    exam.act(first, &other, "resign", ok(ended("0-1", "resignation"))).await?;
    let id = text(&exam.act(second, &game, "rematch", ok(json!({}))).await?["rematch_game_id"])?;
    for player in [first, second] {
        exam.act(player, &game, "rematch", ok(json!({ "rematch_game_id": id }))).await?;
    }
    let swapped = json!({ "white": black.id, "black": white.id, "time_control": "4+1", "rated": is_rated, "ply": 0 });
    exam.get(first, &format!("/v1/games/{id}"), ok(swapped)).await?;
    Some(())
}

pub(super) async fn history(exam: &mut Exam) -> Step {
    let nobody = Person::default();
    let player = exam.player().await?;
    let other = exam.player().await?;
    let mut past = Vec::new();
    for (white, black, action, ending) in [
        (&player, &other, "resign", ended("0-1", "resignation")),
        (&other, &player, "abort", ended("*", "aborted")),
        (&other, &player, "resign", ended("1-0", "resignation")),
    ] {
        let game = exam.game_of(white, black, json!({})).await?;
        exam.act(&player, &game, action, ok(ending.clone())).await?;
        let summary = json!({
            "game_id": game.id, "white": white.id, "black": black.id, "time_control": "3+2", "rated": false,
            "white_rating": null, "black_rating": null,
        });
        past.insert(0, merged(summary, ending));
    }
    let mut live = exam.game_of(&player, &other, json!({})).await?;
    let id = |index: usize| past[index]["game_id"].as_str().unwrap_or_default();
    for (query, games, next) in [
        (String::new(), &past[..], None),
        ("?limit=3".into(), &past[..], None),
        ("?limit=2".into(), &past[..2], Some(id(1))),
        (format!("?limit=1&before={}", id(0)), &past[1..2], Some(id(1))),
        (format!("?limit=100&before={}", id(1)), &past[2..], None),
    ] {
        let page = json!({ "games": games, "next": next });
        exam.get(&nobody, &format!("/v1/players/{}/games{query}", player.id), ok(page)).await?;
    }
    exam.play(&mut live, "e2e4").await?;
    let newer = exam.game(json!({})).await?;
    let players = [&*player.id, &*newer.white.id];
    let listed = |game: &Game| merged(ongoing(), json!({ "game_id": game.id, "ended_at": null }));
    expect_live(exam, "", &players, json!([listed(&newer), listed(&live)])).await?;
    expect_live(exam, &format!("&before={}", newer.id), &players, json!([listed(&live)])).await
}

/// Compares `due` with the games of `players` in a page of the live games.
async fn expect_live(exam: &mut Exam, query: &str, players: &[&str], due: Value) -> Step {
    let page = exam.get(&Person::default(), &format!("/v1/games?limit=100{query}"), ok(json!({}))).await?;
    // On a busy server they may be on a later page.
    if page["next"].is_null() {
        let is_theirs = |game: &&Value| players.iter().any(|id| game["white"] == *id || game["black"] == *id);
        let found = page["games"].as_array()?.iter().filter(is_theirs).cloned().collect();
        exam.expect("a case's own games in the list of live games", due, found);
    }
    Some(())
}

pub(super) async fn export(exam: &mut Exam) -> Step {
    const FEN: &str = "r3k3/1P6/8/8/8/8/8/4K2R w Kq - 0 7";
    let white = exam.player().await?;
    let black = exam.register(json!({ "name": "plain" })).await?;
    let terms = json!({ "time_control": "61+2", "fen": FEN, "tournament_id": "cup" });
    let mut game = exam.game_of(&white, &black, terms).await?;
    let mut moves = String::new();
    for (uci, written, clock) in [
        ("e1g1", "7. O-O", "white_ms"),
        ("a8a2", "7... Ra2", "black_ms"),
        ("b7b8q", "8. b8=Q+", "white_ms"),
        ("e8e7", "8... Ke7", "black_ms"),
    ] {
        let tenths = exam.play(&mut game, uci).await?["clocks"][clock].as_u64()? / 100;
        let (hours, minutes, seconds) = (tenths / 36_000, tenths / 600 % 60, tenths / 10 % 60);
        moves += &format!("{written} {{ [%clk {hours}:{minutes:02}:{seconds:02}.{}] }} ", tenths % 10);
    }
    let (loser, result) = if exam.random.random() { (&white, "0-1") } else { (&black, "1-0") };
    exam.act(loser, &game, "resign", ok(ended(result, "resignation"))).await?;
    let tags = json!({
        "Event": "cup", "White": r#"Zoë \"\\\" examined"#, "Black": "plain", "Result": result, "TimeControl": "3660+2",
        "Termination": "normal", "SetUp": "1", "FEN": FEN, "moves": moves + result,
    });
    expect_pgn(exam, &game, tags).await
}

/// Compares a game's PGN with `due`, which has its tags as they are written, and its movetext as `moves`.
pub(super) async fn expect_pgn(exam: &mut Exam, game: &Game, due: Value) -> Step {
    let pgn = text(&exam.ask(&Person::default(), &game.route("GET", "/pgn"), Value::Null, ok(json!({}))).await?)?;
    let (tags, moves) = pgn.split_once("\n\n").unwrap_or_default();
    let mut found = json!({ "moves": moves.split_whitespace().collect::<Vec<_>>().join(" ") });
    for (name, value) in tags.lines().filter_map(|tag| tag.strip_prefix('[')?.strip_suffix("\"]")?.split_once(" \"")) {
        found[name] = value.into();
    }
    exam.expect(&format!("the PGN of game {}", game.id), due, found);
    Some(())
}
