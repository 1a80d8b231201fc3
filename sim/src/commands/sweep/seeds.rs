//! Which seeds a sweep runs.

use std::ops::Range;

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

/// One of several machines' shares of a sweep.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shard {
    pub(super) index: u64,
    pub(super) count: u64,
}

impl Shard {
    pub(super) fn parse(text: &str) -> Result<Shard, String> {
        let parts = text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
        let shard = parts.map(|(index, count)| Shard { index, count }).filter(|shard| shard.index < shard.count);
        shard.ok_or_else(|| "expected I/N with I from 0 to N-1, such as 0/4".into())
    }

    /// Every `count`th seed, so that shards are even whatever the range.
    pub(super) fn of(self, seeds: Range<u64>) -> impl Iterator<Item = u64> + Clone {
        seeds.skip(self.index as usize).step_by(self.count as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_share_a_range_without_gaps_or_repeats() {
        let shard = |text| Shard::parse(text).unwrap().of(parse_range("5..12").unwrap()).collect::<Vec<_>>();
        assert_eq!([shard("0/3"), shard("1/3"), shard("2/3")], [vec![5, 8, 11], vec![6, 9], vec![7, 10]]);
    }

    #[test]
    fn empty_ranges_and_impossible_shards_are_refused() {
        for range in ["3..3", "4..2", "7", "-1..2", "0..99999999999"] {
            assert!(parse_range(range).is_err(), "{range}");
        }
        for shard in ["3/3", "0/0", "1", "a/b"] {
            assert!(Shard::parse(shard).is_err(), "{shard}");
        }
    }
}
