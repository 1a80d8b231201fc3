//! One HTTP/1.1 request and its answer, on a connection that can be kept for the next.
//!
//! [`Exchange::begin`] ends at the answer's head. Then call [`Exchange::chunk`] until it gives nothing, and
//! [`Exchange::keep`] for the connection. No task is spawned, so dropping an exchange closes its connection.
//!
//! hyper's client holds 25 kB while it waits for an answer, and a crowd of bots all wait at once. This holds only the bytes
//! that have come. Its tests hold it to what hyper does.

mod framing;
mod head;
mod request;
#[cfg(test)]
mod tests;

use std::future::poll_fn;
use std::io;
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use http::header::CONNECTION;
use http::response::Parts;
use http::{HeaderMap, HeaderName, Request, StatusCode, Version};
use simul_host::{Host, Stream, Time};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use self::framing::{Framing, leaves_http};
pub(crate) use self::head::take_head;
use crate::error::WebError;
use crate::headers::{self, has_token};

/// The most of an answer that a bot holds, unless it asks for another limit.
pub(crate) const MOST_BODY_BYTES: usize = 16 << 20;
const READ_BYTES: usize = 32 << 10;
/// A connection is given up this long before the server said that it would close it, to leave time for the journey.
const KEEP_ALIVE_MARGIN: Duration = Duration::from_secs(1);
/// The counter of requests that were sent again because a kept connection was stale.
pub(crate) const RESENT: &str = "http.resent";

/// A connection between two requests.
pub(crate) struct Kept {
    stream: Stream,
    until: Time,
}

impl Kept {
    /// The connection, unless the server has closed it or is about to.
    pub(crate) fn revive(mut self, host: &Host) -> Option<Stream> {
        (is_quiet(&mut self.stream) && host.now() < self.until).then_some(self.stream)
    }
}

/// Anything to read on an idle connection is the server closing it.
fn is_quiet(stream: &mut (impl AsyncRead + Unpin)) -> bool {
    poll_more(stream, &mut BytesMut::new(), &mut Context::from_waker(Waker::noop())).is_pending()
}

/// Adds what comes next to `unread`, and gives how much that is. It needs no buffer while it waits.
pub(crate) fn poll_more(
    stream: &mut (impl AsyncRead + Unpin),
    unread: &mut BytesMut,
    cx: &mut Context<'_>,
) -> Poll<io::Result<usize>> {
    let mut room = [MaybeUninit::uninit(); READ_BYTES];
    let mut buffer = ReadBuf::uninit(&mut room);
    ready!(Pin::new(stream).poll_read(cx, &mut buffer))?;
    unread.extend_from_slice(buffer.filled());
    Poll::Ready(Ok(buffer.filled().len()))
}

pub(crate) async fn connect(host: &Host, address: &str) -> Result<Stream, WebError> {
    host.connect(address).await.inspect(Stream::keep_writes_apart).map_err(WebError::Connect)
}

/// Why a request got no head of an answer.
pub(crate) struct Unanswered {
    pub(crate) error: WebError,
    /// The connection ended before the first byte of one.
    is_silent: bool,
}

/// Whether this is how a server closes an idle connection, which it may do just as a request is on its way.
pub(crate) fn is_stale(outcome: &Result<(Parts, Exchange), Unanswered>) -> bool {
    match outcome {
        Ok((head, _)) => head.status == StatusCode::REQUEST_TIMEOUT,
        Err(unanswered) => unanswered.is_silent,
    }
}

/// An answer whose body is being read.
pub(crate) struct Exchange<S = Stream> {
    stream: S,
    /// What is left of the request, until that has been flushed. A server may answer before it has read all.
    unsent: Option<Bytes>,
    unread: BytesMut,
    has_read: bool,
    framing: Framing,
    /// How long the connection may rest afterwards, if it can carry another request.
    idle_limit: Option<Duration>,
}

impl<S: AsyncRead + AsyncWrite + Unpin> Exchange<S> {
    /// Sends `request`, whose URI is a path, and waits for the head of the final answer.
    pub(crate) fn begin(stream: S, request: Request<Bytes>) -> impl Future<Output = Result<(Parts, Self), Unanswered>> {
        let method = request.method().clone();
        let (bytes, may_keep) = request::encode(request);
        let unread = BytesMut::new();
        let mut exchange =
            Exchange { stream, unsent: Some(bytes), unread, has_read: false, framing: Framing::Done, idle_limit: None };
        async move {
            let head = poll_fn(|cx| exchange.poll_head(cx)).await;
            let head = head.map_err(|error| Unanswered { error, is_silent: !exchange.has_read })?;
            exchange.framing = Framing::of(&method, &head).map_err(|error| Unanswered { error, is_silent: false })?;
            let may_keep = may_keep && exchange.framing != Framing::UntilTheEnd && !leaves_http(&method, &head);
            exchange.idle_limit = idle_limit(&head).filter(|_| may_keep);
            Ok((head, exchange))
        }
    }

    fn poll_head(&mut self, cx: &mut Context<'_>) -> Poll<Result<Parts, WebError>> {
        loop {
            if ready!(self.poll_transfer(cx)).map_err(WebError::of_opening)? == 0 {
                return Poll::Ready(Err(WebError::Lost));
            }
            self.has_read = true;
            if let Some(head) = take_head(&mut self.unread)? {
                return Poll::Ready(Ok(head));
            }
        }
    }

    /// Writes what it can, and reads once. A write that fails counts only when there is nothing to read, as a server may
    /// have refused the request and hung up.
    fn poll_transfer(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<usize>> {
        let sent = self.poll_send(cx);
        match (poll_more(&mut self.stream, &mut self.unread, cx), sent) {
            (Poll::Pending | Poll::Ready(Ok(0)), Poll::Ready(Err(error))) => Poll::Ready(Err(error)),
            (read, _) => read,
        }
    }

    fn poll_send(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Some(unsent) = &mut self.unsent else { return Poll::Ready(Ok(())) };
        while !unsent.is_empty() {
            match ready!(Pin::new(&mut self.stream).poll_write(cx, unsent))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written => unsent.advance(written),
            }
        }
        Pin::new(&mut self.stream).poll_flush(cx).map_ok(|()| self.unsent = None)
    }

    /// The next piece of the body as it travelled. Cancelling the call loses nothing.
    pub(crate) async fn chunk(&mut self) -> Result<Option<Bytes>, WebError> {
        loop {
            let piece = self.framing.take_piece(&mut self.unread)?;
            if piece.is_some() || self.is_complete() {
                return Ok(piece);
            }
            // A stream of events may now be quiet for long.
            if self.unread.is_empty() {
                self.unread = BytesMut::new();
            }
            match poll_fn(|cx| self.poll_transfer(cx)).await {
                Ok(0) if self.framing == Framing::UntilTheEnd => self.framing = Framing::Done,
                Ok(0) | Err(_) => return Err(WebError::Lost),
                Ok(_) => {}
            }
        }
    }

    /// Whether the body is known to have no more to it.
    pub(crate) fn is_complete(&self) -> bool {
        self.framing == Framing::Done
    }

    /// How long the connection may rest, if it can carry another request.
    fn may_rest_for(&mut self) -> Option<Duration> {
        let is_over = self.is_complete() && self.unsent.is_none() && self.unread.is_empty();
        self.idle_limit.filter(|_| is_over && is_quiet(&mut self.stream))
    }
}

impl Exchange {
    /// The connection, if it can carry another request.
    pub(crate) fn keep(mut self, host: &Host) -> Option<Kept> {
        Some(Kept { until: host.now() + self.may_rest_for()?, stream: self.stream })
    }
}

/// How long the server lets a connection rest after this answer. None if it closes it.
fn idle_limit(Parts { headers, version, .. }: &Parts) -> Option<Duration> {
    let stays_open = *version != Version::HTTP_10 || has_token(headers, &CONNECTION, "keep-alive");
    (stays_open && !has_token(headers, &CONNECTION, "close")).then(|| stated_limit(headers).unwrap_or(Duration::MAX))
}

/// By the server's `Keep-Alive: timeout=SECONDS`.
fn stated_limit(headers: &HeaderMap) -> Option<Duration> {
    let mut parameters = headers::list(headers, &HeaderName::from_static("keep-alive"));
    let limit = Duration::from_secs(parameters.find_map(|it| it.strip_prefix("timeout="))?.parse().ok()?);
    Some(limit - KEEP_ALIVE_MARGIN.min(limit / 2))
}
