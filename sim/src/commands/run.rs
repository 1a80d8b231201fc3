//! `simul run` and `simul replay`: one simulation, its progress and its folder.

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use clap::Args;
use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use simul_kit::harness::{Options, Plan, Run, Source, date, shell_line};
use simul_kit::results::{FORMAT, RunResult};
use simul_kit::{Catalog, Time, Verdict};

use super::{Refusal, file_name, interruption, program, refusal_at};
use crate::simulation::{Progress, Watch, simulate};

const POLL: Duration = Duration::from_millis(100);
/// A tick that outlasts this many polls is a task that never yields. Counting polls forgives a suspended process.
const POLLS_TO_HANG: u32 = 600;
const STACK_BYTES: usize = 64 << 20;

/// The flags of every command that runs one simulation.
#[derive(Args, Default)]
pub(super) struct Output {
    /// Where to leave the plan, the result and the report [default: runs/SCENARIO-SEED]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print faults, probes and logs in order of true time
    #[arg(long)]
    log: bool,
    /// Write a line for every delivery on the network to this file
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// For a sweep's children: print nothing, and make no report of a pass
    #[arg(long, hide = true)]
    quiet: bool,
}

pub(super) fn run(run: Run, output: &Output) -> Result<Verdict, Refusal> {
    let folder = output.folder(&run.plan, "");
    let result = run_into(run, output, &folder)?;
    output.deliver(&result, &folder)
}

pub(super) fn replay(catalog: &Catalog, path: &Path, output: &Output) -> Result<Verdict, Refusal> {
    let plan = if path.is_dir() { path.join("plan.toml") } else { path.into() };
    let run = Source::read(&plan)?.prepare(catalog.games, &Options::default())?;
    let earlier = plan.with_file_name("result.json");
    let earlier = (plan.ends_with("plan.toml") && earlier.exists()).then(|| read_result(&earlier)).transpose()?;

    let folder = output.folder(&run.plan, "-replay");
    let mut result = run_into(run, output, &folder)?;
    if let Some(RunResult { trace_hash: Some(hash), version, .. }) = earlier {
        result.notes.push(match result.trace_hash.as_ref() == Some(&hash) {
            true => "The trace hash matches the recorded run's.".into(),
            false => format!("The trace hash differs from the recorded run's, {hash} by version {version}: the plan or the code has changed."),
        });
    }
    output.deliver(&result, &folder)
}

pub(super) fn read_result(path: &Path) -> Result<RunResult, Refusal> {
    RunResult::from_json(&fs::read(path).map_err(refusal_at(path))?).map_err(refusal_at(path))
}

impl Output {
    fn folder(&self, plan: &Plan, suffix: &str) -> PathBuf {
        let default = || Path::new("runs").join(format!("{}-{}{suffix}", file_name(&plan.name), plan.seed));
        self.out.clone().unwrap_or_else(default)
    }

    fn deliver(&self, result: &RunResult, folder: &Path) -> Result<Verdict, Refusal> {
        if !self.quiet {
            simul_reports::print_summary(result);
        }
        match self.quiet && result.verdict == Verdict::Pass {
            true => fs::write(folder.join("result.json"), result.to_json()),
            false => simul_reports::save(result, folder),
        }
        .map_err(refusal_at(folder))?;
        if !self.quiet {
            say!("Report: {}", folder.join("report.html").display());
        }
        Ok(result.verdict)
    }
}

/// The plan is saved first, so that a run which kills its process can still be replayed.
fn save_plan(plan: &Plan, folder: &Path) -> io::Result<()> {
    simul_reports::prepare(folder)?;
    for (name, input) in &plan.inputs {
        fs::write(folder.join(Plan::copy_of(name)), &input.bytes)?;
    }
    fs::write(folder.join("plan.toml"), plan.to_toml())
}

fn run_into(run: Run, output: &Output, folder: &Path) -> Result<RunResult, Refusal> {
    save_plan(&run.plan, folder).map_err(refusal_at(folder))?;
    let mut watch = Watch { log: output.log, trace: None };
    if let Some(path) = &output.trace {
        watch.trace = Some(Box::new(BufWriter::new(File::create(path).map_err(refusal_at(path))?)));
    }
    let progress = Arc::new(Progress { interrupted: interruption(), ..Progress::default() });
    let plan = run.plan.clone();
    let (sender, receiver) = mpsc::sync_channel(1);
    let shared = progress.clone();
    let thread = std::thread::Builder::new().name("simulation".into()).stack_size(STACK_BYTES);
    thread.spawn(move || _ = sender.send(simulate(run, watch, &shared))).expect("a thread can be started");

    let display = (!output.quiet && !output.log).then(|| Display::new(&plan));
    let mut result = wait(&receiver, &progress, display).unwrap_or_else(|(cause, detail)| {
        let (scenario, seed, bots_planned) = (plan.name.clone(), plan.seed, plan.bot_count());
        let mut result = RunResult { format: FORMAT, scenario, seed, bots_planned, ..RunResult::default() };
        result.add_reason(Verdict::Fail, cause, detail);
        result
    });
    result.command = shell_line([program(), "replay".into(), folder.into()]);
    result.date = date();
    Ok(result)
}

/// The simulation's result, or the cause and the detail of its having none.
fn wait(
    receiver: &mpsc::Receiver<RunResult>,
    progress: &Progress,
    mut display: Option<Display>,
) -> Result<RunResult, (&'static str, String)> {
    let (mut reached, mut polls_stuck) = (Time::ZERO, 0);
    loop {
        match receiver.recv_timeout(POLL) {
            Ok(result) => return Ok(result),
            Err(mpsc::RecvTimeoutError::Disconnected) => {
                return Err(("panic", format!("the simulation panicked at {reached}, outside any tick")));
            }
            Err(mpsc::RecvTimeoutError::Timeout) => {}
        }
        let now = Time::from_millis(progress.simulated_ms.load(Ordering::Relaxed));
        polls_stuck = if now == reached { polls_stuck + 1 } else { 0 };
        reached = now;
        if polls_stuck == POLLS_TO_HANG {
            return Err(("hang", format!("simulated time stood still at {now}: some task never waits")));
        }
        display.iter_mut().for_each(|display| display.show(progress));
    }
}

/// A bar on a terminal, and elsewhere a line for each tenth of the run.
struct Display {
    bar: Option<ProgressBar>,
    duration_ms: u64,
    tenths_shown: u64,
}

impl Display {
    fn new(plan: &Plan) -> Display {
        eprintln!(
            "Simulating {} with {} bots for {}, seed {}",
            plan.name.escape_debug(),
            plan.bot_count(),
            plan.duration,
            plan.seed
        );
        let duration_ms = plan.duration.0.as_millis() as u64;
        let style = ProgressStyle::with_template("{bar:30} {msg}").expect("the template is valid");
        let bar = io::stderr().is_terminal().then(|| ProgressBar::new(duration_ms).with_style(style));
        Display { bar, duration_ms, tenths_shown: 0 }
    }

    fn show(&mut self, progress: &Progress) {
        let [now_ms, messages, violations] = [&progress.simulated_ms, &progress.messages, &progress.violations]
            .map(|count| count.load(Ordering::Relaxed));
        let phase = if now_ms > self.duration_ms { ", settling" } else { "" };
        let (now_s, duration_s, messages) = (now_ms / 1000, self.duration_ms / 1000, HumanCount(messages));
        let line = format!("{now_s} of {duration_s} s{phase}: {messages} messages, {violations} violations");
        let tenths = now_ms * 10 / self.duration_ms;
        match &self.bar {
            Some(bar) => {
                bar.set_position(now_ms);
                bar.set_message(line);
            }
            None if tenths > self.tenths_shown => eprintln!("  {line}"),
            None => {}
        }
        self.tenths_shown = tenths;
    }
}
