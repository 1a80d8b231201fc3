//! Writes a game as PGN.

use chrono::DateTime;

use super::game::{BadLog, Game, standing};
use crate::protocol::{Color, GameResult, GameSummary, Termination};

const LINE_CHARS: usize = 79;

/// The game in PGN export format, with a `[%clk]` after each move. `names` are White's and Black's.
pub fn write(game: &Game, names: &[String; 2], summary: &GameSummary) -> Result<String, BadLog> {
    let mut text = String::new();
    for (name, value) in tags(game, names, summary) {
        text += &format!("[{name} \"{}\"]\n", value.replace('\\', "\\\\").replace('"', "\\\""));
    }
    let mut position = game.setup.position()?;
    let mut words = Vec::new();
    for moved in game.moves() {
        let legal = position.legal(&moved.uci).ok_or_else(|| BadLog(format!("{} is not legal", moved.uci)))?;
        let dots = if moved.by == Color::White { "." } else { "..." };
        words.push(format!("{}{dots} {}", position.move_number(), position.san(legal)));
        let (seconds, tenths) = (moved.clocks[moved.by] / 1000, moved.clocks[moved.by] % 1000 / 100);
        words.push(format!("{{ [%clk {}:{:02}:{:02}.{tenths}] }}", seconds / 3600, seconds / 60 % 60, seconds % 60));
        position.play(legal);
    }
    words.push(result(game).into());
    let mut column = LINE_CHARS;
    for word in words {
        let fits = column + 1 + word.len() <= LINE_CHARS;
        text.push(if fits { ' ' } else { '\n' });
        column = word.len() + if fits { column + 1 } else { 0 };
        text += &word;
    }
    Ok(text + "\n\n")
}

fn result(game: &Game) -> &'static str {
    match standing(game.ply, game.ended()).1 {
        GameResult::WhiteWins => "1-0",
        GameResult::BlackWins => "0-1",
        GameResult::Draw => "1/2-1/2",
        GameResult::Undecided => "*",
    }
}

fn tags(game: &Game, [white, black]: &[String; 2], summary: &GameSummary) -> Vec<(&'static str, String)> {
    use Termination::*;
    let (setup, control) = (&game.setup, game.setup.time_control);
    let started = DateTime::from_timestamp_millis(summary.started_at).unwrap_or_default();
    let kind = if setup.rated { "Rated game" } else { "Casual game" };
    let termination = match standing(game.ply, game.ended()).2 {
        Ongoing => "unterminated",
        Timeout | TimeoutVsInsufficientMaterial => "time forfeit",
        Abandonment | AbandonmentVsInsufficientMaterial | Aborted | NoShow => "abandoned",
        _ => "normal",
    };
    let mut tags = vec![
        ("Event", setup.tournament_id.clone().unwrap_or_else(|| kind.into())),
        ("Site", "Simul".into()),
        ("Date", started.format("%Y.%m.%d").to_string()),
        ("Round", "-".into()),
        ("White", white.clone()),
        ("Black", black.clone()),
        ("Result", result(game).into()),
        ("GameId", setup.game_id.to_string()),
        ("UTCTime", started.format("%H:%M:%S").to_string()),
        ("TimeControl", format!("{}+{}", control.initial_ms() / 1000, control.increment_ms() / 1000)),
        ("Termination", termination.into()),
    ];
    for (name, change) in [("WhiteElo", summary.white_rating), ("BlackElo", summary.black_rating)] {
        tags.extend(change.map(|change| (name, format!("{:.0}", change.before))));
    }
    if let Some(fen) = &setup.fen {
        tags.extend([("SetUp", "1".into()), ("FEN", fen.clone())]);
    }
    tags
}
