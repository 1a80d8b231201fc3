//! The store in SQLite, on disk or in memory.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use parking_lot::{Mutex, MutexGuard};
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, ErrorCode, ToSql, params_from_iter};
use simul_kit::Host;

use super::StoreError;
use super::ops::{Reply, Request};
use super::sql::{Db, Stored, Tx, Value};

/// More than there are statements, so that none is prepared twice.
const CACHED_STATEMENTS: usize = 128;

/// An open database.
#[derive(Clone)]
pub struct Database(Arc<Mutex<Connection>>);

impl Database {
    /// Opens or makes the file, for this process alone. A commit returns once it is synced. This blocks.
    pub fn open(path: &Path) -> Stored<Self> {
        let opened = Connection::open(path).and_then(|connection| {
            connection.busy_timeout(Duration::from_secs(1))?;
            connection.execute_batch(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
                 BEGIN EXCLUSIVE; COMMIT",
            )?;
            Ok(connection)
        });
        opened.map(Self::new).map_err(|error| match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy) => StoreError(format!("{}: another server is using it", path.display())),
            _ => StoreError(format!("{}: {error}", path.display())),
        })
    }

    /// An empty database that lasts as long as a clone of it does.
    pub fn in_memory() -> Self {
        Self::new(Connection::open_in_memory().expect("only a lack of memory can fail this"))
    }

    fn new(connection: Connection) -> Self {
        connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        Self(Arc::new(Mutex::new(connection)))
    }

    /// The one connection, once nobody else has it. This blocks.
    pub fn connection(&self) -> MutexGuard<'_, Connection> {
        self.0.lock()
    }

    /// Runs `requests` in one transaction, and says how long it waited for the connection.
    pub async fn transact(&self, host: &Host, requests: Vec<Request>) -> (Stored<Vec<Reply>>, Duration) {
        let (database, own) = (self.clone(), host.clone());
        host.disk(move || {
            let (asked_at, mut connection) = (own.now(), database.connection());
            let waited = own.now() - asked_at;
            (transact(&own, &mut connection, &requests), waited)
        })
        .await
    }
}

fn transact(host: &Host, connection: &mut Connection, requests: &[Request]) -> Stored<Vec<Reply>> {
    execute_each(connection, "BEGIN", &[Vec::new()]).map_err(StoreError::of)?;
    let transaction = Tx::new(host, Db::Sqlite(connection), host.unix_ms().cast_signed()).commit(host, requests);
    let replies = transaction.now_or_never().expect("SQLite's calls never suspend");
    if !connection.is_autocommit() {
        connection.execute_batch("ROLLBACK").map_err(StoreError::of)?;
    }
    replies
}

impl ToSql for Value {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        let value = match self {
            Self::Null => ValueRef::Null,
            Self::Int(number) => ValueRef::Integer(*number),
            Self::Real(number) => ValueRef::Real(*number),
            Self::Text(text) => text.as_str().into(),
        };
        value.to_sql(parameter)
    }
}

pub(super) fn execute_each(connection: &Connection, sql: &str, each: &[Vec<Value>]) -> rusqlite::Result<Vec<bool>> {
    let mut statement = connection.prepare_cached(sql)?;
    each.iter().map(|values| Ok(statement.execute(params_from_iter(values))? > 0)).collect()
}

pub(super) fn query(connection: &Connection, sql: &str, values: &[Value]) -> rusqlite::Result<Vec<Vec<Value>>> {
    let mut statement = connection.prepare_cached(sql)?;
    let width = statement.column_count();
    let read = |row: &rusqlite::Row<'_>, column| {
        Ok(match row.get_ref(column)? {
            ValueRef::Null => Value::Null,
            ValueRef::Integer(number) => Value::Int(number),
            ValueRef::Real(number) => Value::Real(number),
            ValueRef::Text(_) | ValueRef::Blob(_) => Value::Text(row.get(column)?),
        })
    };
    statement.query_map(params_from_iter(values), |row| (0..width).map(|column| read(row, column)).collect())?.collect()
}
