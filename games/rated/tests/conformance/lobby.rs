//! Tickets, challenges, lists and chat, with writers on several nodes.

use futures_util::future::join_all;
use simul_rated::internals::*;

use super::{Subject, code};

fn enqueue(player: PlayerId, key: &str) -> Enqueue {
    Enqueue { player, key: key.into(), cohort: None, pool: Pool { time_control: "3+2".parse().unwrap(), rated: true } }
}

async fn two_in_the_queue(store: &Subject) -> ([PlayerId; 2], [TicketId; 2]) {
    let players = [store.player().await, store.player().await];
    let ticket = async |player| store.call(enqueue(player, "key")).await.unwrap().ticket_id;
    (players, [ticket(players[0]).await, ticket(players[1]).await])
}

fn pair(node: NodeId, tickets: [TicketId; 2]) -> Pair {
    Pair { node, pairs: vec![tickets], expired: Vec::new() }
}

pub async fn a_cancel_and_a_match_never_both_succeed(store: Subject) {
    let store = store.migrated().await;
    let mut matcher = store.node(1).await;
    for round in 0..12 {
        let (players, tickets) = two_in_the_queue(&store).await;
        matcher.survey().await;
        let (cancel, pair) = (store.call(Cancel(tickets[0], players[0])), matcher.store.call(pair(1, tickets)));
        let cancelled = match round {
            0 => (cancel.await, pair.await).0,
            1 => (pair.await, cancel.await).1,
            _ => tokio::join!(cancel, pair).0,
        };
        let other = store.call(ReadTicket(tickets[1], players[1])).await.unwrap();
        let seat = store.call(ReadProfile(players[0])).await.unwrap().game_id;
        match cancelled {
            Ok(ticket) => {
                assert_eq!(
                    (ticket.status, other.status, seat),
                    (TicketStatus::Cancelled, TicketStatus::Searching, None)
                )
            }
            Err(denial) => {
                assert!(round > 0 && seat.is_some());
                assert_eq!((denial.code, denial.game_id, other.game_id), (Code::AlreadyMatched, seat, seat));
            }
        }
    }
}

pub async fn a_repeated_ticket_gets_the_same_game(store: Subject) {
    let store = store.migrated().await;
    store.node(1).await;
    let (players, tickets) = two_in_the_queue(&store).await;
    assert_eq!(code(store.call(enqueue(players[0], "another")).await), Some(Code::AlreadySearching));
    store.call(pair(1, tickets)).await;
    assert!(store.call(pair(1, tickets)).await.is_empty());
    let games = store.call(ListGames { player: None, before: None, limit: 9 }).await.unwrap().games;
    let again = store.call(enqueue(players[0], "key")).await.unwrap();
    assert_eq!((games.len(), again.ticket_id, again.game_id), (1, tickets[0], Some(games[0].game_id)));
    assert_eq!(code(store.call(enqueue(players[0], "another")).await), Some(Code::AlreadyPlaying));
}

pub async fn only_the_pools_matcher_pairs(store: Subject) {
    let store = store.migrated().await;
    store.node(1).await;
    store.node(2).await;
    let (players, tickets) = two_in_the_queue(&store).await;
    assert_eq!([store.call(ReadSeekers(1)).await[0].len(), store.call(ReadSeekers(2)).await.len()], [2, 0]);
    assert!(store.call(pair(2, tickets)).await.is_empty());
    assert!(store.call(pair(1, [tickets[0]; 2])).await.is_empty(), "a player was paired with themselves");
    let apart = store.call(Enqueue { cohort: Some("a run".into()), ..enqueue(store.player().await, "key") }).await;
    assert!(store.call(pair(1, [tickets[0], apart.unwrap().ticket_id])).await.is_empty(), "two cohorts met");
    store.call(Pair { node: 1, pairs: Vec::new(), expired: vec![tickets[0]] }).await;
    assert_eq!(store.call(ReadTicket(tickets[0], players[0])).await.unwrap().status, TicketStatus::Expired);
    assert!(store.call(pair(1, tickets)).await.is_empty());
}

pub async fn challenges_accepted_together_start_one_game(store: Subject) {
    let store = store.migrated().await;
    let host = store.player().await;
    let ticket = store.call(enqueue(host, "key")).await.unwrap().ticket_id;
    let mut guests = Vec::new();
    for _ in 0..5 {
        let (node, player) = (store.elsewhere(), store.player().await);
        // Its connection is open before the race begins.
        node.player().await;
        guests.push((node, Respond { challenge: store.invite(host, player).await, player, accept: true }));
    }
    let answers = join_all(guests.iter().map(|(node, respond)| node.call(respond.clone()))).await;
    let refusals: Vec<_> = answers.into_iter().filter_map(code).collect();
    assert_eq!(refusals, [Code::AlreadyPlaying; 4]);
    assert_eq!(store.call(ReadTicket(ticket, host)).await.unwrap().status, TicketStatus::Cancelled);
    assert_eq!(store.call(ReadChallenges(host)).await.len(), 4);
}

pub async fn a_challenge_expires(store: Subject) {
    let store = store.migrated().await;
    let (challenger, player) = (store.player().await, store.player().await);
    let challenge = store.invite(challenger, player).await;
    assert_eq!(store.call(ReadChallenges(player)).await[0].challenge_id, challenge);
    store.pass(120).await;
    assert!(store.call(ReadChallenges(player)).await.is_empty());
    assert_eq!(code(store.call(Respond { challenge, player, accept: true }).await), Some(Code::Closed));
}

pub async fn a_rematch_needs_both_players_in_time(store: Subject) {
    let store = store.migrated().await;
    let (mut node, white, black) = (store.node(1).await, store.player().await, store.player().await);
    let ask = async |game, player| {
        store.call(Rematch { setup: store.call(ReadGame(game)).await.unwrap().setup, player }).await
    };
    let first = store.game(white, black).await;
    assert_eq!(code(ask(first, white).await), Some(Code::TooEarly));
    node.end(first, "0-1", "resignation").await;
    assert_eq!([ask(first, white).await, ask(first, white).await], [Ok(None), Ok(None)]);
    let second = ask(first, black).await.unwrap().unwrap();
    assert_eq!(ask(first, white).await, Ok(Some(second)));
    assert_eq!(store.call(ReadGame(second)).await.unwrap().setup.white, black);
    node.end(second, "0-1", "resignation").await;
    ask(second, white).await.unwrap();
    store.pass(21).await;
    assert_eq!(code(ask(second, black).await), Some(Code::TooLate));
}

pub async fn three_aborts_bring_a_cooldown(store: Subject) {
    let store = store.migrated().await;
    let (mut node, white, black) = (store.node(1).await, store.player().await, store.player().await);
    for termination in ["aborted", "no_show", "aborted"] {
        store.call(enqueue(white, &format!("{:?}", store.host.now()))).await.unwrap();
        node.end(store.game(white, black).await, "*", termination).await;
    }
    assert_eq!(code(store.call(enqueue(white, "key")).await), Some(Code::Cooldown));
    assert_eq!(code(store.call(enqueue(black, "key")).await), None);
    store.pass(30).await;
    assert_eq!(code(store.call(enqueue(white, "key")).await), None);
    assert_eq!(store.call(RateGames).await, 0);
}

pub async fn lists_are_paged_without_gaps_or_repeats(store: Subject) {
    let store = store.migrated().await;
    let (mut node, regular) = (store.node(1).await, store.player().await);
    let (mut live, mut ended) = (Vec::new(), Vec::new());
    for number in 0..5 {
        let other = store.player().await;
        ended.push(if number % 2 == 0 { store.game(regular, other).await } else { store.game(other, regular).await });
        node.end(ended[number], "0-1", "resignation").await;
        live.push(store.any_game().await);
    }
    // Games of one instant are the hard case.
    store.sql("UPDATE games SET started_at = 5").await;
    for (player, mut expected) in [(None, live), (Some(regular), ended.clone())] {
        let (mut listed, mut before) = (Vec::new(), None);
        for _ in 0..3 {
            let page = store.call(ListGames { player, before, limit: 2 }).await.unwrap();
            listed.extend(page.games.iter().map(|game| game.game_id));
            before = page.next;
        }
        listed.sort();
        expected.sort();
        assert_eq!((listed, before), (expected, None));
    }
    let all = store.call(ReadEnded { after: (0, GameId(0)), until: i64::MAX, most: 9 }).await.records;
    let after = (all[1].summary.ended_at.unwrap(), all[1].summary.game_id);
    let rest = store.call(ReadEnded { after, until: i64::MAX, most: 2 }).await.records;
    assert_eq!((all.len(), rest.len(), rest[0].setup.game_id), (5, 2, all[2].setup.game_id));
}

pub async fn chat_from_many_nodes_is_numbered_without_gaps(store: Subject) {
    let store = store.migrated().await;
    let (game, player) = (store.any_game().await, store.player().await);
    let nodes = [store.elsewhere(), store.elsewhere(), store.elsewhere()];
    let say = |number: usize| Say { game, player, key: format!("{}", number / 2), text: format!("{}", number / 2) };
    let said = join_all((0..24).map(|number| nodes[number % 3].call(say(number)))).await;
    assert!(said.chunks(2).all(|twice| twice[0].is_ok() && twice[0] == twice[1]));
    let lines = store.call(ReadChat { game, after: 2 }).await.unwrap();
    assert!(lines.iter().map(|line| line.line).eq(3..=12));
}

pub async fn a_history_keeps_its_order_when_the_clock_goes_back(store: Subject) {
    let store = store.migrated().await;
    let (mut node, player) = (store.node(1).await, store.player().await);
    let mut games = Vec::new();
    for _ in 0..3 {
        games.insert(0, store.game(player, store.player().await).await);
        node.end(games[0], "0-1", "resignation").await;
        store.pass(-600).await;
    }
    assert_eq!(store.history(player).await, games);
}
