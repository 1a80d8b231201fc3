//! An owner that meets a second writer in a game's log.

use tokio::sync::mpsc;

use super::*;
use crate::checks::examples::{BLACK, GAME, WHITE, control, moved, request};
use crate::protocol::{Event, GameResult, GameSummary, Status, Termination};
use crate::rules::game::Setup;
use crate::server::wire::{Answer, Ask, Call, Change, Read, ToEdge, ToOwner, json};

fn stored(events: Vec<String>) -> (Record, TurnReport) {
    let (game_id, time_control) = (GAME, control());
    let setup =
        Setup { game_id, white: WHITE, black: BLACK, time_control, rated: true, fen: None, tournament_id: None };
    let summary = GameSummary {
        game_id,
        white: WHITE,
        black: BLACK,
        time_control,
        rated: true,
        status: Status::Active,
        result: GameResult::Undecided,
        termination: Termination::Ongoing,
        started_at: 0,
        ended_at: None,
        white_rating: None,
        black_rating: None,
    };
    let report = TurnReport { game: GAME, epoch: 1, ply: 0, used_us: 0, since_us: None };
    (Record { setup, summary, names: Default::default(), events }, report)
}

#[tokio::test]
async fn after_a_conflict_the_move_is_not_acknowledged_and_the_game_is_loaded_again() {
    let at = |millis| Moment { now: Time::from_millis(millis), unix_ms: millis };
    let receipt = |appended, loaded| Receipt {
        appended,
        leases: vec![Lease { shard: shard_of(GAME), epoch: 1 }],
        roster: None,
        loaded,
    };
    let call = |ask| ToOwner::Call(0, Call { game: GAME, caller: Some(WHITE), rtt_ms: None, ask });
    let (outlet, mut answers) = mpsc::channel(8);
    let mut owner = Owner::new(&Host::real(""), 1, "here".into(), LagPolicy::default(), Planted::default());
    owner.poll_batch(at(0).now).unwrap();
    owner.handle_receipt(receipt(vec![], vec![stored(vec![])]), at(1));
    owner.poll_batch(at(20).now).unwrap();
    owner.handle_receipt(Receipt { roster: Some(Roster::default()), ..receipt(vec![], vec![]) }, at(21));

    owner.handle_message(call(Ask::Change(Change::Move(request(1)))), outlet.clone(), at(40));
    assert_eq!(owner.poll_batch(at(40).now).unwrap().appends.len(), 1);
    owner.handle_receipt(receipt(vec![Appended::Conflict], vec![]), at(41));
    assert!(matches!(answers.try_recv(), Ok(ToEdge::Answer(_, Answer::NotServing))));

    assert!(owner.poll_batch(at(60).now).unwrap().survey);
    let theirs = Event::MoveCommitted(crate::protocol::Moved { client_move_id: "theirs".into(), ..moved(1) });
    owner.handle_receipt(receipt(vec![], vec![stored(vec![json(&theirs)])]), at(61));
    owner.handle_message(call(Ask::Read(Read::Events { after: 0 })), outlet, at(62));
    assert!(matches!(answers.try_recv(), Ok(ToEdge::Answer(_, Answer::Json(200, log))) if log == json(&[theirs])));
}
