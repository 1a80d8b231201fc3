//! The simulator.

/// A large run takes a sixth less time than with the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    simul_sim::main(simul::CATALOG)
}
