//! The one durable place: players, leases, tickets, games, their logs, the outbox and ratings.
//!
//! An operation is a value with a `run` method, written once in SQL that SQLite and PostgreSQL both understand. Every
//! operation may be run twice, so a call whose outcome is unknown is settled by making it again.

mod error;
pub(crate) mod ops;
pub(crate) mod postgres;
pub(crate) mod remote;
pub(crate) mod sql;
pub(crate) mod sqlite;

use std::sync::Arc;
use std::time::Duration;

use simul_kit::{Host, Time};
use simul_web::{Backoff, Exposition, Timings};
use tokio::sync::{Mutex, mpsc, oneshot};

pub use self::error::{StoreError, unstorable};
use self::ops::{Lane, Op, Reply, Request};
use crate::server::metrics::depth;

/// How long a caller, or a call over a network, waits for the store.
const PATIENCE: Duration = Duration::from_secs(3);
const MOST_WAITING: usize = 4096;
const MOST_IN_A_BATCH: usize = 128;

/// Where the tables are.
#[derive(Clone)]
pub enum Backend {
    Sqlite(sqlite::Database),
    Remote(Arc<str>),
    Postgres(Arc<postgres::Server>),
}

struct Job {
    request: Request,
    queued_at: Time,
    answer: oneshot::Sender<Result<Reply, StoreError>>,
}

/// Where a pool's time goes.
#[derive(Default)]
struct Times {
    queued: Timings,
    locked_out: Timings,
    transactions: [Timings; 3],
}

/// A pool of connections to the store, with group commit.
#[derive(Clone)]
pub struct Store {
    host: Host,
    backend: Backend,
    lanes: [mpsc::Sender<Job>; 3],
    times: Arc<Times>,
}

impl Store {
    /// A pool that connects when it is first used, and again after any failure.
    pub fn new(host: &Host, backend: &Backend) -> Self {
        let times = Arc::<Times>::default();
        let lanes = [(Lane::Log, 1), (Lane::Lobby, 1), (Lane::Read, 3)].map(|(lane, connections)| {
            let (sender, jobs) = mpsc::channel(MOST_WAITING);
            let jobs = Arc::new(Mutex::new(jobs));
            for _ in 0..connections {
                host.spawn(work(host.clone(), backend.clone(), lane, jobs.clone(), times.clone()));
            }
            sender
        });
        Self { host: host.clone(), backend: backend.clone(), lanes, times }
    }

    /// Adds the pool's figures to a page for Prometheus.
    pub fn expose(&self, page: &mut Exposition) {
        let Times { queued, locked_out, transactions: [log, lobby, read] } = &*self.times;
        let waiting: usize = self.lanes.iter().map(depth).sum();
        page.gauge("rated_store_queue", "Operations that wait for a connection to the store.", waiting);
        page.timings("rated_store_wait_seconds", "Their waits.", queued);
        page.timings(
            "rated_lock_wait_seconds",
            "Waits for SQLite's connection or PostgreSQL's lobby lock.",
            locked_out,
        );
        page.timings("rated_commit_seconds", "Transactions that write game logs and renew leases.", log);
        page.timings("rated_lobby_commit_seconds", "Transactions that write anything else.", lobby);
        page.timings("rated_read_seconds", "Transactions that only read.", read);
    }

    /// Runs `op`, trying for a few seconds.
    pub async fn call<O: Op>(&self, op: O) -> Result<O::Reply, StoreError> {
        let mut last = StoreError::late();
        let trying = self.repeat(op, |error| {
            last = error;
            !last.is_permanent()
        });
        let reply = self.host.timeout(PATIENCE, trying).await;
        reply.ok().flatten().ok_or(last)
    }

    /// As [`Store::call`], but an attempt that has not failed may take as long as it needs.
    pub async fn call_patiently<O: Op>(&self, op: O) -> Result<O::Reply, StoreError> {
        let gives_up_at = self.host.now() + PATIENCE;
        let mut last = StoreError::late();
        let trying = self.repeat(op, |error| {
            last = error;
            self.host.now() < gives_up_at
        });
        trying.await.ok_or(last)
    }

    /// Runs `op` again and again until its outcome is known.
    pub async fn insist<O: Op>(&self, op: O, mut failed: impl FnMut(StoreError)) -> O::Reply {
        let trying = self.repeat(op, |error| {
            failed(error);
            true
        });
        trying.await.expect("it never gives up")
    }

    /// Gives nothing once `goes_on` has said no to an error.
    async fn repeat<O: Op>(&self, op: O, mut goes_on: impl FnMut(StoreError) -> bool) -> Option<O::Reply> {
        let mut backoff = None;
        loop {
            let began = self.host.now();
            match self.attempt(op.clone()).await {
                Ok(reply) => return Some(reply),
                Err(error) => goes_on(error).then_some(())?,
            }
            let fresh = || Backoff::new(&self.host, Duration::from_millis(10), Duration::from_millis(250));
            // An attempt that timed out has waited long enough.
            self.host.sleep_until(began + backoff.get_or_insert_with(fresh).delay()).await;
        }
    }

    /// Leaves an embedded database whole in its one file, and takes no more writes.
    pub async fn close(&self) -> Result<(), StoreError> {
        let Backend::Sqlite(database) = self.backend.clone() else { return Ok(()) };
        self.host.disk(move || database.close()).await
    }

    async fn attempt<O: Op>(&self, op: O) -> Result<O::Reply, StoreError> {
        let (answer, answered) = oneshot::channel();
        let job = Job { request: op.into(), queued_at: self.host.now(), answer };
        self.lanes[O::LANE as usize].try_send(job).map_err(StoreError::of)?;
        O::reply(answered.await.map_err(StoreError::of)??).ok_or_else(|| StoreError::new("a reply of the wrong kind"))
    }
}

/// Keeps one connection busy with whatever has queued up while it was committing.
async fn work(host: Host, backend: Backend, lane: Lane, jobs: Arc<Mutex<mpsc::Receiver<Job>>>, times: Arc<Times>) {
    let mut worker = Worker { host, backend, lane, times, remote: None, postgres: None };
    loop {
        let mut batch = Vec::new();
        if jobs.lock().await.recv_many(&mut batch, MOST_IN_A_BATCH).await == 0 {
            return;
        }
        let began = worker.host.now();
        batch.iter().for_each(|job| worker.times.queued.add(began - job.queued_at));
        let wanted = batch.into_iter().filter(|job| !job.answer.is_closed());
        let (requests, answers): (Vec<_>, Vec<_>) = wanted.map(|job| (job.request, job.answer)).unzip();
        if requests.is_empty() {
            continue;
        }
        let requests = Arc::<[Request]>::from(requests);
        match worker.transact(&requests).await {
            Ok(replies) => answers.into_iter().zip(replies).for_each(|(answer, reply)| _ = answer.send(Ok(reply))),
            // One of them is to blame, and the others must not fail with it.
            Err(error) if error.is_permanent() && requests.len() > 1 => {
                for (request, answer) in requests.chunks(1).zip(answers) {
                    _ = answer.send(worker.transact(&request.into()).await.map(|mut replies| replies.remove(0)));
                }
            }
            Err(error) => answers.into_iter().for_each(|answer| _ = answer.send(Err(error.clone()))),
        }
    }
}

/// One connection of a pool.
struct Worker {
    host: Host,
    backend: Backend,
    lane: Lane,
    times: Arc<Times>,
    remote: Option<remote::Connection>,
    postgres: Option<sql::postgres::Connection>,
}

impl Worker {
    async fn transact(&mut self, requests: &Arc<[Request]>) -> Result<Vec<Reply>, StoreError> {
        let Worker { host, backend, lane, times, remote, postgres } = self;
        let began = host.now();
        let outcome = match backend {
            Backend::Sqlite(database) => {
                let (replies, waited) = database.transact(host, requests.clone()).await;
                times.locked_out.add(waited);
                Ok(replies)
            }
            Backend::Remote(address) => host.timeout(PATIENCE, remote::transact(host, address, remote, requests)).await,
            Backend::Postgres(server) => {
                let transaction = server.transact(host, postgres, *lane, requests, &times.locked_out);
                // A migration takes as long as the store is large.
                if requests.iter().any(Request::is_migration) {
                    Ok(transaction.await)
                } else {
                    host.timeout(PATIENCE, transaction).await
                }
            }
        };
        times.transactions[*lane as usize].add(host.now() - began);
        outcome.map_err(StoreError::of).flatten()
    }
}
