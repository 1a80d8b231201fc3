//! A bounded queue to one task, for the queues that every bot or every socket has.
//!
//! tokio's takes over 1 kB while it is empty, and a look at it reads three places in memory. This takes about 100 bytes.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;

/// Holds up to a number of items, for one task to take in order. Clones are the same queue.
///
/// It is never closed, so use it between tasks that end together. It takes about 100 bytes while it is empty.
///
/// ```
/// let queue = simul_host::Queue::new(1);
/// assert_eq!(queue.try_push("first"), Ok(()));
/// assert_eq!(queue.try_push("second"), Err("second"));
/// assert_eq!(queue.try_pop(), Some("first"));
/// ```
pub struct Queue<T>(Arc<Mutex<State<T>>>);

struct State<T> {
    items: VecDeque<T>,
    most: usize,
    taker: Option<Waker>,
    awaiting_room: Vec<Waker>,
}

impl<T> Clone for Queue<T> {
    fn clone(&self) -> Queue<T> {
        Queue(self.0.clone())
    }
}

impl<T> State<T> {
    fn push(&mut self, item: T) {
        self.items.push_back(item);
        self.taker.take().into_iter().for_each(Waker::wake);
    }

    fn pop(&mut self) -> Option<T> {
        let item = self.items.pop_front()?;
        if self.items.is_empty() {
            self.items = VecDeque::new();
        }
        self.awaiting_room.drain(..).for_each(Waker::wake);
        Some(item)
    }
}

impl<T> Queue<T> {
    /// An empty queue with room for `most` items.
    pub fn new(most: usize) -> Queue<T> {
        Queue(Arc::new(Mutex::new(State { items: VecDeque::new(), most, taker: None, awaiting_room: Vec::new() })))
    }

    /// Adds `item`, or gives it back if there is no room.
    pub fn try_push(&self, item: T) -> Result<(), T> {
        let mut state = self.0.lock();
        if state.items.len() >= state.most {
            return Err(item);
        }
        state.push(item);
        Ok(())
    }

    /// Adds `item` once there is room.
    pub fn push(&self, item: T) -> impl Future<Output = ()> {
        let mut item = Some(item);
        poll_fn(move |cx| {
            let mut state = self.0.lock();
            if state.items.len() < state.most {
                item.take().into_iter().for_each(|item| state.push(item));
                return Poll::Ready(());
            }
            if !state.awaiting_room.iter().any(|waker| waker.will_wake(cx.waker())) {
                state.awaiting_room.push(cx.waker().clone());
            }
            Poll::Pending
        })
    }

    /// The oldest item, if there is one.
    pub fn try_pop(&self) -> Option<T> {
        self.0.lock().pop()
    }

    /// The oldest item, once there is one. Cancelling the call loses nothing.
    pub fn pop(&self) -> impl Future<Output = T> {
        poll_fn(|cx| self.poll_pop(cx))
    }

    fn poll_pop(&self, cx: &Context<'_>) -> Poll<T> {
        let mut state = self.0.lock();
        let item = state.pop();
        if item.is_none() {
            state.taker.get_or_insert_with(|| cx.waker().clone()).clone_from(cx.waker());
        }
        item.map_or(Poll::Pending, Poll::Ready)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::Host;

    #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
    async fn tasks_that_wait_for_room_lose_nothing_and_keep_their_order() {
        let host = Host::real(".");
        let queue = Queue::new(2);
        for giver in 0..3 {
            let queue = queue.clone();
            host.spawn(async move {
                for number in 0..1000 {
                    queue.push((giver, number)).await;
                }
            });
        }
        let mut next = [0; 3];
        for _ in 0..3000 {
            let (giver, number) = host.timeout(Duration::from_secs(60), queue.pop()).await.unwrap();
            assert_eq!(number, next[giver]);
            next[giver] += 1;
            assert!(queue.0.lock().items.len() <= 2);
        }
        assert_eq!(queue.try_pop(), None);
    }
}
