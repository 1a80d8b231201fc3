//! The one way from a server or a bot to the outside.

use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use parking_lot::Mutex;
use rand::SeedableRng;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::actor::Actor;
use crate::platform::{Platform, Work};
use crate::random::{Random, SmallRandom};
use crate::recorder::{Flow, Gauge, Overhearer, Recorder};
use crate::site::Site;
use crate::time::Time;
use crate::waiting::{Waiter, Waits};

/// Clocks, sockets, tasks, randomness and files for one server process or one bot.
///
/// Code that uses nothing else runs unchanged on a real machine and in the simulator, and cannot tell which.
/// Clones are cheap and stand for the same process.
#[derive(Clone)]
pub struct Host(pub(crate) Arc<HostParts>);

/// What a harness makes a [`Host`] from.
pub struct HostParts {
    /// The outside.
    pub platform: Box<dyn Platform>,
    /// Who this is in the history.
    pub actor: Actor,
    /// Where events and metrics go. A server outside a run has none.
    pub recorder: Option<Arc<dyn Recorder>>,
    /// The source of every generator that the host gives out.
    pub random: Mutex<SmallRandom>,
    /// The deliberate bugs that are on.
    pub planted: Arc<[String]>,
    /// Cancelled to ask for an orderly stop.
    pub stop: CancellationToken,
    /// Of a bot.
    pub sessions: Sessions,
    /// The servers that a bot may reach.
    pub sites: Arc<[Site]>,
}

/// What one bot's sessions have come to so far.
#[derive(Default)]
pub struct Sessions {
    pub(crate) asked: AtomicBool,
    pub(crate) served: AtomicBool,
    /// One that was open has ended, and no other has opened since.
    pub(crate) ended: AtomicBool,
    pub(crate) waiter: Waiter,
}

impl Sessions {
    /// For a bot whose waits count among `waits`.
    pub fn among(waits: Arc<Waits>) -> Sessions {
        Sessions { waiter: Waiter::among(waits), ..Sessions::default() }
    }
}

impl From<HostParts> for Host {
    fn from(parts: HostParts) -> Host {
        Host(Arc::new(parts))
    }
}

/// For tests: a server process on any platform, outside a run.
pub fn host_on(platform: impl Platform + 'static, random: Random, bugs: &[&str]) -> Host {
    Host::from(HostParts {
        platform: Box::new(platform),
        actor: Actor::Server("server".into()),
        recorder: None,
        random: Mutex::new(random.into()),
        planted: bugs.iter().map(|bug| (*bug).to_owned()).collect(),
        stop: CancellationToken::new(),
        sessions: Sessions::default(),
        sites: Arc::default(),
    })
}

impl Host {
    /// This process's monotonic clock.
    pub fn now(&self) -> Time {
        self.0.platform.now()
    }

    /// This machine's wall clock, in milliseconds since 1970. It can be wrong and can jump either way.
    pub fn unix_ms(&self) -> u64 {
        self.0.platform.unix_ms()
    }

    /// Waits for `duration`, counted from this call.
    pub fn sleep(&self, duration: Duration) -> impl Future<Output = ()> + Send + Unpin + use<> {
        self.sleep_until(self.now() + duration)
    }

    /// Waits until [`Host::now`] has reached `deadline`.
    pub fn sleep_until(&self, deadline: Time) -> impl Future<Output = ()> + Send + Unpin + use<> {
        self.0.platform.sleep_until(deadline)
    }

    /// Starts a task that lives until it ends, is aborted or the process dies. In a run, its panic fails the run.
    #[expect(clippy::disallowed_methods, reason = "both platforms run on tokio")]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        tokio::spawn(future)
    }

    /// Runs CPU-bound work without holding up other tasks. It takes no simulated time.
    pub async fn blocking<T: Send + 'static>(&self, job: impl FnOnce() -> T + Send + 'static) -> T {
        self.block(Work::Cpu, job).await
    }

    /// Runs blocking work that waits for a disk, such as a database commit.
    ///
    /// Simulated, it takes 1 to 3 ms and `job` runs part of the way through, so a crash can fall on either side of it.
    pub async fn disk<T: Send + 'static>(&self, job: impl FnOnce() -> T + Send + 'static) -> T {
        self.block(Work::Disk, job).await
    }

    async fn block<T: Send + 'static>(&self, work: Work, job: impl FnOnce() -> T + Send + 'static) -> T {
        let (sender, mut receiver) = oneshot::channel();
        self.0.platform.block(work, Box::new(move || _ = sender.send(job()))).await;
        receiver.try_recv().expect("the platform has run the job")
    }

    /// A new generator, independent of every other. Make one for each task and keep it.
    pub fn rng(&self) -> Random {
        Random::from_rng(&mut *self.0.random.lock())
    }

    /// Asks this process for an orderly stop.
    pub fn stop(&self) {
        self.0.stop.cancel();
    }

    /// Ends when a server is asked for an orderly stop or, for a bot, when its turn is over: the load has fallen
    /// below it, its `stay` has passed, or the load has ended and the faults have healed.
    pub async fn stopping(&self) {
        self.0.stop.cancelled().await;
        // A frozen process learns of a signal only when it wakes.
        self.sleep(Duration::ZERO).await;
    }

    /// Whether [`Host::stopping`] has come.
    pub fn is_stopping(&self) -> bool {
        self.0.stop.is_cancelled()
    }

    /// Marks a rare path, one of `Game::probes`. A fault can be aimed at it: when that fault
    /// kills or freezes this process, nothing after the probe reaches a socket or a disk.
    pub fn probe(&self, name: &'static str) {
        if let Some(recorder) = &self.0.recorder {
            recorder.probe(name);
        }
        self.0.platform.probe(name);
    }

    /// Whether the deliberate bug `name`, one of `Game::bugs`, is on.
    pub fn planted(&self, name: &str) -> bool {
        self.0.planted.iter().any(|planted| planted == name)
    }

    /// Writes a line of the log: to standard error for real, and to `simul run --log` in a simulation. The report of a
    /// failure quotes the lines near it.
    pub fn log(&self, line: fmt::Arguments<'_>) {
        if let Some(recorder) = &self.0.recorder {
            recorder.logged(&self.0.actor, line);
        }
        self.0.platform.log(line);
    }

    /// Shows `event` to the checks of its type, stamped with the true time and with who recorded it.
    pub fn record(&self, event: impl Any) {
        if let Some(recorder) = &self.0.recorder {
            recorder.record(&self.0.actor, &event, None);
        }
    }

    /// Adds to a counter. Adding 0 declares one. Name errors `errors.CAUSE` or `GAME.errors.CAUSE`.
    pub fn count(&self, name: &str, amount: u64) {
        if let Some(recorder) = &self.0.recorder {
            recorder.count(name, amount);
        }
    }

    /// Adds a sample to a latency histogram.
    pub fn latency(&self, name: &str, sample: Duration) {
        if let Some(recorder) = &self.0.recorder {
            recorder.latency(name, sample);
        }
        self.0.platform.latency(name, sample);
    }

    /// An answer has just come to a request that was due at `intended` and left at `sent`. Adds the time since the
    /// first to `name`, which a freeze cannot hide from, and the time since the second to `NAME.uncorrected`.
    pub fn paced_latency(&self, name: &str, intended: Time, sent: Time) {
        let now = self.now();
        self.latency(name, now - intended.min(sent));
        self.latency(&[name, ".uncorrected"].concat(), now - sent);
    }

    /// Has results show `[secret]` in place of `value`, such as a token that a server has issued.
    pub fn keep_secret(&self, value: &str) {
        if let Some(recorder) = &self.0.recorder {
            recorder.keep_secret(value);
        }
    }

    /// The headers that whoever started the run wants on every HTTP request, such as a staging gate's.
    pub fn headers(&self) -> &[(String, String)] {
        self.0.platform.headers()
    }

    /// A bot's [`Bot::sites`](crate::Bot::sites). A server has none.
    #[doc(hidden)]
    pub fn sites(&self) -> &[Site] {
        &self.0.sites
    }

    /// The first of them at `HOST:PORT`.
    #[doc(hidden)]
    pub fn site_at(&self, address: &str) -> Option<&Site> {
        self.sites().iter().find(|site| site.address == address)
    }

    /// For a bot's new socket to `address`.
    pub(crate) fn overhear(&self, address: &str) -> Option<Box<dyn Overhearer>> {
        let bot = self.0.actor.bot()?;
        let is_there = |site: &&Site| site.address == address || site.aliases.iter().any(|alias| alias == address);
        let name = self.sites().iter().find(is_there).and_then(|site| site.name.as_deref());
        self.0.recorder.as_ref()?.overhear(bot, name.unwrap_or(address))
    }

    /// Counts one message that a bot received or sent: its size before compression, and as it travelled.
    pub fn message(&self, flow: Flow, kind: &str, raw_bytes: usize, wire_bytes: usize) {
        if let Some(recorder) = &self.0.recorder {
            recorder.message(flow, kind, raw_bytes, wire_bytes);
        }
    }

    /// Raises the gauge `name` by one until the result is dropped. Each fault records the gauges of the bots that it
    /// hits, so hold one for each thing in flight, such as an unanswered move.
    pub fn gauge(&self, name: &'static str) -> Gauge {
        Gauge::raise(self.0.recorder.clone(), &self.0.actor, name)
    }
}
