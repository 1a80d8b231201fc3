//! A connection that hyper has only while a request is under way.
//!
//! hyper keeps 16 KiB of buffers at each end of a connection, and most players' connections are idle nearly all the
//! time. So both the client and the server take the stream back after each exchange.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use simul_kit::Stream;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// A stream as it is lent to hyper.
pub(crate) struct Lent {
    pub(crate) stream: Stream,
    /// Already read from the stream, and to be read again first.
    pub(crate) unread: Bytes,
    /// While this is set hyper may hold bytes that it has yet to write, so the stream must not be taken back.
    pub(crate) unflushed: Arc<AtomicBool>,
}

impl Lent {
    pub(crate) fn new(stream: Stream) -> Lent {
        Lent { stream, unread: Bytes::new(), unflushed: Arc::default() }
    }

    /// Waits for bytes or for the end of the stream, and keeps what came for hyper.
    pub(crate) fn poll_readable(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.unread.is_empty() {
            let mut room = [0; 1024];
            let mut buffer = ReadBuf::new(&mut room);
            ready!(Pin::new(&mut self.stream).poll_read(cx, &mut buffer))?;
            self.unread = Bytes::copy_from_slice(buffer.filled());
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncRead for Lent {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        if self.unread.is_empty() {
            return Pin::new(&mut self.stream).poll_read(cx, buffer);
        }
        let unread = std::mem::take(&mut self.unread);
        let (fits, rest) = unread.split_at(unread.len().min(buffer.remaining()));
        buffer.put_slice(fits);
        self.unread = unread.slice_ref(rest);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Lent {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.unflushed.store(true, Ordering::Relaxed);
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    /// hyper flushes only once it has written all that it holds.
    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.stream).poll_flush(cx))?;
        self.unflushed.store(false, Ordering::Relaxed);
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
