//! The reasons not to pass that only a real run has.

use simul_kit::Verdict;
use simul_kit::harness::Platform;
use simul_kit::results::{Reason, RunResult};

use crate::lag;
use crate::station::Watch;

/// Why a run ended early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Interrupted,
    NoData,
    Panicked,
}

/// How the load went.
pub struct Findings {
    pub stop: Option<Stop>,
    /// Bots that returned before they were told to.
    pub left_early: usize,
}

fn doubt(cause: &str, detail: String) -> Reason {
    Reason { verdict: Verdict::Inconclusive, cause: cause.into(), detail }
}

/// Adds them to `result`, ahead of the reasons that they explain.
pub fn amend(result: &mut RunResult, findings: &Findings, watch: &Watch, panic: Option<&str>) {
    let mut reasons = Vec::new();
    reasons.extend(panic.map(|panic| Reason { verdict: Verdict::Fail, cause: "panic".into(), detail: panic.into() }));
    match findings.stop {
        None => reasons.extend(lost_servers(watch).into_iter().chain(missing_bots(result, findings, watch))),
        Some(Stop::NoData) => reasons.push(no_data(result, watch)),
        Some(Stop::Interrupted) => reasons.push(doubt("interrupted", "the run was interrupted before its end".into())),
        Some(Stop::Panicked) => {}
    }
    let shortfall = lag::shortfall(result);
    if findings.stop.is_some() || shortfall.is_some() {
        doubt_thresholds(result);
    }
    reasons.extend(shortfall.map(|detail| doubt("generator lag", detail)));

    // The kit's words for an early end say less than those above.
    let is_repeat = |reason: &Reason| match reason.cause.as_str() {
        "cut short" => true,
        "no data" => findings.stop == Some(Stop::NoData),
        _ => false,
    };
    reasons.extend(result.reasons.drain(..).filter(|reason| !is_repeat(reason)));
    result.verdict = Verdict::Pass;
    reasons.into_iter().for_each(|reason| result.add_reason(reason.verdict, reason.cause, reason.detail));
}

/// Part of a run, or a run that the generator slowed, says nothing sure about a limit. A violation still stands.
fn doubt_thresholds(result: &mut RunResult) {
    for threshold in result.thresholds.iter_mut().filter(|threshold| threshold.verdict == Verdict::Fail) {
        threshold.verdict = Verdict::Inconclusive;
    }
    for reason in result.reasons.iter_mut().filter(|reason| reason.cause.starts_with("threshold ")) {
        reason.verdict = Verdict::Inconclusive;
    }
}

/// Why connections failed, to end a sentence.
fn failures(watch: &Watch) -> String {
    watch.failures().iter().map(|(cause, attempts)| format!("; {attempts} attempts ended in: {cause}")).collect()
}

fn no_data(result: &RunResult, watch: &Watch) -> Reason {
    let targets = result.targets.join(", ");
    let what = match result.bots {
        0 => format!("no bot could connect to {targets}"),
        bots => format!("{bots} bots connected to {targets} and received nothing"),
    };
    doubt("no data", format!("no data: {what}{}", failures(watch)))
}

fn lost_servers(watch: &Watch) -> Vec<Reason> {
    let now = watch.real.now();
    let mut reasons = Vec::new();
    for (game, target, contact) in watch.contacts() {
        let url = &target.url;
        match (contact.heard_at, contact.loss(now)) {
            (Some(heard_at), Some(sign)) => reasons.push(Reason {
                verdict: Verdict::Fail,
                cause: "server lost".into(),
                detail: format!(
                    "{url} stopped answering {game} bots at {:.1} s, for good: {sign}",
                    heard_at.as_secs_f64()
                ),
            }),
            (Some(_), None) => {}
            (None, _) => {
                let why = contact.failure.map_or(String::new(), |failure| format!(": {failure}"));
                reasons.push(doubt("target unheard", format!("no {game} bot received anything from {url}{why}")));
            }
        }
    }
    reasons
}

fn missing_bots(result: &RunResult, findings: &Findings, watch: &Watch) -> Vec<Reason> {
    let (planned, connected, answered) = (result.bots_planned, result.bots, watch.bots_answered());
    let mut reasons = Vec::new();
    if connected < planned {
        let detail = format!("{connected} of {planned} bots connected, and {} never did", planned - connected);
        reasons.push(doubt("bots missing", detail + &failures(watch)));
    }
    if answered < connected {
        let detail = format!("{} of the {connected} bots that connected never received anything", connected - answered);
        reasons.push(doubt("bots unanswered", detail));
    }
    if findings.left_early > 0 {
        let detail = format!("{} of {planned} bots left before the load ended", findings.left_early);
        reasons.push(doubt("bots left", detail));
    }
    reasons
}
