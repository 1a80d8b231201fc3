//! Notes the commit, so that a result says which code made it.

use std::process::Command;

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8(output.stdout).ok()?.trim().to_owned())
}

fn main() {
    let commit = git(&["describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]);
    println!("cargo::rustc-env=SIMUL_COMMIT={}", commit.as_deref().unwrap_or(""));
    // A new commit adds to the log of HEAD, and an edit anywhere in the sources makes the tree dirty.
    let sources = ["src", "../games", "../kit", "../scenarios", "../sim", "../swarm", "../web"].map(String::from);
    for watched in git(&["rev-parse", "--git-path", "logs/HEAD"]).into_iter().chain(sources) {
        println!("cargo::rerun-if-changed={watched}");
    }
}
