//! Runs `simul-classic` as a user does: simulated, and for real on loopback.
#![expect(clippy::disallowed_methods, clippy::disallowed_types, reason = "these tests stand outside the server")]

mod bad_input;
mod playing;
mod raw;
mod simulated;

const BINARY: &str = env!("CARGO_BIN_EXE_simul-classic");
