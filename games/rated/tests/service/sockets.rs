//! Pushes, catching up, calls over the socket, spectators and chat.

use futures_util::StreamExt;
use serde_json::json;

use crate::client::has;
use crate::rig::Rig;

#[tokio::test(start_paused = true)]
async fn every_event_reaches_players_and_spectators_on_every_node() {
    let rig = Rig::start(3).await;
    let game = rig.game("").await;
    let watch = format!("?game_id={}", game.id);
    let by_query = format!("{watch}&token={}", game.black.token.as_ref().unwrap());
    let mut sockets = [
        game.white.socket(&watch).await,
        rig.stranger().via(2).socket(&by_query).await,
        rig.stranger().via(3).socket(&watch).await,
    ];
    for socket in &mut sockets {
        has(&socket.next("snapshot").await["game"], json!({"ply": 0, "seq": 0}));
        socket.drain().await;
    }
    game.via(2).play("e2e4 e7e5").await;
    game.via(3).act(&game.white, "offer_draw").await.is(200);
    game.act(&game.black, "decline_draw").await.is(200);
    game.act(&game.black, "resign").await.is(200);
    assert_eq!(game.kinds().await, ["move_committed", "move_committed", "draw_offered", "draw_declined", "game_over"]);
    for socket in &mut sockets {
        assert_eq!(socket.drain().await, game.events().await);
    }
}

#[tokio::test(start_paused = true)]
async fn moves_and_actions_ride_the_socket_with_the_same_meaning() {
    let rig = Rig::start(1).await;
    let game = rig.game("").await;
    let (mut white, mut stranger) = (game.white.socket("").await, rig.stranger().socket("").await);
    let call = |id, uci| json!({"type": "move", "id": id, "game_id": game.id, "body": {"ply": 0, "uci": uci, "client_move_id": format!("0{uci}")}});
    stranger.send(call(1, "e2e4"));
    assert_eq!(stranger.next("refused").await["body"]["code"], "unauthorized");
    white.send(call(2, "e2e4"));
    has(&white.next("move_ack").await, json!({"id": 2, "body": game.send(&game.white, 0, "e2e4").await.is(200)}));
    white.send(call(3, "d2d4"));
    let refused = white.next("refused").await;
    assert_eq!((&refused["id"], &refused["body"]["code"]), (&json!(3), &json!("stale_ply")));
    white.send(json!({"type": "action", "id": 4, "game_id": game.id, "body": {"type": "abort"}}));
    assert_eq!(white.next("action_ack").await["body"]["status"], "aborted");
}

#[tokio::test(start_paused = true)]
async fn report_7_a_reconnect_brings_the_missed_events_or_the_state_with_no_further_move() {
    let rig = Rig::start(1).await;
    let game = rig.game("a2a3 a7a6 b2b3 b7b6 c2c3 c7c6 d2d3 d7d6 e2e3").await;
    rig.wait(1500).await;
    let rejoin =
        async |after| rig.stranger().socket(&format!("?game_id={}&after={after}", game.id)).await.drain().await;
    let frames = rejoin(7).await;
    assert_eq!(frames[..2], game.events().await[7..]);
    has(&frames[2], json!({"type": "clock_sync", "seq": 9, "turn": "black", "used_ms": 1500}));
    has(&rejoin(9).await[0], json!({"type": "clock_sync", "turn": "black"}));
    for lost in [0, 10] {
        has(&rejoin(lost).await[0]["game"], json!({"ply": 9, "turn": "black"}));
    }
    game.act(&game.black, "resign").await.is(200);
    rig.wait(60_000).await;
    has(&rejoin(9).await[0], json!({"type": "game_over"}));
}

#[tokio::test(start_paused = true)]
async fn report_6_a_spectator_who_joins_during_a_commit_gets_each_ply_once() {
    let rig = Rig::start(2).await;
    rig.machine("store").set(|store| store.disk_ms = 5);
    ["rated-1", "rated-2"].iter().for_each(|node| rig.machine(node).set(|link| link.one_way_ms = 2));
    let mut pushed = 0;
    for (delay_ms, node) in (0..24).flat_map(|delay_ms| [(delay_ms, 1), (delay_ms, 2)]) {
        let (game, mut socket) = (rig.game("").await, rig.stranger().via(node).socket("").await);
        let join = async {
            rig.wait(delay_ms).await;
            socket.send(json!({"type": "watch", "game_id": game.id}));
        };
        tokio::join!(game.send(&game.white, 0, "e2e4"), join);
        let ply = socket.next("snapshot").await["game"]["ply"].as_u64().unwrap();
        assert_eq!(socket.next("clock_sync").await["ply"], ply);
        game.play("e7e5").await;
        assert!(socket.drain().await.iter().map(|frame| frame["ply"].as_u64().unwrap()).eq(ply + 1..=2));
        pushed += 1 - ply;
    }
    assert!((1..48).contains(&pushed), "both orders must have happened");
}

#[tokio::test(start_paused = true)]
async fn a_spectator_who_reads_nothing_slows_nobody_and_is_dropped() {
    let rig = Rig::start(1).await;
    let game = rig.game("").await;
    let watch = format!("?game_id={}", game.id);
    let mut stuck = rig.stranger().bare_socket(&format!("/v1/live{watch}")).await.unwrap();
    let (mut black, began) = (game.black.socket(&watch).await, rig.now_ms());
    for _ in 0..60 {
        game.white.post(&format!("{}/chat", game.path), json!({"text": "♞".repeat(400)})).await.is(201);
        black.next("chat").await;
    }
    game.play("e2e4").await;
    black.next("move_committed").await;
    assert_eq!(rig.now_ms(), began);
    rig.wait(16_000).await;
    let mut frames = 0;
    while let Some(Ok(_)) = stuck.next().await {
        frames += 1;
    }
    assert!(frames < 40, "its connection never filled up");
}

#[tokio::test(start_paused = true)]
async fn chat_is_stored_and_pushed_to_players_and_spectators() {
    let rig = Rig::start(2).await;
    let (game, fan) = (rig.game("").await, rig.player().await.via(2));
    let (watch, path) = (format!("?game_id={}", game.id), format!("{}/chat", game.path));
    let mut sockets = [game.black.socket(&watch).await, fan.socket(&watch).await];
    rig.wait(10).await;
    let first = game.white.post(&path, json!({"text": "good luck", "idempotency_key": "k"})).await.is(201);
    let second = fan.post(&path, json!({"text": "<b>go</b>"})).await.is(201);
    for socket in &mut sockets {
        has(&socket.next("chat").await, json!({"line": 1, "player_id": game.white.id, "text": "good luck"}));
        has(&socket.next("chat").await, second.clone());
    }
    assert_eq!(game.white.post(&path, json!({"text": "good luck", "idempotency_key": "k"})).await.is(201), first);
    assert_eq!(game.get("/chat").await.is(200), json!([first, second]));
    assert_eq!(game.get("/chat?after=1").await.is(200), json!([second]));
}
