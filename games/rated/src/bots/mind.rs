//! What a player does next in a game, and after how long. It follows the game's script while the board does.

use std::time::Duration;

use cozy_chess::util::display_uci_move;
use cozy_chess::{Board, Move};
use rand::Rng;
use rand::seq::IndexedRandom;
use simul_kit::{SmallRandom, Time};

use super::strength::{Adviser, OPENING};
use super::{Habits, Role, between};
use crate::client::Position;
use crate::playbook::{self, Ending, Playbook, Script};
use crate::protocol::{Action, Color, GameId, Ply};

/// The least that a move which is not a premove takes.
const REACTION: Duration = Duration::from_millis(80);
/// How long a player waits for the opponent to resign or to take a draw, before playing on.
const PATIENCE: Duration = Duration::from_secs(8);
const ENGINE_THINK: Duration = Duration::from_millis(700);
const ABORTS: f64 = 0.01;
const IDLE_DRAW_OFFERS: f64 = 0.003;
/// The share of turns in which a player tries one of [`CHEEKY`], which the server must nearly always refuse.
const CHEEK: f64 = 0.01;
const CHEEKY: [Action; 4] = [Action::ClaimWin, Action::ClaimDraw, Action::AcceptDraw, Action::Abort];
/// The share of moves followed by a premove that the scripted reply will make illegal, where there is one.
const HOPEFUL_PREMOVES: f64 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Intent {
    Move {
        chosen: Move,
        claim_draw: bool,
    },
    Act(Action),
    /// Leave without a word.
    Quit,
}

pub(super) struct Mind {
    script: Script,
    /// How many of the script's moves have been followed, and the position after them.
    followed: (usize, Board),
    control: (Duration, Duration),
    side: Color,
    role: Role,
    think_factor: f64,
    adviser: Option<Box<Adviser>>,
    /// A rage-quitter leaves at this ply.
    quits_at: Ply,
    random: SmallRandom,
}

impl Mind {
    pub(super) fn new(
        playbook: &Playbook,
        (game, position, side): (GameId, &Position, Color),
        (role, habits): (Role, &Habits),
        mut random: SmallRandom,
    ) -> Self {
        let millis = |millis: u32| Duration::from_millis(millis.into());
        let control = (millis(position.time_control.initial_ms()), millis(position.time_control.increment_ms()));
        let script = playbook.script(game.0, &position.start, control);
        let followed = (0, position.start.clone());
        // One who comes back to a game that is still going plays it out.
        let quits = role == Role::RageQuitter && position.ply < 2;
        let quits_at = if quits { random.random_range(4..16) } else { Ply::MAX };
        let adviser = Adviser::new(habits.strength);
        Self { script, followed, control, side, role, think_factor: habits.think_factor, adviser, quits_at, random }
    }

    fn follow(&mut self, position: &Position) {
        let (ply, board) = &mut self.followed;
        for &scripted in self.script.moves.iter().take(position.ply as usize).skip(*ply) {
            board.play_unchecked(scripted);
            *ply += 1;
        }
    }

    fn is_on_script(&self, position: &Position) -> bool {
        let is_advised = self.adviser.is_some() && position.ply >= OPENING;
        !is_advised && self.followed.0 == position.ply as usize && self.followed.1 == position.board
    }

    /// A player with an adviser plays a game out, whatever its script's ending.
    fn is_past_script(&self, position: &Position) -> bool {
        self.adviser.is_none() && position.ply as usize >= self.script.moves.len()
    }

    /// What to do at this ply, each after a wait from `now`, in order.
    pub(super) fn plan(&mut self, position: &Position, may_move: bool, now: Time) -> Vec<(Duration, Intent)> {
        self.follow(position);
        let is_me = |side: cozy_chess::Color| (side == cozy_chess::Color::White) == (self.side == Color::White);
        let ending = self.is_past_script(position).then_some(self.script.ending);
        let (resigns, flags) = match ending {
            Some(Ending::Resigns(loser)) => (is_me(loser), false),
            Some(Ending::Flags(loser)) => (false, is_me(loser)),
            _ => (false, false),
        };
        let glance = between(&mut self.random, 300, 2000);
        if position.ply >= self.quits_at {
            return vec![(glance, Intent::Quit)];
        } else if (resigns || self.role == Role::Canceller) && position.ply >= 2 {
            return vec![(glance, Intent::Act(Action::Resign))];
        }
        let may_move = may_move && self.role != Role::NoShow;
        let Some(chosen) = may_move.then(|| self.choose(position)).flatten() else { return Vec::new() };
        let left = position.time_left(now);
        let first = match ending {
            _ if position.ply < 2 && self.random.random_bool(ABORTS) => Some(Action::Abort),
            Some(Ending::Repetition) if self.is_on_script(position) => Some(Action::ClaimDraw),
            Some(Ending::Agreed | Ending::Repetition) => Some(Action::OfferDraw),
            _ if self.random.random_bool(IDLE_DRAW_OFFERS) => Some(Action::OfferDraw),
            _ => CHEEKY.choose(&mut self.random).copied().filter(|_| self.random.random_bool(CHEEK)),
        };
        let dawdles = self.role == Role::Dawdler && position.ply >= 2;
        let think = match ending {
            // Only the server's timer can end this game.
            _ if flags && self.random.random() => left + PATIENCE,
            _ if dawdles && self.random.random_ratio(1, 3) => left + PATIENCE,
            // Around the very instant that the flag is due, on either side of it.
            _ if flags || dawdles => {
                (left + between(&mut self.random, 0, 700)).saturating_sub(Duration::from_millis(250))
            }
            Some(Ending::Resigns(_) | Ending::Agreed | Ending::Repetition) => PATIENCE.min(left / 3),
            _ if first == Some(Action::Abort) && position.ply < 2 => PATIENCE,
            _ => self.think(position, left),
        };
        let earns_draw =
            self.script.ending == Ending::Repetition && position.ply as usize + 1 == self.script.moves.len();
        let play = Intent::Move { chosen, claim_draw: earns_draw && self.random.random() };
        first.map(|action| (glance.min(think), Intent::Act(action))).into_iter().chain([(think, play)]).collect()
    }

    fn choose(&mut self, position: &Position) -> Option<Move> {
        let scripted = self.script.moves.get(position.ply as usize).filter(|_| self.is_on_script(position));
        let chosen = scripted.copied().or_else(|| self.adviser.as_mut()?.advise(&position.board));
        chosen.or_else(|| playbook::choose(&position.board, true, &mut self.random))
    }

    fn think(&mut self, position: &Position, left: Duration) -> Duration {
        if position.ply < 2 {
            return between(&mut self.random, 500, 3000);
        } else if self.role == Role::Engine {
            return ENGINE_THINK;
        }
        let scripted = self.script.think(position.ply as usize);
        let think = scripted.unwrap_or_else(|| playbook::improvised_think(self.control, &mut self.random));
        // People hurry when their time is short.
        think.mul_f64(self.think_factor).min(left / 2).max(REACTION)
    }

    /// The premove to queue along with the move at this position, with its UCI.
    pub(super) fn premove(&mut self, position: &Position) -> Option<(Move, String)> {
        let next = position.ply as usize + 2;
        if !self.is_on_script(position) || self.role == Role::Engine {
            return None;
        }
        let board = &mut position.board.clone();
        self.script.moves.get(next - 2..next)?.iter().for_each(|&scripted| board.play_unchecked(scripted));
        let chosen = if self.script.think(next)?.is_zero() {
            self.script.moves[next]
        } else {
            let too_soon = self.script.moves.get(next + 2).filter(|later| !board.is_legal(**later));
            *too_soon.filter(|_| self.random.random_bool(HOPEFUL_PREMOVES))?
        };
        Some((chosen, display_uci_move(board, chosen).to_string()))
    }

    /// The answer to the opponent's offer of a draw.
    pub(super) fn answer_offer(&self, position: &Position) -> Action {
        let drawn = self.is_past_script(position) && matches!(self.script.ending, Ending::Agreed | Ending::Repetition);
        if drawn { Action::AcceptDraw } else { Action::DeclineDraw }
    }
}
