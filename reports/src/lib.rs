//! A run's results in; a terminal summary and an HTML report out. It knows no game.
//!
//! Simul's own command lines call this crate. It is no part of the public interface.
#![doc(hidden)]
#![expect(clippy::disallowed_methods, reason = "called by the command lines, outside any simulation")]

mod chart;
mod html;
mod tables;
mod terminal;
#[cfg(test)]
mod tests;
mod words;

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use simul_kit::results::RunResult;
pub use terminal::summary;
pub use words::printable;

const RESULT: &str = "result.json";
const REPORT: &str = "report.html";

/// Prints the [`summary`], in colour only where colour is wanted.
pub fn print_summary(result: &RunResult) {
    // A reader that has gone, such as `head`, must not change the exit status.
    _ = anstream::stdout().write_all(summary(result).as_bytes());
}

/// Makes sure before a run that [`save`] can write into `dir`. It removes an earlier run's results, which would be
/// taken for this one's if this one were killed.
pub fn prepare(dir: &Path) -> io::Result<()> {
    fs::create_dir_all(dir)?;
    [RESULT, REPORT].into_iter().try_for_each(|name| {
        fs::write(dir.join(name), "")?;
        fs::remove_file(dir.join(name))
    })
}

/// Writes `result.json` and `report.html` into `dir`, making it if need be.
pub fn save(result: &RunResult, dir: &Path) -> io::Result<()> {
    fs::create_dir_all(dir)?;
    fs::write(dir.join(RESULT), result.to_json())?;
    fs::write(dir.join(REPORT), html::page(result))
}
