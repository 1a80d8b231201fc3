//! The load generator and its command line.
