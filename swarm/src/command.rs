//! The command line of `simul-swarm`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, CommandFactory, FromArgMatches, Parser};
use simul_kit::harness::{BAD_INPUT, Options, Run, ScenarioFlags, date, parse_seed, shell_line};
use simul_kit::results::RunResult;
use simul_kit::{Catalog, Verdict};
use simul_reports::printable;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

use crate::target::{Target, Url};
use crate::{load, machine};

const NAME: &str = "simul-swarm";

/// Load-test a real server with a scenario's bots and checks
#[derive(Parser)]
#[command(name = NAME, version, after_help = "Exit status: 0 passed, 1 failed, 2 bad usage or input, 3 inconclusive")]
enum Command {
    /// Run a scenario's bots against servers that are already running; its faults are skipped
    Run(RunFlags),
}

#[derive(Args)]
struct RunFlags {
    /// A scenario file, or the name of a built-in one
    scenario: String,
    /// A server to load, such as http://127.0.0.1:8080; repeat it to spread the bots over several
    #[arg(long, value_name = "URL", required = true)]
    target: Vec<Url>,
    /// Where to write report.html and result.json [default: runs/NAME-swarm]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Seed the bots' choices [default: a fresh one, so that two runs on one server share no ids]
    #[arg(long, value_name = "N", value_parser = parse_seed)]
    seed: Option<u64>,
    #[command(flatten)]
    changes: ScenarioFlags,
}

/// Runs `simul-swarm` on this process's arguments, with the games and the scenarios of `catalog`.
pub fn main(catalog: Catalog) -> ExitCode {
    match execute(catalog, std::env::args_os().skip(1).collect()).and_then(|(result, out)| publish(&result, &out)) {
        Ok(verdict) => verdict.exit_status().into(),
        Err(message) => {
            _ = writeln!(io::stderr(), "error: {message}");
            BAD_INPUT.into()
        }
    }
}

/// The run's result and the folder for it, or what was wrong with the input.
pub fn execute(catalog: Catalog, arguments: Vec<OsString>) -> Result<(RunResult, PathBuf), String> {
    let words = [vec![NAME.into()], arguments].concat();
    let command = Command::command().mut_subcommand("run", |run| catalog.with_input_flags(run));
    let matches = command.get_matches_from(&words);
    let Command::Run(flags) = Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let (_, matches) = matches.subcommand().expect("a subcommand is required");

    // Small enough for a reader of JSON that has only doubles.
    let seed = flags.seed.unwrap_or_else(|| rand::random_range(0..1 << 53));
    let options = Options { seed: Some(seed), ..catalog.options(&flags.changes, matches) };
    let mut run = catalog.find(&flags.scenario)?.prepare(catalog.games, &options)?;
    leave_out_simulation(&mut run)?;
    machine::make_room(run.plan.bot_count())?;
    let targets = Target::resolve_all(&flags.target)?;
    let out = flags.out.unwrap_or_else(|| Path::new("runs").join(run.plan.file_name() + "-swarm"));
    simul_reports::prepare(&out).map_err(|error| unwritable(&out, &error))?;

    let cannot_start = |error| format!("cannot start the load: {error}");
    // The run is steered from a thread of its own, so that it ends on time however busy the bots are.
    let steering = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(cannot_start)?;
    let started = date();
    let mut result = steering.block_on(async { load::run(run, targets, interrupts()?).await }).map_err(cannot_start)?;
    result.date = started;
    result.build = catalog.build();
    result.command = shell_line(words);
    Ok((result, out))
}

fn publish(result: &RunResult, out: &Path) -> Result<Verdict, String> {
    // The summary is printed even when the disk has filled since the start, so that the run is not wholly lost.
    let saved = simul_reports::save(result, out);
    simul_reports::print_summary(result);
    saved.map_err(|error| unwritable(out, &error))?;
    _ = writeln!(io::stdout(), "  report: {}", printable(&out.join("report.html").to_string_lossy()));
    Ok(result.verdict)
}

fn unwritable(out: &Path, error: &io::Error) -> String {
    format!("{}: cannot write the results there: {error}", out.display())
}

/// Takes from the plan what only a simulation can do, and notes it.
pub fn leave_out_simulation(run: &mut Run) -> Result<(), String> {
    let plan = &mut run.plan;
    if !plan.plant.is_empty() {
        let bugs = plan.plant.join(", ");
        return Err(format!("the scenario plants {bugs}, and a real server has no planted bugs: use `simul run`"));
    }
    run.notes.push(format!(
        "Real sockets: this run skips the scenario's faults ({}), its links, and its minimums ({}), which describe \
         what simulated faults must provoke.",
        plan.faults.len(),
        plan.minimums.len()
    ));
    plan.faults.clear();
    plan.minimums.clear();
    Ok(())
}

/// A message for each Ctrl-C or SIGTERM from now on.
fn interrupts() -> io::Result<mpsc::Receiver<()>> {
    let (sender, receiver) = mpsc::channel(2);
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let (mut signals, sender) = (signal(kind)?, sender.clone());
        tokio::spawn(async move { while signals.recv().await.is_some() && sender.send(()).await.is_ok() {} });
    }
    Ok(receiver)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn there_is_no_default_target() {
        let error = Command::try_parse_from([NAME, "run", "any"]).err().unwrap();
        assert_eq!(error.exit_code(), i32::from(BAD_INPUT));
        assert!(error.to_string().contains("--target <URL>"));
    }
}
