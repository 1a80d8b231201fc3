//! Deterministic simulation and load testing for real-time multiplayer servers.
