//! What the server tells an operator of its load.

use simul_kit::Time;
use simul_web::{Exposition, Timings};

use super::hub::{Hub, SessionId};
use super::session::{Negative, Outgoing};
use super::{QUEUE_MAX, Shared};

#[derive(Default)]
pub struct Times {
    pub commit: Timings,
    lock_wait: Timings,
    lock_held: Timings,
    snapshot_lock: Timings,
}

impl Shared {
    /// The writer's way to the hub. Its waits show how long the connections hold the lock.
    pub fn with_hub_timed<T>(&self, act: impl FnOnce(&mut Hub, Time) -> T) -> T {
        let asked_at = self.host.now();
        let (locked_at, result, done_at) = self.with_hub(|hub| {
            let locked_at = self.host.now();
            (locked_at, act(hub, locked_at), self.host.now())
        });
        self.times.lock_wait.add(locked_at - asked_at);
        self.times.lock_held.add(done_at - locked_at);
        result
    }

    /// [`Hub::poll`], timed when it gives a snapshot.
    pub fn poll_timed(&self, id: SessionId) -> (Vec<Outgoing>, Time) {
        let mut hub = self.hub.lock();
        let locked_at = self.host.now();
        let (ready, due) = hub.poll(id, locked_at);
        drop(hub);
        if ready.iter().any(|outgoing| matches!(outgoing, Outgoing::Snapshot(Negative { greeting: None, .. }))) {
            self.times.snapshot_lock.add(self.host.now() - locked_at);
        }
        (ready, due)
    }

    pub fn expose(&self, page: &mut Exposition) {
        let statistics = self.hub.lock().statistics();
        page.gauge("world_connections", "Open WebSockets.", statistics.connected_users);
        page.gauge("world_commit_queue", "Actions that wait for the writer.", QUEUE_MAX - self.commands.capacity());
        page.counter("world_moves_total", "Moves accepted since the world began.", statistics.total_moves);
        page.timings("world_commit_seconds", "Writing and syncing a group of actions.", &self.times.commit);
        page.timings("world_lock_wait_seconds", "The writer waiting for the board's lock.", &self.times.lock_wait);
        page.timings("world_lock_held_seconds", "The writer holding the board's lock.", &self.times.lock_held);
        page.timings("world_snapshot_lock_seconds", "Holding it to take a snapshot.", &self.times.snapshot_lock);
    }
}
