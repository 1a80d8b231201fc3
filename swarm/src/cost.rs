//! What the traffic of a load would come to in a month.

use std::time::Duration;

use simul_kit::results::{Cost, RunResult};

const MONTH_S: f64 = 30.0 * 24.0 * 3600.0;
/// An interval closes a little after it is due.
const SLACK_S: f64 = 0.1;

/// From the bytes that the servers sent between the ramp and the end of the load. None if they sent nothing.
pub fn project(result: &RunResult, ramp: Duration, price_per_gb: Option<f64>) -> Option<Cost> {
    let (ends, bytes) = (&result.timeline.ends_s, result.timeline.counters.get("bytes_in")?);
    let total = bytes.iter().sum::<u64>() as f64;
    let starts = std::iter::once(&0.0).chain(ends);
    let (steady_s, steady_bytes) = (starts.zip(ends).zip(bytes))
        .filter(|((start, end), _)| **start >= ramp.as_secs_f64() && **end <= result.duration_s + SLACK_S)
        .fold((0.0, 0.0), |(seconds, sum), ((start, end), bytes)| (seconds + end - start, sum + *bytes as f64));
    let rate = if steady_s >= 0.5 { steady_bytes / steady_s } else { total / ends.last()? };
    // The timeline counts bytes inside TLS, and the bill counts them outside.
    let on_the_wire = result.by_target.iter().map(|target| target.bytes_in).sum::<u64>() as f64;
    (total > 0.0).then(|| priced(rate * on_the_wire / total * MONTH_S / 1e9, price_per_gb))
}

pub fn priced(gb_per_month: f64, price_per_gb: Option<f64>) -> Cost {
    Cost { gb_per_month, price_per_gb, per_month: price_per_gb.map(|price| price * gb_per_month) }
}

#[cfg(test)]
mod tests {
    use simul_kit::results::TargetResult;

    use super::*;

    #[test]
    fn a_month_is_projected_from_the_steady_load_with_the_overhead_of_tls() {
        let mut result = RunResult { duration_s: 3.0, ..RunResult::default() };
        result.timeline.ends_s = vec![1.0, 2.0, 3.0, 4.0];
        result.timeline.counters.insert("bytes_in".into(), vec![400_000, 1_000_000, 1_000_000, 100_000]);
        result.by_target = vec![TargetResult { bytes_in: 3_750_000, ..TargetResult::default() }];
        let cost = project(&result, Duration::from_secs(1), Some(0.5)).unwrap();
        assert_eq!((cost.gb_per_month, cost.per_month), (3888.0, Some(1944.0)));
    }
}
