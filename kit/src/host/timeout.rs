//! A time limit on a future.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use super::Host;
use super::platform::BoxFuture;

/// A deadline passed first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("timed out")]
pub struct TimedOut;

impl From<TimedOut> for io::Error {
    fn from(_: TimedOut) -> io::Error {
        io::ErrorKind::TimedOut.into()
    }
}

pin_project_lite::pin_project! {
    /// Most writes finish at once, so the timer is set only when the future has to wait. An `async fn` would also hold
    /// the future twice, which costs kilobytes for each bot.
    pub(super) struct Timeout<'a, F> {
        #[pin]
        future: F,
        host: &'a Host,
        limit: Duration,
        timer: Option<BoxFuture<'static, ()>>,
    }
}

impl<'a, F> Timeout<'a, F> {
    pub(super) fn new(host: &'a Host, limit: Duration, future: F) -> Self {
        Timeout { future, host, limit, timer: None }
    }
}

impl<F: Future> Future for Timeout<'_, F> {
    type Output = Result<F::Output, TimedOut>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        if let Poll::Ready(output) = this.future.poll(cx) {
            return Poll::Ready(Ok(output));
        }
        let timer = this.timer.get_or_insert_with(|| this.host.0.platform.sleep_until(this.host.now() + *this.limit));
        timer.as_mut().poll(cx).map(|()| Err(TimedOut))
    }
}
