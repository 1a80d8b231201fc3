//! The conformance suite on the two stores that need nothing installed.

use simul_kit::Host;
use simul_rated::internals::*;
use tempfile::TempDir;

use crate::conformance::Subject;

mod on_disk {
    crate::conformance::suite!(super::on_disk(&tempfile::TempDir::new().unwrap()));
}

mod remote {
    crate::conformance::suite!(super::remote());
}

async fn on_disk(folder: &TempDir) -> Subject {
    let backend = Backend::Sqlite(Database::open(&folder.path().join("rated.sqlite")).unwrap());
    Subject::new(Host::real(folder.path()), backend.clone(), backend)
}

async fn remote() -> Subject {
    let (host, database) = (Host::real(""), Database::in_memory());
    let listener = host.listen("127.0.0.1:0").await.unwrap();
    let address = listener.local_address().unwrap().to_string();
    host.spawn(serve_store(host.clone(), listener, database.clone()));
    Subject::new(host, Backend::Remote(address.into()), Backend::Sqlite(database))
}

#[test]
fn a_file_has_one_user_at_a_time() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("rated.sqlite");
    let first = Database::open(&path).unwrap();
    assert!(Database::open(&path).err().unwrap().to_string().ends_with("another server is using it"));
    drop(first);
    assert!(Database::open(&path).is_ok());
}

/// Stored turns carry their game's shard, and nodes of two releases share a cluster during an upgrade.
#[test]
fn games_and_pools_keep_their_shards() {
    assert_eq!([0, 31, 70].map(|id| shard_of(GameId(id))), [0, 31, 6]);
    let pools = [("1+0", false), ("3+2", true), ("15+10", false)];
    let pools = pools.map(|(control, rated)| Pool { time_control: control.parse().unwrap(), rated });
    assert_eq!(pools.map(shard_of_pool), [7, 11, 7]);
}
