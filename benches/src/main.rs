//! Measures the shipped binaries beside their baselines, and prints a Markdown table. It needs Linux's `/proc`.
#![expect(clippy::disallowed_methods, clippy::disallowed_types, reason = "a benchmark stands outside every run")]

mod bare;
mod bench;
mod both_tools;
mod echo;
mod engine;
mod figure;
mod fleet;
mod process;
mod programs;
mod rated;
mod server;
mod simulator;
mod socket_io;
mod threads;
mod world;

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use clap::builder::{PossibleValue, PossibleValuesParser};

use crate::bench::{Bench, Outcome};
use crate::figure::{Figure, Standing};

/// The baselines get the allocator that the shipped binaries have.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A name, what it measures, and how. A run that fails its checks must give an error.
type Row = (&'static str, &'static str, fn(&Bench) -> Outcome<Vec<Figure>>);

const ROWS: &[Row] = &[
    ("sim-move", "The simulator's CPU for a message of rated chess", simulator::cost_of_a_message),
    ("launch-day", "The simulator's CPU for launch-day", simulator::launch_day),
    ("growth", "Ten times as many simulated bots", simulator::growth),
    ("long-run", "A ten times longer simulation", simulator::long_run),
    ("sweep", "A sweep on two cores", simulator::sweep),
    ("program-call", "A simulated program's trapped calls", programs::calls),
    ("program-node", "A simulated Node server under load", programs::node),
    ("program-sweep", "Seeds of a Node server with Redis", programs::sweep),
    ("program-idle", "Idle simulated programs", programs::idle),
    ("echo", "The swarm's round trips for its CPU", echo::round_trips),
    ("idle", "The swarm's memory for an idle connection", echo::idle_memory),
    ("threads", "The bots' work on two threads, without the kernel", threads::measure),
    ("finish", "The swarm's lag as thousands of rated bots finish", fleet::finish),
    ("shaping", "The cost and the precision of the swarm's links", echo::shaping),
    ("both-tools", "One scenario with faults, simulated and real", both_tools::latencies),
    ("js-echo", "JavaScript bots' round trips for their CPU", echo::javascript_round_trips),
    ("js-idle", "The memory of a plain JavaScript bot", echo::javascript_memory),
    ("js-socket-io", "The memory of a bot with socket.io-client", socket_io::memory),
    ("js-simulated", "2,000 simulated Socket.IO bots", socket_io::simulated),
    ("world", "The world server's start, moves, snapshots and lock times", world::measure),
    ("rated-sqlite", "One rated node's durable moves on SQLite", rated::on_sqlite),
    ("rated-postgres", "The same on a temporary PostgreSQL", rated::on_postgres),
    ("engine", "The chess engine's perft(6) and search", engine::measure),
    ("fleet", "The machines that a million rated players need", fleet::measure),
];
/// These run only when they are named.
const LONG_ROWS: &[Row] = &[("largest", "The largest simulation in 20 GB; only when named", simulator::largest)];

/// Measures Simul beside its baselines. Exits with 1 if a target is missed, and 3 if something was not measured
#[derive(Parser)]
#[command(bin_name = "benches/run")]
struct Flags {
    /// The rows to measure [default: all but `largest`]
    #[arg(value_name = "ROW", value_parser = row_names())]
    rows: Vec<String>,
    /// Use tiny sizes, which show that the rows work and judge no target
    #[arg(long)]
    quick: bool,
    /// The folder of simul and the other binaries
    #[arg(long, value_name = "DIR", env = "SIMUL_BIN")]
    bin: PathBuf,
    /// The folder of the first release's binaries, as the baseline of `launch-day` and `sweep`
    #[arg(long, value_name = "DIR")]
    against: Option<PathBuf>,
    /// Cargo passes this to every benchmark.
    #[arg(long, hide = true)]
    bench: bool,
}

fn row_names() -> PossibleValuesParser {
    PossibleValuesParser::new(ROWS.iter().chain(LONG_ROWS).map(|(name, about, _)| PossibleValue::new(name).help(about)))
}

fn main() -> ExitCode {
    let outcome = match env::var(bare::ROLE).as_deref() {
        Ok(bare::SIMULATOR) => return simul_sim::main(bare::CATALOG),
        Ok(bare::CLIENT) => bare::client().map(|()| ExitCode::SUCCESS),
        Ok(engine::COZY_CHESS) => return engine::print_baseline(),
        _ => measure(Flags::parse()),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}

fn measure(flags: Flags) -> Outcome<ExitCode> {
    let bench = Bench::new(flags.bin, flags.against, flags.quick)?;
    let named = |(name, ..): &&Row| flags.rows.iter().any(|row| row == name);
    let rows = ROWS.iter().filter(|row| flags.rows.is_empty() || named(row)).chain(LONG_ROWS.iter().filter(named));
    println!("{}\n\n{}", process::hardware()?, figure::HEADER);
    let mut worst = Standing::Unjudged;
    for (name, about, measure) in rows {
        let figures = measure(&bench).unwrap_or_else(|error| vec![Figure::unmeasured(*about, error)]);
        for figure in figures {
            let figure = if flags.quick { figure.unjudged() } else { figure };
            println!("{}", figure.line(name));
            worst = worst.max(figure.standing());
        }
    }
    Ok(ExitCode::from(match worst {
        Standing::Unjudged | Standing::Met => 0,
        Standing::Missed => 1,
        Standing::Unmeasured => 3,
    }))
}
