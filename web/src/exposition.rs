//! A server's own figures, in Prometheus's text format.

use std::fmt::{Display, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// How often something happened and how long it took in all. Adding to it takes no lock.
#[derive(Debug, Default)]
pub struct Timings {
    count: AtomicU64,
    nanos: AtomicU64,
}

impl Timings {
    /// Adds one occurrence.
    pub fn add(&self, took: Duration) {
        self.nanos.fetch_add(took.as_nanos() as u64, Relaxed);
        self.count.fetch_add(1, Relaxed);
    }
}

/// The page at `/metrics`. Names and help texts are the program's own, so nothing is escaped.
#[derive(Debug, Default)]
pub struct Exposition(String);

impl Exposition {
    /// The `Content-Type` of the page.
    pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

    fn family(&mut self, name: &str, help: &str, kind: &str, samples: &[(&str, &dyn Display)]) {
        // Writing to a string cannot fail.
        _ = writeln!(self.0, "# HELP {name} {help}\n# TYPE {name} {kind}");
        for (suffix, value) in samples {
            _ = writeln!(self.0, "{name}{suffix} {value}");
        }
    }

    /// A number that rises and falls.
    pub fn gauge(&mut self, name: &str, help: &str, value: impl Display) {
        self.family(name, help, "gauge", &[("", &value)]);
    }

    /// A number that only rises. Its name ends in `_total`.
    pub fn counter(&mut self, name: &str, help: &str, value: impl Display) {
        self.family(name, help, "counter", &[("", &value)]);
    }

    /// A summary without quantiles. Its name ends in `_seconds`.
    pub fn timings(&mut self, name: &str, help: &str, timings: &Timings) {
        let seconds = Duration::from_nanos(timings.nanos.load(Relaxed)).as_secs_f64();
        self.family(name, help, "summary", &[("_sum", &seconds), ("_count", &timings.count.load(Relaxed))]);
    }

    /// The text.
    pub fn finish(self) -> String {
        self.0
    }
}
