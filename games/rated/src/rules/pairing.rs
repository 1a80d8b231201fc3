//! Who plays whom.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::protocol::{PlayerId, TicketId, TimeControl};

/// How long two players who have just met must both have waited to meet again.
const REPEAT_AFTER_MS: u64 = 10_000;

/// The players who can be paired with each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pool {
    pub time_control: TimeControl,
    pub rated: bool,
}

/// A ticket in a queue.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seeker {
    pub ticket: TicketId,
    pub player: PlayerId,
    pub pool: Pool,
    pub rating: f64,
    pub waited_ms: u64,
    pub last_opponent: Option<PlayerId>,
}

impl Seeker {
    fn window(&self) -> f64 {
        (50 + 25 * (self.waited_ms / 2000)).min(400) as f64
    }

    fn accepts(&self, other: &Self) -> bool {
        let just_met =
            self.last_opponent == Some(other.player) && self.waited_ms.min(other.waited_ms) < REPEAT_AFTER_MS;
        self.player != other.player && !just_met && (self.rating - other.rating).abs() <= self.window()
    }
}

/// Gives each seeker, longest wait first, the nearest rating in their pool among those who accept each other.
pub fn pair(mut seekers: Vec<Seeker>) -> Vec<[TicketId; 2]> {
    seekers.sort_by(|a, b| a.pool.cmp(&b.pool).then(a.rating.total_cmp(&b.rating)).then(a.ticket.cmp(&b.ticket)));
    let mut by_wait: Vec<usize> = (0..seekers.len()).collect();
    by_wait.sort_by_key(|&index| std::cmp::Reverse(seekers[index].waited_ms));
    let mut free: BTreeSet<usize> = (0..seekers.len()).collect();
    let mut pairs = Vec::new();
    for index in by_wait {
        // Acceptance is mutual, so a seeker who finds nobody will not be found either.
        if !free.remove(&index) {
            continue;
        }
        let seeker = &seekers[index];
        let gap = |other: usize| (seekers[other].rating - seeker.rating).abs();
        let in_reach = |&&other: &&usize| seekers[other].pool == seeker.pool && gap(other) <= seeker.window();
        let willing = |&&other: &&usize| seeker.accepts(&seekers[other]) && seekers[other].accepts(seeker);
        let below = free.range(..index).rev().take_while(in_reach).find(willing);
        let above = free.range(index..).take_while(in_reach).find(willing);
        if let Some(&nearest) = below.into_iter().chain(above).min_by(|&&a, &&b| gap(a).total_cmp(&gap(b))) {
            free.remove(&nearest);
            pairs.push([seeker.ticket, seekers[nearest].ticket]);
        }
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seeker(id: u64, rating: f64, waited_ms: u64) -> Seeker {
        let pool = Pool { time_control: "3+2".parse().unwrap(), rated: true };
        Seeker { ticket: TicketId(id), player: PlayerId(id), pool, rating, waited_ms, last_opponent: None }
    }

    fn paired(seekers: &[Seeker]) -> Vec<[u64; 2]> {
        pair(seekers.to_vec()).into_iter().map(|pair| pair.map(|ticket| ticket.0)).collect()
    }

    #[test]
    fn both_windows_must_hold_the_gap() {
        for (gap, waits, pairs) in [
            (50.0, [0, 0], 1),
            (51.0, [1999, 1999], 0),
            (75.0, [2000, 2000], 1),
            (75.0, [60_000, 1999], 0),
            (400.0, [28_000, 28_000], 1),
            (401.0, [99_000, 99_000], 0),
        ] {
            let seekers = [seeker(1, 1500.0, waits[0]), seeker(2, 1500.0 + gap, waits[1])];
            assert_eq!(paired(&seekers).len(), pairs, "gap {gap} after {waits:?}");
        }
    }

    #[test]
    fn the_longest_wait_gets_the_nearest_rating() {
        let seekers = [seeker(1, 1470.0, 0), seeker(2, 1500.0, 900), seeker(3, 1520.0, 0), seeker(4, 1521.0, 0)];
        assert_eq!(paired(&seekers), [[2, 3]]);
    }

    #[test]
    fn pools_do_not_mix_and_nobody_meets_themselves() {
        let first = seeker(1, 1500.0, 0);
        let casual = Seeker { pool: Pool { rated: false, ..first.pool }, ..seeker(2, 1500.0, 0) };
        assert!(paired(&[first, casual, Seeker { ticket: TicketId(3), ..first }]).is_empty());
    }

    #[test]
    fn the_last_opponent_is_a_last_resort() {
        let again = |waited_ms| Seeker { last_opponent: Some(PlayerId(2)), ..seeker(1, 1500.0, waited_ms) };
        assert_eq!(paired(&[again(500), seeker(2, 1500.0, 0), seeker(3, 1540.0, 0)]), [[1, 3]]);
        assert!(paired(&[again(20_000), seeker(2, 1500.0, 9999)]).is_empty());
        assert_eq!(paired(&[again(20_000), seeker(2, 1500.0, 10_000)]), [[1, 2]]);
    }
}
