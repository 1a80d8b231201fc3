//! What nodes say to each other. The edge is the node that a client reached; the owner is the one that has the game.
//!
//! Whatever is meant for a client travels as finished JSON, so only the owner spends time on it.

use std::time::Duration;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use crate::protocol::{ActionRequest, GameId, MoveRequest, PlayerId, Refusal, Seq};

/// Nodes of different versions refuse each other. Raise it when a type in this file changes.
pub const VERSION: u32 = 2;

/// How often an edge repeats its interests.
pub const FOLLOW_EVERY: Duration = Duration::from_secs(1);

/// An owner's way back to one edge. A message that does not fit is dropped, and the edge asks again.
pub type Outlet = mpsc::Sender<ToEdge>;

/// What an edge sends.
#[derive(Debug, Serialize, Deserialize)]
pub enum ToOwner {
    /// A request, answered with [`ToEdge::Answer`].
    Call(u64, Call),
    /// Asks for these games' events for the next few seconds. Sent every second, it repairs whatever was lost.
    Follow(Vec<Interest>),
    /// The store has news: a game to load, or leases that changed hands.
    Survey,
    /// A frame for the sockets of the receiving node.
    Notice(Audience, String),
}

/// What an owner sends.
#[derive(Debug, Serialize, Deserialize)]
pub enum ToEdge {
    /// The answer to the call of this number.
    Answer(u64, Answer),
    /// Part of a log, starting after the event `after`.
    Events { game: GameId, after: Seq, frames: Vec<String>, ends: bool },
    /// The owner of its shard does not have this game.
    Absent(GameId),
    /// A frame for sockets.
    Notice(Audience, String),
}

/// Whose sockets a notice is for.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Audience {
    /// Those of one player.
    Player(PlayerId),
    /// Those that watch a game, except one player's.
    Watchers(GameId, Option<PlayerId>),
}

/// A request about one game.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub game: GameId,
    pub caller: Option<PlayerId>,
    /// The round trip of the socket that it came by.
    pub rtt_ms: Option<u32>,
    pub ask: Ask,
}

/// What a [`Call`] wants.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Ask {
    Change(Change),
    Read(Read),
}

/// A request that only a game's players may make.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Change {
    Move(MoveRequest),
    Action(ActionRequest),
}

/// A request that anyone may make.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Read {
    View,
    Events {
        after: Seq,
    },
    CatchUp {
        after: Option<Seq>,
    },
    /// The view, for a caller that has seen this event.
    ViewAfter {
        seen: Seq,
    },
}

/// What a [`Call`] comes to.
#[derive(Debug, Serialize, Deserialize)]
pub enum Answer {
    /// An HTTP status and its body.
    Json(u16, String),
    /// The frames that bring a socket up to `seq`, and the game's players.
    CatchUp { frames: Vec<String>, seq: Seq, players: [PlayerId; 2] },
    /// This node cannot serve the game now. A change may yet take effect.
    NotServing,
    /// The shard is served here, but the game is unknown, long over or not yet loaded.
    Absent,
}

impl From<Refusal> for Answer {
    fn from(refusal: Refusal) -> Self {
        Self::Json(refusal.code.status(), json(&refusal))
    }
}

/// A game that an edge has sockets on.
#[derive(Debug, Serialize, Deserialize)]
pub struct Interest {
    pub game: GameId,
    /// How much of the log the edge has.
    pub have: Seq,
    pub present: Vec<Presence>,
}

/// A socket of one of a game's players.
#[derive(Debug, Serialize, Deserialize)]
pub struct Presence {
    pub player: PlayerId,
    pub silent_ms: u32,
    /// False in the last report, as the socket goes.
    pub stays: bool,
    pub rtt_ms: Option<u32>,
}

/// A value as clients get it.
pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("protocol types always have a JSON form")
}

/// A value as it travels between servers.
pub fn encode(value: &impl Serialize) -> Bytes {
    postcard::to_stdvec(value).expect("every length is known in advance").into()
}

/// The inverse of [`encode`].
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    postcard::from_bytes(bytes).ok()
}
