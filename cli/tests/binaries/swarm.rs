//! `simul-swarm` against `simul-server`.

use tempfile::TempDir;

use crate::common::{RealServer, swarm};

#[test]
fn launch_day_runs_on_real_sockets_and_says_that_it_skips_the_faults() {
    let data = TempDir::new().unwrap();
    let mut server = RealServer::start(data.path(), &[]);
    let finished = swarm("launch-day", &[&server], &["--bots", "40", "--duration", "10s"]);
    let result = finished.passed();
    assert!(result.counters["rated.moves"] > 0 && result.counters["world.moves"] > 0, "{}", finished.output);
    assert!(result.faults.is_empty() && result.notes.iter().any(|note| note.contains("fault")), "{}", finished.output);
    server.signal("TERM");
    assert!(server.process.wait().unwrap().success());
}
