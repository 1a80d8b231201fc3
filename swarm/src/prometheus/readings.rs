//! From a server's pages of metrics to series that can be drawn.

use std::collections::BTreeMap;

use simul_kit::results::ServerMetrics;

pub(super) const MOST_SERIES: usize = 200;

/// One page. Each name has its labels.
#[derive(Default)]
struct Page {
    levels: BTreeMap<String, f64>,
    totals: BTreeMap<String, f64>,
    /// The sum and the count of each histogram and summary.
    distributions: BTreeMap<String, [f64; 2]>,
}

/// The name, the labels and the value on a line.
fn sample(line: &str) -> Option<(&str, &str, f64)> {
    let (name, rest) = line.split_at(line.find(['{', ' ', '\t'])?);
    let (labels, rest) = rest.split_at(rest.rfind('}').map_or(0, |end| end + 1));
    let value = rest.split_whitespace().next()?.parse().ok().filter(|value: &f64| value.is_finite())?;
    let is_name = name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_:".contains(letter));
    is_name.then_some((name, labels.trim(), value))
}

impl Page {
    fn read(text: &str) -> Page {
        let (mut page, mut family) = (Page::default(), ("", ""));
        for line in text.lines().map(str::trim) {
            if let Some(declared) = line.strip_prefix("# TYPE ") {
                family = declared.split_once(' ').unwrap_or_default();
            }
            let Some((name, labels, value)) = sample(line) else { continue };
            match (name.strip_prefix(family.0), family.1) {
                (Some(part @ ("_sum" | "_count")), "histogram" | "summary") => {
                    let distribution = page.distributions.entry([family.0, labels].concat()).or_default();
                    distribution[usize::from(part == "_count")] = value;
                }
                (Some("" | "_bucket" | "_created"), "histogram" | "summary") | (Some("_created"), "counter") => {}
                (Some("" | "_total"), "counter") => _ = page.totals.insert([name, labels].concat(), value),
                _ => _ = page.levels.insert([name, labels].concat(), value),
            }
        }
        page
    }

    /// What it shows `seconds` after `earlier`. A total that has fallen was reset by a restart, and gives nothing.
    fn since(&self, earlier: &Page, seconds: f64) -> BTreeMap<String, f64> {
        let rates = self.totals.iter().filter_map(|(name, total)| {
            let rise = total - earlier.totals.get(name)?;
            (rise >= 0.0).then(|| (format!("{name}:rate"), rise / seconds))
        });
        let means = self.distributions.iter().filter_map(|(name, [sum, count])| {
            let [earlier_sum, earlier_count] = earlier.distributions.get(name)?;
            (count > earlier_count).then(|| (format!("{name}:mean"), (sum - earlier_sum) / (count - earlier_count)))
        });
        self.levels.clone().into_iter().chain(rates).chain(means).filter(|(_, value)| value.is_finite()).collect()
    }
}

/// One server's metrics so far.
#[derive(Default)]
pub(super) struct Readings {
    pub(super) metrics: ServerMetrics,
    pub(super) left_some_out: bool,
    last: (f64, Page),
}

impl Readings {
    /// Adds the page that came at `at_s`, or a gap where none did.
    pub(super) fn add(&mut self, at_s: f64, text: Option<&str>) {
        let ServerMetrics { at_s: times, series, .. } = &mut self.metrics;
        if let Some(page) = text.map(Page::read) {
            for (name, value) in page.since(&self.last.1, at_s - self.last.0) {
                if series.len() < MOST_SERIES || series.contains_key(&name) {
                    series.entry(name).or_insert_with(|| vec![None; times.len()]).push(Some(value));
                } else {
                    self.left_some_out = true;
                }
            }
            self.last = (at_s, page);
        }
        times.push(at_s);
        series.values_mut().for_each(|values| values.resize(times.len(), None));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(cpu: f64, commits: u32) -> String {
        format!(
            "# HELP cpu_total Seconds 9\r\n# TYPE cpu_total counter\r\ncpu_total {cpu} 1700000000\r\n\
             # TYPE commit histogram\ncommit_bucket{{le=\"+Inf\"}} {commits}\ncommit_sum {}\ncommit_count {commits}\n\n\
             # TYPE queue gauge\nqueue{{of=\"a }} b\"}} 7\nqueue{{of=\"c\"}} NaN\n<p>not 1 metric</p>\n",
            f64::from(commits) * 0.25
        )
    }

    #[test]
    fn counters_become_rates_and_histograms_means_across_gaps_and_restarts() {
        let mut readings = Readings::default();
        for (at_s, page) in [(0, Some(page(10.0, 4))), (1, None), (2, Some(page(11.0, 8))), (3, Some(page(0.0, 0)))] {
            readings.add(at_s.into(), page.as_deref());
        }
        let expected = [
            ("commit:mean", [None, None, Some(0.25), None]),
            ("cpu_total:rate", [None, None, Some(0.5), None]),
            ("queue{of=\"a } b\"}", [Some(7.0), None, Some(7.0), Some(7.0)]),
        ];
        assert_eq!(readings.metrics.series, expected.map(|(name, values)| (name.into(), values.into())).into());
    }

    #[test]
    fn the_number_of_series_is_bounded() {
        let mut readings = Readings::default();
        readings.add(0.0, Some(&(0..1000).map(|number| format!("m{number} 1\n")).collect::<String>()));
        assert_eq!((readings.metrics.series.len(), readings.left_some_out), (MOST_SERIES, true));
    }
}
