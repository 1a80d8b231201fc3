//! The addresses that the bots connect from. Servers limit what one address may do, and one has only so many ports.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use simul_kit::{BotId, Shard};

/// Linux has all of 127.0.0.0/8. macOS has only 127.0.0.1.
const LOOPBACK: Ipv4Addr = Ipv4Addr::new(127, 1, 0, 1);

/// A well-formed `--source`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AddressRange {
    first: IpAddr,
    length: u32,
}

fn bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_bits().into(),
        IpAddr::V6(address) => address.to_bits(),
    }
}

fn of_family(like: IpAddr, bits: u128) -> IpAddr {
    if like.is_ipv4() { Ipv4Addr::from_bits(bits as u32).into() } else { Ipv6Addr::from_bits(bits).into() }
}

impl AddressRange {
    fn parse(text: &str) -> Option<AddressRange> {
        let address = |text: &str| text.trim().parse::<IpAddr>().ok();
        let (first, last) = if let Some((network, prefix)) = text.split_once('/') {
            let network = address(network)?;
            let free = (if network.is_ipv4() { 32_u32 } else { 128 }).checked_sub(prefix.trim().parse().ok()?)?;
            let mask = u128::MAX.checked_shr(128 - free).unwrap_or(0);
            // The first and the last stand for the network and for everyone on it.
            let reserved = u128::from(free > 1);
            let ends = ((bits(network) & !mask) + reserved, (bits(network) | mask) - reserved);
            (of_family(network, ends.0), of_family(network, ends.1))
        } else {
            let (first, last) = text.split_once('-').unwrap_or((text, text));
            (address(first)?, address(last)?)
        };
        let length = bits(last).checked_sub(bits(first))?.saturating_add(1).try_into().unwrap_or(u32::MAX);
        (first.is_ipv4() == last.is_ipv4()).then_some(AddressRange { first, length })
    }

    fn nth(self, number: u32) -> IpAddr {
        of_family(self.first, bits(self.first) + u128::from(number % self.length))
    }
}

impl FromStr for AddressRange {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<AddressRange, &'static str> {
        AddressRange::parse(text).ok_or("expected an address, 10.0.0.0/24 or 10.0.0.5-10.0.0.20")
    }
}

#[expect(clippy::disallowed_types, reason = "asks the real machine")]
fn bind(address: IpAddr) -> std::io::Result<()> {
    std::net::UdpSocket::bind((address, 0)).map(drop)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sources {
    /// Whichever address the system chooses.
    System,
    /// An address for each bot, for targets on this machine.
    Loopback,
    /// The shard's bots take these in turn.
    Given(AddressRange, Shard),
}

impl Sources {
    /// For a run without `--source`.
    pub fn automatic() -> Sources {
        if bind(LOOPBACK.into()).is_ok() { Sources::Loopback } else { Sources::System }
    }

    /// Refuses a range unless this machine has every address of it that `bots` would use.
    pub fn given(range: AddressRange, shard: Shard, bots: u32) -> Result<Sources, String> {
        for address in (0..range.length.min(bots)).map(|number| range.nth(number)) {
            bind(address).map_err(|error| {
                format!("--source: this machine cannot use {address} ({error}): add it with `ip address add`")
            })?;
        }
        Ok(Sources::Given(range, shard))
    }

    /// Whether any bot can connect to `peer`.
    pub fn can_reach(self, peer: IpAddr) -> bool {
        !matches!(self, Sources::Given(range, _) if range.first.is_ipv4() != peer.is_ipv4())
    }

    pub fn of(self, bot: BotId, peer: IpAddr) -> Option<IpAddr> {
        match self {
            Sources::Given(range, shard) => Some(range.nth(bot.0 / shard.count)),
            Sources::Loopback if peer.is_ipv4() && peer.is_loopback() => {
                Some(Ipv4Addr::from_bits(LOOPBACK.to_bits() + bot.0).into())
            }
            Sources::Loopback | Sources::System => None,
        }
    }

    /// How many whole ranges of ports there are for connections to `peers`. A bound port serves one peer, and one that
    /// the system chooses serves each.
    pub fn port_ranges(self, peers: &[IpAddr]) -> u64 {
        match self {
            Sources::Given(range, _) => range.length.into(),
            _ if peers.iter().all(|peer| self.of(BotId(0), *peer).is_some()) => u32::MAX.into(),
            _ => peers.len() as u64,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_is_an_address_a_network_or_two_ends() {
        for (text, first, length) in [
            ("127.0.0.9", "127.0.0.9", 1),
            ("127.0.3.77/24", "127.0.3.1", 254),
            ("127.0.0.4/31", "127.0.0.4", 2),
            ("127.0.0.4/32", "127.0.0.4", 1),
            (" 127.0.0.250 - 127.0.1.3 ", "127.0.0.250", 10),
            ("::/0", "::1", u32::MAX),
        ] {
            assert_eq!(text.parse(), Ok(AddressRange { first: first.parse().unwrap(), length }), "{text}");
        }
        for text in ["", "localhost", "127.0.0.1/33", "127.0.0.9-127.0.0.1", "::1-127.0.0.1", "127.0.0.1-9"] {
            assert!(text.parse::<AddressRange>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_shard_s_bots_use_the_whole_range() {
        let sources = Sources::Given("127.0.0.4/31".parse().unwrap(), "1/2".parse().unwrap());
        let of = |bot| sources.of(BotId(bot), LOOPBACK.into()).unwrap().to_string();
        assert_eq!([of(1), of(3), of(5)], ["127.0.0.4", "127.0.0.5", "127.0.0.4"]);
    }
}
