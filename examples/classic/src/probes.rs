//! Rare paths in the server. A report shows how often each was reached, and a fault can be aimed at one.

pub const DOWNLOADING: &str = "classic.downloading";
pub const JOINED_MID_FLOOD: &str = "classic.joined_mid_flood";
pub const EDIT_REFUSED: &str = "classic.edit_refused";
pub const NAME_TAKEN_OVER: &str = "classic.name_taken_over";

pub const ALL: [&str; 4] = [DOWNLOADING, JOINED_MID_FLOOD, EDIT_REFUSED, NAME_TAKEN_OVER];
