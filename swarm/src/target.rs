//! The servers that `--target` names.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::str::FromStr;

const EXPECTED: &str = "expected http://HOST:PORT or ws://HOST:PORT";

/// A well-formed `--target`.
#[derive(Clone, Debug)]
pub struct Url {
    text: String,
    authority: String,
}

impl FromStr for Url {
    type Err = String;

    fn from_str(text: &str) -> Result<Url, String> {
        let text = text.trim();
        let uri: http::Uri = text.parse().map_err(|error| format!("{EXPECTED} ({error})"))?;
        let (Some(scheme), Some(authority)) = (uri.scheme_str(), uri.authority()) else { return Err(EXPECTED.into()) };
        match scheme.to_ascii_lowercase().as_str() {
            "http" | "ws" => {}
            "https" | "wss" => return Err(format!("TLS is not supported: {EXPECTED}")),
            _ => return Err(EXPECTED.into()),
        }
        if !matches!(uri.path(), "" | "/") || text.contains(['?', '#']) {
            return Err(format!("{EXPECTED} with no path or query, as the bots choose their own"));
        }
        let host = authority.host();
        if host.is_empty() || text.contains('@') {
            return Err(format!("{EXPECTED} with a host and no user or password"));
        }
        let port = match authority.port_u16() {
            Some(port @ 1..) => port,
            None if authority.as_str() == host => 80,
            _ => return Err(format!("{EXPECTED} with a port from 1 to 65535")),
        };
        Ok(Url { text: text.into(), authority: format!("{}:{port}", host.to_ascii_lowercase()) })
    }
}

/// A server whose name was looked up once, so that no bot's latency includes a look-up.
#[derive(Debug)]
pub struct Target {
    /// As the user gave it.
    pub url: String,
    /// `HOST:PORT`, as the bots know it.
    pub authority: String,
    pub addresses: Vec<SocketAddr>,
}

impl Target {
    /// One target for each server, however often it was named.
    pub fn resolve_all(urls: &[Url]) -> Result<Vec<Target>, String> {
        let mut targets: Vec<Target> = Vec::new();
        for Url { text, authority } in urls {
            if targets.iter().all(|target| target.authority != *authority) {
                let found = authority.to_socket_addrs().map_err(|error| format!("--target {text}: {error}"))?;
                let mut addresses: Vec<_> = found.map(reachable).collect();
                // `localhost` has both kinds, and only IPv4 has a loopback address for every bot.
                addresses.sort_by_key(SocketAddr::is_ipv6);
                targets.push(Target { url: text.clone(), authority: authority.clone(), addresses });
            }
        }
        Ok(targets)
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
            ("ws://[::1]:7", "[::1]:7"),
        ] {
            assert_eq!(text.parse::<Url>().unwrap().authority, authority);
        }
    }

    #[test]
    fn any_other_url_is_refused_with_its_cause() {
        for (text, cause) in [
            ("https://localhost", "TLS"),
            ("WSS://localhost", "TLS"),
            ("http://localhost/v1", "no path"),
            ("http://localhost?a=b", "no path"),
            ("http://localhost/#top", "no path"),
            ("http://me:secret@localhost", "no user"),
            ("http://:80", "a host"),
            ("http://localhost:0", "a port"),
            ("http://localhost:", "a port"),
            ("http://localhost:65536", "a port"),
            ("http://localhost:http", "a port"),
            ("127.0.0.1:8080", EXPECTED),
            ("ftp://localhost", EXPECTED),
            ("http://", EXPECTED),
            ("", EXPECTED),
        ] {
            let error = text.parse::<Url>().unwrap_err();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }

    #[test]
    fn a_server_named_twice_is_one_target() {
        let urls = ["http://127.0.0.1:1", "ws://127.0.0.1:1/", "http://0.0.0.0:2"].map(|text| text.parse().unwrap());
        let targets = Target::resolve_all(&urls).unwrap();
        let addresses: Vec<_> = targets.iter().map(|target| target.addresses[0].to_string()).collect();
        assert_eq!(addresses, ["127.0.0.1:1", "127.0.0.1:2"]);
    }
}
