//! One line of the table: a measurement, its baseline, its target and how it stands.

use std::fmt::Display;

use simul_reports::number;

pub const HEADER: &str =
    "| Row | What | Measured | Baseline | Ratio | Target | Verdict |\n|---|---|--:|---|--:|---|---|";

/// From best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Unjudged,
    Met,
    Missed,
    Unmeasured,
}

#[derive(Clone, Copy)]
enum Target {
    AtLeast(f64),
    AtMost(f64),
}

/// With a baseline the target is for the ratio to it, and without one for the value itself.
pub struct Figure {
    what: String,
    value: Result<f64, String>,
    unit: &'static str,
    baseline: Option<(String, f64)>,
    target: Option<Target>,
}

impl Figure {
    pub fn new(what: impl Into<String>, value: f64, unit: &'static str) -> Figure {
        Figure { what: what.into(), value: measured(value), unit, baseline: None, target: None }
    }

    pub fn unmeasured(what: impl Into<String>, why: impl Display) -> Figure {
        Figure { value: Err(why.to_string()), ..Figure::new(what, 0.0, "") }
    }

    pub fn beside(self, name: impl Into<String>, baseline: f64) -> Figure {
        Figure { value: measured(baseline).and(self.value), baseline: Some((name.into(), baseline)), ..self }
    }

    /// Beside a baseline whose own measurement may have failed.
    pub fn beside_measured(self, name: &str, baseline: Result<f64, impl Display>) -> Figure {
        match baseline {
            Ok(baseline) => self.beside(name, baseline),
            Err(why) => Figure::unmeasured(self.what, format!("{name}: {why}")),
        }
    }

    pub fn at_least(self, target: f64) -> Figure {
        Figure { target: Some(Target::AtLeast(target)), ..self }
    }

    pub fn at_most(self, target: f64) -> Figure {
        Figure { target: Some(Target::AtMost(target)), ..self }
    }

    pub fn unjudged(self) -> Figure {
        Figure { target: None, ..self }
    }

    /// What the target is held against.
    fn judged(&self) -> Option<f64> {
        Some(self.value.as_ref().ok()? / self.baseline.as_ref().map_or(1.0, |(_, baseline)| *baseline))
    }

    pub fn standing(&self) -> Standing {
        match (self.judged(), self.target) {
            (None, _) => Standing::Unmeasured,
            (_, None) => Standing::Unjudged,
            (Some(judged), Some(Target::AtLeast(least))) if judged >= least => Standing::Met,
            (Some(judged), Some(Target::AtMost(most))) if judged <= most => Standing::Met,
            _ => Standing::Missed,
        }
    }

    pub fn line(&self, row: &str) -> String {
        let with_unit = |value| format!("{} {}", number(value), self.unit).trim_end().to_owned();
        let judged = |value| if self.baseline.is_some() { format!("{}×", number(value)) } else { with_unit(value) };
        let target = match self.target {
            Some(Target::AtLeast(least)) => format!("≥ {}", judged(least)),
            Some(Target::AtMost(most)) => format!("≤ {}", judged(most)),
            None => String::new(),
        };
        let verdict = match (&self.value, self.standing()) {
            (Err(why), _) => format!("**not measured**: {why}"),
            (_, Standing::Met) => "met".into(),
            (_, Standing::Missed) => "**missed**".into(),
            _ => String::new(),
        };
        let cells = [
            format!("`{row}`"),
            self.what.clone(),
            self.value.as_ref().map_or(String::new(), |value| with_unit(*value)),
            self.baseline.as_ref().map_or(String::new(), |(name, value)| format!("{name}: {}", with_unit(*value))),
            self.baseline.as_ref().and(self.judged()).map_or(String::new(), judged),
            target,
            verdict,
        ];
        format!("| {} |", cells.map(|cell| cell.replace('|', "\\|").replace('\n', " ")).join(" | "))
    }
}

/// A window that saw nothing gives zero or infinity, either of which would meet some target.
fn measured(value: f64) -> Result<f64, String> {
    if value.is_finite() && value > 0.0 { Ok(value) } else { Err(format!("the reading was {value}")) }
}
