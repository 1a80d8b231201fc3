//! `simul-engine` from the starting position, beside cozy-chess, which knows only 8 x 8 and the standard pieces.

use std::fs;
use std::process::{Command, ExitCode};

use cozy_chess::Board;

use crate::bare;
use crate::bench::{Bench, Outcome, check};
use crate::figure::Figure;
use crate::process::Process;

/// The role in which this program prints cozy-chess's count.
pub const COZY_CHESS: &str = "cozy-chess";

const START: &str = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1";
/// The same game with a file of missing tiles, which needs the bitboards of a large board.
const WIDE_START: &str = "rnbqkbnr*/pppppppp*/8*/8*/8*/8*/PPPPPPPP*/RNBQKBNR* w - - 0 1";
/// Nobody can castle within six plies, so both have this count.
const LEAVES: &str = "119060324";

pub fn measure(bench: &Bench) -> Outcome<Vec<Figure>> {
    let engine = |arguments: [&str; 5], line| cpu_s(bench, bench.command("simul-engine").args(arguments), line);
    let perft = engine(["perft", "--fen", START, "--depth", "6"], LEAVES)?;
    let baseline = cpu_s(bench, &mut bare::command(COZY_CHESS)?, LEAVES)?;
    let wide = engine(["perft", "--fen", WIDE_START, "--depth", "6"], LEAVES)?;
    let search = engine(["search", "--fen", START, "--depth", "10"], "depth 10")?;
    Ok(vec![
        Figure::new("CPU for perft(6)", perft, "s").at_most(3.0),
        Figure::new("The same", perft, "s").beside("cozy-chess", baseline),
        Figure::new("The same on the bitboards for 16 x 16", wide, "s").beside("8 x 8", perft),
        Figure::new("CPU for a search to depth 10", search, "s").at_most(5.0),
    ])
}

/// What a command costs, if it prints `line`.
fn cpu_s(bench: &Bench, command: &mut Command, line: &str) -> Outcome<f64> {
    let folder = bench.folder("engine")?;
    let usage = Process::start(command, &folder)?.finish()?;
    let output = fs::read_to_string(folder.join("output.txt"))?;
    check(output.lines().any(|printed| printed == line), || format!("no `{line}` in {}", folder.display()))?;
    Ok(usage.cpu_s)
}

pub fn print_baseline() -> ExitCode {
    println!("{}", perft(&Board::default(), 6));
    ExitCode::SUCCESS
}

/// Like the engine, it counts the last ply's moves without making them.
fn perft(board: &Board, depth: u8) -> usize {
    let mut leaves = 0;
    let after = |legal| {
        let mut next = board.clone();
        next.play_unchecked(legal);
        perft(&next, depth - 1)
    };
    board.generate_moves(|moves| {
        leaves += if depth == 1 { moves.len() } else { moves.into_iter().map(after).sum() };
        false
    });
    leaves
}
