//! The deliberate bugs that prove `rollback-convergence`. The first seven are defects of the original.

simul_kit::planted_bugs! {
    /// The server filters moves by the player's position alone, so a short pan loses those at the far edge
    trailing_strip = "world-trailing-strip", caught by "rollback-convergence" in "world-chaos" on seed 2;
    /// The client puts back a captured piece from a batch that a snapshot overtook
    old_batch_revives_piece = "world-old-batch-revives-piece", caught by "rollback-convergence" in "world-chaos" on seed 0;
    /// The client lets an older snapshot erase a move that overtook it
    snapshot_forgets_newer_move = "world-snapshot-forgets-newer-move", caught by "rollback-convergence" in "world-chaos" on seed 0;
    /// The client ignores the capture of a piece that it does not know, which a late move then revives
    capture_leaves_no_tombstone = "world-capture-leaves-no-tombstone", caught by "rollback-convergence" in "world-chaos" on seed 1;
    /// The client shows a move for ever when the server does not answer it
    prediction_never_expires = "world-prediction-never-expires", caught by "rollback-convergence" in "world-chaos" on seed 4;
    /// The client shows a captured piece again between the acceptance and the batch
    victim_returns = "world-victim-returns", caught by "rollback-convergence" in "world-chaos" on seed 0;
    /// The server restarts from its last checkpoint, losing accepted moves and reusing their numbers
    log_not_replayed = "world-log-not-replayed", caught by "rollback-convergence" in "world-chaos" on seed 0;
    /// The server accepts moves that are written but not synced
    answers_before_sync = "world-answers-before-sync", caught by "rollback-convergence" in "world-chaos" on seed 0;
    /// The client keeps a prediction that conflicts with the truth until the server rejects it
    waits_for_rejection = "world-waits-for-rejection", caught by "rollback-convergence" in "world-chaos" on seed 0;
    /// The server judges each move of a group without those before it, so two can take one square
    group_judged_apart = "world-group-judged-apart", caught by "rollback-convergence" in "world-chaos" on seed 0;
    /// The server does not answer an illegal move
    drops_rejections = "world-drops-rejections", caught by "rollback-convergence" in "world-chaos" on seed 0;
    /// The client undoes a move and keeps the later moves that relied on it
    forgets_dependants = "world-forgets-dependants", caught by "rollback-convergence" in "world-chaos" on seed 0;
    /// The client goes on showing moves that died with their connection
    prediction_survives_disconnect = "world-prediction-survives-disconnect", caught by "rollback-convergence" in "world-chaos" on seed 0;
    /// The server filters moves by their destination alone, so a piece that leaves the area stays on show
    departures_unheard = "world-departures-unheard", caught by "rollback-convergence" in "world-chaos" on seed 2;
    /// The server renames a checkpoint and drops the log before the checkpoint's end is synced
    checkpoint_not_synced = "world-checkpoint-not-synced", caught by "rollback-convergence" in "world-chaos" on seed 0;
    /// The server rejects moves whose sync failed and leaves them in the log, where a restart finds them
    rejected_group_stays_in_log = "world-rejected-group-stays-in-log", caught by "rollback-convergence" in "world-chaos" on seed 0;
}
