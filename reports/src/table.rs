//! Tables, as text that every form of report lays out in its own way.

use simul_kit::Verdict;

use crate::words::counted;

pub struct Table {
    pub columns: &'static [Column],
    pub rows: Vec<Row>,
}

pub struct Column {
    pub heading: &'static str,
    pub is_figure: bool,
}

pub struct Row {
    pub verdict: Option<Verdict>,
    pub cells: Vec<String>,
}

pub const fn text(heading: &'static str) -> Column {
    Column { heading, is_figure: false }
}

pub const fn figure(heading: &'static str) -> Column {
    Column { heading, is_figure: true }
}

pub fn table<const N: usize>(
    columns: &'static [Column; N],
    rows: impl IntoIterator<Item = (Option<Verdict>, [String; N])>,
) -> Table {
    Table { columns, rows: rows.into_iter().map(|(verdict, cells)| Row { verdict, cells: cells.into() }).collect() }
}

impl Row {
    pub fn is_trouble(&self) -> bool {
        self.verdict.is_some_and(|verdict| verdict != Verdict::Pass)
    }
}

impl Table {
    pub fn has_verdicts(&self) -> bool {
        self.rows.iter().any(|row| row.verdict.is_some())
    }

    /// The first column of text.
    pub fn naming_column(&self) -> usize {
        self.columns.iter().position(|column| !column.is_figure).unwrap_or(0)
    }

    /// The first `most` rows, and as many again of the later ones that did not pass, with a line about the rest.
    pub fn first(&self, most: usize) -> (Vec<&Row>, Option<String>) {
        let trouble = self.rows.iter().skip(most).filter(|row| row.is_trouble()).take(most);
        let rows: Vec<_> = self.rows.iter().take(most).chain(trouble).collect();
        let rest = (self.rows.len() - rows.len()) as u64;
        (rows, (rest > 0).then(|| format!("and {}", counted(rest, "more row"))))
    }
}
