//! What the bots play: invented games, or those of a PGN file.
//!
//! The two players of a game never talk. Each derives the same [`Script`] from the game's id.

mod ending;
mod generate;
#[cfg(test)]
mod tests;
mod think;

use std::collections::BTreeMap;
use std::time::Duration;

use cozy_chess::{Board, Move};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::pgn::{self, Flaw, Record};
pub(crate) use ending::Ending;
pub(crate) use generate::choose;
use think::Pace;

/// The starting time and the increment.
type Control = (Duration, Duration);

#[derive(Debug, PartialEq)]
pub(crate) struct Script {
    pub moves: Vec<Move>,
    /// Every player holds these, so they are kept short.
    thinks_us: Vec<u32>,
    pub ending: Ending,
}

impl Script {
    fn new(moves: &[Move], think: impl FnMut(usize) -> Duration, ending: Ending) -> Script {
        let thinks = (0..moves.len()).map(think);
        let thinks_us = thinks.map(|think| think.as_micros().try_into().unwrap_or(u32::MAX)).collect();
        Script { moves: moves.to_vec(), thinks_us, ending }
    }

    /// The think before the move at `ply`. Zero is a premove.
    pub(crate) fn think(&self, ply: usize) -> Option<Duration> {
        self.thinks_us.get(ply).map(|micros| Duration::from_micros((*micros).into()))
    }
}

/// The games that bots choose from. The default one invents them.
#[derive(Debug, Default)]
pub struct Playbook {
    records: Vec<Record>,
}

impl Playbook {
    /// The usable games of a PGN file, and a sentence that says what was read and what was skipped.
    ///
    /// # Errors
    /// If no game is usable, with the reasons.
    pub fn from_pgn(bytes: &[u8]) -> Result<(Self, String), String> {
        if bytes.contains(&0) {
            return Err("it is not UTF-8 text: unpack it, or save it again as UTF-8".into());
        }
        let (mut records, mut games, mut plies) = (Vec::new(), 0, 0);
        let mut skipped = BTreeMap::<&str, (usize, String)>::new();
        for game in pgn::read(&String::from_utf8_lossy(bytes)) {
            games += 1;
            plies += game.as_ref().map_or(0, |record| record.moves.len());
            let example =
                game.as_ref().map_or_else(|flaw| format!("game {games}: {flaw}"), |_| format!("game {games}"));
            match usable(game) {
                Ok(record) => records.push(record),
                Err(reason) => skipped.entry(reason).or_insert((0, example)).0 += 1,
            }
        }
        if games == 0 {
            return Err("it holds no PGN game".into());
        }
        let mut summary = format!("{games} games and {plies} plies read, {} games usable", records.len());
        for (reason, (count, example)) in skipped {
            summary += &format!("; {count} skipped for {reason} (first: {example})");
        }
        if records.is_empty() { Err(summary) } else { Ok((Self { records }, summary)) }
    }

    /// The script for the game with this id. A game from a set-up position is always invented.
    pub(crate) fn script(&self, game: u64, start: &Board, control: Control) -> Script {
        let mut rng = ChaCha8Rng::seed_from_u64(game);
        let pace = Pace::of(control);
        if let Some(record) = self.pick(control, &mut rng).filter(|_| *start == Board::default()) {
            let think = |ply| recorded_think(record, ply, control, &mut rng).unwrap_or_else(|| pace.draw(&mut rng));
            let ending = match record.winner {
                Some(winner) if record.on_time => Ending::Flags(!winner),
                Some(winner) => Ending::Resigns(!winner),
                None => Ending::Agreed,
            };
            return Script::new(&record.moves, think, ending);
        }
        let (moves, ending) = generate::game(start, &mut rng);
        Script::new(&moves, |_| pace.draw(&mut rng), ending)
    }

    /// A game that was played at this time control, or failing that any game.
    fn pick(&self, control: Control, rng: &mut impl Rng) -> Option<&Record> {
        let alike: Vec<&Record> = self.records.iter().filter(|record| record.control == Some(control)).collect();
        alike.choose(rng).copied().or_else(|| self.records.choose(rng))
    }
}

/// A think for a move that no script foresaw.
pub(crate) fn improvised_think(control: Control, rng: &mut impl Rng) -> Duration {
    Pace::of(control).draw(rng)
}

fn usable(game: Result<Record, Flaw>) -> Result<Record, &'static str> {
    match game {
        Ok(record) if record.set_up.is_some() => Err("a set-up position, which no matchmade game starts from"),
        Ok(record) if record.moves.len() < 2 => Err("having fewer than two plies"),
        Ok(record) => Ok(record),
        Err(Flaw::Move(_)) => Err("an illegal move"),
        Err(Flaw::Variant(_)) => Err("a chess variant"),
        Err(Flaw::Fen) => Err("an impossible position"),
        Err(Flaw::Unclosed) => Err("an unclosed bracket"),
    }
}

/// What the record's clocks say that a move took, stretched from its time control to `control`.
fn recorded_think(record: &Record, ply: usize, control: Control, rng: &mut impl Rng) -> Option<Duration> {
    let (before, after) = (record.clocks[ply.checked_sub(2)?]?, record.clocks[ply]?);
    // Without a `TimeControl` tag, the first clock is the best guess at the starting time.
    let own = record.control.or_else(|| Some((record.clocks[0]?, Duration::ZERO)))?;
    let think = (before + own.1).saturating_sub(after);
    // Most moves that take no time on a clock of whole seconds are quick moves, not premoves.
    if think.is_zero() && rng.random_ratio(2, 3) {
        return Some(Duration::from_millis(rng.random_range(100..500)));
    }
    Some(think.mul_f64(think::budget(control) / think::budget(own)))
}
