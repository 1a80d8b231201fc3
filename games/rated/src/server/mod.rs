//! The rated service. One node is a cluster of one.
//!
//! Every node is two things. Its edge takes any client's requests and sockets. Its owner is the single writer of the
//! games in the shards that the node leases from the store, and the matcher of their pools.

mod answers;
mod archive;
mod edge;
mod http;
mod keys;
mod limits;
mod metrics;
mod owner;
mod probes;
mod service;
mod simulated;
#[doc(hidden)]
pub(crate) mod store;
mod text;
mod wire;
mod workers;

use simul_kit::Host;
use tokio_util::sync::CancellationToken;

use self::answers::Moment;
use self::edge::cluster::Cluster;
use self::edge::hub::Hub;
use self::keys::Key;
use self::limits::Limits;
use self::owner::Inbox;
pub use self::probes::PROBES;
pub use self::service::{Config, Service, StartError, StoreAt};
pub use self::simulated::processes;
use self::store::Store;
pub use crate::rules::planted::BUGS;

/// What the tasks of one server process share.
struct Node {
    host: Host,
    store: Store,
    cluster: Cluster,
    hub: Hub,
    inbox: Inbox,
    limits: Limits,
    figures: metrics::OwnerFigures,
    tokens: Key,
    secret: Option<Key>,
    operator: Option<Key>,
    /// Cancelled when an orderly stop has handed the shards over, to send clients elsewhere.
    closed: CancellationToken,
}

impl Node {
    fn moment(&self) -> Moment {
        Moment { now: self.host.now(), unix_ms: self.host.unix_ms() }
    }
}
