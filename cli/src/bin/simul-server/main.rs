//! The servers under test, for real: all three games on one port.

mod metrics;
mod rated;
mod world;

use std::error::Error;
use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use axum::Router;
use axum::routing::get;
use clap::Parser;
use simul_kit::Host;
use simul_kit::harness::BAD_INPUT;
use tokio::signal::unix::{SignalKind, signal};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Failure = Box<dyn Error>;

/// Serves rated chess, the shared world and variant rooms on one port
#[derive(Parser)]
#[command(name = "simul-server", version)]
struct Flags {
    /// Where to listen; port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: String,
    /// The folder for the embedded store and the world's files
    #[arg(long, value_name = "DIR", default_value = "simul-data")]
    data: PathBuf,
    /// Lift the limits on rates and connections, for a load test
    #[arg(long)]
    no_limits: bool,
    /// With --store, be the one node of the cluster that serves the world
    #[arg(long = "world")]
    serve_world: bool,
    #[command(flatten)]
    rated: rated::Flags,
    #[command(flatten)]
    world: world::Flags,
}

#[tokio::main]
async fn main() -> ExitCode {
    match serve(Flags::parse()).await {
        Ok(status) => status,
        Err(error) => {
            eprintln!("error: {error}");
            BAD_INPUT.into()
        }
    }
}

/// An error is a failure to start. One after that gives the status 1.
async fn serve(flags: Flags) -> Result<ExitCode, Failure> {
    let host = Host::real(&flags.data);
    let world_config = flags.world.config(flags.no_limits)?;
    let listener = host.listen(&flags.listen).await.map_err(|error| format!("--listen: {error}"))?;
    let address: SocketAddr = listener.local_address()?;
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut router = Router::new().route("/healthz", get(async || "ok\n"));
    let mut world = None;
    if flags.serve_world || flags.rated.store.is_none() {
        let started = simul_world::Service::start(&host, world_config).await;
        let started =
            started.map_err(|error| format!("cannot start the world in {}: {error}", flags.data.display()))?;
        router = router.merge(world.insert(started).router());
    }
    let rated = simul_rated::Service::start(&host, flags.rated.config(address, &flags.data, flags.no_limits)).await?;
    let mut variants = simul_variants::Config::default();
    variants.limited = !flags.no_limits;
    let variants = simul_variants::Service::new(&host, variants);
    let mut figures: Vec<metrics::Source> = vec![Box::new(rated.metrics()), Box::new(variants.metrics())];
    figures.extend(world.as_ref().map(|world| Box::new(world.metrics()) as metrics::Source));
    let router =
        router.merge(rated.router()).merge(variants.router()).route("/metrics", metrics::route(host.clone(), figures));
    _ = writeln!(std::io::stdout(), "listening on {address}");
    let second_signal = async {
        for _ in 0..2 {
            tokio::select! {
                _ = interrupt.recv() => host.stop(),
                _ = terminate.recv() => host.stop(),
            }
        }
    };
    let world = async {
        let Some(world) = world else { return Ok(()) };
        // When the world fails, the rated service still hands its games over.
        world.run().await.inspect_err(|_| host.stop())
    };
    let ended = tokio::select! {
        never = simul_web::serve(&host, listener, router) => never,
        (ended, (), ()) = async { tokio::join!(world, rated.finished(), variants.run()) } => ended,
        () = second_signal => Err(std::io::Error::other("stopped by a second signal")),
    };
    Ok(ended.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
}
