//! The check's own model of what each change does to a room.

use std::fmt;
use std::sync::Arc;

use serde::Deserialize;
use simul_engine::Variant;

use crate::history::Change;
use crate::protocol::{Ask, Attempt, Code, Deed, Member, Occupant, PlayerId, RoomView, SIDES, Status, Table};

/// What the members of a room must agree on.
#[derive(Clone, PartialEq)]
pub struct State {
    pub seq: u64,
    pub table: Arc<Table>,
    pub game: u32,
    pub ply: u32,
    pub status: Status,
}

impl State {
    pub fn of(RoomView { seq, table, game, .. }: &RoomView) -> State {
        State { seq: *seq, table: table.clone(), game: game.number, ply: game.ply(), status: game.status.clone() }
    }

    /// Whether the engine is to move, against a player.
    pub fn awaits_engine(&self) -> bool {
        let turn = self.status.turn;
        let is_engine = matches!(self.table.seat(turn), Some(Occupant::Engine(_)));
        is_engine && self.table.player(!turn).is_some() && self.status.ending.is_none()
    }

    /// Whether this state, which a player has when its request is accepted, bears that out. `was_over` is of the one before.
    pub fn fulfils(&self, by: &PlayerId, ask: &Ask, was_over: bool) -> bool {
        match ask {
            Ask::Move(attempt) => self.game == attempt.game && self.ply > attempt.ply,
            Ask::Edit { game, .. } => self.game == game.wrapping_add(1) && self.table.editable,
            Ask::Rematch { game } => self.game == game.wrapping_add(1) && was_over,
            Ask::Create(opening) => {
                (self.table.side_of(by), &self.table.leader, self.table.editable)
                    == (Some(opening.seat), by, opening.editable)
                    && self.table.seat(!opening.seat) == opening.engine.map(Occupant::Engine).as_ref()
            }
            _ => true,
        }
    }

    /// Whether this state, which a player has when its request is refused, has the reason given.
    pub fn justifies(&self, by: &PlayerId, ask: &Ask, code: Code) -> bool {
        let table = &self.table;
        match (code, ask) {
            // The second is for `one-move-per-ply` to judge.
            (Code::TooFast, _) | (Code::IllegalMove, Ask::Move(_)) => true,
            (Code::StaleGame, Ask::Move(Attempt { game, .. }) | Ask::Edit { game, .. } | Ask::Rematch { game }) => {
                self.game != *game
            }
            (Code::StalePly, Ask::Move(attempt)) => self.ply != attempt.ply,
            (Code::GameOver, Ask::Move(_)) => self.status.ending.is_some(),
            (Code::NotYourTurn, Ask::Move(_)) => table.player(self.status.turn) != Some(by),
            (Code::BadVariant, Ask::Edit { variant, .. }) => Variant::deserialize(&**variant).is_err(),
            (Code::EditsClosed, Ask::Edit { .. } | Ask::CloseEdits {}) => !table.editable,
            (Code::GameInProgress, Ask::Rematch { .. }) => self.status.ending.is_none(),
            (Code::NotSeated, Ask::Edit { .. } | Ask::Rematch { .. } | Ask::Stand {}) => table.side_of(by).is_none(),
            (Code::NotSeated, Ask::DismissEngine {}) => table.engine().is_none(),
            (
                Code::NotLeader,
                Ask::Swap { .. } | Ask::SeatEngine { .. } | Ask::DismissEngine {} | Ask::CloseEdits {},
            ) => table.leader != *by,
            (Code::SeatTaken, Ask::Sit { seat }) => table.seat(*seat).is_some(),
            (Code::SeatTaken, Ask::SeatEngine { seat, .. }) => table.seat(*seat).is_some() || table.engine().is_some(),
            (Code::NoSuchMember, Ask::Swap { with }) => with == by || !table.has(with),
            _ => false,
        }
    }

    /// Whether `change` was allowed here, and explains all that is different `after` it.
    pub fn leads_to(&self, change: &Change, after: &State) -> bool {
        match change {
            Change::Table(by, deed) => {
                (self.game, self.ply, &self.status) == (after.game, after.ply, &after.status)
                    && is_allowed(&self.table, by, deed)
                    && table_after(&self.table, by, deed) == *after.table
            }
            Change::Game(by) => {
                (&self.table, self.game.wrapping_add(1), 0) == (&after.table, after.game, after.ply)
                    && self.table.side_of(by).is_some()
                    && (self.table.editable || self.status.ending.is_some())
            }
            Change::Move(played) => {
                (&self.table, self.game, self.ply + 1) == (&after.table, after.game, after.ply)
                    && (played.game, played.ply) == (self.game, self.ply)
                    && (self.table.player(self.status.turn).is_some() || self.awaits_engine())
            }
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for side in SIDES {
            match self.table.seat(side) {
                None => write!(f, "{side:?} empty, ")?,
                Some(Occupant::Player(player)) => write!(f, "{side:?} {player}, ")?,
                Some(Occupant::Engine(_)) => write!(f, "{side:?} the engine, ")?,
            }
        }
        let Table { leader, editable, members, .. } = &*self.table;
        let away = members.iter().filter(|member| member.away).count();
        write!(
            f,
            "leader {leader}, {} members, {away} away, edits {}, ",
            members.len(),
            if *editable { "on" } else { "off" }
        )?;
        write!(f, "game {} after move {}", self.game, self.ply)
    }
}

fn is_allowed(table: &Table, by: &PlayerId, deed: &Deed) -> bool {
    let away = table.members.iter().find(|member| member.player == *by).map(|member| member.away);
    let (is_here, leads) = (away == Some(false), table.leader == *by);
    match deed {
        Deed::Joined { .. } => away.is_none(),
        Deed::CameBack | Deed::Expired => away == Some(true),
        Deed::Left | Deed::WentAway | Deed::Stood => is_here,
        Deed::Sat { seat } => is_here && table.seat(*seat).is_none(),
        Deed::Swapped { with } => is_here && leads && table.has(with),
        Deed::SeatedEngine { seat, .. } => is_here && leads && table.seat(*seat).is_none() && table.engine().is_none(),
        Deed::DismissedEngine | Deed::ClosedEdits => is_here && leads,
    }
}

/// Works out each seat by itself: one that no arm names stays as it was.
fn table_after(table: &Table, by: &PlayerId, deed: &Deed) -> Table {
    let (first_free, seated) = (table.free_seats().next(), |player: &PlayerId| Some(Occupant::Player(player.clone())));
    let [white, black] = SIDES.map(|side| match (deed, table.player(side)) {
        (Deed::Joined { watch: false }, _) if first_free == Some(side) => seated(by),
        (Deed::Sat { seat }, _) if *seat == side => seated(by),
        (Deed::Left | Deed::Expired | Deed::Stood | Deed::Sat { .. }, Some(sitter)) if sitter == by => None,
        (Deed::Swapped { with }, Some(sitter)) if sitter == by => seated(with),
        (Deed::Swapped { with }, Some(sitter)) if sitter == with => seated(by),
        (Deed::SeatedEngine { seat, nodes }, _) if *seat == side => Some(Occupant::Engine(*nodes)),
        (Deed::DismissedEngine, None) => None,
        _ => table.seat(side).cloned(),
    });
    let stays = |member: &&Member| member.player != *by || !matches!(deed, Deed::Left | Deed::Expired);
    let joiner = matches!(deed, Deed::Joined { .. }).then(|| Member { player: by.clone(), away: false });
    let mut members: Vec<_> = table.members.iter().filter(stays).cloned().chain(joiner).collect();
    members.iter_mut().filter(|member| member.player == *by).for_each(|member| member.away = *deed == Deed::WentAway);
    let leader = members.iter().find(|member| member.player == table.leader).or(members.first());
    let leader = leader.map_or(by, |member| &member.player).clone();
    Table { white, black, leader, editable: table.editable && *deed != Deed::ClosedEdits, members }
}
