//! A queue in order of time, and of arrival where times are equal.
//!
//! A large run has tens of thousands of timers and segments waiting, and a heap or a tree of them misses the cache at
//! every level. So does a list for each tick, when there are thousands. Here only the nearest ticks have a list each, and
//! later ones share one for each *span* of ticks, so that few lists are written at a time.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use simul_kit::Time;

const SPAN_TICKS: u64 = 128;

pub(crate) struct Calendar<T> {
    /// The latest tick that has come.
    today: u64,
    /// What is due by then, in order.
    due: VecDeque<(Time, T)>,
    /// By tick, for the rest of today's span.
    soon: Vec<Vec<(Time, T)>>,
    /// By span.
    later: FxHashMap<u64, Vec<(Time, T)>>,
    length: usize,
}

impl<T> Default for Calendar<T> {
    fn default() -> Self {
        let soon = (0..SPAN_TICKS).map(|_| Vec::new()).collect();
        Calendar { today: 0, due: VecDeque::new(), soon, later: FxHashMap::default(), length: 0 }
    }
}

fn tick_of(at: Time) -> u64 {
    at.as_micros().div_ceil(1000)
}

impl<T> Calendar<T> {
    pub(crate) fn len(&self) -> usize {
        self.length
    }

    pub(crate) fn push(&mut self, at: Time, item: T) {
        self.length += 1;
        let tick = tick_of(at);
        if tick <= self.today {
            self.due.insert(self.due.partition_point(|(other, _)| *other <= at), (at, item));
        } else if tick / SPAN_TICKS == self.today / SPAN_TICKS {
            self.list_of(tick).push((at, item));
        } else {
            self.later.entry(tick / SPAN_TICKS).or_default().push((at, item));
        }
    }

    fn list_of(&mut self, tick: u64) -> &mut Vec<(Time, T)> {
        &mut self.soon[(tick % SPAN_TICKS) as usize]
    }

    /// The earliest item that is due at the tick `now`.
    pub(crate) fn pop(&mut self, now: Time) -> Option<(Time, T)> {
        while self.today < now.as_millis() {
            self.today += 1;
            if self.today.is_multiple_of(SPAN_TICKS) {
                let items = self.later.remove(&(self.today / SPAN_TICKS)).unwrap_or_default();
                items.into_iter().for_each(|(at, item)| self.list_of(tick_of(at)).push((at, item)));
            }
            let items = &mut self.soon[(self.today % SPAN_TICKS) as usize];
            items.sort_by_key(|(at, _)| *at);
            self.due.extend(items.drain(..));
        }
        self.due.pop_front().inspect(|_| self.length -= 1)
    }

    /// Forgets those of the far future that are not to be kept.
    pub(crate) fn weed(&mut self, keeps: impl Fn(&T) -> bool) {
        self.later.retain(|_, items| {
            self.length -= items.extract_if(.., |(_, item)| !keeps(item)).count();
            items.shrink_to_fit();
            !items.is_empty()
        });
    }

    /// Empties it, in order.
    pub(crate) fn take_all(&mut self) -> Vec<(Time, T)> {
        let soon = self.soon.iter_mut().flat_map(|items| items.drain(..));
        let later = self.later.drain().flat_map(|(_, items)| items);
        let mut all: Vec<_> = self.due.drain(..).chain(soon).chain(later).collect();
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
            let step_us = if random.random() { 250 } else { 10_000 };
            let at = Time::from_micros((now.as_micros() + random.random_range(0..40) * step_us).saturating_sub(2000));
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
        calendar.weed(|number| number % 2 == 0);
        let length = calendar.len();
        let kept = calendar.take_all();
        assert!(length == kept.len() && length < model.len());
        model.retain(|item| item.1 % 2 == 0 || kept.contains(item));
        assert_eq!(kept, model);
    }
}
