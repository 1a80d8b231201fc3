//! Owners and stores that die, stop or are cut off.

use futures_util::{SinkExt, StreamExt};
use serde_json::json;
use simul_web::Message;

use crate::client::has;
use crate::rig::{Game, Rig};

/// Two nodes, and a game that `rated-1` owns, reached through `rated-2`.
async fn owned_by_the_first(terms: serde_json::Value, moves: &str) -> (Rig, Game) {
    let rig = Rig::start(2).await;
    loop {
        let game = rig.game_on(terms.clone(), "").await;
        // Only the other node needs its links to answer.
        rig.machine("rated-1").set(|link| link.one_way_ms = 1);
        let asked_at = rig.now_ms();
        game.view().await;
        let own = rig.now_ms() == asked_at;
        rig.machine("rated-1").set(|link| link.one_way_ms = 0);
        if own {
            rig.wait(10).await;
            game.play(moves).await;
            return (rig, game.via(2));
        }
    }
}

fn bullet() -> serde_json::Value {
    json!({"time_control": "1+0"})
}

#[tokio::test(start_paused = true)]
async fn report_2_whatever_was_published_survives_its_owner() {
    let moves = "e2e4 e7e5 g1f3 b8c6 f1c4 g8f6 b1c3 c6d4 f3g5 d8e7 c4f7 e8d8 f7c4 d7d5 e4d5 f6d5";
    let (rig, game) = owned_by_the_first(json!({}), moves).await;
    let mut spectator = rig.stranger().via(2).socket(&format!("?game_id={}", game.id)).await;
    let first = game.play("d2d3").await;
    spectator.next("move_committed").await;
    rig.kill("rated-1");
    game.send(&game.black, 17, "c8g4").await.refused(503, "unavailable");
    rig.wait(9000).await;
    assert_eq!(game.send(&game.white, 16, "d2d3").await.is(200), first);
    game.send(&game.black, 17, "c8g4").await.is(200);
    assert_eq!(spectator.drain().await, game.events().await[17..]);
}

#[tokio::test(start_paused = true)]
async fn a_move_whose_owner_dies_round_its_write_is_committed_once_by_its_retry() {
    for (probe, durable) in [("rated.move_unwritten", 0), ("rated.move_unpublished", 1)] {
        let (rig, game) = owned_by_the_first(json!({}), "e2e4 e7e5").await;
        let mut black = game.black.socket(&format!("?game_id={}", game.id)).await;
        black.next("snapshot").await;
        rig.machine("rated-1").set(|owner| owner.dies_at_probe = Some(probe));
        game.send(&game.white, 2, "g1f3").await.refused(503, "unavailable");
        rig.wait(9000).await;
        assert_eq!(game.view().await["ply"], 2 + durable);
        game.send(&game.white, 2, "g1f3").await.is(200);
        assert_eq!(black.kinds().await.iter().filter(|kind| *kind == "move_committed").count(), 1);
        assert_eq!(game.view().await["moves"], json!(["e2e4", "e7e5", "g1f3"]));
    }
}

#[tokio::test(start_paused = true)]
async fn report_10_a_stalemate_is_not_lost_on_time_after_a_crash() {
    let terms = json!({"time_control": "1+0", "rated": false, "fen": "6k1/8/8/5K2/8/8/8/Q7 b - - 0 1"});
    let (rig, game) = owned_by_the_first(terms, "g8h7 a1g1 h7h8 f5f6 h8h7 g1g2 h7h8").await;
    rig.machine("rated-1").set(|owner| owner.dies_at_probe = Some("rated.move_unpublished"));
    game.send(&game.white, 7, "g2g6").await.is(503);
    rig.wait(90_000).await;
    assert_eq!(game.outcome().await, "1/2-1/2 stalemate");
}

#[tokio::test(start_paused = true)]
async fn report_11_no_kind_of_outage_costs_the_mover_time() {
    for outage in ["owner dies", "owner restarts", "owner stops", "owner is cut off", "replies are lost", "store dies"]
    {
        let (rig, game) = owned_by_the_first(bullet(), "e2e4 e7e5").await;
        rig.wait(54_000).await;
        match outage {
            "owner dies" | "owner restarts" => rig.kill("rated-1"),
            "owner stops" => rig.stop("rated-1").await,
            "owner is cut off" => rig.machine("rated-1").set(|link| link.outgoing_held = true),
            "replies are lost" => rig.machine("rated-1").set(|link| link.incoming_held = true),
            _ => rig.kill("store"),
        }
        rig.wait(if outage == "owner stops" { 4000 } else { 8000 }).await;
        match outage {
            "owner restarts" => rig.boot("rated-1"),
            "store dies" => rig.boot("store"),
            _ => {}
        }
        rig.wait(if outage == "owner stops" { 0 } else { 4000 }).await;
        let left_ms = game.send(&game.white, 2, "g1f3").await.is(200)["clocks"]["white_ms"].as_u64().unwrap();
        assert!((5000..=7000).contains(&left_ms), "{outage}: {left_ms}");
        assert!(game.kinds().await.contains(&"clock_refunded".into()), "{outage}");
    }
}

#[tokio::test(start_paused = true)]
async fn report_12_a_game_ends_after_a_crash_though_both_players_are_silent() {
    for (moves, uci, outcome) in [("e2e4 e7e5", "g1f3", "1-0 timeout"), ("", "e2e4", "* no_show")] {
        let (rig, game) = owned_by_the_first(bullet(), moves).await;
        rig.machine("rated-1").set(|owner| owner.dies_at_probe = Some("rated.move_unpublished"));
        game.send(&game.white, moves.split_whitespace().count() as u64, uci).await.is(503);
        rig.wait(80_000).await;
        let history = rig.stranger().via(2).get(&format!("/v1/players/{}/games", game.white.id)).await.is(200);
        assert_eq!(history["games"][0]["game_id"], game.id);
        assert_eq!(game.outcome().await, outcome);
    }
}

#[tokio::test(start_paused = true)]
async fn an_orderly_stop_hands_games_over_at_once_and_sends_sockets_away() {
    let (rig, game) = owned_by_the_first(json!({}), "e2e4 e7e5").await;
    let (mut socket, began) = (game.white.via(1).socket("").await, rig.now_ms());
    rig.stop("rated-1").await;
    has(&socket.next("closed").await, json!({"code": 1012}));
    game.play("g1f3").await;
    assert!(rig.now_ms() - began <= 300);
}

#[tokio::test(start_paused = true)]
async fn an_owner_that_was_cut_off_cannot_commit_the_move_it_held() {
    let (rig, game) = owned_by_the_first(json!({}), "e2e4 e7e5").await;
    rig.machine("rated-1").set(|link| link.outgoing_held = true);
    game.send(&game.white.via(1), 2, "g1f3").await.is(503);
    rig.wait(10_000).await;
    game.play("d2d4").await;
    rig.machine("rated-1").set(|link| link.outgoing_held = false);
    rig.wait(5000).await;
    for node in [1, 2] {
        assert_eq!(game.via(node).view().await["moves"], json!(["e2e4", "e7e5", "d2d4"]));
    }
}

#[tokio::test(start_paused = true)]
async fn report_20_a_game_that_ends_just_before_the_store_fails_is_rated_once() {
    let rig = Rig::start(1).await;
    let game = rig.game("f2f3 e7e5 g2g4 d8h4").await;
    assert_eq!(game.black.profile().await["ratings"], json!({}));
    rig.kill("store");
    rig.stranger().post("/v1/players", json!({"name": "late"})).await.refused(503, "unavailable");
    rig.wait(20_000).await;
    rig.boot("store");
    rig.wait(5000).await;
    assert_eq!(game.black.profile().await["ratings"]["3+2"]["games"], 1);
}

#[tokio::test(start_paused = true)]
async fn a_link_without_the_secret_is_hung_up_on() {
    let rig = Rig::start(2).await;
    // A nonce of 1 and a signature of 32 zeros; then an empty signature; then a heartbeat with no proof at all.
    for proof in [[&[1, 32][..], &[0; 32]].concat(), vec![1, 0], vec![]] {
        let mut link = rig.stranger().bare_socket("/v1/cluster").await.unwrap();
        assert!(matches!(link.next().await, Some(Ok(Message::Binary(_)))));
        link.send(Message::binary(proof)).await.unwrap();
        let sent_at = rig.now_ms();
        assert!(!matches!(link.next().await, Some(Ok(Message::Binary(_)))));
        assert_eq!(rig.now_ms(), sent_at);
    }
}
