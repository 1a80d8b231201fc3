//! Ratings and reviews.

use futures_util::future::join_all;
use simul_rated::internals::*;

use super::{Subject, code};

async fn rating(store: &Subject, player: PlayerId) -> Option<Rating> {
    store.call(ReadProfile(player)).await.unwrap().ratings.into_values().next()
}

async fn white_rating(store: &Subject, game: GameId) -> RatingChange {
    store.call(ReadGame(game)).await.unwrap().summary.white_rating.unwrap()
}

pub async fn racing_consumers_rate_a_game_once(store: Subject) {
    let store = store.migrated().await;
    let (mut node, white, black) = (store.node(1).await, store.player().await, store.player().await);
    let game = store.game(white, black).await;
    let consumers = [store.elsewhere(), store.elsewhere(), store.elsewhere()];
    for _ in 0..3 {
        node.end(game, "1-0", "timeout").await;
        join_all(consumers.iter().map(|consumer| consumer.call(RateGames))).await;
        store.sql("INSERT INTO outbox SELECT 'ratings', ended_at, id FROM games").await;
    }
    let (winner, loser) = (rating(&store, white).await.unwrap(), rating(&store, black).await.unwrap());
    assert_eq!([winner.games, loser.games], [1, 1]);
    assert_eq!([winner.rating.round(), loser.rating.round()], [1662.0, 1338.0]);
}

pub async fn each_rating_starts_where_the_last_one_ended(store: Subject) {
    let store = store.migrated().await;
    let (mut node, white) = (store.node(1).await, store.player().await);
    let first = store.game(white, store.player().await).await;
    node.end(first, "1-0", "checkmate").await;
    store.sql("DELETE FROM outbox").await;
    let second = store.game(white, store.player().await).await;
    node.end(second, "1-0", "checkmate").await;
    store.call(RateGames).await;
    // The first game's entry arrives only now.
    store.sql("INSERT INTO outbox SELECT 'ratings', ended_at, id FROM games WHERE white_after IS NULL").await;
    store.call(RateGames).await;
    let (early, late) = (white_rating(&store, second).await, white_rating(&store, first).await);
    let now = rating(&store, white).await.unwrap();
    assert_eq!((early.before, early.after, late.after, now.games), (1500.0, late.before, now.rating, 2));
}

pub async fn a_rating_that_fails_is_made_later(store: Subject) {
    let store = store.migrated().await;
    let (mut node, white, black) = (store.node(1).await, store.player().await, store.player().await);
    node.end(store.game(white, black).await, "1-0", "checkmate").await;
    store.sql("ALTER TABLE ratings RENAME TO away").await;
    assert!(store.failure(RateGames).await.contains("ratings"));
    store.sql("ALTER TABLE away RENAME TO ratings").await;
    store.call(RateGames).await;
    assert_eq!(store.call(RateGames).await, 0);
    assert_eq!(rating(&store, black).await.unwrap().games, 1);
}

pub async fn a_confirmed_review_corrects_ratings_once(store: Subject) {
    let store = store.migrated().await;
    let (mut node, white, black) = (store.node(1).await, store.player().await, store.player().await);
    let game = store.game(white, black).await;
    node.end(game, "1-0", "checkmate").await;
    assert_eq!(store.call(ReadUnscreened).await[0].setup.game_id, game);
    for _ in 0..2 {
        store.call(Screened(vec![(game, vec![Suspect { player: white, mean_ms: 900.0, deviation_ms: 1.5 }])])).await;
    }
    assert!(store.call(ReadUnscreened).await.is_empty());
    let [review] = &store.call(ReadReviews(None)).await[..] else { panic!("there must be one review") };
    assert!(store.call(ReadReviews(Some(review.review_id))).await.is_empty());
    let (confirm, elsewhere) = (Settle(review.review_id, ReviewStatus::Confirmed), store.elsewhere());
    let (first, second) = tokio::join!(store.call(confirm.clone()), elsewhere.call(confirm));
    assert!(first.is_ok() && first == second);
    store.call(RateGames).await;
    assert_eq!(code(store.call(Settle(review.review_id, ReviewStatus::Dismissed)).await), Some(Code::Closed));
    for player in [white, black] {
        let corrected = rating(&store, player).await.unwrap();
        assert!((corrected.rating - 1500.0).abs() < 1e-9 && corrected.games == 1, "{corrected:?}");
    }
}
