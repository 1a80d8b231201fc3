use simul_kit::{Drift, FaultKind, Offset, Sight, Time, Trial};

use super::*;
use crate::checks::examples::*;
use crate::claims::Origin;
use crate::protocol::{Clocks, Ended, GameView, Moved, Refunded, Termination};

type History = Trial<ClockFairness>;

fn transit(entered: u64, left: u64) -> Transit {
    Transit::new(Time::from_millis(entered), Time::from_millis(left), "rated-1")
}

fn white() -> Actor {
    Actor::Bot(BotId(0))
}

/// White's first timed turn starts at 1 s, and White learns of it at 1.1 s.
fn white_to_move(policy: LagPolicy) -> History {
    let mut trial = simulated(ClockFairness::new(policy));
    trial.store(started(GAME, Origin::Challenge)).node("rated-1", Claim::Loaded { game: GAME, seq: 0, epoch: 1 });
    trial.play(0, Play::Synced).send(white(), Fact::Play(GAME, Play::Ponged), transit(0, 100));
    trial.commit(Event::MoveCommitted(moved(1))).at(1000).commit(Event::MoveCommitted(moved(2)));
    trial.node("rated-1", Claim::Published { game: GAME, seq: 2, ply: 2 }).at(1100);
    trial.record(white(), Fact::Play(GAME, heard(moved(2))), Some(transit(1000, 1100)));
    trial
}

/// White moves at `at`, and the move takes `way` to reach the node.
fn moves(trial: &mut History, at: u64, way: u64) -> &mut History {
    let mut journey = transit(at, at + way);
    journey.disturbed = way > 100;
    trial.at(at).play(0, chose(3)).send(white(), Fact::Play(GAME, sent(3)), journey)
}

fn charged(charged_ms: u32, credit_ms: u32) -> Event {
    let clocks = Clocks { white_ms: 60_000_u32.saturating_sub(charged_ms) + 2000, black_ms: 60_000 };
    Event::MoveCommitted(Moved { charged_ms, credit_ms, clocks, ..moved(3) })
}

/// A think of 2 s makes a turn of 2.2 s.
fn verdict(policy: LagPolicy, event: Event) -> Option<String> {
    broken(moves(&mut white_to_move(policy), 3100, 100).commit(event))
}

fn flag() -> Event {
    white_loses(3, 2, Termination::Timeout, Clocks { white_ms: 0, black_ms: 60_000 })
}

/// Black claims the win.
fn abandoned() -> Event {
    let clocks = Clocks { white_ms: 60_000, black_ms: 60_000 };
    let Event::GameOver(ended) = white_loses(3, 2, Termination::Abandonment, clocks) else { unreachable!() };
    Event::GameOver(Ended { by: Some(Color::Black), ..ended })
}

#[test]
fn a_fair_turn_passes_and_counts_under_each_clause() {
    let result = moves(&mut white_to_move(LagPolicy::Refilling), 3100, 100).commit(charged(2000, 200)).finish();
    assert_eq!(result.violations, 0);
    for clause in ["enough-credit", "bounded-credit", "lag-cost", "increment", "no-late-move"] {
        assert!(result.clauses[clause] > 0, "{clause}");
    }
}

#[test]
fn too_little_credit_and_too_much_both_fail() {
    let verdict = |event| verdict(LagPolicy::Refilling, event);
    assert_eq!(verdict(charged(2011, 189)).as_deref(), Some("enough-credit"));
    assert_eq!(verdict(charged(1799, 401)).as_deref(), Some("bounded-credit"));
    assert_eq!(verdict(charged(1500, 200)).as_deref(), Some("bounded-credit"), "a credit that is not stated");
}

#[test]
fn a_credit_is_no_more_than_the_policy_gives_for_the_round_trip_that_the_owner_measured() {
    let verdict = |rtt_ms| {
        let mut trial = white_to_move(LagPolicy::HalfRtt);
        moves(&mut trial, 3100, 100).node("rated-1", Claim::Decided { game: GAME, seq: 3, rtt_ms });
        broken(trial.commit(charged(2100, 100)))
    };
    assert_eq!(verdict(Some(200)), None);
    assert_eq!(verdict(Some(198)).as_deref(), Some("bounded-credit"));
    assert_eq!(verdict(None).as_deref(), Some("bounded-credit"));
}

#[test]
fn the_increment_is_exact() {
    let Event::MoveCommitted(mut moved) = charged(2000, 200) else { unreachable!() };
    moved.clocks.white_ms -= 1;
    assert_eq!(verdict(LagPolicy::Refilling, Event::MoveCommitted(moved)).as_deref(), Some("increment"));
}

#[test]
fn half_the_round_trip_is_enough_credit_and_still_breaks_the_promise() {
    assert_eq!(verdict(LagPolicy::HalfRtt, charged(2100, 100)), None);
    assert_eq!(verdict(LagPolicy::HalfRtt, charged(2104, 100)).as_deref(), Some("lag-cost"));
}

#[test]
fn a_move_stalled_on_the_uplink_is_charged_less_only_the_credit() {
    let stalled = |event| moves(&mut white_to_move(LagPolicy::Refilling), 1100, 3000).commit(event).finish();
    let fair = stalled(charged(2900, 200));
    assert_eq!((fair.violations, fair.clauses["enough-credit"], fair.excused["link-disturbed"]), (0, 1, 1));
    assert_eq!(stalled(charged(0, 200)).evidence[0].clause, "bounded-credit");
}

#[test]
fn a_flag_falls_neither_early_nor_late_nor_on_a_move_in_time() {
    let decided = || Claim::Decided { game: GAME, seq: 3, rtt_ms: Some(200) };
    let falls_at = |at| broken(white_to_move(LagPolicy::Refilling).at(at).node("rated-1", decided()).commit(flag()));
    assert_eq!(falls_at(61_410), None);
    assert_eq!(falls_at(61_100).as_deref(), Some("true-flag"));
    assert_eq!(falls_at(62_000).as_deref(), Some("prompt-flag"));
    let mut trial = white_to_move(LagPolicy::Refilling);
    assert_eq!(broken(moves(&mut trial, 61_000, 100).at(61_410).commit(flag())).as_deref(), Some("true-flag"));
    let mut trial = white_to_move(LagPolicy::Refilling);
    assert_eq!(broken(moves(&mut trial, 61_200, 100).commit(charged(60_100, 200))).as_deref(), Some("no-late-move"));
}

/// Logs a refund at 15 s that leaves `used_ms` on the turn. The owner was down from 5 s to 6 s if it `crashed`.
fn refunded(crashed: bool, used_ms: u32) -> History {
    let (mut trial, crash) = (white_to_move(LagPolicy::Refilling), Fault::new(FaultKind::Crash, Some("rated-1")));
    if crashed {
        trial.at(5000).start_fault(&crash).at(6000).end_fault(&crash);
    }
    // With no crash, another node's taking the game would be wrong in itself.
    let owner = if crashed { "rated-2" } else { "rated-1" };
    trial.at(15_000).node(owner, Claim::Loaded { game: GAME, seq: 2, epoch: 2 });
    trial.node(owner, Claim::Decided { game: GAME, seq: 3, rtt_ms: None });
    trial.commit(Event::ClockRefunded(Refunded { game_id: GAME, seq: 3, ply: 2, used_ms }));
    trial
}

#[test]
fn a_refund_needs_an_outage_and_reaches_from_a_second_before_it() {
    assert_eq!(broken(&mut refunded(true, 3500)), None);
    for mut wrong in [refunded(false, 3500), refunded(true, 2900), refunded(true, 4100)] {
        assert_eq!(broken(&mut wrong).as_deref(), Some("outage"));
    }
}

#[test]
fn a_refunded_turn_waits_five_seconds_for_its_mover_and_is_then_charged_again() {
    let resumed = |at, event| {
        let mut trial = refunded(true, 3500);
        trial.at(at).node("rated-2", Claim::Resumed { game: GAME, ply: 2, used_ms: 3500 });
        broken(moves(&mut trial, 24_900, 100).commit(event))
    };
    assert_eq!(resumed(20_000, charged(8500, 0)), None);
    assert_eq!(resumed(20_000, charged(8600, 0)).as_deref(), Some("outage"));
    assert_eq!(resumed(16_000, charged(12_500, 0)).as_deref(), Some("outage"));
    assert_eq!(resumed(22_000, charged(6500, 0)).as_deref(), Some("outage"));
}

#[test]
fn an_outage_that_is_never_refunded_fails_and_a_fault_elsewhere_excuses_nothing() {
    for (target, clause) in [("store", "outage"), ("rated-3", "enough-credit")] {
        let (mut trial, pause) = (white_to_move(LagPolicy::Refilling), Fault::new(FaultKind::Pause, Some(target)));
        trial.at(2000).start_fault(&pause).at(8000).end_fault(&pause);
        let charge = if target == "store" { charged(10_800, 200) } else { charged(11_000, 0) };
        assert_eq!(broken(moves(&mut trial, 11_900, 100).commit(charge)).as_deref(), Some(clause));
    }
}

#[test]
fn on_real_sockets_a_charge_beyond_the_whole_turn_fails() {
    let verdict = |event| {
        let mut trial = joined(Trial::real(ClockFairness::new(LagPolicy::Refilling)));
        trial.play(0, Play::Viewed { view: view(1), record: false }).play(1, chose(2)).at(100).play(0, heard(moved(2)));
        broken(trial.at(2100).play(0, chose(3)).at(2200).play(1, Play::Heard { event, pushed: true }))
    };
    assert_eq!(verdict(charged(2000, 100)), None);
    assert_eq!(verdict(charged(2300, 100)).as_deref(), Some("bounded-credit"));
}

#[test]
fn an_unfair_turn_is_drawn_as_it_was_and_as_it_was_charged() {
    let result = moves(&mut white_to_move(LagPolicy::Refilling), 3100, 100).commit(charged(2150, 50)).finish();
    let evidence = &result.evidence[0];
    let spans = evidence.bars.iter().flat_map(|bar| &bar.spans).map(|(name, from, to)| format!("{name} {from} {to}"));
    let expected = ["network 1 1.1", "thinking 1.1 3.1", "network 3.1 3.2", "credit 1 1.05", "charge 1.05 3.2"];
    assert_eq!(spans.collect::<Vec<_>>(), expected);
    let sent = evidence.steps.iter().find(|step| step.text.starts_with("move 3")).unwrap();
    assert_eq!((&*sent.by, sent.to.as_deref(), sent.at_s, sent.arrived_s), ("bot 0", Some("rated-1"), 3.1, Some(3.2)));
}

#[test]
fn the_wait_for_a_first_move_starts_again_after_an_outage() {
    let no_show_at = |at| {
        let (mut trial, crash) =
            (simulated(ClockFairness::new(LagPolicy::Refilling)), Fault::new(FaultKind::Crash, Some("store")));
        trial.store(started(GAME, Origin::Challenge)).node("rated-1", Claim::Loaded { game: GAME, seq: 0, epoch: 1 });
        trial.at(1000).start_fault(&crash).at(5000).end_fault(&crash).at(at);
        trial.node("rated-1", Claim::Decided { game: GAME, seq: 1, rtt_ms: None });
        broken(trial.commit(white_loses(1, 0, Termination::NoShow, Clocks { white_ms: 60_000, black_ms: 60_000 })))
    };
    assert_eq!(no_show_at(20_050), None);
    assert_eq!(no_show_at(19_900).as_deref(), Some("true-flag"));
}

#[test]
fn a_move_that_was_held_until_its_sender_gave_up_stops_no_flag() {
    let mut trial = white_to_move(LagPolicy::Refilling);
    moves(&mut trial, 50_000, 11_000).play(0, Play::Offline { by_choice: false }).at(61_410);
    assert_eq!(broken(trial.node("rated-1", Claim::Decided { game: GAME, seq: 3, rtt_ms: None }).commit(flag())), None);
}

#[test]
fn only_a_request_that_came_straight_through_is_a_sign_of_life() {
    for (disturbed, verdict) in [(false, Some("true-flag")), (true, None)] {
        let (mut trial, mut journey) = (white_to_move(LagPolicy::Refilling), transit(2000, 20_000));
        journey.disturbed = disturbed;
        trial.at(2000).send(white(), Fact::Play(GAME, Play::Asked), journey).at(35_000);
        trial.node("rated-1", Claim::Decided { game: GAME, seq: 3, rtt_ms: None });
        assert_eq!(broken(trial.commit(abandoned())).as_deref(), verdict);
    }
}

#[test]
fn an_absence_stops_counting_in_an_outage_that_the_owner_has_yet_to_notice() {
    for (outage_at, verdict) in [(28_500, Some("true-flag")), (29_500, None)] {
        let (mut trial, pause) = (white_to_move(LagPolicy::Refilling), Fault::new(FaultKind::Pause, Some("store")));
        trial.at(outage_at).start_fault(&pause).at(30_100);
        trial.node("rated-1", Claim::Decided { game: GAME, seq: 3, rtt_ms: None }).at(33_000).end_fault(&pause);
        assert_eq!(broken(trial.commit(abandoned())).as_deref(), verdict);
    }
}

/// White hears of Black's move at 0.1 s and thinks for 2 s, during `fault`. Black hears the `event` at 2.2 s.
fn heard_by_clients(sight: Sight, fault: Option<FaultKind>, event: Event) -> History {
    let mut trial = seeing(ClockFairness::new(LagPolicy::Refilling), sight);
    trial.play(0, Play::Viewed { view: view(1), record: false }).play(1, chose(2)).at(100).play(0, heard(moved(2)));
    if let Some(kind) = fault {
        let fault = Fault::new(kind, Some("api"));
        trial.start_fault(&fault).at(2000).end_fault(&fault);
    }
    trial.at(2100).play(0, chose(3)).at(2200).play(1, Play::Heard { event, pushed: true });
    trial
}

#[test]
fn without_claims_a_turn_lies_between_the_think_and_the_whole() {
    for sight in WITHOUT_CLAIMS {
        let verdict = |event| broken(&mut heard_by_clients(sight, None, event));
        assert_eq!(verdict(charged(2000, 100)), None);
        assert_eq!(verdict(charged(2300, 100)).as_deref(), Some("bounded-credit"));
        assert_eq!(verdict(charged(1000, 100)).as_deref(), Some("bounded-credit"));
        assert_eq!(verdict(flag()).as_deref(), Some("true-flag"));
        let left_out = heard_by_clients(sight, None, charged(2000, 100)).finish().left_out;
        assert_eq!(left_out.iter().any(|what| what.contains("when messages left")), !sight.transits, "{left_out:?}");
    }
}

#[test]
fn without_claims_a_fault_excuses_only_what_it_can_cause() {
    let fast = || FaultKind::Clock { offset: Offset(0), drift: Drift(100_000) };
    for sight in WITHOUT_CLAIMS {
        let verdict = |fault, event| broken(&mut heard_by_clients(sight, Some(fault), event));
        assert_eq!(verdict(FaultKind::Crash, charged(1000, 100)), None);
        assert_eq!(verdict(FaultKind::Crash, charged(2300, 100)).as_deref(), Some("bounded-credit"));
        assert_eq!(verdict(fast(), charged(2300, 100)), None);
        assert_eq!(verdict(fast(), charged(2600, 100)).as_deref(), Some("bounded-credit"));
    }
}

#[test]
fn an_event_leaves_for_each_follower_as_it_is_published() {
    let leaves_at = |at| {
        let mut trial = white_to_move(LagPolicy::Refilling);
        broken(trial.at(at + 100).record(white(), Fact::Play(GAME, heard(moved(2))), Some(transit(at, at + 100))))
    };
    assert_eq!(leaves_at(1010), None);
    assert_eq!(leaves_at(1011).as_deref(), Some("prompt-push"));
}

#[test]
fn a_view_says_how_long_the_turn_has_run() {
    let shows = |server_time| {
        let view = Box::new(GameView { server_time, ..*view(2) });
        let mut trial = white_to_move(LagPolicy::Refilling);
        let viewed = Fact::Play(GAME, Play::Viewed { view, record: false });
        broken(trial.at(3100).record(white(), viewed, Some(transit(3000, 3100))))
    };
    assert_eq!(shows(2000), None);
    assert_eq!(shows(0).as_deref(), Some("time-shown"));
}

#[test]
fn a_frozen_owner_loses_its_game_when_its_lease_is_out_and_no_sooner() {
    let taken_at = |at| {
        let mut trial = simulated(ClockFairness::new(LagPolicy::Refilling).with_nodes(2));
        trial.store(started(GAME, Origin::Challenge)).node("rated-1", Claim::Loaded { game: GAME, seq: 0, epoch: 1 });
        trial.at(1000).start_fault(&Fault::new(FaultKind::Pause, Some("rated-1")));
        broken(trial.at(at).node("rated-2", Claim::Loaded { game: GAME, seq: 0, epoch: 2 }))
    };
    assert_eq!(taken_at(9000).as_deref(), Some("one-owner"));
    assert_eq!(taken_at(12_000), None);
    assert_eq!(taken_at(14_000).as_deref(), Some("takeover"));
}

#[test]
fn a_handover_that_a_crash_cuts_short_has_the_whole_lease() {
    let taken_at = |crashed_at, at| {
        let mut trial = simulated(ClockFairness::new(LagPolicy::Refilling).with_nodes(2));
        trial.store(started(GAME, Origin::Challenge)).node("rated-1", Claim::Loaded { game: GAME, seq: 0, epoch: 1 });
        trial.at(1000).node("rated-1", Claim::HandedOver { game: GAME });
        trial.at(crashed_at).start_fault(&Fault::new(FaultKind::Crash, Some("rated-1")));
        broken(trial.at(at).node("rated-2", Claim::Loaded { game: GAME, seq: 0, epoch: 2 }))
    };
    assert_eq!(taken_at(1001, 12_000), None);
    assert_eq!(taken_at(1001, 14_000).as_deref(), Some("takeover"));
    assert_eq!(taken_at(1100, 4000).as_deref(), Some("takeover"));
}

fn refund(seq: u32, ply: u32, used_ms: u32) -> Event {
    Event::ClockRefunded(Refunded { game_id: GAME, seq, ply, used_ms })
}

#[test]
fn a_turn_whose_move_was_written_with_a_handover_does_not_run() {
    let refunded = |used_ms| {
        let mut trial = white_to_move(LagPolicy::Refilling);
        moves(&mut trial, 3100, 100).node("rated-1", Claim::HandedOver { game: GAME }).commit(charged(2000, 200));
        trial.node("rated-1", Claim::Published { game: GAME, seq: 3, ply: 3 }).at(4000);
        broken(trial.node("rated-2", Claim::Loaded { game: GAME, seq: 3, epoch: 2 }).commit(refund(4, 3, used_ms)))
    };
    assert_eq!(refunded(0), None);
    assert_eq!(refunded(800).as_deref(), Some("outage"));
}

#[test]
fn a_second_writer_explains_its_own_refund_and_one_that_reaches_from_it_to_the_reload() {
    let reloaded = |used_ms| {
        let mut trial = white_to_move(LagPolicy::Refilling);
        trial.at(2900).node("rated-1", Claim::Decided { game: GAME, seq: 3, rtt_ms: None });
        trial.at(3000).store(Claim::Intruded { game: GAME, seq: 3 }).commit(refund(3, 2, 1900));
        broken(trial.commit(refund(4, 2, used_ms)))
    };
    assert_eq!(reloaded(1900), None);
    assert_eq!(reloaded(2000), None);
    assert_eq!(reloaded(1800).as_deref(), Some("outage"));
    assert_eq!(reloaded(2100).as_deref(), Some("outage"));
}

#[test]
fn a_lease_outlasts_its_time_only_if_it_was_last_renewed_by_a_wrong_clock() {
    let after_two_pauses = |first_ends| {
        let clock = Fault::new(FaultKind::Clock { offset: Offset::default(), drift: Drift::default() }, Some("store"));
        let pause = Fault::new(FaultKind::Pause, Some("rated-1"));
        let mut trial = simulated(ClockFairness::new(LagPolicy::Refilling).with_nodes(2));
        trial.store(started(GAME, Origin::Challenge)).node("rated-1", Claim::Loaded { game: GAME, seq: 0, epoch: 1 });
        trial.start_fault(&clock).at(1000).end_fault(&clock).at(1100).start_fault(&pause);
        if first_ends {
            trial.at(6000).end_fault(&pause);
        }
        trial.at(7000).start_fault(&Fault::new(FaultKind::Crash, Some("rated-1")));
        broken(trial.at(20_000).node("rated-2", Claim::Loaded { game: GAME, seq: 0, epoch: 2 }))
    };
    assert_eq!(after_two_pauses(false), None);
    assert_eq!(after_two_pauses(true).as_deref(), Some("takeover"));
}
