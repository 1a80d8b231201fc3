//! The games that a check has open, each with its players and the latest events in it.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use cozy_chess::Board;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use simul_kit::{BotId, Entry, Judge, Time, Violation};

use super::trail::Trail;
use crate::claims::Claim;
use crate::history::{Fact, Lobby, Play};
use crate::protocol::{Color, Event, GameId, GameView, PlayerId, Ply, TimeControl};

/// A game that is over, or that nobody here follows, is forgotten after this much silence.
const MEMORY: Duration = Duration::from_secs(60);

/// What a check knows of one game.
pub(super) trait Model {
    /// Pongs are most of a history, and only say that a player is there.
    const READS_PONGS: bool = false;
    /// Screens are nearly as many.
    const READS_SCREENS: bool = false;

    /// `view` is how the game was first seen, where there are no claims to start from.
    fn open(case: &Case, view: Option<&GameView>, now: Time) -> Self;
}

type SharedTrail = Arc<Mutex<Trail>>;

/// Lets several checks keep one trail of a game, which only explains their violations and judges nothing. The first
/// check to open a game writes its trail, so that one must be shown each event first and remember the game longest.
#[derive(Clone, Default)]
pub(super) struct Trails(Arc<Mutex<Option<(GameId, Time, SharedTrail)>>>);

impl Trails {
    /// The trail of a game that is being opened, and whether it is new.
    fn open(&self, game: GameId, now: Time) -> (SharedTrail, bool) {
        let mut latest = self.0.lock();
        latest.take_if(|(opened, at, _)| (*opened, *at) != (game, now));
        let is_new = latest.is_none();
        (latest.get_or_insert_with(|| (game, now, Arc::default())).2.clone(), is_new)
    }
}

/// What every check knows of a game.
pub(super) struct Case {
    pub id: GameId,
    pub players: [PlayerId; 2],
    /// None for a player who is not a bot of this run.
    pub bots: [Option<BotId>; 2],
    pub time_control: TimeControl,
    pub start: Board,
    is_over: bool,
    touched: Time,
    trail: SharedTrail,
    /// Whether this check is the one that adds to it.
    writes_trail: bool,
    /// One fault breaks many rules afterwards, and only the first says anything.
    spoiled: Cell<bool>,
}

impl Case {
    /// The side to move after `ply` moves.
    pub(super) fn mover(&self, ply: Ply) -> Color {
        let white_began = self.start.side_to_move() == cozy_chess::Color::White;
        if white_began == ply.is_multiple_of(2) { Color::White } else { Color::Black }
    }

    pub(super) fn bot(&self, side: Color) -> Option<BotId> {
        self.bots[side as usize]
    }

    pub(super) fn side_of(&self, bot: BotId) -> Option<Color> {
        [Color::White, Color::Black].into_iter().find(|side| self.bot(*side) == Some(bot))
    }

    /// Adds to what is `wrong` with the latest commit who wrote it, if that was a former owner.
    pub(super) fn with_its_writer(&self, wrong: String) -> String {
        self.trail.lock().staleness().into_iter().fold(wrong, |wrong, staleness| format!("{wrong}. {staleness}"))
    }

    /// Counts one judgement under `clause`, and reports what is `wrong` unless the clause `holds`.
    pub(super) fn verify(
        &self,
        judge: &mut Judge<'_>,
        clause: &'static str,
        holds: bool,
        wrong: impl FnOnce() -> String,
    ) {
        self.verify_showing(judge, clause, holds, wrong, |violation| violation);
    }

    /// The same, where `show` adds a picture to the violation.
    pub(super) fn verify_showing(
        &self,
        judge: &mut Judge<'_>,
        clause: &'static str,
        holds: bool,
        wrong: impl FnOnce() -> String,
        show: impl FnOnce(Violation) -> Violation,
    ) {
        let broken = judge.verify(clause, format_args!("game {}", self.id), holds, wrong);
        self.report(judge, broken.map(show));
    }

    /// Reports the game's first violation, with its bots and the events that led there.
    pub(super) fn report(&self, judge: &mut Judge<'_>, broken: Option<Violation>) {
        if let Some(violation) = broken.filter(|_| !self.spoiled.replace(true)) {
            let trail = self.trail.lock();
            let steps = trail.steps(judge.now(), judge.sees_transits());
            judge.violation(violation.bots(self.bots.into_iter().flatten()).steps(steps));
        }
    }
}

pub(super) fn game_of(fact: &Fact) -> Option<GameId> {
    match fact {
        Fact::Play(game, _)
        | Fact::Claim(
            Claim::Started { game, .. }
            | Claim::Intruded { game, .. }
            | Claim::Decided { game, .. }
            | Claim::Published { game, .. }
            | Claim::Loaded { game, .. }
            | Claim::HandedOver { game }
            | Claim::Resumed { game, .. },
        ) => Some(*game),
        Fact::Claim(Claim::Committed { event, .. }) => Some(event.place().0),
        Fact::Claim(_) | Fact::Lobby(_) => None,
    }
}

fn shows_ending(fact: &Fact) -> bool {
    match fact {
        Fact::Claim(Claim::Committed { event, .. }) | Fact::Play(_, Play::Heard { event, .. }) => {
            matches!(event, Event::GameOver(_))
        }
        Fact::Play(_, Play::Viewed { view, .. }) => view.status.is_over(),
        _ => false,
    }
}

pub(super) struct Ledger<M> {
    games: FxHashMap<GameId, Box<(Case, M)>>,
    trails: Trails,
    bots: FxHashMap<PlayerId, BotId>,
    sweep_at: Time,
}

impl<M> Default for Ledger<M> {
    fn default() -> Self {
        Self::sharing(&Trails::default())
    }
}

impl<M> Ledger<M> {
    pub(super) fn sharing(trails: &Trails) -> Self {
        Self { games: FxHashMap::default(), trails: trails.clone(), bots: FxHashMap::default(), sweep_at: Time::ZERO }
    }
}

impl<M: Model> Ledger<M> {
    /// The open game that a new entry is about.
    pub(super) fn observe(&mut self, entry: &Entry<'_, Fact>, judge: &mut Judge<'_>) -> Option<(&Case, &mut M)> {
        match (entry.event, entry.actor.bot()) {
            (Fact::Play(_, Play::Ponged), _) => return None,
            (Fact::Play(_, Play::Showed(_)), _) if !M::READS_SCREENS => return None,
            (Fact::Lobby(Lobby::Joined { player, .. }), Some(bot)) => _ = self.bots.insert(*player, bot),
            (Fact::Claim(Claim::Started { game, white, black, time_control, fen, .. }), _) => {
                self.open((*game, [*white, *black], *time_control, fen.as_deref()), None, entry.at);
            }
            (Fact::Play(game, Play::Viewed { view, .. }), _) if !judge.sees_claims() => {
                let seats = (*game, [view.white, view.black], view.time_control, view.initial_fen.as_deref());
                self.open(seats, Some(view), entry.at);
            }
            _ => {}
        }
        let Some((case, model)) = self.games.get_mut(&game_of(entry.event)?).map(Box::as_mut) else {
            if matches!(entry.event, Fact::Play(_, Play::Heard { .. } | Play::Acked(_) | Play::Viewed { .. })) {
                judge.excused("game-not-open", 1);
            }
            return None;
        };
        case.touched = entry.at;
        case.is_over |= shows_ending(entry.event);
        if case.writes_trail && entry.actor.bot().is_none_or(|bot| case.side_of(bot).is_some()) {
            case.trail.lock().note(entry);
        }
        Some((case, model))
    }

    /// The open game that a message was about, now that it has reached a node.
    pub(super) fn arrived(&mut self, entry: &Entry<'_, Fact>) -> Option<(&Case, &mut M)> {
        if !M::READS_PONGS && matches!(entry.event, Fact::Play(_, Play::Ponged)) {
            return None;
        }
        let (case, model) = &mut **self.games.get_mut(&game_of(entry.event)?)?;
        if case.writes_trail {
            case.trail.lock().arrived(entry);
        }
        Some((case, model))
    }

    fn open(
        &mut self,
        (id, players, time_control, fen): (GameId, [PlayerId; 2], TimeControl, Option<&str>),
        view: Option<&GameView>,
        now: Time,
    ) {
        if self.games.contains_key(&id) {
            return;
        }
        let Ok(start) = fen.map_or(Ok(Board::default()), str::parse) else { return };
        let bots = players.map(|player| self.bots.get(&player).copied());
        let (trail, writes_trail) = self.trails.open(id, now);
        let spoiled = Cell::new(false);
        let case =
            Case { id, players, bots, time_control, start, is_over: false, touched: now, trail, writes_trail, spoiled };
        let model = M::open(&case, view, now);
        self.games.insert(id, Box::new((case, model)));
    }

    /// Forgets what is long finished, once a second. Says whether this was that tick.
    pub(super) fn sweep(&mut self, judge: &Judge<'_>) -> bool {
        let (now, has_claims) = (judge.now(), judge.sees_claims());
        let due = now >= self.sweep_at;
        if due {
            self.sweep_at = now + Duration::from_secs(1);
            let is_ours = |case: &Case| has_claims || case.bots != [None; 2];
            let is_kept = |case: &Case| now - case.touched < MEMORY || (is_ours(case) && !case.is_over);
            self.games.retain(|_, game| is_kept(&game.0));
        }
        due
    }

    pub(super) fn games(&mut self) -> impl Iterator<Item = (&Case, &mut M)> {
        self.games.values_mut().map(Box::as_mut).map(|(case, model)| (&*case, model))
    }
}
