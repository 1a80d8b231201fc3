//! The load generator: a scenario's bots and checks on real sockets, against servers that are already running.
//!
//! It knows no game. A binary hands [`main`] the games and the scenarios that it has.
#![expect(clippy::disallowed_methods, reason = "the load generator runs on a real machine and is never simulated")]

mod command;
mod contact;
mod lag;
mod load;
mod machine;
mod panics;
mod progress;
mod station;
mod target;
#[cfg(test)]
mod tests;
mod verdict;

pub use command::main;
