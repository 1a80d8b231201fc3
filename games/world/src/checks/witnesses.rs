//! With no claims to build a model from, compares each view with the next snapshot and with other bots' views.
//!
//! Two sightings may differ because a piece moved between them. Then one of the two bots hears of it, sooner or later.
//! So a difference is only a suspect until both have had an answer to a later request, which shows that they are not
//! behind. If by then nobody has heard of either piece, one of the two was stale.

use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;
use simul_kit::{BotId, Judge, Time, Violation};

use super::clause::{AGAINST_PEER, AGAINST_SNAPSHOT};
use super::evidence;
use super::model::{Held, MEMORY};
use super::viewer::{Asked, Viewer, Viewers};
use crate::history::View;
use crate::protocol::{ServerMessage, VIEW_RADIUS};
use crate::rules::{Area, Layout, Piece, PieceId, Square};

const ZONE_SIDE: u16 = 64;
/// Views that are further apart in time than this are not compared.
const COMPARED_WITHIN: Duration = Duration::from_secs(3);
/// An answer can overtake a batch by this much.
const OVERTAKING: Duration = Duration::from_secs(1);
const SUSPECTS_MAX: usize = 4096;
const UNCONFIRMED: &str = "a difference whose witnesses left before it was confirmed";
const MOVING: &str = "a difference in pieces that were moving";

#[derive(Clone)]
struct Sighting {
    bot: BotId,
    generation: u32,
    at: Time,
    horizon: Time,
    /// The part of the layout that can be relied on.
    area: Area,
    layout: Arc<Layout>,
    predicted: Vec<PieceId>,
}

struct Testimony {
    bot: BotId,
    generation: u32,
    at: Time,
    piece: Option<Piece>,
    layout: Arc<Layout>,
}

struct Suspect {
    clause: &'static str,
    square: Square,
    testimonies: [Testimony; 2],
    /// News of either piece from this time on explains the difference.
    quiet_from: Time,
    /// Both bots must keep the square in sight until this time, and be answered after it.
    watched_until: Time,
    confirmed_at: Option<Time>,
}

#[derive(Default)]
pub struct Witnesses {
    /// When any bot last moved each piece or heard that it had.
    news: FxHashMap<PieceId, Time>,
    by_zone: FxHashMap<(u16, u16), Sighting>,
    by_bot: FxHashMap<BotId, Sighting>,
    suspects: Vec<Suspect>,
}

impl Witnesses {
    pub fn handle_news(&mut self, piece: PieceId, now: Time) {
        self.news.insert(piece, now);
    }

    pub fn handle_pan(&mut self, bot: BotId, to: Square, judge: &mut Judge<'_>) {
        let now = judge.now();
        let abandoned = self.suspects.extract_if(.., |suspect| {
            now < suspect.watched_until
                && to.distance(suspect.square) > VIEW_RADIUS
                && suspect.testimonies.iter().any(|it| it.bot == bot)
        });
        abandoned.for_each(|_| judge.excused(UNCONFIRMED, 1));
    }

    pub fn handle_message(
        &mut self,
        viewer: &Viewer,
        message: &ServerMessage,
        answered: Option<Asked>,
        judge: &mut Judge<'_>,
    ) {
        let now = judge.now();
        let moved: Vec<_> = match message {
            ServerMessage::Batch(batch) => {
                batch.moves.iter().map(|it| it.piece.id).chain(batch.captures.iter().map(|it| it.piece)).collect()
            }
            ServerMessage::Accepted { captured, .. } => {
                answered.map(|it| it.request.piece).into_iter().chain(*captured).collect()
            }
            ServerMessage::BulkCapture { pieces, .. } => pieces.clone(),
            ServerMessage::Snapshot(snapshot) => {
                let before = self.by_bot.remove(&viewer.id).filter(|it| it.generation == viewer.generation);
                if let Some(before) = before.filter(|it| now - it.at <= COMPARED_WITHIN) {
                    let (area, layout) = (snapshot.layout.area, Arc::new(snapshot.layout.clone()));
                    let after = Sighting { at: now, area, layout, predicted: Vec::new(), ..before };
                    self.compare(AGAINST_SNAPSHOT, &before, &after, viewer.lag, judge);
                }
                return;
            }
            _ => return,
        };
        moved.into_iter().for_each(|piece| self.handle_news(piece, now));
    }

    pub fn handle_view(&mut self, viewers: &Viewers, viewer: &Viewer, view: &View, judge: &mut Judge<'_>) {
        let Some(area) = viewer.steady().and_then(|steady| steady.overlap(view.layout.area)) else { return };
        let sighting = Sighting {
            bot: viewer.id,
            generation: viewer.generation,
            at: judge.now(),
            horizon: viewer.horizon,
            area,
            layout: Arc::new(view.layout.clone()),
            predicted: view.pending.iter().flat_map(|(_, pieces)| pieces).copied().collect(),
        };
        let middle = Square::nearest((area.first.x() + area.last.x()) / 2, (area.first.y() + area.last.y()) / 2);
        let other = self.by_zone.insert(middle.tile(ZONE_SIDE), sighting.clone());
        if let Some(mut other) = other.filter(|it| it.bot != viewer.id && sighting.at - it.at <= COMPARED_WITHIN)
            // The other bot may have panned since, and hears no more of what it no longer sees.
            && let Some(still) = viewers[&other.bot].steady().and_then(|steady| steady.overlap(other.area))
        {
            other.area = still;
            self.compare(AGAINST_PEER, &other, &sighting, viewer.lag, judge);
        }
        self.by_bot.insert(viewer.id, sighting);
    }

    fn compare(
        &mut self,
        clause: &'static str,
        first: &Sighting,
        second: &Sighting,
        lag: Duration,
        judge: &mut Judge<'_>,
    ) {
        let Some(area) = first.area.overlap(second.area) else { return };
        judge.examined(clause, 1);
        for square in first.layout.differences(&second.layout, area) {
            let testify = |it: &Sighting| Testimony {
                bot: it.bot,
                generation: it.generation,
                at: it.at,
                piece: it.layout.at(square),
                layout: it.layout.clone(),
            };
            let testimonies = [testify(first), testify(second)];
            let ids = testimonies.each_ref().map(|it| it.piece.map(|piece| piece.id));
            if ids[0] == ids[1] {
                continue;
            }
            let quiet_from = first.horizon.min(second.horizon);
            let suspect =
                Suspect { clause, square, testimonies, quiet_from, watched_until: second.at + lag, confirmed_at: None };
            let predicted =
                ids.iter().flatten().any(|id| first.predicted.contains(id) || second.predicted.contains(id));
            if predicted || is_explained(&self.news, &suspect) {
                judge.excused(MOVING, 1);
            } else if self.suspects.len() < SUSPECTS_MAX {
                self.suspects.push(suspect);
            } else {
                judge.excused("a difference beyond the most that can be followed at once", 1);
            }
        }
    }

    /// Drops the suspects that are explained or can no longer be confirmed, and reports those that stand.
    pub fn review(&mut self, viewers: &Viewers, last: bool, judge: &mut Judge<'_>) {
        let now = judge.now();
        self.suspects.retain_mut(|suspect| {
            let witnesses = suspect.testimonies.each_ref().map(|it| (&*viewers[&it.bot], it.generation));
            let present = witnesses.iter().all(|(viewer, generation)| viewer.generation == *generation);
            if present && witnesses.iter().all(|(viewer, _)| viewer.answered_up_to >= suspect.watched_until) {
                suspect.confirmed_at.get_or_insert(now);
            }
            match suspect.confirmed_at {
                _ if is_explained(&self.news, suspect) => judge.excused(MOVING, 1),
                Some(at) if last || now - at >= OVERTAKING => judge.violation(accuse(suspect, viewers, &self.news)),
                None if last || !present || now - suspect.quiet_from > MEMORY / 2 => judge.excused(UNCONFIRMED, 1),
                _ => return true,
            }
            false
        });
    }

    pub fn forget(&mut self, now: Time) {
        self.news.retain(|_, at| now - *at < MEMORY);
        self.by_zone.retain(|_, sighting| now - sighting.at <= COMPARED_WITHIN);
    }
}

fn news_of<'a>(news: &'a FxHashMap<PieceId, Time>, suspect: &'a Suspect) -> impl Iterator<Item = (Piece, Time)> {
    suspect.testimonies.iter().filter_map(|it| Some((it.piece?, *news.get(&it.piece?.id)?)))
}

fn is_explained(news: &FxHashMap<PieceId, Time>, suspect: &Suspect) -> bool {
    news_of(news, suspect).any(|(_, at)| at >= suspect.quiet_from)
}

fn accuse(suspect: &Suspect, viewers: &Viewers, news: &FxHashMap<PieceId, Time>) -> Violation {
    let [first, second] = &suspect.testimonies;
    let other = if first.bot == second.bot { "its next snapshot".into() } else { second.bot.to_string() };
    let summary = format!(
        "{} showed {} at {}, {other} had {} at {}, and no bot has heard of either moving since {}",
        first.bot,
        Held(first.piece),
        first.at,
        Held(second.piece),
        second.at,
        suspect.quiet_from
    );
    let heard = news_of(news, suspect).map(|(piece, at)| format!("{at}: the last news of {piece}"));
    // Both boards show the squares that both witnesses had.
    let shared = first.layout.area.overlap(second.layout.area).unwrap_or(first.layout.area);
    let board = |who: &str, it: &Testimony| {
        let layout = Layout { area: shared, ..Layout::clone(&it.layout) };
        evidence::board(format!("As {who} had it at {}", it.at), evidence::window(&layout, suspect.square))
    };
    let mut bots = vec![first.bot, second.bot];
    bots.dedup();
    let pieces: Vec<_> = suspect.testimonies.iter().filter_map(|it| Some(it.piece?.id)).collect();
    Violation::new(suspect.clause, format!("square {}", suspect.square), summary)
        .events(heard)
        .steps(bots.iter().flat_map(|bot| evidence::deeds(&viewers[bot], Some(&pieces))))
        .boards(board(&first.bot.to_string(), first), board(&other, second))
        .bots(bots)
}
