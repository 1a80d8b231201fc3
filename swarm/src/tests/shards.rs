//! Shards, and their merging.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use simul_kit::results::Samples;
use tempfile::TempDir;

use super::*;

fn start_in(millis: i64) -> String {
    format!("--start-at={}", SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as i64 + millis)
}

/// Runs all `count` shards at once, into folders named by their indexes.
fn shards(count: u32, url: &str, changes: &[&str]) -> (TempDir, Vec<RunResult>) {
    let folder = TempDir::new().unwrap();
    let out = folder.path().join("{shard}");
    let shard =
        |index| command_into(&run(&[url], &[changes, &[&*format!("--shard={index}/{count}")]].concat()), &out).unwrap();
    let results = std::thread::scope(|scope| {
        let running: Vec<_> = (0..count).map(|index| scope.spawn(move || shard(index))).collect();
        running.into_iter().map(|shard| shard.join().unwrap()).collect()
    });
    (folder, results)
}

fn merge(shards: &[(&TempDir, u32)]) -> Result<RunResult, String> {
    let folders: Vec<_> = shards.iter().map(|(run, index)| format!("{}/{index}", run.path().display())).collect();
    command(&Vec::from_iter(["merge"].into_iter().chain(folders.iter().map(String::as_str))))
}

/// k6-operator report 812.
#[test]
fn three_merged_shards_equal_one_histogram_of_all_samples_bucket_for_bucket() {
    let (server, start_at) = (ToyServer::start(Conduct::Honest), start_in(2000));
    let changes = ["bots.0.script=toy.inventor", "--bots=7", "duration=3s", "ramp=2s", &start_at];
    let (folder, parts) = shards(3, &server.url, &changes);
    let whole = merge(&[(&folder, 2), (&folder, 0), (&folder, 1)]).unwrap();
    assert_eq!(causes(&whole), [""; 0]);

    let (mut expected, mut merged) = (Samples::default(), Samples::default());
    (0..7).flat_map(toy::invented).for_each(|sample| expected.record(sample));
    whole.timeline.histograms["toy.invented"]
        .iter()
        .flatten()
        .for_each(|text| merged.add(&Samples::decode(text).unwrap()));
    let buckets = |samples: &Samples| {
        Vec::from_iter(samples.histogram().iter_recorded().map(|it| (it.value_iterated_to(), it.count_at_value())))
    };
    assert_eq!(buckets(&merged), buckets(&expected));
    assert_eq!(Some(&whole.latency_ms["toy.invented"]), expected.summary().as_ref());

    assert_eq!(
        (whole.bots, whole.bots_planned, whole.by_target[0].connections, whole.shard.is_none()),
        (7, 7, 7, true)
    );
    assert_eq!(Vec::from_iter(parts.iter().map(|part| part.bots)), [3, 2, 2]);
    let messages = parts.iter().map(|part| part.counters["messages"]).sum::<u64>();
    assert_eq!((whole.counters["messages"], whole.timeline.counters["messages"].iter().sum()), (messages, messages));
    assert!(whole.timeline.ends_s.is_sorted_by(|one, next| one < next));
    assert_eq!(whole.checks["echoes"].clauses["across-shards"], 1);
}

#[test]
fn thresholds_and_shared_subjects_are_judged_only_by_the_merge() {
    let server = ToyServer::start(Conduct::Honest);
    let bots = r#"bots=[{ script = "toy.echo", count = 2 }, { script = "toy.dissenter", count = 1 }]"#;
    let (folder, parts) = shards(3, &server.url, &[bots, "thresholds.connections=< 2"]);
    assert!(parts.iter().all(|part| causes(part).is_empty() && part.thresholds.is_empty()));
    let whole = merge(&[(&folder, 0), (&folder, 1), (&folder, 2)]).unwrap();
    assert_first_reason(&whole, Verdict::Fail, "shard 0 saw yes, and shard 2 saw no");
    assert_eq!(causes(&whole), ["echoes: across-shards", "threshold connections"]);
}

#[test]
fn missing_doubled_mismatched_and_damaged_shards_are_refused() {
    let server = ToyServer::start(Conduct::Honest);
    let (one, _) = shards(2, &server.url, &[]);
    let refusal = |shards: &[_], words| assert!(merge(shards).unwrap_err().contains(words), "{:?}", merge(shards));
    refusal(&[(&one, 1)], "shard 0 is missing");
    refusal(&[(&one, 0)], "shard 1 is missing");
    refusal(&[(&one, 0), (&one, 1), (&one, 1)], "shard 1 is doubled");
    refusal(&[(&one, 0), (&one, 7)], "7/result.json");
    let changes = [("--bots=6", "their plan"), ("--seed=1", "their seed"), ("--run-id=other", "their run id")];
    for (change, words) in changes.into_iter().chain([("--start-at=1", "their --start-at")]) {
        let (other, _) = shards(2, &server.url, &[change]);
        assert!(merge(&[(&one, 0), (&other, 1)]).unwrap_err().contains(words), "{change}");
    }
    let first = one.path().join("0");
    assert!(command_into(&["merge", first.to_str().unwrap()], &first).unwrap_err().contains("overwrite a shard"));

    let path = first.join("result.json");
    let mut damaged = RunResult::from_json(&std::fs::read(&path).unwrap()).unwrap();
    let earlier = RunResult { date: "2020-01-01T00:00:00Z".into(), ..damaged.clone() };
    std::fs::write(&path, earlier.to_json()).unwrap();
    refusal(&[(&one, 0), (&one, 1)], "s apart, so they were not one load");
    damaged.timeline.histograms.clear();
    std::fs::write(path, damaged.to_json()).unwrap();
    refusal(&[(&one, 0), (&one, 1)], "its histograms hold 0");
}

#[test]
fn a_late_shard_fails_without_connecting_and_fails_the_merge() {
    let server = ToyServer::start(Conduct::Honest);
    let (folder, parts) = shards(2, &server.url, &[&start_in(-5000)]);
    assert_first_reason(&parts[1], Verdict::Fail, "after --start-at");
    assert_first_reason(&merge(&[(&folder, 0), (&folder, 1)]).unwrap(), Verdict::Fail, "shard 0: it was ready");
    assert!(server.peers.lock().is_empty());
}

#[test]
fn a_run_waits_for_its_start() {
    let began = SystemTime::now();
    against(Conduct::Honest, &[&start_in(2000)]);
    assert!(began.elapsed().unwrap() >= Duration::from_secs(2));
}
