//! The service as a scenario deploys it: nodes, and the store as a process of its own.

use std::io;

use simul_kit::{Host, Server};

use super::service::{Config, Service, StoreAt, migration};
use super::store::sqlite::Database;
use super::store::{Backend, Store, remote};
use crate::protocol::PORT;
use crate::settings::Settings;

const STORE_PORT: u16 = 5432;

/// `rated-1` to `rated-N`, and `store`.
pub fn processes(settings: &Settings) -> Vec<Server> {
    let nodes = (1..=settings.nodes.get()).map(|number| {
        let (name, settings) = (format!("rated-{number}"), settings.clone());
        let address = format!("{name}:{PORT}");
        Server::new(name, move |host| node(host, address.clone(), settings.clone())).public(PORT)
    });
    // Made out here, it outlives each life of the process, as a database's files do.
    let database = Database::in_memory();
    let store = Server::new("store", move |host| {
        let database = database.clone();
        async move {
            let listener = host.listen(&format!("0.0.0.0:{STORE_PORT}")).await?;
            remote::serve(host, listener, database).await;
            Ok(())
        }
    });
    nodes.chain([store]).collect()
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
