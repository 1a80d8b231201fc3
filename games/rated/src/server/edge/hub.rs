//! The sockets on this node, and one copy of the log of each game that they watch.
//!
//! A socket reads the log at its own pace, so a slow one costs nothing and holds nobody up. Players are woken at once.
//! Spectators are woken by a task of their own, a few at a time.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use simul_kit::{Holding, Queue, Time};
use simul_web::tungstenite::Utf8Bytes;
use tokio::sync::mpsc;

use crate::protocol::{GameId, PlayerId, Seq};
use crate::rules::clock::millis;
use crate::server::wire::{Audience, Interest, Presence};

const MOST_GALLERY_CALLS: usize = 4096;
const WOKEN_AT_ONCE: usize = 64;
/// Events that stay in a log after every socket has had them, for one whose catch-up is on its way.
const KEPT_FOR_NEWCOMERS: Seq = 2;
/// A socket that has been silent for longer may be dead, and its round trip that of a network the player has left.
const RTT_GOOD_FOR_MS: u32 = 5000;

/// Tells a socket to look at its game's log, and perhaps to send a notice. A socket that has too many loses them.
pub type Nudge = Option<Utf8Bytes>;

/// One socket, as the hub knows it.
#[derive(Clone)]
pub struct Member {
    pub id: u64,
    pub player: Option<PlayerId>,
    pub nudges: Queue<Nudge>,
}

/// What is known of the connection behind a socket.
#[derive(Clone, Copy)]
pub struct Pulse {
    pub heard_at: Time,
    pub rtt_ms: Option<u32>,
}

/// A player's socket on a game.
struct Seat {
    member: Member,
    pulse: Pulse,
    /// The last event that it has had.
    seq: Seq,
}

#[derive(Default)]
struct Feed {
    /// How many events came before `log`.
    forgotten: Seq,
    log: VecDeque<Utf8Bytes>,
    ended: bool,
    players: Vec<Seat>,
    spectators: BTreeMap<u64, Queue<Nudge>>,
}

impl Feed {
    fn last(&self) -> Seq {
        self.forgotten + self.log.len() as Seq
    }

    fn seat(&mut self, member: &Member) -> Option<&mut Seat> {
        self.players.iter_mut().find(|seat| seat.member.id == member.id)
    }

    /// Spectators may be many, so nobody notes how far they have read, and their game keeps its log.
    fn forget_what_is_read(&mut self) {
        let Some(read) = self.players.iter().map(|seat| seat.seq).min() else { return };
        while self.spectators.is_empty() && self.forgotten + KEPT_FOR_NEWCOMERS < read && self.log.pop_front().is_some()
        {
            self.forgotten += 1;
        }
    }

    fn interest(&self, game: GameId, now: Time, leaving: Option<&Member>) -> Option<Interest> {
        let present = self.players.iter().filter_map(|Seat { member, pulse, .. }| {
            let silent_ms = millis(now - pulse.heard_at);
            let rtt_ms = pulse.rtt_ms.filter(|_| silent_ms < RTT_GOOD_FOR_MS);
            let stays = leaving.is_none_or(|leaving| leaving.id != member.id);
            Some(Presence { player: member.player?, silent_ms, stays, rtt_ms })
        });
        (!self.ended).then(|| Interest { game, have: self.last(), present: present.collect() })
    }
}

#[derive(Default)]
struct State {
    feeds: FxHashMap<GameId, Feed>,
    by_player: FxHashMap<PlayerId, Vec<Member>>,
    sockets: usize,
    next_id: u64,
}

/// The sockets on this node.
pub struct Hub {
    state: Arc<Mutex<State>>,
    gallery: mpsc::Sender<(GameId, Nudge)>,
}

impl Hub {
    /// A hub, and the task that wakes its spectators.
    pub fn new() -> (Self, impl Future<Output = ()> + Send) {
        let (gallery, calls) = mpsc::channel(MOST_GALLERY_CALLS);
        let state = Arc::<Mutex<State>>::default();
        (Self { state: state.clone(), gallery }, wake_spectators(state, calls))
    }

    /// How many sockets there are, and how many of them are this player's.
    pub fn load(&self, player: Option<PlayerId>) -> (usize, usize) {
        let state = self.state.lock();
        (state.sockets, player.and_then(|player| state.by_player.get(&player)).map_or(0, Vec::len))
    }

    /// All that it keeps for sockets.
    pub fn holdings(&self) -> [Holding; 3] {
        let state = self.state.lock();
        [
            Holding::new("counted sockets", state.sockets),
            Holding::new("players with a socket", state.by_player.len()),
            Holding::new("watched games", state.feeds.len()),
        ]
    }

    /// Adds a socket.
    pub fn enter(&self, player: Option<PlayerId>, nudges: Queue<Nudge>) -> Member {
        let mut state = self.state.lock();
        state.next_id += 1;
        state.sockets += 1;
        let member = Member { id: state.next_id, player, nudges };
        if let Some(player) = player {
            state.by_player.entry(player).or_insert_with(|| Vec::with_capacity(1)).push(member.clone());
        }
        member
    }

    /// Removes a socket that watches nothing.
    pub fn exit(&self, member: &Member) {
        let mut state = self.state.lock();
        state.sockets -= 1;
        if let Some(player) = member.player
            && let Some(members) = state.by_player.get_mut(&player)
        {
            members.retain(|other| other.id != member.id);
            if members.is_empty() {
                state.by_player.remove(&player);
            }
        }
    }

    /// Puts a socket that has the events up to `seq` on a game; with a pulse, as one of its players. Says whether the
    /// owner must be told, or gives nothing if the next event is forgotten.
    pub fn watch(&self, game: GameId, member: &Member, seq: Seq, pulse: Option<Pulse>) -> Option<bool> {
        let mut state = self.state.lock();
        let feed =
            state.feeds.entry(game).or_insert_with(|| Feed { players: Vec::with_capacity(2), ..Feed::default() });
        if seq < feed.forgotten {
            return None;
        }
        let first = feed.players.is_empty() && feed.spectators.is_empty();
        match pulse {
            Some(pulse) => feed.players.push(Seat { member: member.clone(), pulse, seq }),
            None => _ = feed.spectators.insert(member.id, member.nudges.clone()),
        }
        Some(first || pulse.is_some())
    }

    /// Takes a socket off a game, and gives the last report that has it.
    pub fn unwatch(&self, game: GameId, member: &Member, now: Time) -> Option<Interest> {
        let mut state = self.state.lock();
        let feed = state.feeds.get_mut(&game)?;
        let parting = feed.interest(game, now, Some(member));
        feed.players.retain(|seat| seat.member.id != member.id);
        feed.spectators.remove(&member.id);
        if feed.players.is_empty() && feed.spectators.is_empty() {
            state.feeds.remove(&game);
        }
        parting
    }

    /// Updates what is known of a player's socket.
    pub fn feel(&self, game: GameId, member: &Member, pulse: Pulse) {
        if let Some(seat) = self.state.lock().feeds.get_mut(&game).and_then(|feed| feed.seat(member)) {
            seat.pulse = pulse;
        }
    }

    /// The event that follows the last one that a socket has had, if it has come.
    pub fn event_after(&self, game: GameId, member: &Member, after: Seq) -> Option<Utf8Bytes> {
        let mut state = self.state.lock();
        let feed = state.feeds.get_mut(&game)?;
        if let Some(seat) = feed.seat(member) {
            seat.seq = after;
            feed.forget_what_is_read();
        }
        assert!(after >= feed.forgotten, "an event is kept until every socket has had it");
        feed.log.get((after - feed.forgotten) as usize).cloned()
    }

    /// Adds events to a game's log and wakes its sockets. False if they would leave a gap.
    pub fn extend(&self, game: GameId, after: Seq, frames: Vec<String>, ends: bool) -> bool {
        let mut state = self.state.lock();
        let Some(feed) = state.feeds.get_mut(&game) else { return true };
        let Some(known) = feed.last().checked_sub(after).map(|known| known as usize) else { return false };
        if known < frames.len() {
            feed.log.extend(frames.into_iter().skip(known).map(Utf8Bytes::from));
            self.wake(game, feed, &None, None);
        }
        feed.ended |= ends;
        true
    }

    /// Passes a notice to its audience on this node.
    pub fn notify(&self, audience: Audience, frame: Utf8Bytes) {
        let (state, nudge) = (self.state.lock(), Some(frame));
        match audience {
            Audience::Player(player) => {
                let members = state.by_player.get(&player).into_iter().flatten();
                members.for_each(|member| _ = member.nudges.try_push(nudge.clone()));
            }
            Audience::Watchers(game, except) => {
                state.feeds.get(&game).into_iter().for_each(|feed| self.wake(game, feed, &nudge, except));
            }
        }
    }

    fn wake(&self, game: GameId, feed: &Feed, nudge: &Nudge, except: Option<PlayerId>) {
        for Seat { member, .. } in feed.players.iter().filter(|seat| seat.member.player != except) {
            _ = member.nudges.try_push(nudge.clone());
        }
        if !feed.spectators.is_empty() {
            _ = self.gallery.try_send((game, nudge.clone()));
        }
    }

    /// What to ask of one game's owner, while the game is watched and not over.
    pub fn interest(&self, game: GameId, now: Time) -> Option<Interest> {
        self.state.lock().feeds.get(&game)?.interest(game, now, None)
    }

    /// The same for every game.
    pub fn interests(&self, now: Time) -> Vec<Interest> {
        self.state.lock().feeds.iter().filter_map(|(&game, feed)| feed.interest(game, now, None)).collect()
    }
}

async fn wake_spectators(state: Arc<Mutex<State>>, mut calls: mpsc::Receiver<(GameId, Nudge)>) {
    while let Some((game, nudge)) = calls.recv().await {
        let mut from = 0;
        loop {
            let last = state.lock().feeds.get(&game).and_then(|feed| {
                let some = feed.spectators.range(from..).take(WOKEN_AT_ONCE);
                some.inspect(|(_, nudges)| _ = nudges.try_push(nudge.clone())).fold(None, |_, (&id, _)| Some(id))
            });
            let Some(last) = last else { break };
            from = last + 1;
            tokio::task::yield_now().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GAME: GameId = GameId(1);
    const PULSE: Option<Pulse> = Some(Pulse { heard_at: Time::ZERO, rtt_ms: None });

    #[test]
    fn an_event_is_kept_until_every_socket_has_had_it() {
        let (hub, _) = Hub::new();
        let [quick, slow, spectator, late] = [1, 2, 3, 4].map(|id| hub.enter(Some(PlayerId(id)), Queue::new(1)));
        let next =
            |member, after| hub.event_after(GAME, member, after).map(|frame| frame.as_str().parse::<Seq>().unwrap());
        for (member, pulse) in [(&quick, PULSE), (&slow, PULSE), (&spectator, None)] {
            hub.watch(GAME, member, 0, pulse).unwrap();
        }
        assert!(hub.extend(GAME, 0, (1..=40).map(|seq| seq.to_string()).collect(), false));
        assert_eq!([next(&quick, 39), next(&slow, 20), next(&spectator, 0)], [40, 21, 1].map(Some));
        hub.unwatch(GAME, &spectator, Time::ZERO);
        assert_eq!([next(&quick, 40), next(&slow, 20)], [None, Some(21)]);
        assert_eq!([17, 18].map(|seq| hub.watch(GAME, &late, seq, None)), [None, Some(false)]);
        assert_eq!((next(&late, 18), hub.interest(GAME, Time::ZERO).unwrap().have), (Some(19), 40));
    }
}
