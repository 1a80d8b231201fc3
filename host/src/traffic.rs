//! Works out from the bytes on a socket when a bot waits, for the bots that do not say.
//!
//! An HTTP request always needs an answer, and a proxy's error page is none. Other messages may need none, so they are
//! waited for only on a socket where most have been answered so far.

use crate::host::Host;
use crate::waiting::Wait;

const METHODS: [&[u8]; 7] = [b"GET ", b"POST ", b"PUT ", b"PATCH ", b"DELETE ", b"HEAD ", b"OPTIONS "];
/// A login has fewer replies than this, and may be followed by messages that have none.
const REPLIES_FOR_A_HABIT: u32 = 3;

/// What has passed over one socket.
#[derive(Default)]
pub(crate) struct Traffic {
    protocol: Protocol,
    wait: Option<Wait>,
}

#[derive(Default)]
enum Protocol {
    #[default]
    Unknown,
    Http {
        is_upgrading: bool,
        /// What is being read is an error page.
        is_refused: bool,
    },
    Messages(Habit),
}

/// How often a write has been followed by a read.
#[derive(Default)]
struct Habit {
    replies: u32,
    /// Up to the last reply, and since.
    earlier_writes: u32,
    open_writes: u32,
}

impl Habit {
    fn expects_replies(&self) -> bool {
        self.replies >= REPLIES_FOR_A_HABIT && self.replies > self.earlier_writes / 2
    }

    fn read(&mut self) {
        self.replies = self.replies.saturating_add(u32::from(self.open_writes > 0));
        self.earlier_writes = self.earlier_writes.saturating_add(std::mem::take(&mut self.open_writes));
    }
}

fn status_of(response: &[u8]) -> Option<u16> {
    str::from_utf8(response.strip_prefix(b"HTTP/1.")?.get(2..5)?).ok()?.parse().ok()
}

fn asks_for_upgrade(request: &[u8]) -> bool {
    const HEADER: &[u8] = b"\nupgrade:";
    request.windows(HEADER.len()).any(|part| part.eq_ignore_ascii_case(HEADER))
}

/// Socket.IO's server holds such a request for as long as it has nothing to say.
pub fn is_long_poll(request: &[u8]) -> bool {
    let line = request.strip_prefix(b"GET ").and_then(|rest| rest.split(|byte| *byte == b'\n').next());
    let line = line.and_then(|line| str::from_utf8(line).ok());
    line.is_some_and(|line| line.contains("transport=polling") && line.contains("sid="))
}

impl Traffic {
    pub(crate) fn wrote(&mut self, host: &Host, bytes: &[u8]) {
        if bytes.is_empty() || !host.0.sessions.waiter.is_inferred() {
            return;
        }
        let is_request = METHODS.iter().any(|method| bytes.starts_with(method));
        let needs_answer = match &mut self.protocol {
            Protocol::Messages(habit) => {
                habit.open_writes = habit.open_writes.saturating_add(1);
                habit.expects_replies()
            }
            _ if is_request => {
                self.protocol = Protocol::Http { is_upgrading: asks_for_upgrade(bytes), is_refused: false };
                !is_long_poll(bytes)
            }
            Protocol::Http { .. } => false,
            Protocol::Unknown => {
                self.protocol = Protocol::Messages(Habit { open_writes: 1, ..Habit::default() });
                false
            }
        };
        if needs_answer {
            self.wait.get_or_insert_with(|| Wait::begin(host));
        }
    }

    pub(crate) fn read(&mut self, host: &Host, bytes: &[u8]) {
        if bytes.is_empty() || !host.0.sessions.waiter.is_inferred() {
            return;
        }
        let wait = self.wait.take();
        match &mut self.protocol {
            Protocol::Unknown => {}
            Protocol::Messages(habit) => habit.read(),
            Protocol::Http { is_upgrading, is_refused } => {
                let status = status_of(bytes).filter(|_| wait.is_some());
                *is_refused |= status.is_some_and(|status| status >= if *is_upgrading { 300 } else { 500 });
                if *is_refused {
                    return;
                } else if status == Some(101) {
                    self.protocol = Protocol::Messages(Habit::default());
                }
            }
        }
        wait.map_or_else(|| host.note_answer(), Wait::answered);
    }
}

impl Drop for Traffic {
    fn drop(&mut self) {
        // The last message may have been a goodbye.
        if let (Protocol::Messages(_), Some(wait)) = (&self.protocol, self.wait.take()) {
            wait.withdraw();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::internals::{HostParts, Real, Sessions, Waits};
    use crate::{Actor, BotId, random_stream};

    /// Whether the bot is left waiting, and whether the last line was an answer. `>` is a write and `<` a read.
    fn after(lines: &[&str]) -> (bool, bool) {
        let waits = Arc::<Waits>::default();
        let host = Host::from(HostParts {
            platform: Box::new(Real::new("")),
            actor: Actor::Bot(BotId(0)),
            recorder: None,
            random: parking_lot::Mutex::new(random_stream(0, "").into()),
            planted: Arc::default(),
            stop: Default::default(),
            sessions: Sessions::among(waits.clone()),
            sites: Arc::default(),
        });
        let mut traffic = Traffic::default();
        for line in lines {
            waits.take_answer();
            match line.split_at(1) {
                (">", text) => traffic.wrote(&host, text.as_bytes()),
                (_, text) => traffic.read(&host, text.as_bytes()),
            }
        }
        (waits.bots_waiting() > 0, waits.take_answer())
    }

    const UPGRADE: &str = ">GET / HTTP/1.1\r\nUpgrade: websocket\r\n\r\n";

    #[test]
    fn an_error_page_is_no_answer() {
        let get = ">GET / HTTP/1.1\r\n\r\n";
        assert_eq!(after(&[get]), (true, false));
        assert_eq!(after(&[get, "<HTTP/1.1 502 Bad Gateway\r\n\r\n", "<its body"]), (true, false));
        assert_eq!(after(&[get, "<HTTP/1.0 503 Busy\r\n\r\n", get, "<HTTP/1.1 200 OK\r\n\r\n"]), (false, true));
        assert_eq!(after(&[get, "<HTTP/1.1 404 Not Found\r\n\r\n"]), (false, true));
        assert_eq!(after(&[UPGRADE, "<HTTP/1.1 404 Not Found\r\n\r\n"]), (true, false));
    }

    #[test]
    fn a_long_poll_is_only_listening() {
        assert!(after(&[">GET /socket.io/?EIO=4&transport=polling HTTP/1.1\r\n\r\n"]).0);
        assert!(!after(&[">GET /socket.io/?EIO=4&transport=polling&sid=a HTTP/1.1\r\n\r\n"]).0);
    }

    #[test]
    fn a_message_is_waited_for_only_where_most_have_had_a_reply() {
        let waits_after = |turn: &[&'static str], times: usize| {
            after(&[&[UPGRADE, "<HTTP/1.1 101 Go on\r\n\r\n"][..], &turn.repeat(times), &[">last"]].concat()).0
        };
        assert!(waits_after(&[">move", "<done"], 3));
        assert!(!waits_after(&[">log in", "<welcome"], 2));
        assert!(!waits_after(&[">input"], 50));
        assert!(!waits_after(&["<push"], 50));
        assert!(!waits_after(&[">input", ">input", ">input", "<push"], 50));
    }
}
