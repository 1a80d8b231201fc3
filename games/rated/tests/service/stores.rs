//! The conformance suite on the stores that need nothing installed.

use std::io;

use simul_kit::Host;
use simul_rated::internals::*;
use tempfile::TempDir;

use crate::conformance::Subject;
use crate::network::Network;

mod on_disk {
    crate::conformance::suite!(super::on_disk(&tempfile::TempDir::new().unwrap()));
}

mod in_host_files {
    crate::conformance::suite!(super::in_host_files(&tempfile::TempDir::new().unwrap()));
}

mod remote {
    crate::conformance::suite!(super::remote());
}

async fn on_disk(folder: &TempDir) -> Subject {
    let host = Host::real(folder.path());
    let backend = Backend::Sqlite(Database::open(&host, &folder.path().join("rated.sqlite")).unwrap());
    Subject::new(host, backend.clone(), backend)
}

fn open_in_files_of(host: &Host) -> io::Result<Database> {
    Database::open_in_host_files(host, "rated.sqlite", CommitsInDoubt::default())
}

async fn in_host_files(folder: &TempDir) -> Subject {
    let host = Host::real(folder.path());
    let backend = Backend::Sqlite(open_in_files_of(&host).unwrap());
    Subject::new(host, backend.clone(), backend)
}

async fn remote() -> Subject {
    let (_, simulated) = Network::new().machine("store");
    let database = open_in_files_of(&simulated).unwrap();
    let host = Host::real("");
    let listener = host.listen("127.0.0.1:0").await.unwrap();
    let address = listener.local_address().unwrap().to_string();
    host.spawn(serve_store(host.clone(), listener, database.clone(), Intruder::default()));
    Subject::new(host, Backend::Remote(address.into()), Backend::Sqlite(database))
}

#[test]
fn a_file_has_one_user_at_a_time() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("rated.sqlite");
    let host = Host::real(folder.path());
    let first = Database::open(&host, &path).unwrap();
    assert!(Database::open(&host, &path).err().unwrap().to_string().ends_with("another server is using it"));
    drop(first);
    assert!(Database::open(&host, &path).is_ok());
}

#[test]
fn a_file_in_the_hosts_folder_has_one_user_at_a_time_and_the_usual_format() {
    let folder = TempDir::new().unwrap();
    let host = Host::real(folder.path());
    let first = open_in_files_of(&host).unwrap();
    first.connection().execute_batch("CREATE TABLE kept AS SELECT 7").unwrap();
    assert_eq!(open_in_files_of(&host).err().unwrap().kind(), io::ErrorKind::ResourceBusy);
    drop(first);
    let native = Database::open(&host, &folder.path().join("rated.sqlite")).unwrap();
    assert_eq!(native.connection().query_one("SELECT * FROM kept", [], |row| row.get(0)), Ok(7));
}

/// Stored turns carry their game's shard, and nodes of two releases share a cluster during an upgrade.
#[test]
fn games_and_pools_keep_their_shards() {
    assert_eq!([0, 31, 70].map(|id| shard_of(GameId(id))), [0, 31, 6]);
    let pools = [("1+0", false), ("3+2", true), ("15+10", false)];
    let pools = pools.map(|(control, rated)| Pool { time_control: control.parse().unwrap(), rated });
    assert_eq!(pools.map(shard_of_pool), [7, 11, 7]);
}
