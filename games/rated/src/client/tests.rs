use super::*;
use crate::checks::examples::{BLACK, WHITE, ack, moved, moved_last, view};

const NOW: Time = Time::ZERO;

fn drain(client: &mut Client, now: Time) -> Vec<Output> {
    std::iter::from_fn(|| client.poll(now)).collect()
}

fn at_ply(player: Option<PlayerId>, ply: Ply) -> Client {
    let mut client = Client::new(player, 0, Planted::default(), NOW);
    client.handle_view(&view(ply), NOW);
    assert_eq!(drain(&mut client, NOW), [Output::Watch { after: None }, Output::Rebuilt { ply }]);
    client
}

fn hear(client: &mut Client, ply: Ply) {
    client.handle_event(&Event::MoveCommitted(moved(ply)), NOW);
}

/// Each move that goes out, as its ply, its UCI and its id.
fn sent(client: &mut Client, now: Time) -> Vec<String> {
    let moves = drain(client, now).into_iter().filter_map(|output| match output {
        Output::Send { call: Call::Move(request), .. } => Some(request),
        _ => None,
    });
    moves.map(|request| format!("{} {} {}", request.ply, request.uci, request.client_move_id)).collect()
}

fn applied(client: &mut Client) -> Vec<Ply> {
    let ply = |output| if let Output::Applied { ply, .. } = output { Some(ply) } else { None };
    drain(client, NOW).into_iter().filter_map(ply).collect()
}

fn uci(text: &str) -> Move {
    text.parse().unwrap()
}

#[test]
fn a_premove_never_takes_the_place_of_the_lost_move_before_it() {
    let mut client = at_ply(Some(WHITE), 2);
    client.play(uci("g1f3"), false);
    assert_eq!(sent(&mut client, NOW), ["2 g1f3 m0"]);
    client.premove(4, uci("f1c4"));
    client.handle_connected(NOW);
    client.handle_view(&view(2), NOW);
    assert_eq!(sent(&mut client, NOW), ["2 g1f3 m0"]);
    hear(&mut client, 3);
    hear(&mut client, 4);
    assert_eq!(sent(&mut client, NOW), ["4 f1c4 m1"]);
}

#[test]
fn a_premove_that_the_reply_made_illegal_is_dropped_for_good() {
    let line = ["e2e4", "e7e6", "d2d4", "d7d5"];
    let mut client = at_ply(Some(WHITE), 1);
    client.premove(2, uci("e4d5"));
    for ply in 2..=4 {
        client.handle_event(&Event::MoveCommitted(moved_last(&line[..ply])), NOW);
    }
    assert!(sent(&mut client, NOW).is_empty() && client.may_move());
}

#[test]
fn a_premove_whose_ply_a_snapshot_skips_is_dropped() {
    let mut client = at_ply(Some(WHITE), 1);
    client.premove(2, uci("f1c4"));
    client.handle_view(&view(4), NOW);
    assert!(sent(&mut client, NOW).is_empty());
}

#[test]
fn a_move_without_an_answer_is_retried_unchanged_even_after_the_reply() {
    let mut client = at_ply(Some(WHITE), 0);
    client.play(uci("e2e4"), false);
    client.play(uci("d2d4"), false);
    assert_eq!(sent(&mut client, NOW), ["0 e2e4 m0"]);
    assert_eq!(client.deadline(), NOW + RETRY);
    assert_eq!(sent(&mut client, NOW + RETRY), ["0 e2e4 m0"]);
    hear(&mut client, 1);
    hear(&mut client, 2);
    assert_eq!(sent(&mut client, NOW + RETRY * 2), ["0 e2e4 m0"]);
    client.handle_ack(0, &ack(1), NOW);
    assert!(sent(&mut client, NOW + RETRY * 3).is_empty() && client.may_move());
}

#[test]
fn a_spectator_applies_a_move_once_whether_the_snapshot_comes_before_or_after_it() {
    let mut client = at_ply(None, 2);
    hear(&mut client, 2);
    hear(&mut client, 3);
    client.handle_view(&view(2), NOW);
    hear(&mut client, 3);
    assert_eq!((applied(&mut client), client.position().unwrap().ply), (vec![3], 3));
}

#[test]
fn a_reconnect_resyncs_without_waiting_for_another_event() {
    let mut client = at_ply(Some(BLACK), 0);
    client.handle_connected(NOW);
    assert_eq!(drain(&mut client, NOW), [Output::Watch { after: Some(0) }, Output::CatchUp { after: Some(0) }]);
    hear(&mut client, 1);
    client.handle_sync(1, Duration::from_secs(4), NOW);
    assert!(client.may_move());
    assert_eq!(client.position().unwrap().time_left(NOW), Duration::from_secs(56));
}

#[test]
fn a_failed_catch_up_leaves_the_cursor_where_it_was() {
    let mut client = at_ply(None, 1);
    hear(&mut client, 4);
    assert_eq!(drain(&mut client, NOW), [Output::CatchUp { after: Some(1) }]);
    assert_eq!(drain(&mut client, NOW + QUIET), [Output::CatchUp { after: Some(1) }]);
    (2..=4).for_each(|ply| hear(&mut client, ply));
    assert_eq!(applied(&mut client), [2, 3, 4]);
}

#[test]
fn an_acknowledgement_whose_push_never_comes_prompts_a_catch_up() {
    let mut client = at_ply(Some(WHITE), 0);
    client.play(uci("e2e4"), false);
    client.handle_ack(0, &ack(1), NOW);
    assert_eq!(drain(&mut client, NOW + PUSH_WAIT), [Output::CatchUp { after: Some(0) }]);
}
