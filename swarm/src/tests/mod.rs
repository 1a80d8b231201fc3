//! Whole runs of a toy game against servers that misbehave in each way that must not pass.

mod toy;

use simul_kit::harness::{Options, Source};
use simul_kit::results::RunResult;
use simul_kit::{Catalog, Verdict};
use tokio::sync::mpsc;

use self::toy::{Conduct, Toy, ToyServer};
use crate::command::{execute, leave_out_simulation};
use crate::load;
use crate::target::Target;

const SCENARIO: &str = r#"
    duration = "1s"
    ramp = "0s"
    bots = [{ script = "toy.echo", count = 4, link = "mobile" }]
    faults = [{ kind = "crash", target = "toy", at = "500ms", for = "100ms" }]
    minimums = { "faults.crash" = 1 }
    thresholds = { messages = "> 0" }
"#;

const CATALOG: Catalog = Catalog::new(&[&Toy], &[("toy", SCENARIO)]);

fn swarm(urls: &[&str], changes: &[&str]) -> RunResult {
    swarm_until(urls, changes, mpsc::channel(1).1)
}

fn swarm_until(urls: &[&str], changes: &[&str], interrupts: mpsc::Receiver<()>) -> RunResult {
    let options = Options { overrides: changes.iter().map(|set| set.parse().unwrap()).collect(), ..Options::default() };
    let mut run = Source { origin: "toy".into(), text: SCENARIO.into() }.prepare(CATALOG.games, &options).unwrap();
    leave_out_simulation(&mut run).unwrap();
    let targets = Target::resolve_all(&urls.iter().map(|url| url.parse().unwrap()).collect::<Vec<_>>()).unwrap();
    let steering = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    steering.block_on(load::run(run, targets, interrupts)).unwrap()
}

fn against(conduct: Conduct, changes: &[&str]) -> RunResult {
    swarm(&[&ToyServer::start(conduct).url], changes)
}

fn beside_echo(script: &str) -> String {
    format!(r#"bots=[{{ script = "toy.echo", count = 4 }}, {{ script = "{script}", count = 1 }}]"#)
}

/// A port that stays taken, so that no other test's server gets it, and on which nothing listens.
#[expect(clippy::disallowed_types, reason = "Host cannot bind without listening")]
fn closed_port() -> (String, tokio::net::TcpSocket) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    (format!("http://{}", socket.local_addr().unwrap()), socket)
}

/// A busy machine may make any run lag, which is not what these tests are about.
fn causes(result: &RunResult) -> Vec<&str> {
    result.reasons.iter().map(|reason| reason.cause.as_str()).filter(|cause| *cause != "generator lag").collect()
}

#[track_caller]
fn assert_first_reason(result: &RunResult, verdict: Verdict, words: &str) {
    assert_eq!(result.verdict, verdict, "{:?}", result.reasons);
    assert!(result.reasons[0].detail.contains(words), "{:?}", result.reasons);
}

#[test]
fn an_honest_server_passes_twice_with_fresh_seeds_and_an_address_for_each_bot() {
    let (server, out) = (ToyServer::start(Conduct::Honest), tempfile::tempdir().unwrap());
    let words = ["run", "toy", "--target", &server.url, "--bots", "6", "--out", out.path().to_str().unwrap()];
    let seeds = [(); 2].map(|()| {
        let (result, _) = execute(CATALOG, words.map(Into::into).into()).unwrap();
        assert_eq!(causes(&result), [""; 0]);
        assert_eq!(result.verdict == Verdict::Pass, result.reasons.is_empty());
        assert_eq!((result.bots, result.faults.len(), result.minimums.len(), result.probes.len()), (6, 0, 0, 0));
        assert!(result.notes[0].contains("skips the scenario's faults (1), its links, and its minimums (1)"));
        assert_eq!(result.latency_ms["toy.reply"].count, result.checks["echoes"].examined);
        assert_eq!(result.counters["bytes_in"], result.traffic_in["number"].wire_bytes);
        assert!(result.command.starts_with("simul-swarm run toy --target"));
        result.seed
    });
    assert_ne!(seeds[0], seeds[1]);
    assert_eq!(server.peers.lock().len(), if crate::machine::has_source_addresses() { 6 } else { 1 });
}

#[test]
fn bad_input_is_refused_before_any_bot_connects() {
    let (server, file) = (ToyServer::start(Conduct::Honest), tempfile::NamedTempFile::new().unwrap());
    let refusal = |flags: [&str; 2]| {
        let words = ["run", "toy", "--target", &server.url].into_iter().chain(flags);
        execute(CATALOG, words.map(Into::into).collect()).unwrap_err()
    };
    assert!(refusal(["--set", r#"plant=["lie"]"#]).contains("plants lie"));
    assert!(refusal(["--out", file.path().to_str().unwrap()]).contains("cannot write the results there"));
    assert!(server.peers.lock().is_empty());
}

#[test]
fn a_wrong_answer_fails_its_check() {
    assert_first_reason(&against(Conduct::Lies, &[]), Verdict::Fail, "sent 5, received 6");
}

#[test]
fn nothing_listening_is_no_data_without_waiting_out_the_run() {
    let (url, _taken) = closed_port();
    let result = swarm(&[&url], &["duration=1h"]);
    assert_first_reason(&result, Verdict::Inconclusive, "no data: no bot could connect");
    assert!(result.reasons[0].detail.contains("refused"));
    assert!(result.counters["errors.connect.connection_refused"] >= 4);
}

#[test]
fn a_mute_server_is_no_data_without_waiting_for_the_bots_to_settle() {
    let result = against(Conduct::Mute, &["bots.0.script=toy.stubborn", "settle=1h"]);
    assert_first_reason(&result, Verdict::Inconclusive, "and received nothing");
}

#[test]
fn a_server_that_dies_fails_whether_or_not_the_bots_try_again() {
    for script in ["toy.echo", "toy.quitter"] {
        let result = against(Conduct::Dies, &[&format!("bots.0.script={script}"), "duration=2s"]);
        assert_first_reason(&result, Verdict::Fail, "stopped answering toy bots");
    }
}

#[test]
fn one_target_that_goes_silent_fails_though_another_answers() {
    let (honest, frozen) = (ToyServer::start(Conduct::Honest), ToyServer::start(Conduct::Freezes));
    let result = swarm(&[&honest.url, &frozen.url], &["duration=5s"]);
    assert_first_reason(&result, Verdict::Fail, &format!("{} stopped answering", frozen.url));
    assert_eq!(causes(&result), ["server lost"]);
}

#[test]
fn bots_that_never_connect_are_counted_with_the_cause() {
    let (server, (closed, _taken)) = (ToyServer::start(Conduct::Honest), closed_port());
    let result = swarm(&[&server.url, &closed], &[]);
    assert_eq!((result.verdict, causes(&result)), (Verdict::Inconclusive, vec!["target unheard", "bots missing"]));
    let detail = &result.reasons[1].detail;
    assert!(detail.starts_with("2 of 4 bots connected") && detail.contains("refused"), "{detail}");

    let result = against(Conduct::Honest, &[&beside_echo("toy.absent")]);
    assert_first_reason(&result, Verdict::Inconclusive, "4 of 5 bots connected");
}

#[test]
fn bots_that_are_accepted_and_ignored_are_counted() {
    assert_first_reason(&against(Conduct::Full, &[]), Verdict::Inconclusive, "3 of the 4 bots that connected never");
}

#[test]
fn bots_that_do_not_finish_fail() {
    let result = against(Conduct::Honest, &[&beside_echo("toy.stubborn"), "settle=1s"]);
    assert_first_reason(&result, Verdict::Fail, "1 bots had not finished");
}

#[test]
fn a_generator_that_falls_behind_is_inconclusive_and_blames_no_threshold_on_the_server() {
    let hogs = format!("bots.0.count={}", 2 * std::thread::available_parallelism().unwrap().get());
    let changes = ["bots.0.script=toy.hog", &hogs, "duration=3s", "thresholds.toy.reply.max=< 0ms"];
    let result = against(Conduct::Honest, &changes);
    assert_first_reason(&result, Verdict::Inconclusive, "the generator could not keep up");
    assert_eq!(causes(&result), ["threshold toy.reply.max"]);
}

#[test]
fn a_panic_in_a_task_or_a_check_fails() {
    for (script, message) in [("toy.panicky", "a task of a bot tripped"), ("toy.confusing", "a check tripped")] {
        assert_first_reason(&against(Conduct::Honest, &[&beside_echo(script)]), Verdict::Fail, message);
    }
}

#[test]
fn an_interrupted_run_is_inconclusive_though_it_is_short_of_a_threshold() {
    let (server, (interrupt, interrupts)) = (ToyServer::start(Conduct::Honest), mpsc::channel(1));
    interrupt.try_send(()).unwrap();
    let changes = ["bots.0.script=toy.stubborn", "duration=1h", "thresholds.messages=> 1000000"];
    assert_first_reason(&swarm_until(&[&server.url], &changes, interrupts), Verdict::Inconclusive, "interrupted");
}
