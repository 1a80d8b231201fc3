//! The path of a request through its game: queue, verdict, write, publish.

use super::Owner;
use super::hosted::{Caller, Pending, Write};
use crate::claims::Claim;
use crate::protocol::{Code, Event, GameId, Refusal, Termination};
use crate::rules::clock::millis;
use crate::rules::table::Verdict;
use crate::server::answers::{self, Moment};
use crate::server::probes;
use crate::server::store::ops::{Append, shard_of};
use crate::server::store::unstorable;
use crate::server::wire::{Answer, Ask, Call, Change, Interest, Outlet, Read, ToEdge, ToOwner, json};

/// For each side, so that one player cannot crowd the other out.
const MOST_UNANSWERED: usize = 16;

impl Owner {
    /// Takes a message from an edge.
    pub fn handle_message(&mut self, message: ToOwner, from: Outlet, moment: Moment) {
        self.notice_outage(moment.now);
        match message {
            ToOwner::Call(number, call) => self.handle_call(call, Caller::new(from, number), moment),
            ToOwner::Follow(interests) => interests.iter().for_each(|interest| self.follow(interest, &from, moment)),
            ToOwner::Survey => self.survey_soon(),
            ToOwner::Notice(..) => {}
        }
    }

    fn serves(&self, game: GameId) -> bool {
        self.healthy && self.leases.contains_key(&shard_of(game))
    }

    fn handle_call(&mut self, call: Call, mut caller: Caller, moment: Moment) {
        if !self.serves(call.game) {
            return caller.answer(Answer::NotServing);
        }
        let Some(hosted) = self.games.get_mut(&call.game) else { return caller.answer(Answer::Absent) };
        let side = answers::side(&hosted.table.game, &call);
        let arrival = side.map(|side| hosted.table.handle_contact(side, moment.now, call.rtt_ms));
        let unanswered = hosted.unanswered().filter(|pending| Some(pending.arrival.side) == side).count();
        match (call.ask, arrival) {
            // A newer owner may have gone on with the game.
            (Ask::Read(Read::ViewAfter { seen }), _)
                if seen > hosted.table.game.seq() && !self.planted.old_owner_answers =>
            {
                hosted.hold_viewer(caller, moment.now);
                self.unconfirmed.insert(call.game);
            }
            (Ask::Read(read), _) => caller.answer(answers::read(&hosted.table, read, moment)),
            (Ask::Change(_), None) => caller.answer(answers::not_a_player().into()),
            (Ask::Change(_), Some(_)) if unanswered >= MOST_UNANSWERED && !self.planted.queue_unbounded => {
                self.host.probe(probes::QUEUE_FULL);
                let refusal = Code::RateLimited.because("too many of your requests are waiting in this game");
                caller.answer(Refusal { retry_after_ms: Some(100), ..refusal }.into());
            }
            (Ask::Change(change), Some(arrival)) => hosted.queue.push_back(Pending { caller, change, arrival }),
        }
        if arrival.is_some() {
            self.advance(call.game, moment);
        }
    }

    fn follow(&mut self, interest: &Interest, from: &Outlet, moment: Moment) {
        let serves = self.serves(interest.game);
        match self.games.get_mut(&interest.game) {
            None if serves => _ = from.try_send(ToEdge::Absent(interest.game)),
            None => {}
            Some(hosted) => hosted.follow(from, interest, moment.now),
        }
    }

    /// Takes a game as far as it can go without the store, and sets its timer.
    pub(super) fn advance(&mut self, game: GameId, moment: Moment) {
        let serves = self.serves(game);
        let Some(hosted) = self.games.get_mut(&game).filter(|_| serves) else { return };
        // The mover may be back before the refund is durable, and the refund comes first.
        if hosted.write.is_none() && hosted.table.poll_resumed(moment.now) {
            let (ply, used_ms) = (hosted.table.game.ply, millis(hosted.table.turn.used_at(moment.now)));
            Claim::Resumed { game, ply, used_ms }.record(&self.host);
            self.unreported.insert(game);
        }
        while let Some((_, mut caller)) = hosted.viewers.pop_front_if(|(asked_at, _)| *asked_at <= self.confirmed) {
            caller.answer(answers::read(&hosted.table, Read::View, moment));
        }
        if !hosted.viewers.is_empty() {
            self.unconfirmed.insert(game);
        }
        if hosted.write.is_none() {
            self.work_queue(game, moment);
        }
        let Some(hosted) = self.games.get_mut(&game) else { return };
        hosted.queue.shrink_to_fit();
        let forgotten = self.planted.timers_lost && hosted.inherited > 0;
        let idle = hosted.write.is_none() && hosted.queue.is_empty() && !forgotten;
        let confirmed = if self.planted.flag_unconfirmed { moment.now } else { self.confirmed };
        if let Some(ending) = hosted.table.poll_ending(confirmed).filter(|_| idle) {
            return self.write(game, vec![ending], None);
        }
        let deadline = hosted.table.deadline().filter(|_| idle);
        if deadline.is_some_and(|deadline| deadline <= moment.now) {
            self.unconfirmed.insert(game);
        }
        let wake_at = hosted.table.resumes_at().or(deadline).filter(|&at| at > moment.now);
        if let Some(old) = std::mem::replace(&mut hosted.wake_at, wake_at) {
            self.timers.remove(&(old, game));
        }
        self.timers.extend(wake_at.map(|at| (at, game)));
    }

    /// Answers requests in order of arrival, until one needs the store.
    fn work_queue(&mut self, game: GameId, moment: Moment) {
        let Some(hosted) = self.games.get_mut(&game) else { return };
        while let Some(mut pending) = hosted.queue.pop_front() {
            let table = &hosted.table;
            match answers::judge(table, &pending.change, pending.arrival, self.confirmed) {
                Verdict::Write(events) => return self.write(game, events, Some(pending)),
                Verdict::Refuse(code, message) => pending.caller.answer(answers::refused(table, code, message, moment)),
                Verdict::Done => {
                    if let Change::Move(request) = &pending.change {
                        let first = table.game.move_with_id(pending.arrival.side, &request.client_move_id);
                        let inherited = first.is_some_and(|moved| moved.seq <= hosted.inherited);
                        self.host.probe(if inherited { probes::RETRY_CROSSED_FAILOVER } else { probes::MOVE_RETRIED });
                    }
                    pending.caller.answer(answers::done(table, &pending.change, pending.arrival.side, moment));
                }
                Verdict::Hold => {
                    self.unconfirmed.insert(game);
                    return hosted.queue.push_front(pending);
                }
                Verdict::Overtaken(ending) => {
                    self.host.probe(probes::OVERTAKEN_BY_FLAG);
                    hosted.queue.push_front(pending);
                    return self.write(game, vec![ending], None);
                }
            }
        }
    }

    /// Puts events in the next batch.
    fn write(&mut self, game: GameId, events: Vec<Event>, mut cause: Option<Pending>) {
        let Some(hosted) = self.games.get_mut(&game) else { return };
        let seq = hosted.table.game.seq() + 1;
        assert!(hosted.write.is_none(), "a game has one write under way at a time");
        assert!(hosted.table.game.ended().is_none(), "nothing follows a game's ending");
        assert_eq!(events[0].place(), (game, seq), "a write continues its game's log");
        Claim::Decided { game, seq, rtt_ms: cause.as_ref().and_then(|cause| cause.arrival.rtt_ms) }.record(&self.host);
        if let [Event::MoveCommitted(moved), ..] = &events[..] {
            if let Some(cause) = cause.as_mut().filter(|_| self.planted.ack_before_write) {
                cause.caller.answer(Answer::Json(200, json(&moved.ack(None))));
            }
            self.host.probe(probes::MOVE_UNWRITTEN);
        }
        let frames: Vec<_> = events.iter().map(json).collect();
        self.next.appends.push(Append { game, epoch: hosted.epoch, first_seq: seq, events: frames.clone() });
        hosted.write = Some(Write { events, frames, cause });
    }

    /// Takes in a write that has become durable, and tells everyone.
    pub(super) fn publish(&mut self, game: GameId, moment: Moment) {
        let Some(hosted) = self.games.get_mut(&game) else { return };
        let Some(Write { events, frames, cause }) = hosted.write.take() else { return };
        match events[0] {
            Event::MoveCommitted(_) => self.host.probe(probes::MOVE_UNPUBLISHED),
            Event::ClockRefunded(_) => self.host.probe(probes::OUTAGE_REFUNDED),
            _ => {}
        }
        if let Some(Event::GameOver(ended)) = events.last() {
            match ended.termination {
                Termination::Abandonment => self.host.probe(probes::WIN_CLAIMED),
                Termination::ThreefoldRepetition | Termination::FiftyMoves => self.host.probe(probes::DRAW_CLAIMED),
                Termination::Agreement => self.host.probe(probes::DRAW_AGREED),
                Termination::Aborted => self.host.probe(probes::GAME_ABORTED),
                _ => {}
            }
        }
        hosted.table.commit(events, moment.now).expect("a table takes the events that it proposed");
        hosted.changed_at = moment.now;
        if !self.healthy {
            hosted.table.handle_outage(moment.now);
        }
        self.unreported.insert(game);
        Claim::Published { game, seq: hosted.table.game.seq(), ply: hosted.table.game.ply }.record(&self.host);
        hosted.push(&frames);
        if let Some(Pending { mut caller, change, arrival }) = cause {
            caller.answer(answers::done(&hosted.table, &change, arrival.side, moment));
        }
    }

    /// Drops a write that the store will never take. The game goes on as if its request had not come.
    pub(super) fn refuse(&mut self, game: GameId) {
        let write = self.games.get_mut(&game).and_then(|hosted| hosted.write.take());
        match write.and_then(|write| write.cause) {
            Some(mut cause) => cause.caller.answer(unstorable().into()),
            None => self.reload(game, &"the store refused its events"),
        }
    }

    /// Sets a game going after an outage or a load.
    pub(super) fn resume(&mut self, game: GameId, moment: Moment) {
        let Some(hosted) = self.games.get_mut(&game) else { return };
        if let Some(refund) = hosted.table.handle_recovery(moment.now) {
            self.write(game, vec![refund], None);
        }
        self.unreported.insert(game);
        self.advance(game, moment);
    }
}
