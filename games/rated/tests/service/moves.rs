//! Moves, retries and the event log.

use futures_util::future::join_all;
use serde_json::json;

use crate::client::has;
use crate::rig::Rig;

#[tokio::test(start_paused = true)]
async fn a_game_shows_its_state_before_and_after_a_move() {
    let rig = Rig::start(1).await;
    let game = rig.game("").await;
    let clocks = json!({"white_ms": 180_000, "black_ms": 180_000});
    let view = game.view().await;
    has(&view, json!({"game_id": game.id, "white": game.white.id, "black": game.black.id, "ply": 0, "moves": []}));
    has(&view, json!({"clocks": clocks, "turn": "white", "status": "created", "result": "*", "check": false}));
    assert_eq!(view["fen"], "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1");
    assert_eq!(view["server_time"], rig.host.unix_ms());

    let fen = "rnbqkbnr/pppppppp/8/8/8/5N2/PPPPPPPP/RNBQKB1R b KQkq - 1 1";
    has(&game.play("g1f3").await, json!({"ply": 1, "fen": fen, "clocks": clocks, "status": "active"}));
    let moved_at = rig.host.unix_ms();
    rig.wait(1234).await;
    has(&game.view().await, json!({"fen": fen, "moves": ["g1f3"], "turn": "black", "turn_started_at": moved_at}));
}

#[tokio::test(start_paused = true)]
async fn a_wrong_move_is_refused_with_its_cause_and_never_appears() {
    let rig = Rig::start(1).await;
    let game = rig.game("e2e4 e7e5").await;
    for ply in [0, 1, 3, u64::from(u32::MAX)] {
        let refusal = game.send(&game.white, ply, "g1f3").await.refused(409, "stale_ply");
        has(&refusal["game"], json!({"ply": 2, "moves": ["e2e4", "e7e5"]}));
    }
    game.send(&game.black, 2, "g8f6").await.refused(409, "not_your_turn");
    for uci in ["e4e5", "e1g1", "g8f6", "g1f3q", "g1f3+", "Nf3", "G1F3", "0000", "", "é2é4", "g1f♞"] {
        game.send(&game.white, 2, uci).await.refused(422, "illegal");
    }
    assert_eq!(game.events().await.len(), 2);
    game.play("g1f3").await;
}

#[tokio::test(start_paused = true)]
async fn castling_en_passant_promotion_and_check_are_as_uci_has_them() {
    let rig = Rig::start(1).await;
    let game = rig.game_from("r3k3/3p2P1/8/4P3/8/8/8/4K2R w Kq - 0 1", "").await;
    game.send(&game.white, 0, "e1h1").await.refused(422, "illegal");
    game.send(&game.white, 0, "g7g8").await.refused(422, "illegal");
    has(&game.play("e1g1 d7d5 e5d6 e8c8").await, json!({"fen": "2kr4/6P1/3P4/8/8/8/8/5RK1 w - - 1 3", "check": false}));
    has(&game.play("g7g8n c8b8 f1b1").await, json!({"check": true}));
    has(&game.view().await, json!({"check": true, "turn": "black"}));
    has(&game.events().await[6], json!({"check": true}));
}

#[tokio::test(start_paused = true)]
async fn report_1_identical_posts_at_once_make_one_move() {
    let rig = Rig::start(3).await;
    rig.machine("store").set(|store| store.disk_ms = 20);
    let game = rig.game("").await;
    let nodes = [1, 1, 2, 3].map(|node| game.white.via(node));
    let answers = join_all(nodes.iter().map(|white| game.send(white, 0, "e2e4"))).await;
    assert!(answers.iter().all(|answer| answer.is(200) == answers[0].is(200)));
    assert_eq!(game.kinds().await, ["move_committed"]);
}

#[tokio::test(start_paused = true)]
async fn of_different_moves_at_once_one_is_committed() {
    let rig = Rig::start(3).await;
    rig.machine("store").set(|store| store.disk_ms = 20);
    let game = rig.game("").await;
    let tries = [(1, "e2e4"), (2, "d2d4"), (3, "c2c4")].map(|(node, uci)| (game.white.via(node), uci));
    let mut answers = join_all(tries.iter().map(|(white, uci)| game.send(white, 0, uci))).await;
    answers.sort_by_key(|answer| answer.status);
    assert_eq!(game.view().await["moves"], json!([answers[0].is(200)["uci"]]));
    answers[1..].iter().for_each(|answer| _ = answer.refused(409, "stale_ply"));
}

#[tokio::test(start_paused = true)]
async fn a_player_who_floods_a_game_is_turned_away_and_the_opponent_is_not() {
    let rig = Rig::start(1).await;
    let game = rig.game("e2e4 e7e5").await;
    rig.machine("store").set(|store| store.disk_ms = 300);
    let resignation = async {
        rig.wait(50).await;
        game.act(&game.black, "resign").await
    };
    let (flood, resignation) = tokio::join!(join_all((0..20).map(|_| game.send(&game.white, 2, "g1f3"))), resignation);
    let waits = flood.iter().filter(|answer| answer.status != 200).map(|answer| answer.refused(429, "rate_limited"));
    // One is being written, and 15 wait behind it.
    assert_eq!(waits.map(|refusal| refusal["retry_after_ms"].clone()).collect::<Vec<_>>(), [100; 4]);
    resignation.is(200);
}

/// Until then the owner cannot know that it is not the one behind.
#[tokio::test(start_paused = true)]
async fn a_move_for_a_later_ply_is_refused_only_once_the_store_has_confirmed_the_owner() {
    let rig = Rig::start(1).await;
    let game = rig.game("e2e4 e7e5").await;
    rig.machine("store").set(|store| store.disk_ms = 300);
    // No time has passed since the store confirmed the last move.
    rig.wait(100).await;
    for (ply, waits) in [(0, false), (4, true)] {
        let sent_at = rig.now_ms();
        game.send(&game.white, ply, "g1f3").await.refused(409, "stale_ply");
        assert_eq!(rig.now_ms() - sent_at >= 300, waits, "ply {ply}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_read_waits_for_the_store_only_if_its_caller_has_seen_more_than_the_owner() {
    let rig = Rig::start(1).await;
    let game = rig.game("e2e4 e7e5").await;
    rig.machine("store").set(|store| store.disk_ms = 300);
    rig.wait(100).await;
    for (query, waits) in [("", false), ("?seen=2", false), ("?seen=3", true)] {
        let sent_at = rig.now_ms();
        assert_eq!(game.get(query).await.is(200)["seq"], 2);
        assert_eq!(rig.now_ms() - sent_at >= 300, waits, "{query}");
    }
}

#[tokio::test(start_paused = true)]
async fn report_5_a_retry_gets_the_first_answer_however_late() {
    let rig = Rig::start(1).await;
    let game = rig.game("f2f3 e7e5").await;
    rig.wait(700).await;
    let first = game.send(&game.white, 2, "g2g4").await.is(200);
    rig.wait(700).await;
    assert_eq!(game.send(&game.white, 2, "g2g4").await.is(200), first);
    let mate = game.play("d8h4").await;
    has(&mate, json!({"status": "finished", "result": "0-1", "termination": "checkmate"}));
    // The second time, the game has left memory.
    for _ in 0..2 {
        assert_eq!(game.send(&game.white, 2, "g2g4").await.is(200), first);
        assert_eq!(game.send(&game.black, 3, "d8h4").await.is(200), mate);
        game.send(&game.white, 4, "a2a3").await.refused(409, "game_over");
        rig.wait(60_000).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_move_id_belongs_to_one_move_of_one_player() {
    let rig = Rig::start(1).await;
    let game = rig.game("e2e4").await;
    let (path, body) =
        (format!("{}/moves", game.path), |ply, uci| json!({"ply": ply, "uci": uci, "client_move_id": "0e2e4"}));
    game.black.post(&path, body(1, "e7e5")).await.is(200);
    game.white.post(&path, body(2, "g1f3")).await.refused(409, "move_id_reused");
    game.white.post(&path, body(0, "d2d4")).await.refused(409, "move_id_reused");
}

#[tokio::test(start_paused = true)]
async fn after_counts_events_and_not_plies() {
    let rig = Rig::start(1).await;
    let game = rig.game("e2e4").await;
    game.act(&game.white, "offer_draw").await.is(200);
    game.play("e7e5").await;
    let missed = game.get("/events?after=1").await.is(200);
    has(&missed[0], json!({"seq": 2, "type": "draw_offered", "by": "white"}));
    has(&missed[1], json!({"seq": 3, "type": "move_committed", "ply": 2, "uci": "e7e5"}));
    for after in [3, 4, u32::MAX] {
        assert_eq!(game.get(&format!("/events?after={after}")).await.is(200), json!([]));
    }
}
