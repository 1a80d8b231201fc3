//! The sockets on this node, and one copy of the log of each game that they watch.
//!
//! A socket reads the log at its own pace, so a slow one costs nothing and holds nobody up. Players are woken at once.
//! Spectators are woken by a task of their own, a few at a time.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::ws::Utf8Bytes;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use simul_kit::Time;
use tokio::sync::mpsc;

use crate::protocol::{GameId, PlayerId, Seq};
use crate::rules::clock::millis;
use crate::server::wire::{Audience, Interest, Presence};

const MOST_GALLERY_CALLS: usize = 4096;
const WOKEN_AT_ONCE: usize = 64;
/// A socket that has been silent for longer may be dead, and its round trip that of a network the player has left.
const RTT_GOOD_FOR_MS: u32 = 5000;

/// Tells a socket to look at its game's log, and perhaps to send a notice. A socket that has too many loses them.
pub type Nudge = Option<Utf8Bytes>;

/// One socket, as the hub knows it.
#[derive(Clone)]
pub struct Member {
    pub id: u64,
    pub player: Option<PlayerId>,
    pub nudges: mpsc::Sender<Nudge>,
}

/// What is known of the connection behind a socket.
#[derive(Clone, Copy)]
pub struct Pulse {
    pub heard_at: Time,
    pub rtt_ms: Option<u32>,
}

#[derive(Default)]
struct Feed {
    log: Vec<Utf8Bytes>,
    ended: bool,
    players: Vec<(Member, Pulse)>,
    spectators: BTreeMap<u64, mpsc::Sender<Nudge>>,
}

impl Feed {
    fn interest(&self, game: GameId, now: Time, leaving: Option<&Member>) -> Option<Interest> {
        let present = self.players.iter().filter_map(|(member, pulse)| {
            let silent_ms = millis(now - pulse.heard_at);
            let rtt_ms = pulse.rtt_ms.filter(|_| silent_ms < RTT_GOOD_FOR_MS);
            let stays = leaving.is_none_or(|leaving| leaving.id != member.id);
            Some(Presence { player: member.player?, silent_ms, stays, rtt_ms })
        });
        (!self.ended).then(|| Interest { game, have: self.log.len() as Seq, present: present.collect() })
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

    /// Adds a socket.
    pub fn enter(&self, player: Option<PlayerId>, nudges: mpsc::Sender<Nudge>) -> Member {
        let mut state = self.state.lock();
        state.next_id += 1;
        state.sockets += 1;
        let member = Member { id: state.next_id, player, nudges };
        if let Some(player) = player {
            state.by_player.entry(player).or_default().push(member.clone());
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

    /// Puts a socket on a game; with a pulse, as one of its players. Says whether the owner must be told.
    pub fn watch(&self, game: GameId, member: &Member, pulse: Option<Pulse>) -> bool {
        let mut state = self.state.lock();
        let feed = state.feeds.entry(game).or_default();
        let first = feed.players.is_empty() && feed.spectators.is_empty();
        match pulse {
            Some(pulse) => feed.players.push((member.clone(), pulse)),
            None => _ = feed.spectators.insert(member.id, member.nudges.clone()),
        }
        first || pulse.is_some()
    }

    /// Takes a socket off a game, and gives the last report that has it.
    pub fn unwatch(&self, game: GameId, member: &Member, now: Time) -> Option<Interest> {
        let mut state = self.state.lock();
        let feed = state.feeds.get_mut(&game)?;
        let parting = feed.interest(game, now, Some(member));
        feed.players.retain(|(other, _)| other.id != member.id);
        feed.spectators.remove(&member.id);
        if feed.players.is_empty() && feed.spectators.is_empty() {
            state.feeds.remove(&game);
        }
        parting
    }

    /// Updates what is known of a player's socket.
    pub fn feel(&self, game: GameId, member: &Member, pulse: Pulse) {
        let mut state = self.state.lock();
        let players = state.feeds.get_mut(&game).into_iter().flat_map(|feed| &mut feed.players);
        players.filter(|(other, _)| other.id == member.id).for_each(|(_, known)| *known = pulse);
    }

    /// The event that follows `after`, if it has come.
    pub fn event_after(&self, game: GameId, after: Seq) -> Option<Utf8Bytes> {
        self.state.lock().feeds.get(&game)?.log.get(after as usize).cloned()
    }

    /// Adds events to a game's log and wakes its sockets. False if they would leave a gap.
    pub fn extend(&self, game: GameId, after: Seq, frames: Vec<String>, ends: bool) -> bool {
        let mut state = self.state.lock();
        let Some(feed) = state.feeds.get_mut(&game) else { return true };
        let Some(known) = feed.log.len().checked_sub(after as usize) else { return false };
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
                members.for_each(|member| _ = member.nudges.try_send(nudge.clone()));
            }
            Audience::Watchers(game, except) => {
                state.feeds.get(&game).into_iter().for_each(|feed| self.wake(game, feed, &nudge, except));
            }
        }
    }

    fn wake(&self, game: GameId, feed: &Feed, nudge: &Nudge, except: Option<PlayerId>) {
        for (member, _) in feed.players.iter().filter(|(member, _)| member.player != except) {
            _ = member.nudges.try_send(nudge.clone());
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
                some.inspect(|(_, nudges)| _ = nudges.try_send(nudge.clone())).fold(None, |_, (&id, _)| Some(id))
            });
            let Some(last) = last else { break };
            from = last + 1;
            tokio::task::yield_now().await;
        }
    }
}
