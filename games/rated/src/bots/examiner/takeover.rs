//! A case that acts at the moment when a game changes owners, and the old one may not know it yet.

use std::ops::Range;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::select_all;
use rand::Rng;
use serde_json::{Value, json};
use simul_kit::Bot;
use simul_web::{Message, connect_websocket};

use super::calls::{Game, ongoing};
use super::exam::{Exam, Step, ok};
use crate::bots::api::CALL_LIMIT;

/// A move for each side, after `e2e4 e7e5`.
const ROUNDS: [[&str; 2]; 7] = [
    ["a2a3", "a7a6"],
    ["b2b3", "b7b6"],
    ["c2c3", "c7c6"],
    ["d2d3", "d7d6"],
    ["f2f3", "f7f6"],
    ["g2g3", "g7g6"],
    ["h2h3", "h7h6"],
];
/// A spectator is pinged every 5 s.
const SILENT_FOR: Duration = Duration::from_secs(6);
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// Less than the game's clocks hold.
const GOOD_FOR: Duration = Duration::from_secs(3 * 3600 - 600);

/// What one node has granted, no other denies. A refund tells of a new owner: the case then does something through the
/// node that told it, and follows that up through every other.
pub(super) async fn two_owners(exam: &mut Exam) -> Step {
    let mut game = exam.game(json!({ "time_control": "180+0" })).await?;
    exam.play(&mut game, "e2e4 e7e5").await?;
    exam.good_until = exam.now() + GOOD_FOR;
    // It is the store's clock that makes two owners.
    exam.store_clock_from = None;
    for [white, black] in ROUNDS {
        let Some(first) = next_refund(&exam.bot, &game).await else { break };
        exam.turn_to(first);
        match exam.random.random_range(0..4) {
            0 => {
                exam.play(&mut game, white).await?;
                let reply = game.next_move(black);
                ask_the_others(exam, first, &game, "/moves", reply, json!({ "ply": game.ply + 1 })).await?;
                game.ply += 1;
            }
            1 => {
                exam.play(&mut game, white).await?;
                let offer = json!({ "type": "offer_draw", "ply": game.ply });
                ask_the_others(exam, first, &game, "/actions", offer, json!({ "draw_offer": "black" })).await?;
                exam.act(&game.white, &game, "decline_draw", ok(ongoing())).await?;
                exam.play(&mut game, black).await?;
            }
            2 => {
                let ack = exam.play(&mut game, &format!("{white} {black}")).await?;
                let path = format!("/v1/games/{}?seen={}", game.id, ack["seq"]);
                for node in others(exam, first) {
                    exam.turn_to(node);
                    exam.get(&game.white, &path, ok(json!({ "ply": game.ply }))).await?;
                }
            }
            _ => {
                exam.act(&game.black, &game, "offer_draw", ok(ongoing())).await?;
                let refusal = json!({ "type": "decline_draw", "ply": game.ply });
                ask_the_others(exam, first, &game, "/actions", refusal, json!({ "draw_offer": null })).await?;
                exam.play(&mut game, &format!("{white} {black}")).await?;
            }
        }
    }
    Some(())
}

/// Each node after `first`, or `first` if there is no other.
fn others(exam: &Exam, first: usize) -> Range<usize> {
    first + 1..first + exam.bot.targets.len().max(2)
}

/// The side to move sends one request to each of the other nodes.
async fn ask_the_others(exam: &mut Exam, first: usize, game: &Game, route: &str, body: Value, due: Value) -> Step {
    for node in others(exam, first) {
        exam.turn_to(node);
        exam.ask(game.mover(), &game.route("POST", route), body.clone(), ok(due.clone())).await?;
    }
    Some(())
}

/// The first node that tells of a refund, unless the load ends before.
async fn next_refund(bot: &Bot, game: &Game) -> Option<usize> {
    let watchers = (0..bot.targets.len()).map(|node| {
        Box::pin(async move {
            while watch_for_refund(bot, node, game).await.is_none() {
                bot.host.sleep(RETRY_AFTER).await;
            }
        })
    });
    tokio::select! {
        biased;
        () = bot.host.stopping() => None,
        ((), node, _) = select_all(watchers) => Some(node),
    }
}

/// None if the socket is lost first.
async fn watch_for_refund(bot: &Bot, node: usize, game: &Game) -> Option<()> {
    let path = format!("/v1/live?game_id={}", game.id);
    let opening = connect_websocket(&bot.host, bot.target(node), &path, http::HeaderMap::new());
    let mut socket = bot.host.timeout(CALL_LIMIT, opening).await.ok()?.ok()?;
    loop {
        let message = bot.host.timeout(SILENT_FOR, socket.next()).await.ok()??.ok()?;
        if let Message::Text(text) = message
            && serde_json::from_str::<Value>(&text).ok()?["type"] == "clock_refunded"
        {
            return Some(());
        }
    }
}
