mod game;
mod server;

use std::process::ExitCode;

use simul_harness::{Catalog, Host, clap};

#[derive(clap::Subcommand)]
enum Own {
    /// Run the server for real
    Serve { address: String },
}

fn main() -> ExitCode {
    simul_harness::main_with(Catalog::new(&[&game::Loot], &[]), |Own::Serve { address }| {
        Host::run_real(".", async |host| server::serve(host, &address).await)
    })
}
