//! The turmoil simulation: a host for each server process, one for all bots, and the network between the servers.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::net::IpAddr;
use std::rc::Rc;
use std::time::{Duration, UNIX_EPOCH};

use simul_kit::harness::BoxFuture;
use tokio::runtime::Handle;
use turmoil::SentRef;

use crate::machine::{EPOCH_MS, MachineId};

/// turmoil's timers break with anything shorter.
pub(crate) const TICK: Duration = Duration::from_millis(1);
const FASTEST_HOP: Duration = Duration::from_millis(1);
const SLOWEST_HOP: Duration = Duration::from_millis(2);
/// How far tokio's own clocks, which only libraries read, may fall behind while ticks are skipped.
const MOST_SKIPPED: Duration = Duration::from_millis(100);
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

/// What the driver shares with one host.
#[derive(Default)]
struct Slot {
    /// What it runs when it is next bounced. A host with nothing to run is a machine whose process is down.
    main: Cell<Option<Main>>,
    /// None from a bounce until its next tick.
    runtime: RefCell<Option<Handle>>,
}

pub(crate) struct Cluster {
    sim: turmoil::Sim<'static>,
    pub(crate) ips: Vec<IpAddr>,
    slots: Vec<Rc<Slot>>,
    exits: Rc<RefCell<Vec<Exit>>>,
    /// Directions that are open on a link that is held for its other direction.
    one_way: BTreeSet<(IpAddr, IpAddr)>,
    /// Links by their ends, the lower first.
    held: BTreeSet<(IpAddr, IpAddr)>,
    /// Whether the next tick must run even if no task has been woken.
    stirred: bool,
    skipped: Duration,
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
        let (ips, slots, skipped) = Default::default();
        let mut cluster = Cluster { sim, ips, slots, exits, one_way, held, stirred: true, skipped };
        (0..machines).for_each(|machine| cluster.add_host(machine));
        cluster
    }

    #[expect(clippy::disallowed_methods, reason = "this is the host")]
    fn add_host(&mut self, machine: MachineId) {
        let slot = Rc::new(Slot::default());
        self.slots.push(slot.clone());
        self.ips.push(self.sim.lookup(format!("machine-{machine}")));
        let exits = self.exits.clone();
        self.sim.host(self.ips[machine], move || {
            let (main, slot, exits) = (slot.main.take(), slot.clone(), exits.clone());
            slot.runtime.take();
            async move {
                slot.runtime.replace(Some(Handle::current()));
                // As a task of the runtime it shows there when it is woken. Its panic ends the run by the hook.
                if let Some(main) = main
                    && let Ok(exit) = tokio::spawn(main).await
                {
                    exits.borrow_mut().push((machine, exit));
                }
                // turmoil stops delivering to a host that has finished, and a live machine must go on refusing.
                std::future::pending().await
            }
        });
    }

    pub(crate) fn start(&mut self, machine: MachineId, main: Main) {
        self.slots[machine].main.set(Some(main));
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
        self.stirred = true;
        for (low, high) in (0..self.ips.len()).flat_map(|high| (0..high).map(move |low| (low, high))) {
            let (a, b) = (self.ips[low], self.ips[high]);
            let delay = wiring.delays.get(&(low, high)).copied().unwrap_or_default();
            self.sim.set_link_latency(a, b, FASTEST_HOP + delay);
            self.sim.set_link_max_message_latency(a, b, SLOWEST_HOP + delay);
            match (wiring.cuts.contains(&(low, high)), wiring.cuts.contains(&(high, low))) {
                (false, false) => {
                    if self.held.remove(&(a, b)) {
                        self.sim.release(a, b);
                    }
                    continue;
                }
                (true, false) => _ = self.one_way.insert((b, a)),
                (false, true) => _ = self.one_way.insert((a, b)),
                (true, true) => {}
            }
            self.held.insert((a, b));
            self.sim.hold(a, b);
        }
    }

    /// Runs every host until it has nothing more to do at this tick. turmoil's ticks are most of the cost of a small
    /// run, so one in which nothing can happen is skipped.
    pub(crate) fn step(&mut self) -> Result<(), String> {
        let is_idle = !self.stirred && !self.slots.iter().any(|slot| slot.has_work());
        if is_idle {
            self.skipped += TICK;
            if self.skipped < MOST_SKIPPED {
                return Ok(());
            }
            let skipped = std::mem::take(&mut self.skipped);
            self.slots.iter().for_each(|slot| slot.advance(skipped));
        }
        if !self.one_way.is_empty() {
            self.sim.links(|links| {
                links.flatten().filter(|sent| self.one_way.contains(&ends(sent))).for_each(SentRef::deliver);
            });
        }
        self.sim.step().map_err(|error| error.to_string())?;
        // The tasks that tokio's own timers have just woken run in the next tick.
        self.stirred = is_idle || self.has_moving_messages();
        Ok(())
    }

    /// Has the next tick run.
    pub(crate) fn stir(&mut self) {
        self.stirred = true;
    }

    fn has_moving_messages(&self) -> bool {
        let mut found = false;
        self.sim.links(|mut links| {
            found = links.any(|mut link| {
                let is_held = self.held.contains(&link.pair());
                link.any(|sent| !is_held || self.one_way.contains(&ends(&sent)))
            });
        });
        found
    }
}

fn ends(sent: &SentRef<'_>) -> (IpAddr, IpAddr) {
    (sent.pair().0.ip(), sent.pair().1.ip())
}

impl Slot {
    /// A task that is woken between a host's ticks waits in its runtime's global queue.
    fn has_work(&self) -> bool {
        self.runtime.borrow().as_ref().is_none_or(|runtime| runtime.metrics().global_queue_depth() > 0)
    }

    fn advance(&self, by: Duration) {
        if let Some(runtime) = &*self.runtime.borrow() {
            runtime.spawn(tokio::time::advance(by));
        }
    }
}
