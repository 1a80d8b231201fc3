//! A browser's idle connections.

use parking_lot::Mutex;
use simul_host::{Host, Stream};

use crate::exchange::{Exchange, Kept};

/// As many as a browser opens to one server.
const MOST_FOR_A_SITE: usize = 6;

pub(super) struct Pool {
    pub(super) host: Host,
    /// Each with its site's place among the host's, the longest idle first.
    idle: Mutex<Vec<(usize, Kept)>>,
}

impl Pool {
    pub(super) fn new(host: Host) -> Pool {
        Pool { host, idle: Mutex::default() }
    }

    /// The connection to `site` that was used last, which is the least likely to be stale.
    pub(super) fn take(&self, site: usize) -> Option<Stream> {
        let mut idle = self.idle.lock();
        loop {
            let last = idle.iter().rposition(|(own, _)| *own == site)?;
            if let Some(connection) = idle.remove(last).1.revive(&self.host) {
                return Some(connection);
            }
        }
    }

    /// Keeps the connection of an exchange whose answer has been read.
    pub(super) fn put(&self, site: usize, exchange: Exchange) {
        let Some(kept) = exchange.keep(&self.host) else { return };
        let mut idle = self.idle.lock();
        if idle.iter().filter(|(own, _)| *own == site).count() < MOST_FOR_A_SITE {
            // Most bots never have a second.
            idle.reserve_exact(1);
            idle.push((site, kept));
        }
    }

    pub(super) fn clear(&self) {
        self.idle.lock().clear();
    }
}
