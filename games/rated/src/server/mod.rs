//! The rated service. One node is a cluster of one.
//!
//! Every node is two things. Its edge takes any client's requests and sockets. Its owner is the single writer of the
//! games in the shards that the node leases from the store, and the matcher of their pools.

mod answers;
mod archive;
mod edge;
mod http;
mod intruder;
mod keys;
mod limits;
mod metrics;
mod node;
mod owner;
mod probes;
mod service;
mod simulated;
#[doc(hidden)]
pub(crate) mod store;
mod text;
mod wire;
mod workers;

pub use self::intruder::Intruder;
use self::node::Node;
pub use self::probes::PROBES;
pub use self::service::{Config, Service, StartError, StoreAt};
pub use self::simulated::processes;
pub use crate::rules::planted::BUGS;
