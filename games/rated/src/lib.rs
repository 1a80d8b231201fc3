//! Matchmade chess with clocks: server, bots and checks.
