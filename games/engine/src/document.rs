//! A variant as its JSON document has it, before validation.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Error, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::notation::{BySide, Invalid, require};

/// The longest document, in bytes.
pub(crate) const LONGEST: usize = 1 << 20;

#[derive(Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields, expecting = "an object with width, height and fen")]
pub(crate) struct Document {
    #[serde(default)]
    pub format: Format,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub width: i64,
    pub height: i64,
    pub fen: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pawns: Option<Pawns>,
    #[serde(default, deserialize_with = "each_letter_once")]
    pub pieces: BTreeMap<char, Piece>,
    // What a test case says about itself.
    #[serde(default, skip_serializing)]
    pub tests: IgnoredAny,
    #[serde(default, skip_serializing)]
    pub note: IgnoredAny,
    #[serde(default, skip_serializing)]
    pub perft: IgnoredAny,
    #[serde(default, skip_serializing)]
    pub replies: IgnoredAny,
    #[serde(default, skip_serializing)]
    pub confirmed_to_depth: IgnoredAny,
}

/// The version of the format.
#[derive(Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct Format(pub u64);

impl Default for Format {
    fn default() -> Self {
        Self(1)
    }
}

#[derive(Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields, expecting = "an object with double_step_rank and promotes_to")]
pub(crate) struct Pawns {
    /// Left out it is as in chess, and `null` is no double step.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub double_step_rank: Option<Option<BySide<i64>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub promotes_to: Option<Vec<char>>,
}

#[derive(Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "an object with move, capture or move_and_capture")]
pub(crate) struct Piece {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(rename = "move", skip_serializing_if = "Option::is_none")]
    pub moves: Option<Pattern>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capture: Option<Pattern>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub move_and_capture: Option<Pattern>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub mirror_for_black: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub promotion: Option<Promotion>,
}

#[derive(Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "an object with jumps, slides or paths")]
pub(crate) struct Pattern {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub jumps: Vec<[i64; 2]>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub slides: Vec<[i64; 2]>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<Vec<[i64; 2]>>,
}

#[derive(Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields, expecting = "an object with promotes_to, and rank or squares")]
pub(crate) struct Promotion {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rank: Option<BySide<i64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub squares: Option<BySide<Vec<String>>>,
    pub promotes_to: Vec<char>,
}

impl Document {
    pub(crate) fn from_json(text: &str) -> Result<Self, Invalid> {
        require!(text.len() <= LONGEST, "the document is larger than 1 MiB");
        let mut json = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
        let document = serde_path_to_error::deserialize(&mut json).map_err(|error| Invalid(error.to_string()))?;
        json.end().map_err(|error| Invalid(error.to_string()))?;
        Ok(document)
    }
}

fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(value: D) -> Result<Option<T>, D::Error> {
    T::deserialize(value).map(Some)
}

/// A plain map would silently keep the last of two pieces with one letter.
fn each_letter_once<'de, D: Deserializer<'de>>(pieces: D) -> Result<BTreeMap<char, Piece>, D::Error> {
    struct Letters;

    impl<'de> Visitor<'de> for Letters {
        type Value = BTreeMap<char, Piece>;

        fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
            out.write_str("an object from letters to pieces")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
            let mut pieces = BTreeMap::new();
            while let Some((letter, piece)) = entries.next_entry::<String, Piece>()? {
                let single =
                    letter.parse().map_err(|_| A::Error::custom(format!("`{letter:.20}` is not one letter")))?;
                if pieces.insert(char::to_ascii_lowercase(&single), piece).is_some() {
                    return Err(A::Error::custom(format!("`{letter}` is defined twice")));
                }
            }
            Ok(pieces)
        }
    }

    pieces.deserialize_map(Letters)
}
