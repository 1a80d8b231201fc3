use simul_harness::Simulation;

#[test]
fn a_chest_has_one_owner() {
    Simulation::new(env!("CARGO_BIN_EXE_loot"), "rush.toml").seeds(0..5).assert_passes();
}
