//! The three ways into a game: the queue, a challenge and a rematch.

use std::time::Duration;

use http::Method;
use rand::Rng;
use simul_kit::Time;

use super::api::Route;
use super::player::{Player, Stranger};
use super::socket::Arrival;
use super::{Role, between};
use crate::history::{Fact, Lobby, Play};
use crate::protocol::{
    Action, ActionRequest, Challenge, ChallengeStatus, Code, GameId, GameView, NewChallenge, NewTicket, PlayerId,
    Refusal, ServerFrame, Ticket, TicketId, TicketStatus,
};

/// The notice of a match can be lost, so a waiting player reads the ticket this often.
const READ_TICKET: Duration = Duration::from_secs(4);
/// How long a player waits for the other to take up a challenge or a rematch.
const INVITATION: Duration = Duration::from_secs(4);
/// The share of an ordinary player's tickets that are withdrawn after a moment.
const SECOND_THOUGHTS: f64 = 0.02;
/// A rook ending with Black to move.
const ENDGAME: &str = "8/5pk1/6p1/R7/5P2/6P1/r4PK1/8 b - - 0 40";

impl Player {
    /// Queues until the ticket resolves. Gives the player's game, if one came of it or turned up meanwhile.
    pub(super) async fn seek(&mut self) -> Result<Option<GameId>, Stranger> {
        let (time_control, rated, began) = (self.habits.time_control, self.habits.rated, self.host.now());
        let new =
            NewTicket { time_control, rated, cohort: Some(self.cohort.to_string()), idempotency_key: Some(self.key()) };
        self.host.record(Fact::Lobby(Lobby::Seeking { time_control, rated }));
        let answer = self.api.insist(Route::post("rated.ticket", "/v1/matchmaking/tickets".into(), &new)).await;
        let outcome = match answer {
            Ok(ticket) => Ok(self.wait_in_queue(ticket, began).await),
            Err(refusal) => match refusal.ticket_id.filter(|_| refusal.code == Code::AlreadySearching) {
                Some(ticket) => Ok(self.cancel(ticket).await.and_then(|ticket| ticket.game_id)),
                None => Err(refusal),
            },
        };
        self.host.record(Fact::Lobby(Lobby::DoneSeeking));
        match outcome {
            Ok(game) => Ok(game),
            Err(refusal) if refusal.code == Code::Unauthorized => Err(Stranger),
            Err(refusal) => Ok(match refusal.game_id.filter(|game| Some(*game) != self.last_game) {
                Some(game) => Some(game),
                None => self.idle(Duration::from_millis(refusal.retry_after_ms.unwrap_or(1000).into())).await,
            }),
        }
    }

    async fn wait_in_queue(&mut self, mut ticket: Ticket, began: Time) -> Option<GameId> {
        let _waiting = self.host.gauge("rated.tickets");
        // The matcher looks four times a second, so a cancel within this time often meets it.
        let cancels = self.role == Role::Canceller || self.random.random_bool(SECOND_THOUGHTS);
        let give_up_at = if cancels { self.host.now() + between(&mut self.random, 0, 400) } else { Time::MAX };
        self.host.record(Fact::Lobby(Lobby::Ticket(ticket)));
        while ticket.status == TicketStatus::Searching {
            let noticed = self.idle(READ_TICKET.min(give_up_at - self.host.now())).await;
            let matched_at = self.host.now();
            ticket = if noticed.is_none() && (self.host.is_stopping() || matched_at >= give_up_at) {
                self.cancel(ticket.ticket_id).await?
            } else {
                self.ticket_call(Method::GET, ticket.ticket_id).await.ok()?
            };
            if ticket.status == TicketStatus::Matched {
                let known_at = if noticed == ticket.game_id { matched_at } else { self.host.now() };
                self.host.latency("rated.queue_to_match", known_at - began);
            } else if ticket.status != TicketStatus::Searching {
                return noticed;
            }
        }
        ticket.game_id
    }

    async fn ticket_call(&self, method: Method, id: TicketId) -> Result<Ticket, Box<Refusal>> {
        let ticket =
            self.api.insist(Route::new(method, "rated.ticket", format!("/v1/matchmaking/tickets/{id}"))).await?;
        self.host.record(Fact::Lobby(Lobby::Ticket(ticket)));
        Ok(ticket)
    }

    /// Withdraws a ticket, and a moment later reads what became of it: the matcher must not have had it as well.
    async fn cancel(&mut self, ticket_id: TicketId) -> Option<Ticket> {
        match self.ticket_call(Method::DELETE, ticket_id).await {
            Ok(_) => {
                self.host.count("rated.cancels.won", 1);
                self.host.sleep(between(&mut self.random, 250, 500)).await;
            }
            Err(refusal) if refusal.code == Code::AlreadyMatched => {
                self.host.count("rated.cancels.lost", 1);
                let ticket = Ticket { ticket_id, status: TicketStatus::Matched, game_id: refusal.game_id };
                self.host.record(Fact::Lobby(Lobby::Ticket(ticket)));
            }
            Err(_) => {}
        }
        self.ticket_call(Method::GET, ticket_id).await.ok()
    }

    /// Waits for `pause` or the end of the load, answering challenges. Gives a new game as soon as there is one.
    pub(super) async fn idle(&mut self, pause: Duration) -> Option<GameId> {
        let until = self.host.now() + pause;
        loop {
            let arrival = tokio::select! {
                biased;
                arrival = self.socket.next() => arrival,
                () = self.host.sleep_until(until) => return None,
                () = self.host.stopping() => return None,
            };
            let Arrival::Frame(frame) = arrival else { continue };
            let game = match *frame {
                ServerFrame::Matched { game_id } => Some(game_id),
                ServerFrame::Challenge { challenge }
                    if Some(challenge.challenger) == self.last_opponent
                        && challenge.status == ChallengeStatus::Open =>
                {
                    let verb = if self.random.random_ratio(3, 4) { "accept" } else { "decline" };
                    self.settle(&challenge, verb).await
                }
                _ => None,
            };
            if game.is_some() && game != self.last_game {
                return game;
            }
        }
    }

    async fn settle(&self, challenge: &Challenge, verb: &str) -> Option<GameId> {
        let path = format!("/v1/challenges/{}/{verb}", challenge.challenge_id);
        match self.api.insist::<Challenge>(Route::new(Method::POST, "rated.challenge", path)).await {
            Ok(challenge) => challenge.game_id,
            Err(refusal) => refusal.game_id,
        }
    }

    /// Invites `opponent`, and withdraws if no game comes of it soon.
    pub(super) async fn challenge(&mut self, opponent: PlayerId) -> Option<GameId> {
        let casual = !self.habits.rated || self.random.random();
        let new = NewChallenge {
            opponent,
            time_control: self.habits.time_control,
            rated: !casual,
            color: None,
            fen: (casual && self.random.random()).then(|| ENDGAME.into()),
            tournament_id: self.random.random_ratio(1, 4).then(|| "club night".into()),
            idempotency_key: Some(self.key()),
        };
        self.host.count("rated.challenges", 1);
        let challenge = self.api.insist(Route::post("rated.challenge", "/v1/challenges".into(), &new)).await.ok()?;
        match self.idle(INVITATION).await {
            None => self.settle(&challenge, "decline").await,
            game => game,
        }
    }

    pub(super) async fn ask_rematch(&mut self, game: GameId) -> Option<GameId> {
        self.host.count("rated.rematch_offers", 1);
        let request = ActionRequest { action: Action::Rematch, ply: None };
        let route = Route::post("rated.action", format!("/v1/games/{game}/actions"), &request);
        let view: GameView = self.api.insist(route.recorded(game, Play::Acted(Action::Rematch))).await.ok()?;
        match view.rematch_game_id {
            None => self.idle(INVITATION).await,
            next => next,
        }
    }

    fn key(&mut self) -> String {
        format!("{:x}", self.random.random::<u64>())
    }
}
