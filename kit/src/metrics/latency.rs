//! One latency's histograms: the whole run's, and the current interval's.

use std::time::Duration;

use hdrhistogram::Histogram;

use crate::results::{Latency, Spread};
use crate::time::micros;

pub(super) struct Histograms {
    whole: Histogram<u64>,
    interval: Histogram<u64>,
    /// A histogram gives the edge of a bucket. These are exact.
    extremes: (u64, u64),
    interval_max: u64,
    pub(super) intervals: Vec<Option<Spread>>,
}

impl Default for Histograms {
    fn default() -> Histograms {
        let histogram = || Histogram::new(3).expect("three significant digits are allowed");
        Histograms {
            whole: histogram(),
            interval: histogram(),
            extremes: (u64::MAX, 0),
            interval_max: 0,
            intervals: Vec::new(),
        }
    }
}

fn millis(micros: u64) -> f64 {
    micros as f64 / 1000.0
}

impl Histograms {
    pub(super) fn add(&mut self, sample: Duration) {
        let sample = micros(sample).min(u64::MAX / 4);
        for histogram in [&mut self.whole, &mut self.interval] {
            histogram.record(sample).expect("the histogram grows to fit");
        }
        self.extremes = (self.extremes.0.min(sample), self.extremes.1.max(sample));
        self.interval_max = self.interval_max.max(sample);
    }

    pub(super) fn close_interval(&mut self, index: usize) {
        let at = |quantile| millis(self.interval.value_at_quantile(quantile).min(self.interval_max));
        let spread = Spread { count: self.interval.len(), p50: at(0.5), p99: at(0.99), max: at(1.0) };
        self.intervals.resize(index, None);
        self.intervals.push((spread.count > 0).then_some(spread));
        self.interval.reset();
        self.interval_max = 0;
    }

    pub(super) fn summary(&self) -> Latency {
        let (min, max) = self.extremes;
        let at = |quantile| millis(self.whole.value_at_quantile(quantile).min(max));
        // Eight points for each further nine, as far as there are samples to tell them apart.
        let tails = (0..).map(|step| 0.1_f64.powf(f64::from(step) / 8.0));
        let quantiles = tails.take_while(|tail| tail * self.whole.len() as f64 >= 1.0).map(|tail| 1.0 - tail);
        Latency {
            count: self.whole.len(),
            min: millis(min),
            mean: (self.whole.mean().round() / 1000.0).clamp(millis(min), millis(max)),
            p50: at(0.5),
            p90: at(0.9),
            p99: at(0.99),
            p999: at(0.999),
            max: millis(max),
            curve: quantiles.chain([1.0]).map(|quantile| (quantile, at(quantile))).collect(),
        }
    }
}
