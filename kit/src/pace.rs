//! Sending on a schedule that a slow server cannot stretch.

use std::time::Duration;

use crate::host::Host;
use crate::time::Time;

/// A turn at fixed intervals. Turns that fall due while the bot waits for a server are taken late and never skipped,
/// so a freeze shows in every sample that it delayed. Give each turn's time to [`Host::paced_latency`].
pub struct Pace {
    host: Host,
    every: Duration,
    due: Time,
}

impl Pace {
    /// The first turn is now.
    pub fn new(host: &Host, every: Duration) -> Pace {
        Pace { host: host.clone(), every, due: host.now() }
    }

    /// Waits for the next turn and gives the time at which it was due, or `None` once the bot is told to stop.
    /// Cancelling the call loses nothing.
    pub async fn next(&mut self) -> Option<Time> {
        if self.host.now() < self.due {
            tokio::select! {
                biased;
                () = self.host.sleep_until(self.due) => {}
                () = self.host.stopping() => {}
            }
        }
        let turn = self.due;
        (!self.host.is_stopping()).then(|| {
            self.due += self.every;
            turn
        })
    }
}
