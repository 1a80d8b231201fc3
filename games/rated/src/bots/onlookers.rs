//! Bots that do not play: spectators, and the operator who works through the fair-play queue.

use std::time::Duration;

use http::{HeaderMap, Method};
use rand::Rng;
use rand::seq::IndexedRandom;
use simul_kit::{Bot, Time};

use super::accounts::is_of_run;
use super::api::{Api, Route};
use super::between;
use super::socket::{Manners, Socket};
use super::table::Table;
use crate::history::{Fact, Lobby};
use crate::protocol::{GameId, GamePage, Profile, REVIEW_PAGE, Review};

/// The server pings an anonymous socket every 5 s.
const MANNERS: Manners = Manners { silence: Duration::from_secs(12), pong_delay: Duration::ZERO };
/// How long after the load a spectator waits for the end of a game, which may be one between strangers.
const LINGER: Duration = Duration::from_secs(8);

/// Watches one game of the lobby after another. A `slow` spectator keeps leaving its socket unread, sometimes for
/// longer than the server will wait.
pub(crate) async fn spectate(bot: Bot, slow: bool) {
    let (host, api) = (&bot.host, Api::anonymous(&bot));
    let mut random = host.rng();
    let mut socket = Socket::open(&bot, HeaderMap::new(), MANNERS);
    while !host.is_stopping() {
        let page = api.attempt::<GamePage>(Route::get("rated.lobby", "/v1/games?limit=10".into())).await;
        let games = page.and_then(|(page, _)| page.ok()).map_or(Vec::new(), |page| page.games);
        if let Some(game) = games.choose(&mut random) {
            watch(&bot, &api, &mut socket, game.game_id, slow).await;
        }
        host.rest(between(&mut random, 1000, 4000)).await;
    }
}

async fn watch(bot: &Bot, api: &Api, socket: &mut Socket, game: GameId, slow: bool) {
    let (host, mut random) = (&bot.host, bot.host.rng());
    let _watching = host.gauge("rated.spectators");
    let mut table = Table::new(host, api, socket, game, None);
    let mut stall_at = if slow { host.now() + between(&mut random, 500, 3000) } else { Time::MAX };
    let mut leave_at = Time::MAX;
    while !table.is_done() && host.now() < leave_at {
        if host.is_stopping() {
            leave_at = leave_at.min(host.now() + LINGER);
        }
        if host.now() >= stall_at {
            let pause = between(&mut random, 3000, 25_000);
            host.count("rated.spectator_stalls", 1);
            table.stall(pause);
            stall_at = host.now() + pause + Duration::from_secs(2);
        }
        table.step(stall_at.min(leave_at)).await;
    }
    table.leave();
}

/// Confirms most reviews of this run's players, each twice over, and dismisses the rest of them. It gives up if the
/// server refuses its token.
pub(crate) async fn operate(bot: Bot, token: String) {
    let (host, api) = (&bot.host, Api::anonymous(&bot).with_token(&token));
    let (mut random, mut query) = (host.rng(), String::new());
    while !host.is_stopping() {
        let reviews = match api.attempt::<Vec<Review>>(Route::get("rated.review", format!("/v1/reviews{query}"))).await
        {
            Some((Ok(reviews), _)) => reviews,
            Some((Err(_), _)) => return,
            None => Vec::new(),
        };
        // Other people's reviews stay open, and may fill the first page.
        query = reviews.get(REVIEW_PAGE - 1).map_or(String::new(), |last| format!("?after={}", last.review_id));
        for review in reviews.iter().take_while(|_| !host.is_stopping()) {
            let suspect =
                api.attempt::<Profile>(Route::get("rated.review", format!("/v1/players/{}", review.player_id)));
            if !matches!(suspect.await, Some((Ok(profile), _)) if is_of_run(&profile.name, &bot)) {
                continue;
            }
            let verb = if random.random_ratio(4, 5) { "confirm" } else { "dismiss" };
            if verb == "confirm" {
                host.record(Fact::Lobby(Lobby::Confirming(review.game_id)));
            }
            host.count("rated.reviews", 1);
            for _ in 0..2 {
                let path = format!("/v1/reviews/{}/{verb}", review.review_id);
                api.attempt::<Review>(Route::new(Method::POST, "rated.review", path)).await;
            }
        }
        host.rest(Duration::from_secs(3)).await;
    }
}
