//! Either end of a WebSocket, which has tungstenite only while a message is under way.
//!
//! tungstenite keeps a buffer in each direction as large as the largest message so far, and most sockets are idle nearly
//! all the time. Between two whole messages of an open socket it knows nothing else. So it is dropped then, and made
//! afresh for the next message, in memory that is still in the cache.

use std::io::{self, Cursor};
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker, ready};

use futures_util::Sink;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_tungstenite::tungstenite::protocol::frame::FrameHeader;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig, WebSocketContext};
use tokio_tungstenite::tungstenite::{Error, Message};

use super::{MOST_WRITE_BUFFER_BYTES, READ_BUFFER_BYTES, WRITE_BUFFER_BYTES};

/// tungstenite clears its buffer before each read, and it may stay.
const MOST_READ_BYTES: u64 = 16 << 10;

/// A `Stream` and a `Sink` of the messages on `S`.
pub(super) struct Framed<S> {
    pub(super) stream: S,
    role: Role,
    most_bytes: usize,
    busy: Option<Box<Busy>>,
    waiting: Waiting,
    has_ended: bool,
}

struct Busy {
    context: WebSocketContext,
    held: Held,
}

/// What tungstenite may be holding.
#[derive(Default)]
struct Held {
    /// The bytes that it has read, less the fewest that its messages can have taken. After a message in fragments or
    /// of 64 KiB this may never return to 0, and tungstenite stays.
    unread_bytes: usize,
    is_unflushed: bool,
    /// The stream has refused some of the last message.
    is_blocked: bool,
}

/// The tasks that last read and wrote. They differ for a socket that has been split.
#[derive(Default)]
struct Waiting {
    reader: Option<Waker>,
    writer: Option<Waker>,
}

fn remember(task: &mut Option<Waker>, cx: &Context<'_>) {
    task.get_or_insert_with(|| cx.waker().clone()).clone_from(cx.waker());
}

struct Both([Waker; 2]);

impl Wake for Both {
    fn wake(self: Arc<Self>) {
        self.0.iter().for_each(Waker::wake_by_ref);
    }
}

impl Waiting {
    /// A reader writes too, to answer a ping, and a stream remembers only one task that waits to write.
    fn poll_writing<T>(&self, mut write: impl FnMut(&mut Context<'_>) -> Poll<T>) -> Poll<T> {
        let either = self.writer.as_ref().or(self.reader.as_ref()).unwrap_or(Waker::noop());
        match (write(&mut Context::from_waker(either)), &self.reader) {
            (Poll::Pending, Some(reader)) if !reader.will_wake(either) => {
                write(&mut Context::from_waker(&Arc::new(Both([reader.clone(), either.clone()])).into()))
            }
            (polled, _) => polled,
        }
    }
}

/// The stream as tungstenite takes it, where to wait is an error.
struct Blocking<'a, S> {
    stream: Pin<&'a mut S>,
    held: &'a mut Held,
    waiting: &'a Waiting,
    /// A read that was made before there was a tungstenite to make it.
    early_read: Option<io::Result<&'a [u8]>>,
}

fn or_would_block<T>(polled: Poll<io::Result<T>>) -> io::Result<T> {
    if let Poll::Ready(outcome) = polled { outcome } else { Err(io::ErrorKind::WouldBlock.into()) }
}

fn or_pending<T>(outcome: Result<T, Error>) -> Poll<Result<T, Error>> {
    match outcome {
        Err(Error::Io(error)) if error.kind() == io::ErrorKind::WouldBlock => Poll::Pending,
        outcome => Poll::Ready(outcome),
    }
}

impl<S: AsyncRead> io::Read for Blocking<'_, S> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let mut buffer = ReadBuf::new(room);
        if let Some(bytes) = self.early_read.take() {
            buffer.put_slice(bytes?);
        } else {
            let cx = &mut Context::from_waker(self.waiting.reader.as_ref().unwrap_or(Waker::noop()));
            or_would_block(self.stream.as_mut().poll_read(cx, &mut buffer))?;
        }
        self.held.unread_bytes += buffer.filled().len();
        Ok(buffer.filled().len())
    }
}

impl<S: AsyncWrite> io::Write for Blocking<'_, S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        or_would_block(self.waiting.poll_writing(|cx| self.stream.as_mut().poll_write(cx, bytes)))
    }

    /// tungstenite flushes only once it has written all that it holds.
    fn flush(&mut self) -> io::Result<()> {
        or_would_block(self.waiting.poll_writing(|cx| self.stream.as_mut().poll_flush(cx)))?;
        self.held.is_unflushed = false;
        self.held.is_blocked = false;
        Ok(())
    }
}

/// The buffer for a message whose first read gave `bytes`, which is also the most for each further read. The message
/// keeps it alive, so one that is all here gets no more than it needs, which for tungstenite is twice its length.
fn room_for(bytes: &[u8]) -> usize {
    let mut cursor = Cursor::new(bytes);
    let header = FrameHeader::parse(&mut cursor).ok().flatten();
    let Some((_, length)) = header.filter(|(header, _)| header.is_final) else { return READ_BUFFER_BYTES };
    match length == bytes.len() as u64 - cursor.position() {
        true => 2 * bytes.len(),
        false => length.clamp(READ_BUFFER_BYTES as u64, MOST_READ_BYTES) as usize,
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> Framed<S> {
    /// `unread` has been read from `stream` already. Messages over `most_bytes` are refused.
    pub(super) fn new(stream: S, role: Role, most_bytes: usize, unread: Vec<u8>) -> Framed<S> {
        let mut framed = Framed { stream, role, most_bytes, busy: None, waiting: Waiting::default(), has_ended: false };
        if !unread.is_empty() {
            let held = Held { unread_bytes: unread.len(), ..Held::default() };
            let context = WebSocketContext::from_partially_read(unread, role, Some(framed.config(READ_BUFFER_BYTES)));
            framed.busy = Some(Box::new(Busy { context, held }));
        }
        framed
    }

    fn config(&self, read_bytes: usize) -> WebSocketConfig {
        let (write_bytes, most_unwritten) = match self.role {
            Role::Client => (0, MOST_WRITE_BUFFER_BYTES.max(self.most_bytes.saturating_mul(2))),
            Role::Server => (WRITE_BUFFER_BYTES, MOST_WRITE_BUFFER_BYTES),
        };
        WebSocketConfig::default()
            .read_buffer_size(read_bytes)
            .write_buffer_size(write_bytes)
            .max_write_buffer_size(most_unwritten)
            .max_message_size(Some(self.most_bytes))
            .max_frame_size(Some(self.most_bytes))
    }

    fn with_tungstenite<T>(
        &mut self,
        early_read: Option<io::Result<&[u8]>>,
        call: impl FnOnce(&mut WebSocketContext, &mut Blocking<'_, S>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut busy = self.busy.take().unwrap_or_else(|| {
            let read_bytes = if let Some(Ok(bytes)) = early_read { room_for(bytes) } else { READ_BUFFER_BYTES };
            let context = WebSocketContext::new(self.role, Some(self.config(read_bytes)));
            Box::new(Busy { context, held: Held::default() })
        });
        let Busy { context, held } = &mut *busy;
        let stream = Pin::new(&mut self.stream);
        let outcome = call(context, &mut Blocking { stream, held, waiting: &self.waiting, early_read });
        let is_needed = held.unread_bytes > 0 || held.is_unflushed || !context.can_write();
        self.busy = is_needed.then_some(busy);
        outcome
    }

    fn read(&mut self, early_read: Option<io::Result<&[u8]>>) -> Result<Message, Error> {
        let header = FrameHeader { mask: (self.role == Role::Server).then_some([0; 4]), ..FrameHeader::default() };
        self.with_tungstenite(early_read, |context, stream| {
            let message = context.read(stream)?;
            if !message.is_close() {
                // The longest header is longer than those of two fragments.
                let least_header_bytes = header.len(message.len().min(u16::MAX.into()) as u64);
                stream.held.unread_bytes -= least_header_bytes + message.len();
                stream.held.is_unflushed |= message.is_ping();
            }
            Ok(message)
        })
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> futures_util::Stream for Framed<S> {
    type Item = Result<Message, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        if self.has_ended {
            return Poll::Ready(None);
        }
        let mut room = [MaybeUninit::uninit(); READ_BUFFER_BYTES];
        let mut buffer = ReadBuf::uninit(&mut room);
        remember(&mut self.waiting.reader, cx);
        let early_read = match self.busy {
            None => Some(ready!(Pin::new(&mut self.stream).poll_read(cx, &mut buffer)).map(|()| buffer.filled())),
            Some(_) => None,
        };
        let message = ready!(or_pending(self.read(early_read)));
        self.has_ended = message.is_err();
        let is_closed = matches!(message, Err(Error::AlreadyClosed | Error::ConnectionClosed));
        Poll::Ready((!is_closed).then_some(message))
    }
}

fn unless_closed(outcome: Result<(), Error>) -> Result<(), Error> {
    if let Err(Error::ConnectionClosed) = outcome { Ok(()) } else { outcome }
}

impl<S: AsyncRead + AsyncWrite + Unpin> Sink<Message> for Framed<S> {
    type Error = Error;

    fn poll_ready(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        let is_blocked = self.busy.as_ref().is_some_and(|busy| busy.held.is_blocked);
        if is_blocked { self.poll_flush(cx) } else { Poll::Ready(Ok(())) }
    }

    fn start_send(mut self: Pin<&mut Self>, message: Message) -> Result<(), Error> {
        self.with_tungstenite(None, |context, stream| {
            stream.held.is_unflushed = true;
            stream.held.is_blocked = or_pending(context.write(stream, message))?.is_pending();
            Ok(())
        })
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        remember(&mut self.waiting.writer, cx);
        or_pending(unless_closed(self.with_tungstenite(None, |context, stream| context.flush(stream))))
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        remember(&mut self.waiting.writer, cx);
        or_pending(unless_closed(self.with_tungstenite(None, |context, stream| context.close(stream, None))))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures_util::{FutureExt, SinkExt, StreamExt};
    use rand::Rng;
    use simul_host::{Host, Random, random_stream};
    use tokio::io::{AsyncWriteExt, duplex};
    use tokio_tungstenite::WebSocketStream;
    use tokio_tungstenite::tungstenite::protocol::frame::Frame;
    use tokio_tungstenite::tungstenite::protocol::frame::coding::{Data, OpCode};

    use super::*;

    const MOST_BYTES: usize = 1 << 20;

    /// Some messages, and their bytes as the other end of `role` would write them.
    fn traffic(role: Role, is_plain: bool, random: &mut Random) -> (Vec<Message>, Vec<u8>) {
        let lengths = [0, 1, 100, 125, 126, 600, 1020, 1024, 5000, 65_535, 65_536, 70_000];
        let mut messages = Vec::new();
        let mut frames = Vec::new();
        for _ in 0..random.random_range(1..8) {
            let length = lengths[random.random_range(0..if is_plain { 10 } else { 12 })];
            let payload = vec![random.random(); length];
            if length <= 125 && random.random() {
                messages.push(Message::Ping(payload.clone().into()));
                frames.push(Frame::ping(payload));
                continue;
            }
            messages.push(payload.clone().into());
            if is_plain || random.random() {
                frames.push(Frame::message(payload, OpCode::Data(Data::Binary), true));
            } else {
                let (first, second) = payload.split_at(random.random_range(0..=length));
                frames.push(Frame::message(first.to_vec(), OpCode::Data(Data::Binary), false));
                frames.push(Frame::message(second.to_vec(), OpCode::Data(Data::Continue), true));
            }
        }
        let mut bytes = Vec::new();
        for mut frame in frames {
            frame.header_mut().mask = (role == Role::Server).then(|| random.random());
            frame.format(&mut bytes).unwrap();
        }
        (messages, bytes)
    }

    #[test]
    fn every_message_is_read_however_its_bytes_are_cut_and_nothing_is_kept_afterwards() {
        for seed in 0..300 {
            let random = &mut random_stream(seed, "frames");
            let role = if random.random() { Role::Client } else { Role::Server };
            let is_plain = random.random();
            let (messages, bytes) = traffic(role, is_plain, random);
            let (unread, mut rest) = bytes.split_at(random.random_range(0..3).min(bytes.len()));
            let (near, mut far) = duplex(MOST_BYTES);
            let mut socket = Framed::new(near, role, MOST_BYTES, unread.to_vec());
            let mut read = Vec::new();
            loop {
                while let Some(message) = socket.next().now_or_never() {
                    read.push(message.unwrap().unwrap());
                }
                if rest.is_empty() {
                    break;
                }
                let most = rest.len().min(1 << random.random_range(0..16));
                let piece = rest.split_off(..random.random_range(1..=most)).unwrap();
                far.write_all(piece).now_or_never().unwrap().unwrap();
            }
            assert!(read == messages, "seed {seed}");
            assert!(socket.busy.is_none() || !is_plain, "seed {seed}");

            let other_role = if role == Role::Client { Role::Server } else { Role::Client };
            let mut peer = WebSocketStream::from_raw_socket(far, other_role, None).now_or_never().unwrap();
            for ping in messages.into_iter().filter(Message::is_ping) {
                assert_eq!(peer.next().now_or_never().unwrap().unwrap().unwrap(), Message::Pong(ping.into_data()));
            }
        }
    }

    #[tokio::test]
    async fn a_blocked_writer_is_woken_though_a_reader_in_another_task_has_tried_to_write() {
        let host = Host::real(".");
        let (near, far) = duplex(64);
        let (mut sink, mut stream) = Framed::new(near, Role::Client, MOST_BYTES, Vec::new()).split();
        let mut peer = WebSocketStream::from_raw_socket(far, Role::Server, None).await;
        let large = Message::binary(vec![7; 10_000]);
        let sent = large.clone();
        let writer = host.spawn(async move { sink.send(sent).await.unwrap() });
        host.spawn(async move { while stream.next().await.is_some() {} });
        let exchange = async {
            peer.send(Message::Ping("there?".into())).await.unwrap();
            host.sleep(Duration::from_millis(10)).await;
            assert_eq!(peer.next().await.unwrap().unwrap(), large);
            assert_eq!(peer.next().await.unwrap().unwrap(), Message::Pong("there?".into()));
            writer.await.unwrap();
        };
        host.timeout(Duration::from_secs(60), exchange).await.unwrap();
    }
}
