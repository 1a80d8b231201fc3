//! A bot's platform: the real one, kept to the targets, with a watch on what passes to and from them.

use std::collections::BTreeMap;
use std::fmt;
use std::io;
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use parking_lot::Mutex;
use simul_kit::Time;
use simul_kit::harness::{Acceptor, BoxFuture, Disk, History, Platform, Real, Socket, Work};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::contact::Contact;
use crate::target::Target;

const KNOCK_LIMIT: Duration = Duration::from_secs(2);

/// What all the stations of a run share.
pub struct Watch {
    pub real: Real,
    pub targets: Vec<Target>,
    pub history: History,
    games: Vec<String>,
    /// For each game, one for each target.
    contacts: Vec<Vec<Mutex<Contact>>>,
    bots_answered: AtomicU32,
    failures: Mutex<BTreeMap<String, u64>>,
}

impl Watch {
    pub fn new(real: Real, targets: Vec<Target>, history: History, games: Vec<String>) -> Watch {
        let contacts = games.iter().map(|_| targets.iter().map(|_| Mutex::default()).collect()).collect();
        Watch { real, targets, history, games, contacts, bots_answered: AtomicU32::new(0), failures: Mutex::default() }
    }

    /// Each game's contact with each target, as it is now.
    pub fn contacts(&self) -> impl Iterator<Item = (&str, &Target, Contact)> {
        self.games.iter().zip(&self.contacts).flat_map(|(game, contacts)| {
            self.targets.iter().zip(contacts).map(|(target, contact)| (game.as_str(), target, contact.lock().clone()))
        })
    }

    /// The bots that have received anything.
    pub fn bots_answered(&self) -> u32 {
        self.bots_answered.load(Ordering::Relaxed)
    }

    /// Why connections could not be made, each cause with its count.
    pub fn failures(&self) -> BTreeMap<String, u64> {
        self.failures.lock().clone()
    }

    /// A server whose last act was to hang up has either said goodbye or died. One more connection tells which.
    pub async fn knock(&self) {
        for (target, contact) in self.contacts.iter().flat_map(|contacts| self.targets.iter().zip(contacts)) {
            if contact.lock().hung_up {
                let reached = tokio::time::timeout(KNOCK_LIMIT, self.reach(target, None)).await;
                if let Err(error) = reached.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into())) {
                    contact.lock().failure = Some(error.to_string());
                }
            }
        }
    }

    async fn reach(&self, target: &Target, source: Option<IpAddr>) -> io::Result<Box<dyn Socket>> {
        let mut first_failure = None;
        for address in &target.addresses {
            let source = source.filter(|_| address.ip().is_loopback());
            let real = source.map_or_else(|| self.real.clone(), |source| self.real.from_address(source));
            match real.connect(&address.to_string()).await {
                Ok(socket) => return Ok(socket),
                Err(error) => _ = first_failure.get_or_insert(error),
            }
        }
        Err(first_failure.unwrap_or_else(|| io::ErrorKind::AddrNotAvailable.into()))
    }
}

#[derive(Clone)]
pub struct Station {
    watch: Arc<Watch>,
    game: usize,
    /// Where its connections to an IPv4 loopback address come from.
    source: Option<IpAddr>,
    answered: Arc<AtomicBool>,
}

impl Station {
    pub fn new(watch: &Arc<Watch>, game: &str, source: Option<IpAddr>) -> Station {
        let game = watch.games.iter().position(|known| known == game).expect("the watch has every game of the run");
        Station { watch: watch.clone(), game, source, answered: Arc::default() }
    }
}

impl Platform for Station {
    fn now(&self) -> Time {
        self.watch.real.now()
    }

    fn unix_ms(&self) -> u64 {
        self.watch.real.unix_ms()
    }

    fn sleep_until(&self, deadline: Time) -> BoxFuture<'static, ()> {
        self.watch.real.sleep_until(deadline)
    }

    fn listen<'a>(&'a self, address: &'a str) -> BoxFuture<'a, io::Result<Box<dyn Acceptor>>> {
        self.watch.real.listen(address)
    }

    fn connect<'a>(&'a self, address: &'a str) -> BoxFuture<'a, io::Result<Box<dyn Socket>>> {
        Box::pin(async move {
            let watch = &self.watch;
            let reached = match watch.targets.iter().position(|target| target.authority == address) {
                Some(target) => Line::open(self, target).connect().await,
                None => Err(io::Error::new(io::ErrorKind::PermissionDenied, "the address is not a --target")),
            };
            reached.inspect_err(|error| {
                *watch.failures.lock().entry(error.to_string()).or_default() += 1;
                let counter = format!("errors.connect.{}", error.kind()).replace(' ', "_");
                watch.history.measure(|metrics| metrics.count(&counter, 1));
            })
        })
    }

    fn block(&self, work: Work, job: Box<dyn FnOnce() + Send>) -> BoxFuture<'_, ()> {
        self.watch.real.block(work, job)
    }

    fn disk(&self) -> Arc<dyn Disk> {
        self.watch.real.disk()
    }

    fn log(&self, line: fmt::Arguments<'_>) {
        self.watch.real.log(line);
    }
}

/// One connection's part in a [`Contact`], from the attempt until it is given up or dropped.
struct Line {
    station: Station,
    target: usize,
}

impl Line {
    fn open(station: &Station, target: usize) -> Line {
        let line = Line { station: station.clone(), target };
        line.note(Contact::opening);
        line
    }

    async fn connect(self) -> io::Result<Box<dyn Socket>> {
        let Station { watch, source, .. } = &self.station;
        let reached = watch.reach(&watch.targets[self.target], *source).await;
        self.note(|contact, _| contact.failure = reached.as_ref().err().map(io::Error::to_string));
        Ok(Box::new(Watched { socket: reached?, line: self }))
    }

    fn note(&self, event: impl FnOnce(&mut Contact, Time)) {
        let now = self.station.now();
        event(&mut self.station.watch.contacts[self.station.game][self.target].lock(), now);
    }

    fn heard(&self) {
        self.note(Contact::heard);
        if !self.station.answered.swap(true, Ordering::Relaxed) {
            self.station.watch.bots_answered.fetch_add(1, Ordering::Relaxed);
        }
    }

    fn hung_up(&self) {
        self.note(|contact, _| contact.hung_up = true);
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.note(Contact::closed);
    }
}

struct Watched {
    socket: Box<dyn Socket>,
    line: Line,
}

impl Socket for Watched {}

impl AsyncRead for Watched {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        let read = ready!(Pin::new(&mut self.socket).poll_read(cx, buffer));
        if buffer.remaining() < room {
            self.line.heard();
        } else if room > 0 {
            self.line.hung_up();
        }
        Poll::Ready(read)
    }
}

impl AsyncWrite for Watched {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.line.note(Contact::asked);
        Pin::new(&mut self.socket).poll_write(cx, bytes).map(|written| written.inspect_err(|_| self.line.hung_up()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(cx)
    }
}
