//! Charges, lag credit, flags and no-shows.

use serde_json::{Value, json};

use crate::client::{Socket, has};
use crate::rig::{Game, Rig};

const SHUFFLE: [&str; 4] = ["g1f3", "g8f6", "f3g1", "f6g8"];

async fn bullet(rig: &Rig) -> Game {
    rig.game_on(json!({"time_control": "1+0"}), "e2e4 e7e5").await
}

/// A game at ply 1 whose White has this link, and a socket on which it has been measured.
async fn on_a_link(rig: &Rig, one_way_ms: u64, pong_delay_ms: u64) -> (Game, Socket) {
    let game = rig.game("e2e4").await;
    game.white.machine.set(|link| link.one_way_ms = one_way_ms);
    let socket = game.white.socket_delaying_pongs(&format!("?game_id={}", game.id), pong_delay_ms).await;
    rig.wait(4000).await;
    (game, socket)
}

/// The charge and the credit of each of White's next moves, made `think_ms` after Black's is seen.
async fn turns(rig: &Rig, game: &Game, socket: &mut Socket, think_ms: u64, count: u64) -> Vec<(Value, Value)> {
    let mut turns = Vec::new();
    for ply in (1..).step_by(2).take(count as usize) {
        let black = if ply == 1 { "e7e5" } else { SHUFFLE[(ply as usize - 2) % 4] };
        game.send(&game.black, ply, black).await.is(200);
        while socket.next("move_committed").await["ply"] != ply + 1 {}
        rig.wait(think_ms).await;
        game.send(&game.white, ply + 1, SHUFFLE[(ply as usize - 1) % 4]).await.is(200);
        let moved = socket.next("move_committed").await;
        turns.push((moved["charged_ms"].clone(), moved["credit_ms"].clone()));
    }
    turns
}

fn expected<const N: usize>(turns: [(u32, u32); N]) -> Vec<(Value, Value)> {
    turns.map(|(charged, credit)| (json!(charged), json!(credit))).into()
}

#[tokio::test(start_paused = true)]
async fn report_15_the_answer_to_a_move_has_its_increment() {
    let rig = Rig::start(1).await;
    let game = rig.game("").await;
    for first in ["e2e4", "e7e5"] {
        rig.wait(9000).await;
        assert_eq!(game.play(first).await["clocks"], json!({"white_ms": 180_000, "black_ms": 180_000}));
    }
    rig.wait(82_000).await;
    assert_eq!(game.play("g1f3 g8f6").await["clocks"], json!({"white_ms": 100_000, "black_ms": 182_000}));
    rig.wait(1500).await;
    assert_eq!(game.play("f3g1").await["clocks"]["white_ms"], 100_500);
}

#[tokio::test(start_paused = true)]
async fn nobody_pays_for_a_slow_write() {
    let rig = Rig::start(1).await;
    let game = rig.game("e2e4 e7e5").await;
    rig.machine("store").set(|store| store.disk_ms = 300);
    game.play("g1f3").await;
    rig.wait(1000).await;
    assert_eq!(game.play("g8f6").await["clocks"], json!({"white_ms": 182_000, "black_ms": 181_000}));
}

#[tokio::test(start_paused = true)]
async fn refilling_credits_the_round_trip_and_half_rtt_half_of_it_from_a_quota() {
    for (policy, turns_expected) in
        [("refilling", expected([(1000, 240); 7])), ("half-rtt", expected([(1140, 100); 7]))]
    {
        let rig = Rig::with(json!({"lag_policy": policy})).await;
        let (game, mut socket) = on_a_link(&rig, 120, 0).await;
        assert_eq!(turns(&rig, &game, &mut socket, 1000, 7).await, turns_expected);
    }
}

#[tokio::test(start_paused = true)]
async fn report_13_delayed_pongs_buy_no_more_than_the_cap_and_the_quota() {
    let rig = Rig::start(1).await;
    let (game, mut socket) = on_a_link(&rig, 10, 200).await;
    for (charged, credit) in turns(&rig, &game, &mut socket, 0, 6).await {
        assert!(charged == 0 && (20..=220).contains(&credit.as_u64().unwrap()), "{charged} {credit}");
    }
    let (game, mut socket) = on_a_link(&rig, 10, 1500).await;
    let credits: Vec<_> = turns(&rig, &game, &mut socket, 2000, 7).await.into_iter().map(|turn| turn.1).collect();
    assert_eq!(credits, [400, 400, 400, 400, 200, 200, 200]);
}

#[tokio::test(start_paused = true)]
async fn report_14_a_move_held_in_transit_is_charged_less_its_credit_and_the_log_says_so() {
    let rig = Rig::start(1).await;
    let (game, mut socket) = on_a_link(&rig, 20, 0).await;
    game.send(&game.black, 1, "e7e5").await.is(200);
    game.white.machine.set(|link| link.outgoing_held = true);
    let release = async {
        rig.wait(3000).await;
        game.white.machine.set(|link| link.outgoing_held = false);
    };
    assert_eq!(tokio::join!(game.send(&game.white, 2, "g1f3"), release).0.is(200)["clocks"]["white_ms"], 179_040);
    socket.next("move_committed").await;
    has(&socket.next("move_committed").await, json!({"charged_ms": 2960, "credit_ms": 40}));
}

#[tokio::test(start_paused = true)]
async fn report_9_at_the_deadline_there_is_a_move_or_a_flag_and_never_both() {
    // The clock runs out at 60,000 ms. The timer then waits 400 ms for credit that this player will not get.
    for arrival_ms in [59_999, 60_000, 60_001, 60_399, 60_400, 60_401] {
        let rig = Rig::start(1).await;
        rig.machine("store").set(|store| store.disk_ms = 20);
        let game = bullet(&rig).await;
        rig.wait(arrival_ms).await;
        let answer = game.send(&game.white, 2, "g1f3").await;
        rig.wait(2000).await;
        if arrival_ms < 60_000 {
            assert_eq!(answer.is(200)["clocks"]["white_ms"], 1);
            assert_eq!(game.kinds().await[2..], ["move_committed"]);
        } else {
            has(&answer.refused(409, "game_over")["game"], json!({"result": "0-1", "termination": "timeout"}));
            assert_eq!(game.kinds().await[2..], ["game_over"]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_flag_falls_by_itself_though_the_players_connection_dropped() {
    let rig = Rig::start(1).await;
    let (game, began) = (bullet(&rig).await, rig.now_ms());
    drop(game.white.socket(&format!("?game_id={}", game.id)).await);
    let over = game.black.socket(&format!("?game_id={}", game.id)).await.next("game_over").await;
    has(&over, json!({"result": "0-1", "termination": "timeout", "clocks": {"white_ms": 0, "black_ms": 60_000}}));
    assert_eq!(rig.now_ms() - began, 60_400);
}

#[tokio::test(start_paused = true)]
async fn a_no_show_aborts_the_game_and_costs_no_rating() {
    let rig = Rig::start(1).await;
    for (time_control, moves, window_ms) in [("1+0", "", 15_000), ("3+2", "", 30_000), ("10+0", "e2e4", 30_000)] {
        let game = rig.game_on(json!({"time_control": time_control}), moves).await;
        rig.wait(window_ms - 100).await;
        assert_eq!(game.outcome().await, "* ongoing");
        rig.wait(2000).await;
        has(&game.view().await, json!({"status": "aborted", "result": "*", "termination": "no_show"}));
        has(&game.white.profile().await, json!({"ratings": {}, "game_id": null}));
    }
}
