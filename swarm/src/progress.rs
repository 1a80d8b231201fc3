//! What a run shows on standard error as it goes: a bar on a terminal, and plain lines elsewhere.

use std::io::{self, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use simul_kit::Time;
use simul_kit::harness::Platform;
use simul_reports::printable;

use crate::station::Watch;

/// Plain lines come about this many times in a run, within [`LINE_PERIODS`].
const LINES: u32 = 20;
const LINE_PERIODS: (Duration, Duration) = (Duration::from_secs(2), Duration::from_secs(60));

pub struct Progress {
    /// Hidden unless there is a terminal.
    bar: ProgressBar,
    duration: Duration,
    next_line: Time,
}

impl Progress {
    pub fn new(duration: Duration) -> Progress {
        let style = ProgressStyle::with_template("{bar:24} {wide_msg}").expect("the template is well formed");
        let bar = ProgressBar::new(duration.as_millis() as u64).with_style(style).with_finish(ProgressFinish::AndClear);
        Progress { bar, duration, next_line: Time::ZERO + LINE_PERIODS.0 }
    }

    pub fn say(&self, line: &str) {
        // Unlike `eprintln!` this survives a closed log, but the test runner cannot capture it.
        if !cfg!(test) {
            self.bar.suspend(|| _ = writeln!(io::stderr(), "{}", printable(line)));
        }
    }

    pub fn show(&mut self, watch: &Watch, playing: usize) {
        let (now, history) = (watch.real.now(), &watch.history);
        let status = format!(
            "{:.0}/{} s: {} bots answered, {playing} not finished, {} connections, {} messages, {} violations",
            now.as_secs_f64(),
            self.duration.as_secs_f64(),
            watch.bots_answered(),
            history.gauge("connections"),
            history.counter("messages"),
            history.violations(),
        );
        if !self.bar.is_hidden() {
            self.bar.set_position(now.as_millis());
            self.bar.set_message(status);
        } else if now >= self.next_line {
            self.next_line = now + (self.duration / LINES).clamp(LINE_PERIODS.0, LINE_PERIODS.1);
            self.say(&status);
        }
    }
}
