//! Everything round a game: players, tickets, challenges, lists, chat and reviews.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{ChallengeId, Color, GameId, GameResult, PlayerId, ReviewId, Status, Termination, TicketId, TimeControl};

/// A registration. Names need not be unique, so a repeated request makes another player.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewPlayer {
    /// Any text without control characters.
    pub name: String,
    /// The rating to start from in every pool, from 400 to 3000. The default is 1500.
    pub rating: Option<u16>,
}

/// A new player's identity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Credentials {
    /// The public id.
    pub player_id: PlayerId,
    /// The bearer token, good on every node.
    pub token: String,
}

/// A player as anyone may see them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    /// The player.
    pub player_id: PlayerId,
    /// Their name.
    pub name: String,
    /// The rating that they start from in each pool.
    pub first_rating: f64,
    /// Their rating in each time control in which they have a rated game.
    pub ratings: BTreeMap<TimeControl, Rating>,
    /// Their live game.
    pub game_id: Option<GameId>,
}

/// A Glicko-2 rating. It starts with a deviation of 350 and a volatility of 0.06; each game is a period, with tau 0.5.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rating {
    /// The estimate.
    pub rating: f64,
    /// Its deviation.
    pub rd: f64,
    /// Its volatility.
    pub volatility: f64,
    /// The games that it counts.
    pub games: u32,
}

/// A request to be paired in the pool of this time control and `rated`.
///
/// Two tickets pair if each one's window holds the other's rating, as it was on queueing. A window is 50 either way,
/// plus 25 for every whole 2 s waited, up to 400. Two players of whom one last played the other pair only when both
/// have waited 10 s. A ticket expires after 2 minutes, and is cancelled if its player starts another game.
///
/// The player learns of the match from [`super::ServerFrame::Matched`]. That push can be lost, so a waiting client also
/// reads its ticket every few seconds. Refused with `already_searching`, `already_playing` or `cooldown`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewTicket {
    /// The time control.
    pub time_control: TimeControl,
    /// Whether to play for rating.
    pub rated: bool,
    /// A ticket with one is paired only with tickets that have the same. It keeps a load test away from other players.
    pub cohort: Option<String>,
    /// A repeated key gets the same ticket back, as it now stands.
    pub idempotency_key: Option<String>,
}

/// A ticket. Cancelling one that was matched is refused with `already_matched`, `status` and `game_id`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    /// The ticket.
    pub ticket_id: TicketId,
    /// What became of it.
    pub status: TicketStatus,
    /// The game, once matched.
    pub game_id: Option<GameId>,
}

/// What became of a ticket. It leaves `searching` once and for good.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TicketStatus {
    /// In the queue.
    Searching,
    /// Paired.
    Matched,
    /// Withdrawn.
    Cancelled,
    /// Nobody was found.
    Expired,
}

/// An invitation to one player, open for 2 minutes. A player may have 20 open, and be sent 100.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewChallenge {
    /// Who is invited.
    pub opponent: PlayerId,
    /// The time control.
    pub time_control: TimeControl,
    /// Whether to play for rating.
    pub rated: bool,
    /// The challenger's colour; drawn at random if absent.
    pub color: Option<Color>,
    /// A position to start from; only when unrated.
    pub fen: Option<String>,
    /// Carried through to `game_over`.
    pub tournament_id: Option<String>,
    /// A repeated key gets the same challenge back, as it now stands.
    pub idempotency_key: Option<String>,
}

/// A challenge. The opponent accepts it; either player declines it. Both may be repeated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Challenge {
    /// The challenge.
    pub challenge_id: ChallengeId,
    /// Who invites.
    pub challenger: PlayerId,
    /// Who is invited.
    pub opponent: PlayerId,
    /// The time control.
    pub time_control: TimeControl,
    /// Whether it is for rating.
    pub rated: bool,
    /// The challenger's colour.
    pub color: Color,
    /// The position to start from.
    pub fen: Option<String>,
    /// The tournament.
    pub tournament_id: Option<String>,
    /// What became of it.
    pub status: ChallengeStatus,
    /// The game, once accepted.
    pub game_id: Option<GameId>,
}

/// What became of a challenge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChallengeStatus {
    /// Waiting for an answer.
    Open,
    /// The game has started.
    Accepted,
    /// Turned down or withdrawn.
    Declined,
    /// Not answered in time.
    Expired,
}

/// Part of a list of games, newest first. `limit` is 50 unless given, and at most 100.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GamePage {
    /// The games.
    pub games: Vec<GameSummary>,
    /// What to pass as `before` for the next page, if there is one.
    pub next: Option<GameId>,
}

/// A game in a list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GameSummary {
    /// The game.
    pub game_id: GameId,
    /// Who has White.
    pub white: PlayerId,
    /// Who has Black.
    pub black: PlayerId,
    /// The time control.
    pub time_control: TimeControl,
    /// Whether it is for rating.
    pub rated: bool,
    /// How far it has come.
    pub status: Status,
    /// The result.
    pub result: GameResult,
    /// Why it ended.
    pub termination: Termination,
    /// When it was made, in Unix milliseconds.
    pub started_at: i64,
    /// When it ended.
    pub ended_at: Option<i64>,
    /// What it did to White's rating, about a second after it ended.
    pub white_rating: Option<RatingChange>,
    /// What it did to Black's.
    pub black_rating: Option<RatingChange>,
}

/// A rating before and after a game.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RatingChange {
    /// Before.
    pub before: f64,
    /// After.
    pub after: f64,
}

/// A line for a game's chat, from any player. A chat holds 1,000 lines.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewChat {
    /// Any text without control characters.
    pub text: String,
    /// A repeated key gets the same line back.
    pub idempotency_key: Option<String>,
}

/// A stored line of chat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChatLine {
    /// The game.
    pub game_id: GameId,
    /// Its place in the chat, from 1.
    pub line: u32,
    /// Who wrote it.
    pub player_id: PlayerId,
    /// The text.
    pub text: String,
}

/// A player whose move times in a rated game were too even for a human: at least 15 timed moves, with a mean charge
/// of 500 ms or more and a standard deviation under a tenth of it.
///
/// Confirming takes back what the game did to both ratings, once a game, if the suspect gained by it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    /// The review.
    pub review_id: ReviewId,
    /// The game.
    pub game_id: GameId,
    /// The suspect.
    pub player_id: PlayerId,
    /// Their mean move time.
    pub mean_ms: f64,
    /// Its standard deviation.
    pub deviation_ms: f64,
    /// What the operator decided.
    pub status: ReviewStatus,
}

/// What the operator decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReviewStatus {
    /// Nothing yet.
    Open,
    /// The player cheated.
    Confirmed,
    /// The player is cleared.
    Dismissed,
}
