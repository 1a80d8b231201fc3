//! What crosses the wire between a client and the rated service. Everything is JSON, and any node takes any request.
//!
//! | Route | Body | Reply |
//! |---|---|---|
//! | `POST /v1/players` | [`NewPlayer`] | 201 [`Credentials`] |
//! | `GET /v1/players/{id}`, `/v1/me` | | [`Profile`] |
//! | `GET /v1/players/{id}/games?before=&limit=` | | [`GamePage`] of ended games |
//! | `POST /v1/matchmaking/tickets` | [`NewTicket`] | 202 [`Ticket`] |
//! | `GET`, `DELETE /v1/matchmaking/tickets/{id}` | | [`Ticket`] |
//! | `POST /v1/challenges` | [`NewChallenge`] | 201 [`Challenge`] |
//! | `GET /v1/challenges` | | the caller's open [`Challenge`]s, sent and received |
//! | `POST /v1/challenges/{id}/accept`, `/decline` | | [`Challenge`] |
//! | `GET /v1/games?before=&limit=` | | [`GamePage`] of live games |
//! | `GET /v1/games/{id}` | | [`GameView`] |
//! | `POST /v1/games/{id}/moves` | [`MoveRequest`] | [`MoveAck`] |
//! | `POST /v1/games/{id}/actions` | [`ActionRequest`] | [`GameView`] |
//! | `GET /v1/games/{id}/events?after=` | | up to 1,000 [`Event`]s whose `seq` is greater |
//! | `GET /v1/games/{id}/pgn` | | PGN text |
//! | `POST /v1/games/{id}/chat` | [`NewChat`] | 201 [`ChatLine`] |
//! | `GET /v1/games/{id}/chat?after=` | | up to 100 [`ChatLine`]s |
//! | `GET /v1/reviews?after=` | | up to 100 open [`Review`]s, by id; for the operator |
//! | `POST /v1/reviews/{id}/confirm`, `/dismiss` | | [`Review`]; for the operator |
//! | `GET /v1/live?game_id=&after=` | | a WebSocket of [`ClientFrame`]s and [`ServerFrame`]s |
//!
//! Everything but registering and reading players and games needs `Authorization: Bearer TOKEN`. Any status of 400 or
//! more has a [`Refusal`] as its body. A 4xx changed nothing. After a 503 or no answer the outcome is unknown: send the
//! same request again, to any node. A node answers within 4 s.

mod events;
mod game;
mod ids;
mod lobby;
mod refusal;
mod socket;
mod time;

pub use events::*;
pub use game::*;
pub use ids::*;
pub use lobby::*;
pub use refusal::*;
pub use socket::*;
pub use time::*;

/// The port on which each simulated node listens.
pub const PORT: u16 = 8080;
/// The longest request body or client frame, in bytes.
pub const MAX_BODY_BYTES: usize = 4096;
/// The longest player name, in characters.
pub const MAX_NAME_CHARS: usize = 40;
/// The longest chat line, in characters.
pub const MAX_CHAT_CHARS: usize = 400;
/// The longest `client_move_id`, `idempotency_key`, `cohort` or `tournament_id`, in characters.
pub const MAX_KEY_CHARS: usize = 64;
/// The most reviews in one answer.
pub const REVIEW_PAGE: usize = 100;
