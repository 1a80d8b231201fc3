//! `simul sweep`: many seeds, a process for each.

mod child;
mod seeds;
mod tally;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::Duration;
use std::{fs, io, thread};

use clap::{ArgMatches, Args};
use indicatif::{ProgressBar, ProgressStyle};
use simul_kit::{Catalog, Verdict};

use self::child::Seed;
use self::seeds::{Shard, parse_range};
use self::tally::{Sweep, Tally};
use super::{Changes, Refusal, file_name, interruption, refusal_at};

const POLL: Duration = Duration::from_millis(5);

#[derive(Args)]
pub(super) struct Flags {
    /// TOML files, or names of built-in scenarios
    #[arg(required = true, value_name = "SCENARIO")]
    scenarios: Vec<String>,
    /// The seeds from A up to B, which is left out
    #[arg(long, value_name = "A..B", value_parser = parse_range)]
    seeds: Range<u64>,
    /// How many simulations run at once [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Stop at the first seed that fails
    #[arg(long)]
    fail_fast: bool,
    /// Run only share I of N of the seeds, counting from 0
    #[arg(long, value_name = "I/N", value_parser = Shard::parse)]
    shard: Option<Shard>,
    /// Where to leave sweep.json and the folder of each seed that did not pass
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
    tally: Tally,
}

pub(super) fn sweep(catalog: &Catalog, flags: &Flags, matches: &ArgMatches) -> Result<Verdict, Refusal> {
    let options = flags.changes.options(catalog, matches);
    let mut subjects: Vec<Subject> = Vec::new();
    for scenario in &flags.scenarios {
        let plan = catalog.find(scenario)?.prepare(catalog.games, &options)?.plan;
        let mut label = file_name(&plan.name);
        if subjects.iter().any(|subject| subject.label == label) {
            label += &format!("_{}", subjects.len());
        }
        let arguments = options.as_flags().into_iter().chain(["--".into(), scenario.into()]).collect();
        let mut tally = Tally::default();
        (tally.scenario, tally.expected_probes) = (plan.name, plan.expected_probes);
        subjects.push(Subject { arguments, label, tally });
    }
    let summary = flags.out.join("sweep.json");
    fs::create_dir_all(&flags.out).and_then(|()| fs::write(&summary, "")).map_err(refusal_at(&summary))?;

    let unfinished = run_seeds(&mut subjects, flags).map_err(refusal_at(&flags.out))?;
    let sweep =
        Sweep::conclude(subjects.into_iter().map(|subject| subject.tally).collect(), unfinished, flags.shard.is_none());
    sweep.print();
    let json = serde_json::to_string_pretty(&sweep).map_err(refusal_at(&summary))?;
    fs::write(&summary, json + "\n").map_err(refusal_at(&summary))?;
    Ok(sweep.verdict)
}

/// Gives how many seeds were left unfinished.
fn run_seeds(subjects: &mut [Subject], flags: &Flags) -> io::Result<u64> {
    let interrupted = interruption();
    let jobs = flags.jobs.map_or_else(thread::available_parallelism, Ok)?.get();
    let (seeds, count) = (flags.shard.unwrap_or(Shard::WHOLE).of(flags.seeds.clone()), subjects.len());
    let total = (seeds.clone().count() * count) as u64;
    let mut waiting = seeds.flat_map(|seed| (0..count).map(move |subject| (subject, seed)));
    let style =
        ProgressStyle::with_template("{bar:30} {pos} of {len} seeds{msg}, {eta} left").expect("the template is valid");
    let bar = ProgressBar::new(total).with_style(style);
    let (mut running, mut failures) = (Vec::new(), 0);

    while bar.position() < total && !(flags.fail_fast && failures > 0) {
        for (subject, seed) in waiting.by_ref().take(jobs - running.len()) {
            let Subject { arguments, label, .. } = &subjects[subject];
            running.push((subject, seed, Seed::start(arguments, seed, flags.out.join(format!("{label}-{seed}")))?));
        }
        thread::sleep(POLL);
        for place in (0..running.len()).rev() {
            // Ctrl-C reaches the children too, and what they then leave says nothing of their seeds.
            let ended = running[place].2.poll()?.filter(|_| !interrupted.load(Ordering::Relaxed));
            let Some(result) = ended else { continue };
            let (subject, seed, child) = running.swap_remove(place);
            failures += u64::from(result.verdict == Verdict::Fail);
            let kept = keep_unless_passed(&child.folder, result.verdict)?;
            bar.inc(1);
            bar.set_message(format!(", {failures} failed"));
            if bar.is_hidden() && (kept.is_some() || bar.position().is_multiple_of(total.div_ceil(10))) {
                let label = &subjects[subject].label;
                eprintln!(
                    "  {} of {total} seeds, {failures} failed ({label} {seed}: {})",
                    bar.position(),
                    result.verdict
                );
            }
            subjects[subject].tally.add(seed, result, kept);
        }
        if interrupted.load(Ordering::Relaxed) {
            break;
        }
    }
    let unfinished = total - bar.position();
    bar.finish_and_clear();
    let abandoned: Vec<_> = running.into_iter().map(|(_, _, child)| child.folder.clone()).collect();
    abandoned.iter().try_for_each(fs::remove_dir_all)?;
    Ok(unfinished)
}

fn keep_unless_passed(folder: &Path, verdict: Verdict) -> io::Result<Option<&Path>> {
    if verdict == Verdict::Pass { fs::remove_dir_all(folder).map(|()| None) } else { Ok(Some(folder)) }
}
