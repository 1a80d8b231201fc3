//! The files of a report's folder.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use crate::document::Document;
use crate::forms::{html, markdown, svg};

pub const PLAN: &str = "plan.toml";
pub const RESULT: &str = "result.json";
pub const SWEEP: &str = "sweep.json";
pub const REPORT: &str = "report.html";
const SUMMARY: &str = "summary.md";
pub const JUNIT: &str = "junit.xml";
pub const HLOG: &str = "latency.hlog";
pub const TIMELINE: &str = "timeline.csv";
pub const SEEDS: &str = "seeds.csv";
pub const CHANGES: &str = "changes.csv";
const PLOTS: &str = "plots";
const LONGEST_NAME: usize = 80;

/// Makes sure before the work that its results can be written into `dir`. It removes earlier ones, which would be taken
/// for this work's if it were killed.
pub fn prepare(dir: &Path) -> io::Result<()> {
    fs::create_dir_all(dir)?;
    for name in [RESULT, SWEEP, REPORT, SUMMARY, JUNIT, HLOG, TIMELINE, SEEDS, CHANGES] {
        fs::write(dir.join(name), "")?;
        fs::remove_file(dir.join(name))?;
    }
    remove_plots(&dir.join(PLOTS))
}

/// Only Simul's own: the user may keep other pictures there.
fn remove_plots(plots: &Path) -> io::Result<()> {
    let Ok(entries) = fs::read_dir(plots) else { return Ok(()) };
    for entry in entries {
        let path = entry?.path();
        if path.extension() == Some("svg".as_ref()) && fs::read_to_string(&path).is_ok_and(|text| svg::is_ours(&text)) {
            fs::remove_file(path)?;
        }
    }
    // This fails if any is left.
    _ = fs::remove_dir(plots);
    Ok(())
}

/// Writes the page, the Markdown and each plot.
pub fn write(document: &Document, dir: &Path) -> io::Result<()> {
    fs::write(dir.join(REPORT), html::page(document))?;
    fs::write(dir.join(SUMMARY), markdown::summary(document))?;
    let (plots, mut taken) = (dir.join(PLOTS), BTreeSet::new());
    remove_plots(&plots)?;
    document.figures().try_for_each(|figure| {
        fs::create_dir_all(&plots)?;
        fs::write(plots.join(file_name(&figure.title, &mut taken)), svg::file(figure))
    })
}

fn file_name(title: &str, taken: &mut BTreeSet<String>) -> String {
    let words = title.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut stem = words.collect::<Vec<_>>().join("-").to_lowercase();
    stem.truncate(LONGEST_NAME);
    let stem = if stem.is_empty() { "plot" } else { &stem };
    let mut names = [format!("{stem}.svg")].into_iter().chain((2..).map(|copy| format!("{stem}-{copy}.svg")));
    names.find(|name| taken.insert(name.clone())).expect("there is no end of names")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_title_makes_a_name_of_its_own_inside_the_folder() {
        let mut taken = BTreeSet::new();
        let names = ["Lag: p99", "lag p99", "../../etc/x", "♞", ""].map(|title| file_name(title, &mut taken));
        assert_eq!(names, ["lag-p99.svg", "lag-p99-2.svg", "etc-x.svg", "plot.svg", "plot-2.svg"]);
    }
}
