//! Resigning, aborting, draws, claims and rematches.

use serde_json::json;

use crate::client::{has, text};
use crate::rig::Rig;

const TWICE_ROUND: &str = "g1f3 g8f6 f3g1 f6g8 g1f3 g8f6 f3g1";

#[tokio::test(start_paused = true)]
async fn resigning_never_goes_stale_and_can_be_repeated() {
    let rig = Rig::start(1).await;
    let game = rig.game_on(json!({"tournament_id": "spring open"}), "e2e4 e7e5 g1f3").await;
    for _ in 0..2 {
        let view =
            game.white.post(&format!("{}/actions", game.path), json!({"type": "resign", "ply": 0})).await.is(200);
        has(&view, json!({"status": "finished", "result": "0-1", "termination": "resignation"}));
    }
    game.act(&game.black, "resign").await.refused(409, "game_over");
    let [.., over] = &game.events().await[..] else { panic!() };
    has(over, json!({"type": "game_over", "seq": 4, "tournament_id": "spring open"}));
}

#[tokio::test(start_paused = true)]
async fn either_player_may_abort_until_both_have_moved() {
    let rig = Rig::start(1).await;
    for moves in ["", "e2e4"] {
        let game = rig.game(moves).await;
        has(&game.act(&game.black, "abort").await.is(200), json!({"status": "aborted", "result": "*"}));
    }
    let game = rig.game("e2e4 e7e5").await;
    game.act(&game.white, "abort").await.refused(409, "too_late");
}

#[tokio::test(start_paused = true)]
async fn a_draw_offer_stands_until_the_other_side_moves_or_answers() {
    let rig = Rig::start(1).await;
    let game = rig.game("e2e4 e7e5").await;
    game.act(&game.black, "accept_draw").await.refused(409, "no_draw_offer");
    assert_eq!(game.act(&game.white, "offer_draw").await.is(200)["draw_offer"], "white");
    game.act(&game.white, "accept_draw").await.refused(409, "no_draw_offer");
    assert!(game.act(&game.black, "decline_draw").await.is(200)["draw_offer"].is_null());
    game.act(&game.white, "offer_draw").await.refused(409, "already_offered");

    game.play("g1f3").await;
    game.act(&game.white, "offer_draw").await.is(200);
    game.play("g8f6").await;
    game.act(&game.black, "accept_draw").await.refused(409, "no_draw_offer");

    game.act(&game.white, "offer_draw").await.is(200);
    game.play("b1c3").await;
    let accept = async |ply| {
        game.black.post(&format!("{}/actions", game.path), json!({"type": "accept_draw", "ply": ply})).await
    };
    accept(4).await.refused(409, "stale_ply");
    has(&accept(5).await.is(200), json!({"result": "1/2-1/2", "termination": "agreement"}));
}

#[tokio::test(start_paused = true)]
async fn a_repetition_must_be_claimed_until_the_fifth() {
    let rig = Rig::start(1).await;
    let game = rig.game(TWICE_ROUND).await;
    game.act(&game.white, "claim_draw").await.refused(422, "no_draw_to_claim");
    assert_eq!(game.play("f6g8").await["status"], "active");
    assert_eq!(game.act(&game.black, "claim_draw").await.is(200)["termination"], "threefold_repetition");
    let game = rig.game(&format!("{TWICE_ROUND} f6g8 {TWICE_ROUND} f6g8")).await;
    assert_eq!(game.outcome().await, "1/2-1/2 fivefold_repetition");
}

#[tokio::test(start_paused = true)]
async fn report_21_an_en_passant_square_counts_only_if_the_capture_is_legal() {
    let rig = Rig::start(1).await;
    let moves = "h7h5 e6h6 g7h7 h6e6 h7g7 e6h6 g7h7 h6e6 h7g7";
    // With the white king on g3, the pawn on g5 is pinned.
    for (third_rank, status) in [("R5K1", 200), ("R4K2", 422)] {
        let fen = format!("6k1/1p2p1rp/rP1pR3/2pP1pP1/p1P2P1P/{third_rank}/8/8 b - - 0 1");
        let game = rig.game_from(&fen, moves).await;
        game.act(&game.black, "claim_draw").await.is(status);
    }
}

#[tokio::test(start_paused = true)]
async fn report_22_castling_rights_make_a_position_different() {
    let rig = Rig::start(1).await;
    let game = rig.game("e2e4 e7e5 g1f3 g8f6 f3g1 f6g8 e1e2 e8e7 e2e1 e7e8 b1a3 b8a6 a3b1 a6b8").await;
    game.act(&game.white, "claim_draw").await.refused(422, "no_draw_to_claim");
    game.play("b1a3 b8a6 a3b1 a6b8").await;
    game.act(&game.white, "claim_draw").await.is(200);
}

#[tokio::test(start_paused = true)]
async fn reports_23_and_24_a_flag_loses_if_the_material_could_ever_mate() {
    let rig = Rig::start(1).await;
    let drawn = "1/2-1/2 timeout_vs_insufficient_material";
    for (fen, moves, outcome) in [
        ("7k/7n/8/8/8/8/P7/K7 w", "a1b1 h8g8", "0-1 timeout"),
        ("7k/7b/8/8/8/8/P7/K7 w", "a1b2 h8g8", "0-1 timeout"),
        ("7k/7n/8/8/8/8/1R6/K7 w", "a1b1 h8g8", "0-1 timeout"),
        ("7k/7n/8/8/8/8/2Q5/K7 w", "a1b1 h8g8", drawn),
        ("7k/8/8/8/8/8/P7/K7 w", "a1b1 h8g8", drawn),
        // White's only move takes the rook, so FIDE draws this. A count of material cannot see that.
        ("8/2kr4/8/K7/8/8/8/8 w", "a5a6 d7d8 a6a7 d8a8", "0-1 timeout"),
    ] {
        let game = rig.game_from(&format!("{fen} - - 0 1"), moves).await;
        rig.wait(61_000).await;
        assert_eq!(game.outcome().await, outcome, "{fen}");
    }
}

#[tokio::test(start_paused = true)]
async fn report_25_mate_outranks_every_draw() {
    let rig = Rig::start(1).await;
    for (quiet_plies, uci, outcome) in [
        (99, "a1a8", "1-0 checkmate"),
        (149, "a1a8", "1-0 checkmate"),
        (98, "a1a2", "* ongoing"),
        (99, "a1a2", "1/2-1/2 fifty_moves"),
        (149, "a1a2", "1/2-1/2 seventyfive_moves"),
    ] {
        let game = rig.game_from(&format!("6k1/8/6K1/8/8/8/8/R7 w - - {quiet_plies} 120"), "").await;
        let claiming = json!({"ply": 0, "uci": uci, "client_move_id": "m", "claim_draw": true});
        game.white.post(&format!("{}/moves", game.path), claiming).await.is(200);
        assert_eq!(game.outcome().await, outcome);
    }
}

#[tokio::test(start_paused = true)]
async fn report_26_a_claim_that_rides_with_its_move_beats_a_premove() {
    let rig = Rig::start(1).await;
    rig.machine("store").set(|store| store.disk_ms = 20);
    let game = rig.game(TWICE_ROUND).await;
    let (path, claiming) =
        (format!("{}/moves", game.path), json!({"ply": 7, "uci": "f6g8", "client_move_id": "m", "claim_draw": true}));
    let premove = async {
        rig.wait(10).await;
        game.send(&game.white, 8, "e2e4").await
    };
    let (claim, premove) = tokio::join!(game.black.post(&path, claiming.clone()), premove);
    assert_eq!(claim.is(200)["termination"], "threefold_repetition");
    premove.refused(409, "game_over");
    assert_eq!(game.black.post(&path, claiming).await.is(200), claim.is(200));
}

#[tokio::test(start_paused = true)]
async fn a_player_who_is_left_alone_is_told_and_may_claim_the_win() {
    let rig = Rig::start(2).await;
    for (fen, outcome) in [
        ("7k/7p/8/8/8/8/P7/K7 w - - 0 1", "1-0 abandonment"),
        ("7k/7p/8/8/8/8/8/K7 w - - 0 1", "1/2-1/2 abandonment_vs_insufficient_material"),
    ] {
        let game = rig.game_from(fen, "a1b1 h8g8 b1a1").await;
        let (watch, left_at) = (format!("?game_id={}", game.id), rig.now_ms());
        let mut white = game.white.socket(&watch).await;
        assert_eq!(white.next("opponent_disconnected").await["player_id"], game.black.id);
        assert!((5000..=6000).contains(&(rig.now_ms() - left_at)));
        let black = game.black.via(2).socket(&watch).await;
        white.next("opponent_reconnected").await;
        drop(black);
        let wait_ms = white.next("opponent_disconnected").await["claim_in_ms"].as_u64().unwrap();
        rig.wait(wait_ms - 1).await;
        game.act(&game.white, "claim_win").await.refused(409, "too_early");
        rig.wait(1).await;
        game.act(&game.white, "claim_win").await.is(200);
        assert_eq!(game.outcome().await, outcome);
    }
}

#[tokio::test(start_paused = true)]
async fn an_absence_counts_from_the_last_sign_of_life_though_the_socket_stays_open() {
    let rig = Rig::start(1).await;
    let game = rig.game("e2e4 e7e5").await;
    let watch = format!("?game_id={}", game.id);
    let (mut white, _black) = (game.white.socket(&watch).await, game.black.socket(&watch).await);
    rig.wait(4500).await;
    game.black.machine.set(|link| link.one_way_ms = 600_000);
    let cut_at = rig.now_ms();
    let wait_ms = white.next("opponent_disconnected").await["claim_in_ms"].as_u64().unwrap();
    // The last pong came at most 2 s before the cut.
    let claimable_ms = rig.now_ms() + wait_ms - cut_at;
    assert!((28_000..=30_000).contains(&claimable_ms), "{claimable_ms}");
}

#[tokio::test(start_paused = true)]
async fn a_rematch_swaps_the_colours_if_both_ask_within_20_seconds() {
    let rig = Rig::start(2).await;
    let game = rig.game("e2e4").await;
    let mut black = game.black.via(2).socket("").await;
    game.act(&game.white, "rematch").await.refused(409, "too_early");
    game.act(&game.white, "resign").await.is(200);
    assert!(game.act(&game.white, "rematch").await.is(200)["rematch_game_id"].is_null());
    assert_eq!(black.next("rematch_offered").await["game_id"], game.id);
    rig.wait(19_000).await;
    let next = text(&game.act(&game.black, "rematch").await.is(200)["rematch_game_id"]);
    assert_eq!(black.next("matched").await["game_id"], next);
    assert_eq!(game.act(&game.white, "rematch").await.is(200)["rematch_game_id"], next);
    let view = game.white.get(&format!("/v1/games/{next}")).await.is(200);
    has(&view, json!({"white": game.black.id, "black": game.white.id, "time_control": "3+2", "rated": true}));

    let game = rig.game("f2f3 e7e5 g2g4 d8h4").await;
    game.act(&game.white, "rematch").await.is(200);
    rig.wait(20_001).await;
    game.act(&game.black, "rematch").await.refused(409, "too_late");
}
