//! What a game is written against.
//!
//! A [`Game`] supplies server processes, bot scripts and checks. Servers and bots reach the outside only through
//! [`Host`], so the same code runs in the simulator and on real sockets. They record events, which each [`Check`]
//! judges by the run's true time.
//!
//! This crate gathers the public parts of `simul-host`, `simul-plans`, `simul-checks` and `simul-results`, and joins them
//! in a [`Game`]. A production server needs only `simul-host`. `simul-harness` has all of this, and adds the command lines.

mod assembly;
mod bot_log;
mod clients;
mod command;
mod declare;
mod events;
mod game;
mod hosts;
mod metric_names;
mod output;
mod run;
mod secrets;
mod set_up;
mod spared;
#[cfg(test)]
mod tests;
mod verdict;
mod waits;

pub use command::Catalog;
pub use game::{Bug, Game, Parts, Server, Setup};
#[doc(inline)]
pub use simul_checks::{
    BotEvent, BotFailure, Check, Convergence, Entry, Json, Judge, Label, Overload, Replica, Replicated, Sight, Slots,
    Trial, Violation, static_name,
};
#[doc(inline)]
pub use simul_host::{
    Actor, Backoff, Bandwidth, BlockingFile, BlockingFiles, Bot, BotId, Bucket, Drift, File, Files, Flow, Gauge,
    Holding, Host, Listener, Offset, Pace, Queue, Random, Rate, Session, Share, Site, SmallRandom, Span, Stream, Tap,
    Time, TimedOut, Transit, UdpSocket, Wait, random_stream,
};
#[doc(inline)]
pub use simul_plans::{
    Described, Direction, Fault, FaultKind, Input, Link, Mistake, NoKeys, Population, Rows, Settings, Shard,
};
#[doc(hidden)]
pub use simul_results as results;
#[doc(inline)]
pub use simul_results::{Board, CheckResult, HeatMap, Metrics, Plot, Step, Verdict};

/// What Simul's own simulator and load generator are built from. It is no part of the public interface.
#[doc(hidden)]
pub mod harness {
    pub use simul_checks::{Decoder, Drain, History, Inventory, READY_MADE_CHECKS, Resources, judge_ledgers};
    pub use simul_host::internals::*;
    pub use simul_host::{Bucket, Rate};
    pub use simul_plans::*;
    pub use simul_results::Ending;

    pub use crate::assembly::schema;
    pub use crate::bot_log::BotLog;
    pub use crate::clients::{Client, ClientEnds, Clients, Exit, Invoke, Launcher, Said};
    pub use crate::command::{ScenarioFlags, SoloFlag, date, own_binary, parse_seed, saved_command, shell_line};
    pub use crate::events::{EventsFile, event_line};
    pub use crate::hosts::Hosts;
    pub use crate::metric_names::MetricNames;
    pub use crate::output::Output;
    pub use crate::run::Run;
    pub use crate::set_up::SetUpEvents;
}
