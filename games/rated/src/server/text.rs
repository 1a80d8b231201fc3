//! Limits on the text that users supply.

use crate::protocol::{Code, Refusal};

/// Refuses text that is blank or too long, or has a character that could end a line of PGN or of a log.
pub fn check(field: &str, text: &str, most_chars: usize) -> Result<(), Refusal> {
    let fault = if text.trim().is_empty() {
        "is empty".into()
    } else if text.chars().count() > most_chars {
        format!("is too long: the limit is {most_chars} characters")
    } else if text.chars().any(|char| char.is_control() || matches!(char, '\u{2028}' | '\u{2029}')) {
        "has a control character or a line break".into()
    } else {
        return Ok(());
    };
    Err(Code::Invalid.because(format!("{field} {fault}")))
}
