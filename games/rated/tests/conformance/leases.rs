//! Leases, fencing and the log.

use std::slice::from_ref;
use std::time::Duration;

use simul_rated::internals::*;

use super::{Node, Subject, ending, offer};

/// Ages every lease past its end, and has `heir` up long enough to take them.
async fn outlive_the_others(store: &Subject, heir: &mut Node) {
    store.pass(11).await;
    heir.send(Batch::default()).await;
    store.pass(2).await;
}

pub async fn an_append_can_be_repeated_but_not_replaced(store: Subject) {
    let store = store.migrated().await;
    let (mut node, game) = (store.node(1).await, store.any_game().await);
    let events = [offer(game, 1, "white"), ending(game, 2, "1/2-1/2", "agreement")];
    let batch = node.appending(game, 1, &events);
    let (batch, elsewhere) = (node.number(batch), store.elsewhere());
    let (first, second) = tokio::join!(store.call(batch.clone()), elsewhere.call(batch));
    assert_eq!([first.appended, second.appended], [[Appended::Committed]; 2]);
    assert_eq!(node.append(game, 1, &[offer(game, 1, "black")]).await, Appended::Conflict);
    assert_eq!(store.log(game).await, events);
    assert_eq!(store.call(RateGames).await, 1);
}

pub async fn a_lease_is_taken_only_when_it_has_lapsed_and_fences_its_holder(store: Subject) {
    let store = store.migrated().await;
    let (mut old, game) = (store.node(1).await, store.any_game().await);
    assert_eq!(old.leases.len(), usize::from(SHARDS));
    let mut new = store.node(2).await;
    let turn = TurnReport { game, epoch: old.epoch(game), ply: 0, used_us: 300, since_us: Some(5000) };
    let first = [offer(game, 1, "white")];
    old.send(Batch { turns: vec![turn], sent_us: 7000, ..old.appending(game, 1, &first) }).await;
    assert!(new.survey().await.leases.is_empty());

    outlive_the_others(&store, &mut new).await;
    let [(record, stopped)] = &new.survey().await.loaded[..] else { panic!("it must load the one game") };
    assert_eq!(record.events, first);
    assert_eq!(*stopped, TurnReport { epoch: turn.epoch + 1, used_us: 2300, since_us: None, ..turn });

    let turns = vec![TurnReport { used_us: 999_999, ..turn }];
    let receipt = old.send(Batch { turns, ..old.appending(game, 2, &[ending(game, 2, "1-0", "timeout")]) }).await;
    assert_eq!((receipt.appended, receipt.leases), (vec![Appended::Fenced], vec![]));
    assert_eq!(store.log(game).await, first);
    assert_eq!(new.survey().await.loaded[0].1, *stopped);
    assert_eq!(new.append(game, 2, &[offer(game, 2, "black")]).await, Appended::Committed);
}

pub async fn an_append_that_races_a_takeover_is_fenced_or_loaded(store: Subject) {
    let store = store.migrated().await;
    let (mut old, game) = (store.node(1).await, store.any_game().await);
    let mut new = Node::new(&store, 2, "node-2");
    let (mut log, mut takeovers) = (Vec::new(), 0);
    for round in 0..24 {
        outlive_the_others(&store, &mut new).await;
        let seq = log.len() as Seq + 1;
        let event = offer(game, seq, "white");
        // The append sets out later in each round, from well before the takeover to well after it.
        let append = async {
            store.host.sleep(Duration::from_micros(round * round * 100)).await;
            old.append(game, seq, from_ref(&event)).await
        };
        let (appended, receipt) = tokio::join!(append, new.survey());
        if appended == Appended::Committed {
            log.push(event);
        }
        assert_eq!(store.log(game).await, log);
        if let [(record, _)] = &receipt.loaded[..] {
            assert_eq!(record.events, log, "the new owner missed a committed event");
            std::mem::swap(&mut old, &mut new);
            takeovers += 1;
        } else {
            assert_eq!(appended, Appended::Committed);
        }
    }
    assert!(takeovers > 0);
}

pub async fn a_takeover_waits_for_an_append_that_is_under_way(store: Subject) {
    let store = store.migrated().await;
    let (mut old, game) = (store.node(1).await, store.any_game().await);
    let mut new = Node::new(&store, 2, "node-2");
    outlive_the_others(&store, &mut new).await;
    // Holds the append up between its look at the epoch and its write. SQLite never has two transactions open.
    let mut obstacle = None;
    if let Backend::Postgres(server) = &store.direct {
        let connection = obstacle.insert(server.connect(&store.host).await.unwrap());
        connection.script("BEGIN; LOCK TABLE events IN EXCLUSIVE MODE").await.unwrap();
    }
    let (events, pause) = ([offer(game, 1, "white")], || store.host.sleep(Duration::from_millis(300)));
    let takeover = async {
        pause().await;
        tokio::join!(new.survey(), async { (pause().await, drop(obstacle)) }).0
    };
    let (_, receipt) = tokio::join!(old.append(game, 1, &events), takeover);
    for (record, _) in receipt.loaded {
        assert_eq!(record.events, store.log(game).await, "the new owner missed a committed event");
    }
    assert!(!new.leases.is_empty() || store.log(game).await == events);
}

pub async fn an_old_or_repeated_batch_renews_nothing(store: Subject) {
    let store = store.migrated().await;
    let (mut old, game) = (store.node(1).await, store.any_game().await);
    let delayed = old.appending(game, 1, &[offer(game, 1, "white")]);
    let (delayed, latest) = (old.number(delayed), old.number(Batch::default()));
    store.call(latest.clone()).await;
    let mut new = Node::new(&store, 2, "node-2");
    outlive_the_others(&store, &mut new).await;
    assert!(store.call(delayed).await.appended.is_empty() && store.log(game).await.is_empty());
    store.call(latest).await;
    assert_eq!(new.survey().await.leases.len(), usize::from(SHARDS));
}

pub async fn a_node_that_leaves_or_restarts_is_not_waited_for(store: Subject) {
    let store = store.migrated().await;
    let (mut first, mut second) = (store.node(1).await, store.node(2).await);
    assert!(first.send(Batch { leaving: true, ..Batch::default() }).await.leases.is_empty());
    assert_eq!(second.survey().await.leases.len(), usize::from(SHARDS));
    let mut restarted = Node::new(&store, 3, "node-2");
    restarted.send(Batch::default()).await;
    store.pass(1).await;
    let receipt = restarted.survey().await;
    assert!(receipt.leases.len() == usize::from(SHARDS) && receipt.leases.iter().all(|lease| lease.epoch == 3));
    assert_eq!(receipt.roster.unwrap().nodes, [(3, "node-2".into())]);
}

pub async fn a_released_shard_goes_to_the_newcomer(store: Subject) {
    let store = store.migrated().await;
    let (mut first, game) = (store.node(1).await, store.any_game().await);
    let mut second = store.node(2).await;
    let lease = Lease { shard: shard_of(game), epoch: first.epoch(game) };
    let events = [offer(game, 1, "white")];
    let receipt = first.send(Batch { released: vec![lease], ..first.appending(game, 1, &events) }).await;
    assert_eq!((receipt.appended, receipt.leases.len()), (vec![Appended::Committed], usize::from(SHARDS) - 1));
    let receipt = second.survey().await;
    assert_eq!(receipt.leases, [Lease { epoch: lease.epoch + 1, ..lease }]);
    assert_eq!(receipt.loaded[0].0.events, events);
    assert_eq!(first.append(game, 2, &[offer(game, 2, "black")]).await, Appended::Fenced);
}
