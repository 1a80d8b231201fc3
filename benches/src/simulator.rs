//! The simulator's rows. Each figure is of a whole `simul` process, with its start and its reports.

use std::collections::BTreeMap;
use std::process::Command;

use parking_lot::Mutex;
use simul_kit::results::RunResult;
use simul_reports::number;

use crate::bare;
use crate::bench::{Bench, Outcome, count, passed};
use crate::figure::Figure;
use crate::process::{self, Process, Usage};

/// A number of bots, and of simulated seconds.
type Size = (u32, u32);

/// Each is the full size and the quick one.
const STEADY: [Size; 2] = [(10_000, 60), (100, 20)];
const SHORT_RUN: [Size; 2] = [(1000, 120), (20, 20)];
const SWEEP_SEEDS: [u32; 2] = [40, 2];
const LARGEST_BYTES: [f64; 2] = [20e9, 100e6];
const EARLIER: &str = "the first release";

#[derive(Clone)]
struct Run {
    usage: Usage,
    result: RunResult,
}

impl Run {
    fn of(bench: &Bench, mut simul: Command, scenario: &str, size: Option<Size>) -> Outcome<Run> {
        let folder = bench.folder(scenario)?;
        simul.args(["run", scenario, "--out"]).arg(&folder);
        if let Some((bots, seconds)) = size {
            simul.args([format!("--bots={bots}"), format!("--duration={seconds}s")]);
        }
        let usage = Process::start(&mut simul, &folder)?.finish()?;
        Ok(Run { usage, result: passed(&folder)? })
    }

    /// `rated-steady`, run once for all the rows that ask for one size.
    fn steady(bench: &Bench, size: Size) -> Outcome<Run> {
        static DONE: Mutex<BTreeMap<Size, Run>> = Mutex::new(BTreeMap::new());
        if let Some(run) = DONE.lock().get(&size) {
            return Ok(run.clone());
        }
        let run = Run::of(bench, bench.command("simul"), "rated-steady", Some(size))?;
        DONE.lock().insert(size, run.clone());
        Ok(run)
    }

    fn micros_each(&self, counter: &str) -> Outcome<f64> {
        Ok(self.usage.cpu_s * 1e6 / count(&self.result, counter)?)
    }

    fn bytes_a_bot(&self) -> f64 {
        self.usage.peak_bytes / f64::from(self.result.bots)
    }

    fn times_real_time(&self) -> f64 {
        self.result.duration_s / self.usage.cpu_s
    }
}

fn pick<T>(bench: &Bench, [full, quick]: [T; 2]) -> T {
    bench.size(full, quick)
}

pub fn cost_of_a_message(bench: &Bench) -> Outcome<Vec<Figure>> {
    let size = pick(bench, STEADY);
    let turn = || {
        let rated = Run::of(bench, bench.command("simul"), "rated-steady", Some(size))?;
        let bare = Run::of(bench, bare::command(bare::SIMULATOR)?, "bare", Some(size))?;
        Ok((rated, bare))
    };
    let (rated, bare) = bench.middle_turn(turn, |(rated, bare)| rated.usage.cpu_s / bare.usage.cpu_s)?;
    let what = format!("CPU for a message, with {} blitz players and every check", number(size.0.into()));
    Ok(vec![
        Figure::new(what, rated.micros_each("messages")?, "µs")
            .beside("a bare round trip", bare.micros_each(bare::ROUND_TRIPS)?)
            .at_most(2.0),
        Figure::new("CPU for a move", rated.micros_each("rated.moves")?, "µs"),
        Figure::new("Simulated seconds for a CPU second", rated.times_real_time(), ""),
    ])
}

pub fn launch_day(bench: &Bench) -> Outcome<Vec<Figure>> {
    let run = |simul| Run::of(bench, simul, "launch-day", bench.size(None, Some((200, 180))));
    let turn = || Ok((run(bench.command("simul"))?, bench.earlier_simul().map(run).transpose()?));
    let ratio =
        |(ours, earlier): &(Run, Option<Run>)| ours.usage.cpu_s / earlier.as_ref().map_or(1.0, |it| it.usage.cpu_s);
    let (Run { usage, result }, earlier) = bench.middle_turn(turn, ratio)?;
    let what = format!("CPU for {} bots and {} s", number(result.bots.into()), number(result.duration_s));
    let cpu = Figure::new(what, usage.cpu_s, "s");
    let messages = Figure::new("Messages", count(&result, "messages")?, "");
    let memory = Figure::new("Memory", usage.peak_bytes / 1e6, "MB");
    let Some(earlier) = earlier else {
        return Ok(vec![cpu.at_most(15.0), messages, memory]);
    };
    Ok(vec![
        cpu.beside(EARLIER, earlier.usage.cpu_s).at_most(2.0 / 3.0),
        messages.beside(EARLIER, count(&earlier.result, "messages")?),
        memory.beside(EARLIER, earlier.usage.peak_bytes / 1e6),
    ])
}

pub fn growth(bench: &Bench) -> Outcome<Vec<Figure>> {
    let (bots, seconds) = pick(bench, STEADY);
    let (small, large) = (Run::steady(bench, (bots, seconds))?, Run::steady(bench, (bots * 10, seconds))?);
    let [few, many] = [bots, bots * 10].map(|bots| number(bots.into()));
    Ok(vec![
        Figure::new(format!("CPU for a move, with {many} players"), large.micros_each("rated.moves")?, "µs")
            .beside(format!("with {few}"), small.micros_each("rated.moves")?)
            .at_most(1.6),
        Figure::new("Memory for a bot, with its share of the servers", large.bytes_a_bot() / 1e3, "kB").at_most(30.0),
    ])
}

pub fn long_run(bench: &Bench) -> Outcome<Vec<Figure>> {
    let (bots, seconds) = pick(bench, SHORT_RUN);
    let megabytes = |seconds| -> Outcome<f64> {
        let run = Run::steady(bench, (bots, seconds))?;
        Ok((run.usage.peak_bytes - count(&run.result, "rated.store_bytes")?) / 1e6)
    };
    let what = format!("Memory apart from the store, {} players for {} s", number(bots.into()), seconds * 10);
    Ok(vec![
        Figure::new(what, megabytes(seconds * 10)?, "MB")
            .beside(format!("for {seconds} s"), megabytes(seconds)?)
            .at_most(1.25),
    ])
}

pub fn sweep(bench: &Bench) -> Outcome<Vec<Figure>> {
    let seeds = pick(bench, SWEEP_SEEDS);
    let seeds_a_minute = |mut simul: Command, jobs: &str| -> Outcome<f64> {
        let folder = bench.folder("sweep")?;
        simul.args(["sweep", "rated-chaos", &format!("--seeds=0..{seeds}"), "--jobs", jobs, "--out"]).arg(&folder);
        // So few seeds need not reach every rare path.
        simul.arg("--set=expected_probes=[]");
        Ok(f64::from(seeds) * 60.0 / Process::start(&mut simul, &folder)?.finish()?.wall_s)
    };
    let on_two = seeds_a_minute(bench.command("simul"), "2")?;
    let on_one = seeds_a_minute(bench.command("simul"), "1")?;
    let mut figures = vec![
        Figure::new("Seeds of `rated-chaos` a minute, on two cores", on_two, "").beside("on one", on_one).at_least(1.8),
    ];
    if let Some(earlier) = bench.earlier_simul() {
        // The scenario has more faults, bots and checks than it had then.
        figures
            .push(Figure::new("On one core", on_one, "").beside(EARLIER, seeds_a_minute(earlier, "1")?).at_least(0.5));
    }
    Ok(figures)
}

/// Sized from the memory of a smaller run, with a twentieth to spare.
pub fn largest(bench: &Bench) -> Outcome<Vec<Figure>> {
    let (bots, seconds) = pick(bench, STEADY);
    let room = pick(bench, LARGEST_BYTES).min(process::available_bytes()?) * 0.95;
    let fitting = (room / Run::steady(bench, (bots * 10, seconds))?.bytes_a_bot()).min(1e6) as u32;
    let run = Run::steady(bench, (fitting / 100 * 100, seconds))?;
    Ok(vec![
        Figure::new(format!("Players simulated for {seconds} s"), run.result.bots.into(), "").beside("a million", 1e6),
        Figure::new("Memory", run.usage.peak_bytes / 1e9, "GB").at_most(20.0),
        Figure::new("CPU", run.usage.cpu_s, "s"),
        Figure::new("CPU for a move", run.micros_each("rated.moves")?, "µs"),
    ])
}
