//! Cases that look just before and just after a documented time has passed.

use std::time::Duration;

use rand::Rng;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};
use simul_kit::Time;

use super::calls::{Game, ended, ongoing};
use super::exam::{Exam, Person, Step, between, ok, refused};
use super::games::expect_pgn;
use super::listener::Pongs;
use super::queue::{abort_games, queued, status};
use crate::settings::LagPolicy;

/// How far from a deadline a case looks: room for its own pace, and for a few trips to the store.
pub(super) const MARGIN_MS: u64 = 300;
const EXPIRY_MS: u64 = 120_000;
/// A minute on the clock, the 5 s for which a refunded turn waits, and time for the faults' effects to pass.
const FLAG_AFTER_LOAD: Duration = Duration::from_secs(75);

/// Tickets and challenges expire after 2 minutes.
pub(super) async fn expiry(exam: &mut Exam) -> Step {
    let host = exam.player().await?;
    let guest = exam.player().await?;
    let before = exam.now();
    let challenge = exam.challenge(&host, &guest, json!({})).await?;
    let cohort = exam.key();
    let body = exam.ticket(&cohort);
    let ticket = exam.enqueue(&host, body).await?;
    let after = exam.now();
    exam.good_until = before + Duration::from_millis(EXPIRY_MS);
    exam.wait(before, EXPIRY_MS - 1000).await;
    exam.get(&host, &ticket, status("searching")).await?;
    exam.get(&guest, "/v1/challenges", ok(json!([{ "challenge_id": challenge }]))).await?;
    exam.good_until = Time::MAX;
    exam.wait(after, EXPIRY_MS).await;
    exam.get(&guest, "/v1/challenges", ok(json!([]))).await?;
    exam.respond(&guest, &challenge, "accept", refused(409, "closed")).await?;
    // It takes a matcher to close a ticket.
    exam.calm_from = Some(exam.now());
    exam.pause(MARGIN_MS).await;
    exam.get(&host, &ticket, status("expired")).await?;
    exam.enqueue_alone(&host, queued()).await?;
    Some(())
}

/// A flag falls by the server's timer alone, whichever node has the game by then. It loses only to material that could mate.
pub(super) async fn flag(exam: &mut Exam) -> Step {
    const POSITIONS: [(&str, bool); 6] = [
        ("7k/8/8/8/8/8/P7/K7 w - - 0 1", false),
        ("n6k/8/8/8/8/8/P7/K7 w - - 0 1", true),
        ("n6k/8/8/8/8/8/Q7/K7 w - - 0 1", false),
        ("b6k/8/8/8/8/8/R7/K7 w - - 0 1", false),
        ("b6k/8/8/8/8/8/P7/K7 w - - 0 1", true),
        ("7k/p7/8/8/8/8/8/K7 w - - 0 1", true),
    ];
    let (fen, can_mate) = *POSITIONS.choose(&mut exam.random)?;
    // In bullet a first move is due within 15 s.
    exam.good_until = exam.now() + Duration::from_secs(10);
    let mut game = exam.game(json!({ "time_control": "1+0", "fen": fen })).await?;
    let first = exam.play(&mut game, "a1b1").await?;
    exam.play(&mut game, "h8h7").await?;
    exam.good_until = Time::MAX;
    exam.pause(58_000).await;
    // A flag falls by its owner's clock.
    exam.store_clock_from = Some(exam.now());
    let mut due_by = Time::MAX;
    while exam.view(&game, json!({})).await?["status"] == "active" && exam.now() < due_by {
        if exam.bot.host.is_stopping() {
            due_by = due_by.min(exam.now() + FLAG_AFTER_LOAD);
        }
        exam.pause(3000).await;
    }
    let mut due = if can_mate { ended("0-1", "timeout") } else { ended("1/2-1/2", "timeout_vs_insufficient_material") };
    due["clocks"] = json!({ "white_ms": 0, "black_ms": 60_000 });
    exam.view(&game, due).await?;
    expect_pgn(exam, &game, json!({ "Termination": "time forfeit" })).await?;
    // If the load lasts so long, the owner lets the game go and the answers come from the store.
    exam.bot.host.rest(Duration::from_secs(32)).await;
    let again = Game { ply: 0, ..game.clone() }.next_move("a1b1");
    exam.ask(&game.white, &game.route("POST", "/moves"), again, ok(first)).await?;
    exam.act(&game.white, &game, "resign", refused(409, "game_over")).await?;
    let outsider = exam.player().await?;
    exam.act(&outsider, &game, "resign", refused(403, "forbidden")).await?;
    Some(())
}

/// A first move is due within 30 s, or 15 s in bullet, and missing it counts towards a cooldown.
pub(super) async fn no_show(exam: &mut Exam) -> Step {
    let (control, limit_ms) =
        *[("2+1", 15_000), ("1+2", 15_000), ("3+0", 30_000), ("1+3", 30_000)].choose(&mut exam.random)?;
    let absent = exam.player().await?;
    let other = exam.player().await?;
    abort_games(exam, &absent, &other, &[true, false]).await?;
    let terms = json!({ "time_control": control });
    let game = if exam.random.random() {
        exam.game_of(&absent, &other, terms).await?
    } else {
        let mut game = exam.game_of(&other, &absent, terms).await?;
        exam.pause(1000).await;
        exam.play(&mut game, "e2e4").await?;
        game
    };
    let since = exam.now();
    exam.wait(since, limit_ms - MARGIN_MS).await;
    exam.view(&game, ongoing()).await?;
    exam.wait(since, limit_ms + MARGIN_MS).await;
    exam.view(&game, ended("*", "no_show")).await?;
    exam.enqueue_alone(&absent, refused(429, "cooldown")).await?;
    exam.enqueue_alone(&other, queued()).await?;
    Some(())
}

/// A cooldown lasts for 30 s from the last abort.
pub(super) async fn cooldown(exam: &mut Exam) -> Step {
    let quitter = exam.player().await?;
    let other = exam.player().await?;
    abort_games(exam, &quitter, &other, &[true, true]).await?;
    exam.pause(1000).await;
    abort_games(exam, &quitter, &other, &[true]).await?;
    let since = exam.now();
    exam.wait(since, 30_000 - MARGIN_MS).await;
    exam.enqueue_alone(&quitter, refused(429, "cooldown").with("retry_after_ms", between(1, MARGIN_MS))).await?;
    exam.wait(since, 30_000).await;
    exam.enqueue_alone(&quitter, queued()).await?;
    Some(())
}

/// A rematch is agreed within 20 s of the end, or not at all.
pub(super) async fn rematch_window(exam: &mut Exam) -> Step {
    let in_time = exam.game(json!({})).await?;
    let late = exam.game(json!({})).await?;
    exam.pause(2000).await;
    let since = exam.now();
    for game in [&in_time, &late] {
        exam.act(&game.white, game, "resign", ok(ended("0-1", "resignation"))).await?;
        exam.act(&game.black, game, "rematch", ok(json!({ "rematch_game_id": null }))).await?;
    }
    let ended_by = exam.now();
    exam.wait(since, 20_000 - MARGIN_MS).await;
    let next = exam.act(&in_time.white, &in_time, "rematch", ok(json!({}))).await?["rematch_game_id"].take();
    exam.expect("whether a rematch that both asked for began", true.into(), next.is_string().into());
    exam.wait(ended_by, 20_000).await;
    exam.act(&late.white, &late, "rematch", refused(409, "too_late")).await?;
    exam.act(&in_time.black, &in_time, "rematch", ok(json!({ "rematch_game_id": next }))).await?;
    Some(())
}

/// The round trip is the median of the last five pings, and counts for a move over HTTP.
pub(super) async fn lag_credit(exam: &mut Exam) -> Step {
    const HELD_MS: [&[u64]; 2] = [&[390, 380, 20, 60, 140, 260, 340], &[10, 20, 340, 260, 140, 60, 20]];
    const MEDIAN_MS: u64 = 140;
    /// The most that the link adds in a case that needs calm, and the roundings.
    const LINK_MS: u64 = 30;
    let mut game = exam.game(json!({})).await?;
    let held = *HELD_MS.choose(&mut exam.random)?;
    let _socket = exam.listen(&game.white, &format!("?game_id={}", game.id), Pongs::Held(held)).await?;
    exam.play(&mut game, "e2e4 e7e5").await?;
    // The seventh ping comes after 12 s, and its node tells the owner within a second of the pong.
    exam.pause(13_500).await;
    exam.play(&mut game, "g1f3").await?;
    exam.pause(500).await;
    exam.play(&mut game, "b8c6").await?;
    let divisor = if exam.settings.lag_policy == LagPolicy::HalfRtt { 2 } else { 1 };
    let credit = between(MEDIAN_MS / divisor, (MEDIAN_MS + LINK_MS) / divisor);
    let due = json!([{ "credit_ms": credit }, { "credit_ms": 0 }]);
    exam.ask(&Person::default(), &game.route("GET", "/events?after=2"), Value::Null, ok(due)).await?;
    Some(())
}
