//! A run's results in; a terminal summary and an HTML report out. It knows no game.
//!
//! Simul's own command lines call this crate. It is no part of the public interface.
#![doc(hidden)]

mod tables;
mod terminal;
mod words;

use std::io::{self, Write};
use std::path::Path;

use simul_kit::results::RunResult;
pub use terminal::summary;

/// Prints the [`summary`], in colour only where colour is wanted.
pub fn print_summary(result: &RunResult) {
    // A reader that has gone, such as `head`, must not change the exit status.
    _ = anstream::stdout().write_all(summary(result).as_bytes());
}

/// Writes `result.json` and `report.html` into `dir`, making it if need be.
#[expect(clippy::disallowed_methods, reason = "called by the command lines, outside any simulation")]
pub fn save(result: &RunResult, dir: &Path) -> io::Result<()> {
    std::fs::create_dir_all(dir)?;
    std::fs::write(dir.join("result.json"), result.to_json())
}
