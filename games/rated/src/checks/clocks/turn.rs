//! What has happened in one turn, by the wire and by the log.

use std::sync::Arc;
use std::time::Duration;

use simul_kit::{Time, Transit};

use crate::checks::units::ms;
use crate::protocol::{Event, Seq, Termination};

/// Later copies of a move add nothing to the judgement.
const MOST_ARRIVALS: usize = 16;

/// Whether the mover's clock is running.
#[derive(Clone, Copy)]
pub(super) enum Run {
    /// The previous move is durable, and nobody has been told.
    Unpublished {
        since: Time,
    },
    Running {
        used: Duration,
        since: Time,
    },
    /// A refund was logged, and the turn awaits the mover.
    Stopped {
        used: Duration,
        since: Time,
    },
}

/// What the log says that a turn cost.
#[derive(Clone, Copy, Default)]
pub(super) struct LoggedCost {
    pub credit: Duration,
    pub charge: Duration,
}

impl LoggedCost {
    /// `on_the_clock` is the mover's time before the turn.
    pub(super) fn of(event: &Event, on_the_clock: u32) -> Option<LoggedCost> {
        let (credit, charge) = match event {
            Event::MoveCommitted(moved) => (moved.credit_ms, moved.charged_ms),
            Event::ClockRefunded(refund) => (0, refund.used_ms),
            Event::GameOver(ended) => {
                let flags = [Termination::Timeout, Termination::TimeoutVsInsufficientMaterial];
                flags.contains(&ended.termination).then_some((0, on_the_clock))?
            }
            Event::DrawOffered(_) | Event::DrawDeclined(_) => return None,
        };
        Some(LoggedCost { credit: ms(credit), charge: ms(charge) })
    }
}

/// How the mover first learned that it was their turn.
#[derive(Clone)]
pub(super) struct Notice {
    pub at: Time,
    /// If it was pushed on a socket that had been following the game all along.
    pub push: Option<Transit>,
}

pub(super) struct Turn {
    pub run: Run,
    /// The owner that set `run`.
    pub runner: Option<Arc<str>>,
    pub was_refunded: bool,
    pub handed_over: Option<Time>,
    /// The place of a refund that the owner did not write.
    pub intrusion: Option<Seq>,
    /// When the mover first sent the move.
    pub first_attempt: Option<Time>,
    /// Before that, the move waited for a new connection.
    pub dialled: bool,
    /// The mover's socket closed, perhaps over a move that a node had yet to read.
    pub line_broke: bool,
    /// The round trip that the owner went by when it last settled on something to write.
    pub stated_rtt: Option<Duration>,
    /// From the event that is being judged.
    pub logged_cost: Option<LoggedCost>,
    /// Those that its refunds were for.
    pub outages: Vec<(Time, Time)>,
    pub committed: Time,
    /// When the previous move was chosen. The turn cannot have begun before.
    pub not_before: Option<Time>,
    /// When the position first left a node, of the messages that clients have read.
    pub first_out: Option<Time>,
    pub notice: Option<Notice>,
    pub arrivals: Vec<Transit>,
}

impl Turn {
    pub(super) fn after_commit(now: Time, not_before: Option<Time>, runner: Option<Arc<str>>) -> Self {
        Self {
            run: Run::Unpublished { since: now },
            runner,
            was_refunded: false,
            handed_over: None,
            intrusion: None,
            first_attempt: None,
            dialled: false,
            line_broke: false,
            stated_rtt: None,
            logged_cost: None,
            outages: Vec::new(),
            committed: now,
            not_before,
            first_out: None,
            notice: None,
            arrivals: Vec::new(),
        }
    }

    pub(super) fn is_unpublished(&self) -> bool {
        matches!(self.run, Run::Unpublished { .. })
    }

    pub(super) fn start(&mut self, owner: &Arc<str>, now: Time) {
        (self.run, self.runner) = (Run::Running { used: Duration::ZERO, since: now }, Some(owner.clone()));
        self.handed_over = None;
    }

    /// A client read the position. `synced` is since when the mover's socket has followed the game, if it pushed this.
    pub(super) fn shown(&mut self, now: Time, transit: Option<&Transit>, to_mover: bool, synced: Option<Time>) {
        self.first_out = self.first_out.into_iter().chain(transit.map(|transit| transit.entered)).min();
        if to_mover && self.notice.is_none() {
            let push = transit.filter(|_| synced.is_some_and(|since| since <= self.committed)).cloned();
            self.notice = Some(Notice { at: now, push });
        }
    }

    /// When it began, when the mover learned of it, and when their move first reached a node.
    pub(super) fn milestones(&self) -> (Time, Option<Time>, Option<Time>) {
        let start = self.first_out.unwrap_or(self.committed);
        (start, self.notice.as_ref().map(|notice| notice.at), self.arrivals.first().map(|arrival| arrival.left))
    }

    pub(super) fn arrive(&mut self, transit: &Transit) {
        self.arrivals.truncate(MOST_ARRIVALS - 1);
        self.arrivals.reserve_exact(1);
        self.arrivals.push(transit.clone());
    }
}
