//! `simul new`.

use tempfile::TempDir;

use crate::runs::{folder_with, simul_in};

pub fn the_starter_scenario_passes_and_has_its_schema_beside_it() {
    let written = simul_in(TempDir::new().unwrap(), &["new"]);
    assert!(written.read("scenario.toml").starts_with(b"#:schema ./scenario.schema.json\n"));
    let beside = written.read("scenario.schema.json");
    let printed = simul_in(written.folder, &["schema"]);
    assert_eq!(printed.output.as_bytes(), beside);
    let result = simul_in(printed.folder, &["run", "scenario.toml", "--bots", "4", "--out", "out"]).passed();
    assert_eq!(result.count("faults.crash.front"), Some(1));
}

pub fn a_starter_never_replaces_a_file_and_can_be_a_built_in_scenario() {
    let refused = simul_in(folder_with("mine"), &["new", "toy.toml"]);
    assert_eq!((refused.status, refused.read("toy.toml")), (Some(2), b"mine".into()));
    let copied = simul_in(refused.folder, &["new", "copy.toml", "--from", "power-cut"]);
    assert!(copied.read("copy.toml").ends_with(crate::game::CATALOG.scenarios[0].1.as_bytes()));
}
