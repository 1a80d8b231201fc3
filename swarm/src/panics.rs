//! Panics on a run's threads, which tokio would swallow.

use std::cell::RefCell;
use std::panic;
use std::sync::{Arc, Once, OnceLock};

thread_local! {
    static OF_THIS_THREAD: RefCell<Option<Panics>> = const { RefCell::new(None) };
}

/// The first panic of one run.
#[derive(Clone, Default)]
pub struct Panics(Arc<OnceLock<String>>);

impl Panics {
    /// From now on a panic on the calling thread belongs to this run.
    pub fn watch_this_thread(&self) {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let print = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                let run = OF_THIS_THREAD.try_with(|run| run.borrow().clone()).ok().flatten();
                // Thousands of bots may trip over one bug, and the first says it all.
                if run.is_none_or(|run| run.0.set(info.to_string().replace('\n', " ")).is_ok()) {
                    print(info);
                }
            }));
        });
        OF_THIS_THREAD.set(Some(self.clone()));
    }

    /// Its place and its message.
    pub fn first(&self) -> Option<&str> {
        self.0.get().map(String::as_str)
    }
}
