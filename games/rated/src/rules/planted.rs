//! The server's deliberate bugs, which show that each check can fail.

simul_kit::planted_bugs! {
    /// A move is acknowledged before it is durable
    ack_before_write = "ack-before-write", caught by "one-move-per-ply" in "rated-chaos" on seed 0;
    /// The store lets an owner that lost its lease overwrite the log
    no_fencing = "no-fencing", caught by "one-move-per-ply" in "rated-chaos" on seed 0;
    /// The retry of a committed move is called stale
    dedupe_after_ply = "dedupe-after-ply-check", caught by "one-move-per-ply" in "rated-chaos" on seed 0;
    /// The flag timer does not wait for lag credit
    flag_ignores_credit = "flag-ignores-credit", caught by "clock-fairness" in "rated-chaos" on seed 0;
    /// Clocks run on while the owner cannot reach the store
    outage_charged = "outage-charged", caught by "clock-fairness" in "rated-chaos" on seed 1;
    /// A request that a node has retried all through an outage is taken for the mover's return
    old_watch_counts = "old-watch-restarts-clock", caught by "clock-fairness" in "rated-chaos" on seed 10;
    /// Lag credit has neither cap nor quota
    unbounded_credit = "unbounded-credit", caught by "clock-fairness" in "rated-chaos" on seed 0;
    /// A flag falls in an outage that the owner has yet to notice
    flag_unconfirmed = "flag-before-confirmation", caught by "clock-fairness" in "rated-chaos" on seed 10;
    /// An offer of a draw still stands after the other side has moved
    offer_outlives_move = "offer-outlives-a-move", caught by "one-move-per-ply" in "rated-chaos" on seed 0;
    /// Only the side to move may decline a draw
    declines_refused = "declines-refused", caught by "one-move-per-ply" in "rated-chaos" on seed 0;
    /// An ending that is written with its move never enters the stored log
    ending_not_stored = "mate-not-stored", caught by "one-move-per-ply" in "rated-chaos" on seed 0;
    /// Pairing does not look whether a ticket was cancelled
    cancel_races_match = "cancel-races-match", caught by "matchmaking" in "rated-chaos" on seed 0;
    /// An ended game is delivered twice and rated both times
    rating_doubled = "rating-doubled", caught by "ratings" in "rated-chaos" on seed 0;
    /// A new owner sets no deadline for the games it reloads
    timers_lost = "timers-lost-in-takeover", caught by "liveness" in "rated-chaos" on seed 0;
    /// The store syncs its log only at checkpoints, so a power cut takes back moves that it had confirmed
    commit_not_synced = "commit-not-synced", caught by "one-move-per-ply" in "rated-chaos" on seed 0;
    /// An owner that has been replaced answers from its own old copy of the game
    old_owner_answers = "old-owner-answers", caught by "promises" in "rated-chaos" on seed 1;
    /// An owner keeps its copy of a game whose log someone else has written to
    conflict_ignored = "conflict-ignored", caught by "one-move-per-ply" in "rated-chaos" on seed 0;
    /// A player may have any number of requests waiting in a game
    queue_unbounded = "queue-unbounded", caught by "promises" in "rated-chaos" on seed 0;
}
