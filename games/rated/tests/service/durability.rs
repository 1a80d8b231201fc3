//! The simulated store's SQLite under disk errors, a full disk, crashes and power cuts.

use std::any::Any;
use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use rand::Rng;
use simul_kit::harness::{HostParts, Recorder};
use simul_kit::{Actor, BotId, Flow, Host, Time, Transit, random_stream};
use simul_rated::internals::*;

use crate::network::{Machine, Network};

/// Only registrations are made here, and each has one claim.
#[derive(Default)]
struct ClaimCounter(AtomicUsize);

impl Recorder for ClaimCounter {
    fn record(&self, _: &Actor, _: &dyn Any, _: Option<Transit>) -> Time {
        self.0.fetch_add(1, Relaxed);
        Time::ZERO
    }

    fn probe(&self, _: &'static str) {}
    fn connected(&self, _: BotId) {}
    fn count_bytes(&self, _: Flow, _: usize) {}
    fn count(&self, _: &str, _: u64) {}
    fn latency(&self, _: &str, _: Duration) {}
    fn message(&self, _: Flow, _: &str, _: usize, _: usize) {}
    fn change_gauge(&self, _: &'static str, _: Option<BotId>, _: i32) {}
}

/// What outlives the store's process.
struct Deployment {
    network: Arc<Network>,
    /// It seeds the disk.
    name: String,
    in_doubt: CommitsInDoubt,
    claims: Arc<ClaimCounter>,
    planted: Arc<[String]>,
}

struct Process {
    machine: Machine,
    host: Host,
    database: Database,
}

impl Deployment {
    async fn migrated(seed: u64, planted: &[&str]) -> Self {
        let mut deployment = Self {
            network: Network::new(),
            name: format!("store-{seed}"),
            in_doubt: CommitsInDoubt::default(),
            claims: Arc::default(),
            planted: Arc::default(),
        };
        let first = deployment.start(0.1);
        first.machine.set(|disk| disk.disk_error_rate = 0.0);
        assert!(first.commits(Migrate { proposed_key: "key".into() }).await);
        deployment.planted = planted.iter().map(|&bug| bug.into()).collect();
        deployment
    }

    /// Ends the last process, and starts new ones until one has opened the database.
    fn start(&self, disk_error_rate: f64) -> Process {
        loop {
            let (machine, plain_host) = self.network.machine(&self.name);
            machine.set(|disk| disk.disk_error_rate = disk_error_rate);
            let host = Host::from(HostParts {
                platform: Box::new(machine.clone()),
                actor: Actor::Server("store".into()),
                recorder: Some(self.claims.clone()),
                random: Mutex::new(plain_host.rng().into()),
                planted: self.planted.clone(),
                stop: Default::default(),
                sessions: Default::default(),
                sites: Default::default(),
            });
            match Database::open_in_host_files(&host, "rated.sqlite", self.in_doubt.clone()) {
                Ok(database) => return Process { machine, host, database },
                Err(error) => assert!(disk_error_rate > 0.0 && error.kind() != io::ErrorKind::InvalidData, "{error}"),
            }
        }
    }

    fn cut_power(&self) {
        self.network.disk(&self.name).cut_power();
    }
}

impl Process {
    async fn commits(&self, op: impl Op) -> bool {
        self.database.transact(&self.host, [op.into()].into()).await.0.is_ok()
    }

    async fn registers(&self, player: u64) -> bool {
        self.commits(Register { player: PlayerId(player), name: "n".repeat(1500), rating: 1500.0 }).await
    }

    fn players(&self) -> BTreeSet<u64> {
        let connection = self.database.connection();
        assert_eq!(connection.query_one("PRAGMA integrity_check", [], |row| row.get(0)), Ok("ok".to_owned()));
        let mut statement = connection.prepare("SELECT id FROM players").unwrap();
        statement.query_map([], |row| row.get(0).map(i64::cast_unsigned)).unwrap().map(Result::unwrap).collect()
    }
}

#[tokio::test(start_paused = true)]
async fn the_store_holds_exactly_what_it_claimed_whatever_its_disk_does() {
    let mut came_back = 0;
    for seed in 0..20 {
        let mut random = random_stream(seed, "story");
        let deployment = Deployment::migrated(seed, &[]).await;
        let mut process = deployment.start(0.0);
        let mut known = BTreeSet::new();
        for player in 0..400 {
            process.machine.set(|disk| {
                disk.disk_error_rate = [0.0, 0.03, 0.1][random.random_range(0..3)];
                disk.disk_full = random.random_ratio(1, 10);
            });
            if process.registers(player).await {
                known.insert(player);
            }
            if random.random_ratio(1, 30) {
                _ = process.database.connection().execute_batch("PRAGMA wal_checkpoint");
            }
            if random.random_ratio(1, 6) {
                if random.random() {
                    deployment.cut_power();
                }
                process = deployment.start([0.0, 0.002][random.random_range(0..2)]);
                process.machine.set(|disk| disk.disk_error_rate = 0.0);
                let players = process.players();
                assert!(players.is_superset(&known), "seed {seed} lost a commit");
                assert_eq!(players.len(), deployment.claims.0.load(Relaxed), "seed {seed}");
                came_back += players.len() - known.len();
                known = players;
            }
        }
    }
    assert!(came_back > 0, "no failed commit came back, so the hard case was not tried");
}

#[tokio::test(start_paused = true)]
async fn a_full_disk_fails_writes_but_not_reads_and_the_store_goes_on() {
    let process = Deployment::migrated(1, &[]).await.start(0.0);
    assert!(process.registers(1).await);
    process.machine.set(|disk| disk.disk_full = true);
    assert!(!process.registers(2).await);
    assert!(process.commits(ReadProfile(PlayerId(1))).await);
    process.machine.set(|disk| disk.disk_full = false);
    assert!(process.registers(3).await);
    assert_eq!(process.players(), [1, 3].into());
}

#[tokio::test(start_paused = true)]
async fn a_commit_that_is_not_synced_outlives_a_crash_but_not_a_power_cut() {
    let mut lost = 0;
    for seed in 0..5 {
        let deployment = Deployment::migrated(seed, &["commit-not-synced"]).await;
        let first = deployment.start(0.0);
        assert!(first.registers(1).await);
        let second = deployment.start(0.0);
        assert_eq!(second.players(), [1].into());
        assert!(second.registers(2).await);
        deployment.cut_power();
        lost += 2 - deployment.start(0.0).players().len();
    }
    assert!(lost > 0);
}
