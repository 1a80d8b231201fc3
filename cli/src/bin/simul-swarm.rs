//! The load generator.

fn main() -> std::process::ExitCode {
    simul_swarm::main(simul::CATALOG)
}
