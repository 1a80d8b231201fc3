use simul_kit::Trial;

use super::*;
use crate::checks::examples::*;
use crate::claims::Origin;
use crate::protocol::{Action, Code, Event, Moved, Termination};

/// 1. e4 is committed and on Black's board, and Black has sent 1... e5.
fn opened() -> Trial<OneMovePerPly> {
    let mut trial = simulated(OneMovePerPly::default());
    trial.store(started(GAME, Origin::Challenge)).play(1, Play::Rebuilt { ply: 0 });
    trial.play(0, chose(1)).play(0, sent(1)).commit(Event::MoveCommitted(moved(1))).play(0, Play::Acked(ack(1)));
    trial.play(1, heard(moved(1))).play(1, applied(1)).play(1, chose(2)).play(1, sent(2));
    trial
}

fn applied(ply: Ply) -> Play {
    Play::Applied { ply, uci: moved(ply).uci }
}

fn second() -> Event {
    Event::MoveCommitted(moved(2))
}

#[track_caller]
fn breaks(trial: &mut Trial<OneMovePerPly>, clause: &str) {
    assert_eq!(broken(trial).as_deref(), Some(clause));
}

#[test]
fn an_orderly_game_passes_with_retries_and_repeated_pushes() {
    let mut trial = opened();
    trial.play(1, sent(2)).commit(second()).play(0, sent(1)).play(0, Play::Acked(ack(1))).play(1, heard(moved(1)));
    trial.play(0, Play::Viewed { view: view(2), record: false }).play(0, Play::Acted(Action::Resign));
    assert_eq!(broken(trial.commit(resigned(3, 2))), None);
}

#[test]
fn two_moves_at_one_ply_fail_with_the_game_its_bots_and_its_events() {
    let result = opened().play(1, heard(moved_last(&["d2d4"]))).finish();
    let evidence = &result.evidence[0];
    assert_eq!((evidence.clause.as_str(), &evidence.bots[..]), ("same-move", &[0, 1][..]));
    assert_eq!(evidence.subject, "game 0000000000000001");
    assert!(evidence.steps.iter().any(|step| step.by == "store" && step.text == "commits move 1 e2e4"), "{evidence:?}");
    let on_rank_four = |board: &simul_kit::Board| board.pieces.iter().find(|piece| piece.row == 4).unwrap().column;
    assert_eq!(evidence.boards.as_ref().unwrap().each_ref().map(on_rank_four), [3, 4], "d4 as seen, e4 in truth");
}

#[test]
fn a_move_must_be_legal_sent_and_chosen() {
    breaks(opened().commit(Event::MoveCommitted(Moved { uci: "e7e4".into(), ..moved(2) })), "legal");
    breaks(opened().commit(Event::MoveCommitted(moved_last(&["e2e4", "c7c5"]))), "sent");
    breaks(opened().commit(second()).play(1, chose(3)).play(1, sent(3)).commit(Event::MoveCommitted(moved(3))), "sent");
    breaks(opened().commit(second()).play(0, sent(3)).commit(Event::MoveCommitted(moved(3))), "chosen");
}

#[test]
fn the_log_has_no_gap_and_no_row_twice() {
    breaks(opened().commit(Event::MoveCommitted(moved(3))), "no-gaps");
    breaks(opened().commit(Event::MoveCommitted(moved(1))), "no-gaps");
}

#[test]
fn a_client_applies_each_move_once_and_never_goes_back() {
    breaks(opened().play(1, applied(1)), "applied-once");
    breaks(opened().play(1, Play::Rebuilt { ply: 0 }), "applied-once");
}

#[test]
fn what_was_seen_is_durable_first_and_survives() {
    breaks(opened().play(1, Play::Acked(ack(2))), "durable");
    breaks(opened().node("rated-2", Claim::Loaded { game: GAME, seq: 0, epoch: 2 }), "durable");
    breaks(opened().node("rated-2", Claim::Loaded { game: GAME, seq: 1, epoch: 2 }).commit(second()), "durable");
}

#[test]
fn a_refused_move_never_appears_before_or_after() {
    let refused = || Play::Refused { request: request(2), code: Code::StalePly };
    breaks(opened().play(1, refused()).commit(second()), "refused");
    breaks(opened().commit(second()).play(1, refused()), "refused");
}

#[test]
fn an_ending_has_grounds_and_nothing_follows_it() {
    breaks(opened().commit(resigned(2, 1)), "ending");
    breaks(opened().commit(white_loses(2, 1, Termination::Checkmate, moved(1).clocks)), "ending");
    let late = Event::MoveCommitted(Moved { seq: 3, ..moved(2) });
    breaks(opened().play(0, Play::Acted(Action::Resign)).commit(resigned(2, 1)).commit(late), "ending");
}

#[test]
fn on_real_sockets_a_final_record_that_lost_a_move_fails() {
    let mut trial = joined(Trial::real(OneMovePerPly::default()));
    trial.play(0, Play::Viewed { view: view(0), record: false }).play(0, chose(1)).play(0, sent(1));
    let result =
        trial.play(0, Play::Acked(ack(1))).at(100).play(0, Play::Viewed { view: view(0), record: true }).finish();
    assert_eq!((result.evidence[0].clause.as_str(), result.left_out.len()), ("durable", 1));
}
