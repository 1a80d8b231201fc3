//! A game: its state, its log, and what its players may ask.

use std::fmt;
use std::ops::{Index, IndexMut, Not};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{GameId, PlayerId};

/// The number of moves made in a game so far. It starts at 0, also from a custom position.
pub type Ply = u32;
/// An event's place in its game's log. The first event has 1.
pub type Seq = u32;

/// A side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Color {
    /// White.
    White,
    /// Black.
    Black,
}

impl Not for Color {
    type Output = Self;

    fn not(self) -> Self {
        if self == Self::White { Self::Black } else { Self::White }
    }
}

/// Minutes for each side and seconds of increment, written `3+2`: 1 to 180 and 0 to 180.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct TimeControl {
    minutes: u8,
    increment_s: u8,
}

impl TimeControl {
    /// What each clock starts with.
    pub fn initial_ms(self) -> u32 {
        u32::from(self.minutes) * 60_000
    }

    /// What each timed move earns.
    pub fn increment_ms(self) -> u32 {
        u32::from(self.increment_s) * 1000
    }

    /// How long each side has for its first move: 15 s in bullet (under 3 minutes for 40 moves), else 30 s.
    pub fn no_show_ms(self) -> u32 {
        if self.initial_ms() + 40 * self.increment_ms() < 180_000 { 15_000 } else { 30_000 }
    }
}

impl FromStr for TimeControl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once('+').map(|(minutes, increment)| (minutes.parse(), increment.parse())) {
            Some((Ok(minutes @ 1..=180), Ok(increment_s @ 0..=180))) => Ok(Self { minutes, increment_s }),
            _ => Err("expected a time control such as \"3+2\": 1 to 180 minutes, then 0 to 180 seconds of increment"),
        }
    }
}

impl TryFrom<String> for TimeControl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<TimeControl> for String {
    fn from(control: TimeControl) -> Self {
        control.to_string()
    }
}

impl fmt::Display for TimeControl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}+{}", self.minutes, self.increment_s)
    }
}

/// Time left, indexed by [`Color`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Clocks {
    /// White's.
    pub white_ms: u32,
    /// Black's.
    pub black_ms: u32,
}

impl Index<Color> for Clocks {
    type Output = u32;

    fn index(&self, side: Color) -> &u32 {
        if side == Color::White { &self.white_ms } else { &self.black_ms }
    }
}

impl IndexMut<Color> for Clocks {
    fn index_mut(&mut self, side: Color) -> &mut u32 {
        if side == Color::White { &mut self.white_ms } else { &mut self.black_ms }
    }
}

/// How far a game has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Nobody has moved.
    Created,
    /// Being played.
    Active,
    /// Over, with a result.
    Finished,
    /// Over, with no result and no change of rating.
    Aborted,
}

impl Status {
    /// Whether the game has ended.
    pub fn is_over(self) -> bool {
        matches!(self, Self::Finished | Self::Aborted)
    }
}

/// A game's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum GameResult {
    /// `1-0`.
    #[serde(rename = "1-0")]
    WhiteWins,
    /// `0-1`.
    #[serde(rename = "0-1")]
    BlackWins,
    /// `1/2-1/2`.
    #[serde(rename = "1/2-1/2")]
    Draw,
    /// `*`: still going, or aborted.
    #[serde(rename = "*")]
    Undecided,
}

/// Why a game ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Termination {
    /// It has not.
    Ongoing,
    /// Mate, which outranks every draw.
    Checkmate,
    /// A player resigned.
    Resignation,
    /// A flag fell.
    Timeout,
    /// A flag fell, but the other side could never mate: a draw.
    TimeoutVsInsufficientMaterial,
    /// A player stayed away and the other claimed the win.
    Abandonment,
    /// A player stayed away, but the claimant could never mate: a draw.
    AbandonmentVsInsufficientMaterial,
    /// The side to move has no move and is not in check.
    Stalemate,
    /// Neither side could ever mate.
    InsufficientMaterial,
    /// Claimed when a position stood for the third time.
    ThreefoldRepetition,
    /// A position stood for the fifth time.
    FivefoldRepetition,
    /// Claimed after 100 plies without a capture or a pawn move.
    FiftyMoves,
    /// 150 plies without a capture or a pawn move.
    SeventyfiveMoves,
    /// A draw was offered and accepted.
    Agreement,
    /// A player called the game off before both had moved.
    Aborted,
    /// A first move did not come in time.
    NoShow,
}

/// The canonical state of a game.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GameView {
    /// The game.
    pub game_id: GameId,
    /// Who has White.
    pub white: PlayerId,
    /// Who has Black.
    pub black: PlayerId,
    /// The time control.
    pub time_control: TimeControl,
    /// Whether the result changes ratings.
    pub rated: bool,
    /// The tournament that the game belongs to.
    pub tournament_id: Option<String>,
    /// The position before the first move, unless it is the usual one.
    pub initial_fen: Option<String>,
    /// The position now.
    pub fen: String,
    /// The length of `moves`.
    pub ply: Ply,
    /// The last event that this state includes, or 0.
    pub seq: Seq,
    /// Every move, in UCI.
    pub moves: Vec<String>,
    /// The clocks as the last move or the ending left them. The running turn is not taken off.
    pub clocks: Clocks,
    /// The side to move.
    pub turn: Color,
    /// Whether that side is in check.
    pub check: bool,
    /// `server_time` less what the running turn has used, so outages are left out. None once the game is over.
    pub turn_started_at: Option<i64>,
    /// The side whose offer of a draw stands.
    pub draw_offer: Option<Color>,
    /// How far the game has come.
    pub status: Status,
    /// The result.
    pub result: GameResult,
    /// Why it ended.
    pub termination: Termination,
    /// In the answer to [`Action::Rematch`]: the new game, once both have asked.
    pub rematch_game_id: Option<GameId>,
    /// The answering node's wall clock, in Unix milliseconds.
    pub server_time: i64,
}

/// A move. Sent again with the same `client_move_id`, a committed move gets its first answer, however much later.
///
/// Refused with `move_id_reused`, `game_over` (also when the move came too late), `stale_ply`, `not_your_turn` or
/// `illegal`, tested in that order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MoveRequest {
    /// The number of moves made before this one.
    pub ply: Ply,
    /// The move. Castling is the king's two-square move.
    pub uci: String,
    /// Unique among this player's moves in this game.
    pub client_move_id: String,
    /// Also claim a draw in the position after the move. If the claim does not hold, the move still stands.
    #[serde(default)]
    pub claim_draw: bool,
}

/// The game just after a move, with any ending that the move itself brought.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MoveAck {
    /// The request's `ply` plus one.
    pub ply: Ply,
    /// The `seq` of the move's event.
    pub seq: Seq,
    /// The move.
    pub uci: String,
    /// The position after it.
    pub fen: String,
    /// The clocks after its charge and increment.
    pub clocks: Clocks,
    /// Whether it gives check.
    pub check: bool,
    /// How far the game has come.
    pub status: Status,
    /// The result.
    pub result: GameResult,
    /// Why the game ended.
    pub termination: Termination,
}

/// Something other than a move. An action that already took effect is answered with 200 when it is sent again,
/// unless its `ply` has gone stale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ActionRequest {
    /// What to do.
    #[serde(rename = "type")]
    pub action: Action,
    /// The ply that the player saw. The four draw actions are refused with `stale_ply` at any other.
    pub ply: Option<Ply>,
}

/// What a player can do besides moving.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Lose, at any ply.
    Resign,
    /// Offer a draw, once a ply. The offer lapses when the other side moves. Crossing offers make a draw.
    OfferDraw,
    /// Take the opponent's offer.
    AcceptDraw,
    /// Turn the opponent's offer down.
    DeclineDraw,
    /// Claim threefold repetition or fifty moves in the current position. Either side may.
    ClaimDraw,
    /// Call the game off while `ply` is under 2.
    Abort,
    /// End a game in which both have moved and the opponent has not been heard from for 30 s.
    ClaimWin,
    /// Ask, within 20 s of the end, for a new game with the colours swapped. It starts when both have asked.
    Rematch,
}

/// An entry of a game's log. It is durable before anyone hears of it, and nothing follows `game_over`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    /// A move.
    MoveCommitted(Moved),
    /// An offer of a draw.
    DrawOffered(DrawNote),
    /// An offer turned down.
    DrawDeclined(DrawNote),
    /// An outage that the mover does not pay for.
    ClockRefunded(Refunded),
    /// The one ending.
    GameOver(Ended),
}

impl Event {
    /// The game, and the event's place in its log.
    pub fn place(&self) -> (GameId, Seq) {
        match self {
            Self::MoveCommitted(Moved { game_id, seq, .. })
            | Self::DrawOffered(DrawNote { game_id, seq, .. })
            | Self::DrawDeclined(DrawNote { game_id, seq, .. })
            | Self::ClockRefunded(Refunded { game_id, seq, .. })
            | Self::GameOver(Ended { game_id, seq, .. }) => (*game_id, *seq),
        }
    }
}

/// A committed move. Each side's first (`ply` 1 and 2) is untimed: no charge, credit or increment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Moved {
    /// The game.
    pub game_id: GameId,
    /// The place in the log.
    pub seq: Seq,
    /// The number of moves made, this one included, as in [`MoveAck`].
    pub ply: Ply,
    /// Who moved.
    pub by: Color,
    /// The move in UCI.
    pub uci: String,
    /// The id that the mover gave it.
    pub client_move_id: String,
    /// The position after it.
    pub fen: String,
    /// Whether it gives check.
    pub check: bool,
    /// The clocks after it: the mover's is the one before, less `charged_ms`, plus the increment.
    pub clocks: Clocks,
    /// The turn's length, less outages and `credit_ms`. A move is in time if this is less than the mover's clock.
    pub charged_ms: u32,
    /// What was put down to the network.
    pub credit_ms: u32,
}

/// An offer of a draw, or its refusal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DrawNote {
    /// The game.
    pub game_id: GameId,
    /// The place in the log.
    pub seq: Seq,
    /// The number of moves made.
    pub ply: Ply,
    /// Who offered or declined.
    pub by: Color,
}

/// The running turn stood still through an outage or a change of owner. It goes on when a request of the mover's about
/// this game (a move, an action, a read with their token, a `watch`) reaches the owner, or 5 s after service resumed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refunded {
    /// The game.
    pub game_id: GameId,
    /// The place in the log.
    pub seq: Seq,
    /// The number of moves made.
    pub ply: Ply,
    /// All that the turn has used so far.
    pub used_ms: u32,
}

/// The end of a game.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ended {
    /// The game.
    pub game_id: GameId,
    /// The place in the log.
    pub seq: Seq,
    /// The number of moves made.
    pub ply: Ply,
    /// The result.
    pub result: GameResult,
    /// Why it ended.
    pub termination: Termination,
    /// Who resigned, aborted, accepted, claimed, ran out of time or did not show. None if the position ended the game.
    pub by: Option<Color>,
    /// The clocks as the last move left them, but zero for a fallen flag.
    pub clocks: Clocks,
    /// The tournament that the game belongs to.
    pub tournament_id: Option<String>,
}
