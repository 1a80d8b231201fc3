//! `GET /metrics`: the process's figures, then each game's.
#![expect(clippy::disallowed_methods, reason = "only the real process has a /proc")]

use std::fs;
use std::sync::Arc;

use axum::http::header;
use axum::routing::{MethodRouter, get};
use simul_kit::Host;
use simul_web::Exposition;

/// Linux counts CPU time for programs in hundredths of a second, whatever its own tick.
const TICKS_PER_SECOND: f64 = 100.0;

/// Adds one game's figures to the page.
pub type Source = Box<dyn Fn(&mut Exposition) + Send + Sync>;

pub fn route(host: Host, games: Vec<Source>) -> MethodRouter {
    let games = Arc::new(games);
    get(async move || {
        let mut page = host.blocking(process).await;
        let runtime = tokio::runtime::Handle::current().metrics();
        page.gauge("tokio_tasks", "Tasks that have not ended.", runtime.num_alive_tasks());
        page.gauge("tokio_global_queue", "Tasks that wait for any worker thread.", runtime.global_queue_depth());
        games.iter().for_each(|game| game(&mut page));
        ([(header::CONTENT_TYPE, Exposition::CONTENT_TYPE)], page.finish())
    })
}

/// Empty on a system without Linux's `/proc`.
fn process() -> Exposition {
    let mut page = Exposition::default();
    if let Some(ticks) = cpu_ticks() {
        page.counter("process_cpu_seconds_total", "CPU time, user and system.", ticks as f64 / TICKS_PER_SECOND);
    }
    if let Some(kib) = resident_kib() {
        page.gauge("process_resident_memory_bytes", "Resident memory.", kib * 1024);
    }
    if let Ok(files) = fs::read_dir("/proc/self/fd") {
        page.gauge("process_open_fds", "Open files and sockets.", files.count());
    }
    page
}

fn cpu_ticks() -> Option<u64> {
    let stat = fs::read_to_string("/proc/self/stat").ok()?;
    // The program's name may hold spaces. The user and system times are the 12th and 13th fields after it.
    stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2).map(|ticks| ticks.parse::<u64>().ok()).sum()
}

fn resident_kib() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse().ok()
}
