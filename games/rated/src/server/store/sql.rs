//! One transaction on either database.
//!
//! Statements number their parameters `?1`, `?2`. Text between `/*pg` and `pg*/` is for PostgreSQL alone: SQLite has
//! one writer and needs no row locks.

use rand::Rng;
use serde::de::value::StrDeserializer;
use serde::{Deserialize, Serialize};
use simul_kit::{Host, Random};

use super::ops::{Reply, Request};
use super::{StoreError, postgres, sqlite};
use crate::claims::Claim;
use crate::protocol::{
    ChallengeId, ChallengeStatus, Color, GameId, GameResult, PlayerId, ReviewId, ReviewStatus, Termination, TicketId,
    TicketStatus, TimeControl,
};
use crate::rules::planted::Planted;

/// The outcome of anything that touches the database.
pub type Stored<T> = Result<T, StoreError>;

/// A parameter or a column.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Int(i64),
    Real(f64),
    Text(String),
}

/// A type that a column can hold.
pub trait Column: Sized {
    fn to_value(&self) -> Value;
    fn from_value(value: Value) -> Option<Self>;
}

macro_rules! columns {
    ($($($kind:ty),+: $variant:ident, |$this:ident| $to:expr, |$value:ident| $from:expr;)*) => {$($(
        impl Column for $kind {
            fn to_value(&self) -> Value {
                let $this = self;
                Value::$variant($to)
            }

            fn from_value(value: Value) -> Option<Self> {
                let Value::$variant($value) = value else { return None };
                $from
            }
        }
    )+)*};
}

columns! {
    i64: Int, |number| *number, |number| Some(number);
    u64: Int, |number| number.cast_signed(), |number| Some(number.cast_unsigned());
    u32, u8: Int, |number| (*number).into(), |number| number.try_into().ok();
    bool: Int, |flag| (*flag).into(), |number| Some(number != 0);
    f64: Real, |number| *number, |number| Some(number);
    String: Text, |text| text.clone(), |text| Some(text);
    PlayerId, GameId, TicketId, ChallengeId, ReviewId: Int, |id| id.0.cast_signed(), |id| Some(Self(id.cast_unsigned()));
    TimeControl, Color, GameResult, Termination, TicketStatus, ChallengeStatus, ReviewStatus: Text, |word| spell(word),
        |text| Self::deserialize(StrDeserializer::<serde::de::value::Error>::new(&text)).ok();
}

/// An enum is stored as the word that it has on the wire.
fn spell(word: &impl Serialize) -> String {
    serde_json::json!(word).as_str().expect("these types are strings in JSON").into()
}

impl<T: Column> Column for Option<T> {
    fn to_value(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::to_value)
    }

    fn from_value(value: Value) -> Option<Self> {
        if value == Value::Null { Some(None) } else { T::from_value(value).map(Some) }
    }
}

/// The parameters of a statement.
macro_rules! values {
    ($($value:expr),* $(,)?) => { vec![$($crate::server::store::sql::Column::to_value(&$value)),*] };
}
pub(crate) use values;

/// A row, read from left to right.
pub struct Row(std::vec::IntoIter<Value>);

impl Row {
    /// The next column.
    pub fn take<T: Column>(&mut self) -> Stored<T> {
        let wrong = || StoreError(format!("a stored value is not a {}", std::any::type_name::<T>()));
        self.0.next().and_then(T::from_value).ok_or_else(wrong)
    }
}

/// A connection inside a transaction.
pub enum Db<'a> {
    Sqlite(&'a mut rusqlite::Connection),
    Postgres(&'a mut postgres::Connection),
}

/// What an operation runs in.
pub struct Tx<'a> {
    db: Db<'a>,
    /// The store's clock.
    pub now: i64,
    pub random: Random,
    pub planted: Planted,
    /// Recorded if the transaction commits.
    pub claims: Vec<Claim>,
}

impl<'a> Tx<'a> {
    pub fn new(host: &Host, db: Db<'a>, now: i64) -> Self {
        Self { db, now, random: host.rng(), planted: Planted::on(host), claims: Vec::new() }
    }

    /// Runs `requests` in order, commits, and records what they claim. After an error the caller must roll back.
    pub async fn commit(mut self, host: &Host, requests: &[Request]) -> Stored<Vec<Reply>> {
        let mut replies = Vec::with_capacity(requests.len());
        for request in requests {
            replies.push(request.run(&mut self).await?);
        }
        self.execute("COMMIT", values![]).await?;
        self.claims.into_iter().for_each(|claim| claim.record(host));
        Ok(replies)
    }

    /// A new id.
    pub fn id(&mut self) -> u64 {
        self.random.random()
    }

    /// Runs statements that take no parameters.
    pub async fn script(&mut self, sql: &str) -> Stored<()> {
        match &mut self.db {
            Db::Sqlite(connection) => connection.execute_batch(sql).map_err(StoreError::of),
            Db::Postgres(connection) => connection.script(sql).await,
        }
    }

    /// Runs a statement once for each set of parameters, in one round trip, and says whether each changed a row.
    pub async fn execute_each(&mut self, sql: &'static str, each: Vec<Vec<Value>>) -> Stored<Vec<bool>> {
        match &mut self.db {
            _ if each.is_empty() => Ok(Vec::new()),
            Db::Sqlite(connection) => sqlite::execute_each(connection, sql, &each).map_err(StoreError::of),
            Db::Postgres(connection) => connection.execute_each(sql, &each).await,
        }
    }

    /// Runs a statement, and says whether it changed a row.
    pub async fn execute(&mut self, sql: &'static str, values: Vec<Value>) -> Stored<bool> {
        Ok(self.execute_each(sql, vec![values]).await? == [true])
    }

    async fn rows(&mut self, sql: &'static str, values: Vec<Value>) -> Stored<Vec<Vec<Value>>> {
        match &mut self.db {
            Db::Sqlite(connection) => sqlite::query(connection, sql, &values).map_err(StoreError::of),
            Db::Postgres(connection) => connection.query(sql, &values).await,
        }
    }

    /// Every row of a query.
    pub async fn all<T>(
        &mut self,
        sql: &'static str,
        values: Vec<Value>,
        read: impl Fn(&mut Row) -> Stored<T>,
    ) -> Stored<Vec<T>> {
        self.rows(sql, values).await?.into_iter().map(|row| read(&mut Row(row.into_iter()))).collect()
    }

    /// The one row of a query, if there is one.
    pub async fn one<T>(
        &mut self,
        sql: &'static str,
        values: Vec<Value>,
        read: impl Fn(&mut Row) -> Stored<T>,
    ) -> Stored<Option<T>> {
        Ok(self.all(sql, values, read).await?.pop())
    }

    /// The one value of a query that always has a row.
    pub async fn value<T: Column>(&mut self, sql: &'static str, values: Vec<Value>) -> Stored<T> {
        self.one(sql, values, Row::take).await?.ok_or_else(|| StoreError(format!("no row from {sql}")))
    }
}
