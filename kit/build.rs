//! Notes the toolchain and the platform, since a seed repeats only on the same ones.

use std::env;
use std::process::Command;

fn main() {
    let rustc = Command::new(env::var_os("RUSTC").expect("cargo sets RUSTC")).arg("--version").output();
    let version = rustc.expect("the compiler runs").stdout;
    println!("cargo::rustc-env=SIMUL_TOOLCHAIN={}", String::from_utf8_lossy(&version).trim());
    println!("cargo::rustc-env=SIMUL_PLATFORM={}", env::var("TARGET").expect("cargo sets TARGET"));
    println!("cargo::rerun-if-changed=build.rs");
}
