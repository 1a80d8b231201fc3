//! The store in PostgreSQL.

mod tls;

use bytes::BytesMut;
use futures_util::future::try_join_all;
use rustc_hash::FxHashMap;
use simul_kit::{Host, Stream};
use simul_web::Timings;
use tokio::task::AbortHandle;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};
use tokio_postgres::{Client, Config, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::ops::{Reply, Request};
use super::sql::{Db, Stored, Tx, Value};
use super::{Lane, StoreError};

/// A node that freezes inside a transaction must not keep its locks, and an acknowledged move must be on disk.
const SESSION: &str = "SET idle_in_transaction_session_timeout = '2s'; SET statement_timeout = '3s';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";
const CLOCK: &str = "SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint";

/// Where PostgreSQL is, and how to talk to it.
pub struct Server {
    config: Config,
    name: String,
    port: u16,
    tls: MakeRustlsConnect,
}

impl Server {
    /// Reads a `postgres://` URL. This blocks while it loads certificates. No error repeats the password.
    pub fn parse(url: &str) -> Stored<Self> {
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(StoreError("expected a URL such as postgres://USER:PASSWORD@HOST:5432/DATABASE".into()));
        }
        let (url, tls) = tls::split_off(url)?;
        let config: Config = url.parse().map_err(StoreError::of)?;
        let [tokio_postgres::config::Host::Tcp(name)] = config.get_hosts() else {
            return Err(StoreError("the URL must name exactly one host, reached by TCP".into()));
        };
        let (name, port) = (name.clone(), config.get_ports().first().copied().unwrap_or(5432));
        Ok(Self { config, name, port, tls: MakeRustlsConnect::new(tls) })
    }

    /// Opens a connection.
    pub async fn connect(&self, host: &Host) -> Stored<Connection> {
        let Self { name, port, .. } = self;
        let address = if name.contains(':') { format!("[{name}]:{port}") } else { format!("{name}:{port}") };
        let stream = host.connect(&address).await.map_err(|error| StoreError(format!("{address}: {error}")))?;
        let tls = MakeTlsConnect::<Stream>::make_tls_connect(&mut self.tls.clone(), name).map_err(StoreError::of)?;
        let (client, driver) = self.config.connect_raw(stream, tls).await.map_err(StoreError::of)?;
        let driver = host.spawn(driver).abort_handle();
        let mut connection = Connection { client, driver, statements: FxHashMap::default() };
        connection.script(SESSION).await?;
        Ok(connection)
    }

    /// Runs `requests` in one transaction. A failed or cancelled call closes its connection, which rolls it back.
    pub async fn transact(
        &self,
        host: &Host,
        kept: &mut Option<Connection>,
        lane: Lane,
        requests: &[Request],
        locked_out: &Timings,
    ) -> Stored<Vec<Reply>> {
        let mut connection = match kept.take() {
            Some(connection) => connection,
            None => self.connect(host).await?,
        };
        let begin = match lane {
            Lane::Log => "BEGIN ISOLATION LEVEL READ COMMITTED",
            Lane::Lobby => "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(x'73696d756c'::bigint)",
            Lane::Read => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
        };
        let asked_at = host.now();
        connection.script(begin).await?;
        if lane == Lane::Lobby {
            locked_out.add(host.now() - asked_at);
        }
        let mut tx = Tx::new(host, Db::Postgres(&mut connection), 0);
        tx.now = tx.value(CLOCK, Vec::new()).await?;
        let replies = tx.commit(host, requests).await?;
        *kept = Some(connection);
        Ok(replies)
    }
}

/// A session, with the statements that it has prepared.
pub struct Connection {
    client: Client,
    driver: AbortHandle,
    statements: FxHashMap<&'static str, Statement>,
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.driver.abort();
    }
}

impl Connection {
    async fn prepare(&mut self, sql: &'static str) -> Stored<Statement> {
        if let Some(statement) = self.statements.get(sql) {
            return Ok(statement.clone());
        }
        let own_dialect = sql.replace('?', "$").replace("/*pg", "").replace("pg*/", "");
        let statement = self.client.prepare(&own_dialect).await.map_err(StoreError::of)?;
        self.statements.insert(sql, statement.clone());
        Ok(statement)
    }

    /// Runs statements that take no parameters.
    pub async fn script(&mut self, sql: &str) -> Stored<()> {
        self.client.batch_execute(sql).await.map_err(StoreError::of)
    }

    pub(super) async fn execute_each(&mut self, sql: &'static str, each: &[Vec<Value>]) -> Stored<Vec<bool>> {
        let statement = self.prepare(sql).await?;
        let pipelined: Vec<_> = each.iter().map(|values| self.client.execute_raw(&statement, values)).collect();
        Ok(try_join_all(pipelined).await.map_err(StoreError::of)?.into_iter().map(|changed| changed > 0).collect())
    }

    pub(super) async fn query(&mut self, sql: &'static str, values: &[Value]) -> Stored<Vec<Vec<Value>>> {
        let statement = self.prepare(sql).await?;
        let values: Vec<_> = values.iter().map(|value| value as &(dyn ToSql + Sync)).collect();
        let rows = self.client.query(&statement, &values).await.map_err(StoreError::of)?;
        let columns = |row: &tokio_postgres::Row| (0..row.len()).map(|column| row.try_get(column)).collect();
        rows.iter().map(columns).collect::<Result<_, _>>().map_err(StoreError::of)
    }
}

type Unconvertible = Box<dyn std::error::Error + Send + Sync>;

impl ToSql for Value {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Result<IsNull, Unconvertible> {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Int(number) => number.to_sql_checked(kind, out),
            Self::Real(number) => number.to_sql_checked(kind, out),
            Self::Text(text) => text.to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl FromSql<'_> for Value {
    fn from_sql(kind: &Type, raw: &[u8]) -> Result<Self, Unconvertible> {
        match *kind {
            Type::INT8 => i64::from_sql(kind, raw).map(Self::Int),
            Type::FLOAT8 => f64::from_sql(kind, raw).map(Self::Real),
            _ => String::from_sql(kind, raw).map(Self::Text),
        }
    }

    fn from_sql_null(_: &Type) -> Result<Self, Unconvertible> {
        Ok(Self::Null)
    }

    fn accepts(kind: &Type) -> bool {
        matches!(*kind, Type::INT8 | Type::FLOAT8 | Type::TEXT)
    }
}
