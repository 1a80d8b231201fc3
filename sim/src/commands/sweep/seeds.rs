//! Which seeds a sweep runs.

use std::ops::Range;

use simul_kit::Shard;
use simul_kit::harness::parse_seed;

/// Far more than a cluster runs in a night.
pub(super) const MOST_SEEDS: u64 = 10_000_000;

/// Reads `A..B`, which leaves out `B`.
pub(super) fn parse_range(text: &str) -> Result<Range<u64>, String> {
    let (first, end) = text.split_once("..").ok_or("expected A..B, such as 0..100")?;
    let range = parse_seed(first)?..parse_seed(end)?;
    match range.end.saturating_sub(range.start) {
        0 => Err("expected A below B: the range leaves out B, so this one is empty".into()),
        1..=MOST_SEEDS => Ok(range),
        _ => Err(format!("expected at most {MOST_SEEDS} seeds")),
    }
}

/// Every `count`th seed, so that shards are even whatever the range.
pub(super) fn of_shard(share: Shard, seeds: Range<u64>) -> impl Iterator<Item = u64> + Clone {
    seeds.skip(share.index as usize).step_by(share.count as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_share_a_range_without_gaps_or_repeats() {
        let shard =
            |index| of_shard(format!("{index}/3").parse().unwrap(), parse_range("5..12").unwrap()).collect::<Vec<_>>();
        assert_eq!([0, 1, 2].map(shard), [vec![5, 8, 11], vec![6, 9], vec![7, 10]]);
    }

    #[test]
    fn empty_ranges_and_impossible_shards_are_refused() {
        for range in ["3..3", "4..2", "7", "-1..2", "0..99999999999"] {
            assert!(parse_range(range).is_err(), "{range}");
        }
        for shard in ["3/3", "0/0", "1", "a/b"] {
            assert!(shard.parse::<Shard>().is_err(), "{shard}");
        }
    }
}
