//! The servers that `--target` names, and the way to them.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::str::FromStr;

use rustls::pki_types::ServerName;
use simul_kit::harness::{Platform, Real, Socket};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_util::either::Either;

const EXPECTED: &str = "expected http://HOST:PORT, or the same with https, ws, wss or tcp";

/// A well-formed URL without a query.
#[derive(Clone, Debug)]
pub struct Url {
    text: String,
    authority: String,
    /// Set for `https` and `wss`.
    tls_name: Option<ServerName<'static>>,
    pub path: String,
}

impl Url {
    /// Reads a `--target`.
    pub fn without_path(text: &str) -> Result<Url, String> {
        let url: Url = text.parse()?;
        (url.path == "/").then_some(url).ok_or(format!("{EXPECTED}, with no path, as the bots choose their own"))
    }

    pub fn needs_tls(&self) -> bool {
        self.tls_name.is_some()
    }
}

impl FromStr for Url {
    type Err = String;

    fn from_str(text: &str) -> Result<Url, String> {
        let text = text.trim();
        let uri: http::Uri = text.parse().map_err(|error| format!("{EXPECTED} ({error})"))?;
        let (Some(scheme), Some(authority)) = (uri.scheme_str(), uri.authority()) else { return Err(EXPECTED.into()) };
        let (is_secure, usual_port) = match scheme.to_ascii_lowercase().as_str() {
            "http" | "ws" => (false, Some(80)),
            "https" | "wss" => (true, Some(443)),
            "tcp" => (false, None),
            _ => return Err(EXPECTED.into()),
        };
        if text.contains(['?', '#']) {
            return Err(format!("{EXPECTED}, with no query"));
        }
        let host = authority.host().to_ascii_lowercase();
        if host.is_empty() || text.contains('@') {
            return Err(format!("{EXPECTED}, with a host and no user or password"));
        }
        let port = match (authority.port_u16(), usual_port) {
            (Some(port @ 1..), _) => port,
            (None, Some(port)) if *authority == *host => port,
            _ => return Err(format!("{EXPECTED}, with a port from 1 to 65535")),
        };
        let tls_name = is_secure.then(|| ServerName::try_from(host.trim_matches(['[', ']']).to_owned())).transpose();
        let tls_name = tls_name.map_err(|error| format!("{EXPECTED} ({error})"))?;
        Ok(Url { text: text.into(), authority: format!("{host}:{port}"), tls_name, path: uri.path().into() })
    }
}

/// A connection, with TLS or without.
pub trait Pipe: AsyncRead + AsyncWrite + Send + Sync + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Sync + Unpin> Pipe for T {}

/// A server whose name was looked up once, so that no bot's latency includes a look-up.
#[derive(Clone)]
pub struct Target {
    /// As the user gave it.
    pub url: String,
    /// `HOST:PORT`, as the bots know it.
    pub authority: String,
    pub addresses: Vec<SocketAddr>,
    tls: Option<(TlsConnector, ServerName<'static>)>,
}

impl Target {
    /// `tls` must be given where the URL needs it.
    pub fn resolve(url: &Url, tls: Option<&TlsConnector>) -> Result<Target, String> {
        let found = url.authority.to_socket_addrs().map_err(|error| format!("{}: {error}", url.text))?;
        let mut addresses: Vec<_> = found.map(reachable).collect();
        // `localhost` has both kinds, and only IPv4 has a loopback address for every bot.
        addresses.sort_by_key(SocketAddr::is_ipv6);
        let tls = url.tls_name.clone().map(|name| (tls.expect("a secure URL comes with a connector").clone(), name));
        Ok(Target { url: url.text.clone(), authority: url.authority.clone(), addresses, tls })
    }

    /// One target for each server, however often it was named.
    pub fn resolve_all(urls: &[Url], tls: Option<&TlsConnector>) -> Result<Vec<Target>, String> {
        let mut targets: Vec<Target> = Vec::new();
        for url in urls {
            if targets.iter().all(|target| target.authority != url.authority) {
                targets.push(Target::resolve(url, tls).map_err(|error| format!("--target {error}"))?);
            }
        }
        Ok(targets)
    }

    /// A TCP connection to the first of its addresses that takes one, from the `source` for that address.
    pub async fn dial(&self, real: &Real, source: impl Fn(IpAddr) -> Option<IpAddr>) -> io::Result<Box<dyn Socket>> {
        let mut first_failure = None;
        for address in &self.addresses {
            let real = source(address.ip()).map_or_else(|| real.clone(), |source| real.from_address(source));
            match real.connect(&address.to_string()).await {
                Ok(socket) => return Ok(socket),
                Err(error) => _ = first_failure.get_or_insert(error),
            }
        }
        Err(first_failure.unwrap_or_else(|| io::ErrorKind::AddrNotAvailable.into()))
    }

    /// Lays TLS over a connection to it, if it wants that, and otherwise gives it back.
    pub async fn secure<P: Pipe>(&self, socket: P) -> io::Result<Either<P, Box<TlsStream<P>>>> {
        let Some((connector, name)) = &self.tls else { return Ok(Either::Left(socket)) };
        let secured = Box::pin(connector.connect(name.clone(), socket)).await;
        let secured = secured.map_err(|error| io::Error::new(io::ErrorKind::InvalidData, format!("TLS: {error}")))?;
        Ok(Either::Right(Box::new(secured)))
    }
}

/// A server that says it listens on 0.0.0.0 is on this machine.
fn reachable(address: SocketAddr) -> SocketAddr {
    if address.ip() == Ipv4Addr::UNSPECIFIED { (Ipv4Addr::LOCALHOST, address.port()).into() } else { address }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_gives_its_host_and_port() {
        for (text, authority) in [
            ("http://127.0.0.1:8080", "127.0.0.1:8080"),
            (" WS://LocalHost:9/ ", "localhost:9"),
            ("HTTP://localhost", "localhost:80"),
            ("wss://LocalHost", "localhost:443"),
            ("https://[::1]:7", "[::1]:7"),
            ("ws://[::1]:7", "[::1]:7"),
            ("tcp://localhost:25565", "localhost:25565"),
        ] {
            assert_eq!(Url::without_path(text).unwrap().authority, authority);
        }
    }

    #[test]
    fn any_other_url_is_refused_with_its_cause() {
        for (text, cause) in [
            ("http://localhost/v1", "no path"),
            ("http://localhost?a=b", "no query"),
            ("http://localhost/#top", "no query"),
            ("http://me:secret@localhost", "no user"),
            ("http://:80", "a host"),
            ("http://localhost:0", "a port"),
            ("tcp://localhost", "a port"),
            ("http://localhost:", "a port"),
            ("http://localhost:65536", "a port"),
            ("http://localhost:http", "a port"),
            ("127.0.0.1:8080", EXPECTED),
            ("ftp://localhost", EXPECTED),
            ("http://", EXPECTED),
            ("", EXPECTED),
        ] {
            let error = Url::without_path(text).unwrap_err();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }

    #[test]
    fn a_server_named_twice_is_one_target() {
        let urls = ["http://127.0.0.1:1", "ws://127.0.0.1:1/", "http://0.0.0.0:2"].map(|text| text.parse().unwrap());
        let targets = Target::resolve_all(&urls, None).unwrap();
        let addresses: Vec<_> = targets.iter().map(|target| target.addresses[0].to_string()).collect();
        assert_eq!(addresses, ["127.0.0.1:1", "127.0.0.1:2"]);
    }
}
