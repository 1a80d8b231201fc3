//! The scenarios that ship with Simul.
