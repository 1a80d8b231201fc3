use cozy_chess::{Color, GameStatus};

use super::*;

const BULLET: Control = (Duration::from_secs(60), Duration::ZERO);
const TIMED: &str = "[TimeControl \"60+0\"]\n[Termination \"Time forfeit\"]\n\
    1. e4 {[%clk 0:01:00]} e5 {[%clk 0:01:00]} 2. Nf3 {[%clk 0:00:57]} Nc6 {[%clk 0:00:59]} 1-0\n";

#[test]
fn invented_games_are_legal_and_as_long_and_varied_as_real_ones() {
    let (mut lengths, mut mates, mut repetitions) = (Vec::new(), 0, 0);
    for game in 0..1000 {
        let script = Playbook::default().script(game, &Board::default(), BULLET);
        let mut boards = vec![Board::default()];
        for &chosen in &script.moves {
            let mut board = boards[boards.len() - 1].clone();
            board.try_play(chosen).unwrap();
            boards.push(board);
        }
        let last = &boards[boards.len() - 1];
        mates += usize::from(last.status() == GameStatus::Won);
        if script.ending == Ending::Repetition {
            repetitions += 1;
            assert!(boards.iter().filter(|board| board.same_position(last)).count() >= 3);
        }
        lengths.push(script.moves.len());
    }
    lengths.sort_unstable();
    assert!((54..70).contains(&lengths[500]) && (95..130).contains(&lengths[900]), "{} {}", lengths[500], lengths[900]);
    assert!((150..330).contains(&mates) && repetitions > 10, "{mates} mates, {repetitions} repetitions");
}

#[test]
fn the_game_id_alone_decides_the_script() {
    let script = |game| Playbook::default().script(game, &Board::default(), BULLET);
    assert_eq!(script(7), script(7));
    assert_ne!(script(7).moves, script(8).moves);
}

#[test]
fn a_recorded_game_keeps_its_clocks_and_stretches_them_to_another_time_control() {
    let (playbook, _) = Playbook::from_pgn(TIMED.as_bytes()).unwrap();
    let script = playbook.script(1, &Board::default(), BULLET);
    assert_eq!(
        [2, 3, 4].map(|ply| script.think(ply)),
        [Some(Duration::from_secs(3)), Some(Duration::from_secs(1)), None]
    );
    assert_eq!(script.ending, Ending::Flags(Color::Black));
    let slower = playbook.script(1, &Board::default(), (Duration::from_secs(180), Duration::ZERO));
    assert_eq!(slower.think(2), Some(Duration::from_secs(9)));
}

#[test]
fn skipped_games_are_counted_by_reason() {
    let text = format!("{TIMED}[Event \"?\"]\n1. e4 Ke3 *\n[Event \"?\"]\n1. e4 *\n[Event \"?\"]\n*");
    assert_eq!(
        Playbook::from_pgn(text.as_bytes()).unwrap().1,
        "4 games and 5 plies read, 1 games usable; 1 skipped for an illegal move (first: game 2: \"Ke3\" is not a \
         legal move); 2 skipped for having fewer than two plies (first: game 3)"
    );
}

#[test]
fn a_file_with_no_usable_game_is_an_error_that_names_the_cause() {
    let cases: [(&[u8], &str); 3] =
        [(b"", "no PGN game"), (b"\xff\xfe[\0E\0", "UTF-8"), (b"[Event \"?\"] *", "fewer than two plies")];
    for (bytes, cause) in cases {
        assert!(Playbook::from_pgn(bytes).unwrap_err().contains(cause));
    }
}
