//! The forms that a report takes. Each keeps the text of scenarios and servers as text, by its own rules.

pub mod csv;
pub mod hlog;
pub mod html;
pub mod junit;
pub mod markdown;
pub mod svg;
pub mod terminal;
