//! Matchmade chess with clocks: a clustered server, its bots, and the checks that judge them.

#[expect(missing_docs, reason = "each variant describes its fields")]
pub mod claims;
pub mod protocol;
mod rules;
pub mod server;
pub mod settings;
