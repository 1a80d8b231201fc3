//! Events that wait for the checks, so that the threads which record them do not wait for each other.
//!
//! Each thread adds to a list of its own. About once a millisecond a thread that finds the checks free shows them every
//! list, in the order in which the events were recorded.

use std::any::{Any, TypeId};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use simul_host::internals::PerThread;
use simul_host::{Actor, BotId, Time};

/// Short, as a violation quotes a transcript that soon forgets.
const SHOWN_EVERY: Duration = Duration::from_millis(1);
/// A thread with so many waits for the checks.
const MOST_FOR_A_THREAD: usize = 4096;

/// A type of event that may wait, and how to copy one.
#[derive(Clone, Copy)]
pub struct Batched {
    event_type: TypeId,
    copy: fn(&dyn Any) -> Option<Box<dyn Any + Send>>,
}

impl Batched {
    /// For events of the type `E`.
    pub fn of<E: Any + Clone + Send>() -> Batched {
        Batched { event_type: TypeId::of::<E>(), copy: |event| Some(Box::new(event.downcast_ref::<E>()?.clone())) }
    }
}

pub(crate) enum News {
    Event(Actor, Box<dyn Any + Send>),
    /// A bot's link is in trouble until then.
    Disturbance(BotId, Time),
}

pub(crate) struct Item {
    number: u64,
    pub(crate) at: Time,
    pub(crate) news: News,
}

/// Whether a thread that has added an item is to show the backlog to the checks.
#[derive(Debug, PartialEq)]
pub(crate) enum Duty {
    None,
    IfTheyAreFree,
    AtOnce,
}

pub(crate) struct Backlog {
    types: Vec<Batched>,
    added: AtomicU64,
    lists: PerThread<Mutex<List>>,
}

#[derive(Default)]
struct List {
    items: Vec<Item>,
    shown_next: Time,
}

impl Backlog {
    pub(crate) fn new(types: Vec<Batched>) -> Backlog {
        Backlog { types, added: AtomicU64::new(0), lists: PerThread::default() }
    }

    /// None for an event that may not wait.
    pub(crate) fn copy(&self, event: &dyn Any) -> Option<Box<dyn Any + Send>> {
        let event_type = event.type_id();
        (self.types.iter().find(|batched| batched.event_type == event_type)?.copy)(event)
    }

    pub(crate) fn add(&self, at: Time, news: News) -> Duty {
        let mut list = self.lists.own().lock();
        list.items.push(Item { number: self.added.fetch_add(1, Ordering::AcqRel), at, news });
        if list.items.len() >= MOST_FOR_A_THREAD {
            return Duty::AtOnce;
        } else if at < list.shown_next {
            return Duty::None;
        }
        list.shown_next = at + SHOWN_EVERY;
        Duty::IfTheyAreFree
    }

    /// All that was added before this call, in order. Later ones stay, as their causes may be in a list that is done.
    pub(crate) fn take(&self) -> Vec<Item> {
        let added = self.added.load(Ordering::Acquire);
        let mut items = Vec::new();
        for list in self.lists.all() {
            items.extend(list.lock().items.extract_if(.., |item| item.number < added));
        }
        items.sort_by_key(|item| item.number);
        items
    }
}

#[cfg(test)]
#[expect(clippy::disallowed_methods, reason = "it needs real threads")]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::sync::{Arc, mpsc};
    use std::thread;

    use simul_results::RunResult;

    use super::*;
    use crate::{AnyCheck, Check, Entry, History, Judge, Sight};

    const BOT: Actor = Actor::Bot(BotId(0));

    /// Holds that numbers come one after another, and that time never goes back. It runs `on_event` first.
    struct Counting<F> {
        next: (u64, Time),
        on_event: F,
    }

    impl<F: FnMut(u64) + Send + 'static> Check for Counting<F> {
        const NAME: &'static str = "counting";
        type Event = u64;

        fn observe(&mut self, entry: &Entry<'_, u64>, judge: &mut Judge<'_>) {
            (self.on_event)(*entry.event);
            let is_next = *entry.event == self.next.0 && entry.at >= self.next.1;
            let broken = judge.verify("order", "a number", is_next, || entry.event.to_string());
            broken.into_iter().for_each(|violation| judge.violation(violation));
            self.next = (entry.event + 1, entry.at);
        }
    }

    /// Its clock gains `step_us` at each reading.
    fn history(step_us: u64, on_event: impl FnMut(u64) + Send + 'static) -> History {
        let micros = AtomicU64::new(0);
        let clock = move || Time::from_micros(micros.fetch_add(step_us, Ordering::Relaxed));
        let check = AnyCheck::new(Counting { next: (0, Time::ZERO), on_event });
        let history = History::new(clock, vec![(check, Sight::NONE)], &[], Duration::from_secs(1));
        history.batch(vec![Batched::of::<u64>()]);
        history
    }

    fn examined_and_broken(history: &History) -> (u64, u64) {
        let mut result = RunResult::default();
        history.write_into(&mut result);
        (result.checks["counting"].examined, result.checks["counting"].violations)
    }

    #[test]
    fn checks_get_every_event_of_every_thread_in_the_order_of_recording() {
        let history = history(30, |_| {});
        let next = Mutex::new(0_u64);
        thread::scope(|threads| {
            for _ in 0..3 {
                threads.spawn(|| {
                    for _ in 0..10_000 {
                        let mut number = next.lock();
                        history.recorder().record(&BOT, &*number, None);
                        *number += 1;
                    }
                });
            }
            (0..200).for_each(|_| history.tick());
        });
        assert_eq!(examined_and_broken(&history), (30_000, 0));
    }

    #[test]
    fn a_thread_records_while_a_check_is_busy_on_another() {
        let (tell_of_start, started) = mpsc::channel();
        let (let_go, held) = mpsc::channel();
        let history = history(2000, move |number| {
            if number == 0 {
                tell_of_start.send(()).unwrap();
                held.recv_timeout(Duration::from_secs(60)).expect("the other thread has recorded meanwhile")
            }
        });
        thread::scope(|threads| {
            threads.spawn(|| history.recorder().record(&BOT, &0_u64, None));
            started.recv().unwrap();
            (1..1000_u64).for_each(|number| _ = history.recorder().record(&BOT, &number, None));
            let_go.send(()).unwrap();
        });
        assert_eq!(examined_and_broken(&history), (1000, 0));
    }

    #[test]
    fn few_events_wait_and_none_is_overtaken_by_one_that_cannot() {
        let shown = Arc::new(AtomicU64::new(0));
        let counter = shown.clone();
        let history = history(0, move |_| _ = counter.fetch_add(1, Ordering::Relaxed));
        (0..5000_u64).for_each(|number| _ = history.recorder().record(&BOT, &number, None));
        assert_eq!(shown.load(Ordering::Relaxed), 1 + MOST_FOR_A_THREAD as u64);
        history.recorder().record(&BOT, &"another type", None);
        assert_eq!(shown.load(Ordering::Relaxed), 5000);
    }

    #[test]
    fn a_check_s_panic_comes_out_at_the_next_tick_or_at_the_finish() {
        for then in [History::tick, History::finish_checks] {
            let history = history(0, |number| assert_ne!(number, 1));
            (0..3_u64).for_each(|number| _ = history.recorder().record(&BOT, &number, None));
            history.heal();
            assert!(catch_unwind(AssertUnwindSafe(|| then(&history))).is_err());
        }
    }
}
