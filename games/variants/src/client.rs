//! What a client knows, kept up to date from the server's messages.

use std::sync::Arc;

use crate::history::{Change, Reason};
use crate::protocol::{Listing, PlayerId, RoomView, Tell};

#[derive(Default)]
pub struct Client {
    pub player: Option<PlayerId>,
    /// Proves on a new connection that it is the same player.
    pub token: Option<String>,
    pub room: Option<RoomView>,
    pub lobby: Vec<Listing>,
}

impl Client {
    /// Takes one message, and says why if that has given it another room or changed the one it has.
    pub fn handle(&mut self, tell: Tell) -> Option<Reason> {
        let change = match (tell, &mut self.room) {
            (Tell::Welcome { player, token, room }, _) => {
                *self = Client { player: Some(player), token: Some(token), room, lobby: Vec::new() };
                return self.room.is_some().then_some(Reason::Entered);
            }
            (Tell::Rooms { rooms, .. }, _) => {
                self.lobby = rooms;
                return None;
            }
            (Tell::Room { room }, own) => {
                return Some(own.replace(room).map_or(Reason::Entered, |_| Reason::Refreshed));
            }
            (Tell::Table { seq, by, deed, table }, Some(room)) => {
                (room.seq, room.table) = (seq, table);
                Change::Table(by, deed)
            }
            (Tell::Game { seq, by, game }, Some(room)) => {
                (room.seq, room.game) = (seq, game);
                Change::Game(by)
            }
            (Tell::Moved { seq, played, status }, Some(room)) => {
                let game = Arc::make_mut(&mut room.game);
                game.moves.push(played.uci);
                (room.seq, game.status) = (seq, status);
                Change::Move(played)
            }
            _ => return None,
        };
        Some(Reason::Changed(change))
    }
}
