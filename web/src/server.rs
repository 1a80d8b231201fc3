//! Serves an axum router on a host's listener.

use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::ConnectInfo;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use simul_kit::{Host, Listener, Stream, Tap};

/// A connection that brings no whole request head for this long is closed, whether it is idle or dribbling.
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
        host.spawn(serve_connection(host.clone(), stream, address, router.clone()));
    }
}

async fn serve_connection(host: Host, stream: Stream, address: SocketAddr, router: Router) {
    let peer = Peer { address, tap: stream.tap() };
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: http::Request<_>| {
        request.extensions_mut().insert(ConnectInfo(peer.clone()));
        router.call(request)
    });
    let mut builder = http1::Builder::new();
    builder.timer(HostTimer::new(host)).header_read_timeout(HEAD_TIMEOUT).max_buf_size(MOST_HEAD_BYTES);
    // An error here is the client's going away or sending nonsense, which hyper has already answered.
    _ = builder.serve_connection(TokioIo::new(stream), service).with_upgrades().await;
}

/// hyper's timer on a host's clock. hyper speaks in `Instant`s, and only their differences matter.
struct HostTimer {
    host: Host,
    origin: (Instant, simul_kit::Time),
}

impl HostTimer {
    #[expect(
        clippy::disallowed_methods,
        reason = "the reading is an arbitrary origin, and there is no other way to one"
    )]
    fn new(host: Host) -> HostTimer {
        HostTimer { origin: (Instant::now(), host.now()), host }
    }
}

impl hyper::rt::Timer for HostTimer {
    fn sleep(&self, duration: Duration) -> Pin<Box<dyn hyper::rt::Sleep>> {
        Box::pin(HostSleep(std::sync::Mutex::new(Box::pin(self.host.sleep(duration)))))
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
