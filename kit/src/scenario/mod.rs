//! From a scenario's text to a run that is ready to start.

mod chaos;
mod draws;
mod faults;
mod plan;
mod schema;
mod settings;
mod shape;
mod source;
#[cfg(test)]
mod tests;
mod threshold;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use toml::Table;

use self::faults::Stage;
pub use self::plan::Plan;
pub use self::schema::schema;
pub use self::settings::{Mistake, NoKeys, Settings};
pub(crate) use self::shape::Shape;
use self::shape::{LoadStage, Rate};
pub use self::source::{Override, Source};
pub(crate) use self::threshold::Limit;
use crate::game::{Game, Input, Population};
use crate::link::Link;
use crate::random::random_stream;
use crate::run::Run;
use crate::shard::Shard;
use crate::units::{Share, Span};

/// The most bots in one run.
pub const MOST_BOTS: u32 = 2_000_000;
/// The largest seed, which is the largest integer in TOML.
pub const MOST_SEED: u64 = i64::MAX as u64;
const MOST_FAULTS: usize = 10_000;
const MOST_STAGES: usize = 1000;
const MOST_SCENARIO_MIB: u64 = 4;
const MOST_INPUT_MIB: u64 = 256;
/// A sweep of the most seeds that one may have takes over half of this.
const MOST_RESULTS_MIB: u64 = 2048;

/// What a command line changes in a scenario.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// In place of the scenario's.
    pub seed: Option<u64>,
    /// A total to share among the populations.
    pub bots: Option<u32>,
    /// A new length. The ramp and the faults stretch with it.
    pub duration: Option<Span>,
    /// Bugs to switch on.
    pub plant: Vec<String>,
    /// Files by the name of the input.
    pub inputs: BTreeMap<String, PathBuf>,
    /// Applied in order, before everything else.
    pub overrides: Vec<Override>,
    /// The share of the bots to run.
    pub shard: Shard,
}

/// Reads a `result.json` or a `sweep.json`.
pub fn read_results(path: &Path) -> Result<Vec<u8>, String> {
    read_file(path, MOST_RESULTS_MIB)
}

#[expect(clippy::disallowed_types, reason = "a run's files are read before it starts")]
fn read_file(path: &Path, most_mib: u64) -> Result<Vec<u8>, String> {
    let most = most_mib << 20;
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| match file.metadata()?.len() {
        size if size > most => Ok(size),
        // A pipe shows its size only by being read.
        _ => file.take(most + 1).read_to_end(&mut bytes).map(|size| size as u64),
    });
    match read {
        Ok(size) if size > most => Err(format!("{}: larger than the limit of {most_mib} MiB", path.display())),
        Ok(_) => Ok(bytes),
        Err(error) => Err(format!("{}: {error}", path.display())),
    }
}

impl Source {
    /// Reads a scenario or a plan from a file.
    pub fn read(path: &Path) -> Result<Source, String> {
        let text = String::from_utf8(read_file(path, MOST_SCENARIO_MIB)?)
            .map_err(|error| format!("{}: expected a file saved as UTF-8: {error}", path.display()))?;
        Ok(Source { origin: path.into(), text })
    }

    /// Checks the scenario, expands it into a plan, and has its games make their parts.
    /// An error is a whole message for the user, with the file and the line.
    pub fn prepare(&self, games: &[&dyn Game], options: &Options) -> Result<Run, String> {
        let root = self.table(&options.overrides)?;
        self.expand(root, games, options).map_err(|mistake| self.explain(&mistake, &options.overrides))
    }

    fn expand(&self, root: Table, games: &[&dyn Game], options: &Options) -> Result<Run, Mistake> {
        let mut root = Settings::from(root);
        let written_seed = root.take::<u64>("seed")?;
        let seed = options.seed.or(written_seed).unwrap_or(0);
        root.resolve_draws(seed)?;
        let chaos = root.is_table("chaos");
        let chaos = Some(root.take_table("chaos")?).filter(|_| chaos);
        let fault_tables = root.take_tables("faults")?;
        root.expect(fault_tables.len() <= MOST_FAULTS, "faults", format!("at most {MOST_FAULTS} faults"))?;
        let mut plan = self.read_plan(&mut root, seed, games, options)?;

        let written_duration = plan.duration.0;
        plan.stretch_to(options.duration.unwrap_or(plan.duration));
        let stretch = plan.duration.0.div_duration_f64(written_duration);
        let written_bots: u64 = plan.bots.iter().map(|population| u64::from(population.count)).sum();
        root.expect(written_bots <= MOST_BOTS.into(), "bots", format!("at most {MOST_BOTS} bots in all"))?;
        if let Some(total) = options.bots {
            plan.resize(total).map_err(Mistake::new)?;
        }
        plan.scale_minimums(stretch * f64::from(plan.bot_count()) / written_bots as f64);

        let mut run = Run::assemble(plan, games, options.shard)?;
        run.refuse_unknown_names(&root)?;
        let servers = run.servers.iter().map(|server| &**server.name()).collect();
        let stage = Stage { servers, probes: &run.probes, duration: written_duration, stretch };
        for (index, table) in fault_tables.into_iter().enumerate() {
            run.plan.faults.extend(stage.read(table, &mut random_stream(seed, &format!("faults.{index}")))?);
        }
        if let Some(table) = chaos {
            run.plan.faults.extend(stage.read_chaos(table, &mut random_stream(seed, "chaos"))?);
        }
        run.plan.faults.sort_by_key(|fault| fault.at);
        Ok(run)
    }

    /// Everything but the faults, which name servers that the games have yet to make.
    fn read_plan(
        &self,
        root: &mut Settings,
        seed: u64,
        games: &[&dyn Game],
        options: &Options,
    ) -> Result<Plan, Mistake> {
        let format = root.take("format")?.unwrap_or(plan::FORMAT);
        root.expect(format == plan::FORMAT, "format", format!("{}: a newer format needs a newer Simul", plan::FORMAT))?;
        let duration: Option<Span> = root.take("duration")?;
        let ramp = root.take("ramp")?;
        let thresholds = root.take_table("thresholds")?.leaves()?;
        let minimums = root.take_table("minimums")?.leaves()?;
        let populations = root.take_tables("bots")?;
        let stages = read_stages(root, ramp)?;
        let staged = (!stages.is_empty()).then(|| Span(stages.iter().map(|stage| stage.lasts.0).sum()));
        let (duration, ramp) = (duration.or(staged), ramp.or(staged.map(|_| Span::default())));
        let mut plan = Plan {
            format,
            name: root.take("name")?.unwrap_or_else(|| self.stem()),
            description: root.take("description")?.unwrap_or_default(),
            seed,
            duration: duration.unwrap_or_default(),
            ramp: ramp.unwrap_or(Span(duration.unwrap_or_default().0 / 10).min(Span::secs(10))),
            settle: root.take("settle")?.unwrap_or(Span::secs(60)),
            plant: [root.take("plant")?.unwrap_or_default(), options.plant.clone()].concat(),
            expected_probes: root.take("expected_probes")?.unwrap_or_default(),
            inputs: self.read_inputs(root.take_table("inputs")?, games, options)?,
            games: games
                .iter()
                .map(|game| Ok((game.name().into(), root.take_table(game.name())?)))
                .collect::<Result<_, _>>()?,
            bots: Vec::new(),
            stages,
            faults: Vec::new(),
            thresholds: thresholds
                .iter()
                .map(|leaf| Ok((leaf.name(), Limit::fitting(leaf)?)))
                .collect::<Result<_, _>>()?,
            minimums: minimums.iter().map(|leaf| (leaf.name(), leaf.value)).collect(),
        };
        root.refuse_the_rest()?;
        root.expect(plan.duration <= Span::secs(7 * 24 * 3600), "stages", "at most a week in all")?;
        root.expect(plan.duration >= Span::secs(1), "duration", "at least a second, such as `duration = \"3m\"`")?;
        root.expect(plan.ramp <= plan.duration, "ramp", "no more than the duration")?;
        root.expect(plan.settle >= Span::secs(1), "settle", "at least \"1s\"")?;
        let full_seconds = Shape::of(&plan).area();
        root.expect(full_seconds > 0.0, "stages", "some load within the duration")?;
        plan.bots = read_populations(populations, games, full_seconds)?;
        root.expect(!plan.bots.is_empty(), "bots", "at least one [[bots]] table")?;
        Ok(plan)
    }

    fn read_inputs(
        &self,
        mut table: Settings,
        games: &[&dyn Game],
        options: &Options,
    ) -> Result<BTreeMap<String, Input>, Mistake> {
        let mut inputs = BTreeMap::new();
        for name in games.iter().flat_map(|game| game.inputs()).map(|input| input.name) {
            let written = table.take::<PathBuf>(name)?.map(|path| self.folder().join(path));
            let flagged = options.inputs.get(name);
            let Some(path) = flagged.cloned().or(written) else { continue };
            let bytes = read_file(&path, MOST_INPUT_MIB)
                .map_err(|error| if flagged.is_some() { Mistake::new(error) } else { table.mistake(name, error) })?;
            inputs.insert(name.into(), Input { path, bytes: bytes.into() });
        }
        table.refuse_the_rest()?;
        Ok(inputs)
    }
}

fn read_stages(root: &mut Settings, ramp: Option<Span>) -> Result<Vec<LoadStage>, Mistake> {
    let stages: Vec<LoadStage> = root.take_tables("stages")?.iter().map(Settings::parse).collect::<Result<_, _>>()?;
    if !stages.is_empty() {
        root.expect(stages.len() <= MOST_STAGES, "stages", format!("at most {MOST_STAGES} stages"))?;
        root.expect(ramp.unwrap_or_default().0.is_zero(), "ramp", "either a ramp or [[stages]], which replace it")?;
        let peaks = stages.iter().any(|stage| stage.to == Share(1.0));
        root.expect(peaks, "stages", "a stage with `to = \"100%\"`: the populations give the load at its peak")?;
    }
    Ok(stages)
}

/// A population may be empty, so that a seed can draw its absence.
fn read_populations(tables: Vec<Settings>, games: &[&dyn Game], full_seconds: f64) -> Result<Vec<Population>, Mistake> {
    let mut populations = tables
        .iter()
        .map(|table| read_population(table.clone(), games, full_seconds))
        .collect::<Result<Vec<_>, _>>()?;
    populations.retain(|population| population.count > 0);
    if let Some(first) = tables.first() {
        first.expect(!populations.is_empty(), "count", "at least one bot in the scenario")?;
    }
    Ok(populations)
}

/// The load amounts to `full_seconds` at its peak rate.
fn read_population(mut table: Settings, games: &[&dyn Game], full_seconds: f64) -> Result<Population, Mistake> {
    let known: Vec<_> = games.iter().flat_map(|game| game.scripts()).map(|script| script.name).collect();
    let script: String = table.require("script", &format!("{:?}", known.first().unwrap_or(&"game.player")))?;
    if !known.contains(&script.as_str()) {
        return Err(table.unknown("script", "script", &script, known));
    }
    let (arrivals, stay) = (table.take::<Rate>("arrivals")?, table.take::<Span>("stay")?);
    table.expect(stay.is_none_or(|stay| !stay.0.is_zero()), "stay", "longer than \"0s\"")?;
    let count: i64 = match arrivals {
        None => table.require("count", "100")?,
        Some(Rate(rate)) => {
            let count = ((rate * full_seconds).round() as i64).max(1);
            let counted = table.take::<i64>("count")?.is_some();
            table.expect(!counted, "count", "either `count` or `arrivals`")?;
            table.expect(stay.is_some(), "arrivals", "`stay` beside it, such as `stay = \"30s\"`")?;
            table.expect(count <= MOST_BOTS.into(), "arrivals", format!("at most {MOST_BOTS} bots in all"))?;
            count
        }
    };
    table.expect((0..=MOST_BOTS.into()).contains(&count), "count", format!("from 0 to {MOST_BOTS} bots"))?;
    Ok(Population { script, count: count as u32, stay, link: Link::take(&mut table)?, settings: table })
}
