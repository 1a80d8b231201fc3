//! The hub and its sessions, on a clock that the test turns.

use std::net::Ipv4Addr;
use std::sync::Arc;

use simul_kit::{Span, Time, random_stream};

use crate::bugs::Planted;
use crate::config::Config;
use crate::history::Action;
use crate::protocol::{ClientMessage, ServerMessage};
use crate::rules::{Colour, CrossBoard, Square};
use crate::server::addresses::Standing;
use crate::server::hub::{Asker, Hub, SessionId};
use crate::server::session::{Ending, Negative, Newcomer, Outgoing};
use crate::server::state::State;
use crate::testing::{normal, square};

struct Room {
    hub: Hub,
    now: Time,
}

impl Room {
    fn new(config: Config) -> Self {
        Self {
            hub: Hub::new(State::fresh(), Arc::new(config), Planted::default(), random_stream(1, "")),
            now: Time::ZERO,
        }
    }

    fn at(&mut self, millis: u64) -> &mut Self {
        self.now = Time::from_millis(millis);
        self
    }

    fn enter(
        &mut self,
        colour: Option<Colour>,
        position: Option<Square>,
        standing: Standing,
    ) -> (SessionId, Colour, Square) {
        let address = std::net::IpAddr::from(Ipv4Addr::LOCALHOST).into();
        let id = self.hub.join(Newcomer { address, standing, colour, position, bell: Arc::default() }, self.now);
        match self.hub.poll(id, self.now).0[..] {
            [Outgoing::Snapshot(Negative { greeting: Some(colour), centre, .. })] => (id, colour, centre),
            ref other => panic!("{other:?}"),
        }
    }

    fn join(&mut self, x: i32, y: i32) -> SessionId {
        self.enter(Some(Colour::White), Some(square(x, y)), Standing::Normal).0
    }

    fn act(&mut self, action: Action, asker: Asker) {
        self.publish(action, asker);
        self.hub.spread(self.now);
    }

    /// One action of a commit.
    fn publish(&mut self, action: Action, asker: Asker) {
        let change = self.hub.state.draft(CrossBoard::Relaxed).attempt(action);
        match (change, asker) {
            (Some(change), _) => self.hub.publish(&change, asker, self.now),
            (None, asker) => asker.into_iter().for_each(|(id, token)| self.hub.reject(id, token)),
        }
    }

    /// Somebody else pushes the white pawn of a column in the top row of boards.
    fn push(&mut self, x: i32) {
        self.act(Action::Move(Colour::White, normal(&self.hub.state.board, (x, 6), (x, 5))), None);
    }

    fn send(&mut self, id: SessionId, message: ClientMessage) -> Result<(), Ending> {
        let queued = self.hub.handle_message(id, Some(message), self.now)?;
        queued.into_iter().for_each(|(action, token)| self.act(action, Some((id, token))));
        Ok(())
    }

    fn pan(&mut self, id: SessionId, x: i32) -> String {
        self.send(id, ClientMessage::Subscribe(square(x, 4))).unwrap();
        self.heard(id)
    }

    fn heard(&mut self, id: SessionId) -> String {
        let tell = |outgoing| match outgoing {
            Outgoing::Snapshot(snapshot) => format!("snapshot:{}", snapshot.centre.x()),
            Outgoing::Batch(parcel) => format!("batch:{}", parcel.batch().moves.len()),
            Outgoing::Message(ServerMessage::Accepted { .. }) => "yes".into(),
            Outgoing::Message(ServerMessage::Rejected { .. }) => "no".into(),
            Outgoing::Message(ServerMessage::Adoption(pieces)) => format!("adoption:{}", pieces.len()),
            other => format!("{other:?}"),
        };
        self.hub.poll(id, self.now).0.into_iter().map(tell).collect::<Vec<String>>().join(" ")
    }

    fn ten_moves(&mut self, standing: Standing) -> String {
        let id = self.enter(Some(Colour::White), Some(square(4, 4)), standing).0;
        let sent =
            (0..10).map(|x| self.send(id, ClientMessage::Move(1, normal(&State::fresh().board, (x, 6), (x, 5)))));
        let taken = sent.filter(Result::is_ok).count();
        format!("{taken}: {}", self.heard(id))
    }
}

#[test]
fn colours_balance_before_they_follow_preference() {
    let mut room = Room::new(Config::default());
    let colours: Vec<_> = (0..40).map(|_| room.enter(Some(Colour::White), None, Standing::Normal).1).collect();
    assert_eq!(colours[..2], [Colour::White, Colour::Black]);
    assert_eq!(colours.iter().filter(|colour| **colour == Colour::White).count(), 22);
}

#[test]
fn a_newcomer_starts_by_an_active_player_or_a_loss_or_anywhere() {
    let mut room = Room::new(Config { balance_colours: false, ..Config::default() });
    let start = |room: &mut Room, colour| {
        let (id, _, position) = room.enter(Some(colour), None, Standing::Normal);
        room.hub.leave(id);
        (position.x(), position.y())
    };
    room.join(100, 7990);
    assert!((0..20).all(|_| matches!(start(&mut room, Colour::White), (96 | 104, 7986 | 7990))));
    room.at(15_001);
    for (from, to) in [((1, 7), (2, 5)), ((2, 5), (3, 3)), ((3, 3), (4, 1))] {
        room.act(Action::Move(Colour::White, normal(&room.hub.state.board, from, to)), None);
    }
    assert_eq!(start(&mut room, Colour::Black), (4, 1));
    assert!((0..20).all(|_| matches!(start(&mut room, Colour::White), (500..7500, 500..7500))));
}

#[test]
fn every_move_is_answered_unless_the_original_is_imitated() {
    assert_eq!(Room::new(Config::default()).ten_moves(Standing::Normal), "10: yes yes yes yes no no no no no no");
    assert_eq!(Room::new(Config::default()).ten_moves(Standing::Soft), "7: yes yes yes no no no no");
    assert_eq!(
        Room::new(Config { limited: false, ..Config::default() }).ten_moves(Standing::Soft).matches("yes").count(),
        10
    );
    let mut config = Config::default();
    config.imitate.silence = true;
    assert_eq!(Room::new(config).ten_moves(Standing::Normal), "10: yes yes yes yes no no no");
}

#[test]
fn the_sixteenth_message_in_a_second_ends_the_connection() {
    let mut room = Room::new(Config::default());
    let id = room.join(4, 4);
    assert!((0..15).all(|_| room.send(id, ClientMessage::Ping).is_ok()));
    assert_eq!(room.send(id, ClientMessage::Ping), Err(Ending::Flooding));
}

#[test]
fn batches_leave_on_the_beat_or_when_full() {
    let mut room = Room::new(Config { batch_interval: Span::millis(200), ..Config::default() });
    let id = room.at(50).join(47, 47);
    room.at(500).push(0);
    room.push(1);
    assert_eq!(room.hub.poll(id, room.now), (vec![], Time::from_millis(650)));
    assert_eq!(room.at(650).heard(id), "batch:2");
    for (from, to) in [((6, 7), (5, 5)), ((5, 5), (6, 7))].into_iter().cycle().take(401) {
        room.act(Action::Move(Colour::White, normal(&room.hub.state.board, from, to)), None);
    }
    assert_eq!([room.heard(id), room.at(850).heard(id)], ["batch:400", "batch:1"]);
}

#[test]
fn a_commit_across_zones_is_heard_in_order_and_the_same_moves_share_a_parcel() {
    let mut room = Room::new(Config::default());
    // Three knights hop in two zones. The last two sessions each miss a different one.
    let sessions = [30, 40, 4, 60].map(|x| room.join(x, 4));
    for (from, to) in [(7, 5), (5, 7)].into_iter().cycle().take(200) {
        for x in [1, 57, 33] {
            let file = |y| x + i32::from(y == 5);
            let request = normal(&room.hub.state.board, (file(from), from), (file(to), to));
            room.publish(Action::Move(Colour::White, request), None);
        }
    }
    room.hub.spread(room.now);
    let parcels = sessions.map(|id| match &room.hub.poll(id, room.now).0[..] {
        [Outgoing::Batch(parcel)] => parcel.clone(),
        other => panic!("{other:?}"),
    });
    assert!(Arc::ptr_eq(&parcels[0], &parcels[1]));
    for (parcel, missed) in parcels[1..].iter().zip([None, Some(0), Some(2)]) {
        let heard = (2..602).filter(|seq| Some(seq % 3) != missed);
        assert!(parcel.batch().moves.iter().map(|moved| moved.seq).eq(heard), "{missed:?}");
    }
}

#[test]
fn moves_are_heard_within_49_of_the_position_or_of_the_last_snapshot() {
    let mut room = Room::new(Config::default());
    let id = room.join(100, 4);
    [50, 51, 149, 150].into_iter().for_each(|x| room.push(x));
    assert_eq!(room.at(225).heard(id), "batch:2");
    assert_eq!(room.pan(id, 112), "");
    [53, 161, 162].into_iter().for_each(|x| room.push(x));
    assert_eq!(room.at(450).heard(id), "batch:2");
    assert_eq!(room.pan(id, 400), "snapshot:400");
    [100, 400].into_iter().for_each(|x| room.push(x));
    assert_eq!(room.at(675).heard(id), "batch:1");
}

#[test]
fn nothing_overtakes_a_batch_but_a_verdict() {
    let mut room = Room::new(Config::default());
    let id = room.join(4, 4);
    room.push(0);
    assert_eq!(room.pan(id, 17), "batch:1 snapshot:17");
    room.publish(Action::Move(Colour::White, normal(&room.hub.state.board, (1, 6), (1, 5))), None);
    room.act(Action::Adopt(square(0, 0), Some(Colour::White)), None);
    room.act(Action::Adopt(square(400, 0), None), None);
    assert_eq!(room.heard(id), "batch:1 adoption:16");
}

#[test]
fn snapshots_over_the_limit_are_delayed_and_merged() {
    let mut room = Room::new(Config::default());
    let id = room.join(4, 4);
    let heard: Vec<_> = (1..=8).map(|n| room.pan(id, n * 100)).collect();
    assert_eq!(heard[5..], ["snapshot:600", "", ""]);
    assert_eq!(room.at(334).heard(id), "snapshot:800");
}

#[test]
fn heartbeats_periodic_snapshots_and_the_idle_timeout_keep_time() {
    let mut room = Room::new(Config::default());
    let id = room.join(4, 4);
    let mut heard = Vec::new();
    for second in 1..=160 {
        room.at(second * 1000);
        if second <= 130 {
            room.hub.handle_pong(id, room.now);
        }
        let now = if second == 122 { room.pan(id, 50) } else { room.heard(id) };
        heard.extend((!now.is_empty() && (second <= 20 || now != "Heartbeat")).then(|| format!("{second} {now}")));
    }
    assert_eq!(heard, ["10 Heartbeat", "20 Heartbeat", "63 snapshot:4", "122 snapshot:50", "160 Heartbeat End(Idle)"]);
}
