//! What the servers say they did. A check verifies these against true time and what clients saw.

use crate::protocol::{Event, GameId, PlayerId, Ply, Rating, ReviewId, Seq, TicketId, TicketStatus, TimeControl};

/// One entry that a server process records in the history.
///
/// The store records its claims at the instant of the commit, so each comes exactly once, whatever becomes of the
/// reply. The rest come from the node that owns the game.
#[derive(Clone, Debug, PartialEq)]
pub enum Claim {
    /// Store: a player was registered with this rating.
    Registered { player: PlayerId, rating: f64 },
    /// Store: a ticket entered its pool.
    Queued { ticket: TicketId, player: PlayerId, time_control: TimeControl, rated: bool, rating: f64 },
    /// Store: a ticket was cancelled or expired. A matched one is named by [`Origin::Queue`] instead.
    TicketClosed { ticket: TicketId, status: TicketStatus },
    /// Store: a game was made.
    Started {
        game: GameId,
        white: PlayerId,
        black: PlayerId,
        time_control: TimeControl,
        rated: bool,
        fen: Option<String>,
        origin: Origin,
    },
    /// Store: an event entered its game's log.
    Committed { event: Event, epoch: u64 },
    /// Store: a writer that is no node is about to put a refund in this place.
    Intruded { game: GameId, seq: Seq },
    /// Store: one player's rating changed. A game or a correction gives two of these, White's first.
    Rated {
        game: GameId,
        player: PlayerId,
        time_control: TimeControl,
        before: Rating,
        after: Rating,
        /// The confirmed review, if this takes the game's change back: `rating` moves by as much the other way.
        correction: Option<ReviewId>,
    },
    /// Owner: it settled on this event and is about to write it. For a move this is when it arrived, unless it queued
    /// behind another write of the game. The write may never commit.
    Decided { game: GameId, seq: Seq, rtt_ms: Option<u32> },
    /// Owner: the log up to `seq` is durable and now goes out. If it ends in a move, the next turn starts now.
    Published { game: GameId, seq: Seq, ply: Ply },
    /// Owner: it read the game from the store and serves it from now on. The first starts the no-show window.
    Loaded { game: GameId, seq: Seq, epoch: u64 },
    /// Owner: it gave the game up in good order, because it is stopping or another node has too few shards.
    /// The turn stands still from now.
    HandedOver { game: GameId },
    /// Owner: the turn that stood still runs again, having used `used_ms`.
    Resumed { game: GameId, ply: Ply, used_ms: u32 },
}

/// How a game came about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    /// Two tickets were paired, White's first.
    Queue([TicketId; 2]),
    /// A challenge was accepted.
    Challenge,
    /// Both players of this game asked for another.
    Rematch(GameId),
}
