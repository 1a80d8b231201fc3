//! `simul sweep` and `simul merge`: many seeds, a process for each.

mod junit;
mod merge;
mod recheck;
mod seeds;
mod tally;

use std::ffi::OsString;
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{fs, io};

use clap::{ArgMatches, Args};
use indicatif::{ProgressBar, ProgressStyle};
use simul_kit::harness::Options;
use simul_kit::{Catalog, Span, Verdict};
use xxhash_rust::xxh3::xxh3_64;

pub(super) use self::merge::merge;
use self::seeds::{MOST_SEEDS, Shard, parse_range};
use self::tally::{Sweep, Tally};
use super::children::{Children, Job, Jobs};
use super::{Changes, Refusal, refusal_at};

const SUMMARY: &str = "sweep.json";
const JUNIT: &str = "junit.xml";

#[derive(Args)]
pub(super) struct Flags {
    /// TOML files, or names of built-in scenarios
    #[arg(required = true, value_name = "SCENARIO")]
    scenarios: Vec<String>,
    /// The seeds from A up to B, which is left out
    #[arg(long, value_name = "A..B", value_parser = parse_range, required_unless_present = "budget")]
    seeds: Option<Range<u64>>,
    /// Start seeds for this long, such as 10m, from 0 or from the start of --seeds
    #[arg(long, value_name = "D")]
    budget: Option<Span>,
    #[command(flatten)]
    jobs: Jobs,
    /// Stop at the first seed that fails
    #[arg(long)]
    fail_fast: bool,
    /// Run only share I of N of the seeds, counting from 0; `simul merge` joins the shares
    #[arg(long, value_name = "I/N", value_parser = Shard::parse, default_value = "0/1")]
    shard: Shard,
    /// Where to leave sweep.json, junit.xml and the folder of each seed that did not pass
    #[arg(long, value_name = "DIR", default_value = "runs/sweep")]
    out: PathBuf,
    #[command(flatten)]
    changes: Changes,
}

/// One scenario of a sweep.
struct Subject {
    /// For `simul run`.
    arguments: Vec<OsString>,
    /// Its seeds' folders begin with this.
    label: String,
}

impl Subject {
    fn job(&self, seed: u64, out: &Path, suffix: &str) -> Job {
        Job { arguments: self.arguments.clone(), seed, folder: out.join(format!("{}-{seed}{suffix}", self.label)) }
    }
}

pub(super) fn sweep(catalog: &Catalog, flags: &Flags, matches: &ArgMatches) -> Result<Verdict, Refusal> {
    let options = Options { seed: Some(0), ..flags.changes.options(catalog, matches) };
    let (mut subjects, mut tallies) = (Vec::<Subject>::new(), Vec::new());
    for scenario in &flags.scenarios {
        let source = catalog.find(scenario)?;
        let plan = source.prepare(catalog.games, &options)?.plan;
        let mut label = plan.file_name();
        if subjects.iter().any(|subject| subject.label == label) {
            label += &format!("_{}", subjects.len());
        }
        let arguments = options.as_flags().into_iter().chain(["--".into(), scenario.into()]).collect();
        subjects.push(Subject { arguments, label });
        let inputs = plan.inputs.values().map(|input| xxh3_64(&input.bytes));
        let fingerprint = inputs.fold(xxh3_64((source.text + &plan.to_toml()).as_bytes()), |all, input| all ^ input);
        tallies.push(Tally::new(plan.name, fingerprint, plan.expected_probes));
    }
    prepare(&flags.out)?;

    let children = Children::new(&flags.jobs);
    let seeds = flags.seeds.clone().unwrap_or(0..MOST_SEEDS);
    let mut sweep = Sweep::new(catalog.build(), seeds, flags.shard, tallies);
    run_seeds(&children, &subjects, flags, &mut sweep).map_err(refusal_at(&flags.out))?;
    for (subject, tally) in subjects.iter().zip(&mut sweep.scenarios) {
        recheck::recheck(&children, subject, &flags.out, tally).map_err(refusal_at(&flags.out))?;
    }
    sweep.interrupted = children.are_interrupted();
    deliver(sweep, &flags.out)
}

/// Proves that the folder can be written, and empties what an earlier sweep concluded.
fn prepare(out: &Path) -> Result<(), Refusal> {
    let empty = |()| [SUMMARY, JUNIT].into_iter().try_for_each(|name| fs::write(out.join(name), ""));
    fs::create_dir_all(out).and_then(empty).map_err(refusal_at(out))
}

fn deliver(mut sweep: Sweep, out: &Path) -> Result<Verdict, Refusal> {
    sweep.conclude();
    sweep.print();
    let json = serde_json::to_string_pretty(&sweep).map_err(refusal_at(out))?;
    fs::write(out.join(SUMMARY), json + "\n").map_err(refusal_at(out))?;
    fs::write(out.join(JUNIT), junit::xml(&sweep).map_err(refusal_at(out))?).map_err(refusal_at(out))?;
    Ok(sweep.verdict)
}

fn run_seeds(children: &Children, subjects: &[Subject], flags: &Flags, sweep: &mut Sweep) -> io::Result<()> {
    let seeds = flags.shard.of(sweep.seeds.clone());
    let total = (seeds.clone().count() * subjects.len()) as u64;
    let (template, of_total) = match flags.budget {
        Some(budget) => (format!("{{elapsed}} of {budget}: {{pos}} seeds{{msg}}"), String::new()),
        None => ("{bar:30} {pos} of {len} seeds{msg}, {eta} left".into(), format!(" of {total}")),
    };
    let bar =
        ProgressBar::new(total).with_style(ProgressStyle::with_template(&template).expect("the template is valid"));
    let start = Instant::now();
    let jobs = (seeds.take_while(|_| flags.budget.is_none_or(|budget| start.elapsed() < budget.0))).flat_map(|seed| {
        subjects.iter().enumerate().map(move |(place, subject)| (place, subject.job(seed, &flags.out, "")))
    });

    let mut failures = 0;
    children.run(jobs, |place, job, result| {
        let passed = result.verdict == Verdict::Pass;
        failures += u64::from(result.verdict == Verdict::Fail);
        bar.inc(1);
        bar.set_message(format!(", {failures} failed"));
        if bar.is_hidden() && (!passed || bar.position().is_multiple_of(total.div_ceil(10).min(100))) {
            let (done, label) = (bar.position(), &subjects[place].label);
            eprintln!("  {done}{of_total} seeds, {failures} failed ({label} {}: {})", job.seed, result.verdict);
        }
        if passed {
            fs::remove_dir_all(&job.folder)?;
        }
        sweep.scenarios[place].add(job.seed, result, (!passed).then_some(&job.folder));
        Ok(if flags.fail_fast && failures > 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    sweep.unfinished = if flags.budget.is_some() { 0 } else { total - bar.position() };
    bar.finish_and_clear();
    Ok(())
}
