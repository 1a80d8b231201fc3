//! One turn's true length, and the judgement of the move that ends it.

use std::sync::Arc;
use std::time::Duration;

use simul_kit::{Judge, Link, Plot, Time, Transit};

use super::bar::Bill;
use super::{Court, FULL_QUOTA, Game, HOP, TOLERANCE, Terms};
use crate::checks::ms;
use crate::checks::outages::GAP;
use crate::protocol::{Color, Moved};

/// What lag may cost a move, on a link within the two limits below.
const PROMISE: Duration = Duration::from_millis(100);
const PROMISED_RTT: Duration = Duration::from_millis(250);
const PROMISED_JITTER: Duration = Duration::from_millis(20);
/// Later copies of a move add nothing to the judgement.
const MOST_ARRIVALS: usize = 16;

static LAG_COST: Plot = Plot {
    title: "Lag cost against round trip",
    how_to_read: "What a move was charged beyond the player's true think. The promise holds for judged turns: open \
                  connections of up to 250 ms that nothing disturbed. Below zero the player gained.",
    x_label: "round trip (ms)",
    y_label: "lag cost (ms)",
    x_bin: 10.0,
    line: Some((100.0, "the 100 ms promise")),
};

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

/// How the mover first learned that it was their turn.
#[derive(Clone)]
struct Notice {
    at: Time,
    /// If it was pushed on a socket that had been following the game all along.
    push: Option<Transit>,
}

pub(super) struct Turn {
    pub run: Run,
    /// The owner that set `run`.
    pub runner: Option<Arc<str>>,
    pub was_refunded: bool,
    pub handed_over: Option<Time>,
    /// When the mover first sent the move.
    pub first_attempt: Option<Time>,
    /// Before that, the move waited for a new connection.
    pub dialled: bool,
    /// The mover's socket closed, perhaps over a move that a node had yet to read.
    pub line_broke: bool,
    /// The round trip that the owner went by when it last settled on something to write.
    pub stated_rtt: Option<Duration>,
    /// From the event that is being judged.
    pub bill: Option<Bill>,
    /// Those that its refunds were for.
    pub outages: Vec<(Time, Time)>,
    committed: Time,
    /// When the previous move was chosen. The turn cannot have begun before.
    pub not_before: Option<Time>,
    /// When the position first left a node, of the messages that clients have read.
    first_out: Option<Time>,
    notice: Option<Notice>,
    arrivals: Vec<Transit>,
}

/// What a turn had truly used when it ended. The two differ only if a fault leaves the instant in doubt.
pub(super) struct Length {
    pub least: Duration,
    pub most: Duration,
    /// A move reached a node that had a clear way to the owner.
    pub is_exact: bool,
    /// An outage in it has not been refunded.
    pub is_owed: bool,
    pub tolerance: Duration,
}

impl Turn {
    pub(super) fn after_commit(now: Time, not_before: Option<Time>, runner: Option<Arc<str>>) -> Self {
        Self {
            run: Run::Unpublished { since: now },
            runner,
            was_refunded: false,
            handed_over: None,
            first_attempt: None,
            dialled: false,
            line_broke: false,
            stated_rtt: None,
            bill: None,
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
        self.arrivals.push(transit.clone());
    }
}

impl Game {
    /// What the turn had used, and when it began to run from there. None while it does not run.
    pub(super) fn running(&self, court: &Court<'_>) -> Option<(Duration, Time)> {
        let turn = &self.turn;
        match turn.run {
            Run::Running { used, since } if turn.was_refunded || self.ply < 2 => Some((used, since)),
            // With the mover listening, the wire shows the start. Otherwise the first message may have been lost unread,
            // and the owner's word is taken for it.
            Run::Running { used, .. } if self.clear_push(court).is_some() => Some((used, turn.first_out?)),
            Run::Running { used, since } => Some((used, turn.first_out.unwrap_or(Time::MAX).min(since + HOP))),
            Run::Unpublished { .. } | Run::Stopped { .. } => None,
        }
    }

    fn clear_push(&self, court: &Court<'_>) -> Option<&Transit> {
        let push = self.turn.notice.as_ref()?.push.as_ref()?;
        self.has_clear_way(court, &push.server, self.turn.committed, push.entered).then_some(push)
    }

    /// The turn's length if it ends with a commit now, `by_move` or by a forfeit.
    pub(super) fn length(&self, court: &Court<'_>, judge: &Judge<'_>, by_move: bool) -> Length {
        let (turn, now) = (&self.turn, judge.now());
        let (used, since) = self.running(court).unwrap_or(match turn.run {
            Run::Stopped { used, .. } => (used, now),
            _ => (Duration::ZERO, now),
        });
        let mover = court.case.bot(court.case.mover(self.ply));
        let clear = turn.arrivals.iter().filter(|arrival| {
            arrival.left >= since && self.has_clear_way(court, &arrival.server, arrival.left, arrival.left)
        });
        // A copy whose connection broke as it arrived may never have been read.
        let in_doubt =
            |arrival: &Transit| turn.line_broke || mover.is_some_and(|bot| judge.disturbed_until(bot) >= arrival.left);
        // If the move was taken, then one of its copies was read.
        let is_last = |arrival: &Transit| by_move && turn.arrivals.last() == Some(arrival);
        let exact =
            clear.into_iter().find(|arrival| !in_doubt(arrival) || is_last(arrival)).map(|arrival| arrival.left);
        let (earliest, latest) = (turn.arrivals.first().map_or(now, |arrival| arrival.left), exact.unwrap_or(now));

        let tolerance = TOLERANCE + court.outages.drift(latest - since + court.terms.cap, since - GAP * 5, now);
        let owed = turn.runner.as_ref().and_then(|owner| court.outages.owed(owner, since, latest, tolerance).next());
        // An owner takes moves until it notices that it is cut off. A forfeit needs a renewal after its deadline.
        let stop = owed.map(|owed| owed.start + if by_move { GAP } else { owed.last_renewal });
        let stop = stop.into_iter().chain(turn.handed_over).min();
        Length {
            least: used + (earliest.min(stop.unwrap_or(Time::MAX)) - since),
            most: used + (latest.min(stop.unwrap_or(Time::MAX)) - since),
            is_exact: exact.is_some(),
            is_owed: stop.is_some(),
            tolerance,
        }
    }

    /// The least credit for a move that arrives when the turn has `used` so much, if a round trip had been measured.
    pub(super) fn credit_due(&self, court: &Court<'_>, link: Option<Link>, used: Duration) -> Option<Duration> {
        let seat = &self.seats[court.case.mover(self.ply) as usize];
        let needed_at = self.turn.arrivals.first().map_or(self.decided_at, |arrival| arrival.left);
        seat.measured_since.filter(|since| *since + TOLERANCE <= needed_at)?;
        Some((link?.rtt.0 / court.terms.rtt_divisor).min(court.terms.cap).min(seat.quota).min(used))
    }

    pub(super) fn moved(&mut self, court: &Court<'_>, moved: &Moved, judge: &mut Judge<'_>) {
        let (case, side, ply) = (court.case, court.case.mover(self.ply), moved.ply);
        let (charged, credit) = (ms(moved.charged_ms), ms(moved.credit_ms));
        let (before, is_timed) = (self.clocks, ply > 2);
        let mut expected = before;
        if is_timed {
            expected[side] =
                before[side].saturating_sub(moved.charged_ms).saturating_add(case.time_control.increment_ms());
        }
        self.verify(
            court,
            judge,
            "increment",
            moved.clocks == expected && (is_timed || (charged + credit).is_zero()),
            || format!("move {ply} was charged {charged:?} and took the clocks from {before:?} to {:?}", moved.clocks),
        );
        if !is_timed {
            return;
        }
        self.verify(court, judge, "no-late-move", moved.charged_ms < before[side], || {
            format!("move {ply} was accepted with a charge of {charged:?} and {} ms on the clock", before[side])
        });
        let quota = self.seats[side as usize].quota;
        let Terms { rtt_divisor, cap, .. } = court.terms;
        let most = self.turn.stated_rtt.map_or(cap, |rtt| cap.min(rtt / rtt_divisor));
        self.verify(court, judge, "bounded-credit", credit <= quota.min(most), || {
            format!("move {ply} was credited {credit:?}, where the policy gives {most:?}, with {quota:?} of quota")
        });
        if judge.sees_everything() {
            self.judge_by_the_wire(court, moved, judge);
        } else {
            self.judge_by_the_clients(court, moved, judge);
        }
        self.seats[side as usize].quota = (quota.saturating_sub(credit) + court.terms.refill).min(FULL_QUOTA);
    }

    fn judge_by_the_wire(&self, court: &Court<'_>, moved: &Moved, judge: &mut Judge<'_>) {
        let (case, side, ply) = (court.case, court.case.mover(self.ply), moved.ply);
        let (charged, credit) = (ms(moved.charged_ms), ms(moved.credit_ms));
        let Length { least, most, is_exact, is_owed, tolerance } = self.length(court, judge, true);
        let link = case.bot(side).and_then(|bot| judge.link(bot));
        // The quota is kept by the stated credits, so those have to be the true ones.
        self.verify(court, judge, "bounded-credit", charged + credit + tolerance >= least, || {
            format!("move {ply} took {least:?}, and was charged {charged:?} with a stated credit of {credit:?}")
        });
        let due = self.credit_due(court, link, most);
        let owed_at_most = most - due.unwrap_or_default().max(credit).min(most);
        let fair = charged <= owed_at_most + tolerance;
        let wrong = || format!("move {ply} took {most:?} outside outages, was due {due:?} and was charged {charged:?}");
        if self.turn.was_refunded || is_owed {
            self.verify(court, judge, "outage", fair, wrong);
            return self.plot_lag_cost(side, charged, link.map(|link| link.rtt.0), "outage", judge);
        }
        let excuse =
            if !is_exact { Some("server-fault-on-the-way") } else { due.is_none().then_some("rtt-not-yet-measured") };
        if excuse.is_none() || !fair {
            self.verify(court, judge, "enough-credit", fair, wrong);
        }
        let excuse = excuse.or_else(|| self.outside_the_promise(court, link));
        if let Some(reason) = excuse {
            judge.excused(reason, 1);
        } else if let Some(think) = self.think(side) {
            self.verify(court, judge, "lag-cost", charged <= think + PROMISE + tolerance - TOLERANCE, || {
                format!("move {ply} was charged {charged:?} for a think of {think:?}: lag cost over {PROMISE:?}")
            });
            judge.metrics().latency("rated.lag_cost", charged.saturating_sub(think));
        }
        let series = excuse
            .map_or("judged", |reason| if reason == "link-beyond-the-promise" { "slow link" } else { "disturbed" });
        self.plot_lag_cost(side, charged, link.map(|link| link.rtt.0), series, judge);
    }

    fn outside_the_promise(&self, court: &Court<'_>, link: Option<Link>) -> Option<&'static str> {
        let turn = &self.turn;
        let (Some(push), Some(sent)) = (self.clear_push(court), turn.first_attempt) else {
            return Some("no-open-connection");
        };
        let first_arrived = turn.arrivals.first().is_some_and(|first| first.entered <= sent + HOP && !first.disturbed);
        let is_lost = |first: &Transit| !self.has_clear_way(court, &first.server, first.left, first.left);
        if turn.line_broke || turn.dialled {
            Some("no-open-connection")
        } else if turn.arrivals.first().is_some_and(is_lost) {
            Some("server-fault-on-the-way")
        } else if push.disturbed || !first_arrived {
            Some("link-disturbed")
        } else {
            let promised = link.is_some_and(|link| link.rtt.0 <= PROMISED_RTT && link.jitter.0 <= PROMISED_JITTER);
            (!promised).then_some("link-beyond-the-promise")
        }
    }

    /// A turn is no shorter than the think, and no longer than from the previous move's choice until now.
    fn judge_by_the_clients(&self, court: &Court<'_>, moved: &Moved, judge: &mut Judge<'_>) {
        let (side, charged) = (court.case.mover(self.ply), ms(moved.charged_ms));
        let stated = charged + ms(moved.credit_ms);
        let think = self.think(side).filter(|_| self.turn.is_unpublished());
        let whole = self.turn.not_before.map(|earliest| judge.now() - earliest);
        if think.is_none() && whole.is_none() {
            return judge.excused("turn-of-strangers", 1);
        }
        // Two real machines' clocks agree to far better than a thousandth.
        let tolerance = TOLERANCE + stated / 1000;
        let within = think.is_none_or(|think| stated + tolerance >= think)
            && whole.is_none_or(|whole| stated <= whole + tolerance);
        self.verify(court, judge, "bounded-credit", within, || {
            format!("move {} is stated to have taken {stated:?}, of {whole:?} with a think of {think:?}", moved.ply)
        });
        self.plot_lag_cost(side, charged, self.seats[side as usize].ack_time, "by time to acknowledge", judge);
    }

    /// From the mover's first sight of the position to their choice. A premove takes none.
    pub(super) fn think(&self, side: Color) -> Option<Duration> {
        Some(self.seats[side as usize].choice(self.ply)?.1 - self.turn.notice.as_ref()?.at)
    }

    fn plot_lag_cost(
        &self,
        side: Color,
        charged: Duration,
        rtt: Option<Duration>,
        series: &'static str,
        judge: &mut Judge<'_>,
    ) {
        let millis = |duration: Duration| duration.as_secs_f64() * 1000.0;
        if let (Some(think), Some(rtt)) = (self.think(side), rtt) {
            judge.metrics().plot(&LAG_COST, series, millis(rtt), millis(charged) - millis(think));
        }
    }
}
