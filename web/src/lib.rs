//! HTTP and WebSocket, served and called through a Simul Host.
