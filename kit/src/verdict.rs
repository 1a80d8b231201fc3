//! From what a run measured to whether it passed.

use crate::results::{FORMAT, MinimumResult, RunResult, Verdict};
use crate::run::{Cast, Run};

/// How a run came to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The bots finished or ran out of time to.
    Complete {
        /// How many had not finished by the deadline.
        unsettled: usize,
    },
    /// It was stopped early, so nothing can be said of liveness.
    CutShort,
}

impl Run {
    /// Ends the checks and judges the run. The harness adds what only it knows, such as the date and the command.
    pub fn conclude(&self, cast: &Cast, ending: Ending) -> RunResult {
        let plan = &self.plan;
        let mut result = RunResult {
            format: FORMAT,
            verdict: Verdict::Pass,
            scenario: plan.name.clone(),
            description: plan.description.clone(),
            seed: plan.seed,
            planted: plan.plant.clone(),
            bots_planned: plan.bot_count(),
            probes: self.probes.iter().map(|probe| ((*probe).into(), 0)).collect(),
            notes: self.notes.clone(),
            ..RunResult::default()
        };
        if ending != Ending::CutShort {
            cast.history.finish_checks();
        }
        cast.history.write_into(&mut result);
        result.thresholds = plan.thresholds.iter().map(|(metric, limit)| limit.judge(metric, &result)).collect();
        let reached = |(name, minimum): (&String, &u64)| MinimumResult {
            name: name.clone(),
            minimum: *minimum,
            value: result.count(name).unwrap_or(0),
        };
        result.minimums = plan.minimums.iter().map(reached).collect();

        for (verdict, cause, detail) in self.reasons(&result, ending) {
            result.add_reason(verdict, cause, detail);
        }
        result
    }

    fn reasons(&self, result: &RunResult, ending: Ending) -> Vec<(Verdict, String, String)> {
        let mut reasons = Vec::new();
        let mut doubt = |cause: String, detail: String| reasons.push((Verdict::Inconclusive, cause, detail));
        let heard = result.count("bytes_in").is_some_and(|bytes| bytes > 0);
        if !heard {
            doubt("no data".into(), "no data: no bot received anything from a server".into());
        }
        if ending == Ending::CutShort {
            doubt("cut short".into(), "the run was stopped before its end".into());
        }
        for MinimumResult { name, minimum, value } in result.minimums.iter().filter(|one| one.value < one.minimum) {
            doubt(format!("minimum {name}"), format!("{name} reached {value}, below its minimum of {minimum}"));
        }
        for probe in result.probes.keys().filter(|probe| !self.probes.contains(&probe.as_str())) {
            doubt(format!("probe {probe}"), format!("the probe {probe} was reached, but no game declares it"));
        }
        for (name, check) in result.checks.iter().filter(|(_, check)| check.verdict != Verdict::Pass) {
            reasons.push(match check.evidence.first() {
                Some(first) => {
                    let detail = format!("{name} failed: {}: {}", first.subject, first.summary);
                    (Verdict::Fail, format!("{name}: {}", first.clause), detail)
                }
                None => (Verdict::Inconclusive, name.clone(), format!("{name} examined nothing")),
            });
        }
        for threshold in result.thresholds.iter().filter(|threshold| threshold.verdict != Verdict::Pass) {
            let metric = &threshold.metric;
            let detail = match threshold.value {
                Some(value) => format!("{metric} was {value}{}, not {}", threshold.unit, threshold.limit),
                None => format!("{metric} has a threshold and was never measured"),
            };
            reasons.push((threshold.verdict, format!("threshold {metric}"), detail));
        }
        if let Ending::Complete { unsettled: unsettled @ 1.. } = ending
            && heard
        {
            let detail = format!("{unsettled} bots had not finished {} after the load ended", self.plan.settle);
            reasons.push((Verdict::Fail, "unsettled".into(), detail));
        }
        reasons
    }
}

impl RunResult {
    /// The count that a minimum or a threshold names, if it was measured: a counter, `LATENCY.count`, `probes.PROBE`,
    /// `CHECK`, `CHECK.CLAUSE`, `CHECK.excused.REASON`, or `faults.KIND[.TARGET][.HIT]`.
    pub fn count(&self, name: &str) -> Option<u64> {
        let after = |prefix: &str| name.strip_prefix(prefix)?.strip_prefix('.');
        let of_check = self.checks.iter().find_map(|(check_name, check)| match after(check_name) {
            None => (name == check_name).then_some(check.examined),
            Some(rest) => {
                check.clauses.get(rest).or_else(|| check.excused.get(rest.strip_prefix("excused.")?)).copied()
            }
        });
        (self.counters.get(name).copied())
            .or(of_check)
            .or_else(|| Some(self.latency_ms.get(name.strip_suffix(".count")?)?.count))
            .or_else(|| self.probes.get(after("probes")?).copied())
            .or_else(|| self.count_faults(after("faults")?))
    }

    fn count_faults(&self, name: &str) -> Option<u64> {
        let counts = self.faults.iter().filter_map(|fault| {
            let rest = name.strip_prefix(&fault.kind)?;
            let on_target = fault.target.as_deref().and_then(|target| rest.strip_prefix('.')?.strip_prefix(target));
            // A target and a gauge may begin alike, as `world` and `world.unanswered_moves` do, so try both readings.
            let read =
                |rest: &str| if rest.is_empty() { Some(1) } else { fault.hit.get(rest.strip_prefix('.')?).copied() };
            read(rest).or_else(|| read(on_target?))
        });
        counts.reduce(|total, count| total + count)
    }
}
