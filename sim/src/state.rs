//! Everything simulated that turmoil does not hold, shared by the driver and every host.

use std::fmt::Display;
use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use simul_kit::Time;

use crate::last_mile::LastMile;
use crate::machine::{Machine, MachineId};
use crate::platform::PeerEnds;
use crate::trace::Trace;
use crate::watch::Log;

/// Only the simulating thread takes this lock. It is there because hosts and their streams must be `Send`.
pub(crate) type Shared = Arc<Mutex<State>>;

/// A fault that waits for a probe.
pub(crate) struct Trigger {
    pub(crate) probe: String,
    /// The fault's place in the plan.
    pub(crate) fault: usize,
    /// Without one, it strikes the server that reaches the probe.
    pub(crate) target: Option<MachineId>,
    pub(crate) needs_target: bool,
    /// Whether it kills or freezes its target, which must then go no further.
    pub(crate) halts: bool,
}

pub(crate) struct State {
    /// The true time, which stands still while the hosts run a tick.
    pub(crate) now: Time,
    pub(crate) machines: Vec<Machine>,
    pub(crate) last_mile: LastMile,
    pub(crate) peer_ends: PeerEnds,
    /// A server has connected to itself. turmoil carries that on tokio's timers, which need every tick.
    pub(crate) uses_loopback: bool,
    pub(crate) trace: Trace,
    pub(crate) armed: Vec<Trigger>,
    /// For the driver to start at the next tick.
    pub(crate) fired: Vec<Trigger>,
    pub(crate) log: Log,
}

impl State {
    /// The machine that all bots share.
    pub(crate) fn players(&self) -> MachineId {
        self.machines.len() - 1
    }

    pub(crate) fn server_named(&self, name: &str) -> Option<MachineId> {
        self.machines[..self.players()].iter().position(|machine| &*machine.name == name)
    }

    /// Reads `HOST:PORT`, where the host is a server's name or its address.
    pub(crate) fn resolve(&self, address: &str) -> io::Result<(MachineId, u16)> {
        let (host, port) = split_address(address)?;
        let by_ip = || self.machines[..self.players()].iter().position(|machine| host.parse() == Ok(machine.ip));
        let unknown = || io::Error::new(io::ErrorKind::NotFound, format!("no simulated server is called {host}"));
        Ok((self.server_named(host).or_else(by_ip).ok_or_else(unknown)?, port))
    }

    pub(crate) fn set_time(&mut self, now: Time) {
        self.now = now;
        self.last_mile.set_time(now);
    }

    /// Delivers the bytes and fires the timers that are due.
    pub(crate) fn deliver(&mut self) {
        let now = self.now;
        self.last_mile.deliver(&mut self.trace);
        self.machines.iter_mut().for_each(|machine| machine.fire_timers(now));
    }

    pub(crate) fn probe(&mut self, machine: MachineId, probe: &str) {
        let server = Some(machine).filter(|machine| *machine != self.players());
        let fires = |trigger: &mut Trigger| trigger.probe == probe && !(trigger.needs_target && server.is_none());
        for mut trigger in self.armed.extract_if(.., fires) {
            trigger.target = trigger.target.or(server);
            if let Some(target) = trigger.target.filter(|_| trigger.halts) {
                self.machines[target].freeze();
            }
            self.fired.push(trigger);
        }
    }

    pub(crate) fn log(&self, who: impl Display, line: impl Display) {
        self.log.major(self.now, format_args!("{who}: {line}"));
    }
}

pub(crate) fn split_address(address: &str) -> io::Result<(&str, u16)> {
    let parts = address.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
    parts.ok_or_else(|| io::Error::new(io::ErrorKind::InvalidInput, format!("expected HOST:PORT, found {address}")))
}
