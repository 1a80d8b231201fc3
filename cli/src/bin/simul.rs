//! The simulator.

fn main() -> std::process::ExitCode {
    simul_sim::main(simul::CATALOG)
}
