//! One client's view of one game: catching up, retrying and premoving.
//!
//! This is a state machine without I/O. Call `handle_*` with what arrives, then [`Client::poll`] until it gives
//! nothing, and poll again at [`Client::deadline`].

pub(crate) mod planted;
mod position;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use cozy_chess::Move;
use simul_kit::Time;

use self::planted::Planted;
pub(crate) use self::position::Position;
use crate::protocol::{Action, ActionRequest, Color, Event, GameView, MoveAck, MoveRequest, PlayerId, Ply, Seq};

/// A call without an answer is sent again this often.
const RETRY: Duration = Duration::from_secs(2);
/// A socket can look healthy while its node is cut off from the game, so this much quiet prompts a read of the log.
const QUIET: Duration = Duration::from_secs(10);
/// How long a push may trail the acknowledgement of its move.
const PUSH_WAIT: Duration = Duration::from_secs(2);
/// The server takes no more from one socket.
const MOST_CALLS: usize = 8;

/// A request that changes the game.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Call {
    Move(MoveRequest),
    Action(ActionRequest),
}

/// What the client wants done, or has done.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Output {
    /// Send a call, and report its answer under `id`.
    Send { id: u32, call: Call, attempt: u32 },
    /// Follow the game on the socket.
    Watch { after: Option<Seq> },
    /// Read the log over HTTP, or the whole game if there is no board yet.
    CatchUp { after: Option<Seq> },
    /// A move went on the board.
    Applied { ply: Ply, uci: String },
    /// The board was replaced.
    Rebuilt { ply: Ply },
}

struct Unanswered {
    id: u32,
    call: Call,
    attempts: u32,
    due: Time,
}

pub(crate) struct Client {
    /// None for a spectator.
    player: Option<PlayerId>,
    position: Option<Position>,
    unanswered: VecDeque<Unanswered>,
    /// The last ply for which a move was made, answered or not.
    moved_at: Option<Ply>,
    /// A move to make the instant that this ply comes, and at no other.
    premove: Option<(Ply, Move)>,
    /// The ids that calls have had.
    ids: Range<u32>,
    catch_up_at: Time,
    outputs: VecDeque<Output>,
    planted: Planted,
}

impl Client {
    /// Calls are numbered from `first_id`, so that a late answer about an earlier game is not taken for one of them.
    pub(crate) fn new(player: Option<PlayerId>, first_id: u32, planted: Planted, now: Time) -> Self {
        Self {
            player,
            position: None,
            unanswered: VecDeque::new(),
            moved_at: None,
            premove: None,
            ids: first_id..first_id,
            catch_up_at: now + QUIET,
            outputs: VecDeque::from([Output::Watch { after: None }]),
            planted,
        }
    }

    pub(crate) fn position(&self) -> Option<&Position> {
        self.position.as_ref()
    }

    pub(crate) fn ids(&self) -> Range<u32> {
        self.ids.clone()
    }

    pub(crate) fn side(&self) -> Option<Color> {
        self.position.as_ref()?.side_of(self.player?)
    }

    /// Whether the game waits for a move that this client has yet to make.
    pub(crate) fn may_move(&self) -> bool {
        self.position.as_ref().is_some_and(|position| {
            position.result.is_none() && self.side() == Some(position.turn()) && self.moved_at != Some(position.ply)
        })
    }

    fn has_unanswered_move(&self) -> bool {
        self.unanswered.iter().any(|unanswered| matches!(unanswered.call, Call::Move(_)))
    }

    /// Whether the game has ended and the fate of every move is known.
    pub(crate) fn is_done(&self) -> bool {
        self.position.as_ref().is_some_and(|position| position.result.is_some()) && !self.has_unanswered_move()
    }

    /// Makes a legal move, if it [may](Client::may_move).
    pub(crate) fn play(&mut self, chosen: Move, claim_draw: bool) {
        let Some(position) = self.position.as_ref().filter(|_| self.may_move()) else { return };
        let (ply, uci) = (position.ply, position.uci(chosen));
        self.moved_at = Some(ply);
        self.call(Call::Move(MoveRequest { ply, uci, client_move_id: format!("m{}", self.ids.end), claim_draw }));
    }

    pub(crate) fn premove(&mut self, ply: Ply, chosen: Move) {
        self.premove = Some((ply, chosen));
    }

    pub(crate) fn act(&mut self, action: Action) {
        let call = Call::Action(ActionRequest { action, ply: self.position.as_ref().map(|position| position.ply) });
        if self.unanswered.iter().all(|unanswered| unanswered.call != call) {
            self.call(call);
        }
    }

    fn call(&mut self, call: Call) {
        if self.unanswered.len() == MOST_CALLS {
            let is_action = |unanswered: &Unanswered| matches!(unanswered.call, Call::Action(_));
            // With no action to give up, the oldest is a move that the board has long since shown.
            self.unanswered.remove(self.unanswered.iter().position(is_action).unwrap_or(0));
        }
        self.unanswered.reserve_exact(1);
        self.unanswered.push_back(Unanswered { id: self.ids.end, call, attempts: 0, due: Time::ZERO });
        self.ids.end += 1;
    }

    /// A new socket is open. Nothing may happen in the game again, so the client asks for what it missed.
    pub(crate) fn handle_connected(&mut self, now: Time) {
        if !self.planted.forgets_to_watch || self.position.is_none() {
            self.outputs.push_back(Output::Watch { after: self.cursor() });
        }
        if self.side().is_some() {
            // The new node may be as cut off from the game as the old one. A read finds that out, and a watch cannot.
            self.catch_up_at = now;
        }
        self.unanswered.iter_mut().for_each(|unanswered| unanswered.due = now);
    }

    pub(crate) fn handle_view(&mut self, view: &GameView, now: Time) {
        if self.cursor().is_some_and(|seq| view.seq <= seq) {
            return;
        }
        if let Some(position) = Position::of(view, now) {
            self.outputs.push_back(Output::Rebuilt { ply: position.ply });
            self.position = Some(position);
            self.advanced(now);
        }
    }

    pub(crate) fn handle_event(&mut self, event: &Event, now: Time) {
        let Some(position) = &mut self.position else { return };
        let (_, seq) = event.place();
        if seq > position.seq + 1 {
            self.catch_up_at = now;
        } else if seq > position.seq || self.planted.applies_repeats {
            if let Event::MoveCommitted(moved) = event {
                self.outputs.push_back(Output::Applied { ply: moved.ply, uci: moved.uci.clone() });
            }
            if position.apply(event, now).is_none() {
                // The board and the log disagree, and only the server's word counts.
                self.position = None;
                self.outputs.push_back(Output::Watch { after: None });
            }
            self.advanced(now);
        }
    }

    /// The end of a catch-up on the socket, which says how long the running turn has been running.
    pub(crate) fn handle_sync(&mut self, seq: Seq, used: Duration, now: Time) {
        match &mut self.position {
            Some(position) if position.seq == seq => position.set_used(used, now),
            Some(position) if position.seq > seq => {}
            _ => self.catch_up_at = now,
        }
    }

    pub(crate) fn handle_ack(&mut self, id: u32, ack: &MoveAck, now: Time) {
        self.handle_answer(id);
        if self.cursor().is_none_or(|seq| seq < ack.seq) {
            self.catch_up_at = self.catch_up_at.min(now + PUSH_WAIT);
        }
    }

    /// The call took effect or was refused for good. Any other failure needs no report: the call is sent again.
    /// Gives the call, if this is its first answer.
    pub(crate) fn handle_answer(&mut self, id: u32) -> Option<Call> {
        let index = self.unanswered.iter().position(|unanswered| unanswered.id == id)?;
        self.unanswered.remove(index).map(|unanswered| unanswered.call)
    }

    fn cursor(&self) -> Option<Seq> {
        self.position.as_ref().map(|position| position.seq)
    }

    fn advanced(&mut self, now: Time) {
        self.catch_up_at = now + QUIET;
        let (Some(position), Some((ply, chosen))) = (&self.position, self.premove) else { return };
        if position.ply < ply {
            return;
        }
        let lingers = self.planted.keeps_dead_premove;
        if (position.ply == ply || lingers) && self.may_move() && position.board.is_legal(chosen) {
            self.premove = None;
            self.play(chosen, false);
        } else if !lingers {
            self.premove = None;
        }
    }

    pub(crate) fn poll(&mut self, now: Time) -> Option<Output> {
        if let Some(output) = self.outputs.pop_front() {
            return Some(output);
        }
        if let Some(unanswered) = self.unanswered.iter_mut().find(|unanswered| unanswered.due <= now) {
            let (mut call, attempt) = (unanswered.call.clone(), unanswered.attempts);
            (unanswered.attempts, unanswered.due) = (attempt + 1, now + RETRY);
            if let (Call::Move(request), true) = (&mut call, self.planted.retries_with_new_id) {
                request.client_move_id += &format!("-{attempt}");
            }
            return Some(Output::Send { id: unanswered.id, call, attempt });
        }
        (self.catch_up_at <= now).then(|| {
            self.catch_up_at = now + QUIET;
            Output::CatchUp { after: self.cursor() }
        })
    }

    pub(crate) fn deadline(&self) -> Time {
        self.unanswered.iter().map(|unanswered| unanswered.due).fold(self.catch_up_at, Time::min)
    }
}
