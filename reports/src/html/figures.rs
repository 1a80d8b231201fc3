//! Figures, and those of them that have no time axis.

use std::collections::BTreeMap;

use simul_kit::results::{HeatMapData, Latency, PlotData, RunResult, Spread};

use crate::chart::{Axis, Chart, PALETTE, Picture, Series, heat};
use crate::words::count;

/// A picture with what a reviewer needs to read it.
pub struct Figure {
    pub title: String,
    pub how_to_read: String,
    pub y_label: String,
    pub x_label: String,
    pub picture: Picture,
}

/// The lines of p50, p99 and max.
pub fn spread_lines(spreads: &[Option<(f64, Spread)>]) -> Vec<Series> {
    let line = |name: &str, read: fn(Spread) -> f64| Series {
        name: name.into(),
        points: spreads.iter().map(|point| point.map(|(x, spread)| (x, read(spread)))).collect(),
    };
    vec![line("p50", |spread| spread.p50), line("p99", |spread| spread.p99), line("max", |spread| spread.max)]
}

/// What a metric's name has before its last dot.
pub fn family(name: &str) -> &str {
    name.rsplit_once('.').map_or("", |(family, _)| family)
}

/// The percentile curves, with a figure for each game's.
pub fn percentiles(result: &RunResult) -> Vec<Figure> {
    let mut games: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (name, latency) in &result.latency_ms {
        games.entry(name.split_once('.').map_or("", |(game, _)| game)).or_default().push((name, latency));
    }
    games.iter().flat_map(|(game, all)| all.chunks(PALETTE.len()).map(|some| percentile_figure(game, some))).collect()
}

fn percentile_figure(game: &str, latencies: &[(&String, &Latency)]) -> Figure {
    let curve = |(name, latency): &(&String, &Latency)| {
        // The slowest of N samples is one in N.
        let one_in = |quantile: f64| (1.0 / (1.0 - quantile)).min(latency.count as f64);
        let mut points: Vec<_> = latency.curve.iter().map(|(quantile, ms)| Some((one_in(*quantile), *ms))).collect();
        points.dedup();
        Series { name: (*name).clone(), points }
    };
    let series: Vec<_> = latencies.iter().map(curve).collect();
    let x = Axis::percentiles(latencies.iter().map(|(_, latency)| latency.count).fold(1, u64::max) as f64);
    let y = Axis::latency(series.iter().flat_map(Series::values));
    Figure {
        title: if game.is_empty() { "Percentiles".into() } else { format!("Percentiles: {game}") },
        how_to_read: "Each step to the right is ten times rarer. A curve ends at its slowest sample.".into(),
        y_label: "latency, log scale".into(),
        x_label: "percentile, log scale".into(),
        picture: Chart { x, y, series, bands: Vec::new(), level: None }.draw(),
    }
}

/// A figure for each of the plot's series, all on the same axes.
pub fn game_plot(plot: &PlotData) -> Vec<Figure> {
    let bins = || plot.series.values().flatten();
    let x = Axis::around(bins().map(|(x, _)| *x));
    // A level on the frame would pass for part of it.
    let above_level = plot.line.iter().map(|(level, _)| level * 1.05);
    let y = Axis::around(bins().flat_map(|(_, spread)| [spread.p50, spread.max]).chain(above_level));
    let figure = |(name, bins): (&String, &Vec<(f64, Spread)>)| {
        let series = spread_lines(&bins.iter().copied().map(Some).collect::<Vec<_>>());
        let samples = count(bins.iter().map(|(_, spread)| spread.count).sum());
        Figure {
            title: if name.is_empty() { plot.title.clone() } else { format!("{}: {name}", plot.title) },
            how_to_read: format!("{} Samples: {samples}.", plot.how_to_read),
            y_label: plot.y_label.clone(),
            x_label: plot.x_label.clone(),
            picture: Chart { x: x.clone(), y: y.clone(), series, bands: Vec::new(), level: plot.line.clone() }.draw(),
        }
    };
    plot.series.iter().map(figure).collect()
}

pub fn heat_map(map: &HeatMapData) -> Figure {
    let side = count(heat::cell_side(map).into());
    Figure {
        title: map.title.clone(),
        how_to_read: map.how_to_read.clone(),
        y_label: format!("{} in each cell of {side} by {side}", map.unit),
        x_label: String::new(),
        picture: heat::draw(map),
    }
}
