//! A player's life: register, find a game, play it, look back on it, and again.

use std::sync::Arc;
use std::time::Duration;

use rand::Rng;
use serde::de::IgnoredAny;
use simul_kit::{Bot, Host, SmallRandom, random_stream};

use super::accounts::{Accounts, Identity, register, sign_in};
use super::api::{Api, Route};
use super::sitting::Sitting;
use super::socket::{Command, Manners, Socket};
use super::table::Table;
use super::{Habits, Role, between};
use crate::history::{Export, Fact, Lobby, Play};
use crate::playbook::Playbook;
use crate::protocol::{GameId, GamePage, GameView, PlayerId, Profile, Seq, Status, Termination};

const CHEAT_PONG_DELAY: Duration = Duration::from_millis(500);
/// Longer than the opponent must wait to claim the win.
const SULK: Duration = Duration::from_secs(45);
const READ_AGAIN: Duration = Duration::from_secs(2);
/// The share of games after which a player also reads the PGN, the chat and the lobby.
const BROWSES: f64 = 0.1;

/// The server no longer knows the player's token, as after it lost its data.
pub(super) struct Stranger;

pub(super) struct Player {
    pub host: Host,
    pub id: PlayerId,
    /// The run's id, which keeps its tickets from meeting anyone else's.
    pub cohort: Arc<str>,
    pub api: Api,
    pub socket: Socket,
    pub role: Role,
    pub habits: Habits,
    pub random: SmallRandom,
    /// Notices can be repeated, and must not lead back into this game.
    pub last_game: Option<GameId>,
    /// The only one whose challenge is answered: anyone else may be from outside the run.
    pub last_opponent: Option<PlayerId>,
    past: Option<GameId>,
    playbook: Arc<Playbook>,
}

/// The script of every kind of player.
pub(crate) async fn play(bot: Bot, role: Role, habits: Habits, accounts: Accounts, playbook: Arc<Playbook>) {
    for name in ["rated.moves", "rated.games"] {
        bot.host.count(name, 0);
    }
    let token = accounts.token(&bot);
    while !bot.host.is_stopping() {
        let identity = async {
            match token {
                Some(token) => sign_in(&bot, &habits, token).await,
                None => register(&bot, &habits).await,
            }
        };
        let identity = tokio::select! {
            biased;
            identity = Box::pin(identity) => identity,
            () = bot.host.stopping() => return,
        };
        let finished = match identity {
            Some(identity) => Player::new(&bot, identity, role, habits, playbook.clone()).live().await.is_ok(),
            // A refused account stays refused, and a bot that leaves early keeps the run from passing.
            None => token.is_some(),
        };
        if finished {
            return;
        }
        bot.host.rest(READ_AGAIN).await;
    }
}

impl Player {
    fn new(bot: &Bot, identity: Identity, role: Role, habits: Habits, playbook: Arc<Playbook>) -> Self {
        let (host, cohort, Identity { id, api, rating, past }) = (bot.host.clone(), bot.run_id.clone(), identity);
        host.record(Fact::Lobby(Lobby::Joined { player: id, rating }));
        let pong_delay = if role == Role::LagCheat { CHEAT_PONG_DELAY } else { Duration::ZERO };
        let socket = Socket::open(bot, api.headers(), Manners { silence: Duration::from_secs(5), pong_delay });
        let (random, last_game, last_opponent) = (host.rng().into(), past, None);
        Self { host, id, cohort, api, socket, role, habits, random, last_game, last_opponent, past, playbook }
    }

    async fn live(&mut self) -> Result<(), Stranger> {
        let mut next = None;
        loop {
            if let Some(game) = next {
                next = self.see_through(game).await;
            } else if !self.host.is_stopping() {
                next = Box::pin(self.seek()).await?;
            } else {
                // A challenge or a rematch may have become a game after the player stopped waiting for it.
                let profile =
                    Box::pin(self.api.insist(Route::get("rated.lobby", format!("/v1/players/{}", self.id)))).await;
                next = profile
                    .ok()
                    .and_then(|profile: Profile| profile.game_id)
                    .filter(|game| Some(*game) != self.last_game);
                if next.is_none() {
                    return Ok(());
                }
            }
        }
    }

    /// Plays a game and what follows it. Gives the next game, if one has already come about.
    ///
    /// Each part of a player's life is boxed, so that the player has room only for the present one.
    async fn see_through(&mut self, game: GameId) -> Option<GameId> {
        self.last_game = Some(game);
        if self.role == Role::NoShow {
            self.host.rest(Duration::from_millis(self.habits.time_control.no_show_ms().into()) + READ_AGAIN * 2).await;
        }
        let seen = loop {
            match Box::pin(self.sit(game)).await {
                Some(seen) => break seen,
                None => self.sulk().await,
            }
        };
        Box::pin(self.follow_up(game, seen)).await
    }

    async fn follow_up(&mut self, game: GameId, seen: Seq) -> Option<GameId> {
        let route = Route::get("rated.catch_up", format!("/v1/games/{game}?seen={seen}"));
        let (view, tap) = self.api.insist_tapped::<Box<GameView>>(route).await;
        let view = view.ok()?;
        tap.record_received(Fact::Play(game, Play::Viewed { view: view.clone(), record: true }));
        self.last_opponent = Some(if view.white == self.id { view.black } else { view.white });
        if view.white == self.id {
            self.host.count("rated.games", 1);
            self.host.count(&format!("rated.endings.{}", super::api::json(&view.termination).trim_matches('"')), 1);
        }
        // Both players draw the same number, and so mostly want the same.
        let wish = random_stream(game.0, "afterwards").random::<f64>();
        let next = match wish {
            _ if self.host.is_stopping() => None,
            ..0.1 => self.ask_rematch(game).await,
            ..0.2 if view.white == self.id => self.challenge(view.black).await,
            _ => {
                let pause = between(&mut self.random, 1200, 3000);
                self.idle(pause).await
            }
        };
        self.look_back(&view, next.is_none()).await;
        next
    }

    /// Gives the last event of the game, if the player stayed to its end.
    async fn sit(&mut self, game: GameId) -> Option<Seq> {
        let player = Some((self.id, self.habits.moves_over));
        let mut table = Table::new(&self.host, &self.api, &mut self.socket, game, player);
        Sitting::new(&self.host, &self.playbook, self.role, &self.habits).play(&mut table).await;
        let seen = table.seq().unwrap_or(0);
        table.leave().then_some(seen)
    }

    async fn sulk(&mut self) {
        self.host.count("rated.rage_quits", 1);
        self.socket.command(Command::HangUp(SULK));
        self.host.rest(SULK).await;
    }

    /// Reads the history. Before leaving for good, the player waits to see what the last game did to the rating.
    async fn look_back(&mut self, view: &GameView, has_time: bool) {
        let game = view.game_id;
        loop {
            let route =
                Route::get("rated.history", format!("/v1/players/{}/games?limit={}", self.id, Lobby::HISTORY_PAGE));
            let Ok(GamePage { games, .. }) = self.api.insist(route).await else { return };
            let games: Vec<_> = games.into_iter().take_while(|summary| Some(summary.game_id) != self.past).collect();
            let shown = games.iter().any(|summary| summary.game_id == game && summary.white_rating.is_some());
            self.host.record(Fact::Lobby(Lobby::History(games)));
            if shown || !view.rated || view.status != Status::Finished || !self.host.is_stopping() {
                break;
            }
            self.host.sleep(READ_AGAIN).await;
        }
        // An ending that came with a move is the likeliest to be missing from the store.
        if (has_time && self.random.random_bool(BROWSES))
            || (view.termination == Termination::Checkmate && self.habits.whims.0 > 0.0)
        {
            if let Some((Ok(pgn), tap)) =
                self.api.fetch(Route::get("rated.history", format!("/v1/games/{game}/pgn"))).await
            {
                tap.record_received(Fact::Play(game, Play::Exported(read_export(&pgn))));
            }
            self.api.attempt::<IgnoredAny>(Route::get("rated.chat", format!("/v1/games/{game}/chat"))).await;
            self.api.attempt::<GamePage>(Route::get("rated.lobby", "/v1/games?limit=10".into())).await;
        }
    }
}

fn read_export(pgn: &[u8]) -> Option<Export> {
    let text = str::from_utf8(pgn).ok()?;
    let record = crate::pgn::read(text).next()?.ok()?;
    let mut board = record.set_up.unwrap_or_default();
    record.moves.iter().for_each(|&played| board.play_unchecked(played));
    let result = serde_json::from_value(text.split_whitespace().next_back()?.into()).ok()?;
    Some(Export { ply: record.moves.len() as u32, fen: board.to_string(), result })
}
