//! The chess engine.

fn main() -> std::process::ExitCode {
    simul_engine::main()
}
