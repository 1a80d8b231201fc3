//! Reads the main lines and clocks of a PGN file. A damaged game costs only itself.

#[cfg(test)]
mod tests;
mod tokens;

use std::time::Duration;

use cozy_chess::util::parse_san_move;
use cozy_chess::{Board, Color, Move};

use tokens::{Token, Tokens};

/// One game of a file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    /// The position before the first move, unless it is the usual one.
    pub set_up: Option<Board>,
    /// The main line.
    pub moves: Vec<Move>,
    /// For each move, the mover's clock after it.
    pub clocks: Vec<Option<Duration>>,
    /// The starting time and the increment.
    pub control: Option<(Duration, Duration)>,
    /// `None` for a draw or an unfinished game.
    pub winner: Option<Color>,
    /// Whether the `Termination` tag blames the clock.
    pub on_time: bool,
}

/// Why a game could not be read.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Flaw {
    /// The word, cut short if it is long.
    #[error("{0:?} is not a legal move")]
    Move(String),
    /// The variant's name.
    #[error("{0:?} is not standard chess")]
    Variant(String),
    /// The `FEN` tag is wrong.
    #[error("its FEN is not a possible position")]
    Fen,
    /// The game's end is hidden in a comment or a variation.
    #[error("a comment or a variation is never closed")]
    Unclosed,
}

/// The games of a file, in order.
pub fn read(text: &str) -> impl Iterator<Item = Result<Record, Flaw>> {
    let mut tokens = Tokens::new(text).peekable();
    std::iter::from_fn(move || {
        let mut reader = Reader::default();
        while let Some(&token) = tokens.peek() {
            if matches!(token, Token::Tag { name, .. } if reader.is_next_game(name)) {
                break;
            }
            tokens.next();
            if reader.handle(token) == Progress::Finished {
                break;
            }
        }
        reader.finish()
    })
}

#[derive(PartialEq)]
enum Progress {
    Reading,
    Finished,
}

#[derive(Default)]
struct Reader {
    record: Record,
    board: Board,
    flaw: Option<Flaw>,
    has_tags: bool,
    has_event: bool,
    has_movetext: bool,
    variation_depth: usize,
}

impl Reader {
    /// A game that lacks its closing result ends where the tags of the next begin.
    fn is_next_game(&self, tag: &str) -> bool {
        self.has_movetext || (self.has_event && tag.eq_ignore_ascii_case("event"))
    }

    fn handle(&mut self, token: Token) -> Progress {
        match token {
            Token::Tag { name, value } => self.tag(&name.to_ascii_lowercase(), value),
            Token::VariationStart => self.variation_depth += 1,
            Token::VariationEnd => self.variation_depth = self.variation_depth.saturating_sub(1),
            Token::UnclosedComment => self.spoil(Flaw::Unclosed),
            _ if self.variation_depth > 0 => {}
            Token::Comment(text) => {
                if let (Some(last), Some(clock)) = (self.record.clocks.last_mut(), clock_in(text)) {
                    *last = Some(clock);
                }
            }
            Token::Word(word) => return self.word(word),
        }
        Progress::Reading
    }

    fn tag(&mut self, name: &str, value: &str) {
        self.has_tags = true;
        let lower = value.to_ascii_lowercase();
        match name {
            "event" => self.has_event = true,
            "result" => self.record.winner = result(value).flatten(),
            "timecontrol" => self.record.control = time_control(value),
            "termination" => self.record.on_time = lower.contains("time"),
            "variant" if !["", "standard", "chess", "normal", "from position"].contains(&lower.as_str()) => {
                self.spoil(Flaw::Variant(excerpt(value)));
            }
            "fen" if !value.is_empty() => match value.split_whitespace().collect::<Vec<_>>().join(" ").parse() {
                Ok(board) => {
                    self.board = board;
                    self.record.set_up = (self.board != Board::default()).then(|| self.board.clone());
                }
                Err(_) => self.spoil(Flaw::Fen),
            },
            _ => {}
        }
    }

    fn word(&mut self, word: &str) -> Progress {
        let started = self.has_tags || self.has_movetext;
        if let Some(winner) = result(word).filter(|_| started) {
            self.record.winner = winner.or(self.record.winner);
            return Progress::Finished;
        }
        let Some(san) = san(word) else { return Progress::Reading };
        match parse_san_move(&self.board, &san) {
            Ok(chosen) => {
                self.board.play_unchecked(chosen);
                self.record.moves.push(chosen);
                self.record.clocks.push(None);
            }
            // Prose between games, such as a title, is not a game.
            Err(_) if !started => return Progress::Reading,
            Err(_) => self.spoil(Flaw::Move(excerpt(word))),
        }
        self.has_movetext = true;
        Progress::Reading
    }

    fn spoil(&mut self, flaw: Flaw) {
        self.flaw.get_or_insert(flaw);
    }

    fn finish(mut self) -> Option<Result<Record, Flaw>> {
        if self.variation_depth > 0 {
            self.spoil(Flaw::Unclosed);
        }
        (self.has_tags || self.has_movetext).then(|| self.flaw.map_or(Ok(self.record), Err))
    }
}

fn excerpt(text: &str) -> String {
    text.chars().take(24).collect()
}

/// The winner that a result names, or `None` if the word is not a result.
fn result(word: &str) -> Option<Option<Color>> {
    match word {
        "1-0" | "1–0" => Some(Some(Color::White)),
        "0-1" | "0–1" => Some(Some(Color::Black)),
        "1/2-1/2" | "1/2–1/2" | "½-½" | "½–½" | "1/2" | "*" => Some(None),
        _ => None,
    }
}

/// The move in a word without its annotations, or `None` for a move number, a glyph or the letters of "e.p.".
fn san(word: &str) -> Option<String> {
    let bare =
        word.split('$').next()?.trim_end_matches(|c: char| !c.is_ascii_alphanumeric() && !('♔'..='♟').contains(&c));
    let is_castling = bare.contains(['-', '–']) && bare.chars().all(|c| "0oO-–".contains(c));
    if is_castling {
        return Some(bare.replace(['0', 'o'], "O").replace('–', "-"));
    }
    let is_move = !bare.chars().all(|c| c.is_ascii_digit()) && !["e", "p", "ep", "N"].contains(&bare);
    // A null move has no letters, and passing over it would give every later move to the wrong side.
    (is_move || word == "--").then(|| bare.trim_end_matches(['e', 'p']).chars().filter_map(letter).collect())
}

/// A character of a move as export format has it. Books and some sites print figurines, and `:` for a capture.
fn letter(printed: char) -> Option<char> {
    match printed {
        '♔'..='♟' => "KQRBN".chars().nth((printed as usize - '♔' as usize) % 6),
        ':' => Some('x'),
        '-' => None,
        other => Some(other),
    }
}

/// `180` or `180+2`, in seconds.
fn time_control(value: &str) -> Option<(Duration, Duration)> {
    let (base, increment) = value.split_once('+').unwrap_or((value, "0"));
    Some((seconds(base)?, seconds(increment)?)).filter(|(base, _)| !base.is_zero())
}

/// The `[%clk 0:02:59.9]` of a comment.
fn clock_in(comment: &str) -> Option<Duration> {
    let (_, after) = comment.split_once("[%clk")?;
    let (clock, _) = after.split_once(']')?;
    clock.splitn(3, ':').try_fold(Duration::ZERO, |total, part| Some(total * 60 + seconds(part)?))
}

fn seconds(text: &str) -> Option<Duration> {
    let seconds: f64 = text.trim().parse().ok()?;
    (0.0..1e6).contains(&seconds).then(|| Duration::from_millis((seconds * 1000.0).round() as u64))
}
