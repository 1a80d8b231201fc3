//! What a run shows on standard error as it goes: a live view on a terminal, and plain lines elsewhere.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use simul_kit::Time;
use simul_kit::harness::Platform;
use simul_kit::results::{RunResult, Spread};
use simul_reports::printable;

use crate::output::say;
use crate::watch::Watch;

/// Plain lines come about this many times in a run, within [`LINE_PERIODS`].
const LINES: u32 = 20;
const LINE_PERIODS: (Duration, Duration) = (Duration::from_secs(2), Duration::from_secs(60));
/// The latencies that fit the live view, and a plain line.
const MOST_ROWS: usize = 12;
const MOST_IN_A_LINE: usize = 4;

pub struct Progress {
    /// Hidden unless there is a terminal.
    bar: ProgressBar,
    duration: Duration,
    next_line: Time,
}

impl Progress {
    pub fn new(duration: Duration) -> Progress {
        let style = ProgressStyle::with_template("{bar:24} {msg}").expect("the template is well formed");
        let bar = ProgressBar::new(duration.as_millis() as u64).with_style(style).with_finish(ProgressFinish::AndClear);
        Progress { bar, duration, next_line: Time::ZERO + LINE_PERIODS.0 }
    }

    pub fn say(&self, line: &str) {
        self.bar.suspend(|| say(line));
    }

    pub fn show(&mut self, watch: &Watch, so_far: &RunResult, violations: u64) {
        let now = watch.real.now();
        let clock = format!("{:.0}/{} s", now.as_secs_f64(), self.duration.as_secs_f64());
        let status = format!(
            "{} bots answered, {} connections, {} messages, {} errors, {violations} violations",
            watch.bots_answered(),
            watch.history.gauge("connections"),
            so_far.count("messages").unwrap_or(0),
            so_far.count("errors").unwrap_or(0),
        );
        let latencies = so_far.timeline.latency_ms.iter();
        let mut recent: Vec<(_, Spread)> =
            latencies.filter_map(|(name, last)| Some((name, (*last.first()?)?))).collect();
        if !self.bar.is_hidden() {
            let heading =
                format!("{:<32} {:>8} {:>9} {:>9} {:>9}", "last interval, ms", "samples", "p50", "p99", "max");
            let rows = recent.iter().take(MOST_ROWS).map(|(name, Spread { count, p50, p99, max })| {
                format!("{:<32.32} {count:>8} {p50:>9.1} {p99:>9.1} {max:>9.1}", printable(name))
            });
            self.bar.set_position(now.as_millis());
            self.bar.set_message([clock, status, heading].into_iter().chain(rows).collect::<Vec<_>>().join("\n"));
        } else if now >= self.next_line {
            self.next_line += (self.duration / LINES).clamp(LINE_PERIODS.0, LINE_PERIODS.1);
            recent.sort_by_key(|(_, spread)| std::cmp::Reverse(spread.count));
            let tails = recent.iter().take(MOST_IN_A_LINE).map(|(name, it)| format!("; {name} p99 {:.1} ms", it.p99));
            self.say(&format!("{clock}: {status}{}", tails.collect::<String>()));
        }
    }
}
