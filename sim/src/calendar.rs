//! A queue in order of time, and of arrival where times are equal.
//!
//! A large run has tens of thousands of timers and segments waiting, and a heap or a tree of them misses the cache at
//! every level. Time moves a tick at a time, so a list for each tick is enough.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use simul_kit::Time;

pub(crate) struct Calendar<T> {
    /// The latest tick that has come.
    today: u64,
    /// What is due by then, in order.
    due: VecDeque<(Time, T)>,
    later: FxHashMap<u64, Vec<(Time, T)>>,
    length: usize,
}

impl<T> Default for Calendar<T> {
    fn default() -> Self {
        Calendar { today: 0, due: VecDeque::new(), later: FxHashMap::default(), length: 0 }
    }
}

impl<T> Calendar<T> {
    pub(crate) fn len(&self) -> usize {
        self.length
    }

    pub(crate) fn push(&mut self, at: Time, item: T) {
        self.length += 1;
        let tick = at.as_micros().div_ceil(1000);
        if tick > self.today {
            self.later.entry(tick).or_default().push((at, item));
        } else {
            self.due.insert(self.due.partition_point(|(other, _)| *other <= at), (at, item));
        }
    }

    /// The earliest item that is due at the tick `now`.
    pub(crate) fn pop(&mut self, now: Time) -> Option<(Time, T)> {
        while self.today < now.as_millis() {
            self.today += 1;
            if let Some(mut items) = self.later.remove(&self.today) {
                items.sort_by_key(|(at, _)| *at);
                self.due.extend(items);
            }
        }
        self.due.pop_front().inspect(|_| self.length -= 1)
    }

    /// Empties it, in order.
    pub(crate) fn take_all(&mut self) -> Vec<(Time, T)> {
        let mut all: Vec<_> = self.due.drain(..).chain(self.later.drain().flat_map(|(_, items)| items)).collect();
        all.sort_by_key(|(at, _)| *at);
        self.length = 0;
        all
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;

    #[test]
    fn it_gives_what_a_sorted_list_would() {
        let (mut random, mut calendar, mut model) =
            (simul_kit::random_stream(0, "calendar"), Calendar::default(), vec![]);
        for (number, now) in (0..5000).map(|number| (number, Time::from_millis(number / 7 * 2))) {
            let at = Time::from_micros((now.as_micros() + random.random_range(0..40) * 250).saturating_sub(2000));
            calendar.push(at, number);
            model.push((at, number));
            model.sort();
            for _ in 0..random.random_range(0..3) {
                assert_eq!(
                    calendar.pop(now),
                    model.first().is_some_and(|first| first.0 <= now).then(|| model.remove(0))
                );
            }
            assert_eq!(calendar.len(), model.len());
        }
        assert!(!model.is_empty());
        assert_eq!(calendar.take_all(), model);
    }
}
