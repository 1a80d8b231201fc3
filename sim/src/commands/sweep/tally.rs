//! What a sweep found, as `sweep.json` holds it and as the terminal shows it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use indicatif::HumanCount;
use serde::{Deserialize, Serialize};
use simul_kit::Verdict;
use simul_kit::results::{Build, Reason, RunResult};
use simul_reports::printable;

use super::seeds::Shard;
use crate::commands::replay_command;

/// The version of `sweep.json` that this release writes, and the newest that it reads.
pub(super) const FORMAT: u32 = 1;
const SEEDS_LISTED: usize = 12;

#[derive(Serialize, Deserialize)]
pub(super) struct Sweep {
    format: u32,
    pub(super) verdict: Verdict,
    /// What makes it inconclusive, apart from its seeds.
    pub(super) doubts: Vec<String>,
    pub(super) build: Build,
    pub(super) seeds: Range<u64>,
    pub(super) shard: Shard,
    /// Runs that were asked for and not made.
    pub(super) unfinished: u64,
    pub(super) interrupted: bool,
    pub(super) scenarios: Vec<Tally>,
}

type Totals = BTreeMap<String, u64>;

/// One scenario's seeds.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Tally {
    pub(super) scenario: String,
    /// A hash of its text, its inputs and the flags that change it.
    pub(super) fingerprint: String,
    expected_probes: Vec<String>,
    pub(super) seeds: Vec<Outcome>,
    /// How many seeds were run twice to compare their hashes.
    pub(super) rechecked: u64,
    examined: Totals,
    faults: Totals,
    probes: Totals,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Outcome {
    pub(super) seed: u64,
    pub(super) verdict: Verdict,
    pub(super) trace_hash: Option<String>,
    /// The first reason why it did not pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) reason: Option<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) folder: Option<PathBuf>,
}

impl Outcome {
    pub(super) fn replay(&self) -> Option<String> {
        self.folder.as_deref().map(replay_command)
    }
}

fn add_up(totals: &mut Totals, counts: impl IntoIterator<Item = (String, u64)>) {
    counts.into_iter().for_each(|(name, count)| *totals.entry(name).or_default() += count);
}

impl Tally {
    pub(super) fn new(scenario: String, fingerprint: u64, expected_probes: Vec<String>) -> Tally {
        Tally { scenario, fingerprint: format!("{fingerprint:016x}"), expected_probes, ..Tally::default() }
    }

    /// `folder` is where a seed that did not pass is kept.
    pub(super) fn add(&mut self, seed: u64, result: RunResult, folder: Option<&PathBuf>) {
        add_up(&mut self.examined, result.checks.into_iter().map(|(name, check)| (name, check.examined)));
        add_up(&mut self.faults, result.faults.into_iter().map(|fault| (fault.kind, 1)));
        add_up(&mut self.probes, result.probes);
        let (verdict, trace_hash, reason) = (result.verdict, result.trace_hash, result.reasons.into_iter().next());
        let place = self.seeds.partition_point(|outcome| outcome.seed < seed);
        self.seeds.insert(place, Outcome { seed, verdict, trace_hash, reason, folder: folder.cloned() });
    }

    /// Adds another shard's seeds of the same scenario.
    pub(super) fn absorb(&mut self, other: Tally) {
        add_up(&mut self.examined, other.examined);
        add_up(&mut self.faults, other.faults);
        add_up(&mut self.probes, other.probes);
        self.rechecked += other.rechecked;
        self.seeds.extend(other.seeds);
        self.seeds.sort_by_key(|outcome| outcome.seed);
    }

    fn unreached(&self) -> impl Iterator<Item = &String> {
        self.expected_probes.iter().filter(|probe| self.probes.get(*probe).is_none_or(|count| *count == 0))
    }

    fn print(&self) {
        let count = |verdict| self.seeds.iter().filter(|outcome| outcome.verdict == verdict).count();
        let [passed, failed, inconclusive] = [Verdict::Pass, Verdict::Fail, Verdict::Inconclusive].map(count);
        let (name, rechecked) = (printable(&self.scenario), self.rechecked);
        say!("{name}: {passed} passed, {failed} failed, {inconclusive} inconclusive; {rechecked} run twice");
        for (heading, totals) in [("examined", &self.examined), ("faults", &self.faults), ("probes", &self.probes)] {
            let counts: Vec<_> = totals.iter().map(|(name, count)| format!("{name} {}", HumanCount(*count))).collect();
            if !counts.is_empty() {
                say!("  {heading}: {}", printable(&counts.join(", ")));
            }
        }
        let mut groups: BTreeMap<_, Vec<(&Outcome, &Reason)>> = BTreeMap::new();
        for (outcome, reason) in self.seeds.iter().filter_map(|outcome| Some((outcome, outcome.reason.as_ref()?))) {
            groups.entry((Reverse(outcome.verdict), &reason.cause)).or_default().push((outcome, reason));
        }
        for ((Reverse(verdict), cause), group) in groups {
            let seeds: Vec<_> = group.iter().take(SEEDS_LISTED).map(|(outcome, _)| outcome.seed.to_string()).collect();
            let more = if group.len() > SEEDS_LISTED {
                format!(" and {} more", group.len() - SEEDS_LISTED)
            } else {
                String::new()
            };
            say!("  {verdict}, {}: seeds {}{more}", printable(cause), seeds.join(", "));
            let (first, reason) = group[0];
            [reason.detail.clone()].into_iter().chain(first.replay()).for_each(|line| say!("    {}", printable(&line)));
        }
    }
}

impl Sweep {
    pub(super) fn new(build: Build, seeds: Range<u64>, shard: Shard, scenarios: Vec<Tally>) -> Sweep {
        let (verdict, doubts) = Default::default();
        Sweep { format: FORMAT, verdict, doubts, build, seeds, shard, unfinished: 0, interrupted: false, scenarios }
    }

    /// A shard leaves the expected probes to the merge, as another shard may reach them.
    pub(super) fn conclude(&mut self) {
        self.doubts = Vec::from_iter((self.unfinished > 0).then(|| format!("{} seeds were not run", self.unfinished)));
        self.doubts.extend(self.interrupted.then(|| "the sweep was interrupted".into()));
        for tally in self.scenarios.iter().filter(|_| self.shard.count == 1) {
            let missed = |probe| format!("no seed of {} reached the probe {probe}", tally.scenario);
            self.doubts.extend(tally.unreached().map(missed));
        }
        let worst = self.scenarios.iter().flat_map(|tally| &tally.seeds).map(|outcome| outcome.verdict).max();
        self.doubts.extend(worst.is_none().then(|| "no seed was run".into()));
        let at_best = if self.doubts.is_empty() { Verdict::Pass } else { Verdict::Inconclusive };
        self.verdict = worst.map_or(at_best, |worst| worst.max(at_best));
    }

    pub(super) fn print(&self) {
        self.scenarios.iter().for_each(Tally::print);
        self.doubts.iter().for_each(|doubt| say!("inconclusive: {}", printable(doubt)));
        say!("Verdict: {}", self.verdict);
    }
}
