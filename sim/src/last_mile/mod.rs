//! The network between bots and servers: TCP as a program sees it, with a link for each bot.
//!
//! turmoil's faults and latencies are per pair of hosts, and it cannot afford a host for each bot. So bots reach
//! servers over this instead. Each write travels as one segment. Segments arrive in order and without holes; one that
//! is lost or cut off is sent again after a doubling wait, and holds up those behind it.

mod calls;
mod connection;
mod delivery;
mod path;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io;
use std::task::Waker;

use simul_kit::harness::History;
use simul_kit::{BotId, Time};
use slotmap::SlotMap;

use self::connection::Connection;
pub(crate) use self::path::{Effect, Impairment, Path};
use crate::calendar::Calendar;
use crate::machine::MachineId;

slotmap::new_key_type! {
    pub(crate) struct ConnectionKey;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Side {
    Bot,
    Server,
}

impl Side {
    fn other(self) -> Side {
        match self {
            Side::Bot => Side::Server,
            Side::Server => Side::Bot,
        }
    }
}

/// One end of one connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct EndKey(ConnectionKey, Side);

impl EndKey {
    fn other(self) -> EndKey {
        EndKey(self.0, self.1.other())
    }
}

#[derive(Default)]
struct Backlog {
    waiting: VecDeque<ConnectionKey>,
    acceptor: Option<Waker>,
}

pub(crate) struct LastMile {
    history: History,
    now: Time,
    /// By bot.
    paths: Vec<Path>,
    connections: SlotMap<ConnectionKey, Connection>,
    connections_made: u64,
    listeners: BTreeMap<(MachineId, u16), Backlog>,
    /// When to look at an end's first outgoing segment.
    queue: Calendar<EndKey>,
    impairments: Vec<Impairment>,
    dark_machines: BTreeSet<MachineId>,
}

impl LastMile {
    pub(crate) fn new(history: History, paths: Vec<Path>) -> LastMile {
        LastMile {
            history,
            now: Time::ZERO,
            paths,
            connections: SlotMap::default(),
            connections_made: 0,
            listeners: BTreeMap::new(),
            queue: Calendar::default(),
            impairments: Vec::new(),
            dark_machines: BTreeSet::new(),
        }
    }

    /// Replaces the faults in force. A dark machine has no power, and answers nothing.
    pub(crate) fn set_faults(&mut self, impairments: Vec<Impairment>, dark_machines: BTreeSet<MachineId>) {
        self.impairments = impairments;
        self.dark_machines = dark_machines;
    }

    /// The open connections that `chosen` picks by bot and server.
    pub(crate) fn open_connections(&self, chosen: impl Fn(BotId, MachineId) -> bool) -> Vec<(ConnectionKey, BotId)> {
        let open = self.connections.iter().filter(|(_, one)| one.is_open() && chosen(one.bot, one.server));
        open.map(|(key, connection)| (key, connection.bot)).collect()
    }

    /// Resets both ends at once, as a box on the way does.
    pub(crate) fn reset(&mut self, key: ConnectionKey) {
        self.connections[key].ends.iter_mut().for_each(|end| end.abort(io::ErrorKind::ConnectionReset));
    }

    /// The machine forgets its connections and tells nobody. What was already on the wire still arrives.
    pub(crate) fn cut_power(&mut self, machine: MachineId) {
        for connection in self.connections.values_mut().filter(|connection| connection.server == machine) {
            let end = connection.end(Side::Server);
            if end.established {
                end.break_with(io::ErrorKind::ConnectionReset);
            }
        }
    }

    fn forget_if_finished(&mut self, key: ConnectionKey) {
        if self.connections.get(key).is_some_and(Connection::is_finished) {
            self.connections.remove(key);
        }
    }
}
