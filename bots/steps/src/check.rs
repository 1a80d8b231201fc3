//! `script-steps`: every step of every scripted bot got what the script expects.
//!
//! The script is the model, and the bots compare as they go. The check holds the verdict, and the keyed timers, which
//! need the one clock that all bots of a process share.

use std::sync::Arc;
use std::time::Duration;

use simul_kit::{Actor, BotId, Check, Entry, Fault, Judge, Overload, Violation};

use crate::failure::Failure;
use crate::timers::{Keyed, Timer};
use crate::tolerance::{Availability, Tolerance, Tries};

/// What was judged. A session is one pass through the steps, with all that can go wrong between the other three.
#[derive(Clone, Copy, Debug)]
pub enum Clause {
    Connect,
    Http,
    Expect,
    Session,
}

const CLAUSES: [&str; 4] = ["connect", "http", "expect", "session"];

/// A count for each [`Clause`].
pub type Passed = [u64; CLAUSES.len()];

#[derive(Clone)]
pub enum Event {
    /// Since the bot's last report. They come in batches, as an event for each message would cost more than its step.
    Passed(Passed),
    Failed {
        clause: Clause,
        step: String,
        failure: Failure,
    },
    /// A failure that is excused if a fault is in force, or ended within this time.
    Tolerable {
        clause: Clause,
        step: String,
        failure: Failure,
        fault_within: Duration,
    },
    /// A bot with `tolerate` has finished.
    Tried(Arc<Tolerance>, Tries),
    /// The load ended during an `expect` that allows for it.
    Excused,
    /// The load ended before a loop had anything to do with the server.
    TooLate,
    /// A bot has met such an `expect`, taken a turn of a loop that lasts as long as the load, or come to its last step.
    Played,
    Started {
        timer: Arc<Timer>,
        key: u64,
        late: Option<Duration>,
    },
    Stopped {
        timer: Arc<Timer>,
        key: u64,
    },
}

#[derive(Default)]
pub struct Steps {
    keyed: Keyed,
    availability: Availability,
    /// Whether any step has reached a server. With nothing listening a run has no data, which is not a failure of a
    /// server. Until then, the first connection that failed is held back, with the number of them.
    reached: bool,
    held: Option<(Violation, u64)>,
    /// Steps that passed, uncounted until a bot has played and the server has met an `expect`. If the end of the load
    /// comes first for every bot, they prove nothing and the check is inconclusive.
    uncounted: Passed,
    answered: bool,
    played: bool,
    excused: bool,
    too_late: bool,
}

impl Steps {
    fn count(&mut self, judge: &mut Judge<'_>) {
        CLAUSES
            .iter()
            .zip(std::mem::take(&mut self.uncounted))
            .for_each(|(clause, count)| judge.examined(clause, count));
    }

    fn fail(&mut self, bot: BotId, clause: Clause, step: &str, failure: &Failure, judge: &mut Judge<'_>) {
        let clause = CLAUSES[if failure.unreached { Clause::Connect } else { clause } as usize];
        let mut violation = Violation::new(clause, format!("{bot} at {step}"), &failure.detail).bots([bot]);
        if Overload::explains(failure.cause) {
            violation = violation.by_overload();
        }
        if failure.unreached && !self.reached {
            self.held.get_or_insert((violation, 0)).1 += 1;
        } else {
            judge.examined(clause, 1);
            judge.violation(violation);
        }
    }

    fn reach(&mut self, judge: &mut Judge<'_>) {
        self.reached = true;
        if let Some((violation, count)) = self.held.take() {
            judge.examined(CLAUSES[Clause::Connect as usize], count);
            (0..count).for_each(|_| judge.violation(violation.clone()));
        }
    }
}

impl Check for Steps {
    const NAME: &'static str = "script-steps";
    const CLAUSES: &'static [&'static str] = &CLAUSES;
    const PROMISE: &'static str = "Every step of every bot gets what the script expects.";
    const PROMISES: &'static [(&'static str, &'static str)] = &[
        ("connect", "A bot can open its connection."),
        ("http", "Each HTTP request gets the answer that its step expects."),
        ("expect", "Each message that a step waits for comes in time."),
        ("session", "A bot gets through its steps without losing its connection or meeting an error."),
        ("availability", "No more of the bots' attempts fail than `tolerate` allows."),
    ];
    const NEEDS: &'static str =
        "a bot that has an `expect` or a request answered, and gets on with its steps before the load ends";
    const OVERLOAD: Overload = Overload::ExplainsMarked;
    type Event = Event;

    fn observe(&mut self, entry: &Entry<'_, Event>, judge: &mut Judge<'_>) {
        let Actor::Bot(bot) = entry.actor else { return };
        match entry.event {
            Event::Passed(counts) => {
                self.uncounted.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
                self.answered |= counts[Clause::Expect as usize] > 0;
                if self.answered && self.played {
                    self.count(judge);
                }
                self.reach(judge);
            }
            Event::Failed { clause, step, failure } => self.fail(*bot, *clause, step, failure, judge),
            Event::Tolerable { clause, step, failure, fault_within } => {
                if self.availability.explains(*fault_within, judge) {
                    judge.excused("tolerated", 1);
                } else {
                    let detail = format!("{}; no fault was in force, or within `tolerate.recovery`", failure.detail);
                    self.fail(*bot, *clause, step, &Failure { detail, ..failure.clone() }, judge);
                }
            }
            Event::Tried(tolerance, tries) => self.availability.add(tolerance, *tries),
            Event::Excused => {
                self.excused = true;
                judge.excused("load_ended", 1);
            }
            Event::TooLate => self.too_late = true,
            Event::Played => self.played = true,
            Event::Started { timer, key, late } => self.keyed.start(timer, *key, entry.at, *late, judge.metrics()),
            Event::Stopped { timer, key } => self.keyed.stop(timer, *key, entry.at, judge.metrics()),
        }
    }

    fn fault_started(&mut self, _: &Fault, _: &mut Judge<'_>) {
        self.availability.fault_started();
    }

    fn fault_ended(&mut self, _: &Fault, judge: &mut Judge<'_>) {
        self.availability.fault_ended(judge.now());
    }

    fn finish(&mut self, judge: &mut Judge<'_>) {
        if self.reached {
            self.availability.finish(judge);
        }
        let is_unproven = if self.excused { !(self.played && self.answered) } else { self.too_late && !self.played };
        if !is_unproven {
            self.count(judge);
        }
        self.keyed.finish(judge.metrics());
    }
}

#[cfg(test)]
mod tests {
    use simul_kit::{Trial, Verdict};

    use super::*;

    fn judged(events: impl IntoIterator<Item = Event>) -> (Verdict, u64, u64) {
        let mut trial = Trial::real(Steps::default());
        events.into_iter().for_each(|event| _ = trial.record(Actor::Bot(BotId(0)), event, None));
        let result = trial.finish();
        (result.verdict, result.examined, result.violations)
    }

    fn failed(unreached: bool) -> Event {
        let failure = Failure { unreached, ..Failure::new("timeout", "nothing came") };
        Event::Failed { clause: Clause::Expect, step: "steps.0".into(), failure }
    }

    #[test]
    fn one_failed_step_fails_the_run() {
        assert_eq!(judged([Event::Passed([1, 0, 99, 0])]), (Verdict::Pass, 100, 0));
        assert_eq!(judged([Event::Passed([1, 0, 99, 0]), failed(false)]), (Verdict::Fail, 101, 1));
    }

    #[test]
    fn overload_explains_a_timeout_and_no_wrong_answer() {
        let mut trial = Trial::real(Steps::default());
        for cause in ["timeout", "mismatch", "http_429"] {
            let failed =
                Event::Failed { clause: Clause::Expect, step: String::new(), failure: Failure::new(cause, "") };
            trial.record(Actor::Bot(BotId(0)), failed, None);
        }
        let result = trial.finish();
        assert_eq!((result.violations, result.by_overload), (3, 2));
    }

    #[test]
    fn a_server_whose_every_silence_is_excused_does_not_pass() {
        let connected = || Event::Passed([1, 0, 0, 1]);
        assert_eq!(judged([connected(), Event::Excused]), (Verdict::Inconclusive, 0, 0));
        let answered = || Event::Passed([0, 0, 1, 0]);
        assert_eq!(judged([connected(), Event::Excused, Event::Played, answered()]), (Verdict::Pass, 3, 0));
    }

    #[test]
    fn a_welcome_is_no_pass_when_the_load_ends_before_any_bot_has_played() {
        let welcomed = || Event::Passed([1, 0, 1, 1]);
        assert_eq!(judged([welcomed(), Event::Excused]), (Verdict::Inconclusive, 0, 0));
        assert_eq!(judged([welcomed(), Event::TooLate]), (Verdict::Inconclusive, 0, 0));
        assert_eq!(judged([welcomed(), Event::TooLate, Event::Played]), (Verdict::Pass, 3, 0));
    }

    #[test]
    fn refused_connections_fail_a_server_that_exists_and_are_no_data_otherwise() {
        let passed = || Event::Passed([1, 0, 0, 0]);
        assert_eq!(judged([failed(true), failed(true)]), (Verdict::Inconclusive, 0, 0));
        assert_eq!(judged([failed(true), failed(true), passed(), failed(true)]), (Verdict::Fail, 4, 3));
    }
}
