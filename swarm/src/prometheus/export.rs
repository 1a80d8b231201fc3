//! The run's own metrics, for `--prometheus`.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use http::header::CONTENT_TYPE;
use http::{Response, StatusCode};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use simul_kit::Host;
use simul_kit::results::RunResult;

/// The run so far.
pub type Latest = Arc<Mutex<RunResult>>;

/// Serves `/metrics` at `address` for as long as the runtime lives. It is bare hyper, so that a game on raw TCP
/// compiles no axum.
pub async fn export(address: &str, latest: Latest) -> io::Result<SocketAddr> {
    let mut listener = Host::real(".").listen(address).await?;
    let bound = listener.local_address()?;
    let service = service_fn(move |request| {
        std::future::ready(match request.uri().path() {
            "/metrics" => {
                Response::builder().header(CONTENT_TYPE, "text/plain; version=0.0.4").body(page(&latest.lock()))
            }
            _ => Response::builder().status(StatusCode::NOT_FOUND).body(String::new()),
        })
    });
    tokio::spawn(async move {
        loop {
            let stream = TokioIo::new(listener.next().await.0);
            tokio::spawn(http1::Builder::new().timer(TokioTimer::new()).serve_connection(stream, service.clone()));
        }
    });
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
