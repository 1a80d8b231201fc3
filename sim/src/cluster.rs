//! The turmoil simulation: a host for each server process, one for all bots, and the network between the servers.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::net::IpAddr;
use std::rc::Rc;
use std::time::{Duration, UNIX_EPOCH};

use simul_kit::harness::BoxFuture;

use crate::machine::{EPOCH_MS, MachineId};

/// turmoil's timers break with anything shorter.
pub(crate) const TICK: Duration = Duration::from_millis(1);
const FASTEST_HOP: Duration = Duration::from_millis(1);
const SLOWEST_HOP: Duration = Duration::from_millis(2);
/// In segments. turmoil panics when an accept queue outgrows it.
const TCP_CAPACITY: usize = 16_384;
/// A real write is torn at the edge of a sector, which may fall anywhere in it.
const TEAR_BYTES: u64 = 8;

type Main = BoxFuture<'static, io::Result<()>>;
type Exit = (MachineId, io::Result<()>);

/// What the faults in force do to the network between servers.
#[derive(Default)]
pub(crate) struct Wiring {
    /// From one machine to another.
    pub(crate) cuts: BTreeSet<(MachineId, MachineId)>,
    /// By pair, the lower first.
    pub(crate) delays: BTreeMap<(MachineId, MachineId), Duration>,
}

pub(crate) struct Cluster {
    sim: turmoil::Sim<'static>,
    pub(crate) ips: Vec<IpAddr>,
    /// What each host runs when it is next bounced. A host with nothing to run is a machine whose process is down.
    mains: Vec<Rc<Cell<Option<Main>>>>,
    exits: Rc<RefCell<Vec<Exit>>>,
    /// Directions that are open on a link that is held for its other direction.
    one_way: BTreeSet<(IpAddr, IpAddr)>,
    held: BTreeSet<(MachineId, MachineId)>,
}

impl Cluster {
    pub(crate) fn new(machines: usize, seed: u64) -> Cluster {
        let mut builder = turmoil::Builder::new();
        builder
            .rng_seed(seed)
            .epoch(UNIX_EPOCH + Duration::from_millis(EPOCH_MS))
            .simulation_duration(Duration::MAX)
            .tick_duration(TICK)
            .min_message_latency(FASTEST_HOP)
            .max_message_latency(SLOWEST_HOP)
            .tcp_capacity(TCP_CAPACITY)
            // Each failed connect leaks a port.
            .ephemeral_ports(10_000..=u16::MAX)
            .fs()
            .block_size(TEAR_BYTES);
        let (sim, exits, one_way, held) = (builder.build(), Rc::default(), BTreeSet::new(), BTreeSet::new());
        let mut cluster = Cluster { sim, ips: Vec::new(), mains: Vec::new(), exits, one_way, held };
        (0..machines).for_each(|machine| cluster.add_host(machine));
        cluster
    }

    fn add_host(&mut self, machine: MachineId) {
        let next_main = Rc::new(Cell::new(None::<Main>));
        self.mains.push(next_main.clone());
        self.ips.push(self.sim.lookup(format!("machine-{machine}")));
        let exits = self.exits.clone();
        self.sim.host(self.ips[machine], move || {
            let (main, exits) = (next_main.take(), exits.clone());
            async move {
                if let Some(main) = main {
                    let exit = main.await;
                    exits.borrow_mut().push((machine, exit));
                }
                // turmoil stops delivering to a host that has finished, and a live machine must go on refusing.
                std::future::pending().await
            }
        });
    }

    pub(crate) fn start(&mut self, machine: MachineId, main: Main) {
        self.mains[machine].set(Some(main));
        self.sim.bounce(self.ips[machine]);
    }

    /// Drops every task. Unsynced writes stay unsynced, as they do in a real page cache.
    pub(crate) fn kill(&mut self, machine: MachineId) {
        self.sim.bounce(self.ips[machine]);
    }

    /// Drops every task, and loses or tears the unsynced writes.
    pub(crate) fn cut_power(&mut self, machine: MachineId) {
        self.sim.crash(self.ips[machine]);
        self.kill(machine);
    }

    /// The processes whose `main` has returned since the last call.
    pub(crate) fn take_exits(&mut self) -> Vec<Exit> {
        self.exits.take()
    }

    /// turmoil's `partition` drops segments for good, which hangs a stream after the repair. So a cut link is held,
    /// and the direction that is still open, if any, is delivered by hand.
    pub(crate) fn rewire(&mut self, wiring: &Wiring) {
        self.one_way.clear();
        for (low, high) in (0..self.ips.len()).flat_map(|high| (0..high).map(move |low| (low, high))) {
            let (a, b) = (self.ips[low], self.ips[high]);
            let delay = wiring.delays.get(&(low, high)).copied().unwrap_or_default();
            self.sim.set_link_latency(a, b, FASTEST_HOP + delay);
            self.sim.set_link_max_message_latency(a, b, SLOWEST_HOP + delay);
            match (wiring.cuts.contains(&(low, high)), wiring.cuts.contains(&(high, low))) {
                (false, false) => {
                    if self.held.remove(&(low, high)) {
                        self.sim.release(a, b);
                    }
                    continue;
                }
                (true, false) => _ = self.one_way.insert((b, a)),
                (false, true) => _ = self.one_way.insert((a, b)),
                (true, true) => {}
            }
            self.held.insert((low, high));
            self.sim.hold(a, b);
        }
    }

    /// Runs every host until it has nothing more to do at this tick.
    pub(crate) fn step(&mut self) -> Result<(), String> {
        if !self.one_way.is_empty() {
            self.sim.links(|links| {
                let open =
                    links.flatten().filter(|sent| self.one_way.contains(&(sent.pair().0.ip(), sent.pair().1.ip())));
                open.for_each(turmoil::SentRef::deliver);
            });
        }
        self.sim.step().map(drop).map_err(|error| error.to_string())
    }
}
