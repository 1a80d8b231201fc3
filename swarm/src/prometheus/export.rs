//! The run's own metrics, for `--prometheus`.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::routing::get;
use http::header::CONTENT_TYPE;
use parking_lot::Mutex;
use simul_kit::Host;
use simul_kit::results::RunResult;

/// The run so far.
pub type Latest = Arc<Mutex<RunResult>>;

/// Serves `/metrics` at `address` for as long as the runtime lives.
pub async fn export(address: &str, latest: Latest) -> io::Result<SocketAddr> {
    let host = Host::real(".");
    let listener = host.listen(address).await?;
    let bound = listener.local_address()?;
    let page = async move || ([(CONTENT_TYPE, "text/plain; version=0.0.4")], page(&latest.lock()));
    tokio::spawn(async move { simul_web::serve(&host, listener, Router::new().route("/metrics", get(page))).await });
    Ok(bound)
}

/// A scenario chooses some metrics' names, so they are labels, which take any text.
fn label(name: &str) -> String {
    format!("name=\"{}\"", name.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}

fn page(result: &RunResult) -> String {
    let mut lines = vec!["# TYPE simul_count_total counter".to_owned()];
    lines.extend(result.counters.iter().map(|(name, count)| format!("simul_count_total{{{}}} {count}", label(name))));
    lines.push("# TYPE simul_level gauge".into());
    for (name, levels) in &result.timeline.gauges {
        lines.extend(levels.last().map(|level| format!("simul_level{{{}}} {level}", label(name))));
    }
    lines.push("# TYPE simul_latency_seconds summary".into());
    for (name, whole) in &result.latency_ms {
        let (label, recent) = (label(name), result.timeline.latency_ms.get(name).and_then(|spreads| *spreads.last()?));
        for (quantile, millis) in recent.iter().flat_map(|it| [(0.5, it.p50), (0.99, it.p99), (1.0, it.max)]) {
            lines.push(format!("simul_latency_seconds{{{label},quantile=\"{quantile}\"}} {:.6}", millis / 1000.0));
        }
        lines.push(format!("simul_latency_seconds_sum{{{label}}} {:.6}", whole.mean * whole.count as f64 / 1000.0));
        lines.push(format!("simul_latency_seconds_count{{{label}}} {}", whole.count));
    }
    lines.join("\n") + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_break_out_of_its_label() {
        let result = RunResult { counters: [("a\"} 1\nb\\".into(), 7)].into(), ..RunResult::default() };
        assert_eq!(page(&result).lines().nth(1), Some(r#"simul_count_total{name="a\"} 1\nb\\"} 7"#));
    }
}
