//! The tokio runtime of one simulated process.
//!
//! turmoil steps every host in every tick and on one clock. So it can neither hold one process still nor let its
//! `tokio::time` drift, and each process has a runtime here instead. Its clock is paused, and moves only when it is run.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, Waker};

use parking_lot::Mutex;
use simul_kit::Time;
use tokio::runtime::Builder;

/// Dropping it drops every task.
pub(crate) struct Runtime {
    tokio: tokio::runtime::Runtime,
    /// Whoever waits for the runtime to run out of work. It is taken when it has.
    waiting: Arc<Mutex<Option<Waker>>>,
    /// What the machine's monotonic clock read when it was last run. None if it has no `tokio::time`.
    clock: Option<Time>,
}

impl Runtime {
    /// A runtime that will run `main`. It has `tokio::time` if it is given the machine's monotonic `clock`.
    pub(crate) fn new(clock: Option<Time>, main: impl Future<Output = ()> + Send + 'static) -> Runtime {
        let waiting = Arc::new(Mutex::new(None));
        let parked = waiting.clone();
        // A paused runtime with nothing to do would jump to its next timer. Waking the caller comes first.
        let on_park = move || parked.lock().take().into_iter().for_each(Waker::wake);
        let mut builder = Builder::new_current_thread();
        if clock.is_some() {
            builder.enable_time().start_paused(true);
        }
        let tokio = builder.on_thread_park(on_park).build().expect("a runtime with no I/O needs nothing of the system");
        tokio.spawn(main);
        Runtime { tokio, waiting, clock }
    }

    pub(crate) fn tasks(&self) -> usize {
        self.tokio.metrics().num_alive_tasks()
    }

    /// Whether it may have work. tokio does not say when its next timer is due.
    pub(crate) fn needs_a_turn(&self) -> bool {
        self.clock.is_some() || self.tokio.metrics().global_queue_depth() > 0
    }

    /// Moves tokio's clock on to `clock`, and runs until every task waits.
    pub(crate) fn run(&mut self, clock: Time) {
        let elapsed = self.clock.as_mut().map(|earlier| clock - std::mem::replace(earlier, clock));
        self.tokio.block_on(async {
            if let Some(elapsed) = elapsed {
                tokio::time::advance(elapsed).await;
            }
            let mut has_asked = false;
            poll_fn(|cx| {
                let mut waiting = self.waiting.lock();
                if !std::mem::replace(&mut has_asked, true) {
                    *waiting = Some(cx.waker().clone());
                }
                if waiting.is_some() { Poll::Pending } else { Poll::Ready(()) }
            })
            .await;
        });
    }
}
