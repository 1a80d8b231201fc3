//! A broken rule, and the data from which a report draws it.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use super::check::BotId;
use crate::results::Evidence;
use crate::time::Time;

/// A broken rule, with what a person needs to find the cause.
///
/// ```
/// use simul_kit::{Board, BotId, Step, Time, Violation};
///
/// let at = Time::from_millis;
/// let board = |caption| Board::new(caption, ["a", "b"], ["2", "1"]);
/// let (seen, mut truth) = (board("As bot 3 saw it"), board("As committed"));
/// truth.put(0, 1, "♜", true, "white rook");
///
/// Violation::new("view", "square a1", "the rook is missing")
///     .bots([BotId(3)])
///     .steps([
///         Step::message(BotId(3), "node", at(100), Some(at(140)), "move b1a1"),
///         Step::at("node", at(141), "commits it"),
///     ])
///     .boards(seen, truth)
///     .bar("the turn", [("thinking", at(0), at(100)), ("network", at(100), at(140))]);
/// ```
#[derive(Clone, Debug)]
pub struct Violation(pub(super) Evidence);

impl Violation {
    /// `clause` was broken in `subject`, a game or a square, in the way that `summary` says.
    pub fn new(clause: &'static str, subject: impl Display, summary: impl Display) -> Violation {
        let (subject, summary) = (subject.to_string(), summary.to_string());
        Violation(Evidence { clause: clause.into(), subject, summary, ..Evidence::default() })
    }

    /// Adds the bots involved.
    pub fn bots(mut self, bots: impl IntoIterator<Item = BotId>) -> Violation {
        self.0.bots.extend(bots.into_iter().map(|bot| bot.0));
        self
    }

    /// Adds lines of text that explain it, such as the values that a square has held.
    pub fn events(mut self, events: impl IntoIterator<Item: Display>) -> Violation {
        self.0.events.extend(events.into_iter().map(|event| event.to_string()));
        self
    }

    /// Adds what led there, in any order. The report draws a sequence diagram, and the terminal lists them.
    pub fn steps(mut self, steps: impl IntoIterator<Item = Step>) -> Violation {
        self.0.steps.extend(steps);
        self.0.steps.sort_by(|one, other| one.at_s.total_cmp(&other.at_s));
        self
    }

    /// Adds the board as a client saw it and as it truly was. The report marks the squares on which they differ.
    pub fn boards(mut self, seen: Board, truth: Board) -> Violation {
        self.0.boards = Some([seen, truth]);
        self
    }

    /// Adds a bar of named spans, each from one true time to another. A violation's bars share a time axis, and spans
    /// of one name share a colour. Empty spans are dropped.
    pub fn bar(
        mut self,
        label: impl Display,
        spans: impl IntoIterator<Item = (impl Display, Time, Time)>,
    ) -> Violation {
        let spans = spans.into_iter().filter(|(_, from, until)| from < until);
        let spans = spans.map(|(name, from, until)| (name.to_string(), from.as_secs_f64(), until.as_secs_f64()));
        self.0.bars.push(Bar { label: label.to_string(), spans: spans.collect() });
        self
    }
}

/// Something that one party did, or a message from one to another. Parties are told apart by their names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Step {
    /// When it was done or sent, in true seconds.
    pub at_s: f64,
    /// Who did or sent it.
    pub by: String,
    /// Whom a message was for.
    pub to: Option<String>,
    /// When a message arrived, if it is known to have.
    pub arrived_s: Option<f64>,
    /// What was done or said.
    pub text: String,
}

impl Step {
    /// Something that `party` did or noticed.
    pub fn at(party: impl Display, at: Time, text: impl Display) -> Step {
        Step { at_s: at.as_secs_f64(), by: party.to_string(), to: None, arrived_s: None, text: text.to_string() }
    }

    /// A message. One that is not known to have `arrived` is drawn dashed.
    pub fn message(
        from: impl Display,
        to: impl Display,
        sent: Time,
        arrived: Option<Time>,
        text: impl Display,
    ) -> Step {
        Step { to: Some(to.to_string()), arrived_s: arrived.map(Time::as_secs_f64), ..Step::at(from, sent, text) }
    }
}

/// A grid with pieces on it. Up to about twelve squares a side fit a phone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Board {
    /// Whose board it is, and when.
    pub caption: String,
    /// The columns' labels, from the left.
    pub columns: Vec<String>,
    /// The rows' labels, from the top.
    pub rows: Vec<String>,
    #[doc(hidden)]
    pub pieces: Vec<Piece>,
}

impl Board {
    /// An empty board, with labels for its columns from the left and for its rows from the top.
    pub fn new(
        caption: impl Display,
        columns: impl IntoIterator<Item: Display>,
        rows: impl IntoIterator<Item: Display>,
    ) -> Board {
        Board {
            caption: caption.to_string(),
            columns: columns.into_iter().map(|label| label.to_string()).collect(),
            rows: rows.into_iter().map(|label| label.to_string()).collect(),
            pieces: Vec::new(),
        }
    }

    /// Adds a piece, counting from the top left. `symbol` is a letter or a solid glyph such as `♜`, which is filled
    /// light or dark. `name` says in words all that sets the piece apart. A square may hold several.
    pub fn put(&mut self, column: usize, row: usize, symbol: impl Display, is_light: bool, name: impl Display) {
        self.pieces.push(Piece { column, row, symbol: symbol.to_string(), is_light, name: name.to_string() });
    }
}

/// What [`Board::put`] was given.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    pub column: usize,
    pub row: usize,
    pub symbol: String,
    pub is_light: bool,
    pub name: String,
}

/// What [`Violation::bar`] was given.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bar {
    pub label: String,
    /// Each span's name, start and end, in true seconds.
    pub spans: Vec<(String, f64, f64)>,
}
