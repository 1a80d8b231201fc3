//! Each kind of bad input gets a 4xx that names its cause, and changes nothing.

use futures_util::future::join_all;
use serde_json::{Value, json};
use simul_web::{Message, WebError};

use crate::client::{Client, text};
use crate::rig::{Game, Rig};

const NOBODY: &str = "00000000000000aa";
const TICKETS: &str = "/v1/matchmaking/tickets";

/// A game in progress, and a third player with a ticket and a challenge to White.
struct Scene {
    rig: Rig,
    game: Game,
    other: Client,
    ticket: String,
    challenge: String,
    before: Vec<String>,
}

impl Scene {
    async fn new() -> Self {
        let rig = Rig::start(1).await;
        let (game, other) = (rig.game("e2e4 e7e5").await, rig.player().await);
        let ticket = other.post(TICKETS, json!({"time_control": "3+2", "rated": true})).await.is(202);
        let terms = json!({"opponent": game.white.id, "time_control": "3+2", "rated": true});
        let challenge = other.post("/v1/challenges", terms).await.is(201);
        let ticket = format!("{TICKETS}/{}", text(&ticket["ticket_id"]));
        let challenge = format!("/v1/challenges/{}", text(&challenge["challenge_id"]));
        let mut scene = Self { rig, game, other, ticket, challenge, before: Vec::new() };
        scene.before = scene.state().await;
        scene
    }

    async fn state(&self) -> Vec<String> {
        let paths = ["/v1/challenges".into(), self.ticket.clone(), self.at("events"), self.at("chat")];
        join_all(paths.iter().map(async |path| self.other.get(path).await.is(200).to_string())).await
    }

    async fn assert_unchanged(self) {
        assert_eq!(self.state().await, self.before);
    }

    fn at(&self, route: &str) -> String {
        format!("{}/{route}", self.game.path)
    }

    /// Each route that takes a body, with a good one.
    fn posts(&self) -> [(String, Value); 6] {
        [
            ("/v1/players".into(), json!({"name": "ann"})),
            (TICKETS.into(), json!({"time_control": "3+2", "rated": true})),
            ("/v1/challenges".into(), json!({"opponent": self.other.id, "time_control": "3+2", "rated": false})),
            (self.at("moves"), json!({"ply": 2, "uci": "g1f3", "client_move_id": "m"})),
            (self.at("actions"), json!({"type": "resign"})),
            (self.at("chat"), json!({"text": "hello"})),
        ]
    }
}

#[tokio::test(start_paused = true)]
async fn a_missing_forged_or_foreign_token() {
    let scene = Scene::new().await;
    let (white, own) = (&scene.game.white, scene.other.token.clone().unwrap());
    let forged = own.replace(&scene.other.id, &white.id);
    let mut routes: Vec<_> = scene.posts().into_iter().skip(1).map(|(path, body)| ("POST", path, body)).collect();
    for (method, path) in [
        ("GET", scene.ticket.clone()),
        ("DELETE", scene.ticket.clone()),
        ("GET", "/v1/challenges".into()),
        ("GET", "/v1/me".into()),
        ("POST", format!("{}/accept", scene.challenge)),
        ("POST", format!("{}/decline", scene.challenge)),
    ] {
        routes.push((method, path, json!({})));
    }
    for (method, path, body) in &routes {
        for (token, cause) in [(None, "missing"), (Some(&*forged), "not issued"), (Some("operator"), "not issued")] {
            white.with_token(token).call(method, path, body.to_string()).await.blames(401, cause);
        }
    }
    scene.game.send(&scene.other, 2, "g1f3").await.blames(403, "two players");
    for action in ["resign", "offer_draw", "accept_draw", "decline_draw", "abort", "claim_draw", "claim_win", "rematch"]
    {
        scene.game.act(&scene.other, action).await.blames(403, "two players");
    }
    for (method, path, _) in routes.iter().skip(5).filter(|route| route.1 != "/v1/challenges" && route.1 != "/v1/me") {
        scene.game.black.call(method, path, "").await.blames(403, "another player");
    }
    white.get("/v1/reviews").await.blames(403, "operator");
    white.with_token(None).get("/v1/reviews").await.blames(401, "missing");
    let handshake = white.with_token(None).bare_socket(&format!("/v1/live?token={forged}")).await;
    assert!(matches!(handshake, Err(WebError::Refused(status)) if status == 401));
    scene.assert_unchanged().await;
}

#[tokio::test(start_paused = true)]
async fn a_malformed_or_oversized_body() {
    let scene = Scene::new().await;
    let white = &scene.game.white;
    for (path, good) in scene.posts() {
        let whole = good.to_string();
        for bad in [
            &b""[..],
            b"name=ann",
            b"{\"\xff\": 1",
            &whole.as_bytes()[..whole.len() - 1],
            (whole.clone() + "x").as_bytes(),
        ] {
            white.call("POST", &path, bad.to_vec()).await.blames(400, "malformed JSON");
        }
        white.call("POST", &path, format!("{whole:4097}")).await.blames(413, "4096 bytes");
        for field in good.as_object().unwrap().keys() {
            let mut body = good.clone();
            body[field] = json!(-1);
            white.post(&path, body.clone()).await.blames(422, field);
            body.as_object_mut().unwrap().remove(field);
            white.post(&path, body).await.blames(422, field);
        }
    }
    white.call("POST", "/v1/players", format!("\u{feff}{:4093}", r#"{"name": "x"}"#)).await.is(201);
    scene.assert_unchanged().await;
}

#[tokio::test(start_paused = true)]
async fn a_value_out_of_bounds() {
    let scene = Scene::new().await;
    let (white, posts) = (&scene.game.white, scene.posts());
    let with = async |route: usize, field: &str, value: Value| {
        let (path, mut body) = posts[route].clone();
        body[field] = value;
        white.post(&path, body).await
    };
    for (route, field, most) in [
        (0, "name", 40),
        (1, "idempotency_key", 64),
        (1, "cohort", 64),
        (2, "tournament_id", 64),
        (3, "client_move_id", 64),
        (5, "text", 400),
    ] {
        with(route, field, json!("é".repeat(most + 1))).await.blames(422, &format!("{field} is too long"));
        with(route, field, json!(" ")).await.blames(422, &format!("{field} is empty"));
        for control in ["a\nb", "a\0b", "a\u{1b}[2J", "a\u{2028}b"] {
            with(route, field, json!(control)).await.blames(422, &format!("{field} has a control"));
        }
    }
    with(0, "name", json!("é".repeat(40))).await.is(201);
    with(0, "rating", json!(3001)).await.blames(422, "rating");
    with(4, "type", json!("win")).await.blames(422, "resign");
    for control in ["0+0", "181+0", "3", "3+-1", "blitz"] {
        with(1, "time_control", json!(control)).await.blames(422, "time_control");
    }
    for query in ["limit=0", "limit=101"] {
        white.get(&format!("/v1/games?{query}")).await.blames(422, "limit");
    }
    white.get(&scene.at("events?after=-1")).await.blames(400, "after");
    scene.assert_unchanged().await;
}

#[tokio::test(start_paused = true)]
async fn an_impossible_fen() {
    let scene = Scene::new().await;
    let challenge = async |fen, rated| {
        let terms = json!({"opponent": scene.other.id, "time_control": "3+2", "rated": rated, "fen": fen});
        scene.game.white.post("/v1/challenges", terms).await
    };
    for fen in [
        "",
        "startpos",
        "8/8/8/8/8/8/8/8 w - - 0 1",
        "k7/8/8/8/8/8/8/KK5R w - - 0 1",
        "kK6/8/8/8/8/8/8/7R w - - 0 1",
        "k6R/8/8/8/8/8/8/K7 w - - 0 1",
        "k6P/8/8/8/8/8/8/K7 w - - 0 1",
        "k7/8/8/8/8/8/8/4K1R1 w K - 0 1",
        "k7/8/8/8/8/8/8/3K3R w K - 0 1",
        "k7/8/8/8/8/8/8/K6R w - e6 0 1",
        "k7/8/8/8/8/8/K6R w - - 0 1",
        "k7/8/8/8/8/8/8/K7R w - - 0 1",
        "k7/9/8/8/8/8/8/K6R w - - 0 1",
        "k7/8/8/8/8/8/8/K6R x - - 0 1",
        "k7/8/8/8/8/8/8/K6R w - - 999 1",
        "k7/8/8/8/8/8/8/K6R w - - 0 99999",
        "k7/8/8/8/8/P7/PPPPPPPP/K7 w - - 0 1",
        "k7/8/8/8/8/8/8/K6♖ w - - 0 1",
    ] {
        challenge(fen, false).await.blames(422, "fen: impossible position");
    }
    challenge("k7/8/8/8/8/8/8/K7 w - - 0 1", false).await.blames(422, "already over");
    challenge("k7/8/8/8/8/8/8/K6R w - - 0 1", true).await.blames(422, "unrated");
    scene.assert_unchanged().await;
}

#[tokio::test(start_paused = true)]
async fn an_unknown_id_route_or_method() {
    let scene = Scene::new().await;
    let white = &scene.game.white;
    for id in [NOBODY, "7", "'%20OR%201=1--", "%ff"] {
        for path in [
            "games/ID",
            "games/ID/events",
            "games/ID/pgn",
            "games/ID/chat",
            "players/ID",
            "players/ID/games",
            "matchmaking/tickets/ID",
            "live?game_id=ID",
        ] {
            white.get(&format!("/v1/{}", path.replace("ID", id))).await.blames(404, "no such");
        }
        for (path, body) in &scene.posts()[3..] {
            white.post(&path.replace(&scene.game.id, id), body.clone()).await.blames(404, "no such");
        }
        white.call("DELETE", &format!("{TICKETS}/{id}"), "").await.blames(404, "no such");
        white.call("POST", &format!("/v1/challenges/{id}/accept"), "").await.blames(404, "no such");
        white
            .with_token(Some("operator"))
            .call("POST", &format!("/v1/reviews/{id}/confirm"), "")
            .await
            .blames(404, "no such");
    }
    white
        .post("/v1/challenges", json!({"opponent": NOBODY, "time_control": "3+2", "rated": true}))
        .await
        .blames(404, "opponent");
    white.get(&format!("/v1/games?before={NOBODY}")).await.blames(404, "before");
    white.get("/v1/nothing").await.blames(404, "no such route");
    white.call("PUT", &scene.at("moves"), "").await.refused(405, "method_not_allowed");
    white.get("/v1/live").await.blames(400, "WebSocket");
    scene.assert_unchanged().await;
}

#[tokio::test(start_paused = true)]
async fn a_bad_frame_is_refused_and_an_oversized_one_closes_its_socket() {
    let scene = Scene::new().await;
    let mut socket = scene.game.white.socket("").await;
    for (message, code) in [
        (Message::text("{"), "malformed"),
        (Message::binary(&b"{}"[..]), "malformed"),
        (Message::text(r#"{"type": "shout"}"#), "invalid"),
        (Message::text(json!({"type": "watch", "game_id": NOBODY}).to_string()), "not_found"),
    ] {
        socket.outgoing.send(message).await.unwrap();
        assert_eq!(socket.next("refused").await["body"]["code"], code);
    }
    socket.send(json!({"type": "move", "id": 7, "game_id": scene.game.id, "body": {"ply": 2}}));
    assert_eq!(socket.next("refused").await["id"], 7);
    socket.send(json!({"type": "watch", "game_id": scene.game.id, "padding": " ".repeat(4096)}));
    assert_eq!(socket.next("closed").await["code"], 1008);
    scene.assert_unchanged().await;
}

#[tokio::test(start_paused = true)]
async fn a_flood_is_refused_and_spares_everyone_else() {
    let scene = Scene::new().await;
    let (black, path) = (&scene.game.black, scene.at("chat"));
    let answers = join_all((0..130).map(|_| black.get(&scene.game.path))).await;
    assert!((110..=120).contains(&answers.iter().filter(|answer| answer.status == 200).count()));
    let refused = black.post(&path, json!({"text": "spam"})).await;
    refused.blames(429, "too many requests");
    assert_eq!(refused.headers["retry-after"], "1");

    let mut sockets = Vec::new();
    for _ in 0..8 {
        sockets.push(scene.game.white.socket("").await);
    }
    let ninth = scene.game.white.bare_socket("/v1/live").await;
    assert!(matches!(ninth, Err(WebError::Refused(status)) if status == 429));
    (0..130).for_each(|_| sockets[0].send(json!({"type": "pong", "id": 0})));
    assert_eq!(sockets[0].next("refused").await["body"]["code"], "rate_limited");

    let (pest, terms) = (scene.rig.player().await, json!({"opponent": black.id, "time_control": "1+0", "rated": true}));
    let answers = join_all((0..21).map(|_| pest.post("/v1/challenges", terms.clone()))).await;
    assert_eq!(answers.iter().filter(|answer| answer.status == 429).count(), 1);
    scene.assert_unchanged().await;
}
