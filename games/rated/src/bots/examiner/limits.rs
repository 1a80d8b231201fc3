//! Cases that go up to a documented limit, and one step past it.

use rand::Rng;
use serde_json::{Value, json};

use super::calls::{CHALLENGE, Game};
use super::exam::{Due, Exam, Person, Step, between, ok, refused};
use super::listener::{Listener, Pongs};
use super::timers::MARGIN_MS;

async fn send_challenges(exam: &mut Exam, from: &Person, to: &Person, count: usize) -> Step<String> {
    let mut last = None;
    for _ in 0..count {
        last = Some(exam.challenge(from, to, json!({})).await?);
    }
    last
}

async fn expect_no_room(exam: &mut Exam, from: &Person, to: &Person) -> Step<Value> {
    let body = exam.invitation(to);
    exam.ask(from, CHALLENGE, body, refused(429, "rate_limited").with("retry_after_ms", between(1, 120_000))).await
}

/// A player may have 20 challenges open.
pub(super) async fn challenges_sent(exam: &mut Exam) -> Step {
    let host = exam.player().await?;
    let guest = exam.player().await?;
    let last = send_challenges(exam, &host, &guest, 20).await?;
    expect_no_room(exam, &host, &guest).await?;
    exam.challenge(&guest, &host, json!({})).await?;
    exam.respond(&guest, &last, "decline", ok(json!({}))).await?;
    exam.challenge(&host, &guest, json!({})).await?;
    Some(())
}

/// A player may be sent 100 challenges, and a page of chat has 100 lines. Each is costly, so most runs try neither.
pub(super) async fn long_lists(exam: &mut Exam) -> Step {
    match exam.random.random_range(0..6) {
        0 => {
            let guest = exam.player().await?;
            for _ in 0..5 {
                let host = exam.player().await?;
                send_challenges(exam, &host, &guest, 20).await?;
            }
            let late = exam.player().await?;
            expect_no_room(exam, &late, &guest).await?;
        }
        1 => {
            let game = exam.game(json!({})).await?;
            for line in 1..=101 {
                let body = json!({ "text": "hello", "idempotency_key": line.to_string() });
                exam.ask(&game.white, &game.route("POST", "/chat"), body, Due(201, json!({ "line": line }))).await?;
            }
            let page = (1..=100).map(|line| json!({ "line": line })).collect();
            exam.ask(&game.white, &game.route("GET", "/chat"), Value::Null, ok(page)).await?;
        }
        _ => {}
    }
    Some(())
}

/// A player has 30 requests and frames a second, in bursts of 120.
pub(super) async fn rate(exam: &mut Exam) -> Step {
    const BURST: usize = 120;
    let player = exam.player().await?;
    let socket = exam.handshake(0, &player, "", Pongs::AtOnce, 101).await?;
    // A rest earns no more than the burst.
    exam.pause(3000).await;
    for (sent, allowed) in [(130, BURST), (40, 30)] {
        // Nothing answers a pong that no ping asked for, unless it is refused.
        socket.send(vec![json!({ "type": "pong", "id": 0 }); sent]);
        let sent_at = exam.now();
        if allowed == BURST {
            // Requests draw on the same allowance, and this one arrives before any more is earned.
            exam.handshake(0, &player, "", Pongs::AtOnce, 429).await;
        }
        exam.wait(sent_at, 1000).await;
        let refusals = socket.take(&["refused"]);
        let taken = sent.saturating_sub(refusals.len());
        exam.expect(&format!("how many of {sent} frames are taken"), between(allowed - 1, allowed + 1), taken.into());
        let due = json!({ "body": { "code": "rate_limited", "retry_after_ms": between(1, 35) } });
        exam.expect("the refusal of a frame over the rate", due, refusals.last().cloned().into());
    }
    Some(())
}

/// A player has 8 sockets on a node, and closing one makes room.
pub(super) async fn sockets(exam: &mut Exam) -> Step {
    let player = exam.player().await?;
    let mut sockets = Vec::new();
    for _ in 0..8 {
        sockets.push(exam.handshake(0, &player, "", Pongs::AtOnce, 101).await?);
    }
    exam.pause(MARGIN_MS).await;
    exam.handshake(0, &player, "", Pongs::AtOnce, 429).await;
    sockets.remove(0);
    exam.pause(MARGIN_MS).await;
    sockets.push(exam.handshake(0, &player, "", Pongs::AtOnce, 101).await?);
    exam.pause(MARGIN_MS).await;
    exam.handshake(0, &player, "", Pongs::AtOnce, 429).await;
    Some(())
}

/// A socket has room for 8 unanswered calls, and a player in a game for 16. Every call is answered, and the opponent's
/// are not crowded out.
pub(super) async fn unanswered_calls(exam: &mut Exam) -> Step {
    let mut game = exam.game(json!({})).await?;
    let mut sockets = Vec::new();
    for _ in 0..4 {
        sockets.push(exam.listen(&game.white, "", Pongs::AtOnce).await?);
    }
    let opponent = exam.listen(&game.black, "", Pongs::AtOnce).await?;
    exam.pause(MARGIN_MS).await;

    send_copies(&sockets[0], &game, "e2e4", 12);
    exam.pause(MARGIN_MS).await;
    expect_answers(exam, &sockets[..1], &game, 12, 8);
    game.ply += 1;
    exam.play(&mut game, "e7e5").await?;

    sockets.iter().for_each(|socket| send_copies(socket, &game, "g1f3", 8));
    opponent.send([json!({ "type": "action", "id": 0, "game_id": game.id, "body": { "type": "offer_draw" } })]);
    exam.pause(MARGIN_MS).await;
    expect_answers(exam, &sockets, &game, 32, 16);
    exam.expect_frames(&opponent, &["action_ack", "refused"], json!([{ "type": "action_ack" }]));
    exam.view(&game, json!({ "moves": ["e2e4", "e7e5", "g1f3"] })).await?;
    Some(())
}

/// A `watch` follows the copies. If its snapshot is still without the move, they all came while it was unanswered.
fn send_copies(socket: &Listener, game: &Game, uci: &str, count: u32) {
    let copies =
        (0..count).map(|id| json!({ "type": "move", "id": id, "game_id": game.id, "body": game.next_move(uci) }));
    socket.send(copies.chain([json!({ "type": "watch", "game_id": game.id })]));
}

fn expect_answers(exam: &Exam, sockets: &[Listener], game: &Game, sent: usize, room: usize) {
    let take = |types| -> Vec<_> { sockets.iter().flat_map(|socket| socket.take(types)).collect() };
    let in_time = take(&["snapshot"]).iter().filter(|snapshot| snapshot["game"]["ply"] == game.ply).count();
    // A copy that comes after the first answer finds room again.
    let most = if in_time == sockets.len() { room } else { sent };
    let acks = take(&["move_ack"]).len();
    exam.expect(&format!("how many of {sent} copies of a move are taken"), between(room, most), acks.into());
    let refusal = json!({ "body": { "code": "rate_limited", "retry_after_ms": between(1, 1000) } });
    let due = vec![refusal; sent.saturating_sub(acks)];
    exam.expect("the refusals of the other copies", due.into(), take(&["refused"]).into());
}
