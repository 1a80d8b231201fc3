//! The events of one game that could explain a violation, kept small and turned into steps only for one.
//!
//! The latest are not enough: an outage fills them with retries, and its cause lies before. So retries are folded, and what
//! changed the game's owner outlasts the rest, as does a write that the store has yet to commit.

use std::collections::VecDeque;
use std::fmt::{self, Display};
use std::sync::Arc;

use simul_kit::{Actor, Entry, Step, Time};

use super::outages::STORE;
use super::words;
use crate::claims::Claim;
use crate::history::{Fact, Play};
use crate::protocol::{Event, GameId, Seq};

const MOST_LATEST: usize = 24;
const MOST_LANDMARKS: usize = 12;

#[derive(Default)]
pub(super) struct Trail {
    /// Those older than the latest that may still be a cause.
    landmarks: VecDeque<Footprint>,
    latest: VecDeque<Footprint>,
    /// Each node that has loaded the game, with the epoch in which it last did.
    owners: Vec<(Actor, u64)>,
    /// The first event after the last change of owner, which the old owner may write too.
    contested: Option<Seq>,
}

struct Footprint {
    at: Time,
    actor: Actor,
    way: Way,
    what: &'static str,
    number: Option<u32>,
    word: [u8; 5],
    /// The node at a message's other end, and when the message arrived there or left it.
    other_end: Option<(Arc<str>, Time)>,
    is_contested: bool,
    /// How many more like it are left out, and when the last of those was.
    repeats: u16,
    repeated_at: Time,
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Deed,
    Sent,
    Received,
    /// A node has become the owner, in this epoch.
    Loaded(u64),
    /// An owner's write of this event to the store, in its epoch.
    Written(Seq, u64),
    /// The store's commit of such a write.
    Committed(Seq, u64),
}

impl Footprint {
    fn is_like(&self, other: &Footprint) -> bool {
        (self.what, self.number, self.word, &self.actor) == (other.what, other.number, other.word, &other.actor)
    }

    fn is_landmark(&self) -> bool {
        let is_pending = matches!(self.way, Way::Written(..)) && self.other_end.is_none();
        is_pending || self.is_contested || matches!(self.way, Way::Loaded(_))
    }

    /// Real sockets do not say which node had a message, nor when.
    fn step(&self, sees_transits: bool) -> Step {
        let Self { at, ref actor, what, .. } = *self;
        let number = self.number.map_or(String::new(), |number| number.to_string());
        let mut text = format!("{what} {number} {}", String::from_utf8_lossy(&self.word)).trim_end().to_owned();
        match self.way {
            Way::Loaded(epoch) => text += &format!(", and is its owner in epoch {epoch}"),
            Way::Written(_, epoch) => text += &format!(", as the owner in epoch {epoch}"),
            Way::Committed(seq, epoch) => text += &format!(" (event {seq}, from epoch {epoch})"),
            Way::Deed | Way::Sent | Way::Received => {}
        }
        let step = match (self.way, &self.other_end) {
            (Way::Deed | Way::Loaded(_) | Way::Committed(..), _) => Step::at(actor, at, text),
            (Way::Received, Some((node, sent))) => Step::message(node, actor, *sent, Some(at), text),
            (_, Some((node, arrived))) => Step::message(actor, node, at, Some(*arrived), text),
            (Way::Written(..), None) => Step::message(actor, STORE, at, None, text),
            (Way::Sent, None) if sees_transits => Step::at(actor, at, format!("sends {text}, which has not arrived")),
            (Way::Received, None) if sees_transits => Step::at(actor, at, format!("gets {text}")),
            (Way::Sent, None) => Step::message(actor, "server", at, None, text),
            (Way::Received, None) => Step::message("server", actor, at, Some(at), text),
        };
        step.repeated(self.repeats.into(), self.repeated_at)
    }
}

impl Trail {
    pub(super) fn note(&mut self, entry: &Entry<'_, Fact>) {
        let Some((way, what, number, word)) = describe(entry.event) else { return };
        let way = self.follow_owners(entry, way);
        let footprint = Footprint {
            at: entry.at,
            actor: entry.actor.clone(),
            way,
            what,
            number,
            word: std::array::from_fn(|index| word.as_bytes().get(index).copied().unwrap_or(b' ')),
            other_end: entry.transit.filter(|_| way == Way::Received).map(|it| (it.server.clone(), it.entered)),
            is_contested: matches!(way, Way::Written(seq, _) | Way::Committed(seq, _) if Some(seq) == self.contested),
            repeats: 0,
            repeated_at: entry.at,
        };
        self.fold_retry(&footprint);
        if self.latest.len() == MOST_LATEST {
            self.landmarks.extend(self.latest.pop_front().filter(Footprint::is_landmark));
            self.landmarks.drain(..self.landmarks.len().saturating_sub(MOST_LANDMARKS));
        }
        self.latest.reserve_exact(MOST_LATEST - self.latest.len());
        self.latest.push_back(footprint);
    }

    /// Gives a write its node's epoch. By that the commit tells whose write it was, when two owners wrote one event.
    fn follow_owners(&mut self, entry: &Entry<'_, Fact>, way: Way) -> Way {
        match (way, entry.event) {
            (_, &Fact::Claim(Claim::Loaded { seq, epoch, .. })) => {
                self.contested = (!self.owners.is_empty()).then_some(seq + 1);
                self.owners.retain(|(node, _)| node != entry.actor);
                self.owners.push((entry.actor.clone(), epoch));
            }
            (Way::Written(seq, _), _) => {
                let owner = self.owners.iter().find(|(node, _)| node == entry.actor);
                return Way::Written(seq, owner.map_or(0, |(_, epoch)| *epoch));
            }
            (Way::Committed(seq, epoch), _) => {
                let mut all = self.landmarks.iter_mut().chain(&mut self.latest);
                if let Some(write) = all.rfind(|it| it.way == Way::Written(seq, epoch) && it.other_end.is_none()) {
                    write.other_end = Some((STORE.into(), entry.at));
                }
            }
            _ => {}
        }
        way
    }

    /// Of the like things that a bot has done since a server last did anything, keeps the first and this newest.
    fn fold_retry(&mut self, newest: &Footprint) {
        let since_progress = self.latest.iter().enumerate().rev().take_while(|(_, it)| it.actor.bot().is_some());
        let mut alike = since_progress.filter(|(_, it)| it.is_like(newest)).map(|(place, _)| place);
        if let (Some(later), Some(first)) = (alike.next(), alike.next()) {
            self.latest[first].repeated_at = self.latest[later].at;
            self.latest[first].repeats = self.latest[first].repeats.saturating_add(1);
            self.latest.remove(later);
        }
    }

    /// A message that was noted when it left has reached a node.
    pub(super) fn arrived(&mut self, entry: &Entry<'_, Fact>) {
        let (Some((_, what, ..)), Some(transit)) = (describe(entry.event), entry.transit) else { return };
        let is_it = |it: &&mut Footprint| (it.at, it.what, &it.actor) == (entry.at, what, entry.actor);
        let since_sent = self.latest.iter_mut().rev().take_while(|it| it.at >= entry.at);
        if let Some(sent) = since_sent.filter(is_it).filter(|it| it.other_end.is_none()).last() {
            sent.other_end = Some((transit.server.clone(), transit.left));
        }
    }

    fn all(&self) -> impl DoubleEndedIterator<Item = &Footprint> {
        self.landmarks.iter().chain(&self.latest)
    }

    /// The first owner after the one of `epoch`.
    fn successor(&self, epoch: u64) -> Option<&Footprint> {
        self.all().find(|it| matches!(it.way, Way::Loaded(later) if later > epoch))
    }

    /// If the commit that was just noted is of a former owner's write, a sentence that says whose.
    pub(super) fn staleness(&self) -> Option<String> {
        let Way::Committed(seq, epoch) = self.latest.back()?.way else { return None };
        let Footprint { actor: writer, at: sent, .. } = self.all().rfind(|it| it.way == Way::Written(seq, epoch))?;
        let Footprint { actor: owner, at: since, .. } = self.successor(epoch)?;
        Some(format!("It is a stale write: {writer} sent it at {sent}, and {owner} took the game over at {since}"))
    }

    /// Whether a violation that `last` brought to light turns on `footprint`.
    fn is_key(&self, footprint: &Footprint, last: &Footprint) -> bool {
        match (last.way, footprint.way) {
            (Way::Committed(seq, _), Way::Written(other, _) | Way::Committed(other, _)) => other == seq,
            (Way::Committed(_, epoch), Way::Loaded(other)) => other >= epoch && self.successor(epoch).is_some(),
            _ => std::ptr::eq(footprint, last),
        }
    }

    /// For a violation that was found `now`.
    pub(super) fn steps(&self, now: Time, sees_transits: bool) -> impl Iterator<Item = Step> {
        let last = self.latest.back().filter(|last| last.at == now);
        self.all().map(move |footprint| match footprint.step(sees_transits) {
            step if last.is_some_and(|last| self.is_key(footprint, last)) => step.key(),
            step => step,
        })
    }
}

/// An entry as a line for `--follow`, formatted only if someone is following.
pub(super) fn line(entry: &Entry<'_, Fact>, game: Option<GameId>) -> impl Display {
    fmt::from_fn(move |f| {
        game.iter().try_for_each(|game| write!(f, "game {game}: "))?;
        let Some((way, what, number, word)) = describe(entry.event) else {
            return write!(f, "{} {}", entry.actor, aside(entry.event));
        };
        let verb = match way {
            Way::Deed | Way::Loaded(_) | Way::Committed(..) => "",
            Way::Sent => " sends",
            Way::Received => " gets",
            Way::Written(..) => " asks to",
        };
        write!(f, "{}{verb} {what}", entry.actor)?;
        number.iter().try_for_each(|number| write!(f, " {number}"))?;
        write!(f, "{}{word}", if word.is_empty() { "" } else { " " })
    })
}

/// What leaves no footprint.
fn aside(fact: &Fact) -> String {
    match fact {
        Fact::Lobby(lobby) => words::of_lobby(lobby),
        Fact::Claim(claim) => words::of_claim(claim).unwrap_or_default(),
        Fact::Play(_, Play::Applied { ply, uci }) => format!("puts move {ply} {uci} on its board"),
        Fact::Play(_, Play::Rebuilt { ply }) => format!("sets its board up at move {ply}"),
        Fact::Play(_, Play::Ponged) => "answers a ping".into(),
        Fact::Play(..) => String::new(),
    }
}

/// Moves are numbered by the ply that they make, from 1.
fn describe(fact: &Fact) -> Option<(Way, &'static str, Option<u32>, &str)> {
    use Way::{Committed, Deed, Loaded, Received, Sent, Written};
    Some(match fact {
        Fact::Claim(Claim::Started { .. }) => (Deed, "starts the game", None, ""),
        Fact::Claim(Claim::Decided { seq, .. }) => (Written(*seq, 0), "write event", Some(*seq), ""),
        Fact::Claim(Claim::Committed { event, epoch }) => {
            let way = Committed(event.place().1, *epoch);
            match event {
                Event::MoveCommitted(moved) => (way, "commits move", Some(moved.ply), &moved.uci),
                Event::ClockRefunded(refund) => (way, "commits a refund; ms used:", Some(refund.used_ms), ""),
                Event::GameOver(ended) => (way, "commits the ending after move", Some(ended.ply), ""),
                Event::DrawOffered(_) => (way, "commits an offer of a draw", None, ""),
                Event::DrawDeclined(_) => (way, "commits the refusal of a draw", None, ""),
            }
        }
        Fact::Claim(Claim::Published { ply, .. }) => (Deed, "publishes up to move", Some(*ply), ""),
        Fact::Claim(Claim::Loaded { seq, epoch, .. }) => (Loaded(*epoch), "loads the game up to event", Some(*seq), ""),
        Fact::Claim(Claim::Intruded { seq, .. }) => (Deed, "lets a second writer take event", Some(*seq), ""),
        Fact::Claim(Claim::HandedOver { .. }) => (Deed, "hands the game over", None, ""),
        Fact::Claim(Claim::Resumed { used_ms, .. }) => (Deed, "resumes the turn; ms used:", Some(*used_ms), ""),
        Fact::Play(_, play) => match play {
            Play::Chose { ply, uci } => (Deed, "chooses move", Some(ply + 1), uci),
            Play::Dialling => (Deed, "waits for a new connection", None, ""),
            Play::Sent(request) => (Sent, "move", Some(request.ply + 1), &request.uci),
            Play::Acked(ack) => (Received, "ack of move", Some(ack.ply), &ack.uci),
            Play::Refused { request, .. } => (Received, "refusal of move", Some(request.ply + 1), &request.uci),
            Play::Heard { event: Event::MoveCommitted(moved), .. } => {
                (Received, "news of move", Some(moved.ply), &moved.uci)
            }
            Play::Heard { event, .. } => (Received, "news of event", Some(event.place().1), ""),
            Play::Viewed { view, .. } => (Received, "the game at move", Some(view.ply), ""),
            Play::Acted(_) => (Sent, "an action", None, ""),
            Play::Ruled { refusal: None, .. } => (Deed, "has its action granted", None, ""),
            Play::Ruled { .. } => (Deed, "has its action refused", None, ""),
            Play::Exported(_) => (Received, "the PGN", None, ""),
            Play::Asked => (Sent, "a request for the game", None, ""),
            Play::Synced => (Deed, "has caught up on its socket", None, ""),
            Play::Offline { .. } => (Deed, "loses its socket", None, ""),
            Play::Left(_) => (Deed, "leaves", None, ""),
            Play::Ponged | Play::Applied { .. } | Play::Rebuilt { .. } => return None,
            Play::Watched { .. } | Play::Snapshot { .. } | Play::ClockSync(_) | Play::Showed(_) => return None,
        },
        Fact::Claim(_) | Fact::Lobby(_) => return None,
    })
}
