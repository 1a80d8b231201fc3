//! What one read returns. TCP keeps no edges between writes, and a program that counts on them must fail here.

use std::io;
use std::task::{Context, Poll};

use bytes::Buf;
use rand::Rng;
use simul_kit::harness::PACKET_BYTES;
use simul_kit::{Random, Time, Transit};
use tokio::io::ReadBuf;

use super::connection::{End, EndKey, Journey, Phase};
use super::delivery::release_if_empty;
use super::table::TcpCalls;

/// How often a reader wakes between two segments that arrive in one tick.
const WAKES_BETWEEN: f64 = 0.25;

impl TcpCalls<'_> {
    pub(crate) fn poll_read(
        &mut self,
        key: EndKey,
        cx: &Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let connection = &mut self.tcp.connections[key.0];
        let (reader, writer) = connection.route(key.1);
        let end = connection.end(key.1);
        if end.incoming.is_empty() {
            return end.poll_ending(cx);
        }
        let now = self.paths.now;
        let length = end.read(buffer, now, self.paths.random(writer, reader));
        let sender = self.end(key.other());
        sender.window_used -= length;
        sender.wake_writer();
        Poll::Ready(Ok(()))
    }

    pub(crate) fn keep_writes_apart(&mut self, key: EndKey) {
        self.end(key).keeps_writes_apart = true;
    }

    /// The journey of the bytes that the last read gave.
    pub(crate) fn last_read(&mut self, key: EndKey) -> Option<Transit> {
        let journey = self.find_end(key)?.last_read?;
        Some(self.transit(key.0, journey))
    }
}

impl End {
    /// A read that finds no bytes.
    fn poll_ending(&mut self, cx: &Context<'_>) -> Poll<io::Result<()>> {
        if self.received_fin {
            Poll::Ready(Ok(()))
        } else if self.phase == Phase::Aborted {
            Poll::Ready(self.error.take().map_or(Ok(()), |error| Err(io::Error::from_raw_os_error(error))))
        } else {
            self.reader = Some(cx.waker().clone());
            Poll::Pending
        }
    }

    /// Takes all that came in earlier ticks. A tick is long enough for many packets, and a real reader may wake at any
    /// of them, so the seed says how much of this tick's is there yet.
    fn read(&mut self, buffer: &mut ReadBuf<'_>, now: Time, random: &mut Random) -> usize {
        let room = buffer.remaining();
        let mut whole: Option<Journey> = None;
        while let Some(next) = self.incoming.front_mut().filter(|_| buffer.remaining() > 0) {
            let is_fresh = next.journey.arrived == now;
            if whole.is_some() && (self.keeps_writes_apart || (is_fresh && random.random_bool(WAKES_BETWEEN))) {
                break;
            }
            let mut length = next.bytes.len().min(buffer.remaining());
            if is_fresh && length > PACKET_BYTES {
                length = length.min(random.random_range(1..=length.div_ceil(PACKET_BYTES)) * PACKET_BYTES);
            }
            buffer.put_slice(&next.bytes[..length]);
            next.bytes.advance(length);
            whole = Some(whole.map_or(next.journey, |earlier| earlier.joined(next.journey)));
            if !next.bytes.is_empty() {
                break;
            }
            self.incoming.pop_front();
        }
        release_if_empty(&mut self.incoming);
        self.last_read = whole.or(self.last_read);
        room - buffer.remaining()
    }
}

impl Journey {
    /// Of bytes that one read took. Where they were not written together, no one message's journey is known.
    fn joined(self, later: Journey) -> Journey {
        let disturbed = self.disturbed || later.disturbed || self.written != later.written;
        Journey { written: self.written, arrived: later.arrived, disturbed }
    }
}
