//! What all the bots of a run share: the way to the targets, and what has passed to and from each.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use simul_kit::harness::{History, Real};
use simul_kit::results::{Samples, TargetResult, summaries};

use crate::contact::Contact;
use crate::sources::Sources;
use crate::target::Target;

const KNOCK_LIMIT: Duration = Duration::from_secs(2);
/// `EMFILE` and `ENFILE`, which `ErrorKind` has no name for.
const OUT_OF_FILES: [i32; 2] = [24, 23];
/// A server chooses some of the words in an error, so their variety is bounded here.
const MOST_CAUSES: usize = 16;

/// How bots reach the servers.
#[derive(Clone)]
pub struct Route {
    pub targets: Vec<Target>,
    pub sources: Sources,
    /// For every HTTP request to a target.
    pub headers: Vec<(String, String)>,
}

/// What has passed between all the bots and one target.
#[derive(Default)]
pub struct Tally {
    pub connections: AtomicU64,
    /// In and out, under any TLS.
    pub bytes: Arc<[AtomicU64; 2]>,
    failures: Mutex<BTreeMap<String, u64>>,
    latencies: Mutex<BTreeMap<String, Samples>>,
}

impl Tally {
    pub fn latency(&self, name: &str, sample: Duration) {
        let mut latencies = self.latencies.lock();
        match latencies.get_mut(name) {
            Some(samples) => samples.record(sample),
            None => latencies.entry(name.into()).or_default().record(sample),
        }
    }
}

pub struct Watch {
    pub real: Real,
    pub route: Route,
    pub history: History,
    /// One for each target.
    pub tallies: Vec<Tally>,
    /// By game, one for each target.
    pub contacts: BTreeMap<&'static str, Vec<Arc<Mutex<Contact>>>>,
    /// The bots that have received anything.
    pub bots_answered: AtomicU32,
}

/// Whether a connection failed because this machine had run out of files or ports.
pub fn is_exhaustion(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::AddrNotAvailable | io::ErrorKind::AddrInUse)
        || error.raw_os_error().is_some_and(|code| OUT_OF_FILES.contains(&code))
}

impl Watch {
    pub const EXHAUSTED: &str = "errors.connect.out_of_sockets";

    pub fn new(real: Real, route: Route, history: History, games: impl Iterator<Item = &'static str>) -> Watch {
        let mut contacts = BTreeMap::new();
        for game in games {
            contacts.entry(game).or_insert_with(|| route.targets.iter().map(|_| Arc::default()).collect());
        }
        let tallies = route.targets.iter().map(|_| Tally::default()).collect();
        Watch { real, route, history, tallies, contacts, bots_answered: AtomicU32::new(0) }
    }

    /// Each game's contact with each target.
    pub fn contacts(&self) -> impl Iterator<Item = (&str, &Target, &Mutex<Contact>)> {
        self.contacts.iter().flat_map(|(game, contacts)| {
            self.route.targets.iter().zip(contacts).map(|(target, contact)| (*game, target, &**contact))
        })
    }

    pub fn bots_answered(&self) -> u32 {
        self.bots_answered.load(Ordering::Relaxed)
    }

    /// Counts a connection to `target` that could not be made.
    pub fn failed(&self, target: usize, error: &io::Error) {
        let mut failures = self.tallies[target].failures.lock();
        let cause =
            Some(error.to_string()).filter(|cause| failures.len() < MOST_CAUSES || failures.contains_key(cause));
        *failures.entry(cause.unwrap_or("other errors".into())).or_default() += 1;
        let counter = match error.kind() {
            _ if is_exhaustion(error) => Watch::EXHAUSTED.into(),
            io::ErrorKind::InvalidData => "errors.connect.tls".into(),
            kind => format!("errors.connect.{kind}").replace(' ', "_"),
        };
        self.history.measure(|metrics| metrics.count(&counter, 1));
    }

    /// A server whose last act was to hang up has either said goodbye or died. One more connection tells which.
    pub async fn knock(&self) {
        for (_, target, contact) in self.contacts().filter(|(.., contact)| contact.lock().hung_up) {
            let source = |peer| self.route.sources.of(simul_kit::BotId(0), peer);
            let reached = tokio::time::timeout(KNOCK_LIMIT, target.dial(&self.real, source)).await;
            if let Err(error) = reached.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into())) {
                contact.lock().failure = Some(error.to_string());
            }
        }
    }

    pub fn by_target(&self) -> Vec<TargetResult> {
        let result = |(target, tally): (&Target, &Tally)| {
            let latencies = tally.latencies.lock().clone();
            TargetResult {
                url: target.url.clone(),
                connections: tally.connections.load(Ordering::Relaxed),
                failures: tally.failures.lock().clone(),
                bytes_in: tally.bytes[0].load(Ordering::Relaxed),
                bytes_out: tally.bytes[1].load(Ordering::Relaxed),
                latency_ms: summaries(&latencies),
                histograms: latencies.iter().map(|(name, samples)| (name.clone(), samples.encode())).collect(),
            }
        };
        self.route.targets.iter().zip(&self.tallies).map(result).collect()
    }
}
