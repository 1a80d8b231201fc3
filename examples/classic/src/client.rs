//! A client without a screen. It keeps its copy of the game as the real ones do, and forgives as little.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use simul_harness::{Flow, Host, Session, Stream, Time};
use tokio_util::codec::Framed;

use crate::protocol::{ClientPacket, Codec, OWN_LIFT, Packet, PlayerId, ServerPacket, VERSION, invalid, transfer};
use crate::rules::{Block, Cell, Level, Pose};

/// A dead machine sends nothing, not even a reset, and a live server pings ten times a second.
const SILENCE: Duration = Duration::from_secs(5);

/// A connection, with the counts that a report shows of it.
struct Wire {
    host: Host,
    packets: Framed<Stream, Codec<ServerPacket, ClientPacket>>,
    session: Session,
    heard_at: Time,
}

impl Wire {
    async fn connect(host: &Host, address: &str) -> io::Result<Wire> {
        let mut session = host.session();
        let stream = host.timeout(SILENCE, host.connect(address)).await?.inspect_err(|_| session.failed("connect"))?;
        Ok(Wire { host: host.clone(), packets: Framed::new(stream, Codec::new()), session, heard_at: host.now() })
    }

    fn count(&self, flow: Flow, packet: &impl Packet) {
        let (name, size) = packet.describe();
        self.host.message(flow, &format!("classic.{name}"), size, size);
    }

    async fn send(&mut self, packet: ClientPacket) -> io::Result<()> {
        self.count(Flow::Out, &packet);
        self.host.timeout(SILENCE, self.packets.send(packet)).await?
    }

    /// A kick is the error `ConnectionAborted`. Cancelling the call loses nothing.
    async fn receive(&mut self) -> io::Result<ServerPacket> {
        let next = self.host.timeout(self.heard_at + SILENCE - self.host.now(), self.packets.next()).await?;
        let next = next.unwrap_or_else(|| Err(io::ErrorKind::UnexpectedEof.into()));
        let packet = next.inspect_err(|_| self.session.ended("lost"))?;
        self.count(Flow::In, &packet);
        self.heard_at = self.host.now();
        self.host.record(packet.clone());
        match packet {
            ServerPacket::Welcome { .. } => self.session.opened(),
            ServerPacket::Kick { reason } => {
                self.session.ended("kick");
                return Err(io::Error::new(io::ErrorKind::ConnectionAborted, reason));
            }
            _ => self.session.heard(),
        }
        Ok(packet)
    }

    /// There is no world to change yet, so every other packet is dropped.
    async fn download(&mut self) -> io::Result<Level> {
        let mut gzip = Vec::new();
        loop {
            match self.receive().await? {
                ServerPacket::LevelChunk { .. } if gzip.len() > transfer::MOST_BYTES => {
                    return Err(invalid("a level without end"));
                }
                ServerPacket::LevelChunk { chunk, .. } => gzip.extend(chunk.0),
                ServerPacket::LevelEnd { size } => {
                    return self.host.blocking(move || transfer::unpack(&gzip, size)).await;
                }
                _ => {}
            }
        }
    }
}

/// A player who is in the game.
pub struct Client {
    wire: Wire,
    pub name: String,
    pub pose: Pose,
    pub level: Level,
    pub others: BTreeMap<PlayerId, (String, Pose)>,
}

impl Client {
    /// Connects, logs in, downloads the level and waits to be placed in it.
    pub async fn join(host: &Host, address: &str, name: &str) -> io::Result<Client> {
        let mut wire = Wire::connect(host, address).await?;
        wire.send(ClientPacket::Login { version: VERSION, name: name.into(), key: String::new(), unused: 0 }).await?;
        let level = wire.download().await?;
        let pose = Pose::standing_in(level.spawn());
        let mut client = Client { wire, name: name.into(), pose, level, others: BTreeMap::new() };
        while !matches!(client.receive().await?, ServerPacket::Spawn { id: PlayerId::ME, .. }) {}
        Ok(client)
    }

    /// Waits for a packet and applies it. Cancelling the call loses nothing.
    pub async fn receive(&mut self) -> io::Result<ServerPacket> {
        let packet = self.wire.receive().await?;
        match packet {
            ServerPacket::SetBlock { cell, block } => self.level.set(cell, block),
            ServerPacket::Spawn { id: PlayerId::ME, pose, .. } | ServerPacket::Teleport { id: PlayerId::ME, pose } => {
                self.pose = pose.moved([0, OWN_LIFT, 0]);
            }
            ServerPacket::Spawn { id, ref name, pose } => _ = self.others.insert(id, (name.clone(), pose)),
            ServerPacket::Despawn { id } => _ = self.others.remove(&id),
            ServerPacket::Teleport { id, pose } => self.move_other(id, |_| pose),
            ServerPacket::Step { id, step } => self.move_other(id, |old| old.moved(step.map(i16::from))),
            ServerPacket::Look { id, look } => self.move_other(id, |old| Pose { look, ..old }),
            ServerPacket::StepAndLook { id, step, look } => {
                self.move_other(id, |old| Pose { look, ..old.moved(step.map(i16::from)) });
            }
            _ => {}
        }
        Ok(packet)
    }

    fn move_other(&mut self, id: PlayerId, change: impl FnOnce(Pose) -> Pose) {
        self.others.entry(id).and_modify(|(_, pose)| *pose = change(*pose));
    }

    /// Changes our own copy at once, and then tells the server. Air removes.
    pub async fn edit(&mut self, cell: Cell, block: Block) -> io::Result<()> {
        self.level.set(cell, block);
        self.wire.send(ClientPacket::Edit { cell, place: block != Block::AIR, block }).await
    }

    pub async fn send_pose(&mut self) -> io::Result<()> {
        self.wire.send(ClientPacket::Position { id: PlayerId::ME, pose: self.pose }).await
    }

    pub async fn say(&mut self, text: String) -> io::Result<()> {
        self.wire.send(ClientPacket::Chat { id: PlayerId::ME, text }).await
    }

    /// Everyone by name, ourselves included. Someone who is shown twice is listed twice.
    pub fn players(&self) -> BTreeMap<String, Pose> {
        let mut players = BTreeMap::from([(self.name.clone(), self.pose)]);
        for (id, (name, pose)) in &self.others {
            let key = if players.contains_key(name) { format!("{name} again, as id {}", id.0) } else { name.clone() };
            players.insert(key, *pose);
        }
        players
    }
}
