mod sessions;
mod sockets;
