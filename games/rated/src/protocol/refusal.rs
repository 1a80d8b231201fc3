//! How the service says no.

use serde::{Deserialize, Serialize};

use super::{GameId, GameView, TicketId, TicketStatus};

/// The body of every answer with a status of 400 or more.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refusal {
    /// The cause, for programs.
    pub code: Code,
    /// The cause, for people.
    pub message: String,
    /// The canonical state, with a 409 to a move or to an action other than `rematch`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub game: Option<Box<GameView>>,
    /// The game that is in the way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub game_id: Option<GameId>,
    /// The ticket that is in the way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ticket_id: Option<TicketId>,
    /// That ticket's status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<TicketStatus>,
    /// How long to wait, with a 429.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after_ms: Option<u32>,
}

/// Why a request was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    /// 400. The body, query or frame cannot be read.
    Malformed,
    /// 401. The token is missing or was not issued here.
    Unauthorized,
    /// 403. The game, ticket, challenge or review is not the caller's to act on.
    Forbidden,
    /// 404. No such route or id.
    NotFound,
    /// 405. The route does not take this method.
    MethodNotAllowed,
    /// 408. The body did not arrive in time.
    TooSlow,
    /// 409. The game is at another ply.
    StalePly,
    /// 409. The other side is to move.
    NotYourTurn,
    /// 409. The `client_move_id` belongs to another move.
    MoveIdReused,
    /// 409. The `idempotency_key` belongs to another request.
    KeyReused,
    /// 409. The game has ended.
    GameOver,
    /// 409. The opponent has no offer standing.
    NoDrawOffer,
    /// 409. The player's offer at this ply was declined.
    AlreadyOffered,
    /// 409. The opponent has not been away long enough, or the game to be played again is not over.
    TooEarly,
    /// 409. Both sides have moved, or the time for a rematch has passed.
    TooLate,
    /// 409. The player has a ticket in a queue: see `ticket_id`.
    AlreadySearching,
    /// 409. One of the players has a live game: see `game_id`, if it is the caller's.
    AlreadyPlaying,
    /// 409. The ticket was paired first: see `game_id`.
    AlreadyMatched,
    /// 409. The challenge or review was settled otherwise, or the chat is full.
    Closed,
    /// 413. The body is too long.
    TooLarge,
    /// 422. The move is not legal.
    Illegal,
    /// 422. Neither threefold repetition nor fifty moves holds.
    NoDrawToClaim,
    /// 422. A field has a value that is not allowed; the message names it.
    Invalid,
    /// 429. Too many requests, sockets or open challenges.
    RateLimited,
    /// 429. Three aborts or no-shows in 10 minutes keep a player out of the queue for 30 s.
    Cooldown,
    /// 503. The owner or the store did not answer. The request may or may not have taken effect.
    Unavailable,
}

impl Code {
    /// The HTTP status that goes with the code.
    pub fn status(self) -> u16 {
        match self {
            Self::Malformed => 400,
            Self::Unauthorized => 401,
            Self::Forbidden => 403,
            Self::NotFound => 404,
            Self::MethodNotAllowed => 405,
            Self::TooSlow => 408,
            Self::StalePly
            | Self::NotYourTurn
            | Self::MoveIdReused
            | Self::KeyReused
            | Self::GameOver
            | Self::NoDrawOffer
            | Self::AlreadyOffered
            | Self::TooEarly
            | Self::TooLate
            | Self::AlreadySearching
            | Self::AlreadyPlaying
            | Self::AlreadyMatched
            | Self::Closed => 409,
            Self::TooLarge => 413,
            Self::Illegal | Self::NoDrawToClaim | Self::Invalid => 422,
            Self::RateLimited | Self::Cooldown => 429,
            Self::Unavailable => 503,
        }
    }

    /// Whether the rules of the game say no, and not something about the caller or the server's health.
    pub fn is_by_the_rules(self) -> bool {
        matches!(self.status(), 409 | 422)
    }

    /// A refusal with this code and nothing but a message.
    pub fn because(self, message: impl Into<String>) -> Refusal {
        let message = message.into();
        Refusal { code: self, message, game: None, game_id: None, ticket_id: None, status: None, retry_after_ms: None }
    }
}
