//! A violation, as a report shows it.

use std::collections::{BTreeMap, BTreeSet};

use simul_kit::results::{CheckResult, Evidence, RunResult};

use super::boards::Boards;
use super::sequence::Sequence;
use crate::chart::Axis;
use crate::chart::bars::{self, Bar};
use crate::document::{Block, Figure, Section};
use crate::words::{self, count, millis};

pub struct Exhibit {
    pub clause: String,
    /// Where, when and to whom.
    pub place: String,
    pub summary: String,
    /// Later ones mostly repeat it, so they are shown in less detail.
    pub is_first_of_clause: bool,
    /// The check's own lines of text.
    pub events: Vec<String>,
    pub sequence: Option<Sequence>,
    pub boards: Option<Boards>,
    pub bars: Option<Figure>,
    /// All of the above in lines, for a form without pictures.
    pub story: Vec<String>,
}

/// A bar's label with the total of each kind of span in it.
fn totals(bar: &simul_kit::results::Bar) -> String {
    let mut totals: BTreeMap<_, (usize, f64)> = BTreeMap::new();
    for (place, (name, from, to)) in bar.spans.iter().enumerate() {
        totals.entry(name).or_insert((place, 0.0)).1 += (to - from) * 1000.0;
    }
    let mut totals = Vec::from_iter(totals);
    totals.sort_by_key(|(_, (first, _))| *first);
    let totals: Vec<_> = totals.into_iter().map(|(name, (_, ms))| format!("{name} {}", millis(ms))).collect();
    format!("{}: {}", bar.label, if totals.is_empty() { "nothing".into() } else { totals.join(", ") })
}

fn bars_figure(evidence: &Evidence) -> Option<Figure> {
    let start_s = evidence.bars.iter().flat_map(|bar| &bar.spans).map(|(_, from, _)| *from).reduce(f64::min)?;
    let end_s = evidence.bars.iter().flat_map(|bar| &bar.spans).map(|(.., to)| *to).fold(start_s, f64::max);
    let (scale, unit) = if end_s - start_s < 4.0 { (1e3, "ms") } else { (1.0, "seconds") };
    let span = |(name, from, to): &(String, f64, f64)| (name.clone(), (from - start_s) * scale, (to - start_s) * scale);
    let bars =
        evidence.bars.iter().map(|bar| Bar { label: bar.label.clone(), spans: bar.spans.iter().map(span).collect() });
    let bars = Vec::from_iter(bars);
    let picture = bars::draw(&bars, &Axis::up_to(bars.iter().map(Bar::end).fold(0.0, f64::max)), &[]);
    let how_to_read: Vec<_> = evidence.bars.iter().map(|bar| totals(bar) + ".").collect();
    let (title, x_label) =
        (format!("Where the time went in {}", evidence.subject), format!("{unit} from {start_s:.3} s"));
    Some(Figure::new([&title, &how_to_read.join(" "), "", &x_label], picture))
}

impl Exhibit {
    fn new(evidence: &Evidence, result: &RunResult, is_first_of_clause: bool) -> Exhibit {
        let boards = evidence.boards.as_ref().map(Boards::of);
        let differences = boards.iter().flat_map(|boards| &boards.differences.rows);
        let story = (evidence.events.iter().cloned())
            .chain(evidence.steps.iter().map(words::step))
            .chain(differences.map(|row| format!("{}: seen {}; in truth {}", row.cells[0], row.cells[1], row.cells[2])))
            .chain(evidence.bars.iter().map(totals));
        Exhibit {
            clause: evidence.clause.clone(),
            place: format!("{}, {}", evidence.subject, words::occasion(evidence)),
            summary: evidence.summary.clone(),
            is_first_of_clause,
            events: evidence.events.clone(),
            sequence: Sequence::of(evidence, &result.faults),
            bars: bars_figure(evidence),
            story: story.collect(),
            boards,
        }
    }
}

pub fn section(name: &str, check: &CheckResult, result: &RunResult) -> Section {
    let mut clauses = BTreeSet::new();
    let exhibits = check.evidence.iter().map(|one| Exhibit::new(one, result, clauses.insert(&one.clause)));
    let rest = check.violations.saturating_sub(check.evidence.len() as u64);
    let rest = (rest > 0).then(|| format!("and {} more, of which no evidence was kept", count(rest)));
    Section::new(format!("Violations of {name}"), "")
        .with(exhibits.map(|exhibit| Block::Violation(Box::new(exhibit))))
        .with(rest.map(Block::Remark))
}
