//! What the kernels do by themselves: carrying segments, sending lost ones again, answering, and keeping alive.

use std::collections::VecDeque;
use std::task::Waker;

use simul_kit::harness::{PATIENCE, Party, retransmission_wait};
use simul_kit::{Flow, Time};

use super::connection::{Arrived, EndKey, Journey, Payload, Phase, Segment, Side};
use super::table::TcpCalls;
use crate::network::paths::{Packet, Timing};

/// Connections that wait to be accepted. Past this, a handshake's steps are dropped and tried again.
const BACKLOG: usize = 4096;

/// Most queues never hold more than one item, and a `VecDeque` would begin with room for four.
fn append<T>(queue: &mut VecDeque<T>, item: T) {
    if queue.capacity() == 0 {
        queue.reserve_exact(1);
    }
    queue.push_back(item);
}

/// Most queues are empty most of the time.
pub(super) fn release_if_empty<T>(queue: &mut VecDeque<T>) {
    if queue.is_empty() {
        *queue = VecDeque::new();
    }
}

impl TcpCalls<'_> {
    /// Data that is more than the path carries in a tick goes in pieces.
    pub(super) fn send(&mut self, from: EndKey, mut payload: Payload) {
        let (sender, receiver) = self.route(from);
        let timing = self.paths.timing(sender, receiver);
        while let Payload::Data(bytes) = &mut payload
            && bytes.len() > timing.piece_bytes
        {
            let piece = bytes.split_to(timing.piece_bytes);
            self.send_segment(from, Payload::Data(piece), timing);
        }
        self.send_segment(from, payload, timing);
        self.schedule(from);
    }

    fn send_segment(&mut self, from: EndKey, payload: Payload, timing: Timing) {
        let route = self.route(from);
        let number = self.end(from).segments_sent;
        let passage = self.paths.send(route, timing, payload.bytes().len(), || {
            self.tcp.tickets_made += 1;
            self.tcp.between_servers.insert(self.tcp.tickets_made, (from, number));
            Packet::Segment(self.tcp.tickets_made)
        });
        let disturbed = !timing.delay.is_zero();
        if disturbed && let (Party::Bot(bot), Some(due)) = (self.tcp.connections[from.0].caller, passage.due) {
            self.history.disturb(bot, due);
        }
        let segment = Segment {
            number,
            payload,
            written: self.paths.now,
            leaves: passage.leaves,
            due: passage.due,
            failures: 0,
            disturbed,
            events: Vec::new(),
        };
        let end = self.end(from);
        end.segments_sent = number.wrapping_add(1);
        append(&mut end.outgoing, segment);
    }

    /// A segment has crossed one of turmoil's links.
    pub(in crate::network) fn land(&mut self, ticket: u64) {
        let now = self.paths.now;
        let (from, number) = self.tcp.between_servers.remove(&ticket).expect("a ticket lands once");
        let Some(end) = self.find_end(from) else { return };
        // The youngest are the ones on the link, and a cut may have left many ahead of them.
        if let Some(segment) = end.outgoing.iter_mut().rfind(|segment| segment.number == number) {
            segment.due = Some(now);
            self.schedule(from);
        }
    }

    fn schedule(&mut self, key: EndKey) {
        let end = self.end(key);
        let due = end.outgoing.front().and_then(|first| first.due);
        if let Some(due) = due.filter(|due| end.scheduled != Some(*due)) {
            end.scheduled = Some(due);
            self.tcp.departures.push(due, key);
        }
    }

    /// Delivers what is due.
    pub(in crate::network) fn deliver(&mut self) {
        while let Some((due, key)) = self.tcp.departures.pop(self.paths.now) {
            if self.find_end(key).is_some_and(|end| end.scheduled.take_if(|scheduled| *scheduled == due).is_some()) {
                self.carry(key);
                release_if_empty(&mut self.end(key).outgoing);
                self.schedule(key);
                self.forget_if_finished(key.0);
            }
        }
        while let Some((due, key)) = self.tcp.keep_alives.pop(self.paths.now) {
            self.probe_if_silent(key, due);
        }
    }

    /// Delivers an end's segments until one is not due or does not get through.
    fn carry(&mut self, from: EndKey) {
        let now = self.paths.now;
        let mut held_up = false;
        while let Some(mut segment) = self.end(from).outgoing.pop_front_if(|it| it.due.is_some_and(|due| due <= now)) {
            segment.disturbed |= held_up;
            match self.next_attempt(from, &segment) {
                None => {
                    held_up = segment.disturbed;
                    self.arrive(from, segment);
                }
                Some(due) => self.retransmit(from, segment, due),
            }
        }
    }

    /// When `segment` will be tried again, if it does not get through now.
    fn next_attempt(&mut self, from: EndKey, segment: &Segment) -> Option<Time> {
        let connection = &self.tcp.connections[from.0];
        let (sender, receiver) = connection.route(from.1);
        let backlog = || self.tcp.listeners.get(&(connection.server, connection.port)).map_or(0, |it| it.waiting.len());
        let is_blocked = self.paths.faults.cuts(sender, receiver)
            || (matches!(segment.payload, Payload::Syn | Payload::Ack) && backlog() >= BACKLOG);
        // Only the lost packet is sent again, and its wait runs beside those of the segments ahead of it.
        let bytes = if segment.failures == 0 { segment.payload.bytes().len() } else { 0 };
        let failed_at = match is_blocked {
            true => self.paths.now,
            false => segment.due.filter(|_| self.paths.loses(sender, receiver, bytes))?,
        };
        let is_handshake = matches!(segment.payload, Payload::Syn | Payload::SynAck);
        let round_trip = (!is_handshake).then(|| self.paths.round_trip(sender, receiver));
        Some(failed_at + retransmission_wait(round_trip, segment.failures))
    }

    fn retransmit(&mut self, from: EndKey, segment: Segment, due: Time) {
        let now = self.paths.now;
        let gives_up_at = segment.leaves + PATIENCE;
        let due = due.min(gives_up_at);
        let connection = &mut self.tcp.connections[from.0];
        // Nobody waits on a connection that the bot has given up, so its troubles excuse nothing.
        if let Party::Bot(bot) = connection.caller
            && connection.end(Side::Caller).held
        {
            self.history.disturb(bot, due);
        }
        let end = connection.end(from.1);
        let is_answer = matches!(segment.payload, Payload::Reset { is_answer: true });
        if now >= gives_up_at {
            end.abort(libc::ETIMEDOUT, now);
            end.outgoing.clear();
        } else if end.phase != Phase::Aborted || is_answer {
            let failures = segment.failures + 1;
            end.outgoing.push_front(Segment { due: Some(due), failures, disturbed: true, ..segment });
            return;
        } else {
            // Nothing fills this hole, so no data behind it is of any use.
            end.outgoing.retain(|behind| matches!(behind.payload, Payload::Reset { .. }));
        }
        // A writer that waits for the window must probe it.
        connection.end(from.other().1).wake_writer();
    }

    fn arrive(&mut self, from: EndKey, segment: Segment) {
        let now = self.paths.now;
        let to = from.other();
        let connection = &mut self.tcp.connections[to.0];
        let channel = connection.number * 2 + from.1 as u64;
        let label = format_args!("#{}", connection.number);
        let flow = if from.1 == Side::Caller { Flow::Out } else { Flow::In };
        let stream = matches!(segment.payload, Payload::Data(_)).then_some((connection.number, flow));
        self.paths.note_delivery(connection.route(from.1), channel, stream, segment.payload.bytes(), label);
        connection.ends.iter_mut().for_each(|end| end.heard_at = now);
        let listening = (connection.server, connection.port);
        let end = connection.end(to.1);
        end.wake_reader();
        match (segment.payload, end.phase) {
            (Payload::Reset { .. }, Phase::Opening) => end.abort(libc::ECONNREFUSED, now),
            (Payload::Reset { .. }, _) => {
                end.abort(if end.received_fin { libc::EPIPE } else { libc::ECONNRESET }, now);
            }
            (Payload::Syn, Phase::Unborn) if self.tcp.listeners.contains_key(&listening) => {
                end.phase = Phase::Opening;
                self.send(to, Payload::SynAck);
            }
            (Payload::SynAck, Phase::Opening) => {
                end.phase = Phase::Open;
                self.send(to, Payload::Ack);
            }
            (Payload::Ack, Phase::Opening) if let Some(backlog) = self.tcp.listeners.get_mut(&listening) => {
                end.phase = Phase::Open;
                end.held = true;
                backlog.waiting.push_back(to.0);
                backlog.acceptor.take().into_iter().for_each(Waker::wake);
            }
            (Payload::Data(bytes), Phase::Open) if end.held => {
                let journey = Journey { written: segment.written, arrived: now, disturbed: segment.disturbed };
                append(&mut end.incoming, Arrived { bytes, journey });
                segment.events.iter().for_each(|event| self.history.arrived(event, &self.transit(to.0, journey)));
            }
            (Payload::Fin, Phase::Open) => end.received_fin = true,
            _ => self.answer_with_a_reset(to),
        }
    }

    /// One answer on its way is enough.
    fn answer_with_a_reset(&mut self, key: EndKey) {
        let now = self.paths.now;
        let end = self.end(key);
        end.abort(libc::ECONNRESET, now);
        if !end.outgoing.back().is_some_and(|last| matches!(last.payload, Payload::Reset { is_answer: true })) {
            self.send(key, Payload::Reset { is_answer: true });
        }
    }

    /// This end gives the connection up, and tells the other once.
    pub(crate) fn reset_from(&mut self, key: EndKey) {
        let now = self.paths.now;
        let end = self.end(key);
        if end.phase != Phase::Aborted {
            end.abort(libc::ECONNRESET, now);
            self.send(key, Payload::Reset { is_answer: false });
        }
    }

    /// Keep-alive. A probe and its answer take no time, but either may be cut off or lost.
    fn probe_if_silent(&mut self, key: EndKey, due: Time) {
        let now = self.paths.now;
        let Some(end) = self.find_end(key).filter(|end| end.held && end.phase != Phase::Aborted) else { return };
        let Some(mut keep_alive) = end.keep_alive.take_if(|keep_alive| keep_alive.scheduled == due) else { return };
        let silent_from = end.heard_at + keep_alive.settings.idle;
        keep_alive.scheduled = now + keep_alive.settings.interval;
        if now < silent_from {
            keep_alive.scheduled = silent_from;
            keep_alive.unanswered = 0;
        } else if !end.outgoing.is_empty() || end.phase == Phase::Opening {
            // While data is unacknowledged, sending it again is the probe.
        } else if keep_alive.unanswered == keep_alive.settings.probes {
            return end.abort(libc::ETIMEDOUT, now);
        } else if !self.gets_through(key) || !self.gets_through(key.other()) {
            keep_alive.unanswered += 1;
        } else {
            keep_alive.unanswered = 0;
            if self.end(key.other()).phase == Phase::Aborted {
                self.answer_with_a_reset(key.other());
            }
        }
        self.tcp.keep_alives.push(keep_alive.scheduled, key);
        self.end(key).keep_alive = Some(keep_alive);
    }

    fn gets_through(&mut self, from: EndKey) -> bool {
        let (sender, receiver) = self.route(from);
        !self.paths.faults.cuts(sender, receiver) && !self.paths.loses(sender, receiver, 0)
    }
}
