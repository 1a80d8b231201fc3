//! `liveness`: once things are calm, moves are answered, clients catch up, games end and tickets resolve.
//!
//! Each wait has a limit, which runs only while no server fault is in force or being recovered from, and while the
//! waiting bot's own link is healthy. A slow link adds its own time. Whatever still waits when the run ends has failed, unless
//! `settle` ran out before its limit did.

use std::collections::BTreeMap;
use std::time::Duration;

use rustc_hash::FxHashMap;
use simul_kit::{BotId, Check, Entry, Fault, Judge, Time, Violation};

use super::ledger::{Case, Ledger, Model, Trails};
use super::outages::{Outages, RECOVERY};
use super::units::ms;
use super::words::or;
use crate::claims::Claim;
use crate::history::{Fact, Lobby, Play};
use crate::protocol::{Event, GameView, Ply, Seq};

/// For an answer, or for a move to reach a client. It is shorter than the 10 s after which a client reads the log
/// unprompted, so that such a read cannot hide a push that never came.
const PROMPTLY: Duration = Duration::from_secs(7);
/// A ticket expires after two minutes, and its client reads it every few seconds.
const TICKET_LIMIT: Duration = Duration::from_secs(135);
/// After trouble on its link, a client notices that its socket is dead and opens another within this time.
const RECONNECT: Duration = Duration::from_secs(12);

/// A client gives up a socket that has not opened in this time, so on a slower link it never has one.
const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(5);
/// About a request or an answer, with its headers.
const CALL_BYTES: u64 = 512;

#[derive(Default)]
pub(super) struct Liveness {
    ledger: Ledger<Game>,
    outages: Outages,
    seeking: BTreeMap<BotId, Time>,
    /// When each bot's last absence by choice ended: [`Time::MAX`] while it lasts.
    away_until: FxHashMap<BotId, Time>,
}

#[derive(Default)]
struct Viewer {
    /// The moves on its board.
    ply: Ply,
    /// Since when it has lacked a move that the server has.
    behind_since: Option<Time>,
    /// Its oldest move without an answer.
    unanswered: Option<(Ply, Time)>,
    chosen: Vec<(Ply, String)>,
}

struct Game {
    ply: Ply,
    /// The last event, once the game has ended.
    last: Option<Seq>,
    /// Since when the side to move has been to move, and how long they may take.
    turn: (Time, Duration),
    viewers: FxHashMap<BotId, Viewer>,
}

impl Model for Game {
    fn open(case: &Case, view: Option<&GameView>, now: Time) -> Self {
        let turn = (now, ms(case.time_control.no_show_ms()));
        Self { ply: view.map_or(0, |view| view.ply), last: None, turn, viewers: FxHashMap::default() }
    }
}

impl Check for Liveness {
    const NAME: &'static str = "liveness";
    const CLAUSES: &'static [&'static str] = &["games-end", "moves-answered", "clients-agree", "tickets-resolve"];
    const PROMISE: &'static str = "Once things are calm, nobody is left waiting.";
    const PROMISES: &'static [(&'static str, &'static str)] = &[
        ("games-end", "Once things are calm, a game ends within 7 s of its time being up."),
        ("moves-answered", "Once things are calm, a move is answered within 7 s."),
        ("clients-agree", "Once things are calm, each client has every move within 7 s, and the true ending."),
        ("tickets-resolve", "A ticket is matched, cancelled or expired within 135 s."),
    ];
    const NEEDS: &'static str = "a player who queues, moves or sees a game end";
    const OVERLOAD: simul_kit::Overload = simul_kit::Overload::ExplainsAll;
    type Event = Fact;

    fn observe(&mut self, entry: &Entry<'_, Fact>, judge: &mut Judge<'_>) {
        match (entry.event, entry.actor.bot(), self.ledger.observe(entry, judge)) {
            (Fact::Lobby(Lobby::Seeking { .. }), Some(bot), _) => _ = self.seeking.insert(bot, entry.at),
            (Fact::Lobby(Lobby::Away), Some(bot), _) => _ = self.away_until.insert(bot, Time::MAX),
            (Fact::Lobby(Lobby::Back), Some(bot), _) => _ = self.away_until.insert(bot, entry.at),
            (Fact::Lobby(Lobby::DoneSeeking), Some(bot), _) => {
                judge.examined("tickets-resolve", self.seeking.remove(&bot).iter().count() as u64);
            }
            (Fact::Claim(Claim::Committed { event, .. }), _, Some((case, game))) => game.logged(case, event, judge),
            (Fact::Play(_, play), Some(bot), Some((case, game))) => game.played(case, bot, play, judge),
            _ => {}
        }
    }

    fn fault_started(&mut self, fault: &Fault, judge: &mut Judge<'_>) {
        self.outages.start(fault, judge.now());
    }

    fn fault_ended(&mut self, fault: &Fault, judge: &mut Judge<'_>) {
        self.outages.end(fault, judge.now());
    }

    fn arrived(&mut self, entry: &Entry<'_, Fact>, _: &mut Judge<'_>) {
        self.ledger.arrived(entry);
    }

    fn tick(&mut self, judge: &mut Judge<'_>) {
        if !self.ledger.sweep(judge) {
            return;
        }
        if !(judge.sees_faults() && judge.sees_links()) {
            return judge
                .left_out("the limits on each wait, as outages are unknown: everything has until the end of the run");
        }
        if !judge.sees_claims() {
            judge.left_out(
                "the limit on games-end, as a game can end while nobody listens: it has until the end of the run",
            );
        }
        let calm = self.calm_since();
        self.judge_waits(judge, |judge, bot, since, limit| {
            (bot.is_some() || judge.sees_claims()) && is_overdue(judge, bot, since.max(calm), since, limit)
        });
    }

    fn finish(&mut self, judge: &mut Judge<'_>) {
        let calm = self.calm_since().max(judge.healed_at().unwrap_or_default());
        self.judge_waits(judge, |judge, bot, since, limit| {
            !judge.is_unsettled() || is_overdue(judge, bot, since.max(calm), since, limit)
        });
    }
}

/// Whether a wait that began at `since` has had its `limit`, with the servers calm from `calm` on.
fn is_overdue(judge: &Judge<'_>, bot: Option<BotId>, calm: Time, since: Time, limit: Duration) -> bool {
    let link = bot.and_then(|bot| judge.link(bot));
    if link.is_some_and(|link| link.time_for(2, CALL_BYTES, CALL_BYTES) >= HANDSHAKE_PATIENCE) {
        return false;
    }
    // Two handshakes, a request for what it has missed, and one round trip for whatever is ahead of that.
    let on_the_link = link.map_or(Duration::ZERO, |link| link.time_for(4, 4 * CALL_BYTES, 16 * CALL_BYTES));
    let reconnect = RECONNECT + on_the_link;
    let disturbed = bot.map(|bot| judge.disturbed_until(bot)).filter(|until| *until >= since - reconnect);
    let healthy = disturbed.filter(|until| *until > Time::ZERO).map_or(since, |until| until + reconnect);
    judge.now() - calm.max(healthy) > limit + on_the_link
}

impl Liveness {
    pub(super) fn sharing(trails: &Trails) -> Self {
        Self { ledger: Ledger::sharing(trails), ..Self::default() }
    }

    fn calm_since(&self) -> Time {
        self.outages.calm_since().map_or(Time::ZERO, |end| end + RECOVERY)
    }

    /// Reports each wait that `is_overdue`, given who waits, since when, and its limit. A game's wait is no bot's.
    fn judge_waits(
        &mut self,
        judge: &mut Judge<'_>,
        is_overdue: impl Fn(&Judge<'_>, Option<BotId>, Time, Duration) -> bool,
    ) {
        let has_claims = judge.sees_claims();
        for (case, game) in self.ledger.games().filter(|(case, _)| has_claims || case.bots != [None; 2]) {
            let ((since, allowed), ply) = (game.turn, game.ply);
            if game.last.is_none() && is_overdue(judge, None, since, allowed + PROMPTLY) {
                game.turn.0 = Time::MAX;
                case.verify(judge, "games-end", false, || {
                    format!("the game has stood at move {ply} since {since}, when the side to move had {allowed:?}")
                });
            }
            for (&bot, viewer) in &mut game.viewers {
                let overdue = |judge: &Judge<'_>, since| is_overdue(judge, Some(bot), since, PROMPTLY);
                if let Some((ply, since)) = viewer.unanswered.take_if(|(_, since)| overdue(judge, *since)) {
                    case.verify(judge, "moves-answered", false, || {
                        format!("{bot} sent move {} at {since} in vain", ply + 1)
                    });
                }
                let back = self.away_until.get(&bot).copied().unwrap_or(Time::ZERO);
                let is_behind = |since: &mut Time| back != Time::MAX && overdue(judge, back.max(*since));
                if let Some(since) = viewer.behind_since.take_if(is_behind) {
                    case.verify(judge, "clients-agree", false, || {
                        format!("{bot} has shown move {} since {since}, and the game is at move {ply}", viewer.ply)
                    });
                }
            }
        }
        self.seeking.retain(|&bot, &mut since| {
            let overdue = is_overdue(judge, Some(bot), since, TICKET_LIMIT);
            if overdue {
                judge.examined("tickets-resolve", 1);
                let violation =
                    Violation::new("tickets-resolve", bot, "its ticket is neither matched, cancelled nor expired");
                judge.violation(violation.bots([bot]).events([format!("{since} {bot}: asked for a game")]));
            }
            !overdue
        });
    }
}

impl Game {
    fn logged(&mut self, case: &Case, event: &Event, judge: &mut Judge<'_>) {
        let now = judge.now();
        match event {
            Event::MoveCommitted(moved) if moved.ply > self.ply => {
                let allowed = if moved.ply < 2 { case.time_control.no_show_ms() } else { moved.clocks[!moved.by] };
                (self.ply, self.turn) = (moved.ply, (now, ms(allowed)));
                // Without claims, a client may have had the move in an answer before any heard of it in an event.
                for viewer in self.viewers.values_mut().filter(|viewer| viewer.ply < moved.ply) {
                    viewer.behind_since.get_or_insert(now);
                }
            }
            Event::ClockRefunded(_) => self.turn.0 = now,
            Event::GameOver(ended) => self.end(ended.seq, judge),
            _ => {}
        }
    }

    fn end(&mut self, seq: Seq, judge: &mut Judge<'_>) {
        if self.last.replace(seq).is_none() {
            judge.examined("games-end", 1);
        }
    }

    fn played(&mut self, case: &Case, bot: BotId, play: &Play, judge: &mut Judge<'_>) {
        let now = judge.now();
        match play {
            Play::Heard { event, .. } if !judge.sees_claims() => self.logged(case, event, judge),
            Play::Viewed { view, .. } if view.status.is_over() => self.end(view.seq, judge),
            Play::Rebuilt { .. } => _ = self.viewers.entry(bot).or_default(),
            Play::Left(screen) => {
                self.viewers.remove(&bot);
                if let Some(screen) = screen.as_ref().filter(|screen| screen.result.is_some()) {
                    case.verify(judge, "clients-agree", self.last == Some(screen.seq), || {
                        format!(
                            "{bot} took the game to end with event {}, and the log ends it with {}",
                            screen.seq,
                            or(self.last, "none")
                        )
                    });
                }
            }
            _ => {}
        }
        let Some(viewer) = self.viewers.get_mut(&bot) else { return };
        match play {
            Play::Applied { ply, .. } | Play::Rebuilt { ply } => {
                judge.examined("clients-agree", 1);
                (viewer.ply, viewer.behind_since) = (*ply, (*ply < self.ply).then_some(now));
            }
            Play::Chose { ply, uci } => {
                viewer.chosen.retain(|(earlier, _)| earlier + 2 >= *ply);
                viewer.chosen.push((*ply, uci.clone()));
            }
            Play::Sent(request) => {
                if let Some(first) =
                    viewer.chosen.iter().position(|(ply, uci)| *ply == request.ply && *uci == request.uci)
                {
                    viewer.chosen.remove(first);
                    viewer.unanswered.get_or_insert((request.ply, now));
                }
            }
            Play::Acked(ack) => viewer.answered(ack.ply.saturating_sub(1), judge),
            Play::Refused { request, .. } => viewer.answered(request.ply, judge),
            _ => {}
        }
    }
}

impl Viewer {
    fn answered(&mut self, ply: Ply, judge: &mut Judge<'_>) {
        if self.unanswered.take_if(|(waiting, _)| *waiting == ply).is_some() {
            judge.examined("moves-answered", 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use simul_kit::{FaultKind, Sight, Trial};

    use super::super::examples::*;
    use super::*;
    use crate::claims::Origin;

    /// Black is watching, and White's first move is committed after a second.
    fn opened() -> Trial<Liveness> {
        let mut trial = simulated(Liveness::default());
        trial.store(started(GAME, Origin::Challenge)).play(1, Play::Rebuilt { ply: 0 });
        trial.at(1000).commit(Event::MoveCommitted(moved(1)));
        trial
    }

    fn applied() -> Play {
        Play::Applied { ply: 1, uci: "e2e4".into() }
    }

    #[test]
    fn a_client_must_catch_up_soon_unless_a_fault_is_in_the_way() {
        assert_eq!(broken(opened().at(2000).play(1, applied()).commit(resigned(2, 1))), None);
        assert_eq!(
            broken(opened().at(10_000).play(1, applied()).commit(resigned(2, 1))).as_deref(),
            Some("clients-agree")
        );
        let (mut trial, crash) = (opened(), Fault::new(FaultKind::Crash, Some("rated-1")));
        trial.start_fault(&crash).at(60_000).end_fault(&crash).at(70_000).play(1, applied()).commit(resigned(2, 1));
        assert_eq!(broken(&mut trial), None);
    }

    #[test]
    fn a_wait_that_settle_cut_off_is_judged_only_past_its_limit() {
        assert_eq!(broken(opened().heal().at(3000).leave_unsettled()), None);
        let mut trial = Trial::real(Liveness::default());
        trial.lobby(0, Lobby::Seeking { time_control: control(), rated: true });
        assert_eq!(broken(trial.heal().at(140_000).leave_unsettled()).as_deref(), Some("tickets-resolve"));
    }

    #[test]
    fn a_game_must_end_when_its_time_is_up() {
        assert_eq!(broken(opened().play(1, applied()).at(45_000).commit(resigned(2, 1))).as_deref(), Some("games-end"));
        assert_eq!(broken(opened().play(1, applied())).as_deref(), Some("games-end"));
    }

    #[test]
    fn a_move_must_be_answered_and_a_ticket_resolved() {
        let mut trial = opened();
        trial.play(1, applied()).play(1, chose(2)).play(1, sent(2)).at(10_000).commit(resigned(2, 1));
        assert_eq!(broken(&mut trial).as_deref(), Some("moves-answered"));
        let mut trial = Trial::real(Liveness::default());
        trial.lobby(0, Lobby::Seeking { time_control: control(), rated: true });
        assert_eq!(broken(&mut trial).as_deref(), Some("tickets-resolve"));
    }

    /// Both players are watching, and White hears of their own first move after a second.
    fn opened_by_clients(sight: Sight) -> Trial<Liveness> {
        let mut trial = seeing(Liveness::default(), sight);
        trial.play(0, Play::Viewed { view: view(0), record: false });
        trial.play(0, Play::Rebuilt { ply: 0 }).play(1, Play::Rebuilt { ply: 0 });
        trial.at(1000).play(0, applied()).play(0, heard(moved(1)));
        trial
    }

    fn ending() -> Play {
        Play::Heard { event: resigned(2, 1), pushed: true }
    }

    #[test]
    fn without_claims_a_client_must_catch_up_with_the_others() {
        for sight in WITHOUT_CLAIMS {
            let verdict = |mut trial: Trial<_>| broken(trial.at(10_000).play(1, applied()).play(0, ending()));
            assert_eq!(verdict(opened_by_clients(sight)).as_deref(), Some("clients-agree"));
            let mut trial = opened_by_clients(sight);
            trial.disturb(BotId(1), 5000);
            assert_eq!(verdict(trial), None);
        }
    }

    #[test]
    fn without_claims_a_game_has_until_the_end_of_the_run() {
        for sight in WITHOUT_CLAIMS {
            let result = opened_by_clients(sight).play(1, applied()).at(45_000).play(0, ending()).finish();
            assert_eq!((result.violations, result.left_out.len()), (0, 1));
            assert_eq!(broken(opened_by_clients(sight).play(1, applied())).as_deref(), Some("games-end"));
        }
    }
}
