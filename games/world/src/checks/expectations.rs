//! `world-steps`: every `world.steps` bot got through its steps, and found what each one expects.

use simul_kit::{Actor, Check, Entry, Judge, Violation};

use crate::history::Outcome;

const EXPECTATION: &str = "expectation";

pub struct Expectations {
    /// How many outcomes are still to come.
    awaited: u64,
}

impl Expectations {
    pub fn new(awaited: u64) -> Self {
        Self { awaited }
    }
}

impl Check for Expectations {
    const NAME: &'static str = "world-steps";
    const CLAUSES: &'static [&'static str] = &[EXPECTATION];
    type Event = Outcome;

    fn observe(&mut self, entry: &Entry<'_, Outcome>, judge: &mut Judge<'_>) {
        let (Actor::Bot(bot), Outcome { subject, expected, found }) = (entry.actor, entry.event) else { return };
        self.awaited = self.awaited.saturating_sub(1);
        judge.examined(EXPECTATION, 1);
        if expected != found {
            judge.violation(
                Violation::new(EXPECTATION, subject, format!("expected {expected}, found {found}")).bots([*bot]),
            );
        }
    }

    fn finish(&mut self, judge: &mut Judge<'_>) {
        if self.awaited > 0 {
            let summary = format!("{} moves and expectations were never reached", self.awaited);
            judge.violation(Violation::new(EXPECTATION, "the steps", summary));
        }
    }
}

#[cfg(test)]
mod tests {
    use simul_kit::{BotId, Trial};

    use super::*;

    #[test]
    fn a_wrong_or_missing_outcome_fails() {
        let violations = |awaited, found: &str| {
            let outcome = Outcome { subject: "square".into(), expected: "white rook".into(), found: found.into() };
            Trial::real(Expectations::new(awaited)).record(Actor::Bot(BotId(0)), outcome, None).finish().violations
        };
        assert_eq!([violations(1, "white rook"), violations(1, "nothing"), violations(2, "white rook")], [0, 1, 1]);
    }
}
