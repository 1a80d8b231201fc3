use super::*;

const CLEAN: &str = "[Event \"a \\\"]\\\" b\"]\n[TimeControl \"60+1\"]\n[Termination \"Time forfeit\"]\n\n\
    1. e4 { [%clk 0:01:00] } e5 2. Nf3 { [%clk 0:00:58.5] } Nf6 3. Bc4 Bc5 4. O-O 0-1\n";

fn plies(text: &str) -> Vec<Result<usize, Flaw>> {
    read(text).map(|game| game.map(|record| record.moves.len())).collect()
}

#[test]
fn a_game_gives_its_moves_clocks_and_ending() {
    let record = read(CLEAN).next().unwrap().unwrap();
    assert_eq!(record.moves.len(), 7);
    assert_eq!(record.clocks[..3], [Some(Duration::from_secs(60)), None, Some(Duration::from_millis(58_500))]);
    assert_eq!(record.control, Some((Duration::from_secs(60), Duration::from_secs(1))));
    assert_eq!((record.winner, record.on_time, record.set_up), (Some(Color::Black), true, None));
}

#[test]
fn the_ways_that_people_save_a_game_read_alike() {
    let variants = [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', " "),
        CLEAN.replace('\n', "\n\n"),
        CLEAN.replace(". ", "."),
        CLEAN.replace("O-O", "0-0!?"),
        CLEAN.replace("Nf3", "Ng1-f3 $1 ±"),
        CLEAN.replace("[%clk ", "[%clk\n"),
        CLEAN.replace("TimeControl", "timecontrol"),
        CLEAN.replace("e5 ", "1... e5 (1... c5 { [%clk 0:00:01] ) } (1... e6 1-0)) ; Nf3 {\n"),
        format!("My games (2024)\n% an escape line\n{CLEAN}\nThe end\n"),
    ];
    for variant in variants {
        assert_eq!(read(&variant).collect::<Vec<_>>(), read(CLEAN).collect::<Vec<_>>(), "{variant}");
    }
}

#[test]
fn moves_read_alike_as_books_print_them() {
    let export = "1. e4 Nf6 2. e5 d5 3. exd6 Bd7 4. dxc7 Qxc7 5. Ke2 Rg8 *";
    for printed in ["1. ♙e4 ♞f6 2. e5 d5 3. e:d6ep ♝d7 4. d:c7 ♛:c7 5. ♔e2 ♜g8 *", &export.replace("d6", "d6e.p.")]
    {
        assert_eq!(read(printed).collect::<Vec<_>>(), read(export).collect::<Vec<_>>(), "{printed}");
    }
    assert_eq!(plies(export), [Ok(10)]);
}

#[test]
fn a_damaged_game_costs_only_itself() {
    let cases = [
        ("[Event \"?\"]\n1. e4 e4 2. d4 *", Flaw::Move("e4".into())),
        ("[Event \"?\"]\n1. e4 -- 2. d4 *", Flaw::Move("--".into())),
        ("[Variant \"Atomic\"]\n1. e4 *", Flaw::Variant("Atomic".into())),
        ("[FEN \"8/8/8/8/8/8/8/8 w - - 0 1\"]\n*", Flaw::Fen),
        ("[Event \"?\"]\n1. e4 { oops e5 *", Flaw::Unclosed),
        ("[Event \"?\"]\n1. e4 ( 1. d4 e5 *", Flaw::Unclosed),
    ];
    for (damaged, flaw) in cases {
        assert_eq!(plies(&format!("{CLEAN}{damaged}\n{CLEAN}")), [Ok(7), Err(flaw), Ok(7)]);
    }
}

#[test]
fn games_need_neither_tags_nor_a_result() {
    assert_eq!(plies("1. e4 e5 1-0 1. d4\n[Event \"?\"]\n[Event \"?\"]\n1. c4"), [Ok(2), Ok(1), Ok(0), Ok(1)]);
    assert_eq!(plies("name,score\nann,3\n"), []);
}

#[test]
fn a_game_cut_off_anywhere_is_read_without_a_panic() {
    for end in 1..CLEAN.len() {
        assert_eq!(plies(&CLEAN[..end]).len(), 1, "{}", &CLEAN[..end]);
    }
}
