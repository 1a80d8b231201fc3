//! What a game is written against.
//!
//! A [`Game`] supplies server processes, bot scripts and checks. Servers and bots reach the outside only through
//! [`Host`], so the same code runs in the simulator and on real sockets. They record events, which each [`Check`]
//! judges by the run's true time.
//!
//! A server needs only this crate. `simul-harness` has all of it, and adds the command lines.

mod backoff;
mod bucket;
mod command;
mod convergence;
mod fault;
mod game;
mod history;
mod host;
mod link;
mod metrics;
mod pace;
mod random;
#[doc(hidden)]
pub mod results;
mod rows;
mod run;
mod scenario;
mod secrets;
mod shard;
mod time;
mod units;
mod verdict;

pub use backoff::Backoff;
pub use command::Catalog;
pub use convergence::{Convergence, Replica, Replicated};
pub use fault::{Direction, Fault, FaultKind};
pub use game::{Bot, Bug, Described, Game, Input, Parts, Population, Server, Setup};
pub use history::{Actor, Board, BotId, Check, Entry, Gauge, Judge, Slots, Step, Transit, Trial, Violation};
pub use host::{File, Files, Host, Listener, Session, Stream, Tap, TimedOut};
pub use link::Link;
pub use metrics::{Flow, HeatMap, Metrics, Plot};
pub use pace::Pace;
pub use random::{Random, random_stream};
#[doc(inline)]
pub use results::{CheckResult, Verdict};
pub use scenario::{Mistake, NoKeys, Settings};
pub use shard::Shard;
pub use time::Time;
pub use units::{Bandwidth, Drift, Offset, Share, Span};

/// What Simul's own simulator and load generator are built from. It is no part of the public interface.
#[doc(hidden)]
pub mod harness {
    pub use crate::bucket::{Bucket, Rate};
    pub use crate::command::{BAD_INPUT, ScenarioFlags, date, parse_seed, shell_line};
    pub use crate::history::{History, Parcel};
    pub use crate::host::platform::{Acceptor, BoxFuture, Disk, DiskFile, Platform, Socket, Wire, Work};
    pub use crate::host::real::Real;
    pub use crate::host::{host_on, host_with_bugs};
    pub use crate::rows::{Rows, same_name};
    pub use crate::run::{Cast, Run, Seat};
    pub use crate::scenario::{MOST_BOTS, MOST_SEED, Options, Plan, Source, read_results, schema};
    pub use crate::verdict::Ending;
}
