//! The rated service's flags.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IntoDeserializer;
use simul_rated::{Config, LagPolicy, StoreAt};

#[derive(clap::Args)]
#[command(next_help_heading = "Rated chess")]
#[group(id = "rated-flags")]
pub struct Flags {
    /// A postgres:// URL that the nodes of a cluster share [default: SQLite in --data]
    #[arg(long, value_name = "URL", env = "SIMUL_STORE", hide_env_values = true)]
    pub store: Option<String>,
    /// Where other nodes reach this one [default: the listening address]
    #[arg(long, value_name = "HOST:PORT")]
    advertise: Option<String>,
    /// What nodes prove themselves with [default: a random one that the store keeps]
    #[arg(long, value_name = "SECRET", env = "SIMUL_CLUSTER_SECRET", hide_env_values = true)]
    cluster_secret: Option<String>,
    /// The bearer token of the fair-play review queue, which is closed without one
    #[arg(long, value_name = "TOKEN", env = "SIMUL_OPERATOR_TOKEN", hide_env_values = true)]
    operator_token: Option<String>,
    /// A folder for the daily PGN files
    #[arg(long, value_name = "DIR")]
    archive: Option<PathBuf>,
    /// How lag is credited: refilling or half-rtt
    #[arg(long, value_name = "POLICY", default_value = "refilling", value_parser = lag_policy)]
    lag_policy: LagPolicy,
}

fn lag_policy(name: &str) -> Result<LagPolicy, serde::de::value::Error> {
    LagPolicy::deserialize(name.into_deserializer())
}

impl Flags {
    pub fn config(self, listening: SocketAddr, data: &Path, no_limits: bool) -> Config {
        Config {
            store: self.store.map_or_else(|| StoreAt::Folder(data.to_owned()), StoreAt::Postgres),
            address: self.advertise.unwrap_or_else(|| listening.to_string()),
            secret: self.cluster_secret,
            operator_token: self.operator_token,
            limits: !no_limits,
            archive: self.archive,
            lag_policy: self.lag_policy,
        }
    }
}
