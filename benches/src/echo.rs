//! Load generators against one echo server, which counts their round trips itself.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use simul_reports::number;
use tokio::net::{TcpSocket, TcpStream};
use tokio::task::JoinHandle;

use crate::bare;
use crate::bench::{Bench, Outcome, check, median, passed, percentile};
use crate::figure::Figure;
use crate::process::Process;

const SETTLE: Duration = Duration::from_millis(500);
/// A generator runs this long, of which the first two seconds are for connecting.
const RUN_S: u32 = 6;
const WINDOW: Duration = Duration::from_millis(2500);

#[derive(Clone, Copy)]
enum Generator {
    Swarm,
    /// With `--faults`.
    ShapingSwarm,
    /// The swarm, with a bot in JavaScript for each connection.
    JavaScript,
    Bare,
    K6,
}

#[derive(Clone, Copy, PartialEq)]
enum Load {
    /// One message of 64 bytes is always in flight on each connection.
    Busy,
    /// Each connection has one message echoed.
    Idle,
    /// Each connection has ten echoed in a second.
    Paced,
}

#[derive(Default)]
struct Counts {
    /// Open connections that have had an echo.
    served: AtomicU32,
    echoes: AtomicU64,
}

struct EchoServer {
    address: SocketAddr,
    counts: Arc<Counts>,
    accepting: JoinHandle<()>,
}

impl EchoServer {
    fn start(bench: &Bench) -> Outcome<EchoServer> {
        let _inside = bench.runtime.enter();
        let (socket, counts) = (TcpSocket::new_v4()?, Arc::<Counts>::default());
        socket.bind(([127, 0, 0, 1], 0).into())?;
        let (address, listener, shared) = (socket.local_addr()?, socket.listen(4096)?, counts.clone());
        let accepting = tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(echo(stream, shared.clone()));
            }
        });
        Ok(EchoServer { address, counts, accepting })
    }

    /// Starts a generator, and returns once all its connections have been served.
    fn load(&self, bench: &Bench, generator: Generator, load: Load, connections: u32) -> Outcome<Process> {
        let (folder, address) = (bench.folder("echo")?, self.address);
        let mut command;
        match generator {
            Generator::Swarm | Generator::ShapingSwarm => {
                let scenario = match load {
                    Load::Busy => "echo".into(),
                    Load::Idle => Bench::source("benches/src/idle.toml"),
                    Load::Paced => Bench::source("benches/src/paced.toml"),
                };
                command = bench.command("simul-swarm");
                command.arg("run").arg(scenario).arg(format!("--target=ws://{address}")).arg("--out").arg(&folder);
                command.args([format!("--bots={connections}"), format!("--duration={RUN_S}s")]);
                command.args(matches!(generator, Generator::ShapingSwarm).then_some("--faults"));
            }
            Generator::JavaScript => {
                command = bench.command("simul-swarm");
                command.arg("run").arg(Bench::source("benches/js/echo.toml")).arg("--out").arg(&folder);
                command.args([
                    format!("--target=ws://{address}"),
                    format!("--set=bots.0.params.busy={}", load == Load::Busy),
                ]);
                command.args([format!("--bots={connections}"), format!("--duration={RUN_S}s"), "--set=ramp=2s".into()]);
            }
            Generator::Bare => {
                command = bare::command(bare::CLIENT)?;
                command.args([address.to_string(), connections.to_string(), RUN_S.to_string()]);
            }
            Generator::K6 => {
                command = std::process::Command::new("k6");
                command.args(["run", "--quiet", "--address="]).arg(Bench::source("examples/ws/k6.mjs"));
                command.env("K6_NO_USAGE_REPORT", "true").env("TARGET", format!("ws://{address}/"));
                command.env("CONNECTIONS", connections.to_string()).env("SECONDS", RUN_S.to_string());
                command.env("BUSY", (load == Load::Busy).to_string());
            }
        }
        let mut process = Process::start(&mut command, &folder)?;
        process.until(|_| (self.counts.served.load(Relaxed) == connections).then_some(()))?;
        thread::sleep(SETTLE);
        Ok(process)
    }

    /// Lets a generator end. A reading counts only if every connection was still open, and the generator passes.
    fn vouch(&self, process: Process, connections: u32) -> Outcome<()> {
        let served = self.counts.served.load(Relaxed);
        check(served == connections, || format!("only {served} of {connections} connections lasted"))?;
        process.finish().map(drop)
    }
}

impl Drop for EchoServer {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

async fn echo(stream: TcpStream, counts: Arc<Counts>) -> Outcome<()> {
    stream.set_nodelay(true)?;
    let (mut socket, mut served) = (tokio_tungstenite::accept_async_with_config(stream, bare::tuned()).await?, false);
    while let Some(Ok(message)) = socket.next().await {
        if message.is_binary() && socket.send(message).await.is_ok() {
            counts.echoes.fetch_add(1, Relaxed);
            counts.served.fetch_add((!std::mem::replace(&mut served, true)).into(), Relaxed);
        }
    }
    counts.served.fetch_sub(served.into(), Relaxed);
    Ok(())
}

/// Also gives the generator's folder.
fn round_trips_a_cpu_second(
    bench: &Bench,
    generator: Generator,
    load: Load,
    connections: u32,
) -> Outcome<(f64, PathBuf)> {
    let server = EchoServer::start(bench)?;
    let process = server.load(bench, generator, load, connections)?;
    let (echoes, cpu_s) = (server.counts.echoes.load(Relaxed), process.cpu_s()?);
    thread::sleep(WINDOW);
    let rate = (server.counts.echoes.load(Relaxed) - echoes) as f64 / (process.cpu_s()? - cpu_s);
    let folder = process.folder().to_owned();
    server.vouch(process, connections).map(|()| (rate, folder))
}

pub fn round_trips(bench: &Bench) -> Outcome<Vec<Figure>> {
    let connections = bench.size(1000, 50);
    let mut readings = [Vec::new(), Vec::new(), Vec::new()];
    for _ in 0..bench.turns() {
        for (generator, own) in [Generator::Swarm, Generator::Bare, Generator::K6].into_iter().zip(&mut readings) {
            own.push(round_trips_a_cpu_second(bench, generator, Load::Busy, connections).map(|(rate, _)| rate));
        }
    }
    let [swarm, bare, k6] = readings.map(median);
    let (swarm, what) = (swarm?, format!("Round trips a CPU second, on {} connections", number(connections.into())));
    Ok(vec![
        Figure::new(&what, swarm, "").beside_measured("bare tokio-tungstenite", bare).at_least(0.85),
        Figure::new(&what, swarm, "").beside_measured("k6", k6).at_least(4.0),
    ])
}

pub fn shaping(bench: &Bench) -> Outcome<Vec<Figure>> {
    const ROUND_TRIP_MS: f64 = 40.0;
    let bots = bench.size(2000, 50);
    let (mut plain, mut shaped, mut errors) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..bench.turns() {
        plain.push(Ok(1e6 / round_trips_a_cpu_second(bench, Generator::Swarm, Load::Paced, bots)?.0));
        let (rate, folder) = round_trips_a_cpu_second(bench, Generator::ShapingSwarm, Load::Paced, bots)?;
        shaped.push(Ok(1e6 / rate));
        let result = passed(&folder)?;
        let [early, late] = ["p1", "p99"].map(|name| percentile(&result, "script.reply.uncorrected", name));
        errors.push(Ok((ROUND_TRIP_MS - early?).max(late? - ROUND_TRIP_MS)));
    }
    let bots = number(bots.into());
    Ok(vec![
        Figure::new(format!("CPU for a round trip on a shaped link, with {bots} bots"), median(shaped)?, "µs")
            .beside("without --faults", median(plain)?)
            .at_most(1.2),
        Figure::new("How far a round trip is from the link's 40 ms, at p1 or p99", median(errors)?, "ms").at_most(2.0),
    ])
}

pub fn javascript_round_trips(bench: &Bench) -> Outcome<Vec<Figure>> {
    let connections = bench.size(1000, 50);
    let mut readings = [Vec::new(), Vec::new()];
    for _ in 0..bench.turns() {
        for (generator, own) in [Generator::JavaScript, Generator::K6].into_iter().zip(&mut readings) {
            own.push(round_trips_a_cpu_second(bench, generator, Load::Busy, connections).map(|(rate, _)| rate));
        }
    }
    let [bots, k6] = readings.map(median);
    let what = format!("Round trips a CPU second, with {} bots", number(connections.into()));
    Ok(vec![Figure::new(what, bots?, "").beside_measured("k6", k6).at_least(2.0)])
}

/// What each further connection takes, up to `many`.
fn idle_bytes_each(bench: &Bench, generator: Generator, many: u32) -> Outcome<f64> {
    let few = 50;
    let bytes = |connections| -> Outcome<f64> {
        let server = EchoServer::start(bench)?;
        let process = server.load(bench, generator, Load::Idle, connections)?;
        let bytes = process.resident_bytes()?;
        server.vouch(process, connections).map(|()| bytes)
    };
    Ok((bytes(many)? - bytes(few)?) / f64::from(many - few))
}

pub fn javascript_memory(bench: &Bench) -> Outcome<Vec<Figure>> {
    let kb_each = idle_bytes_each(bench, Generator::JavaScript, bench.size(1000, 300))? / 1000.0;
    Ok(vec![Figure::new("Memory for a plain bot with a WebSocket", kb_each, "kB").at_most(120.0)])
}

pub fn idle_memory(bench: &Bench) -> Outcome<Vec<Figure>> {
    let kib_each = |generator| idle_bytes_each(bench, generator, bench.size(5000, 500)).map(|bytes| bytes / 1024.0);
    let (swarm, what) = (kib_each(Generator::Swarm)?, "Memory for an idle connection");
    Ok(vec![
        Figure::new(what, swarm, "KiB").at_most(10.0),
        Figure::new(what, swarm, "KiB").beside_measured("k6", kib_each(Generator::K6)),
    ])
}
