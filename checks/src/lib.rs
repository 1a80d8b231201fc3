//! A run's history, the checks that judge it, and ready-made models for them. It knows nothing of how a run is driven.
//!
//! Depend on `simul-kit`, which has the part of this crate that is public.

mod calm;
mod check;
mod convergence;
mod events;
mod history;
mod judge;
mod measures;
mod names;
mod overload;
mod ready_made;
mod resources;
mod sight;
mod silence;
mod slots;
mod transcript;
mod trial;
mod violation;

pub use calm::Drain;
pub use check::{AnyCheck, Check, Entry};
pub use convergence::{Convergence, Replica, Replicated};
pub use events::{BotEvent, BotFailure, Json, Label};
pub use history::{Batched, History};
pub use judge::Judge;
pub use names::static_name;
pub use overload::Overload;
pub use ready_made::{READY_MADE_CHECKS, judge_ledgers, ready_made};
pub use resources::{Inventory, Resources};
pub use sight::Sight;
pub use slots::Slots;
pub use transcript::Decoder;
pub use trial::Trial;
pub use violation::Violation;
