//! Spots move times that are too even for a human.

use serde::{Deserialize, Serialize};

use super::game::Game;
use crate::protocol::{Color, PlayerId};

const FEWEST_MOVES: usize = 15;
/// Premoves are all equally quick, and prove nothing.
const LEAST_MEAN_MS: f64 = 500.0;
/// People's move times vary by about as much as their mean.
const MOST_VARIATION: f64 = 0.1;

/// A player whose game deserves a look.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suspect {
    pub player: PlayerId,
    pub mean_ms: f64,
    pub deviation_ms: f64,
}

/// The players of `game` who deserve a look.
pub fn suspects(game: &Game) -> impl Iterator<Item = Suspect> {
    [Color::White, Color::Black].into_iter().filter_map(|side| {
        let timed = game.moves().skip(2).filter(|moved| moved.by == side);
        let times: Vec<f64> = timed.map(|moved| moved.charged_ms.into()).collect();
        let (mean_ms, deviation_ms) = too_even(&times)?;
        Some(Suspect { player: game.setup.player(side), mean_ms, deviation_ms })
    })
}

fn too_even(times_ms: &[f64]) -> Option<(f64, f64)> {
    let count = times_ms.len() as f64;
    let mean = times_ms.iter().sum::<f64>() / count;
    let deviation = (times_ms.iter().map(|time| (time - mean).powi(2)).sum::<f64>() / count).sqrt();
    (times_ms.len() >= FEWEST_MOVES && mean >= LEAST_MEAN_MS && deviation < MOST_VARIATION * mean)
        .then_some((mean, deviation))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_many_slow_even_moves_are_suspect() {
        assert_eq!(too_even(&[1950.0, 2050.0].repeat(8)), Some((2000.0, 50.0)));
        assert_eq!(too_even(&[1950.0, 2050.0].repeat(7)), None);
        assert_eq!(too_even(&[1500.0, 2500.0].repeat(8)), None);
        assert_eq!(too_even(&[20.0; 40]), None);
        assert_eq!(too_even(&[]), None);
    }
}
