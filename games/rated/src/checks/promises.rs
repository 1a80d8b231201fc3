//! `promises`: each request of `rated.examiner` gets the one answer that the service's documentation allows.
//!
//! The examiner knows what is due but not what the faults did, so a wrong answer is excused here, and in two ways only.
//! Most cases rest on the store's clock, by which challenges, cooldowns and rematches run out. A case that times the
//! server or waits for a notice also needs calm.

use std::time::Duration;

use serde_json::Value;
use simul_kit::{BotId, Check, Entry, Fault, Judge, Time};

use super::outages::{AFTERMATH, Outages, RECOVERY};
use crate::claims::Claim;
use crate::history::{Fact, Finding, Lobby, Topic};

/// The margins of a case that needs calm allow for this much on the link, for a request with its largest answer.
const QUICK_LINK: Duration = Duration::from_millis(10);
const LARGEST_MESSAGE: u64 = 8192;

#[derive(Default)]
pub(super) struct Promises {
    outages: Outages,
    /// When a node last gave a game up or had to load it again, which starts that game's waits again.
    handed_over: Option<Time>,
}

impl Check for Promises {
    const NAME: &'static str = "promises";
    const CLAUSES: &'static [&'static str] = &[
        "bad-input",
        "tickets",
        "challenges",
        "chat",
        "rules",
        "records",
        "timers",
        "absence",
        "notices",
        "sockets",
        "limits",
        "fair-play",
        "two-owners",
    ];
    const ONLY_IF_FED: bool = true;
    const PROMISE: &'static str = "Each request of the examiner gets the one answer that the service's rules allow.";
    const PROMISES: &'static [(&'static str, &'static str)] = &[
        ("bad-input", "Bad tokens, ids, fields and bodies get the refusal that is theirs."),
        ("tickets", "Tickets are private and repeatable, pair as soon as they can, and three aborts bring a cooldown."),
        ("challenges", "Only the right player settles a challenge or a rematch, and the game has its terms."),
        ("chat", "Lines of chat are numbered, stored once, and read back from the line that was asked for."),
        ("rules", "Moves and actions are answered by the rules, and rare endings come on exactly their move."),
        ("records", "Histories, the list of live games and the PGN are right, page by page."),
        ("timers", "No-shows, flags, cooldowns, rematches and expiry keep their times."),
        (
            "absence",
            "Others are told when a player goes and returns, and a win can be claimed after 30 s and no sooner.",
        ),
        ("notices", "Each notice reaches the sockets that it is for, and no other."),
        ("sockets", "Catch-ups, bad frames, pings and closing follow the protocol."),
        ("limits", "A player's requests, sockets and challenges stop at their limits."),
        ("fair-play", "Only even move times open a review, and confirming it takes back only the suspect's gain."),
        ("two-owners", "As a game changes owners, no node denies what another has granted."),
    ];
    const NEEDS: &'static str = "an examiner that gets an answer while no fault is in force";
    type Event = Fact;

    fn observe(&mut self, entry: &Entry<'_, Fact>, judge: &mut Judge<'_>) {
        match (entry.event, entry.actor.bot()) {
            (Fact::Claim(Claim::HandedOver { .. } | Claim::Intruded { .. }), _) => self.handed_over = Some(entry.at),
            (Fact::Lobby(Lobby::Examined(finding)), Some(bot)) => self.judge(finding, bot, judge),
            _ => {}
        }
    }

    fn fault_started(&mut self, fault: &Fault, judge: &mut Judge<'_>) {
        self.outages.start(fault, judge.now());
    }

    fn fault_ended(&mut self, fault: &Fault, judge: &mut Judge<'_>) {
        self.outages.end(fault, judge.now());
    }
}

impl Promises {
    fn judge(&self, finding: &Finding, bot: BotId, judge: &mut Judge<'_>) {
        judge.fed();
        let Finding { topic, question, due, found, .. } = finding;
        let holds = fits(found, due);
        if !holds && let Some(reason) = self.excuse(finding, bot, judge) {
            return judge.excused(reason, 1);
        }
        let wrong = || format!("{}: expected {due}, found {:.600}", question.trim_end(), found.to_string());
        if let Some(violation) = judge.verify(clause(*topic), bot, holds, wrong) {
            let began = format!("{} {bot} began the case", finding.began);
            judge.violation(violation.bots([bot]).events([began]));
        }
    }

    fn excuse(&self, finding: &Finding, bot: BotId, judge: &mut Judge<'_>) -> Option<&'static str> {
        if finding.store_clock_from.is_some_and(|from| self.outages.store_clock_wrong(from, judge.now())) {
            return Some("store-clock-wrong");
        }
        let from = finding.calm_from?;
        if !(judge.sees_faults() && judge.sees_links()) {
            judge.left_out("wrong answers in the cases that need calm, as outages are unknown");
            return Some("outages-unknown");
        }
        // Without claims, nothing says when the nodes have finished evening out their shards.
        let aftermath = if judge.sees_claims() { AFTERMATH } else { RECOVERY };
        let is_quick =
            judge.link(bot).is_some_and(|link| link.time_for(1, LARGEST_MESSAGE, LARGEST_MESSAGE) <= QUICK_LINK);
        // A connection that the link's trouble broke is found out only when it is next used.
        let is_disturbed = judge.disturbed_until(bot) > finding.began.min(from);
        if self.outages.calm_since().max(self.handed_over).is_some_and(|end| end >= from - aftermath) {
            Some("server-fault")
        } else if !is_quick {
            Some("link-too-slow")
        } else {
            is_disturbed.then_some("link-disturbed")
        }
    }
}

fn clause(topic: Topic) -> &'static str {
    match topic {
        Topic::BadInput => "bad-input",
        Topic::Tickets => "tickets",
        Topic::Challenges => "challenges",
        Topic::Chat => "chat",
        Topic::Rules => "rules",
        Topic::Records => "records",
        Topic::Timers => "timers",
        Topic::Absence => "absence",
        Topic::Notices => "notices",
        Topic::Sockets => "sockets",
        Topic::Limits => "limits",
        Topic::FairPlay => "fair-play",
        Topic::TwoOwners => "two-owners",
    }
}

/// Whether a value fits a pattern, as [`Finding::due`] describes them.
fn fits(found: &Value, due: &Value) -> bool {
    if let Some(range) = due.get(Finding::BETWEEN) {
        return found.is_number() && (range[0].as_f64()..=range[1].as_f64()).contains(&found.as_f64());
    }
    match due {
        Value::Object(fields) => fields.iter().all(|(name, due)| fits(&found[name], due)),
        Value::Array(items) => found.as_array().is_some_and(|found| {
            found.len() == items.len() && found.iter().zip(items).all(|(found, due)| fits(found, due))
        }),
        Value::Number(number) => found.as_f64() == number.as_f64(),
        _ => found == due,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use simul_kit::{FaultKind, Link, Trial};

    use super::super::examples::*;
    use super::*;

    fn finding(topic: Topic, found: u32, calm_from: Option<Time>) -> Lobby {
        let question = "a question".into();
        let due = json!(1);
        let found = found.into();
        let began = Time::ZERO;
        Lobby::Examined(Box::new(Finding { topic, question, due, found, began, store_clock_from: None, calm_from }))
    }

    fn trial() -> Trial<Promises> {
        let mut trial = Trial::simulated(Promises::default(), &[Link::preset("lan").unwrap()]);
        trial.lobby(0, finding(Topic::Chat, 1, None));
        trial
    }

    #[test]
    fn a_pattern_names_some_fields_and_every_item() {
        let found = json!({ "a": 1.0, "b": [{ "c": "x" }, 2] });
        for due in [json!({}), json!({ "a": 1, "z": null }), json!({ "b": [{}, { "between": [2, 3] }] })] {
            assert!(fits(&found, &due), "{due}");
        }
        for due in
            [json!({ "a": 2 }), json!({ "a": null }), json!({ "b": [{}] }), json!({ "z": { "between": [0, 9] } })]
        {
            assert!(!fits(&found, &due), "{due}");
        }
    }

    #[test]
    fn a_wrong_answer_breaks_the_clause_of_its_topic() {
        use Topic::*;
        let topics = [
            BadInput, Tickets, Challenges, Chat, Rules, Records, Timers, Absence, Notices, Sockets, Limits, FairPlay,
            TwoOwners,
        ];
        assert_eq!(broken(&mut trial()), None);
        for (topic, clause) in topics.into_iter().zip(Promises::CLAUSES) {
            assert_eq!(broken(trial().lobby(0, finding(topic, 2, None))).as_deref(), Some(*clause));
        }
    }

    #[test]
    fn a_wrong_clock_on_the_store_excuses_only_a_case_that_rests_on_it() {
        let during_the_fault = |store_clock_from| {
            let kind = FaultKind::Clock { offset: Default::default(), drift: Default::default() };
            let Lobby::Examined(mut wrong) = finding(Topic::TwoOwners, 2, None) else { unreachable!() };
            wrong.store_clock_from = store_clock_from;
            broken(trial().at(1000).start_fault(&Fault::new(kind, Some("store"))).lobby(0, Lobby::Examined(wrong)))
        };
        assert_eq!(during_the_fault(Some(Time::ZERO)), None);
        assert_eq!(during_the_fault(None).as_deref(), Some("two-owners"));
    }

    #[test]
    fn a_crash_excuses_only_a_case_that_needed_calm_soon_after_it() {
        let after_crash = |calm_from_ms: Option<u64>| {
            let crash = Fault::new(FaultKind::Crash, Some("rated-1"));
            let mut trial = trial();
            trial.at(1000).start_fault(&crash).at(2000).end_fault(&crash).at(9000);
            broken(trial.lobby(0, finding(Topic::Absence, 2, calm_from_ms.map(Time::from_millis))))
        };
        assert_eq!(after_crash(Some(4000)), None);
        assert_eq!(after_crash(Some(6000)).as_deref(), Some("absence"));
        assert_eq!(after_crash(None).as_deref(), Some("absence"));
    }
}
