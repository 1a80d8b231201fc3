//! The calls of a socket, apart from reading.

use std::io;
use std::net::SocketAddr;
use std::task::{Context, Poll};

use bytes::Bytes;
use simul_kit::harness::WINDOW_BYTES;
use simul_kit::harness::{Party, SentEvent};

use super::connection::{Connection, End, EndKey, KeepAlive, Payload, Phase, Side};
use super::table::{Backlog, TcpCalls};
use crate::network::address::{ephemeral_port, free_port, ip_of};

impl TcpCalls<'_> {
    pub(crate) fn listen(&mut self, server: usize, wanted: u16) -> io::Result<SocketAddr> {
        let listeners = &mut self.tcp.listeners;
        let port = free_port(wanted, self.tcp.connections_made, |port| listeners.contains_key(&(server, port)))?;
        listeners.insert((server, port), Backlog::default());
        Ok((ip_of(Party::Server(server)), port).into())
    }

    /// Resets the connections that were never accepted.
    pub(crate) fn stop_listening(&mut self, server: usize, port: u16) {
        for key in self.tcp.listeners.remove(&(server, port)).into_iter().flat_map(|backlog| backlog.waiting) {
            self.reset_from(EndKey(key, Side::Listener));
            self.close(EndKey(key, Side::Listener));
        }
    }

    pub(crate) fn poll_accept(&mut self, server: usize, port: u16, cx: &Context<'_>) -> Poll<(EndKey, SocketAddr)> {
        let backlog = self.tcp.listeners.get_mut(&(server, port)).expect("a listener is bound until it is dropped");
        let Some(key) = backlog.waiting.pop_front() else {
            backlog.acceptor = Some(cx.waker().clone());
            return Poll::Pending;
        };
        let Connection { caller, number, .. } = self.tcp.connections[key];
        Poll::Ready((EndKey(key, Side::Listener), (ip_of(caller), ephemeral_port(number)).into()))
    }

    /// Begins the handshake.
    pub(crate) fn connect(&mut self, caller: Party, server: usize, port: u16) -> EndKey {
        self.tcp.connections_made += 1;
        let ends = [End { held: true, phase: Phase::Opening, ..End::default() }, End::default()];
        let connection = Connection { number: self.tcp.connections_made, caller, server, port, ends };
        let key = EndKey(self.tcp.connections.insert(connection), Side::Caller);
        self.send(key, Payload::Syn);
        key
    }

    pub(crate) fn poll_connected(&mut self, key: EndKey, cx: &Context<'_>) -> Poll<io::Result<()>> {
        let end = self.end(key);
        if end.phase == Phase::Opening {
            end.reader = Some(cx.waker().clone());
            return Poll::Pending;
        }
        Poll::Ready(end.error.take().map_or(Ok(()), |error| Err(io::Error::from_raw_os_error(error))))
    }

    pub(crate) fn is_writable(&mut self, key: EndKey) -> bool {
        let end = self.end(key);
        end.phase == Phase::Open && !end.sent_fin
    }

    /// Takes as much as the window has room for.
    pub(crate) fn poll_write(&mut self, key: EndKey, cx: &Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        if !self.is_writable(key) {
            return Poll::Ready(Err(io::Error::from_raw_os_error(self.end(key).error.take().unwrap_or(libc::EPIPE))));
        }
        let end = self.end(key);
        let length = bytes.len().min(WINDOW_BYTES - end.window_used);
        if length > 0 {
            end.window_used += length;
            end.wrote_since_event = true;
            self.send(key, Payload::Data(Bytes::copy_from_slice(&bytes[..length])));
        } else if !bytes.is_empty() {
            end.writer = Some(cx.waker().clone());
            // Linux probes a full window all along. Only a probe that would be answered with a reset matters.
            if end.outgoing.is_empty() && self.end(key.other()).phase == Phase::Aborted {
                self.send(key, Payload::Probe);
            }
            return Poll::Pending;
        }
        Poll::Ready(Ok(length))
    }

    /// Has `event` shown to the checks again when the bytes written up to the next flush arrive.
    pub(crate) fn follow(&mut self, key: EndKey, event: SentEvent) {
        if let Some(end) = self.find_end(key) {
            end.events.push(event);
            end.wrote_since_event = false;
        }
    }

    pub(crate) fn flush(&mut self, key: EndKey) {
        let end = self.end(key);
        if let Some(last) = end.outgoing.back_mut().filter(|_| end.wrote_since_event && end.phase == Phase::Open) {
            last.events.extend(std::mem::take(&mut end.events));
        }
    }

    pub(crate) fn keep_alive(&mut self, key: EndKey, settings: Option<simul_supervisor::KeepAlive>) {
        let Some(settings) = settings else { return self.end(key).keep_alive = None };
        let scheduled = self.paths.now.max(self.end(key).heard_at + settings.idle);
        self.end(key).keep_alive = Some(Box::new(KeepAlive { settings, unanswered: 0, scheduled }));
        self.tcp.keep_alives.push(scheduled, key);
    }

    pub(crate) fn shut_down(&mut self, key: EndKey) {
        if self.is_writable(key) {
            self.end(key).sent_fin = true;
            self.send(key, Payload::Fin);
        }
    }

    /// Closing with bytes unread resets the connection, and what has not yet left is never sent.
    pub(crate) fn close(&mut self, key: EndKey) {
        let now = self.paths.now;
        let end = self.end(key);
        end.held = false;
        end.reader = None;
        end.writer = None;
        if end.phase == Phase::Opening {
            end.abort(libc::ECONNABORTED, now);
        } else if end.incoming.is_empty() {
            self.shut_down(key);
        } else {
            end.incoming.clear();
            self.reset_from(key);
        }
        self.forget_if_finished(key.0);
    }
}
