//! Lists every `*.toml` beside the manifest, so that a new scenario is built in by being saved there.
#![expect(clippy::disallowed_methods, reason = "a build script runs outside any simulation")]

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=.");
    let mut scenarios = Vec::new();
    for entry in fs::read_dir(env::current_dir()?)? {
        let path = entry?.path();
        let name = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".toml"));
        if let Some(name) = name.filter(|name| *name != "Cargo") {
            scenarios.push(format!("({name:?}, include_str!({path:?}))"));
        }
    }
    scenarios.sort();
    let folder = env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    fs::write(Path::new(&folder).join("list.rs"), format!("&[{}]", scenarios.join(",")))
}
