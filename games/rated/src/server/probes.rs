//! The paths of the server that a scenario can count, or aim a fault at.

simul_kit::probes! {
    /// A move is decided and has not yet left for the store.
    MOVE_UNWRITTEN = "rated.move_unwritten";
    /// A move is durable and nobody has been told.
    MOVE_UNPUBLISHED = "rated.move_unpublished";
    /// A committed move came again.
    MOVE_RETRIED = "rated.move_retried";
    /// A move that an earlier owner committed came again.
    RETRY_CROSSED_FAILOVER = "rated.retry_crossed_failover";
    /// The store refused a write of an epoch that is over.
    STALE_OWNER_FENCED = "rated.stale_owner_fenced";
    /// A node found that another had taken a shard from it.
    LEASE_LOST = "rated.lease_lost";
    /// A dead node looked alive, as its last batch came after its successor's first, and was marked as gone.
    DEAD_NODE_DISMISSED = "rated.dead_node_dismissed";
    /// A node loaded a game that had been begun elsewhere.
    GAME_TAKEN_OVER = "rated.game_taken_over";
    /// An owner could not go on with a game's log, and loaded the game again.
    GAME_RELOADED = "rated.game_reloaded";
    /// A node gave a shard up in good order.
    SHARD_HANDED_OVER = "rated.shard_handed_over";
    /// An owner stopped its clocks because the store had confirmed nothing for 2 s.
    OUTAGE_NOTICED = "rated.outage_noticed";
    /// A refund entered a game's log.
    OUTAGE_REFUNDED = "rated.outage_refunded";
    /// An owner sent a batch again without knowing whether it had committed.
    WRITE_REPEATED = "rated.write_repeated";
    /// A move or an action arrived after its sender's or the mover's time was up.
    OVERTAKEN_BY_FLAG = "rated.overtaken_by_flag";
    /// In one to two seconds a player will be out of time: too soon for an outage that begins now to be noticed.
    FORFEIT_NEAR = "rated.forfeit_near";
    /// A node that was asked to stop has handed everything over.
    NODE_LEFT = "rated.node_left";
    /// A player was given the game because the opponent had gone.
    WIN_CLAIMED = "rated.win_claimed";
    /// A player's claim of a draw by repetition or by fifty moves was granted.
    DRAW_CLAIMED = "rated.draw_claimed";
    /// An offer of a draw was accepted.
    DRAW_AGREED = "rated.draw_agreed";
    /// A player called a game off before both had moved.
    GAME_ABORTED = "rated.game_aborted";
    /// A player had so many requests waiting in a game that one was refused.
    QUEUE_FULL = "rated.queue_full";
    /// A node answered for an ended game from the store, as its owner had let it go.
    ANSWERED_FROM_STORE = "rated.answered_from_store";
    /// A cancel found its ticket matched.
    CANCEL_LOST_RACE = "rated.cancel_lost_race";
    /// A matcher has chosen pairs and has not yet told the store.
    PAIRS_CHOSEN = "rated.pairs_chosen";
    /// A matcher's pair was no longer there to be made.
    MATCH_LOST_RACE = "rated.match_lost_race";
    /// A socket was closed because it took no data or gave no sign of life.
    SOCKET_DROPPED = "rated.socket_dropped";
}
