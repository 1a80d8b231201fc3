//! Matchmade chess with clocks: a clustered server, its bots, and the checks that judge them.

mod bots;
mod checks;
mod claims;
mod client;
mod game;
mod history;
mod pgn;
mod playbook;
mod protocol;
#[doc(hidden)]
mod rules;
mod server;
mod settings;

pub use game::Rated;
// For `simul-server`. They change with its flags, so they are no part of the public interface.
#[doc(hidden)]
pub use server::{Config, Service, StartError, StoreAt};
#[doc(hidden)]
pub use settings::LagPolicy;

/// What this crate's own test suites reach for. It is no part of the public interface.
#[doc(hidden)]
pub mod internals {
    pub use crate::pgn::read as read_pgn;
    pub use crate::protocol::*;
    pub use crate::rules::fair_play::Suspect;
    pub use crate::rules::game::{Game, Setup};
    pub use crate::rules::pairing::Pool;
    pub use crate::rules::rating::after_period;
    pub use crate::rules::table::{Arrival, Table, Verdict};
    pub use crate::server::store::ops::*;
    pub use crate::server::store::postgres::Server as Postgres;
    pub use crate::server::store::remote::serve as serve_store;
    pub use crate::server::store::sqlite::{CommitsInDoubt, Database};
    pub use crate::server::store::{Backend, Store};
    pub use crate::server::{Intruder, processes};
    pub use crate::settings::Settings;
}
