//! Serves an axum router on a host's listener.

use std::future::poll_fn;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::ConnectInfo;
use futures_util::FutureExt;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use simul_host::{Host, Listener, Tap};

use crate::parked::Lent;

/// A connection that brings no request for this long is closed, as is one that takes this long over a request's head.
const HEAD_TIMEOUT: Duration = Duration::from_secs(75);
const MOST_HEAD_BYTES: usize = 32 * 1024;

/// The other end of a request's connection. Handlers get it as `ConnectInfo<Peer>`.
#[derive(Clone)]
#[non_exhaustive]
pub struct Peer {
    /// Where it comes from.
    pub address: SocketAddr,
    /// For recording events against its bytes.
    pub tap: Tap,
}

/// Serves `router` over HTTP/1.1, with upgrades, until the future is dropped. Open connections outlive it.
pub async fn serve(host: &Host, mut listener: Listener, router: Router) -> ! {
    // Otherwise axum turns each handler into a route again for every request.
    let router = router.with_state(());
    loop {
        let (stream, address) = listener.next().await;
        let peer = Peer { address, tap: stream.tap() };
        host.spawn(serve_connection(host.clone(), Box::new(Lent::new(stream)), peer, router.clone()));
    }
}

/// The connection is boxed, or the task would have room for it several times.
async fn serve_connection(host: Host, mut connection: Box<Lent>, peer: Peer, router: Router) -> Option<()> {
    loop {
        host.timeout(HEAD_TIMEOUT, poll_fn(|cx| connection.poll_readable(cx))).await.ok()?.ok()?;
        connection = Box::pin(serve_until_idle(&host, connection, &peer, &router)).await?;
    }
}

/// Gives the connection back, unless it has ended or been upgraded.
async fn serve_until_idle(host: &Host, connection: Box<Lent>, peer: &Peer, router: &Router) -> Option<Box<Lent>> {
    let (timer, unflushed) = (HostTimer::new(host.clone()), connection.unflushed.clone());
    let (awaits_head, has_served) = (timer.awaited.clone(), AtomicBool::new(false));
    let router = TowerToHyperService::new(router.clone());
    let service = service_fn(|mut request: http::Request<_>| {
        has_served.store(true, Relaxed);
        awaits_head.store(false, Relaxed);
        request.extensions_mut().insert(ConnectInfo(peer.clone()));
        router.call(request)
    });
    let mut builder = http1::Builder::new();
    builder.timer(timer).header_read_timeout(HEAD_TIMEOUT).max_buf_size(MOST_HEAD_BYTES);
    let mut serving = builder.serve_connection(TokioIo::new(connection), service).with_upgrades();
    let idle = poll_fn(|cx| match serving.poll_unpin(cx) {
        // An error here is the client's going away or sending nonsense, which hyper has already answered.
        Poll::Ready(_) => Poll::Ready(None),
        _ if has_served.load(Relaxed) && awaits_head.load(Relaxed) && !unflushed.load(Relaxed) => Poll::Ready(Some(())),
        Poll::Pending => Poll::Pending,
    });
    idle.await?;
    let parts = serving.into_parts()?;
    let mut connection = parts.io.into_inner();
    connection.unread = [&parts.read_buf[..], &connection.unread].concat().into();
    Some(connection)
}

/// hyper's timer on a host's clock. hyper speaks in `Instant`s, and only their differences matter.
struct HostTimer {
    host: Host,
    origin: (Instant, simul_host::Time),
    /// Set when hyper waits for it, which it does only for want of a request's head.
    awaited: Arc<AtomicBool>,
}

impl HostTimer {
    #[expect(
        clippy::disallowed_methods,
        reason = "the reading is an arbitrary origin, and there is no other way to one"
    )]
    fn new(host: Host) -> HostTimer {
        HostTimer { origin: (Instant::now(), host.now()), host, awaited: Arc::default() }
    }
}

impl hyper::rt::Timer for HostTimer {
    fn sleep(&self, duration: Duration) -> Pin<Box<dyn hyper::rt::Sleep>> {
        let (mut sleep, awaited) = (self.host.sleep(duration), self.awaited.clone());
        Box::pin(HostSleep(std::sync::Mutex::new(Box::pin(poll_fn(move |cx| {
            awaited.store(true, Relaxed);
            sleep.poll_unpin(cx)
        })))))
    }

    fn sleep_until(&self, deadline: Instant) -> Pin<Box<dyn hyper::rt::Sleep>> {
        self.sleep(deadline.saturating_duration_since(self.now()))
    }

    fn now(&self) -> Instant {
        self.origin.0 + (self.host.now() - self.origin.1)
    }
}

/// The mutex is never locked: it only gives the `Sync` that hyper asks for.
struct HostSleep(std::sync::Mutex<Pin<Box<dyn Future<Output = ()> + Send>>>);

impl Future for HostSleep {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.get_mut().0.get_mut().expect("never locked, so never poisoned").as_mut().poll(cx)
    }
}

impl hyper::rt::Sleep for HostSleep {}
