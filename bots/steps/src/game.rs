//! Scripted bots as a game.

use std::sync::Arc;

use serde::Deserialize;
use simul_kit::{Bug, Described, Game, Mistake, Parts, Server, Setup, Time};

use crate::bot::{self, Role};
use crate::check::Steps;
use crate::language::{self, Shared};
use crate::{names, server};
use simul_kit::Rows;
use simul_kit::harness::is_secret_name;

const CSV: &str = "csv";
/// No message is quoted in any case. These are looked for in what else a server says, such as its metrics.
const MOST_SECRET_ROWS: usize = 200_000;

/// The game `script`: bots whose steps are in the scenario, and a stand-in server for them to meet in a simulation.
#[derive(Clone, Copy, Debug, Default)]
pub struct Script;

/// The `[script]` table.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    /// The rows for a run that is given no file.
    csv: Option<String>,
}

impl Game for Script {
    fn name(&self) -> &'static str {
        "script"
    }

    fn scripts(&self) -> Vec<Described> {
        vec![Described { name: "script.steps", about: "Follows the scenario's steps against any WebSocket server" }]
    }

    fn inputs(&self) -> Vec<Described> {
        vec![Described { name: CSV, about: "Rows of data for scripted bots, under a header that names the columns" }]
    }

    fn bugs(&self) -> Vec<Bug> {
        crate::bugs::BUGS.into()
    }

    fn assemble(&self, setup: &Setup<'_>) -> Result<Parts, Mistake> {
        let table: Table = setup.settings.parse()?;
        let secret = |name: &str| setup.secret(name);
        let mut shared = Shared::default();
        let programs = setup.populations.iter().map(|bots| language::read(&bots.settings, &mut shared, &secret));
        let programs = programs.collect::<Result<Vec<_>, _>>()?;
        shared.refuse_loose_ends()?;
        let rows = Arc::new(read_rows(setup, table, &shared)?);

        for (column, _) in shared.columns.iter().enumerate().filter(|(_, name)| is_secret_name(name)) {
            (0..rows.len().min(MOST_SECRET_ROWS)).for_each(|row| setup.keep_secret(rows.cell(row, column)));
        }

        let mut parts = Parts::default();
        if shared.has_secrets {
            parts.withhold_messages();
        }
        let bots: usize = setup.populations.iter().map(|population| population.count as usize).sum();
        if (1..bots).contains(&rows.len()) {
            parts.note(format!("{bots} bots share {} rows of CSV data.", rows.len()));
        }
        parts.sockets_per_bot(if programs.iter().any(|program| program.calls_http) { 2 } else { 1 });
        let mut first_row = 0;
        for (place, (mut program, population)) in programs.into_iter().zip(&setup.populations).enumerate() {
            for (name, mistake) in std::mem::take(&mut program.servers) {
                parts.calls_server(place, name, mistake);
            }
            let role = Arc::new(Role {
                program,
                rows: rows.clone(),
                first_row,
                row_stride: bots,
                ramp_ends: Time::ZERO + setup.ramp,
                load_ends: Time::ZERO + setup.duration,
                settle: setup.settle,
                leaves: population.stay.is_some(),
                paced: shared.paced,
                has_secrets: shared.has_secrets,
            });
            first_row += population.count as usize;
            parts.script(move |bot| bot::play(bot, role.clone()));
        }
        parts.check(Steps::default());
        parts.batch_events::<crate::check::Event>();
        parts.measures_only(names::of(&shared));
        parts.server(Server::new(self.name(), server::serve).public(server::PORT).without_disk());
        parts.without_tokio_timers();
        Ok(parts)
    }
}

fn read_rows(setup: &Setup<'_>, table: Table, shared: &Shared) -> Result<Rows, Mistake> {
    let unused = "expected a step that uses a column, such as \"${csv.name}\"";
    match (setup.input(CSV), table.csv, &shared.without_csv) {
        (None, None, None) => Ok(Rows::default()),
        (None, None, Some(mistake)) => Err(mistake.clone()),
        (None, Some(_), None) => Err(setup.settings.mistake(CSV, unused)),
        (Some(file), _, None) => Err(Mistake::new(format!("{}: {unused}", file.path.display()))),
        (Some(file), _, Some(_)) => Rows::read(&file.bytes, &shared.columns)
            .map_err(|(line, message)| Mistake::new(format!("{}:{line}: {message}", file.path.display()))),
        (None, Some(text), Some(_)) => Rows::read(text.as_bytes(), &shared.columns)
            .map_err(|(line, message)| setup.settings.mistake(CSV, format!("in line {line} of the data: {message}"))),
    }
}
