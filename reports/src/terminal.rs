//! The summary that a run prints. The verdict comes last, where the eye is when the output stops.

use std::collections::BTreeSet;

use anstyle::{AnsiColor, Style};
use simul_kit::Verdict;
use simul_kit::results::{CheckResult, RunResult};

use crate::tables::{self, Table};
use crate::words::{self, count, counted, mark, printable};

/// Lists wrap at this column.
const WIDTH: usize = 110;

const PLAIN: Style = Style::new();
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

/// The summary, with ANSI colours that `anstream` drops where they are not wanted.
pub fn summary(result: &RunResult) -> String {
    let mut screen = Screen::default();
    screen.line(0, &[(BOLD, &result.scenario), (PLAIN, ": "), (PLAIN, &words::setting(result))]);
    screen.paragraph(0, DIM, &result.description);
    screen.table("Faults", &tables::faults(result));
    screen.table("Latency", &tables::latencies(result));
    screen.table("Bandwidth", &tables::bandwidth(result));
    screen.errors(result);
    screen.coverage(result);
    screen.notes(result);
    screen.table("Thresholds", &tables::thresholds(result));
    screen.checks(result);
    result.checks.iter().for_each(|(name, check)| screen.violations(name, check));
    screen.verdict(result);
    screen.0
}

fn colour(verdict: Verdict) -> Style {
    let colour = match verdict {
        Verdict::Pass => AnsiColor::Green,
        Verdict::Fail => AnsiColor::Red,
        Verdict::Inconclusive => AnsiColor::Yellow,
    };
    colour.on_default().bold()
}

fn width(text: &str) -> usize {
    printable(text).chars().count()
}

#[derive(Default)]
struct Screen(String);

impl Screen {
    /// The only way onto the screen, so no text of a scenario or a server can steer the terminal.
    fn line(&mut self, indent: usize, spans: &[(Style, &str)]) {
        self.0 += &" ".repeat(indent);
        for (style, text) in spans {
            self.0 += &format!("{style}{}{style:#}", printable(text));
        }
        self.0.push('\n');
    }

    fn heading(&mut self, title: &str) {
        self.0.push('\n');
        self.line(0, &[(BOLD, title)]);
    }

    fn paragraph(&mut self, indent: usize, style: Style, text: &str) {
        text.lines().for_each(|line| self.line(indent, &[(style, line)]));
    }

    /// Items after a label, wrapped between items.
    fn list(&mut self, indent: usize, label: &str, items: &[String]) {
        let mut lines: Vec<String> = Vec::new();
        for item in items {
            match lines.last_mut() {
                Some(line) if indent + label.len() + width(line) + width(item) + 3 <= WIDTH => {
                    *line += &format!(", {item}");
                }
                full => {
                    full.into_iter().for_each(|line| line.push(','));
                    lines.push(item.clone());
                }
            }
        }
        for (place, line) in lines.iter().enumerate() {
            let label = format!("{:1$}", if place == 0 { label } else { "" }, label.len());
            self.line(indent, &[(DIM, &label), (PLAIN, line)]);
        }
    }

    fn table(&mut self, title: &str, table: &Table) {
        if !table.rows.is_empty() {
            self.heading(title);
            self.rows(table);
        }
    }

    fn rows(&mut self, table: &Table) {
        let Table { columns, rows } = table;
        let headings: Vec<_> = columns.iter().map(|column| column.heading.to_owned()).collect();
        let lines = || rows.iter().map(|row| &row.cells).chain([&headings]);
        let widths: Vec<_> =
            (0..columns.len()).map(|place| lines().map(|cells| width(&cells[place])).fold(0, usize::max)).collect();
        let aligned = |cells: &[String]| {
            let padded = cells.iter().zip(columns.iter()).zip(&widths).map(|((cell, column), room)| {
                let gap = " ".repeat(room - width(cell));
                if column.is_figure { format!("{gap}{cell}") } else { format!("{cell}{gap}") }
            });
            padded.collect::<Vec<_>>().join("  ").trim_end().to_owned()
        };
        self.line(if table.has_verdicts() { 4 } else { 2 }, &[(DIM, &aligned(&headings))]);
        for row in rows {
            match row.verdict {
                Some(verdict) => self.marked(verdict, &[(PLAIN, &aligned(&row.cells))]),
                None => self.line(2, &[(PLAIN, &aligned(&row.cells))]),
            }
        }
    }

    fn marked(&mut self, verdict: Verdict, spans: &[(Style, &str)]) {
        self.line(2, &[&[(colour(verdict), mark(verdict)), (PLAIN, " ")], spans].concat());
    }

    fn errors(&mut self, result: &RunResult) {
        let mut errors = result.counters.clone();
        errors.retain(|name, total| words::is_error(name) && *total > 0);
        if !errors.is_empty() {
            self.heading("Errors");
            self.list(2, "", &words::tally(&errors));
        }
    }

    fn coverage(&mut self, result: &RunResult) {
        if result.minimums.is_empty() && result.probes.is_empty() {
            return;
        }
        self.heading("Coverage");
        let mut missed = tables::minimums(result);
        missed.rows.retain(|row| row.verdict != Some(Verdict::Pass));
        let unreached: Vec<_> =
            result.probes.iter().filter(|probe| *probe.1 == 0).map(|probe| probe.0.clone()).collect();
        let shares = [
            (result.minimums.len(), missed.rows.len(), "minimums met"),
            (result.probes.len(), unreached.len(), "probes reached"),
        ];
        let shares = shares.iter().filter(|(all, ..)| *all > 0);
        self.list(
            2,
            "",
            &shares.map(|(all, short, what)| format!("{} of {all} {what}", all - short)).collect::<Vec<_>>(),
        );
        self.list(2, "not reached: ", &unreached);
        if !missed.rows.is_empty() {
            self.rows(&missed);
        }
    }

    fn notes(&mut self, result: &RunResult) {
        let notes = words::notes(result);
        if !notes.is_empty() {
            self.heading("Notes");
            notes.iter().for_each(|note| self.paragraph(2, PLAIN, note));
        }
    }

    fn checks(&mut self, result: &RunResult) {
        if !result.checks.is_empty() {
            self.heading("Checks");
        }
        for (name, check) in &result.checks {
            self.marked(
                check.verdict,
                &[(BOLD, name), (PLAIN, &format!(": {}, {}", check.verdict, words::findings(check)))],
            );
            self.list(6, "examined: ", &words::tally(&check.clauses));
            self.list(6, "excused:  ", &words::tally(&check.excused));
            check.left_out.iter().for_each(|what| self.line(6, &[(DIM, "left out: "), (PLAIN, what)]));
        }
    }

    /// The events are given for the first violation of each clause, as the rest mostly repeat it.
    fn violations(&mut self, name: &str, check: &CheckResult) {
        if check.evidence.is_empty() {
            return;
        }
        self.heading(&format!("Violations of {name}"));
        let mut clauses = BTreeSet::new();
        for evidence in &check.evidence {
            let place = format!(": {}, {}", evidence.subject, words::occasion(evidence));
            self.marked(Verdict::Fail, &[(BOLD, &evidence.clause), (PLAIN, &place)]);
            self.paragraph(4, PLAIN, &evidence.summary);
            if clauses.insert(&evidence.clause) {
                let lines = evidence.events.iter().cloned().chain(evidence.steps.iter().map(words::step));
                lines.for_each(|line| self.paragraph(6, DIM, &line));
            }
        }
        let shown = check.evidence.len() as u64;
        if check.violations > shown {
            let rest =
                format!("and {} more; the report has the events of the first {shown}", count(check.violations - shown));
            self.line(2, &[(DIM, &rest)]);
        }
    }

    fn verdict(&mut self, result: &RunResult) {
        self.0.push('\n');
        let word = format!("{} {}", mark(result.verdict), result.verdict.to_string().to_uppercase());
        let grounds = match result.verdict {
            Verdict::Pass => words::grounds(result),
            _ => format!("{}:", counted(result.reasons.len() as u64, "reason")),
        };
        self.line(0, &[(colour(result.verdict), &word), (PLAIN, "  "), (PLAIN, &grounds)]);
        result.reasons.iter().for_each(|reason| self.marked(reason.verdict, &[(PLAIN, &reason.detail)]));
        if !result.command.is_empty() {
            self.line(2, &[(DIM, "run it again: "), (PLAIN, &result.command)]);
        }
    }
}
