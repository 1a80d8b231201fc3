//! What the load needs of the machine that generates it.

use std::net::Ipv4Addr;

use simul_kit::BotId;

/// A WebSocket, a connection for HTTP calls, and one that is being replaced.
const SOCKETS_PER_BOT: u64 = 3;
/// For the runtimes, the standard streams and the results.
const OTHER_FILES: u64 = 64;

/// Raises the limit on open files as far as is allowed, and refuses a load that would still run out.
pub fn make_room(bots: u32) -> Result<(), String> {
    let limit = rlimit::increase_nofile_limit(u64::MAX);
    fits(bots, limit.map_err(|error| format!("cannot raise the limit on open files: {error}"))?)
}

fn fits(bots: u32, limit: u64) -> Result<(), String> {
    let needed = u64::from(bots) * SOCKETS_PER_BOT + OTHER_FILES;
    if needed <= limit {
        return Ok(());
    }
    Err(format!(
        "{bots} bots may need {needed} open files ({SOCKETS_PER_BOT} sockets each), and this process is allowed {limit}: \
         raise the hard limit (`ulimit -n {needed}` as root, or LimitNOFILE in systemd), or pass --bots {}",
        limit.saturating_sub(OTHER_FILES) / SOCKETS_PER_BOT
    ))
}

/// A loopback address for `bot` alone, since servers limit what one address may do.
pub fn source_address(bot: BotId) -> Ipv4Addr {
    Ipv4Addr::from_bits(Ipv4Addr::new(127, 1, 0, 1).to_bits() + bot.0)
}

/// Linux has all of 127.0.0.0/8. macOS has only 127.0.0.1.
#[expect(clippy::disallowed_types, reason = "asks the real machine")]
pub fn has_source_addresses() -> bool {
    std::net::UdpSocket::bind((source_address(BotId(0)), 0)).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_load_that_does_not_fit_is_told_the_limit_and_the_size_that_would() {
        let error = fits(2000, 1024).unwrap_err();
        assert!(error.contains("ulimit -n 6064") && error.ends_with("--bots 320"), "{error}");
        assert_eq!((fits(320, 1024).is_ok(), fits(321, 1024).is_ok(), fits(2000, 6064).is_ok()), (true, false, true));
    }
}
