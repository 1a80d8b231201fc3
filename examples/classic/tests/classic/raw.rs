//! A real server, and a client that is written from the protocol's tables and shares no code with it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::BINARY;

pub const LEVEL_END: u8 = 0x04;
pub const SET_BLOCK: u8 = 0x06;
pub const SPAWN: u8 = 0x07;
pub const TELEPORT: u8 = 0x08;
pub const DESPAWN: u8 = 0x0C;
pub const CHAT: u8 = 0x0D;
pub const KICK: u8 = 0x0E;
const PING: u8 = 0x01;
/// The size of each of the server's packets, by id.
const SIZES: [usize; 16] = [131, 1, 1, 1028, 7, 0, 8, 74, 10, 7, 5, 4, 2, 66, 65, 2];
/// A minute of them.
const MOST_PINGS: usize = 600;

/// `simul-classic serve` on a map of 32 by 32, whose dam is at z = 16. Dropping it sends SIGKILL.
pub struct Server {
    pub process: Child,
    pub address: String,
}

impl Server {
    pub fn start() -> Server {
        let arguments = ["serve", "--listen", "127.0.0.1:0", "--side", "32"];
        let process = Command::new(BINARY).args(arguments).stdout(Stdio::piped()).spawn().unwrap();
        let (mut server, mut line) = (Server { process, address: String::new() }, String::new());
        BufReader::new(server.process.stdout.take().unwrap()).read_line(&mut line).unwrap();
        server.address = line.trim().strip_prefix("listening on ").expect("the server did not start").into();
        server
    }

    pub fn connect(&self) -> Client {
        let stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream.set_nodelay(true).unwrap();
        Client(BufReader::new(stream))
    }

    /// A client that has the level and has been placed in it.
    pub fn join(&self, name: &str) -> Client {
        let mut client = self.connect();
        client.send(&login(7, name)).next(LEVEL_END);
        assert_eq!(client.next(SPAWN)[0], 0xFF);
        client
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Both fail only when it has already ended.
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

pub struct Client(BufReader<TcpStream>);

impl Client {
    pub fn send(&mut self, bytes: &[u8]) -> &mut Client {
        self.0.get_mut().write_all(bytes).unwrap();
        self
    }

    /// The id and the body of the next packet, unless the connection has ended.
    pub fn packet(&mut self) -> Option<(u8, Vec<u8>)> {
        let mut id = [0];
        self.0.read_exact(&mut id).ok()?;
        let mut body = vec![0; SIZES[usize::from(id[0])] - 1];
        self.0.read_exact(&mut body).ok()?;
        Some((id[0], body))
    }

    /// The body of the next packet with this id.
    #[track_caller]
    pub fn next(&mut self, wanted: u8) -> Vec<u8> {
        let mut pings = 0;
        while pings < MOST_PINGS {
            match self.packet().expect("the connection has ended") {
                (id, body) if id == wanted => return body,
                (KICK, reason) => panic!("kicked: {}", trimmed(&reason)),
                (id, _) => pings += usize::from(id == PING),
            }
        }
        panic!("packet {wanted:#04x} never came");
    }

    #[track_caller]
    pub fn line(&mut self) -> String {
        trimmed(&self.next(CHAT)[1..])
    }

    /// The reason for the kick, which must be the last packet.
    #[track_caller]
    pub fn kick(&mut self) -> String {
        let reason = trimmed(&self.next(KICK));
        assert_eq!(self.packet(), None);
        reason
    }
}

pub fn trimmed(text: &[u8]) -> String {
    str::from_utf8(text).unwrap().trim_end().into()
}

fn padded(text: impl AsRef<[u8]>) -> Vec<u8> {
    text.as_ref().iter().copied().chain([b' '; 64]).take(64).collect()
}

pub fn triple(numbers: [i16; 3]) -> Vec<u8> {
    numbers.map(i16::to_be_bytes).concat()
}

pub fn login(version: u8, name: impl AsRef<[u8]>) -> Vec<u8> {
    [vec![0x00, version], padded(name), padded(""), vec![0]].concat()
}

pub fn place(cell: [i16; 3], block: u8) -> Vec<u8> {
    [vec![0x05], triple(cell), vec![1, block]].concat()
}

/// It names the block in the hand, as real clients do.
pub fn remove(cell: [i16; 3]) -> Vec<u8> {
    [vec![0x05], triple(cell), vec![0, 1]].concat()
}

pub fn position(place: [i16; 3], look: [u8; 2]) -> Vec<u8> {
    [vec![0x08, 0xFF], triple(place), look.into()].concat()
}

pub fn chat(text: impl AsRef<[u8]>) -> Vec<u8> {
    [vec![CHAT, 0xFF], padded(text)].concat()
}

/// The body of a set-block packet.
pub fn set_block(cell: [i16; 3], block: u8) -> Vec<u8> {
    [triple(cell), vec![block]].concat()
}
