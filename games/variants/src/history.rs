//! What goes into a run's history: the server's claims, and what clients did and saw.

use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;

use crate::protocol::{Ask, Attempt, Code, Deed, Listing, PlayerId, RoomId, RoomView, Tell, to_json};

/// The one type of event that the checks read.
#[derive(Clone, Debug)]
pub enum Fact {
    /// The server or a client holds the room like this, for that reason.
    Shows(RoomView, Reason),
    /// The server has begun, with no rooms.
    Started,
    /// The server has deleted a room, as its last member has gone.
    Closed(RoomId, Change),
    /// The server has taken a connection from this address.
    Admitted(IpAddr),
    /// It has let one go.
    Released(IpAddr),
    /// A bot or the server's engine has decided on a move.
    Chose(RoomId, Attempt),
    /// The bot is this player from now on, and is in this room.
    Welcomed(PlayerId, Option<RoomId>),
    /// It is sending a request about this room.
    Asked(RoomId, Ask),
    /// That request was accepted, or refused with this code.
    Answered(RoomId, Ask, Option<Code>),
    /// It was shown public rooms.
    Listed(Vec<Listing>),
    /// Its connection has broken, or a request has had no answer, for this cause.
    Lost(&'static str),
    /// It will never again read or write its open socket, nor come back as the same player.
    Vanished,
    /// What happened on the bot's connection of this number.
    Wire(u32, Wire),
}

/// The life of a connection, before the client has made anything of it.
#[derive(Clone, Debug)]
pub enum Wire {
    Dialled,
    Opened,
    Sent(Frame),
    Heard(Arc<Tell>),
    /// The bot has read a ping, and answers it.
    Pinged,
    /// The bot stops reading for a while, on purpose.
    Deafened,
    /// It reads again.
    Resumed,
    Ended(End),
}

#[derive(Clone, Debug)]
pub enum Frame {
    /// With its `id`.
    Request(u32, Ask),
    /// Text that no `Ask` can express, with the `id` and the code that its refusal should have.
    Faulty(u32, Code),
    Binary,
    Oversized,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    /// The handshake was answered with this HTTP status.
    Refused(u16),
    /// By a close frame with this code.
    Closed(u16),
    /// Without a close frame.
    Broken,
    TimedOut,
    /// The server sent text that is no message.
    Garbled,
    /// The bot closed its socket.
    HungUp,
    /// The bot left its socket open, and will not read it again.
    Abandoned,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reason {
    /// The room was opened or joined, or the client is on a new connection.
    Entered,
    /// The client asked for the whole room, on the connection that has brought it every change.
    Refreshed,
    Changed(Change),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Table(PlayerId, Deed),
    /// This player began another game.
    Game(PlayerId),
    Move(Attempt),
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Reason::Entered => f.write_str("on entering"),
            Reason::Refreshed => f.write_str("on asking for it"),
            Reason::Changed(change) => change.fmt(f),
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Change::Table(by, deed) => match deed {
                Deed::Joined { watch: false } => write!(f, "{by} joins"),
                Deed::Joined { watch: true } => write!(f, "{by} joins to watch"),
                Deed::Left => write!(f, "{by} leaves"),
                Deed::WentAway => write!(f, "{by} goes away"),
                Deed::CameBack => write!(f, "{by} comes back"),
                Deed::Expired => write!(f, "{by} loses its place"),
                Deed::Sat { seat } => write!(f, "{by} sits down as {}", to_json(seat)),
                Deed::Stood => write!(f, "{by} stands up"),
                Deed::Swapped { with } => write!(f, "{by} swaps with {with}"),
                Deed::SeatedEngine { seat, nodes } => {
                    write!(f, "{by} seats an engine of {nodes} nodes as {}", to_json(seat))
                }
                Deed::DismissedEngine => write!(f, "{by} dismisses the engine"),
                Deed::ClosedEdits => write!(f, "{by} closes the edits"),
            },
            Change::Game(by) => write!(f, "{by} begins another game"),
            Change::Move(Attempt { game, ply, uci }) => write!(f, "move {} of game {game}, {uci}", ply + 1),
        }
    }
}
