//! The rows of simulated programs. They need what `ci/programs/install` installs.

use std::fs;
use std::net::TcpListener;
use std::process::Command;

use simul_kit::results::RunResult;
use simul_reports::number;

use crate::bench::{Bench, Outcome, check, count, passed};
use crate::figure::Figure;
use crate::process::{Process, Usage};

const NODE: &str = "node node/server.mjs";
const GO: &str = "build/go-server";
const JAVA: &str = "java -Xmx64m -cp build/java Server";

/// A whole `simul run`, with its programs.
struct Run {
    usage: Usage,
    result: RunResult,
}

/// `count` servers, started from `examples/programs`.
fn servers(command: &str, count: u32) -> String {
    let folder = Bench::source("examples/programs");
    let environment = "{ PORT = '${port}', LISTEN = '0.0.0.0:${port}', DATA = '${data}' }";
    format!(
        "[[servers]]\nname = 'server'\ncount = {count}\ncommand = '{command}'\nfolder = {folder:?}\nenv = {environment}\n"
    )
}

fn bots(count: u32, steps: &str) -> String {
    format!("[[bots]]\nscript = 'script.steps'\ncount = {count}\nsteps = [{steps}]\n")
}

/// One call, so that the run has something to judge, and then nothing.
fn quiet_bot() -> String {
    bots(1, "{ http = 'PUT /keys/a' }, { loop = [{ think = '1s' }] }") + "target = 'server-*'\n"
}

fn simulate(bench: &Bench, seconds: u32, tables: &str) -> Outcome<Run> {
    let folder = bench.folder("program")?;
    let scenario = folder.join("scenario.toml");
    fs::write(&scenario, format!("duration = '{seconds}s'\nramp = '2s'\n{tables}"))?;
    let mut simul = bench.command("simul");
    simul.arg("run").arg(scenario).arg("--out").arg(&folder);
    let usage = Process::start(&mut simul, &folder)?.finish_with_descendants()?;
    Ok(Run { usage, result: passed(&folder)? })
}

impl Run {
    fn trapped_calls(&self) -> f64 {
        self.result.programs.iter().map(|program| program.trapped_calls as f64).sum()
    }
}

pub fn calls(bench: &Bench) -> Outcome<Vec<Figure>> {
    let program = bench.folder("calls")?.join("calls");
    let built =
        Command::new("cc").arg("-O2").arg(Bench::source("benches/src/calls.c")).arg("-o").arg(&program).status()?;
    check(built.success(), || "cc failed".into())?;
    let run = |readings: u32| {
        let command = format!("{} {} {readings}", program.display(), bench.size(1000, 10));
        let caller = format!("[[servers]]\nname = 'caller'\ncommand = '{command}'\nready.log = 'done'\n");
        simulate(bench, 3, &[caller, servers(GO, 1), quiet_bot()].concat())
    };
    let plain = run(0)?;
    Ok(vec![
        Figure::new(
            "CPU for a trapped `read` or `write`, with the network behind it",
            plain.usage.cpu_s * 1e6 / plain.trapped_calls(),
            "µs",
        )
        .at_most(10.0),
        Figure::new(
            "Trapped calls with 20 readings of the clock before each `write`",
            run(20)?.result.programs[0].trapped_calls as f64,
            "",
        )
        .beside("with none", plain.result.programs[0].trapped_calls as f64)
        .at_most(1.0),
    ])
}

/// The server's own CPU for a call, when the swarm makes the calls of `population` for real.
fn real_micros_a_call(bench: &Bench, seconds: u32, population: &str) -> Outcome<f64> {
    let folder = bench.folder("node")?;
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
    let mut node = Command::new("node");
    node.arg(Bench::source("examples/programs/node/server.mjs")).env("PORT", port.to_string()).env("DATA", &folder);
    let mut server = Process::start(&mut node, &folder)?;
    server.until(|server| server.output().ok()?.contains("listening").then_some(()))?;
    let folder = bench.folder("node-load")?;
    let scenario = folder.join("scenario.toml");
    fs::write(&scenario, format!("duration = '{seconds}s'\nramp = '2s'\n{population}"))?;
    let mut swarm = bench.command("simul-swarm");
    swarm.arg("run").arg(scenario).arg(format!("--target=http://127.0.0.1:{port}")).arg("--out").arg(&folder);
    Process::start(&mut swarm, &folder)?.finish()?;
    Ok(server.cpu_s()? * 1e6 / calls_in(&passed(&folder)?)?)
}

fn calls_in(result: &RunResult) -> Outcome<f64> {
    Ok(count(result, "messages")? / 2.0)
}

pub fn node(bench: &Bench) -> Outcome<Vec<Figure>> {
    let simulated = |seconds, population: &str| {
        simulate(bench, seconds, &(servers(NODE, 1) + population + "target = 'server-*'\n"))
    };
    let seconds = bench.size(20, 3);
    let busy = bots(bench.size(400, 20), "{ every = '50ms', loop = [{ http = 'GET /health' }] }");
    let turn = || Ok((simulated(seconds, &busy)?, real_micros_a_call(bench, seconds, &busy)?));
    let (run, real_micros) = bench.middle_turn(turn, |(run, real_micros)| run.usage.cpu_s / real_micros)?;
    let crowd = bench.size(2000, 50);
    let many = simulated(bench.size(60, 4), &bots(crowd, "{ every = '2s', loop = [{ http = 'GET /health' }] }"))?;
    let what = format!(
        "Simulated seconds for a real one, {} bots making {} calls a second",
        number(crowd.into()),
        number((crowd / 2).into())
    );
    let calls = calls_in(&run.result)?;
    let micros = run.usage.cpu_s * 1e6 / calls;
    Ok(vec![
        Figure::new("CPU for an HTTP call on a busy Node server, with Simul and its bots", micros, "µs")
            .beside("the server alone, for real", real_micros)
            .at_most(2.0),
        Figure::new(
            "The difference, for each trapped call",
            (micros - real_micros) * calls / run.trapped_calls(),
            "µs",
        )
        .at_most(10.0),
        Figure::new(what, many.result.duration_s / many.usage.wall_s, "").at_least(2.0),
    ])
}

pub fn sweep(bench: &Bench) -> Outcome<Vec<Figure>> {
    let seeds = bench.size(20, 2);
    let folder = bench.folder("program-sweep")?;
    let mut simul = bench.command("simul");
    simul.arg("sweep").arg(Bench::source("examples/programs/node-redis/scenario.toml")).arg("--out").arg(&folder);
    // The scenario's minimums are for more bots.
    simul.args([&format!("--seeds=0..{seeds}"), "--jobs=1", "--bots=20", "--set=minimums={}"]);
    let wall_s = Process::start(&mut simul, &folder)?.finish()?.wall_s;
    let what = "Seeds a minute on one core, of two Node servers and Redis under chaos, with 20 bots for 30 s";
    Ok(vec![Figure::new(what, f64::from(seeds) * 60.0 / wall_s, "").at_least(30.0)])
}

pub fn idle(bench: &Bench) -> Outcome<Vec<Figure>> {
    let idle = |command, count, seconds| simulate(bench, seconds, &(servers(command, count) + &quiet_bot()));
    let seconds = bench.size(600, 60);
    let mut figures = Vec::new();
    for (name, command) in [("Go", GO), ("Java", JAVA)] {
        let what = format!("CPU for a simulated second of an idle {name} server, with its start");
        figures.push(
            Figure::new(what, idle(command, 1, seconds)?.usage.cpu_s * 1e3 / f64::from(seconds), "ms").at_most(10.0),
        );
    }
    let more_bytes = idle(GO, 16, 3)?.usage.peak_bytes - idle(GO, 1, 3)?.usage.peak_bytes;
    figures.push(Figure::new("Simul's memory for each further server", more_bytes / 15e6, "MB").at_most(10.0));
    Ok(figures)
}
