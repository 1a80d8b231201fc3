//! The deterministic simulator and its command line.
