//! The client's deliberate bugs.

simul_kit::planted_bugs! {
    /// The chess client applies an event that a catch-up brings for the second time
    applies_repeats = "client-applies-repeats", caught by "one-move-per-ply" in "rated-chaos" on seed 0;
    /// A premove that the opponent's reply made illegal is played on a later turn
    keeps_dead_premove = "client-keeps-dead-premove", caught by "one-move-per-ply" in "rated-chaos" on seed 0;
    /// The chess client gives each retry a new id, so a committed move is refused
    retries_with_new_id = "client-retries-with-new-id", caught by "one-move-per-ply" in "rated-chaos" on seed 0;
    /// The chess client holds each move for 150 ms while the player's clock runs
    holds_moves = "client-holds-moves", caught by "clock-fairness" in "rated-chaos" on seed 0;
    /// The chess client does not follow its game again after a reconnect
    forgets_to_watch = "client-forgets-to-watch", caught by "liveness" in "rated-chaos" on seed 4;
}
