//! What a node tells Prometheus.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use simul_web::Exposition;
use tokio::sync::mpsc;

use super::Node;

/// Figures that only the owner's task knows.
#[derive(Default)]
pub struct OwnerFigures {
    pub games: AtomicUsize,
    pub events: AtomicUsize,
}

/// How many messages wait in a queue.
pub fn depth<T>(queue: &mpsc::Sender<T>) -> usize {
    queue.max_capacity() - queue.capacity()
}

impl Node {
    pub(super) fn expose(&self, page: &mut Exposition) {
        let OwnerFigures { games, events } = &self.figures;
        let shards = self.cluster.roster().leases_of(self.cluster.id).count();
        page.gauge("rated_sockets", "Open WebSockets of players and spectators.", self.hub.load(None).0);
        page.gauge("rated_shards", "Shards that this node leases.", shards);
        page.gauge("rated_games", "Games in this node's memory, live or just ended.", games.load(Relaxed));
        page.counter("rated_events_total", "Moves, offers and endings sent to the store.", events.load(Relaxed));
        page.gauge("rated_owner_queue", "Requests that wait for this node's games.", self.inbox.depth());
        page.gauge("rated_link_queue", "Messages that wait to leave for a game's owner.", self.cluster.depth());
        self.store.expose(page);
    }
}
