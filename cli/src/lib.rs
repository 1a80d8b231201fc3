//! The games and the scenarios that the `simul` and `simul-swarm` binaries have.

use simul_kit::Catalog;

/// The only place that lists the games.
#[doc(hidden)]
pub const CATALOG: Catalog = Catalog { games: &[&simul_world::World], scenarios: simul_scenarios::BUILT_IN };
