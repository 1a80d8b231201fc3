//! Three races and a leak, which `--plant` switches on, to prove that the checks can fail. `serve` has no way to.

use simul_harness::{Bug, Check, Replicated};

use crate::checks::{Blocks, Ids, Players};

pub const LATE_SUBSCRIPTION: &str = "late-subscription";
pub const LATE_DESPAWN: &str = "late-despawn";
pub const NO_ECHO: &str = "no-echo";
pub const NEVER_LEAVES: &str = "never-leaves";

pub const ALL: [Bug; 4] = [
    Bug {
        name: LATE_SUBSCRIPTION,
        about: "A newcomer is subscribed after its download, and misses what changed meanwhile",
        scenario: "classic-smoke",
        seed: 1,
        check: Blocks::CHECK,
    },
    Bug {
        name: LATE_DESPAWN,
        about: "An id is free at once and despawned on the next tick, when it may have a new holder",
        scenario: "classic-smoke",
        seed: 1,
        check: Players::CHECK,
    },
    Bug {
        name: NO_ECHO,
        about: "An edit is not sent to its author, so two who edit one cell can disagree for good",
        scenario: "classic-smoke",
        seed: 1,
        check: Blocks::CHECK,
    },
    Bug {
        name: NEVER_LEAVES,
        about: "A player whose connection closes stays in the game, and keeps its id",
        scenario: "classic-smoke",
        seed: 1,
        check: Ids::NAME,
    },
];
