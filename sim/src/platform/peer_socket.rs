//! Either end of a connection between two servers: turmoil's TCP, with freezes, resets and lost replies added.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use rand::Rng;
use simul_kit::harness::Socket;
use slotmap::{DefaultKey, SlotMap};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use turmoil::net::TcpStream;

use super::Simulated;
use crate::machine::MachineId;
use crate::state::State;

struct PeerEnd {
    local: MachineId,
    remote: MachineId,
    accepted: bool,
    reset: bool,
    /// The reader's and the writer's.
    wakers: [Option<Waker>; 2],
}

impl PeerEnd {
    fn reset(&mut self) {
        self.reset = true;
        self.wakers.iter_mut().filter_map(Option::take).for_each(Waker::wake);
    }
}

/// Every open end between servers.
#[derive(Default)]
pub(crate) struct PeerEnds(SlotMap<DefaultKey, PeerEnd>);

impl PeerEnds {
    /// How many connections join two machines that `chosen` picks.
    pub(crate) fn count(&self, chosen: impl Fn(MachineId, MachineId) -> bool) -> usize {
        self.0.values().filter(|end| !end.accepted && !end.reset && chosen(end.local, end.remote)).count()
    }

    pub(crate) fn reset(&mut self, chosen: impl Fn(MachineId, MachineId) -> bool) {
        self.0.values_mut().filter(|end| chosen(end.local, end.remote)).for_each(PeerEnd::reset);
    }
}

pub(super) struct PeerSocket {
    platform: Simulated,
    key: DefaultKey,
    /// Dropped at a reset, which tells the other end.
    stream: Option<TcpStream>,
}

impl PeerSocket {
    pub(super) fn new(platform: Simulated, remote: MachineId, stream: TcpStream, accepted: bool) -> PeerSocket {
        let end = PeerEnd { local: platform.machine, remote, accepted, reset: false, wakers: [None, None] };
        let key = platform.shared.lock().peer_ends.0.insert(end);
        PeerSocket { platform, key, stream: Some(stream) }
    }

    pub(super) async fn connect(platform: Simulated, remote: MachineId, port: u16) -> io::Result<PeerSocket> {
        let ip = platform.shared.lock().machines[remote].ip;
        platform.shared.lock().uses_loopback |= remote == platform.machine;
        let connected = TcpStream::connect((ip, port)).await;
        platform.awake().await;
        Ok(PeerSocket::new(platform, remote, connected?, false))
    }

    /// Makes a call on the stream, unless the process is frozen or the connection reset.
    fn poll_stream<T>(
        &mut self,
        cx: &mut Context<'_>,
        writing: bool,
        call: impl FnOnce(Pin<&mut TcpStream>, &mut Context<'_>, &mut State) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        let PeerSocket { platform, key, stream } = self;
        platform.poll_awake(cx, |state, cx| {
            let (end, machine) = (&mut state.peer_ends.0[*key], &mut state.machines[platform.machine]);
            let rate = machine.condition().lost_reply_rate;
            if writing && end.accepted && rate > 0.0 && machine.random.random_bool(rate) {
                end.reset();
            }
            stream.take_if(|_| end.reset);
            end.wakers[usize::from(writing)] = Some(cx.waker().clone());
            match stream {
                Some(stream) => call(Pin::new(stream), cx, state),
                None => Poll::Ready(Err(io::ErrorKind::ConnectionReset.into())),
            }
        })
    }
}

impl AsyncRead for PeerSocket {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let (key, before) = (self.key, buffer.filled().len());
        self.poll_stream(cx, false, |stream, cx, state| {
            ready!(stream.poll_read(cx, buffer))?;
            let PeerEnd { local, remote, .. } = state.peer_ends.0[key];
            let route = format_args!("{} to {}", state.machines[remote].name, state.machines[local].name);
            // The last mile numbers its channels from the bottom.
            let channel = !slotmap::Key::data(&key).as_ffi();
            state.trace.deliver(state.now, channel, &buffer.filled()[before..], route);
            Poll::Ready(Ok(()))
        })
    }
}

impl AsyncWrite for PeerSocket {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_stream(cx, true, |stream, cx, _| stream.poll_write(cx, bytes))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_stream(cx, true, |stream, cx, _| stream.poll_shutdown(cx))
    }
}

impl Socket for PeerSocket {}

impl Drop for PeerSocket {
    fn drop(&mut self) {
        self.platform.shared.lock().peer_ends.0.remove(self.key);
    }
}
