//! Playing, reading and listing games, and their chat.

use axum::extract::State;
use axum::response::IntoResponse;
use http::header;
use serde::Deserialize;

use super::extract::{Anyone, Body, Id, Params, Player};
use super::handler::{Reply, Shared, reply, request_key};
use crate::protocol::{ActionRequest, Code, GameId, MAX_CHAT_CHARS, MoveRequest, NewChat, PlayerId, Seq, ServerFrame};
use crate::server::store::ops::{ListGames, ReadChat, Say};
use crate::server::wire::{Answer, Ask, Audience, Call, Change, Read};
use crate::server::{Node, text};

#[derive(Deserialize)]
pub struct After {
    #[serde(default)]
    after: u32,
}

#[derive(Deserialize)]
pub struct Seen {
    seen: Option<Seq>,
}

#[derive(Deserialize)]
pub struct Page {
    before: Option<GameId>,
    limit: Option<u32>,
}

async fn ask(node: &Node, game: GameId, caller: Option<PlayerId>, ask: Ask) -> Answer {
    node.ask(&Call { game, caller, rtt_ms: None, ask }).await
}

pub async fn view(State(node): Shared, caller: Anyone, Id(game): Id<GameId>, Params(known): Params<Seen>) -> Answer {
    let read = known.seen.map_or(Read::View, |seen| Read::ViewAfter { seen });
    ask(&node, game, caller.player(), Ask::Read(read)).await
}

pub async fn events(State(node): Shared, caller: Anyone, Id(game): Id<GameId>, Params(from): Params<After>) -> Answer {
    ask(&node, game, caller.player(), Ask::Read(Read::Events { after: from.after })).await
}

pub async fn play(State(node): Shared, caller: Player, Id(game): Id<GameId>, Body(body): Body<MoveRequest>) -> Answer {
    ask(&node, game, Some(caller.0), Ask::Change(Change::Move(body))).await
}

pub async fn act(State(node): Shared, caller: Player, Id(game): Id<GameId>, Body(body): Body<ActionRequest>) -> Answer {
    ask(&node, game, Some(caller.0), Ask::Change(Change::Action(body))).await
}

pub async fn pgn(State(node): Shared, _: Anyone, Id(game): Id<GameId>) -> Reply {
    let text = node.read_game(game).await?.pgn()?;
    let headers =
        [(header::CONTENT_TYPE, "application/x-chess-pgn; charset=utf-8"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")];
    Ok((headers, text).into_response())
}

async fn list(node: &Node, player: Option<PlayerId>, page: Page) -> Reply {
    let limit @ 1..=100 = page.limit.unwrap_or(50) else {
        return Err(Code::Invalid.because("limit must be from 1 to 100"));
    };
    reply(200, &node.store.call(ListGames { player, before: page.before, limit }).await??)
}

pub async fn live(State(node): Shared, _: Anyone, Params(page): Params<Page>) -> Reply {
    list(&node, None, page).await
}

pub async fn history(State(node): Shared, _: Anyone, Id(player): Id<PlayerId>, Params(page): Params<Page>) -> Reply {
    list(&node, Some(player), page).await
}

pub async fn say(State(node): Shared, Player(player): Player, Id(game): Id<GameId>, Body(new): Body<NewChat>) -> Reply {
    text::check("text", &new.text, MAX_CHAT_CHARS)?;
    let key = request_key(&node, new.idempotency_key)?;
    let line = node.store.call(Say { game, player, key, text: new.text }).await??;
    node.notify(Audience::Watchers(game, None), &ServerFrame::Chat(line.clone()));
    reply(201, &line)
}

pub async fn chat(State(node): Shared, _: Anyone, Id(game): Id<GameId>, Params(from): Params<After>) -> Reply {
    reply(200, &node.store.call(ReadChat { game, after: from.after }).await??)
}
