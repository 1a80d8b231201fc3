//! The one way from a server or a bot to the outside.

mod files;
mod net;
pub(crate) mod platform;
pub(crate) mod real;
mod session;
mod timeout;

use std::any::Any;
use std::fmt;
use std::io;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rand::SeedableRng;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

pub use self::files::{File, Files};
pub use self::net::{Listener, Stream, Tap};
use self::platform::{Platform, Work};
pub use self::session::Session;
use self::session::Sessions;
pub use self::timeout::TimedOut;
use self::timeout::Timeout;
use crate::history::{Actor, Gauge, History};
use crate::metrics::Flow;
use crate::random::Random;
use crate::time::Time;

/// Clocks, sockets, tasks, randomness and files for one server process or one bot.
///
/// Code that uses nothing else runs unchanged on a real machine and in the simulator, and cannot tell which.
/// Clones are cheap and stand for the same process.
#[derive(Clone)]
pub struct Host(Arc<HostParts>);

/// What a harness makes a [`Host`] from.
pub struct HostParts {
    /// The outside.
    pub platform: Box<dyn Platform>,
    /// Who this is in the history.
    pub actor: Actor,
    /// Where events and metrics go. A server outside a run has none.
    pub history: Option<History>,
    /// The source of every generator that the host gives out.
    pub random: Mutex<Random>,
    /// The deliberate bugs that are on.
    pub planted: Arc<[String]>,
    /// Cancelled to ask for an orderly stop.
    pub stop: CancellationToken,
    /// Of a bot.
    pub sessions: Sessions,
}

impl From<HostParts> for Host {
    fn from(parts: HostParts) -> Host {
        Host(Arc::new(parts))
    }
}

/// For tests: a server process on this machine with deliberate `bugs` switched on.
#[expect(clippy::disallowed_methods, reason = "a real server's tokens must not be guessable")]
pub fn host_with_bugs(data: impl Into<PathBuf>, bugs: &[&str]) -> Host {
    host_on(real::Real::new(data), Random::from_os_rng(), bugs)
}

/// For tests: a server process on any platform, outside a run.
pub fn host_on(platform: impl Platform + 'static, random: Random, bugs: &[&str]) -> Host {
    Host::from(HostParts {
        platform: Box::new(platform),
        actor: Actor::Server("server".into()),
        history: None,
        random: Mutex::new(random),
        planted: bugs.iter().map(|bug| (*bug).to_owned()).collect(),
        stop: CancellationToken::new(),
        sessions: Sessions::default(),
    })
}

impl Host {
    /// A server process on this machine, with its files in `data`. It records nothing and has no planted bug.
    /// Its calls need a tokio runtime.
    pub fn real(data: impl Into<PathBuf>) -> Host {
        host_with_bugs(data, &[])
    }

    /// The whole `main` of a real server: starts tokio and runs `server` on [`Host::real`].
    ///
    /// Ctrl-C or SIGTERM brings [`Host::stopping`], and a second one ends the process. An error is printed, and gives
    /// the exit status 1, or 2 when [`Host::listen`] could not have its address.
    pub fn run_real(data: impl Into<PathBuf>, server: impl AsyncFnOnce(Host) -> io::Result<()>) -> ExitCode {
        match real::run_until_signalled(Host::real(data), server) {
            Ok(()) => ExitCode::SUCCESS,
            Err(error) => {
                eprintln!("error: {error}");
                let is_usage = error.get_ref().is_some_and(|cause| cause.is::<real::CannotListen>());
                if is_usage { crate::command::BAD_INPUT.into() } else { ExitCode::FAILURE }
            }
        }
    }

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

    /// Runs `future` for at most `limit`, counted from when it first has to wait.
    pub fn timeout<F: Future>(&self, limit: Duration, future: F) -> impl Future<Output = Result<F::Output, TimedOut>> {
        Timeout::new(self, limit, future)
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

    /// This process's data folder.
    pub fn files(&self) -> Files {
        Files(self.clone())
    }

    /// A new generator, independent of every other. Make one for each task and keep it.
    pub fn rng(&self) -> Random {
        Random::from_rng(&mut *self.0.random.lock())
    }

    /// Binds `HOST:PORT`, such as `0.0.0.0:8080`.
    pub async fn listen(&self, address: &str) -> io::Result<Listener> {
        Ok(Listener { acceptor: self.0.platform.listen(address).await?, host: self.clone() })
    }

    /// Connects to `HOST:PORT`. In a simulation the hosts are the server processes' names, as in `store:5432`.
    ///
    /// A dead machine answers nothing, on a new connection or an open one, so give every call a [`Host::timeout`].
    pub async fn connect(&self, address: &str) -> io::Result<Stream> {
        Ok(Stream::new(self, self.0.platform.connect(address).await?))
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

    /// Waits for `pause`, or until [`Host::stopping`]. True if the whole pause has passed.
    pub async fn rest(&self, pause: Duration) -> bool {
        self.timeout(pause, self.stopping()).await.is_err()
    }

    /// Whether [`Host::stopping`] has come.
    pub fn is_stopping(&self) -> bool {
        self.0.stop.is_cancelled()
    }

    /// Marks a rare path, one of [`Game::probes`](crate::Game::probes). A fault can be aimed at it: when that fault
    /// kills or freezes this process, nothing after the probe reaches a socket or a disk.
    pub fn probe(&self, name: &'static str) {
        if let Some(history) = &self.0.history {
            history.probe(name);
        }
        self.0.platform.probe(name);
    }

    /// Whether the deliberate bug `name`, one of [`Game::bugs`](crate::Game::bugs), is on.
    pub fn planted(&self, name: &str) -> bool {
        self.0.planted.iter().any(|planted| planted == name)
    }

    /// Writes a line of the log: to standard error for real, and to `simul run --log` in a simulation.
    pub fn log(&self, line: fmt::Arguments<'_>) {
        self.0.platform.log(line);
    }

    /// Shows `event` to the checks of its type, stamped with the true time and with who recorded it.
    pub fn record(&self, event: impl Any) {
        if let Some(history) = &self.0.history {
            history.record(&self.0.actor, &event, None);
        }
    }

    /// Adds to a counter. Adding 0 declares one. Name errors `errors.CAUSE` or `GAME.errors.CAUSE`.
    pub fn count(&self, name: &str, amount: u64) {
        if let Some(history) = &self.0.history {
            history.measure(|metrics| metrics.count(name, amount));
        }
    }

    /// Adds a sample to a latency histogram.
    pub fn latency(&self, name: &str, sample: Duration) {
        if let Some(history) = &self.0.history {
            history.measure(|metrics| metrics.latency(name, sample));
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

    /// The headers that whoever started the run wants on every HTTP request, such as a staging gate's.
    pub fn headers(&self) -> &[(String, String)] {
        self.0.platform.headers()
    }

    /// Counts one message that a bot received or sent: its size before compression, and as it travelled.
    pub fn message(&self, flow: Flow, kind: &str, raw_bytes: usize, wire_bytes: usize) {
        if let Some(history) = &self.0.history {
            history.measure(|metrics| metrics.message(flow, kind, raw_bytes, wire_bytes));
        }
    }

    /// Raises the gauge `name` by one until the result is dropped. Each fault records the gauges of the bots that it
    /// hits, so hold one for each thing in flight, such as an unanswered move.
    pub fn gauge(&self, name: &'static str) -> Gauge {
        Gauge::raise(self.0.history.as_ref(), &self.0.actor, name)
    }
}
