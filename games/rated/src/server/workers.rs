//! The work that is off the move path: pairing, ratings and fair play.

use std::sync::Arc;
use std::time::Duration;

use super::store::ops::{OUTBOX_PAGE, Pair, RateGames, ReadSeekers, ReadUnscreened, Screened, Shard};
use super::store::sql::Stored;
use super::{Node, probes};
use crate::rules::{fair_play, pairing};

const MATCH_EVERY: Duration = Duration::from_millis(250);
const CONSUME_EVERY: Duration = Duration::from_millis(500);
const TICKET_LIFE_MS: u64 = 120_000;
/// Keeps one round's transaction short.
const MOST_PAIRS: usize = 500;
/// The owner of this shard empties the outbox. That only saves work: two consumers at once would do no harm.
const OUTBOX_SHARD: Shard = 0;

/// Pairs the tickets of the pools that this node leases. A round that fails leaves them for the next.
pub async fn match_players(node: Arc<Node>) {
    while !node.host.is_stopping() {
        let next = node.host.sleep(MATCH_EVERY);
        _ = match_once(&node).await;
        next.await;
    }
}

async fn match_once(node: &Node) -> Stored<()> {
    let (mut pairs, mut expired, mut ageless) = (Vec::new(), Vec::new(), false);
    for mut cohort in node.store.call(ReadSeekers(node.cluster.id)).await? {
        ageless |= cohort.iter().any(|seeker| seeker.waited_ms == 0);
        expired.extend(cohort.extract_if(.., |seeker| seeker.waited_ms >= TICKET_LIFE_MS).map(|seeker| seeker.ticket));
        pairs.extend(pairing::pair(cohort));
    }
    expired.truncate(MOST_PAIRS);
    pairs.truncate(MOST_PAIRS);
    let proposed = pairs.len();
    if proposed > 0 {
        node.host.probe(probes::PAIRS_CHOSEN);
    }
    if proposed + expired.len() > 0 || ageless {
        let games = node.store.call(Pair { node: node.cluster.id, pairs, expired }).await?;
        if games.len() < proposed {
            node.host.probe(probes::MATCH_LOST_RACE);
        }
        games.into_iter().for_each(|game| node.announce_game(game));
    }
    Ok(())
}

/// Applies ended games to ratings.
pub async fn rate_games(node: Arc<Node>) {
    consume(&node, || node.store.call(RateGames)).await;
}

/// Looks through ended games for suspects.
pub async fn screen_games(node: Arc<Node>) {
    consume(&node, || screen_once(&node)).await;
}

async fn screen_once(node: &Node) -> Stored<usize> {
    let records = node.store.call(ReadUnscreened).await?;
    let count = records.len();
    if count > 0 {
        let findings = node.host.blocking(move || {
            let suspects = |game| fair_play::suspects(&game).collect();
            records.iter().map(|record| (record.setup.game_id, record.replay().map_or(vec![], suspects))).collect()
        });
        node.store.call(Screened(findings.await)).await?;
    }
    Ok(count)
}

/// Runs `page` twice a second, and without a pause while it finds the outbox full.
async fn consume<F: Future<Output = Stored<usize>>>(node: &Node, page: impl Fn() -> F) {
    while !node.host.is_stopping() {
        let ours = node.cluster.roster().owner(OUTBOX_SHARD) == Some(node.cluster.id);
        if !ours || page().await != Ok(OUTBOX_PAGE) {
            node.host.sleep(CONSUME_EVERY).await;
        }
    }
}
