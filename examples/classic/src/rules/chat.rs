//! What a line of chat asks for, and how a long one is shown.

use super::Cell;

/// The most that one packet shows.
const LINE: usize = 64;
/// Begins the rest of a long line, so that no player can make it look like another's.
pub const CONTINUED: &str = "> ";
pub const HELP: &str = "Try /ping, /whereami, /teleport X Y Z or /whisper NAME TEXT";

pub enum Command<'a> {
    Say(&'a str),
    Whisper { to: &'a str, text: &'a str },
    Teleport(Cell),
    WhereAmI,
    Ping,
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(' ').map_or((text, ""), |(word, rest)| (word, rest.trim()))
}

impl Command<'_> {
    /// There is none for a line that begins with `/` and is not understood.
    pub fn parse(line: &str) -> Option<Command<'_>> {
        let Some(command) = line.trim().strip_prefix('/') else { return Some(Command::Say(line.trim())) };
        let (verb, rest) = first_word(command);
        match verb.to_ascii_lowercase().as_str() {
            "ping" => Some(Command::Ping),
            "whereami" => Some(Command::WhereAmI),
            "whisper" => {
                let (to, text) = first_word(rest);
                (!text.is_empty()).then_some(Command::Whisper { to, text })
            }
            "teleport" => {
                let numbers: Vec<_> = rest.split_whitespace().map(|word| word.parse().ok()).collect::<Option<_>>()?;
                let [x, y, z] = numbers.try_into().ok()?;
                Some(Command::Teleport(Cell { x, y, z }))
            }
            _ => None,
        }
    }
}

/// Cuts ASCII `text` into lines that fit a packet, and never between a colour's `&` and its digit.
pub fn wrap(mut text: String) -> Vec<String> {
    let mut lines = Vec::new();
    while text.len() > LINE {
        let rest = text.split_off(LINE - usize::from(text[..LINE].ends_with('&')));
        lines.push(std::mem::replace(&mut text, format!("{CONTINUED}{rest}")));
    }
    lines.push(text);
    lines
}
