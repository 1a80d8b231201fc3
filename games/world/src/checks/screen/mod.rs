//! `world-screen`: at each moment a player is shown just what follows from the messages that the client has had and
//! the moves that the player has made.
//!
//! It judges the client alone, so it needs no claims and allows no delay. What the server [told](told) the bot is one
//! model, and the bot's [guesses](guesses) on top of that are another.

mod guesses;
#[cfg(test)]
mod tests;
mod told;

use std::time::Duration;

use rustc_hash::FxHashMap;
use simul_kit::{Actor, BotId, Check, Entry, Judge, Violation};

use self::guesses::{Guess, Guesses};
use self::told::Told;
use super::model::Held;
use super::{evidence, referee};
use crate::history::{Deed, Event, View};
use crate::protocol::{ServerMessage, Token};
use crate::rules::{Colour, CrossBoard, Move, MoveKind, Piece, PieceId, Seq};

const OFFERED: &str = "offered";
const SHOWN: &str = "shown";
const KEPT: &str = "kept";
const UNDONE: &str = "undone";

const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Default)]
struct Screen {
    colour: Option<Colour>,
    told: Told,
    guesses: Guesses,
}

pub struct ScreenCheck {
    cross_board: CrossBoard,
    screens: FxHashMap<BotId, Screen>,
}

impl ScreenCheck {
    pub fn new(cross_board: CrossBoard) -> Self {
        Self { cross_board, screens: FxHashMap::default() }
    }
}

impl Screen {
    fn handle_move(
        &mut self,
        token: Token,
        request: Move,
        rule: CrossBoard,
        judge: &mut Judge<'_>,
    ) -> Option<Violation> {
        let colour = self.colour?;
        judge.examined(OFFERED, 1);
        let guess = {
            let shown = self.guesses.screen(&self.told);
            let ruling = match self.told.covers(request.to) {
                true => referee::rule(&shown, colour, request, rule),
                false => Err("its destination is not loaded"),
            };
            match ruling {
                Ok(ruling) => Guess::new(token, request, judge.now(), shown(request.from)?, ruling),
                Err(why) => return Some(about(OFFERED, token, format!("{request} is predicted, but {why}"))),
            }
        };
        self.guesses.0.push(guess);
        None
    }

    fn handle_message(&mut self, message: &ServerMessage) {
        let before = self.guesses.before(&self.told);
        match message {
            ServerMessage::InitialState { colour, snapshot, .. } => {
                self.colour = Some(*colour);
                self.told.handle_snapshot(snapshot);
            }
            ServerMessage::Snapshot(snapshot) => self.told.handle_snapshot(snapshot),
            ServerMessage::Batch(batch) => {
                batch.moves.iter().for_each(|it| self.told.hear(it.piece.id, it.seq, Some((it.to, it.piece))));
                batch.captures.iter().for_each(|it| self.told.hear(it.piece, it.seq, None));
            }
            ServerMessage::BulkCapture { seq, pieces } => pieces.iter().for_each(|id| self.told.hear(*id, *seq, None)),
            ServerMessage::Adoption(pieces) => pieces.iter().for_each(|id| self.told.adopt(*id)),
            &ServerMessage::Accepted { token, seq, captured } => return self.handle_accepted(token, seq, captured),
            ServerMessage::Rejected { token } => {
                let rejected = self.guesses.0.iter_mut().filter(|guess| guess.token == *token);
                return rejected.for_each(|guess| guess.condemn("the server has rejected it"));
            }
            ServerMessage::Pong => return,
        }
        self.guesses.handle_news(&before, &self.told);
    }

    /// An acceptance says only what was captured, so the mover's counts and flags are worked out from that.
    fn handle_accepted(&mut self, token: Token, seq: Seq, captured: Option<PieceId>) {
        let Some(index) = self.guesses.0.iter().position(|guess| guess.token == token) else { return };
        let Guess { request, mover, mut landings, .. } = self.guesses.0.remove(index);
        if request.kind == MoveKind::Normal {
            let victim = captured.and_then(|id| self.told.at(self.told.find(id)?));
            landings = vec![(request.to, referee::after(mover, request, victim))];
        }
        for (square, piece) in landings {
            if self.told.heard_at(piece.id) < seq {
                self.told.hear(piece.id, seq, Some((square, piece)));
            }
        }
        captured.into_iter().for_each(|id| self.told.hear(id, seq, None));
        self.guesses.handle_overtaken(&self.told);
    }

    fn judge_predictions(&mut self, view: &View, judge: &mut Judge<'_>) -> Option<Violation> {
        // Outside a simulation a bot's timer and its record may each be late.
        let slack = Duration::from_millis(if judge.sees_transits() { 10 } else { 1000 });
        for guess in &mut self.guesses.0 {
            let age = judge.now() - guess.made_at;
            guess.may_go |= age + slack >= PATIENCE;
            if age > PATIENCE + slack {
                guess.condemn("it has had no answer for 5 s");
            }
        }
        let undone = self.guesses.take_undone(&self.told, |token| view.pending.iter().any(|(it, _)| *it == token));
        judge.examined(UNDONE, undone.len() as u64);
        judge.examined(KEPT, self.guesses.0.len() as u64);
        if let Some(Guess { token, request, .. }) = undone.iter().find(|guess| !guess.may_go) {
            return Some(about(KEPT, *token, format!("{request} is not predicted, though nothing has undone it")));
        }
        self.guesses.0.iter().find_map(|guess| {
            let is_tied = undone.iter().any(|other| guess.is_tied_to(other));
            let why = guess.must_go.or(is_tied.then_some("a move that shares a piece or a square with it is undone"))?;
            Some(about(UNDONE, guess.token, format!("{} is still predicted, though {why}", guess.request)))
        })
    }

    fn judge_squares(&self, view: &View, judge: &mut Judge<'_>) -> Option<Violation> {
        let layout = &view.layout;
        judge.examined(SHOWN, 1);
        if !view.glimpse && Some(layout.area) != self.told.area() {
            return Some(Violation::new(SHOWN, "the loaded area", "it is not that of the last snapshot"));
        }
        let due = self.guesses.screen(&self.told);
        let mut squares = self.told.suspects(layout);
        for guess in &self.guesses.0 {
            squares.extend(guess.pieces().filter_map(|id| self.told.find(id)).chain(guess.squares.iter().copied()));
        }
        let square = squares.into_iter().filter(|it| layout.area.contains(*it) && layout.at(*it) != due(*it)).min()?;
        let summary = format!(
            "the player is shown {}, where the server's messages and the pending moves put {}{}",
            Held(layout.at(square)),
            Held(due(square)),
            if differ_in_flags(layout.at(square), due(square)) { ", with other flags" } else { "" },
        );
        let (area, shown) = evidence::window(layout, square);
        let owed = area.squares().filter_map(|square| Some((square, due(square)?))).collect();
        let shown = evidence::board("As it was shown".into(), (area, shown));
        let owed = evidence::board("As it should have been".into(), (area, owed));
        Some(Violation::new(SHOWN, format!("square {square}"), summary).boards(shown, owed))
    }
}

fn differ_in_flags(one: Option<Piece>, other: Option<Piece>) -> bool {
    one.zip(other).is_some_and(|(one, other)| one.id == other.id && one.flags != other.flags)
}

fn about(clause: &'static str, token: Token, summary: String) -> Violation {
    Violation::new(clause, format!("move {token}"), summary)
}

impl Check for ScreenCheck {
    const NAME: &'static str = "world-screen";
    const CLAUSES: &'static [&'static str] = &[OFFERED, SHOWN, KEPT, UNDONE];
    const ONLY_IF_FED: bool = true;
    const PROMISE: &'static str =
        "A player is shown exactly what follows from the messages that it has had and the moves that it has made.";
    const PROMISES: &'static [(&'static str, &'static str)] = &[
        (OFFERED, "Each move that the client predicts is legal on its screen."),
        (SHOWN, "Each square shows what the client was told, under the moves that it predicts."),
        (KEPT, "A predicted move stays on the screen until it is accepted or something undoes it."),
        (UNDONE, "A predicted move goes at once when something undoes it, with every move that is tied to it."),
    ];
    const NEEDS: &'static str = "a bot that connects and is sent the world";
    type Event = Event;

    fn observe(&mut self, entry: &Entry<'_, Event>, judge: &mut Judge<'_>) {
        let (&Actor::Bot(bot), Event::Bot(deed)) = (entry.actor, entry.event) else { return };
        if let Deed::Dialling = deed {
            self.screens.insert(bot, Screen::default());
        }
        let Some(screen) = self.screens.get_mut(&bot) else { return };
        let violation = match deed {
            &Deed::Sent(token, request) => screen.handle_move(token, request, self.cross_board, judge),
            Deed::Received(message) => return screen.handle_message(message),
            Deed::Saw(view) if screen.colour.is_some() => {
                screen.judge_predictions(view, judge).or_else(|| screen.judge_squares(view, judge))
            }
            _ => None,
        };
        // Once the model has parted from the client, the rest of the connection would only repeat the news.
        if violation.is_some() || matches!(deed, Deed::Disconnected) {
            self.screens.remove(&bot);
        }
        violation.into_iter().for_each(|violation| judge.violation(violation.bots([bot])));
    }
}
