//! Tables of a scenario, read so that every mistake knows its place.

use std::fmt::{self, Display};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;
use toml::{Table, Value};

use super::schema::Readers;

/// Something wrong in a scenario or an input, with the keys that lead to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mistake {
    /// An element of an array has its index as its key.
    pub(super) path: Vec<String>,
    pub(super) message: String,
}

impl Mistake {
    /// A mistake with no place in the scenario, such as one in an input file. `message` should name the file.
    pub fn new(message: impl Display) -> Mistake {
        Mistake { path: Vec::new(), message: message.to_string() }
    }
}

impl Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "{}: ", self.path.join("."))?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Mistake {}

/// One table of a scenario.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(transparent)]
pub struct Settings {
    table: Table,
    #[serde(skip)]
    path: Vec<String>,
    /// The keys already taken out, which a message about an unknown key must list too.
    #[serde(skip)]
    taken: Vec<String>,
    /// Set while a schema is made, to learn what the table is read into.
    #[serde(skip)]
    readers: Option<Readers>,
}

impl From<Table> for Settings {
    fn from(table: Table) -> Settings {
        Settings { table, ..Settings::default() }
    }
}

/// What to [`Settings::parse`] a table into that takes no keys, so that a stray one is refused.
#[derive(Debug, serde::Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct NoKeys {}

fn listed(names: impl IntoIterator<Item: Display>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

fn read<T: DeserializeOwned>(value: Value, mut path: Vec<String>) -> Result<T, Mistake> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        path.extend(error.path().iter().filter_map(|segment| match segment {
            Segment::Seq { index } => Some(index.to_string()),
            Segment::Map { key } | Segment::Enum { variant: key } => Some(key.clone()),
            Segment::Unknown => None,
        }));
        Mistake { path, message: error.inner().message().replace("unknown field", "unknown key") }
    })
}

impl Settings {
    /// Reads the table into a struct. Give that `#[serde(deny_unknown_fields)]`, so that a misspelt key is caught, and
    /// no `#[serde(flatten)]`, which hides a mistake's line. The `schema` command learns the table's keys from `T`.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Mistake> {
        self.readers.iter().for_each(Readers::add::<T>);
        read(Value::Table(self.table.clone()), self.path.clone()).map_err(|mut mistake| {
            let own_key = mistake.path.len() <= self.path.len() + 1 && mistake.message.starts_with("unknown key");
            if own_key && !self.taken.is_empty() {
                mistake.message = mistake.message.replace("there are no fields", "expected none of the script's own");
                mistake.message += &format!(", or {}", listed(&self.taken));
            }
            mistake
        })
    }

    /// A mistake at `key`, which may be dotted, as in `steps.2.at`. `message` should say what was expected.
    pub fn mistake(&self, key: &str, message: impl Display) -> Mistake {
        let keys = if self.table.contains_key(key) { vec![key] } else { key.split('.').collect() };
        let path = self.path.iter().cloned().chain(keys.into_iter().map(str::to_owned)).collect();
        Mistake { path, message: message.to_string() }
    }

    /// Unless `holds`, the mistake that `key` should have been what is `expected`.
    pub fn expect(&self, holds: bool, key: &str, expected: impl Display) -> Result<(), Mistake> {
        if holds { Ok(()) } else { Err(self.mistake(key, format!("expected {expected}"))) }
    }

    pub(crate) fn unknown(
        &self,
        key: &str,
        what: &str,
        found: &str,
        known: impl IntoIterator<Item: Display>,
    ) -> Mistake {
        self.mistake(key, format!("unknown {what} `{found}`, expected one of {}", listed(known)))
    }

    /// An empty table that tells `readers` what it is read into.
    pub(super) fn watched_by(readers: &Readers) -> Settings {
        Settings { readers: Some(readers.clone()), ..Settings::default() }
    }

    pub(super) fn resolve_draws(&mut self, seed: u64) -> Result<(), Mistake> {
        self.table.iter_mut().try_for_each(|(key, value)| super::draws::resolve(value, &mut vec![key.clone()], seed))
    }

    pub(crate) fn is_table(&self, key: &str) -> bool {
        self.table.get(key).is_some_and(Value::is_table)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    pub(crate) fn first_key(&self) -> Option<&str> {
        self.table.keys().next().map(String::as_str)
    }

    fn path_to(&self, key: &str) -> Vec<String> {
        self.path.iter().cloned().chain([key.to_owned()]).collect()
    }

    pub(crate) fn take<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>, Mistake> {
        self.taken.push(key.to_owned());
        self.table.remove(key).map(|value| read(value, self.path_to(key))).transpose()
    }

    /// A missing key is most often a misspelt one, and then the mistake is on that line.
    pub(crate) fn require<T: DeserializeOwned>(&mut self, key: &str, example: &str) -> Result<T, Mistake> {
        self.take(key)?.ok_or_else(|| {
            match self.table.keys().find(|found| strsim::osa_distance(&found.to_lowercase(), key) <= 2) {
                Some(found) => self.mistake(found, format!("unknown key `{found}`, expected `{key}`")),
                None => self.mistake(key, format!("missing, expected such as `{key} = {example}`")),
            }
        })
    }

    pub(crate) fn take_table(&mut self, key: &str) -> Result<Settings, Mistake> {
        Ok(Settings { table: self.take(key)?.unwrap_or_default(), path: self.path_to(key), ..Settings::default() })
    }

    pub(crate) fn take_tables(&mut self, key: &str) -> Result<Vec<Settings>, Mistake> {
        self.expect(!self.is_table(key), key, format!("a list of tables, each headed [[{key}]]"))?;
        let tables: Vec<Table> = self.take(key)?.unwrap_or_default();
        let settings = |(index, table): (usize, Table)| {
            let path = self.path_to(key).into_iter().chain([index.to_string()]).collect();
            Settings { table, path, ..Settings::default() }
        };
        Ok(tables.into_iter().enumerate().map(settings).collect())
    }

    /// Every value by its dotted name, whether the name was quoted or written as nested keys.
    pub(crate) fn leaves<T: DeserializeOwned>(mut self) -> Result<Vec<Leaf<T>>, Mistake> {
        let mut leaves = Vec::new();
        for key in self.table.keys().cloned().collect::<Vec<_>>() {
            if self.is_table(&key) {
                leaves.extend(self.take_table(&key)?.leaves()?);
            } else if let Some(value) = self.take(&key)? {
                leaves.push(Leaf { path: self.path_to(&key), value });
            }
        }
        Ok(leaves)
    }

    pub(crate) fn refuse_the_rest(&self) -> Result<(), Mistake> {
        self.first_key().map_or(Ok(()), |key| Err(self.unknown(key, "key", key, &self.taken)))
    }
}

/// A value in a top-level table of named values.
pub(crate) struct Leaf<T> {
    path: Vec<String>,
    pub(crate) value: T,
}

impl<T> Leaf<T> {
    pub(crate) fn name(&self) -> String {
        self.path[1..].join(".")
    }

    pub(crate) fn mistake(&self, message: impl Display) -> Mistake {
        Mistake { path: self.path.clone(), message: message.to_string() }
    }
}
