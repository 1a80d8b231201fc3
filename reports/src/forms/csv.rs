//! CSV that a spreadsheet opens without running anything.

use crate::words::printable;

pub enum Cell {
    Text(String),
    Number(Option<f64>),
}

impl Cell {
    pub fn text(text: impl ToString) -> Cell {
        Cell::Text(text.to_string())
    }

    fn written(self) -> String {
        match self {
            Cell::Number(number) => number.map_or(String::new(), |number| number.to_string()),
            // A spreadsheet would take it for a formula.
            Cell::Text(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => format!("'{}", printable(&text)),
            Cell::Text(text) => printable(&text),
        }
    }
}

/// Every row has a cell for each heading.
pub fn sheet(headings: impl IntoIterator<Item: ToString>, rows: impl IntoIterator<Item = Vec<Cell>>) -> Vec<u8> {
    // Quoted, text stays in its cell also where a spreadsheet splits lines at semicolons.
    let mut writer = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
    for row in [headings.into_iter().map(Cell::text).collect()].into_iter().chain(rows) {
        writer.write_record(row.into_iter().map(Cell::written)).expect("the rows are equally long");
    }
    writer.into_inner().expect("writing into memory cannot fail")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_and_separators_stay_text_and_numbers_stay_numbers() {
        let row = vec![Cell::text(" =1+1"), Cell::text("a,\"b\"\n;@c"), Cell::Number(Some(-2.5))];
        let written = String::from_utf8(sheet(["+x", "y", "z"], [row])).unwrap();
        assert_eq!(written, "\"'+x\",\"y\",\"z\"\n\"' =1+1\",\"a,\"\"b\"\"\\n;@c\",-2.5\n");
    }
}
