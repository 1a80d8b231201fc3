//! What a check is, and what it is shown.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use super::judge::Judge;
use crate::fault::Fault;
use crate::time::Time;

/// A bot's number in its run, counted from 0 through all the populations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BotId(pub u32);

impl BotId {
    /// Its place in a table with a row for each bot.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for BotId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "bot {}", self.0)
    }
}

/// Who recorded an event.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Actor {
    /// A bot: the event is what a client did or saw.
    Bot(BotId),
    /// The named server process: the event is only a claim.
    Server(Arc<str>),
}

impl Actor {
    /// The bot, unless it is a server.
    pub fn bot(&self) -> Option<BotId> {
        match self {
            Actor::Bot(bot) => Some(*bot),
            Actor::Server(_) => None,
        }
    }
}

impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Actor::Bot(bot) => bot.fmt(f),
            Actor::Server(name) => name.fmt(f),
        }
    }
}

/// A message's journey over the last mile, in true time.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transit {
    /// When the sender wrote its last byte.
    pub entered: Time,
    /// When that byte reached the other end's socket, whether or not anyone was reading.
    pub left: Time,
    /// Whether a fault or a retransmission delayed it, or delayed bytes that it had to wait behind.
    pub disturbed: bool,
    /// The server process at the far end from the bot.
    pub server: Arc<str>,
}

impl Transit {
    /// A journey to or from `server` that nothing disturbed.
    pub fn new(entered: Time, left: Time, server: impl Into<Arc<str>>) -> Transit {
        Transit { entered, left, disturbed: false, server: server.into() }
    }
}

/// One event of the history.
#[derive(Debug)]
#[non_exhaustive]
pub struct Entry<'a, E: ?Sized> {
    /// The true time at which it was recorded.
    pub at: Time,
    /// Who recorded it.
    pub actor: &'a Actor,
    /// What happened.
    pub event: &'a E,
    /// For an event recorded through a [`Tap`](crate::Tap) in a simulation, its message's journey.
    pub transit: Option<&'a Transit>,
}

/// A rule that a run must keep, judged as the history streams past.
///
/// A check keeps its own model and imports nothing from the server or the client. One that examines nothing is
/// inconclusive, never a pass.
pub trait Check: Send + 'static {
    /// Its name in results, such as `one-move-per-ply`. Where two games of a run use one name, their findings add up.
    const NAME: &'static str;
    /// Its clauses, so that one which examined nothing still shows in the report.
    const CLAUSES: &'static [&'static str] = &[];
    /// The type of event that it reads. Several checks may read one type.
    type Event: Any;

    /// An event, in order of true time.
    fn observe(&mut self, entry: &Entry<'_, Self::Event>, judge: &mut Judge<'_>);

    /// An event from [`Tap::record_sending`](crate::Tap::record_sending) again, now that its message has arrived.
    /// This never comes on real sockets, nor for a message that died with its connection.
    fn arrived(&mut self, _entry: &Entry<'_, Self::Event>, _judge: &mut Judge<'_>) {}

    /// A fault has begun. A process that exits with an error is shown as a crash that lasts until it is restarted.
    fn fault_started(&mut self, _fault: &Fault, _judge: &mut Judge<'_>) {}

    /// A fault is over: the same value that began. A process that it stopped is starting again.
    fn fault_ended(&mut self, _fault: &Fault, _judge: &mut Judge<'_>) {}

    /// Comes about every 100 ms, for deadlines and for forgetting what is finished.
    fn tick(&mut self, _judge: &mut Judge<'_>) {}

    /// The bots have finished, or their time to settle has run out. An interrupted run does not get here.
    fn finish(&mut self, _judge: &mut Judge<'_>) {}
}

/// One call of a check, whatever its type of event.
#[derive(Clone, Copy)]
pub(super) enum Call<'a> {
    Observe(&'a Entry<'a, dyn Any>),
    Arrived(&'a Entry<'a, dyn Any>),
    FaultStarted(&'a Fault),
    FaultEnded(&'a Fault),
    Tick,
    Finish,
}

type Dispatch = dyn FnMut(Call<'_>, &mut Judge<'_>) + Send;

/// A check with its type erased.
pub struct AnyCheck {
    pub(crate) name: &'static str,
    pub(super) clauses: &'static [&'static str],
    pub(super) call: Box<Dispatch>,
}

fn typed<'a, E: Any>(entry: &Entry<'a, dyn Any>) -> Option<Entry<'a, E>> {
    Some(Entry { at: entry.at, actor: entry.actor, event: entry.event.downcast_ref()?, transit: entry.transit })
}

impl AnyCheck {
    pub(crate) fn new<C: Check>(mut check: C) -> AnyCheck {
        let call = move |call: Call<'_>, judge: &mut Judge<'_>| match call {
            Call::Observe(entry) => typed(entry).iter().for_each(|entry| check.observe(entry, judge)),
            Call::Arrived(entry) => typed(entry).iter().for_each(|entry| check.arrived(entry, judge)),
            Call::FaultStarted(fault) => check.fault_started(fault, judge),
            Call::FaultEnded(fault) => check.fault_ended(fault, judge),
            Call::Tick => check.tick(judge),
            Call::Finish => check.finish(judge),
        };
        AnyCheck { name: C::NAME, clauses: C::CLAUSES, call: Box::new(call) }
    }
}
