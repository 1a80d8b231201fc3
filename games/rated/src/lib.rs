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
mod rules;
mod server;
mod settings;

pub use game::Rated;
pub use server::{Config, Service, StartError, StoreAt};
pub use settings::LagPolicy;
