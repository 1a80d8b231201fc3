//! Cuts PGN text into tags, comments, brackets and words.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Tag {
        name: &'a str,
        value: &'a str,
    },
    Comment(&'a str),
    /// A `{` that no `}` closes before the next game.
    UnclosedComment,
    VariationStart,
    VariationEnd,
    /// A move, a move number, an annotation or a result.
    Word(&'a str),
}

pub(super) struct Tokens<'a> {
    rest: &'a str,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { rest: text }
    }

    fn take_until(&mut self, stop: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(stop).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    /// A tag never runs past its line, so a damaged one costs nothing else.
    fn tag(&mut self) -> Token<'a> {
        let (mut quoted, mut escaped) = (false, false);
        let end = self.rest.find(|c| {
            quoted ^= c == '"' && !escaped;
            escaped = c == '\\' && !escaped;
            is_line_end(c) || (c == ']' && !quoted)
        });
        let (inside, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest.strip_prefix(']').unwrap_or(rest);
        let inside = inside.trim();
        let (name, value) = inside.split_at(inside.find(|c: char| c.is_whitespace() || c == '"').unwrap_or(0));
        Token::Tag { name, value: value.trim().trim_matches('"').trim() }
    }

    fn comment(&mut self) -> Token<'a> {
        // Comments may hold brackets, but not the tag that opens a game: there the `}` was forgotten.
        let end = self.rest.match_indices(['}', '[']).map(|(at, _)| at).find(|&at| {
            let (before, after) = self.rest.split_at(at);
            after.starts_with('}') || (after.starts_with("[Event ") && before.ends_with(is_line_end))
        });
        let (text, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest.strip_prefix('}').unwrap_or(rest);
        if rest.starts_with('}') { Token::Comment(text) } else { Token::UnclosedComment }
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        loop {
            self.rest = self.rest.trim_start_matches(is_gap);
            let mut chars = self.rest.chars();
            let first = chars.next()?;
            if !"[{();%".contains(first) {
                return Some(Token::Word(self.take_until(|c| is_gap(c) || "[{();".contains(c))));
            }
            self.rest = chars.as_str();
            match first {
                '[' => return Some(self.tag()),
                '{' => return Some(self.comment()),
                '(' => return Some(Token::VariationStart),
                ')' => return Some(Token::VariationEnd),
                _ => self.take_until(is_line_end),
            };
        }
    }
}

fn is_line_end(c: char) -> bool {
    c == '\n' || c == '\r'
}

/// Files that were joined with `cat` have byte order marks between games.
fn is_gap(c: char) -> bool {
    c.is_whitespace() || matches!(c, '.' | '…' | '\u{feff}' | '\u{200b}' | '\u{1a}')
}
