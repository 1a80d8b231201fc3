//! How long people think, fitted to 62,000 timed moves of 999 Lichess games.

use std::time::Duration;

use rand::Rng;
use rand_distr::StandardNormal;

/// Think times at one time control: a share of premoves, and a log-normal distribution for the rest.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pace {
    /// The starting time plus forty increments, in seconds.
    budget: f64,
    median_s: f64,
    sigma: f64,
    /// A third of the moves that took "0 s" by clocks that show whole seconds.
    premoves: f64,
}

/// 1+0, 2+1, 3+0, 3+2, 5+0, 5+3 and 10+0.
const FITTED: [Pace; 7] = [
    Pace { budget: 60.0, median_s: 1.12, sigma: 0.85, premoves: 0.078 },
    Pace { budget: 160.0, median_s: 2.15, sigma: 1.0, premoves: 0.032 },
    Pace { budget: 180.0, median_s: 2.2, sigma: 1.02, premoves: 0.035 },
    Pace { budget: 260.0, median_s: 3.15, sigma: 1.03, premoves: 0.016 },
    Pace { budget: 300.0, median_s: 3.2, sigma: 1.04, premoves: 0.014 },
    Pace { budget: 420.0, median_s: 5.2, sigma: 1.02, premoves: 0.008 },
    Pace { budget: 600.0, median_s: 4.9, sigma: 1.01, premoves: 0.007 },
];

/// The seconds that a player has for forty moves.
pub(super) fn budget((base, increment): (Duration, Duration)) -> f64 {
    (base + increment * 40).as_secs_f64().max(1.0)
}

impl Pace {
    /// The nearest fitted pace, stretched to the time control.
    pub(super) fn of(control: (Duration, Duration)) -> Self {
        let budget = budget(control);
        let distance = |pace: &Pace| (pace.budget / budget).ln().abs();
        let nearest = FITTED.into_iter().fold(FITTED[0], |a, b| if distance(&b) < distance(&a) { b } else { a });
        Self { budget, median_s: nearest.median_s * budget / nearest.budget, ..nearest }
    }

    /// Zero is a premove.
    pub(super) fn draw(&self, rng: &mut impl Rng) -> Duration {
        if rng.random_bool(self.premoves) {
            return Duration::ZERO;
        }
        Duration::from_secs_f64(self.median_s * (self.sigma * rng.sample::<f64, _>(StandardNormal)).exp())
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn think_times_match_the_measured_median_tail_and_mean() {
        let measured = [
            (60, 0, [1.0, 3.0, 8.0, 1.5]),
            (120, 1, [2.0, 8.0, 19.0, 3.4]),
            (180, 0, [2.0, 8.0, 22.0, 3.6]),
            (180, 2, [3.0, 12.0, 32.0, 5.3]),
            (300, 0, [3.0, 12.0, 33.0, 5.5]),
            (300, 3, [5.0, 20.0, 50.0, 8.7]),
            (600, 0, [5.0, 19.0, 49.0, 8.1]),
        ];
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for (base, increment, expected) in measured {
            let pace = Pace::of((Duration::from_secs(base), Duration::from_secs(increment)));
            let mut drawn: Vec<f64> = (0..50_000).map(|_| pace.draw(&mut rng).as_secs_f64()).collect();
            drawn.sort_by(f64::total_cmp);
            let got = [drawn[25_000], drawn[45_000], drawn[49_500], drawn.iter().sum::<f64>() / 50_000.0];
            let close = got.iter().zip(expected).all(|(got, expected)| (got / expected - 1.0).abs() < 0.16);
            assert!(close, "{base}+{increment}: {got:?} against {expected:?}");
        }
    }
}
