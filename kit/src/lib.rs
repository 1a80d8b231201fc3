//! What a game is written against: Host, Game, scenarios, history, checks and results.
