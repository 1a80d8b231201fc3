//! What goes into a run's history: the servers' claims, and what clients did and saw.

use std::time::Duration;

use serde_json::Value;
use simul_kit::{Host, Time};

use crate::claims::Claim;
use crate::protocol::{
    Action, ActionRequest, Clocks, Code, Color, Event, GameId, GameResult, GameSummary, GameView, MoveAck, MoveRequest,
    PlayerId, Ply, Seq, Termination, Ticket, TimeControl,
};

/// The one type of event that the rated checks read.
#[derive(Clone, Debug)]
pub(crate) enum Fact {
    /// From a server, and so to be verified.
    Claim(Claim),
    /// From a bot, about one game.
    Play(GameId, Play),
    /// From a bot, between games.
    Lobby(Lobby),
}

/// What a player or a spectator did or saw in a game.
#[derive(Clone, Debug)]
pub(crate) enum Play {
    /// The player decided on the move for `ply`. For a premove this comes before the turn.
    Chose { ply: Ply, uci: String },
    /// An attempt at a move has to wait for a new connection, which may never come.
    Dialling,
    /// One attempt at a move.
    Sent(MoveRequest),
    /// The answer to an attempt.
    Acked(MoveAck),
    /// The server's refusal of an attempt, for a reason other than its own health.
    Refused { request: MoveRequest, code: Code, standing: Option<Standing> },
    /// One attempt at an action.
    Acted(Action),
    /// The first answer to an action.
    Ruled { request: ActionRequest, refusal: Option<Code>, standing: Option<Standing> },
    /// A request to watch or read the game.
    Asked,
    /// The answer to a ping, on a socket that watches the game.
    Ponged,
    /// An event arrived, on the socket if `pushed`.
    Heard { event: Event, pushed: bool },
    /// The whole state arrived. A `record` was asked for after the client knew of the ending.
    Viewed { view: Box<GameView>, record: bool },
    /// A `watch` left on the socket.
    Watched { after: Option<Seq> },
    /// The view that has just arrived was a snapshot on the socket.
    Snapshot { seq: Seq },
    /// The frame that ends a catch-up arrived.
    ClockSync(ClockSync),
    /// The client's screen, after anything that changes it and whenever its player moves.
    Showed(Showing),
    /// The socket has caught up, and from now on brings each event as it happens.
    Synced,
    /// The socket is gone. `by_choice` if the bot hung up or stopped reading.
    Offline { by_choice: bool },
    /// The client put a move on its board, which makes `ply` moves.
    Applied { ply: Ply, uci: String },
    /// The client replaced its board with that of a view.
    Rebuilt { ply: Ply },
    /// The client stopped following the game, with this on its screen if it ever had a board.
    Left(Option<Screen>),
    /// The PGN of a game that the client had seen end, which comes from the store. None if it cannot be read.
    Exported(Option<Export>),
}

/// What a `clock_sync` says.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ClockSync {
    pub seq: Seq,
    pub ply: Ply,
    pub turn: Color,
    pub clocks: Clocks,
    pub used_ms: u32,
}

/// What a client shows beside the board.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Showing {
    /// By the client's own clock.
    pub at: Time,
    pub seq: Seq,
    pub ply: Ply,
    pub draw_offer: Option<Color>,
    pub result: Option<GameResult>,
    /// On the clock of the side to move.
    pub time_left: Duration,
    /// It waits for its player to move.
    pub may_move: bool,
    /// Event `seq` has just been applied.
    pub is_after_event: bool,
    /// What a view or a `clock_sync` has just said that the turn has used.
    pub told_used_ms: Option<u32>,
}

/// What an answer says of its game.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Standing {
    pub seq: Seq,
    pub ply: Ply,
    pub draw_offer: Option<Color>,
    pub result: GameResult,
    pub termination: Termination,
}

impl Standing {
    pub(crate) fn of(&GameView { seq, ply, draw_offer, result, termination, .. }: &GameView) -> Self {
        Self { seq, ply, draw_offer, result, termination }
    }

    pub(crate) fn is_over(self) -> bool {
        self.termination != Termination::Ongoing
    }
}

/// Where a PGN's moves lead.
#[derive(Clone, Debug)]
pub(crate) struct Export {
    pub ply: Ply,
    pub fen: String,
    pub result: GameResult,
}

/// A game as a client shows it.
#[derive(Clone, Debug)]
pub(crate) struct Screen {
    pub seq: Seq,
    pub ply: Ply,
    pub fen: String,
    /// Once it has ended.
    pub result: Option<GameResult>,
}

/// What a bot did or saw outside a game.
#[derive(Clone, Debug)]
pub(crate) enum Lobby {
    /// The bot is this player from now on.
    Joined { player: PlayerId, rating: f64 },
    /// It began to ask for a place in this pool.
    Seeking { time_control: TimeControl, rated: bool },
    /// The server told it of its ticket.
    Ticket(Ticket),
    /// It no longer waits for a pairing.
    DoneSeeking,
    /// It has hung up or stopped reading its socket, by its own choice.
    Away,
    /// That is over.
    Back,
    /// The newest of its ended games.
    History(Vec<GameSummary>),
    /// As the operator, it is about to confirm a review of this game.
    Confirming(GameId),
    /// As the examiner, it has had an answer.
    Examined(Box<Finding>),
}

/// One answer in one of the examiner's cases.
#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub topic: Topic,
    pub question: String,
    /// A pattern. An object names only the fields that matter, with null for one that is null or absent. An array has
    /// every item. `{"between": [least, most]}` stands for any number in that range.
    pub due: Value,
    pub found: Value,
    /// When the case began.
    pub began: Time,
    /// The answer is due only if the store's clock has been right since this time.
    pub store_clock_from: Option<Time>,
    /// The answer is due only if no fault has struck since this time.
    pub calm_from: Option<Time>,
}

impl Finding {
    /// The one field of a pattern for a range.
    pub(crate) const BETWEEN: &str = "between";
}

/// The group of promises that a case is about.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Topic {
    BadInput,
    Tickets,
    Challenges,
    Chat,
    Rules,
    Records,
    Timers,
    Absence,
    Notices,
    Sockets,
    Limits,
    FairPlay,
    TwoOwners,
}

impl Lobby {
    /// The most games in a [`Lobby::History`].
    pub(crate) const HISTORY_PAGE: usize = 5;
}

impl Claim {
    /// Adds it to the run's history.
    pub fn record(self, host: &Host) {
        host.record(Fact::Claim(self));
    }
}
