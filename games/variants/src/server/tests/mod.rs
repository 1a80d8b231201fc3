mod rooms;
mod sockets;
