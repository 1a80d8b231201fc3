//! The scenarios that ship with Simul.

/// Each scenario's name and TOML, sorted by name.
pub const BUILT_IN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/list.rs"));
