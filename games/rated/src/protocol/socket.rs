//! The WebSocket at `/v1/live`: text frames, each one JSON object with a `type`.
//!
//! A player sends their token in the `Authorization` header or as `?token=`; without one the socket can only watch.
//! One socket serves a player from game to game. It follows one game at a time, and `?game_id=&after=` is the same as a
//! first [`ClientFrame::Watch`]. The server closes a socket that is silent, or takes no data, for 15 s.
//!
//! To reconnect, open a socket on any node, watch with the last `seq` applied, and send any unanswered move again.
//!
//! A player is present while a socket of theirs that watches the game answers pings, or their requests reach the game.

use serde::{Deserialize, Serialize};

use super::{
    ActionRequest, Challenge, ChatLine, Clocks, Color, DrawNote, Ended, Event, GameId, GameView, MoveAck, MoveRequest,
    Moved, PlayerId, Ply, Refunded, Refusal, Seq,
};

/// What a client sends. Up to 8 calls may be unanswered at once, and answers may come in any order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ClientFrame {
    /// The answer to [`ServerFrame::Ping`].
    Pong {
        /// The ping's id.
        id: u32,
    },
    /// Follows a game instead of the one before.
    ///
    /// If `after` is at most 8 events behind, the server sends the missed events, and otherwise a
    /// [`ServerFrame::Snapshot`]. A [`ServerFrame::ClockSync`] follows, and from there on every event once and in
    /// order, also across a failover. While the game has no owner the server keeps trying by itself.
    Watch {
        /// The game.
        game_id: GameId,
        /// The last event that the client has applied.
        after: Option<Seq>,
    },
    /// `POST /v1/games/{id}/moves`, answered with [`ServerFrame::MoveAck`] or [`ServerFrame::Refused`].
    Move {
        /// Any number; the answer repeats it.
        id: u32,
        /// The game.
        game_id: GameId,
        /// The move.
        body: MoveRequest,
    },
    /// `POST /v1/games/{id}/actions`, answered with [`ServerFrame::ActionAck`] or [`ServerFrame::Refused`].
    Action {
        /// Any number; the answer repeats it.
        id: u32,
        /// The game.
        game_id: GameId,
        /// The action.
        body: ActionRequest,
    },
}

/// What the server sends. The first five are the watched game's [`Event`]s, in the same JSON, and the mover gets them
/// too, before or after the acknowledgement. Notices, from `Matched` on, are not logged and can be lost or repeated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ServerFrame {
    /// See [`Event::MoveCommitted`].
    MoveCommitted(Moved),
    /// See [`Event::DrawOffered`].
    DrawOffered(DrawNote),
    /// See [`Event::DrawDeclined`].
    DrawDeclined(DrawNote),
    /// See [`Event::ClockRefunded`].
    ClockRefunded(Refunded),
    /// See [`Event::GameOver`].
    GameOver(Ended),
    /// The whole state of the watched game.
    Snapshot {
        /// The state.
        game: Box<GameView>,
    },
    /// Ends a catch-up: the client now has everything up to `seq`.
    ClockSync {
        /// The game.
        game_id: GameId,
        /// The last event.
        seq: Seq,
        /// The number of moves made.
        ply: Ply,
        /// The side to move.
        turn: Color,
        /// The clocks as the last move left them.
        clocks: Clocks,
        /// What the running turn has used.
        used_ms: u32,
    },
    /// Sent when the socket opens and then every 2 s (5 s without a token), if the last one has been answered.
    ///
    /// A player's round trip is the lower median of the last five times from ping to pong on a socket that watches the
    /// game. It counts for moves over HTTP too, and the owner remembers it when the socket goes.
    Ping {
        /// What the pong must repeat. It cannot be guessed.
        id: u32,
    },
    /// A move was committed.
    MoveAck {
        /// The call's id.
        id: u32,
        /// The answer.
        body: MoveAck,
    },
    /// An action took effect.
    ActionAck {
        /// The call's id.
        id: u32,
        /// The answer.
        body: Box<GameView>,
    },
    /// A frame was refused.
    Refused {
        /// The call's id; none for a `watch` or a frame in which none can be found.
        id: Option<u32>,
        /// The cause.
        body: Refusal,
    },
    /// The player has a live game, from the queue, a challenge or a rematch. Also sent when their socket opens.
    Matched {
        /// The game.
        game_id: GameId,
    },
    /// A challenge to or from the player was made or declined.
    Challenge {
        /// The challenge as it now stands.
        challenge: Challenge,
    },
    /// The player's opponent asks for a rematch.
    RematchOffered {
        /// The game that has ended.
        game_id: GameId,
    },
    /// A player of the watched game has not been present for 5 s. Everyone else who watches is told.
    OpponentDisconnected {
        /// The game.
        game_id: GameId,
        /// Who is away.
        player_id: PlayerId,
        /// When `claim_win` will be allowed. An outage starts the wait again, with a new notice.
        claim_in_ms: u32,
    },
    /// That player is back.
    OpponentReconnected {
        /// The game.
        game_id: GameId,
        /// Who is back.
        player_id: PlayerId,
    },
    /// A line in the watched game's chat.
    Chat(ChatLine),
}

impl ServerFrame {
    /// The log entry that this frame carries, or else the frame back.
    pub fn into_event(self) -> Result<Event, Box<Self>> {
        match self {
            Self::MoveCommitted(moved) => Ok(Event::MoveCommitted(moved)),
            Self::DrawOffered(note) => Ok(Event::DrawOffered(note)),
            Self::DrawDeclined(note) => Ok(Event::DrawDeclined(note)),
            Self::ClockRefunded(refunded) => Ok(Event::ClockRefunded(refunded)),
            Self::GameOver(ended) => Ok(Event::GameOver(ended)),
            other => Err(Box::new(other)),
        }
    }
}
