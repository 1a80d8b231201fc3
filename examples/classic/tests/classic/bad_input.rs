//! Whatever one client does, it is told why it failed and the others play on.

use std::collections::BTreeSet;
use std::process::Command;

use crate::BINARY;
use crate::raw::*;

#[test]
fn a_client_that_breaks_the_protocol_is_kicked_with_the_reason() {
    let server = Server::start();
    let mut bystander = server.join("bystander");
    for (bytes, reason) in [
        (b"GET / HTTP/1.1\r\n\r\n".into(), "Unknown packet 0x47"),
        (chat("hello"), "Log in first"),
        (login(6, "old"), "This server speaks protocol 7"),
        (login(7, ""), "A name is"),
        (login(7, "seventeen_letters"), "A name is"),
        (login(7, "two words"), "A name is"),
        (login(7, "&cred"), "A name is"),
        (login(7, "Zoë"), "A name is"),
        (login(7, b"Zo\x89"), "A name is"),
        ([login(7, "twice"), login(7, "twice")].concat(), "You are already logged in"),
        ([login(7, "noise"), vec![0xFF; 10_000]].concat(), "Unknown packet 0xff"),
    ] {
        let given = server.connect().send(&bytes).kick();
        assert!(given.starts_with(reason), "{given}, not {reason}");
    }
    server.connect().send(&login(7, "half")[..50]);
    assert_eq!(bystander.send(&chat("/ping")).line(), "Pong");
}

#[test]
fn packets_may_come_a_byte_at_a_time_or_many_at_once() {
    let server = Server::start();
    let mut client = server.connect();
    login(7, b"nul\0\0").chunks(1).for_each(|byte| _ = client.send(byte));
    client.send(&Vec::from_iter((0..100).flat_map(|number| chat(number.to_string()))));
    (0..100).for_each(|number| assert_eq!(client.line(), format!("nul: {number}")));
}

#[test]
fn chat_stays_printable_and_a_long_line_loses_nothing() {
    let server = Server::start();
    let mut ann = server.join("ann");
    assert_eq!(ann.send(&chat("")).send(&chat(b"caf\x82\n\0\x7f \xc3\xa9")).line(), "ann: caf???? ??");
    let full = "x".repeat(58) + "&c1234";
    assert_eq!([ann.send(&chat(&full)).line(), ann.line()], [format!("ann: {}", &full[..58]), "> &c1234".into()]);
}

#[test]
fn a_forbidden_edit_is_undone_and_one_off_the_map_is_ignored() {
    let server = Server::start();
    let [mut ann, mut bob] = ["ann", "bob"].map(|name| server.join(name));
    for cell in [[-1, 32, 0], [32, 32, 0], [0, 64, 0], [0, -1, 0], [0, 32, 32], [i16::MAX; 3], [i16::MIN; 3]] {
        ann.send(&place(cell, 1)).send(&remove(cell));
    }
    assert_eq!(ann.send(&remove([0, 0, 0])).next(SET_BLOCK), set_block([0, 0, 0], 7));
    for block in [7, 8, 9, 10, 11, 50, 255] {
        assert_eq!(ann.send(&place([0, 31, 0], block)).next(SET_BLOCK), set_block([0, 31, 0], 2));
    }
    ann.send(&place([31, 63, 31], 49));
    assert_eq!(bob.next(SET_BLOCK), set_block([31, 63, 31], 49));
}

#[test]
fn a_full_server_refuses_and_every_kind_of_ending_frees_an_id() {
    let server = Server::start();
    let mut watcher = server.join("watcher");
    let mut players = Vec::from_iter((1..127).map(|number| server.join(&format!("p{number}"))));
    let mut downloading = server.connect();
    downloading.send(&login(7, "downloading")).next(0x00);
    assert_eq!(BTreeSet::from_iter((1..128).map(|_| watcher.next(SPAWN)[0])), BTreeSet::from_iter(1..128));
    assert_eq!(server.connect().send(&login(7, "late")).kick(), "The server is full");

    drop((downloading, players.pop()));
    players[0].send(&[0xFF]).kick();
    let freed = BTreeSet::from([1, 126, 127]);
    assert_eq!(BTreeSet::from([(); 3].map(|()| watcher.next(DESPAWN)[0])), freed);
    let _newcomers = ["a", "b", "c"].map(|name| server.join(name));
    assert_eq!(BTreeSet::from([(); 3].map(|()| watcher.next(SPAWN)[0])), freed);
}

#[test]
fn connections_that_never_log_in_are_limited_and_sent_away() {
    let server = Server::start();
    let mut player = server.join("player");
    let mut idle = Vec::from_iter((1..512).map(|_| server.connect()));
    assert_eq!(server.connect().packet(), None);
    assert_eq!(player.send(&chat("/ping")).line(), "Pong");
    assert_eq!(idle[0].kick(), "Too slow to log in");
}

/// The talkers' whispers must first fill the kernel's buffers, which hold some megabytes.
#[test]
fn a_player_who_stops_reading_is_dropped_and_holds_up_nobody() {
    let server = Server::start();
    let [mut watcher, _deaf] = ["watcher", "deaf"].map(|name| server.join(name));
    let whispers = chat(format!("/whisper deaf {}", "x".repeat(50))).repeat(1000);
    let mut talkers = Vec::from_iter((0..100).map(|number| server.join(&format!("talker{number}"))));
    talkers.iter_mut().for_each(|talker| _ = talker.send(&whispers));
    assert_eq!(watcher.next(DESPAWN), [1]);
    assert_eq!(watcher.send(&chat("/whisper deaf hello")).line(), "deaf is not here");
}

#[test]
fn a_bad_flag_or_setting_exits_2_and_is_named() {
    let server = Server::start();
    for (arguments, named) in [
        (&["serve", "--listen", "127.0.0.1"][..], "cannot listen on 127.0.0.1"),
        (&["serve", "--listen", &server.address], "in use"),
        (&["serve", "--side", "513"], "--side"),
        (&["check", "classic-smoke", "--set", "classic.side=31"], "from 32 to 512"),
        (&["check", "classic-smoke", "--set", "bots.0.every=0ms"], "at least"),
    ] {
        let ended = Command::new(BINARY).args(arguments).output().unwrap();
        let printed = String::from_utf8(ended.stderr).unwrap();
        assert!(ended.status.code() == Some(2) && printed.contains(named), "{arguments:?}: {printed}");
    }
}
