//! The JSON schema of scenarios, from which editors complete keys and mark misspelt ones.
//!
//! It knows names and kinds of value. Ranges, and the rules between keys, are left to `simul check`.

#[cfg(test)]
mod tests;
mod types;

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Map, Value, json};

pub(super) use self::types::Readers;
use super::faults::KINDS;
use super::{Settings, plan};
use crate::game::{Game, Population, Setup};
use crate::link::{BROADBAND, PRESETS};
use crate::secrets::Secrets;
use crate::shard::Shard;

type Keys = Map<String, Value>;

/// The schema of the scenarios that `games` can run, as JSON.
pub fn schema(games: &[&dyn Game]) -> String {
    let mut definitions = Keys::new();
    let (mut root, mut scripts) = (root_keys(games), Vec::new());
    for game in games {
        for script in game.scripts() {
            let [own_table, own_keys] = watch(*game, script.name).map(|readers| readers.keys(&mut definitions));
            let table = own_table.map_or(json!({ "type": "object" }), closed_table);
            root.entry(game.name()).or_insert(described(table, &format!("The settings of `{}`", game.name())));

            let mut keys = population_keys();
            keys.insert("script".into(), json!({ "enum": [script.name], "description": script.about }));
            let is_open = own_keys.is_none();
            keys.extend(own_keys.unwrap_or_default());
            let mut population = closed_table(keys);
            population["additionalProperties"] = is_open.into();
            definitions.insert(script.name.into(), population);
            scripts.push(script.name);
        }
    }
    let bots = json!({ "type": "array", "items": population(&scripts) });
    root.insert("bots".into(), described(bots, "The populations of bots"));
    definitions.extend([("draw".into(), draw()), ("link".into(), link())]);

    let mut schema = closed_table(root);
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "Simul scenario".into();
    schema["required"] = json!(["bots"]);
    schema["definitions"] = definitions.into();
    format!("{schema:#}")
}

/// What `game` reads its own table and a population of `script` into. Both are empty, so it may well refuse them.
fn watch(game: &dyn Game, script: &str) -> [Readers; 2] {
    let readers = [Readers::default(), Readers::default()];
    let settings = Settings::watched_by(&readers[1]);
    let population = Population { script: script.into(), count: 1, stay: None, link: BROADBAND, settings };
    let minute = Duration::from_secs(60);
    _ = game.assemble(&Setup {
        settings: &Settings::watched_by(&readers[0]),
        populations: vec![&population],
        duration: minute,
        ramp: Duration::ZERO,
        settle: minute,
        seed: 0,
        shard: Shard::default(),
        secrets: &Secrets::default(),
        inputs: &BTreeMap::new(),
    });
    readers
}

fn closed_table(keys: Keys) -> Value {
    json!({ "type": "object", "properties": keys, "additionalProperties": false })
}

/// Any value may be left to the seed. A list or a table takes a draw's keywords as its own, because inside an `anyOf`
/// one wrong key would have an editor mark all of it.
fn drawable(mut schema: Value) -> Value {
    match schema["type"].as_str() {
        Some("array") => {
            let mut both = draw();
            (both["type"], both["items"]) = (json!(["array", "object"]), schema["items"].take());
            both
        }
        Some("object") => {
            for form in ["one_of", "between"] {
                if schema["properties"][form].is_null() {
                    schema["properties"][form] =
                        json!({ "description": "Alone, it leaves this whole table to the seed" });
                }
            }
            schema
        }
        _ => json!({ "anyOf": [schema, reference("draw")] }),
    }
}

fn reference(name: &str) -> Value {
    json!({ "$ref": format!("#/definitions/{name}") })
}

/// Editors complete from `anyOf`, which here lets anything through, and `if` has them name the key that is wrong.
fn population(scripts: &[&str]) -> Value {
    let offered: Vec<_> = scripts.iter().map(|script| reference(script)).chain([json!({})]).collect();
    let rule = |script: &&str| {
        let is_named = json!({ "properties": { "script": { "const": script } }, "required": ["script"] });
        json!({ "if": is_named, "then": reference(script) })
    };
    let needs_script = json!({ "if": reference("draw"), "else": { "required": ["script"] } });
    json!({
        "type": "object",
        "properties": keys([("script", any_of(scripts.iter().copied()), "What these bots do")]),
        "anyOf": offered,
        "allOf": scripts.iter().map(rule).chain([needs_script]).collect::<Vec<_>>(),
    })
}

fn described(schema: Value, about: &str) -> Value {
    let mut schema = drawable(schema);
    schema["description"] = about.into();
    schema
}

fn keys<const N: usize>(keys: [(&str, Value, &str); N]) -> Keys {
    keys.into_iter().map(|(key, schema, about)| (key.into(), described(schema, about))).collect()
}

fn text() -> Value {
    json!({ "type": "string" })
}

fn number() -> Value {
    json!({ "type": "integer", "minimum": 0 })
}

fn list(item: Value) -> Value {
    json!({ "type": "array", "items": drawable(item) })
}

/// An empty `enum` is no valid schema.
fn any_of<'a>(names: impl IntoIterator<Item = &'a str>) -> Value {
    let names = std::collections::BTreeSet::from_iter(names);
    if names.is_empty() { json!({ "not": {} }) } else { json!({ "enum": names }) }
}

fn draw() -> Value {
    let mut draw = closed_table(Keys::from_iter([
        ("one_of".into(), json!({ "type": "array", "minItems": 1, "description": "The seed chooses one of these" })),
        ("between".into(), json!({ "type": "array", "minItems": 2, "maxItems": 2, "description": "The seed chooses" })),
    ]));
    (draw["minProperties"], draw["maxProperties"]) = (1.into(), 1.into());
    draw
}

fn root_keys(games: &[&dyn Game]) -> Keys {
    let probe = any_of(games.iter().flat_map(|game| game.probes()));
    let bug = any_of(games.iter().flat_map(|game| game.bugs()).map(|bug| bug.name));
    let inputs = games.iter().flat_map(|game| game.inputs());
    let inputs = inputs.map(|input| (input.name.into(), described(text(), input.about))).collect();
    let stage = keys([
        ("for", text(), "How long the load takes to get there, such as \"30s\""),
        ("to", text(), "A share of the peak load, such as \"20%\""),
    ]);
    let chaos = keys([
        ("faults", number(), "How many faults. The default is 3 to 8"),
        ("kinds", list(any_of(KINDS.map(|(kind, _)| kind))), "The kinds to choose from. The default is all"),
        ("probes", list(probe.clone()), "Two faults in five wait for one of these"),
        ("longest", text(), "The longest that a fault lasts. The default is half the duration"),
    ]);
    // A name with dots may also be written as nested keys.
    let named = |kind| json!({ "type": "object", "additionalProperties": { "type": [kind, "object"] } });
    keys([
        ("format", json!({ "enum": [plan::FORMAT] }), "The version of this format"),
        ("name", text(), "For reports. The default is the file's name"),
        ("description", text(), "For reports"),
        ("seed", number(), "Replaced by --seed"),
        ("duration", text(), "How long the load lasts, such as \"3m\""),
        ("ramp", text(), "Each population starts evenly over this time"),
        ("settle", text(), "The time that bots have to finish after the faults heal. The default is \"60s\""),
        ("plant", list(bug), "Deliberate bugs to switch on"),
        ("expected_probes", list(probe.clone()), "A sweep in which no seed reaches one of these is inconclusive"),
        ("inputs", closed_table(inputs), "Files, relative to the scenario"),
        ("stages", list(closed_table(stage)), "The shape of the load, in place of the ramp"),
        ("faults", list(closed_table(fault_keys(probe))), "Timed faults"),
        ("chaos", closed_table(chaos), "Faults of the seed's choosing"),
        ("thresholds", named("string"), "Limits that fail the run, such as \"GAME.LATENCY.p99\" = \"< 200ms\""),
        ("minimums", named("integer"), "Counts below which a simulation is inconclusive"),
    ])
}

fn population_keys() -> Keys {
    keys([
        ("count", number(), "How many bots"),
        ("arrivals", text(), "How often bots arrive, such as \"40/s\", in place of a count"),
        ("stay", text(), "How long each arriving bot stays at most"),
        ("link", reference("link"), "Each bot's last mile: a preset, or a table that changes one"),
    ])
}

fn link() -> Value {
    let preset = any_of(PRESETS.map(|(name, _)| name));
    let table = closed_table(keys([
        ("preset", preset.clone(), "What the other keys change. The default is \"broadband\""),
        ("rtt", text(), "The lowest round trip, such as \"120ms\""),
        ("jitter", text(), "Each direction adds up to this much to each write"),
        ("loss", text(), "The share of packets lost, such as \"1%\""),
        ("down", text(), "Towards the bot, such as \"10Mbit/s\""),
        ("up", text(), "Towards the servers"),
    ]));
    json!({ "anyOf": [preset, table] })
}

fn fault_keys(probe: Value) -> Keys {
    keys([
        ("kind", any_of(KINDS.map(|(kind, _)| kind)), "What happens"),
        ("at", text(), "When it starts: \"60s\", or \"50s..70s\" for the seed to draw"),
        ("for", text(), "How long it lasts, also as a range. Without it, until the load ends"),
        ("on", probe, "It starts when this probe is first reached after `at`"),
        ("target", text(), "A server process, or with a final * each that begins so"),
        (
            "one_of",
            json!({ "type": ["string", "array"] }),
            "In place of `target`: one of the processes that match, drawn by the seed",
        ),
        ("stagger", text(), "The time from one target to the next"),
        ("players", text(), "The share of bots on the other side of a fault of the network, such as \"30%\""),
        ("peers", list(text()), "The servers on the other side of a fault of the network"),
        ("extra", text(), "What `latency` or `slow-disk` adds, such as \"200ms\""),
        ("rate", text(), "The share that `loss`, `lost-reply` or `disk-error` strikes, such as \"10%\""),
        ("direction", any_of(["both", "inbound", "outbound"]), "Which way a `partition` cuts, seen from its target"),
        ("offset", text(), "How far a `clock` jumps, such as \"-2s\""),
        ("drift", text(), "How fast a `clock` gains, such as \"+200ppm\""),
    ])
}
