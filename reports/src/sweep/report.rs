//! The report of a sweep.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use simul_kit::Verdict;
use simul_kit::results::{Cause, Reason};

use super::{Case, Group, Outcome, Sweep, Tally, Totals};
use crate::chart::bars::{self, Bar};
use crate::chart::{Axis, Chart, PALETTE, Series, VERMILION};
use crate::document::{Block, Card, Document, Fact, Figure, Section, Value};
use crate::folder::{self, JUNIT, REPORT, SEEDS, SWEEP};
use crate::forms::csv::{self, Cell};
use crate::forms::{junit, terminal};
use crate::own_files::OwnFiles;
use crate::table::{Table, figure, table, text};
use crate::words::{self, count, counted, some_of};

const SEEDS_LISTED: usize = 12;
const SEEDS_LINKED: usize = 200;
const MOST_GROUPS: usize = 30;
const OUTCOMES: [(Verdict, &str); 3] =
    [(Verdict::Pass, "passed"), (Verdict::Fail, "failed"), (Verdict::Inconclusive, "inconclusive")];

impl Sweep {
    /// Writes `sweep.json` and every form of its report into `dir`.
    pub fn save(&self, dir: &Path) -> io::Result<()> {
        OwnFiles::of(dir).write(SWEEP, serde_json::to_string_pretty(self)? + "\n")?;
        self.report(dir)
    }

    /// Writes every form of its report into `dir`, and prints its summary.
    pub fn report(&self, dir: &Path) -> io::Result<()> {
        let document = self.document(dir);
        terminal::print(&document);
        let mut files = folder::write(&document, dir)?;
        files.write(JUNIT, self.junit())?;
        files.write(SEEDS, self.csv())
    }

    /// It links to the reports that lie in `dir`.
    pub(crate) fn document(&self, dir: &Path) -> Document {
        let total = |verdict| self.scenarios.iter().map(|tally| tally.count(verdict)).sum::<u64>();
        let runs = OUTCOMES.iter().map(|(verdict, _)| total(*verdict)).sum();
        let examined = self.scenarios.iter().map(|tally| tally.examined.times()).sum();
        let faults = self.scenarios.iter().map(|tally| tally.faults.times()).sum();
        let (examined, faults) = (counted(examined, "case"), counted(faults, "fault"));
        let outcomes = OUTCOMES.iter().filter(|(verdict, _)| total(*verdict) > 0 || *verdict == Verdict::Pass);
        let outcomes: Vec<_> = outcomes.map(|(verdict, word)| format!("{} {word}", count(total(*verdict)))).collect();
        let facts = [
            Fact::list("scenarios", self.scenarios.iter().map(|tally| tally.scenario.clone())),
            Fact::text("seeds", self.seeds_run()),
            words::idle_faults(self.idle_faults()).and_then(|idle| Fact::text("faults", idle)),
            Fact::text("made", words::made(&self.date, &self.build)),
        ];
        let mut findings = vec![Section::new("Seeds", "").table(self.outcomes()).figures([self.outcome_bars()])];
        findings.extend(self.scenarios.iter().map(|tally| tally.causes(dir)));
        Document {
            verdict: self.verdict,
            headline: format!(
                "The sweep {}: of {}, {}",
                words::outcome(self.verdict),
                counted(runs, "run"),
                outcomes.join(", ")
            ),
            grounds: format!("The checks examined {examined} under {faults} and found no violation."),
            reasons: self.reasons(),
            facts: facts.into_iter().flatten().collect(),
            command: self.command.clone(),
            data: &[SWEEP, SEEDS],
            findings,
            details: self.scenarios.iter().map(Tally::reach).collect(),
            ..Document::default()
        }
    }

    pub(crate) fn seeds_run(&self) -> String {
        let seeds = || self.scenarios.iter().flat_map(|tally| &tally.seeds).map(|outcome| outcome.seed);
        let range = seeds().min().zip(seeds().max()).map_or("none".into(), |(low, high)| format!("{low} to {high}"));
        match self.shard.count {
            1 => range,
            shares => format!("{range}, share {} of {shares}", self.shard.index),
        }
    }

    fn reasons(&self) -> Vec<Reason> {
        let of_group = |tally: &Tally, Group { seeds, reason, .. }| {
            let detail = format!("{}, {}: {}", tally.scenario, counted(seeds.len() as u64, "seed"), reason.cause);
            Reason { detail, ..reason.clone() }
        };
        let doubt = |doubt: &String| Reason {
            verdict: Verdict::Inconclusive,
            cause: Cause::Named(doubt.clone()),
            detail: doubt.clone(),
        };
        let groups =
            self.scenarios.iter().flat_map(|tally| tally.groups().into_iter().map(move |group| (tally, group)));
        let mut reasons: Vec<_> = groups.map(|(tally, group)| of_group(tally, group)).collect();
        reasons.sort_by_key(|reason| reason.verdict != Verdict::Fail);
        reasons.truncate(MOST_GROUPS);
        reasons.into_iter().chain(self.doubts.iter().map(doubt)).collect()
    }

    fn outcomes(&self) -> Table {
        let rows = self.scenarios.iter().map(|tally| {
            let [passed, failed, inconclusive] = OUTCOMES.map(|(verdict, _)| count(tally.count(verdict)));
            let worst = tally.worst().unwrap_or_default();
            let has_missed = tally.unreached().chain(tally.never_fired()).next().is_some();
            let missed = (self.shard.count == 1 && has_missed).then_some(Verdict::Inconclusive);
            (Some(worst).max(missed), [tally.scenario.clone(), passed, failed, inconclusive, count(tally.rechecked)])
        });
        table(
            const { &[text("scenario"), figure("passed"), figure("failed"), figure("inconclusive"), figure("run twice")] },
            rows,
        )
    }

    fn outcome_bars(&self) -> Figure {
        let bar = |tally: &Tally| {
            Bar::stacked(
                tally.scenario.clone(),
                OUTCOMES.map(|(verdict, word)| (word.into(), tally.count(verdict) as f64)),
            )
        };
        let bars: Vec<_> = self.scenarios.iter().map(bar).collect();
        let colours = [("passed", PALETTE[0]), ("failed", VERMILION), ("inconclusive", PALETTE[5])];
        let picture = bars::draw(&bars, &Axis::up_to(bars.iter().map(Bar::end).fold(0.0, f64::max)), &colours);
        Figure::new(
            ["Seeds by outcome", "A bar for each scenario. Only a pass counts in its favour.", "", "seeds"],
            picture,
        )
    }

    /// A suite for each scenario and a case for each seed.
    fn junit(&self) -> String {
        let case = |outcome: &Outcome| {
            let detail = outcome.reason.as_ref().map_or("", |reason| &reason.detail);
            let replay = outcome.kept.as_ref().map_or("", |case| &case.replay);
            junit::case(
                &format!("seed {}", outcome.seed),
                outcome.verdict,
                &outcome.cause(),
                &format!("{detail}\n{replay}"),
            )
        };
        let suites =
            self.scenarios.iter().map(|tally| (tally.scenario.as_str(), tally.seeds.iter().map(case).collect()));
        let doubts = self.doubts.iter().map(|doubt| junit::case(doubt, Verdict::Inconclusive, doubt, ""));
        junit::xml("simul sweep", suites.chain([("sweep", doubts.collect())]))
    }

    fn csv(&self) -> Vec<u8> {
        let outcomes = self.scenarios.iter().flat_map(|tally| tally.seeds.iter().map(move |outcome| (tally, outcome)));
        let rows = outcomes.map(|(tally, outcome)| {
            [&tally.scenario, &outcome.seed.to_string(), &outcome.verdict.to_string(), &outcome.cause()]
                .map(Cell::text)
                .into()
        });
        csv::sheet(["scenario", "seed", "verdict", "cause"], rows)
    }
}

impl Case {
    /// To its report, if that lies in `dir`.
    fn link(&self, dir: &Path) -> Option<String> {
        let name = self.folder.file_name()?.to_str()?;
        dir.join(name).join(REPORT).exists().then(|| format!("{name}/{REPORT}"))
    }

    fn facts(&self, dir: &Path) -> [Option<Fact>; 2] {
        [
            Fact::command("replay", Some(&self.replay)),
            self.link(dir).map(|link| Fact { label: "report", value: Value::Link(link) }),
        ]
    }
}

impl Tally {
    /// A link to the report of each of the first of `seeds`, which are in order.
    fn links(&self, seeds: &[u64], dir: &Path) -> Option<Fact> {
        let outcomes = self.seeds.iter().filter(|outcome| seeds.binary_search(&outcome.seed).is_ok());
        let links = outcomes.filter_map(|outcome| Some((outcome.seed.to_string(), outcome.kept.as_ref()?.link(dir)?)));
        let links: Vec<_> = links.take(SEEDS_LINKED).collect();
        let label = if links.len() < seeds.len() { "some seeds" } else { "each seed" };
        (!links.is_empty()).then_some(Fact { label, value: Value::Links(links) })
    }

    fn causes(&self, dir: &Path) -> Section {
        let card = |Group { seeds, smallest, reason }: Group<'_>| {
            let (kept, shrunk) = (smallest.kept.as_ref(), self.shrunk.get(&reason.cause.to_string()));
            let size = kept.map_or(String::new(), |case| format!(", with {case}"));
            let facts = [
                Fact::text("seeds", some_of(seeds.iter(), SEEDS_LISTED)),
                Fact::text("smallest", format!("seed {}{size}", smallest.seed)),
                Fact::text("detail", &reason.detail),
                shrunk.and_then(|case| Fact::text("shrunk", format!("to {case}"))),
            ];
            let facts = facts.into_iter().chain(shrunk.or(kept).into_iter().flat_map(|case| case.facts(dir)));
            let facts = facts.chain([self.links(&seeds, dir)]).flatten().collect();
            let (title, note) = (reason.cause.to_string(), counted(seeds.len() as u64, "seed"));
            Block::Card(Card { verdict: Some(reason.verdict), title, note, facts, ..Card::default() })
        };
        let groups = self.groups();
        let rest = groups.len().checked_sub(MOST_GROUPS + 1).map(|rest| format!("and {} more causes", rest + 1));
        let lead =
            "By the first reason of each seed. The smallest is the one with fewest bot-seconds before it went wrong.";
        Section::new(format!("Causes in {}", self.scenario), lead)
            .with(groups.into_iter().take(MOST_GROUPS).map(card))
            .with(rest.map(Block::Remark))
    }

    /// The rarest kind comes first.
    fn fault_table(&self) -> Table {
        let idle_kinds = self.idle_faults.iter().flat_map(|idle| idle.0.keys());
        let mut kinds = Vec::from_iter(BTreeSet::from_iter(self.faults.0.keys().chain(idle_kinds)));
        kinds.sort_by_key(|kind| (self.faults.of(kind).seeds, self.faults.of(kind).times));
        let rows = kinds.into_iter().map(|kind| {
            let effective = self.faults.of(kind);
            let idle = self.idle_faults.as_ref().map_or("unknown".into(), |idle| count(idle.of(kind).times));
            (None, [kind.clone(), count(effective.times), count(effective.seeds), idle])
        });
        table(const { &[text("fault"), figure("times"), figure("seeds"), figure("with no effect")] }, rows)
    }

    fn reach(&self) -> Section {
        let times = |totals: &Totals| {
            totals.0.iter().map(|(name, one)| format!("{name} {}", count(one.times))).collect::<Vec<_>>()
        };
        let unreached: Vec<_> =
            self.probes.0.iter().filter(|(_, one)| one.times == 0).map(|(name, _)| name.clone()).collect();
        let title = match self.probes.0.len() {
            0 => "What the checks examined".into(),
            probes => format!("{} of {probes} probes reached", probes - unreached.len()),
        };
        let unfired = self.unfired.0.iter().map(|(fault, one)| format!("{fault} in {}", counted(one.seeds, "seed")));
        let facts = [
            Fact::list("examined", times(&self.examined)),
            Fact::list("not reached", unreached),
            Fact::list("did not fire", unfired),
        ];
        let card = Card { title, facts: facts.into_iter().flatten().collect(), ..Card::default() };
        let rows = |totals: &Totals| {
            let mut rarest_first = Vec::from_iter(totals.0.clone());
            rarest_first.sort_by_key(|(_, total)| (total.seeds, total.times));
            rarest_first.into_iter().map(|(name, total)| (None, [name, count(total.times), count(total.seeds)]))
        };
        let latencies: BTreeSet<_> = self.measures.names().filter_map(|name| name.strip_suffix(".p99")).collect();
        let spread = |latency: &str| {
            let series = ["p50", "p99", "max"].map(|of| self.measures.spread(&format!("{latency}.{of}"), of));
            spread_figure(&self.scenario, latency, series.into())
        };
        Section::new(format!("Reach of {}", self.scenario), "What the seeds provoked between them, the rarest first.")
            .with([Block::Card(card)])
            .table(self.fault_table())
            .folded_table(
                "Probes",
                table(const { &[text("probe"), figure("times"), figure("seeds")] }, rows(&self.probes)),
            )
            .folded_figures("Latency over the seeds", latencies.into_iter().map(spread))
    }
}

/// Lines made by [`Sample::spread`](crate::measures::Sample::spread).
pub fn spread_figure(scenario: &str, latency: &str, series: Vec<Series>) -> Figure {
    let y = Axis::latency(series.iter().flat_map(Series::values));
    let how_to_read = "Seeds in order, from best to worst. A flat line is the same on all.";
    let picture = Chart::new(Axis::up_to(100.0), y, series).draw();
    Figure::new([&format!("{latency} in {scenario}"), how_to_read, "latency, log scale", "% of seeds"], picture)
        .titled(format!("{} in {scenario}", words::in_words(latency)), latency)
}
