//! Listeners and connections.

use std::any::Any;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::Host;
use super::platform::{Acceptor, Socket, Wire};
use crate::history::{Actor, Gauge, History};
use crate::metrics::Flow;

/// A bound port.
pub struct Listener {
    pub(super) host: Host,
    pub(super) acceptor: Box<dyn Acceptor>,
}

impl Listener {
    /// The next connection and where it comes from. Cancelling the call loses nothing.
    pub async fn accept(&mut self) -> io::Result<(Stream, SocketAddr)> {
        let (socket, peer) = std::future::poll_fn(|cx| self.acceptor.poll_accept(cx)).await?;
        Ok((Stream::new(&self.host, socket), peer))
    }

    /// As [`Listener::accept`], but an error is logged and waited out, so that it cannot end the server.
    pub async fn next(&mut self) -> (Stream, SocketAddr) {
        use io::ErrorKind::{ConnectionAborted, ConnectionReset};
        loop {
            match self.accept().await {
                Ok(accepted) => return accepted,
                Err(error) if matches!(error.kind(), ConnectionAborted | ConnectionReset) => {}
                // Most often the file limit, which passes as other connections close.
                Err(error) => {
                    self.host.log(format_args!("cannot accept a connection: {error}"));
                    self.host.sleep(Duration::from_millis(250)).await;
                }
            }
        }
    }

    /// Where it is bound.
    pub fn local_address(&self) -> io::Result<SocketAddr> {
        self.acceptor.local_address()
    }
}

/// A TCP connection with no send delay. A bot's bytes and connections are counted by themselves.
pub struct Stream {
    socket: Box<dyn Socket>,
    host: Host,
    counted: Option<(History, Gauge)>,
}

impl Stream {
    pub(super) fn new(host: &Host, socket: Box<dyn Socket>) -> Stream {
        let counted = match (&host.0.history, &host.0.actor) {
            (Some(history), Actor::Bot(bot)) => {
                history.connected(*bot);
                Some((history.clone(), host.gauge("connections")))
            }
            _ => None,
        };
        Stream { socket, host: host.clone(), counted }
    }

    /// A handle that ties events to this connection's bytes, and outlives handing the stream to a library.
    pub fn tap(&self) -> Tap {
        Tap { host: self.host.clone(), wire: self.socket.wire() }
    }

    fn count(&self, flow: Flow, bytes: usize) {
        if let Some((history, _)) = &self.counted {
            history.count_bytes(flow, bytes);
        }
    }
}

impl AsyncRead for Stream {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.socket).poll_read(cx, buffer))?;
        self.count(Flow::In, buffer.filled().len() - before);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Stream {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let written = ready!(Pin::new(&mut self.socket).poll_write(cx, bytes))?;
        self.count(Flow::Out, written);
        Poll::Ready(Ok(written))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(cx)
    }
}

/// Records events that stand for messages on one connection, so that checks learn when those crossed the last mile.
#[derive(Clone)]
pub struct Tap {
    host: Host,
    wire: Option<Arc<dyn Wire>>,
}

impl Tap {
    /// Records `event` for the message just read. Its [`Entry::transit`](crate::Entry::transit) is that message's.
    pub fn record_received(&self, event: impl Any) {
        if let Some(history) = &self.host.0.history {
            history.record(&self.host.0.actor, &event, self.wire.as_ref().and_then(|wire| wire.last_read()));
        }
    }

    /// Records `event` for the message about to be written and flushed. Checks observe it now, and are given it again
    /// by [`Check::arrived`](crate::Check::arrived) when its last byte reaches the other end.
    pub fn record_sending(&self, event: impl Any + Send) {
        if let Some(history) = &self.host.0.history {
            let parcel = history.record_parcel(&self.host.0.actor, Box::new(event));
            if let Some(wire) = &self.wire {
                wire.follow(parcel);
            }
        }
    }
}
