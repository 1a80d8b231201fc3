//! Prometheus's text format, both ways: reading the servers' metrics, and showing the run's own.

mod export;
mod readings;
mod scrape;

pub use self::export::{Latest, export};
pub use self::scrape::{Endpoint, Scraper};
