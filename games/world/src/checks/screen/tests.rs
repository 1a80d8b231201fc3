//! Tiny histories for `world-screen`. One white bot looks at the first board, and pushes the first pawn.

use std::sync::Arc;

use simul_kit::{Link, Trial};

use super::*;
use crate::protocol::{Batch, Moved, SNAPSHOT_RADIUS, Snapshot};
use crate::rules::{Area, Layout, Position, Square};
use crate::testing::{Table, normal, square};

/// From and to.
type Path = ((i32, i32), (i32, i32));

struct Story(Trial<ScreenCheck>);

fn push() -> Move {
    normal(&Table::default(), (0, 6), (0, 5))
}

/// A fresh world in which each of these pieces has made one move.
fn board(moves: &[Path]) -> Layout {
    let area = Area::around(square(4, 4), SNAPSHOT_RADIUS);
    let mut table = Table::default();
    for &(from, to) in moves {
        table.0.extend([(square(from.0, from.1), None), (square(to.0, to.1), Some(moved(from)))]);
    }
    Layout::of(area, area.squares().filter_map(|square: Square| Some((square, table.at(square)?))))
}

fn moved((x, y): (i32, i32)) -> Piece {
    Piece { moves: 1, ..Piece::starting_on(square(x, y)).unwrap() }
}

const PUSH: Path = ((0, 6), (0, 5));

impl Story {
    fn new() -> Self {
        let mut story = Self(Trial::simulated(ScreenCheck::new(CrossBoard::Relaxed), &[Link::preset("lan").unwrap()]));
        let snapshot = Snapshot { centre: square(4, 4), seq: 1, layout: board(&[]) };
        let greeting = ServerMessage::InitialState { colour: Colour::White, position: square(4, 4), snapshot };
        story.did(Deed::Dialling).got(greeting);
        story
    }

    fn pushed() -> Self {
        let mut story = Self::new();
        story.did(Deed::Sent(2, push()));
        story
    }

    fn did(&mut self, deed: Deed) -> &mut Self {
        self.0.record(Actor::Bot(BotId(0)), Event::Bot(deed), None);
        self
    }

    fn got(&mut self, message: ServerMessage) -> &mut Self {
        self.did(Deed::Received(Arc::new(message)))
    }

    fn heard(&mut self, (from, to): Path) -> &mut Self {
        let moves = vec![Moved { seq: 2, to: square(to.0, to.1), piece: moved(from) }];
        self.got(ServerMessage::Batch(Batch { moves, captures: Vec::new() }))
    }

    /// The clauses that a last view breaks.
    fn sees(&mut self, layout: Layout, pending: &[Token]) -> String {
        let pending = pending.iter().map(|token| (*token, Vec::new())).collect();
        self.did(Deed::Saw(View { layout, glimpse: false, pending }));
        self.0.finish().evidence.iter().map(|it| it.clause.as_str()).collect()
    }
}

#[test]
fn only_a_legal_move_is_predicted() {
    assert_eq!(Story::new().did(Deed::Sent(2, Move { to: square(0, 3), ..push() })).sees(board(&[]), &[2]), OFFERED);
}

#[test]
fn news_and_predictions_are_shown_at_once() {
    assert_eq!(Story::pushed().sees(board(&[PUSH]), &[2]), "");
    assert_eq!(Story::pushed().sees(board(&[]), &[2]), SHOWN);
    assert_eq!(Story::new().heard(PUSH).sees(board(&[PUSH]), &[]), "");
    assert_eq!(Story::new().heard(PUSH).sees(board(&[]), &[]), SHOWN);
    let accepted = || ServerMessage::Accepted { token: 2, seq: 2, captured: None };
    assert_eq!(Story::pushed().got(accepted()).sees(board(&[PUSH]), &[]), "");
    assert_eq!(Story::pushed().got(accepted()).sees(board(&[]), &[]), SHOWN);
}

#[test]
fn a_prediction_stays_for_five_seconds() {
    let at = |millis, layout, pending| {
        let mut story = Story::pushed();
        story.0.at(millis);
        story.sees(layout, pending)
    };
    assert_eq!([at(4900, board(&[]), &[]), at(5000, board(&[]), &[])], [KEPT, ""]);
    assert_eq!(at(5100, board(&[PUSH]), &[2]), UNDONE);
}

#[test]
fn a_piece_in_the_way_undoes_a_push_at_once() {
    for rival in [((1, 7), (0, 5)), ((1, 0), (0, 5))] {
        assert_eq!(Story::pushed().heard(rival).sees(board(&[rival]), &[]), "");
        assert_eq!(Story::pushed().heard(rival).sees(board(&[PUSH]), &[2]), UNDONE);
    }
}

#[test]
fn a_rejection_undoes_the_moves_that_are_tied_to_it_and_no_others() {
    let rejected = |later: (i32, i32), pending: &[Token]| {
        let mut story = Story::pushed();
        story.did(Deed::Sent(3, normal(&Table::default(), later, (later.0, later.1 - 1))));
        story.got(ServerMessage::Rejected { token: 3 }).sees(board(&[]), pending)
    };
    assert_eq!([rejected((0, 7), &[]), rejected((0, 7), &[2]), rejected((1, 6), &[])], ["", UNDONE, KEPT]);
}

#[test]
fn an_acceptance_that_overtakes_a_move_undoes_it_if_its_square_has_been_taken_since() {
    let overtaken = |is_taken: bool| {
        let mut story = Story::pushed();
        let pawn = push().piece;
        story.did(Deed::Sent(3, Move { piece: pawn, from: square(0, 5), to: square(0, 4), ..push() }));
        if is_taken {
            story.did(Deed::Sent(4, normal(&Table::default(), (1, 7), (0, 5))));
        }
        story.got(ServerMessage::Accepted { token: 3, seq: 3, captured: None });
        story.sees(board(&[((0, 6), (0, 4))]), &[])
    };
    assert!(!overtaken(true).contains(KEPT));
    assert_eq!(overtaken(false), KEPT);
}
