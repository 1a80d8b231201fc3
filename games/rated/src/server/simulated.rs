//! The service as a scenario deploys it: nodes, and the store as a process of its own.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use simul_kit::{Host, Server};

use super::intruder::Intruder;
use super::service::{Config, Service, StoreAt, migration};
use super::store::sqlite::{CommitsInDoubt, Database};
use super::store::{Backend, Store, remote};
use crate::protocol::PORT;
use crate::settings::Settings;

const STORE_PORT: u16 = 5432;
const DATABASE_FILE: &str = "rated.sqlite";
const REOPEN_AFTER: Duration = Duration::from_millis(250);
const SIZED_EVERY: Duration = Duration::from_secs(1);

/// `rated-1` to `rated-N`, and `store`.
pub fn processes(settings: &Settings) -> Vec<Server> {
    let nodes = (1..=settings.nodes.get()).map(|number| {
        let (name, settings) = (format!("rated-{number}"), settings.clone());
        let address = format!("{name}:{PORT}");
        Server::new(name, move |host| node(host, address.clone(), settings.clone())).public(PORT)
    });
    let in_doubt = CommitsInDoubt::default();
    let counted_bytes = Arc::<AtomicU64>::default();
    let intruder = Intruder::at_move(settings.conflict_at_move);
    let store =
        Server::new("store", move |host| store(host, in_doubt.clone(), counted_bytes.clone(), intruder.clone()));
    nodes.chain([store]).collect()
}

async fn store(
    host: Host,
    in_doubt: CommitsInDoubt,
    counted_bytes: Arc<AtomicU64>,
    intruder: Intruder,
) -> io::Result<()> {
    let Some(database) = open_database(&host, in_doubt).await? else { return Ok(()) };
    let listener = host.listen(&format!("0.0.0.0:{STORE_PORT}")).await?;
    let serving = remote::serve(host.clone(), listener, database.clone(), intruder);
    tokio::join!(serving, count_bytes(&host, database, &counted_bytes));
    Ok(())
}

/// Waits for a disk that fails to mend, and gives nothing if it is stopped first. A damaged database is an error.
async fn open_database(host: &Host, in_doubt: CommitsInDoubt) -> io::Result<Option<Database>> {
    loop {
        let own_host = host.clone();
        let in_doubt = in_doubt.clone();
        match host.disk(move || Database::open_in_host_files(&own_host, DATABASE_FILE, in_doubt)).await {
            Ok(database) => return Ok(Some(database)),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => return Err(error),
            Err(error) => host.log(format_args!("rated: cannot open the store, and will try again: {error}")),
        }
        if !host.rest(REOPEN_AFTER).await {
            return Ok(None);
        }
    }
}

/// Keeps the counter `rated.store_bytes` at the size of the database, until the host is stopped. `counted` is how far
/// this life and earlier ones have raised it.
async fn count_bytes(host: &Host, database: Database, counted: &AtomicU64) {
    while host.rest(SIZED_EVERY).await {
        let database = database.clone();
        if let Ok(bytes) = host.disk(move || database.bytes()).await {
            host.count("rated.store_bytes", bytes.saturating_sub(counted.fetch_max(bytes, Relaxed)));
        }
    }
}

async fn node(host: Host, address: String, settings: Settings) -> io::Result<()> {
    let store_address = format!("store:{STORE_PORT}");
    let store = Store::new(&host, &Backend::Remote(store_address.as_str().into()));
    let token_key = tokio::select! {
        biased;
        migrated = store.insist(migration(&host), drop) => migrated.map_err(io::Error::other)?,
        () = host.stopping() => return Ok(()),
    };
    // Until now it refuses, which sends players to another node and leaves no requests to go stale in the backlog.
    let listener = host.listen(&format!("0.0.0.0:{PORT}")).await?;
    let config = Config {
        store: StoreAt::Postgres(store_address),
        address,
        secret: Some("a simulated secret".into()),
        operator_token: Some(settings.operator_token),
        limits: true,
        archive: Some("archive".into()),
        lag_policy: settings.lag_policy,
    };
    let service = Service::launch(&host, store, &token_key, config);
    tokio::select! {
        biased;
        never = simul_web::serve(&host, listener, service.router()) => never,
        () = service.finished() => Ok(()),
    }
}
