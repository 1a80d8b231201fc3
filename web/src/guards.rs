//! What Simul's servers need to hold a client to their limits.

use std::error::Error;
use std::net::{IpAddr, Ipv6Addr};

use tokio_tungstenite::tungstenite;

/// What a limit on addresses counts: an IPv4 address, or the IPv6 /48, all of which one client may hold.
pub fn network_of(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 80 << 80).into(),
        address => address,
    }
}

/// Whether a socket failed because a message was over the limit given to [`lean`](crate::lean).
pub fn is_oversized(error: &axum::Error) -> bool {
    matches!(error.source().and_then(|source| source.downcast_ref()), Some(tungstenite::Error::Capacity(_)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_count_as_one_within_a_48() {
        let network = |text: &str| network_of(text.parse().unwrap()).to_string();
        let addresses = ["2001:db8:1:ffff::9", "2001:db8:2::1", "::ffff:192.0.2.7", "192.0.2.8"];
        assert_eq!(addresses.map(network), ["2001:db8:1::", "2001:db8:2::", "192.0.2.7", "192.0.2.8"]);
    }
}
