//! Everything that can be asked of the store. An operation that refuses does so before it writes.

mod challenges;
mod chat;
mod games;
mod leases;
mod log;
mod outbox;
mod players;
mod schema;
mod tickets;

use serde::{Deserialize, Serialize};

pub use self::challenges::*;
pub use self::chat::*;
pub use self::games::*;
pub use self::leases::*;
pub use self::log::*;
pub use self::outbox::*;
pub use self::players::*;
pub use self::schema::*;
pub use self::tickets::*;
use super::Lane;
use super::sql::{Stored, Tx};
use crate::protocol::{
    Challenge, ChatLine, Code, GameId, GamePage, Profile, Refusal, Review, Ticket, TicketId, TicketStatus,
};
use crate::rules::pairing::Seeker;

/// An operation and the type of its reply.
pub trait Op: Clone + Into<Request> {
    const LANE: Lane;
    type Reply;
    fn reply(reply: Reply) -> Option<Self::Reply>;
}

macro_rules! operations {
    ($($lane:ident { $($op:ident -> $reply:ty,)* })*) => {
        /// Any operation.
        #[derive(Clone, Debug, Serialize, Deserialize)]
        pub enum Request {
            $($($op($op),)*)*
        }

        /// The reply to any operation.
        #[derive(Debug, Serialize, Deserialize)]
        pub enum Reply {
            $($($op(Box<$reply>),)*)*
        }

        impl Request {
            pub(super) async fn run(&self, tx: &mut Tx<'_>) -> Stored<Reply> {
                Ok(match self {
                    $($(Self::$op(op) => Reply::$op(Box::new(op.run(tx).await?)),)*)*
                })
            }
        }

        $($(
            impl From<$op> for Request {
                fn from(op: $op) -> Self {
                    Self::$op(op)
                }
            }

            impl Op for $op {
                const LANE: Lane = Lane::$lane;
                type Reply = $reply;

                fn reply(reply: Reply) -> Option<$reply> {
                    if let Reply::$op(reply) = reply { Some(*reply) } else { None }
                }
            }
        )*)*
    };
}

operations! {
    Log {
        Batch -> Receipt,
    }
    Lobby {
        Migrate -> Result<String, NewerSchema>,
        Register -> (),
        Enqueue -> Decided<Ticket>,
        Cancel -> Decided<Ticket>,
        Pair -> Vec<GameId>,
        Invite -> Decided<Challenge>,
        Respond -> Decided<Challenge>,
        Rematch -> Decided<Option<GameId>>,
        Say -> Decided<ChatLine>,
        RateGames -> usize,
        Screened -> (),
        Settle -> Decided<Review>,
    }
    Read {
        ReadProfile -> Decided<Profile>,
        ReadTicket -> Decided<Ticket>,
        ReadSeekers -> Vec<Vec<Seeker>>,
        ReadChallenges -> Vec<Challenge>,
        ReadGame -> Decided<Record>,
        ListGames -> Decided<GamePage>,
        ReadEnded -> EndedGames,
        ReadChat -> Decided<Vec<ChatLine>>,
        ReadUnscreened -> Vec<Record>,
        ReadReviews -> Vec<Review>,
    }
}

/// What the store decided.
pub type Decided<T> = Result<T, Denial>;

/// A [`Refusal`] in a form that a binary encoding can carry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Denial {
    pub code: Code,
    pub message: String,
    pub game_id: Option<GameId>,
    pub ticket: Option<(TicketId, TicketStatus)>,
    pub retry_after_ms: Option<u32>,
}

impl Denial {
    fn new(code: Code, message: &str) -> Self {
        Self { code, message: message.into(), game_id: None, ticket: None, retry_after_ms: None }
    }
}

impl From<Denial> for Refusal {
    fn from(Denial { code, message, game_id, ticket, retry_after_ms }: Denial) -> Self {
        let (ticket_id, status) = ticket.unzip();
        Self { code, message, game: None, game_id, ticket_id, status, retry_after_ms }
    }
}

fn deny<T>(code: Code, message: &str) -> Stored<Decided<T>> {
    Ok(Err(Denial::new(code, message)))
}
