//! The servers under test, for real: both games on one port.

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

type Failure = Box<dyn Error>;

/// Serves rated chess and the shared world on one port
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
}

#[tokio::main]
async fn main() -> ExitCode {
    match serve(Flags::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            BAD_INPUT.into()
        }
    }
}

async fn serve(flags: Flags) -> Result<(), Failure> {
    let host = Host::real(&flags.data);
    let listener = host.listen(&flags.listen).await.map_err(|error| format!("--listen {}: {error}", flags.listen))?;
    let address: SocketAddr = listener.local_address()?;
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let router = Router::new().route("/healthz", get(async || "ok\n"));
    _ = writeln!(std::io::stdout(), "listening on {address}");
    tokio::select! {
        never = simul_web::serve(&host, listener, router) => never,
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
    }
}
