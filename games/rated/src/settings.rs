//! The `[rated]` table of a scenario.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

/// How the rated service is set up in a simulation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// How many server processes there are, named `rated-1` and up.
    pub nodes: NodeCount,
    /// How much of a turn is put down to the network.
    pub lag_policy: LagPolicy,
    /// The bearer token that opens the fair-play review queue.
    pub operator_token: String,
    /// A second writer takes this timed move's place in its game's log. They are counted from 1, over all games.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conflict_at_move: Option<NonZeroU32>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            nodes: NodeCount(1),
            lag_policy: LagPolicy::default(),
            operator_token: "operator".into(),
            conflict_at_move: None,
        }
    }
}

/// A number of nodes that the simulator can carry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "u32")]
pub struct NodeCount(u32);

impl NodeCount {
    /// The number, from 1 to 5.
    pub fn get(self) -> u32 {
        self.0
    }
}

impl TryFrom<u32> for NodeCount {
    type Error = String;

    fn try_from(count: u32) -> Result<Self, String> {
        if (1..=5).contains(&count) { Ok(Self(count)) } else { Err(format!("expected 1 to 5 nodes, found {count}")) }
    }
}

/// How much of a turn is put down to the network instead of the player.
///
/// Under both policies a credit is also at most the turn's length and the quota left, and it is zero until a round trip
/// has been measured. A player's untimed first move leaves the quota alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LagPolicy {
    /// The round trip, up to 400 ms. The quota starts at 1 s; after a move it is `min(1 s, quota - credit + 200 ms)`.
    #[default]
    Refilling,
    /// Half the round trip, up to 100 ms, from a quota of 1 s a game.
    HalfRtt,
}
