//! What the last mile does by itself: carrying segments, losing them and sending them again.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use simul_kit::{Time, Transit};

use super::connection::{Delivered, Payload, Segment};
use super::{Effect, EndKey, LastMile, Side};
use crate::trace::Trace;

/// A sender gives a connection up when its oldest segment has been on the way for this long.
const PATIENCE: Duration = Duration::from_secs(120);
/// Connections that wait to be accepted. Past this, a handshake's last step is lost and tried again.
const BACKLOG: usize = 4096;

/// Most queues never hold more than one item, and a `VecDeque` would begin with room for four.
fn append<T>(queue: &mut VecDeque<T>, item: T) {
    if queue.capacity() == 0 {
        queue.reserve_exact(1);
    }
    queue.push_back(item);
}

impl LastMile {
    pub(super) fn send(&mut self, key: EndKey, payload: Payload) {
        let connection = &mut self.connections[key.0];
        let delay = Effect::between(&self.impairments, connection.bot, connection.server).delay;
        let due = self.paths[connection.bot.index()].arrival(self.now, key.1, payload.bytes().len()) + delay;
        let disturbed = !delay.is_zero();
        if disturbed {
            self.history.disturb(connection.bot, due);
        }
        let segment = Segment { payload, entered: self.now, due, failures: 0, disturbed, parcels: Vec::new() };
        append(&mut connection.end(key.1).outgoing, segment);
        self.schedule(key);
    }

    fn schedule(&mut self, key: EndKey) {
        let end = self.end(key);
        let due = end.outgoing.front().map(|first| first.due);
        if let Some(due) = due.filter(|due| end.scheduled != Some(*due)) {
            end.scheduled = Some(due);
            self.queue.push(due, key);
        }
    }

    pub(crate) fn set_time(&mut self, now: Time) {
        self.now = now;
    }

    /// Delivers what is due.
    pub(crate) fn deliver(&mut self, trace: &mut Trace) {
        while let Some((due, key)) = self.queue.pop(self.now) {
            if self.connections.get_mut(key.0).is_some_and(|one| one.end(key.1).scheduled == Some(due)) {
                self.end(key).scheduled = None;
                self.carry(key, trace);
                self.schedule(key);
                self.forget_if_finished(key.0);
            }
        }
    }

    /// Delivers an end's segments until one is not due or does not get through.
    fn carry(&mut self, from: EndKey, trace: &mut Trace) {
        let now = self.now;
        let mut held_up = false;
        while let Some(mut segment) = self.end(from).outgoing.pop_front_if(|segment| segment.due <= now) {
            segment.disturbed |= held_up;
            match self.next_attempt(from, &segment) {
                None => {
                    held_up = segment.disturbed;
                    self.arrive(from, segment, trace);
                }
                Some(due) => self.retransmit(from, segment, due),
            }
        }
    }

    /// When `segment` will be tried again, if it does not get through now.
    fn next_attempt(&mut self, from: EndKey, segment: &Segment) -> Option<Time> {
        let connection = &self.connections[from.0];
        let effect = Effect::between(&self.impairments, connection.bot, connection.server);
        let path = &mut self.paths[connection.bot.index()];
        let wait = path.retransmission(segment.failures);
        let backlog = || self.listeners.get(&(connection.server, connection.port)).map_or(0, |one| one.waiting.len());
        let blocked = effect.cut[from.1 as usize]
            || (from.1 == Side::Bot && self.dark_machines.contains(&connection.server))
            || (matches!(segment.payload, Payload::Ack) && backlog() >= BACKLOG);
        if blocked {
            return Some(self.now + wait);
        }
        // Only the lost packet is sent again, and its wait runs beside those of the segments ahead of it.
        let bytes = if segment.failures == 0 { segment.payload.bytes().len() } else { 0 };
        path.loses(bytes, effect.loss).then(|| segment.due + wait)
    }

    fn retransmit(&mut self, from: EndKey, segment: Segment, due: Time) {
        let connection = &mut self.connections[from.0];
        let due = due.min(segment.entered + PATIENCE);
        // Nobody waits on a connection that the bot has given up, so its troubles excuse nothing.
        if connection.end(Side::Bot).held {
            self.history.disturb(connection.bot, due);
        }
        let end = connection.end(from.1);
        if end.broken.is_some() || self.now - segment.entered >= PATIENCE {
            end.abort(io::ErrorKind::TimedOut);
        } else {
            end.outgoing.push_front(Segment { due, failures: segment.failures + 1, disturbed: true, ..segment });
        }
    }

    fn arrive(&mut self, from: EndKey, segment: Segment, trace: &mut Trace) {
        let to = from.other();
        let connection = &mut self.connections[to.0];
        let arrow = if from.1 == Side::Bot { "to" } else { "from" };
        let route = format_args!("{} {arrow} {} #{}", connection.bot, connection.server_name, connection.number);
        trace.deliver(self.now, connection.number * 2 + from.1 as u64, segment.payload.bytes(), route);
        let mut transit = Transit::new(segment.entered, self.now, connection.server_name.clone());
        transit.disturbed = segment.disturbed;
        let backlog = self.listeners.get_mut(&(connection.server, connection.port));
        let end = connection.end(to.1);

        let reply = match (segment.payload, backlog) {
            (Payload::Reset, _) => {
                end.abort(if end.established {
                    io::ErrorKind::ConnectionReset
                } else {
                    io::ErrorKind::ConnectionRefused
                });
                None
            }
            _ if end.broken.is_some() => Some(Payload::Reset),
            (Payload::Syn, Some(_)) => Some(Payload::SynAck),
            (Payload::SynAck, _) => {
                end.established = true;
                Some(Payload::Ack)
            }
            (Payload::Ack, Some(backlog)) => {
                (end.established, end.held) = (true, true);
                backlog.waiting.push_back(to.0);
                backlog.acceptor.take().into_iter().for_each(std::task::Waker::wake);
                None
            }
            (Payload::Data(bytes), _) if end.held => {
                segment.parcels.iter().for_each(|parcel| self.history.arrived(parcel, &transit));
                append(&mut end.incoming, Delivered { bytes, transit });
                None
            }
            (Payload::Fin, _) => {
                end.received_fin = true;
                None
            }
            (Payload::Syn | Payload::Ack | Payload::Data(_), _) => {
                end.break_with(io::ErrorKind::ConnectionReset);
                Some(Payload::Reset)
            }
        };
        end.wake_reader();
        if let Some(reply) = reply {
            self.send(to, reply);
        }
    }
}
