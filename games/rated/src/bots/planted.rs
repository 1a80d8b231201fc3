//! The deliberate bugs of the client.

use simul_kit::{Bug, Host};

use crate::client::Planted;

const APPLIES_REPEATS: &str = "client-applies-repeats";
const KEEPS_DEAD_PREMOVE: &str = "client-keeps-dead-premove";
const RETRIES_WITH_NEW_ID: &str = "client-retries-with-new-id";
const FORGETS_TO_WATCH: &str = "client-forgets-to-watch";
pub(super) const HOLDS_MOVES: &str = "client-holds-moves";

pub(crate) const BUGS: [Bug; 5] = [
    Bug {
        name: APPLIES_REPEATS,
        about: "The chess client applies an event that a catch-up brings for the second time",
        scenario: "rated-chaos",
        seed: 0,
        check: "one-move-per-ply",
    },
    Bug {
        name: KEEPS_DEAD_PREMOVE,
        about: "A premove that the opponent's reply made illegal is played on a later turn",
        scenario: "rated-chaos",
        seed: 0,
        check: "one-move-per-ply",
    },
    Bug {
        name: RETRIES_WITH_NEW_ID,
        about: "The chess client gives each retry a new id, so a committed move is refused",
        scenario: "rated-chaos",
        seed: 0,
        check: "one-move-per-ply",
    },
    Bug {
        name: HOLDS_MOVES,
        about: "The chess client holds each move for 150 ms while the player's clock runs",
        scenario: "rated-chaos",
        seed: 0,
        check: "clock-fairness",
    },
    Bug {
        name: FORGETS_TO_WATCH,
        about: "The chess client does not follow its game again after a reconnect",
        scenario: "rated-chaos",
        seed: 1,
        check: "liveness",
    },
];

pub(super) fn in_client(host: &Host) -> Planted {
    Planted {
        applies_repeats: host.planted(APPLIES_REPEATS),
        keeps_dead_premove: host.planted(KEEPS_DEAD_PREMOVE),
        retries_with_new_id: host.planted(RETRIES_WITH_NEW_ID),
        forgets_to_watch: host.planted(FORGETS_TO_WATCH),
    }
}
