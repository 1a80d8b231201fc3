//! Glicko-2.

use skillratings::Outcomes;
use skillratings::glicko2::{Glicko2Config, Glicko2Rating, glicko2_rating_period};

use crate::protocol::{GameResult, Rating};

/// The rating of a player who has no games in a pool.
pub fn unproven(rating: f64) -> Rating {
    Rating { rating, rd: 350.0, volatility: 0.06, games: 0 }
}

/// `player` after one rating period against these opponents.
pub fn after_period(player: Rating, games: &[(Rating, Outcomes)]) -> Rating {
    let theirs = |of: Rating| Glicko2Rating { rating: of.rating, deviation: of.rd, volatility: of.volatility };
    let results: Vec<_> = games.iter().map(|&(opponent, outcome)| (theirs(opponent), outcome)).collect();
    let new = glicko2_rating_period(&theirs(player), &results, &Glicko2Config { tau: 0.5, ..Glicko2Config::new() });
    let games = player.games + games.len() as u32;
    Rating { rating: new.rating, rd: new.deviation, volatility: new.volatility, games }
}

/// White's and Black's ratings after a game, unless it has no result.
pub fn after_game([white, black]: [Rating; 2], result: GameResult) -> Option<[Rating; 2]> {
    let (for_white, for_black) = match result {
        GameResult::WhiteWins => (Outcomes::WIN, Outcomes::LOSS),
        GameResult::BlackWins => (Outcomes::LOSS, Outcomes::WIN),
        GameResult::Draw => (Outcomes::DRAW, Outcomes::DRAW),
        GameResult::Undecided => return None,
    };
    Some([after_period(white, &[(black, for_white)]), after_period(black, &[(white, for_black)])])
}
