//! The reasons not to pass that only a real run has.

use std::collections::BTreeMap;
use std::time::Duration;

use simul_kit::Verdict;
use simul_kit::harness::Platform;
use simul_kit::results::{CUT_SHORT, NO_DATA, Reason, RunResult, threshold_cause};

use crate::lag;
use crate::watch::Watch;

pub const UNJUDGED: &str =
    "This is one shard: the `merge` command judges the thresholds, and what the checks examined.";

/// Causes that say the generator, not the server, fell short.
pub const LAG: &str = "generator lag";
pub const OUT_OF_SOCKETS: &str = "generator out of sockets";
/// Causes that say the run ended early.
pub const INTERRUPTED: &str = "interrupted";
pub const PANIC: &str = "panic";
const LATE: &str = "late start";
pub const ABORTED: &str = "aborted";
const UNHEARD: &str = "target unheard";
const NOT_CONNECTED: &str = "connections failed";
const MISSING: &str = "bots missing";
const UNANSWERED: &str = "bots unanswered";
const LEFT: &str = "bots left";
/// Causes, other than failures, that say the server turned bots away.
pub const TURNED_AWAY: [&str; 6] = [NO_DATA, UNHEARD, NOT_CONNECTED, MISSING, UNANSWERED, LEFT];

/// Why a run ended early.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Interrupted,
    NoData,
    Panicked,
    /// It was ready this long after `--start-at`, and never began.
    Late(Duration),
    /// By `--abort-after`, for this reason.
    Aborted(String),
}

/// How the load went.
pub struct Findings {
    pub stop: Option<Stop>,
    /// Bots that returned before they were told to.
    pub left_early: usize,
    pub turnout: Turnout,
}

/// Who was there when the load ended. A bot that a full server lets in only as the others leave was no part of it.
#[derive(Clone, Copy, Default)]
pub struct Turnout {
    /// Bots that were due to start only at the last moment.
    pub latecomers: u64,
    /// Bots that had asked for a session before that moment.
    pub asking: u64,
    /// Bots that had opened one.
    pub opened: u64,
    /// Bots that had received anything.
    pub answered: u32,
}

fn doubt(cause: &str, detail: String) -> Reason {
    Reason { verdict: Verdict::Inconclusive, cause: cause.into(), detail }
}

fn failure(cause: &str, detail: String) -> Reason {
    Reason { verdict: Verdict::Fail, ..doubt(cause, detail) }
}

/// Adds them to `result`, ahead of the reasons that they explain.
pub fn amend(result: &mut RunResult, findings: &Findings, watch: &Watch, panic: Option<&str>) {
    let mut reasons = Vec::from_iter(panic.map(|panic| failure(PANIC, panic.into())));
    if let Some(attempts) = result.counters.get(Watch::EXHAUSTED) {
        let detail = format!("this machine ran out of files or ports {attempts} times{}", failures(result));
        reasons.push(doubt(OUT_OF_SOCKETS, detail));
    }
    match &findings.stop {
        None => reasons
            .extend(lost_servers(watch, result.shard.is_some()).into_iter().chain(missing_bots(result, findings))),
        Some(Stop::NoData) => reasons.push(no_data(result)),
        Some(Stop::Interrupted) => reasons.push(doubt(INTERRUPTED, "the run was interrupted before its end".into())),
        Some(Stop::Late(by)) => {
            let detail = format!("it was ready {:.1} s after --start-at, too late to share the load", by.as_secs_f64());
            reasons.push(failure(LATE, detail));
        }
        Some(Stop::Aborted(why)) => reasons.push(failure(ABORTED, why.clone())),
        Some(Stop::Panicked) => {}
    }
    result.notes.extend(lag::strain(result));
    reasons.extend(lag::shortfall(result).map(|detail| doubt(LAG, detail)));

    // The kit's words for an early end say less than those above.
    let is_repeat = |reason: &Reason| match reason.cause.as_str() {
        CUT_SHORT => true,
        NO_DATA => matches!(findings.stop, Some(Stop::NoData | Stop::Late(_))),
        _ => false,
    };
    reasons.extend(result.reasons.drain(..).filter(|reason| !is_repeat(reason)));
    replace_reasons(result, reasons);
}

pub fn replace_reasons(result: &mut RunResult, reasons: Vec<Reason>) {
    (result.verdict, result.reasons) = (Verdict::Pass, Vec::new());
    reasons.into_iter().for_each(|reason| result.add_reason(reason.verdict, reason.cause, reason.detail));
}

pub fn has_cause(result: &RunResult, causes: &[&str]) -> bool {
    result.reasons.iter().any(|reason| causes.contains(&reason.cause.as_str()))
}

pub fn is_upper_limit(limit: &str) -> bool {
    limit.starts_with('<')
}

/// Judges what only the whole of a run can show, be it one process's or merged.
///
/// Part of a run, or a run that the generator slowed, says nothing sure about a limit. A violation still stands.
pub fn judge_the_whole(result: &mut RunResult, limits: &BTreeMap<String, String>) -> Result<(), String> {
    result.doubt_idle_checks();
    result.judge_thresholds(limits)?;
    let is_spoilt = has_cause(result, &[LAG, OUT_OF_SOCKETS, INTERRUPTED, NO_DATA, PANIC, LATE]);
    let was_aborted = has_cause(result, &[ABORTED]);
    let mut reasons = result.reasons.clone();
    for threshold in result.thresholds.iter_mut().filter(|threshold| threshold.verdict == Verdict::Fail) {
        if is_spoilt || (was_aborted && !is_upper_limit(&threshold.limit)) {
            threshold.verdict = Verdict::Inconclusive;
            let cause = threshold_cause(&threshold.metric);
            reasons.iter_mut().filter(|it| it.cause == cause).for_each(|it| it.verdict = Verdict::Inconclusive);
        }
    }
    // What spoilt the run comes before the thresholds that it spoilt.
    reasons.sort_by_key(|reason| reason.cause.starts_with(&threshold_cause("")));
    replace_reasons(result, reasons);
    Ok(())
}

/// Adds a reason for each target that no shard had a bot for.
pub fn doubt_unused_targets(result: &mut RunResult) {
    let unused = result.by_target.iter().filter(|target| target.connections == 0 && target.failures.is_empty());
    for url in unused.map(|target| target.url.clone()).collect::<Vec<_>>() {
        result.add_reason(Verdict::Inconclusive, UNHEARD, format!("no bot connected to {url}"));
    }
}

/// Why connections failed, to end a sentence.
fn failures(result: &RunResult) -> String {
    let mut causes = BTreeMap::<_, u64>::new();
    for (cause, attempts) in result.by_target.iter().flat_map(|target| &target.failures) {
        *causes.entry(cause).or_default() += attempts;
    }
    causes.iter().map(|(cause, attempts)| format!("; {attempts} attempts ended in: {cause}")).collect()
}

/// How sessions failed and were closed, to end a sentence.
fn session_failures(result: &RunResult) -> String {
    let describe = |(name, count): (&String, &u64)| match name.strip_prefix("sessions.")?.split_once('.')? {
        ("failed", cause) => Some(format!("; {count} handshakes ended in {cause}")),
        ("closed", code) => Some(format!("; the server closed {count} with code {code}")),
        _ => None,
    };
    result.counters.iter().filter_map(describe).collect()
}

fn no_data(result: &RunResult) -> Reason {
    let targets = result.targets.join(", ");
    let what = match result.bots {
        0 => format!("no bot could connect to {targets}"),
        bots => format!("{bots} bots connected to {targets} and received nothing"),
    };
    doubt(NO_DATA, format!("no data: {what}{}", failures(result)))
}

fn lost_servers(watch: &Watch, is_shard: bool) -> Vec<Reason> {
    let now = watch.real.now();
    let mut reasons = Vec::new();
    for (game, target, contact) in watch.contacts() {
        let (url, contact) = (&target.url, contact.lock());
        match (contact.heard_at, contact.loss(now)) {
            (Some(heard_at), Some(sign)) => {
                let at = heard_at.as_secs_f64();
                let detail = format!("{url} stopped answering {game} bots at {at:.1} s, for good: {sign}");
                reasons.push(failure("server lost", detail));
            }
            (Some(_), None) => {}
            // With few bots, a shard may have none for this target.
            (None, _) if contact.asked_at.is_none() && is_shard => {}
            (None, _) => {
                let why = contact.failure.as_ref().map_or(String::new(), |failure| format!(": {failure}"));
                reasons.push(doubt(UNHEARD, format!("no {game} bot received anything from {url}{why}")));
            }
        }
    }
    reasons
}

fn missing_bots(result: &RunResult, findings: &Findings) -> Vec<Reason> {
    let turnout = findings.turnout;
    let (planned, connected, answered) = (result.bots_planned, result.bots, turnout.answered);
    let count = |name: &str| result.count(name).unwrap_or(0);
    let (asking, served) = (count("sessions.bots_asking"), count("sessions.bots_served"));
    let any_refused = count("sessions.failed") + count("sessions.closed") > count("sessions.failed.abandoned")
        || result.by_target.iter().any(|target| !target.failures.is_empty());
    let excused = if any_refused { 0 } else { turnout.latecomers };
    let mut reasons = Vec::new();
    if served + excused < asking || turnout.opened < turnout.asking {
        let served = served.min(turnout.opened);
        let detail = format!("asked for {asking} WebSocket connections: {served} open, {} failed", asking - served);
        reasons.push(doubt(NOT_CONNECTED, detail + &session_failures(result) + &failures(result)));
    }
    if u64::from(connected) + excused < planned.into() {
        let detail = format!("asked for {planned} bots' connections: {connected} open, {} failed", planned - connected);
        reasons.push(doubt(MISSING, detail + &failures(result)));
    }
    if u64::from(answered) + excused < connected.into() {
        let detail = format!(
            "{} of the {connected} bots that connected never received anything during the load",
            connected - answered
        );
        reasons.push(doubt(UNANSWERED, detail));
    }
    if findings.left_early > 0 {
        let detail = format!("{} of {planned} bots left before the load ended", findings.left_early);
        reasons.push(doubt(LEFT, detail));
    }
    reasons
}
