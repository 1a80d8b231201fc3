//! `simul-server` and the world's files: kills, backups and damage.
#![expect(clippy::disallowed_types, reason = "the tests are outside the simulation")]

use std::fs;
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use simul_web::tungstenite::{self, Message, WebSocket};
use simul_world::internals::{ClientMessage, Move, MoveKind, Piece, ServerMessage, Square, decompress};
use tempfile::TempDir;

use crate::common::RealServer;

/// A data folder, and the settings that its server starts with.
struct Site(TempDir);

impl Site {
    fn new(settings: &str) -> Site {
        let site = Site(TempDir::new().unwrap());
        fs::write(site.0.path().join("settings.toml"), settings).unwrap();
        site
    }

    fn command(&self) -> std::process::Command {
        let mut command = RealServer::command("127.0.0.1:0", self.0.path());
        command.args(["--no-limits", "--world-settings"]).arg(self.0.path().join("settings.toml"));
        command
    }

    fn start(&self) -> RealServer {
        RealServer::spawn(&mut self.command())
    }

    /// What a server that does not start says.
    fn refusal(&self) -> String {
        let ended = self.command().output().unwrap();
        assert_eq!((ended.status.code(), ended.stdout.len()), (Some(2), 0));
        String::from_utf8(ended.stderr).unwrap()
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.path().join("world").join(name)
    }

    /// Starts a server, pushes some pawns one at a time, and sends the signal.
    fn play(&self, pawns: std::ops::Range<u32>, signal: &str) {
        let mut server = self.start();
        let mut player = Player::join(&server, 0);
        for pawn in pawns {
            player.send(pawn);
            player.next_accepted().unwrap();
        }
        server.signal(signal);
        server.process.wait().unwrap();
    }
}

/// The pawns are numbered along rows of 88, and one snapshot shows them all. Each `field` has its own.
const PAWNS: u32 = 11 * 88;

fn push(field: u32, pawn: u32) -> Move {
    let (x, y) = (field * 96 + pawn % 88, pawn / 88 * 8 + 6);
    let (from, to) = (Square::new(x, y).unwrap(), Square::new(x, y - 1).unwrap());
    Move { piece: Piece::starting_on(from).unwrap().id, from, to, kind: MoveKind::Normal }
}

struct Player {
    socket: WebSocket<TcpStream>,
    field: u32,
    /// When it joined.
    seq: u64,
    pushed: Vec<u32>,
}

impl Player {
    fn join(server: &RealServer, field: u32) -> Player {
        let stream = TcpStream::connect(&server.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let url = format!("ws://{}/ws?x={}&y=47&colorPref=white", server.address, field * 96 + 47);
        let mut player = Player { socket: tungstenite::client(url, stream).unwrap().0, field, seq: 0, pushed: vec![] };
        let Some(ServerMessage::InitialState { snapshot, .. }) = player.next() else { panic!("no initial state") };
        player.seq = snapshot.seq;
        player.pushed = (0..PAWNS).filter(|pawn| snapshot.layout.at(push(field, *pawn).to).is_some()).collect();
        player
    }

    fn send(&mut self, pawn: u32) {
        let frame = ClientMessage::Move(pawn, push(self.field, pawn)).encode();
        self.socket.send(Message::binary(frame)).unwrap();
    }

    fn next(&mut self) -> Option<ServerMessage> {
        loop {
            if let Message::Binary(frame) = self.socket.read().ok()? {
                return Some(ServerMessage::decode(&decompress(&frame).unwrap()).unwrap());
            }
        }
    }

    /// The pawn and the seq of the next acceptance, until the connection ends.
    fn next_accepted(&mut self) -> Option<(u32, u64)> {
        loop {
            match self.next()? {
                ServerMessage::Accepted { token, seq, .. } => return Some((token, seq)),
                ServerMessage::Rejected { token } => panic!("the push of pawn {token} was rejected"),
                _ => {}
            }
        }
    }
}

#[test]
fn sigkill_among_moves_and_checkpoints_loses_nothing_that_was_accepted() {
    const IN_FLIGHT: u32 = 16;
    let site = Site::new("checkpoint_interval = '100ms'\nbalance_colours = false");
    let mut server = site.start();
    let mut seq = 1;
    for field in 0..8 {
        let mut player = Player::join(&server, field);
        (0..IN_FLIGHT).for_each(|pawn| player.send(pawn));
        let mut accepted = Vec::new();
        for pawn in IN_FLIGHT..IN_FLIGHT + 100 * (field + 1) {
            accepted.push(player.next_accepted().unwrap());
            player.send(pawn);
            // Lets checkpoints fall among the moves.
            std::thread::sleep(Duration::from_micros(300));
        }
        drop(server);
        accepted.extend(std::iter::from_fn(|| player.next_accepted()));
        assert!(accepted.iter().copied().eq((0..).zip(seq + 1..).take(accepted.len())));

        server = site.start();
        let after = Player::join(&server, field);
        assert!(after.pushed.len() >= accepted.len() && after.pushed.iter().copied().eq(0..after.pushed.len() as u32));
        seq += after.pushed.len() as u64;
        assert_eq!(after.seq, seq);
    }
    let names: Vec<_> = fs::read_dir(site.file("")).unwrap().map(|it| it.unwrap().file_name()).collect();
    assert!(names.iter().any(|name| name.to_string_lossy().starts_with("checkpoint-")), "{names:?}");
}

#[test]
fn a_backup_brings_back_the_world_as_it_was() {
    let site = Site::new("\u{feff}backups = 2\r\n");
    (0..4).for_each(|run| site.play(run * 2..run * 2 + 2, "TERM"));
    let kept = (1..=4).map(|number| site.file(&format!("checkpoint-{number:08}")).exists());
    assert!(kept.eq([false, true, true, true]));

    let restored = Site::new("");
    fs::create_dir(restored.file("")).unwrap();
    fs::copy(site.file("checkpoint-00000002"), restored.file("restore")).unwrap();
    restored.play(9..10, "KILL");
    let server = restored.start();
    let player = Player::join(&server, 0);
    assert_eq!((player.seq, player.pushed), (6, vec![0, 1, 2, 3, 9]));
}

fn flip(path: &Path, offset: usize) -> Vec<u8> {
    let mut bytes = fs::read(path).unwrap();
    bytes[offset] ^= 1;
    fs::write(path, &bytes).unwrap();
    bytes
}

#[test]
fn damage_is_reported_and_nothing_is_served_or_changed() {
    let site = Site::new("");
    site.play(0..2, "TERM");
    site.play(2..5, "KILL");
    for name in ["checkpoint-00000001", "log-00000001"] {
        let damaged = flip(&site.file(name), 44);
        let refusal = site.refusal();
        assert!(refusal.contains(&format!("world/{name}: damaged")), "{refusal}");
        assert_eq!(fs::read(site.file(name)).unwrap(), damaged);
        flip(&site.file(name), 44);
    }
    assert_eq!(Player::join(&site.start(), 0).pushed, [0, 1, 2, 3, 4]);
}

#[test]
fn a_wrong_setting_is_named() {
    for (settings, expected) in [("batch_intervl = '1s'", "batch_intervl"), ("batch_interval = '9s'", "at most")] {
        let refusal = Site::new(settings).refusal();
        assert!(refusal.contains(expected), "{refusal}");
    }
}
