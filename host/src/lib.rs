//! All of Simul that a production server links.
//!
//! A [`Host`] gives a server its clocks, sockets, tasks, randomness and files. Code that uses nothing else runs unchanged
//! on a real machine and in the simulator. This crate knows nothing of scenarios, checks or command lines: `simul-kit`
//! has all of it, and adds those.

mod actor;
mod backoff;
mod bot;
mod bucket;
mod files;
mod group;
mod holding;
mod host;
mod load;
mod pace;
mod per_thread;
mod platform;
mod process;
mod queue;
mod random;
mod real;
mod recorder;
mod session;
mod site;
mod tcp;
mod time;
mod timeout;
mod traffic;
mod udp;
mod units;
mod waiting;

pub use actor::{Actor, BotId};
pub use backoff::Backoff;
pub use bot::Bot;
pub use bucket::{Bucket, Rate};
pub use files::{BlockingFile, BlockingFiles, File, Files};
pub use holding::Holding;
pub use host::Host;
pub use pace::Pace;
pub use queue::Queue;
pub use random::{Random, SmallRandom, random_stream};
pub use recorder::{Flow, Gauge, Transit};
pub use session::Session;
pub use site::Site;
pub use tcp::{Listener, Stream, Tap};
pub use time::Time;
pub use timeout::TimedOut;
pub use udp::UdpSocket;
pub use units::{Bandwidth, Drift, Offset, Share, Span};
pub use waiting::Wait;

/// What Simul's other crates are built from. It is no part of the public interface.
#[doc(hidden)]
pub mod internals {
    pub use crate::group::Group;
    pub use crate::host::{HostParts, Sessions, host_on};
    pub use crate::load::Load;
    pub use crate::per_thread::{PerThread, Total};
    pub use crate::platform::*;
    pub use crate::process::{BAD_INPUT, host_with_bugs, is_hangup_ignored};
    pub use crate::real::Real;
    pub use crate::recorder::{Overhearer, Recorder, SentEvent};
    pub use crate::time::micros;
    pub use crate::traffic::is_long_poll;
    pub use crate::units::from_text;
    pub use crate::waiting::Waits;
}
