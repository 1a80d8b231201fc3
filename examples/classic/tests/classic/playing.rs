//! The rules, on real sockets.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::Value;

use crate::BINARY;
use crate::raw::*;

#[test]
fn the_bots_agree_on_a_real_server() {
    let (server, out) = (Server::start(), tempfile::TempDir::new().unwrap());
    let target = format!("tcp://{}", server.address);
    let arguments = ["swarm", "run", "classic-smoke", "--duration", "5s", "--target", &target, "--out"];
    let ended = Command::new(BINARY).args(arguments).arg(out.path()).output().unwrap();
    let printed = String::from_utf8([ended.stdout, ended.stderr].concat()).unwrap();
    let result: Value =
        serde_json::from_slice(&std::fs::read(out.path().join("result.json")).expect(&printed)).unwrap();
    for check in ["classic-blocks", "classic-players", "classic-ids"] {
        assert_eq!(result["checks"][check]["verdict"], "pass", "{printed}");
    }
    // A busy machine may hold the bots up, which says nothing of the server.
    let reasons = result["reasons"].as_array().unwrap();
    assert!(reasons.iter().all(|reason| reason["cause"] == "generator lag"), "{printed}");
}

#[test]
fn a_breach_fills_its_own_basin_and_nothing_above_or_beyond() {
    let server = Server::start();
    let mut digger = server.join("digger");
    assert_eq!(digger.send(&remove([4, 31, 16])).next(SET_BLOCK), set_block([4, 31, 16], 0));
    let basin = (1..8).flat_map(|x| (17..24).flat_map(move |z| [[x, 30, z], [x, 31, z]]));
    let expected: BTreeSet<_> = basin.chain([[4, 31, 16]]).map(|cell| set_block(cell, 8)).collect();
    assert_eq!(BTreeSet::from_iter(expected.iter().map(|_| digger.next(SET_BLOCK))), expected);
    // Any more water would come before the water that closes this hole.
    assert_eq!(digger.send(&remove([20, 31, 14])).next(SET_BLOCK), set_block([20, 31, 14], 0));
    assert_eq!(digger.next(SET_BLOCK), set_block([20, 31, 14], 8));
}

#[test]
fn a_whisper_reaches_one_player_and_commands_answer_their_sender() {
    let server = Server::start();
    let [mut ann, mut bob, mut eve] = ["ann", "Bob", "eve"].map(|name| server.join(name));
    assert_eq!(bob.send(&chat("/ping")).line(), "Pong");
    ann.send(&chat("/Whisper  bOB  the key is under the dam"));
    assert_eq!(bob.line(), "ann whispers: the key is under the dam");
    for (command, answer) in [
        ("/whisper zoe hello", "zoe is not here"),
        ("/whereami", "You are at 16 32 16"),
        ("/teleport 1 64 1", "1 64 1 is off the map"),
        ("/teleport 1 2", "Try /ping"),
        ("/teleport 1 2 99999", "Try /ping"),
        ("/whisper bob", "Try /ping"),
        ("/", "Try /ping"),
        ("hello", "ann: hello"),
    ] {
        assert!(ann.send(&chat(command)).line().starts_with(answer), "{command}");
    }
    assert_eq!(eve.line(), "ann: hello");
}

#[test]
fn each_move_takes_the_shortest_packet_that_holds_it() {
    let server = Server::start();
    let [mut walker, mut watcher] = ["walker", "watcher"].map(|name| server.join(name));
    let absolute = |place, look: [u8; 2]| [vec![0], triple(place), look.into()].concat();
    walker.send(&chat("/teleport 1 2 3"));
    assert_eq!(walker.next(TELEPORT)[1..7], triple([48, 115 - 22, 112]));
    assert_eq!(watcher.next(TELEPORT), absolute([48, 115, 112], [0, 0]));
    for (place, look, id, body) in [
        ([175, 115, -16], [0, 0], 0x0A, vec![0, 127, 0, 128]),
        ([175, 115, -16], [1, 2], 0x0B, vec![0, 1, 2]),
        ([175, 116, -16], [3, 4], 0x09, vec![0, 0, 1, 0, 3, 4]),
        ([303, 116, -16], [3, 4], TELEPORT, absolute([303, 116, -16], [3, 4])),
        ([i16::MAX; 3], [3, 4], TELEPORT, absolute([i16::MAX; 3], [3, 4])),
        ([i16::MIN; 3], [3, 4], TELEPORT, absolute([i16::MIN; 3], [3, 4])),
    ] {
        walker.send(&position(place, look));
        assert_eq!(watcher.next(id), body);
    }
    assert!(walker.send(&chat("/whereami")).line().starts_with("You are at -1024 "));
}

#[test]
fn a_name_that_logs_in_again_takes_over_where_it_stood() {
    let server = Server::start();
    let [mut first, mut watcher] = ["ann", "watcher"].map(|name| server.join(name));
    first.send(&position([40, 2000, 60], [0, 0]));
    watcher.next(TELEPORT);
    let mut second = server.join("ANN");
    assert_eq!(first.kick(), "You have logged in elsewhere");
    drop(first);
    assert_eq!(watcher.next(DESPAWN), [0]);
    let spawn = watcher.next(SPAWN);
    assert_eq!((spawn[0], trimmed(&spawn[1..65]), &spawn[65..71]), (0, "ANN".into(), &triple([40, 2000, 60])[..]));
    assert_eq!(second.send(&chat("still here")).line(), "ANN: still here");
}

#[test]
fn a_signal_stops_the_server_after_it_has_told_the_players() {
    let mut server = Server::start();
    let mut player = server.join("ann");
    let terminate = format!("kill -TERM {}", server.process.id());
    assert!(Command::new("sh").args(["-c", &terminate]).status().unwrap().success());
    assert_eq!(player.kick(), "The server is stopping");
    assert_eq!(server.process.wait().unwrap().code(), Some(0));
}
