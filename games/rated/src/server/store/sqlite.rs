//! The store in SQLite, on disk or in memory.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use futures_util::FutureExt;
use parking_lot::{Mutex, MutexGuard};
use rusqlite::config::DbConfig;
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
pub struct Database {
    connection: Arc<Mutex<Connection>>,
    counted_bytes: Arc<AtomicU64>,
}

impl Database {
    /// Opens or makes the file, for this process alone. A commit returns once it is synced. This blocks.
    ///
    /// Each live game writes the same pages again and again, so the cache and the log between checkpoints are 64 MiB.
    pub fn open(path: &Path) -> Stored<Self> {
        let opened = Connection::open(path).and_then(|connection| {
            connection.busy_timeout(Duration::from_secs(1))?;
            connection.execute_batch(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
                 PRAGMA cache_size = -65536; PRAGMA wal_autocheckpoint = 16384;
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
        // A large sort would otherwise spill into a real file.
        let opened =
            Connection::open_in_memory().and_then(|it| it.execute_batch("PRAGMA temp_store = MEMORY").map(|()| it));
        Self::new(opened.expect("only a lack of memory can fail this"))
    }

    fn new(connection: Connection) -> Self {
        // Otherwise a statement with `LIMIT ?` is planned again for each new value.
        connection
            .set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)
            .expect("the bundled SQLite has this setting");
        connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        Self { connection: Arc::new(Mutex::new(connection)), counted_bytes: Arc::default() }
    }

    /// The one connection, once nobody else has it. This blocks.
    pub fn connection(&self) -> MutexGuard<'_, Connection> {
        self.connection.lock()
    }

    /// Brings the counter `rated.store_bytes` up to the size of its pages. This blocks.
    pub fn count_bytes(&self, host: &Host) {
        let sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        if let Ok(bytes) = self.connection().query_one(sql, [], |row| row.get(0).map(i64::cast_unsigned)) {
            host.count("rated.store_bytes", bytes.saturating_sub(self.counted_bytes.fetch_max(bytes, Relaxed)));
        }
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
