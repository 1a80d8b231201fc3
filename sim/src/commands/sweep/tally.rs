//! What a sweep found, as `sweep.json` holds it and as the terminal shows it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use indicatif::HumanCount;
use serde::Serialize;
use simul_kit::Verdict;
use simul_kit::harness::shell_line;
use simul_kit::results::{Reason, RunResult};
use simul_reports::printable;

use crate::commands::program;

/// The version of `sweep.json`.
const FORMAT: u32 = 1;
const SEEDS_LISTED: usize = 12;

#[derive(Serialize)]
pub(super) struct Sweep {
    format: u32,
    pub(super) verdict: Verdict,
    /// What makes it inconclusive, apart from its seeds.
    doubts: Vec<String>,
    pub(super) scenarios: Vec<Tally>,
}

/// One scenario's seeds.
#[derive(Default, Serialize)]
pub(super) struct Tally {
    pub(super) scenario: String,
    #[serde(skip)]
    pub(super) expected_probes: Vec<String>,
    seeds: Vec<Outcome>,
    /// Totals over the seeds.
    examined: BTreeMap<String, u64>,
    faults: BTreeMap<String, u64>,
    probes: BTreeMap<String, u64>,
}

#[derive(Serialize)]
struct Outcome {
    seed: u64,
    verdict: Verdict,
    trace_hash: Option<String>,
    /// The first reason why it did not pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    folder: Option<PathBuf>,
}

impl Tally {
    /// `folder` is where a seed that did not pass is kept.
    pub(super) fn add(&mut self, seed: u64, result: RunResult, folder: Option<&Path>) {
        let add = |totals: &mut BTreeMap<String, u64>, name, count| *totals.entry(name).or_default() += count;
        result.checks.into_iter().for_each(|(name, check)| add(&mut self.examined, name, check.examined));
        result.faults.into_iter().for_each(|fault| add(&mut self.faults, fault.kind, 1));
        result.probes.into_iter().for_each(|(name, count)| add(&mut self.probes, name, count));
        let (verdict, trace_hash, reason) = (result.verdict, result.trace_hash, result.reasons.into_iter().next());
        self.seeds.push(Outcome { seed, verdict, trace_hash, reason, folder: folder.map(Path::to_owned) });
    }

    pub(super) fn count(&self, verdict: Verdict) -> usize {
        self.seeds.iter().filter(|outcome| outcome.verdict == verdict).count()
    }

    fn unreached(&self) -> impl Iterator<Item = &String> {
        self.expected_probes.iter().filter(|probe| self.probes.get(*probe).is_none_or(|count| *count == 0))
    }

    fn print(&self) {
        let [passed, failed, inconclusive] =
            [Verdict::Pass, Verdict::Fail, Verdict::Inconclusive].map(|one| self.count(one));
        say!("{}: {passed} passed, {failed} failed, {inconclusive} inconclusive", printable(&self.scenario));
        for (heading, totals) in [("examined", &self.examined), ("faults", &self.faults), ("probes", &self.probes)] {
            let counts = totals.iter().filter(|(_, count)| **count > 0);
            let counts: Vec<_> = counts.map(|(name, count)| format!("{name} {}", HumanCount(*count))).collect();
            if !counts.is_empty() {
                say!("  {heading}: {}", counts.join(", "));
            }
        }
        let mut groups: BTreeMap<_, Vec<(&Outcome, &Reason)>> = BTreeMap::new();
        for (outcome, reason) in self.seeds.iter().filter_map(|outcome| Some((outcome, outcome.reason.as_ref()?))) {
            groups.entry((std::cmp::Reverse(outcome.verdict), &reason.cause)).or_default().push((outcome, reason));
        }
        for ((verdict, cause), group) in groups {
            let seeds: Vec<_> = group.iter().take(SEEDS_LISTED).map(|(outcome, _)| outcome.seed.to_string()).collect();
            let more = if group.len() > SEEDS_LISTED {
                format!(" and {} more", group.len() - SEEDS_LISTED)
            } else {
                String::new()
            };
            say!("  {}, {cause}: seeds {}{more}", verdict.0, seeds.join(", "));
            let (first, reason) = group[0];
            say!("    {}", printable(&reason.detail));
            first
                .folder
                .iter()
                .for_each(|folder| say!("    {}", shell_line([program(), "replay".into(), folder.into()])));
        }
    }
}

impl Sweep {
    /// `unfinished` seeds were asked for and not run. A probe may be left to another shard unless the sweep is `whole`.
    pub(super) fn conclude(mut scenarios: Vec<Tally>, unfinished: u64, whole: bool) -> Sweep {
        let mut doubts = Vec::from_iter((unfinished > 0).then(|| format!("{unfinished} seeds were not run")));
        for tally in &mut scenarios {
            tally.seeds.sort_by_key(|outcome| outcome.seed);
            let unreached = tally.unreached().filter(|_| whole);
            doubts.extend(unreached.map(|probe| format!("no seed of {} reached the probe {probe}", tally.scenario)));
        }
        let seeds = scenarios.iter().flat_map(|tally| &tally.seeds).map(|outcome| outcome.verdict).max();
        let at_best = if doubts.is_empty() { Verdict::Pass } else { Verdict::Inconclusive };
        Sweep { format: FORMAT, verdict: seeds.unwrap_or(Verdict::Inconclusive).max(at_best), doubts, scenarios }
    }

    pub(super) fn print(&self) {
        self.scenarios.iter().for_each(Tally::print);
        self.doubts.iter().for_each(|doubt| say!("inconclusive: {doubt}"));
        say!("Verdict: {}", self.verdict);
    }
}
