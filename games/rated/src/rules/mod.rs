//! The rules of the service as plain state machines. Nothing here reads a clock, a socket or the store.

pub(crate) mod clock;
pub(crate) mod fair_play;
pub(crate) mod game;
pub(crate) mod pairing;
pub(crate) mod pgn;
pub(crate) mod planted;
pub(crate) mod position;
pub(crate) mod rating;
pub(crate) mod table;
