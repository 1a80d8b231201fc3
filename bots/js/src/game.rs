//! JavaScript bots as a game.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use simul_kit::harness::{READY_MADE_CHECKS, is_secret_name};
use simul_kit::{Described, Game, Mistake, Parts, Population, Rows, Setup};

use crate::bot::{self, Role, Shared};
use crate::bundle::{self, Bundle, Bundles};
use crate::engine::Limits;
use crate::own_check::{Feed, OwnCheck};
use crate::program::Program;
use crate::{library, starter};

const CSV: &str = "csv";
const MOST_SECRET_ROWS: usize = 200_000;
const BUNDLE: &str = "bundle";
const USUAL_MEMORY_MB: usize = 64;
/// What the bots of one process share by default, so that a leak in each of them cannot take the machine down.
const MEMORY_FOR_ALL_MB: usize = 16 << 10;
const LEAST_MEMORY_MB: usize = 4;
const MOST_MEMORY_MB: usize = 2048;
const USUAL_STEPS: u64 = 100_000_000;
const LEAST_STEPS: u64 = 1_000_000;
/// A check holds its model of the whole run.
const CHECK_MEMORY_MB: usize = 1024;

/// The game `js`: bots that are JavaScript modules, with a browser's globals.
#[derive(Clone, Copy, Debug, Default)]
pub struct JavaScript;

/// The `[js]` table.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    /// The rows for a run that is given no file.
    csv: Option<String>,
    memory_mb: Option<usize>,
    steps: Option<u64>,
}

/// A population's own keys.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    file: String,
    #[serde(default)]
    params: toml::Table,
    /// Names of environment variables.
    #[serde(default)]
    secrets: Vec<String>,
}

impl Game for JavaScript {
    fn name(&self) -> &'static str {
        "js"
    }

    fn scripts(&self) -> Vec<Described> {
        vec![Described { name: "js", about: "Runs the JavaScript or TypeScript module `file` once for each bot" }]
    }

    fn inputs(&self) -> Vec<Described> {
        vec![
            Described { name: CSV, about: "Rows of data for scripted bots, under a header that names the columns" },
            Described { name: BUNDLE, about: "The JavaScript that a run saved as input.bundle, in place of the files" },
        ]
    }

    fn starter_files(&self) -> &'static [(&'static str, &'static str)] {
        starter::FILES
    }

    fn assemble(&self, setup: &Setup<'_>) -> Result<Parts, Mistake> {
        let table: Result<Table, _> = setup.settings.parse();
        let keys = setup.populations.iter().map(|population| population.settings.parse());
        let keys: Vec<Keys> = keys.collect::<Result<_, _>>()?;
        let table = table?;
        let bots: usize = setup.populations.iter().map(|population| population.count as usize).sum();
        let limits = read_limits(setup, &table, bots)?;
        let (columns, rows) = read_rows(setup, &table)?;
        for (column, _) in columns.iter().enumerate().filter(|(_, name)| is_secret_name(name)) {
            (0..rows.len().min(MOST_SECRET_ROWS)).for_each(|row| setup.keep_secret(rows.cell(row, column)));
        }

        let mut parts = Parts::default();
        if (1..bots).contains(&rows.len()) {
            parts.note(format!("{bots} bots share {} rows of CSV data.", rows.len()));
        }
        let files = load_files(setup, &keys, limits, &mut parts)?;
        let feeds = add_checks(setup, &files, limits, &mut parts)?;
        let secrets =
            setup.populations.iter().zip(&keys).map(|(population, keys)| read_secrets(setup, population, keys));
        let secrets = secrets.collect::<Result<Vec<_>, _>>()?;
        let shared = Arc::new(Shared::new(setup, limits, columns, rows, feeds));

        let mut prepared: BTreeMap<String, Arc<OnceLock<Vec<u8>>>> = BTreeMap::new();
        let mut first_row = 0;
        for (place, (keys, secrets)) in keys.into_iter().zip(secrets).enumerate() {
            let name = bundle::name_of(&keys.file);
            let is_first_with_its_file = !prepared.contains_key(&name);
            let role = Arc::new(Role {
                shared: shared.clone(),
                program: files[&name].clone(),
                params: serde_json::to_value(keys.params).expect("TOML fits in JSON"),
                secrets,
                first_row,
                prepared: prepared.entry(name).or_default().clone(),
            });
            first_row += setup.populations[place].count as usize;
            if role.program.has_set_up && is_first_with_its_file {
                let role = role.clone();
                parts.set_up(place, move |bot| bot::set_up(bot, role.clone()));
            }
            parts.script(move |bot| bot::play(bot, role.clone()));
        }
        parts.sockets_per_bot(2);
        parts.needs_judging();
        parts.bots_may_leave();
        parts.without_tokio_timers();
        Ok(parts)
    }
}

fn read_limits(setup: &Setup<'_>, table: &Table, bots: usize) -> Result<Limits, Mistake> {
    let share = MEMORY_FOR_ALL_MB / bots.div_ceil(setup.shard.count as usize).max(1);
    let megabytes = table.memory_mb.unwrap_or(share.clamp(LEAST_MEMORY_MB, USUAL_MEMORY_MB));
    setup.settings.expect(
        (1..=MOST_MEMORY_MB).contains(&megabytes),
        "memory_mb",
        format!("from 1 to {MOST_MEMORY_MB}"),
    )?;
    let steps = table.steps.unwrap_or(USUAL_STEPS);
    setup.settings.expect(steps >= LEAST_STEPS, "steps", format!("at least {LEAST_STEPS}"))?;
    Ok(Limits { bytes: megabytes << 20, steps })
}

fn read_rows(setup: &Setup<'_>, table: &Table) -> Result<(Vec<String>, Rows), Mistake> {
    match (setup.input(CSV), &table.csv) {
        (Some(file), _) => Rows::read_every_column(&file.bytes)
            .map_err(|(line, message)| Mistake::new(format!("{}:{line}: {message}", file.path.display()))),
        (None, Some(text)) => Rows::read_every_column(text.as_bytes())
            .map_err(|(line, message)| setup.settings.mistake(CSV, format!("in line {line} of the data: {message}"))),
        (None, None) => Ok(Default::default()),
    }
}

fn read_secrets(setup: &Setup<'_>, population: &Population, keys: &Keys) -> Result<BTreeMap<String, String>, Mistake> {
    let read = |variable: &String| match setup.secret(variable) {
        Some(value) => Ok((variable.clone(), value.trim().to_owned())),
        None => Err(population.settings.mistake("secrets", format!("the variable {variable} is unset or blank"))),
    };
    keys.secrets.iter().map(read).collect()
}

/// Compiles each file, from the saved bundle if the run has one. A bundle that is made here is saved with the run.
fn load_files(
    setup: &Setup<'_>,
    keys: &[Keys],
    limits: Limits,
    parts: &mut Parts,
) -> Result<BTreeMap<String, Arc<Program>>, Mistake> {
    let saved = setup.input(BUNDLE).map(|input| {
        Bundles::read(&input.bytes).map_err(|why| Mistake::new(format!("{}: {why}", input.path.display())))
    });
    let mut bundles = saved.transpose()?.unwrap_or_else(Bundles::new);
    let saved_files = bundles.files.len();
    let library = library::code();
    let mut programs = BTreeMap::new();
    for (population, keys) in setup.populations.iter().zip(keys) {
        let name = bundle::name_of(&keys.file);
        if programs.contains_key(&name) {
            continue;
        }
        if !bundles.files.contains_key(&name) {
            let path = setup.folder().join(&name);
            population.settings.expect(path.is_file(), "file", format!("a file at {}", path.display()))?;
            bundles.files.insert(name.clone(), Bundle::make(setup.folder(), &name).map_err(Mistake::new)?);
        }
        let bundle = &bundles.files[&name];
        bundle.uses.checks.iter().for_each(|check| parts.uses_check(check));
        bundle.uses.assertions.iter().for_each(|assertion| parts.declare_assertion(assertion));
        let program = Program::new(&name, bundle, library.clone(), limits).map_err(Mistake::new)?;
        programs.insert(name, Arc::new(program));
    }
    if bundles.files.len() > saved_files {
        parts.made_input(BUNDLE, bundles.to_bytes());
    }
    Ok(programs)
}

fn add_checks(
    setup: &Setup<'_>,
    files: &BTreeMap<String, Arc<Program>>,
    limits: Limits,
    parts: &mut Parts,
) -> Result<Vec<Arc<Feed>>, Mistake> {
    let limits = Limits { bytes: limits.bytes.max(CHECK_MEMORY_MB << 20), ..limits };
    let mut taken = BTreeSet::from(READY_MADE_CHECKS);
    let mut feeds = Vec::new();
    for (file, program) in files {
        for name in &program.checks {
            let is_plain = (1..=80).contains(&name.len()) && !name.contains(':') && !name.contains(char::is_control);
            if !is_plain || !taken.insert(name) {
                let expected = "a name of its own for each check, of at most 80 characters and with no colon";
                return Err(Mistake::new(format!("{file}: expected {expected}, found {name:?}")));
            }
            let feed = Arc::new(Feed::new(name, program.clone(), limits, setup.seed));
            parts.named_check(name, OwnCheck { feed: feed.clone(), is_of_a_shard: setup.shard.count > 1 });
            feeds.push(feed);
        }
    }
    Ok(feeds)
}
