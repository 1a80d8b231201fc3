//! `report.html`: one file with no script, which asks nothing of the network.

mod figures;
mod over_time;

use askama::Template;
use simul_kit::Verdict;
use simul_kit::results::RunResult;

use self::figures::Figure;
use self::over_time::OverTime;
use crate::tables::{self, Table};
use crate::words;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    result: &'a RunResult,
    sections: Vec<Section>,
}

/// A part of the page below the verdicts. One with nothing to show is left out.
struct Section {
    title: &'static str,
    lead: &'static str,
    table: Option<Table>,
    figures: Vec<Figure>,
    /// Tables for looking things up, each folded under its title.
    appendices: Vec<(&'static str, Table)>,
}

impl Section {
    fn new(title: &'static str, lead: &'static str) -> Section {
        Section { title, lead, table: None, figures: Vec::new(), appendices: Vec::new() }
    }

    fn table(self, table: Table) -> Section {
        Section { table: Some(table).filter(|table| !table.rows.is_empty()), ..self }
    }

    fn figures(mut self, figures: impl IntoIterator<Item = Figure>) -> Section {
        self.figures.extend(figures);
        self
    }

    fn appendix(mut self, title: &'static str, table: Table) -> Section {
        self.appendices.extend((!table.rows.is_empty()).then_some((title, table)));
        self
    }

    fn is_empty(&self) -> bool {
        self.table.is_none() && self.figures.is_empty() && self.appendices.is_empty()
    }

    fn anchor(&self) -> String {
        self.title.to_lowercase().replace(' ', "-")
    }
}

fn sections(result: &RunResult) -> Vec<Section> {
    let over_time = OverTime::new(result);
    let per_player = "A player-second is one bot for one second of the load, counting the bots of every game. \
                      Raw bytes are before compression, and wire bytes are as a message travelled.";
    let mut sections = vec![
        Section::new("Faults", "What was done to the servers and the network. Each is a numbered band on the plots.")
            .table(tables::faults(result)),
        Section::new("Latency", "What it cost the players.")
            .table(tables::latencies(result))
            .figures(over_time.latencies())
            .figures(figures::percentiles(result)),
        Section::new("From the games", "What the games and their checks measured for themselves.")
            .figures(result.plots.iter().flat_map(figures::game_plot))
            .figures(result.heat_maps.iter().map(figures::heat_map)),
        Section::new("Load", "What the bots got done, and what went wrong for them.")
            .figures(over_time.load())
            .figures(over_time.counter_families())
            .appendix("Every counter", tables::counters(result)),
        Section::new("Bandwidth", per_player)
            .table(tables::bandwidth(result))
            .figures(over_time.bandwidth())
            .appendix("Bytes by kind of message", tables::traffic(result)),
        Section::new("Coverage", "Whether the run provoked what it set out to. A probe marks a rare path in the code.")
            .appendix("Minimums", tables::minimums(result))
            .appendix("Probes", tables::probes(result)),
    ];
    sections.retain(|section| !section.is_empty());
    sections
}

/// The whole page.
pub fn page(result: &RunResult) -> String {
    let page = Page { result, sections: sections(result) }.render().expect("writing into a string cannot fail");
    // The template escapes markup. This spells out what would be invisible, or would reverse the text after it.
    page.lines().map(|line| words::printable(line) + "\n").collect()
}
