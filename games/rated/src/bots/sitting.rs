//! A player at the board: thinks, moves, fumbles, drops out, and resigns when the load ends.

use std::time::Duration;

use cozy_chess::Move;
use rand::Rng;
use rand::seq::IndexedRandom;
use simul_kit::{Gauge, Host, SmallRandom, Time};

use super::mind::{Intent, Mind};
use super::table::Table;
use super::{Habits, Role, between};
use crate::history::Play;
use crate::playbook::Playbook;
use crate::protocol::{Action, MoveRequest, Ply, Seq};

const FUMBLES: f64 = 0.01;
const CHATS: f64 = 0.005;
const REMARKS: [&str; 4] = ["good luck", "oops", "well played ♞", "<b>\"hm\"</b>; --"];
const WHIMS: [Action; 7] = {
    use Action::*;
    [OfferDraw, OfferDraw, OfferDraw, AcceptDraw, DeclineDraw, ClaimDraw, ClaimWin]
};
const CLAIM_AGAIN: Duration = Duration::from_secs(5);

pub(super) struct Sitting<'a> {
    host: &'a Host,
    playbook: &'a Playbook,
    role: Role,
    habits: &'a Habits,
    random: SmallRandom,
    mind: Option<Mind>,
    /// Cleared at each ply.
    agenda: Vec<(Time, Intent)>,
    planned_ply: Option<Ply>,
    answered_offer: Option<Seq>,
    resign_at: Option<Time>,
    running_turn: Option<Gauge>,
}

impl<'a> Sitting<'a> {
    pub(super) fn new(host: &'a Host, playbook: &'a Playbook, role: Role, habits: &'a Habits) -> Self {
        Self {
            host,
            playbook,
            role,
            habits,
            random: host.rng().into(),
            mind: None,
            agenda: Vec::new(),
            planned_ply: None,
            answered_offer: None,
            resign_at: None,
            running_turn: None,
        }
    }

    /// Plays until the game is over or the player walks out.
    pub(super) async fn play(mut self, table: &mut Table<'_>) {
        while !table.is_done() {
            let now = self.host.now();
            self.look(table, now);
            while let Some(due) = self.agenda.iter().position(|(at, _)| *at <= now) {
                match self.agenda.remove(due).1 {
                    Intent::Move { chosen, claim_draw } => self.make_move(table, chosen, claim_draw),
                    Intent::Act(action) => table.client.act(action),
                    Intent::Quit => return,
                }
            }
            for (at, action) in [(&mut table.claimable_at, Action::ClaimWin), (&mut self.resign_at, Action::Resign)] {
                if let Some(at) = at.as_mut().filter(|at| **at <= now) {
                    *at = now + CLAIM_AGAIN;
                    table.client.act(action);
                }
            }
            let timers = self.agenda.iter().map(|(at, _)| *at).chain(table.claimable_at).chain(self.resign_at);
            table.step(timers.fold(Time::MAX, Time::min)).await;
        }
    }

    /// Brings the agenda up to date with the board.
    fn look(&mut self, table: &mut Table<'_>, now: Time) {
        if self.resign_at.is_none() && table.load_has_ended {
            // Not at once: games must be seen to go on after the faults have healed.
            self.resign_at = Some(now + between(&mut self.random, 1000, 3000));
        }
        let (Some(position), Some(side)) = (table.client.position(), table.client.side()) else { return };
        let mind = self.mind.get_or_insert_with(|| {
            Mind::new(self.playbook, (table.game, position, side), (self.role, self.habits), self.host.rng().into())
        });
        if self.planned_ply.replace(position.ply) != Some(position.ply) {
            let plan = mind.plan(position, table.client.may_move(), now);
            self.agenda = plan.into_iter().map(|(wait, intent)| (now + wait, intent)).collect();
            while self.agenda.len() < WHIMS.len() && self.habits.has_whim(&mut self.random) {
                self.agenda.push((now + between(&mut self.random, 0, 1500), whim(&mut self.random)));
            }
            self.running_turn = (position.turn() == side).then(|| self.host.gauge("rated.running_turns"));
        }
        if position.draw_offer == Some(!side) && self.answered_offer.replace(position.seq) != Some(position.seq) {
            let is_whim = self.habits.has_whim(&mut self.random);
            let answer = if is_whim { whim(&mut self.random) } else { Intent::Act(mind.answer_offer(position)) };
            self.agenda.push((now + between(&mut self.random, 300, 1500), answer));
        }
    }

    fn make_move(&mut self, table: &mut Table<'_>, chosen: Move, claim_draw: bool) {
        let Some(position) = table.client.position().filter(|_| table.client.may_move()) else { return };
        let (ply, uci) = (position.ply, position.uci(chosen));
        let premove = self.mind.as_mut().and_then(|mind| mind.premove(position));
        table.glance();
        table.record(Play::Chose { ply, uci: uci.clone() });
        table.client.play(chosen, claim_draw);
        if let Some((premove, uci)) = premove {
            self.host.count("rated.premoves", 1);
            table.record(Play::Chose { ply: ply + 2, uci });
            table.client.premove(ply + 2, premove);
        }
        if self.random.random_bool(FUMBLES) {
            table.fumble(self.wrong_move(ply, &uci));
        }
        if self.random.random_bool(CHATS) {
            table.chat(REMARKS.choose(&mut self.random).unwrap_or(&REMARKS[0]), format!("{}-{ply}", table.game));
        }
        if self.random.random_bool(self.habits.drops.0) {
            // Before the move has left, while it is on its way, or after its answer.
            let after = between(&mut self.random, 0, 60);
            table.hang_up(after, between(&mut self.random, 200, 4000));
        }
    }

    /// The move backwards, which no piece of the mover's can play, or the right move for a ply that has gone.
    fn wrong_move(&mut self, ply: Ply, uci: &str) -> MoveRequest {
        let client_move_id = format!("fumble{ply}");
        let (ply, uci) = match ply.checked_sub(1).filter(|_| self.random.random()) {
            Some(gone) => (gone, uci.to_owned()),
            None => (ply, format!("{}{}", &uci[2..4], &uci[..2])),
        };
        MoveRequest { ply, uci, client_move_id, claim_draw: false }
    }
}

fn whim(random: &mut SmallRandom) -> Intent {
    Intent::Act(WHIMS[random.random_range(0..WHIMS.len())])
}
