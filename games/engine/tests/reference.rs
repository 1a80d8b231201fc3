//! The move generator against published counts. `SIMUL_REFERENCE_DATA` names their folder.
#![expect(clippy::disallowed_methods, reason = "the counts are read outside any simulation")]

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;
use simul_engine::Variant;

const MOST_NODES: u64 = 5_000_000;

fn read(name: &str) -> String {
    let folder = std::env::var_os("SIMUL_REFERENCE_DATA").expect("SIMUL_REFERENCE_DATA must name the data's folder");
    std::fs::read_to_string(Path::new(&folder).join(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
}

#[test]
fn every_variant_has_its_counts_and_its_replies() {
    let file: Value = serde_json::from_str(&read("variant-perft.json")).unwrap();
    let cases = file["cases"].as_array().unwrap();
    assert!(!cases.is_empty());
    for case in cases {
        let counts = |key| serde_json::from_value::<BTreeMap<String, u64>>(case[key].clone()).unwrap();
        let start = Variant::from_json(&case.to_string()).unwrap().start();
        let replies = start.legal_moves().into_iter().map(|first| {
            let mut next = start.clone();
            next.play(first).unwrap();
            (first.to_string(), next.perft(1))
        });
        assert_eq!(replies.collect::<BTreeMap<_, _>>(), counts("replies"), "{}", case["id"]);
        for (depth, count) in counts("perft") {
            assert_eq!(start.perft(depth.parse().unwrap()), count, "{} at depth {depth}", case["id"]);
        }
    }
}

#[test]
fn every_chess_position_has_its_counts_up_to_five_million() {
    let suite = read("perft.epd");
    assert!(!suite.is_empty());
    for line in suite.lines() {
        let (fen, counts) = line.split_once(";D").unwrap();
        let position = Variant::standard().position(fen).unwrap();
        let counts = counts.split(";D").map(|count| count.trim().split_once(' ').unwrap());
        let counts = counts.map(|(depth, count)| (depth.parse().unwrap(), count.parse().unwrap()));
        let counts: Vec<(u8, u64)> = counts.filter(|&(_, count)| count <= MOST_NODES).collect();
        assert!(!counts.is_empty(), "{fen}");
        for (depth, count) in counts {
            assert_eq!(position.perft(depth), count, "{fen} at depth {depth}");
        }
    }
}
