//! The rated service in a real `simul-server` with its embedded store.

use std::time::Duration;

use axum::http::Request;
use serde_json::{Value, json};
use simul_kit::Host;
use simul_web::HttpClient;
use tempfile::TempDir;

use crate::common::{RealServer, wait_for};

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string")).into()
}

impl RealServer {
    /// The status and the body. A 503 is asked again, as the protocol wants.
    pub fn fetch(&self, method: &str, path: &str, token: Option<&str>, body: &Value) -> (u16, String) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        wait_for(|| {
            let request = token
                .iter()
                .fold(Request::builder(), |request, token| request.header("authorization", format!("Bearer {token}")));
            let request = request.method(method).uri(path).body(body.to_string().into()).unwrap();
            let mut client = HttpClient::new(&Host::real(""), &self.address);
            let (head, body) = runtime.block_on(client.call(request, Duration::from_secs(60))).unwrap().into_parts();
            (head.status != 503).then(|| (head.status.as_u16(), String::from_utf8(body.into()).unwrap()))
        })
    }

    #[track_caller]
    fn json(&self, method: &str, path: &str, token: Option<&str>, body: Value) -> Value {
        let (status, body) = self.fetch(method, path, token, &body);
        assert!(status < 300, "{path}: {body}");
        serde_json::from_str(&body).unwrap()
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.json("GET", path, None, json!({}))
    }

    pub fn register(&self, name: &str, rating: u32) -> Account {
        let made = self.json("POST", "/v1/players", None, json!({"name": name, "rating": rating}));
        Account { id: text(&made["player_id"]), token: text(&made["token"]) }
    }

    /// The path of a new rated game.
    pub fn start_game(&self, white: &Account, black: &Account, time_control: &str) -> String {
        let terms = json!({"opponent": black.id, "time_control": time_control, "rated": true, "color": "white"});
        let challenge = text(&white.post(self, "/v1/challenges", terms)["challenge_id"]);
        let accepted = black.post(self, &format!("/v1/challenges/{challenge}/accept"), json!({}));
        format!("/v1/games/{}", text(&accepted["game_id"]))
    }
}

pub struct Account {
    pub id: String,
    pub token: String,
}

impl Account {
    #[track_caller]
    pub fn get(&self, server: &RealServer, path: &str) -> Value {
        server.json("GET", path, Some(&self.token), json!({}))
    }

    #[track_caller]
    pub fn post(&self, server: &RealServer, path: &str, body: Value) -> Value {
        server.json("POST", path, Some(&self.token), body)
    }

    #[track_caller]
    pub fn play(&self, server: &RealServer, game: &str, ply: usize, uci: &str) -> Value {
        self.post(server, &format!("{game}/moves"), json!({"ply": ply, "uci": uci, "client_move_id": uci}))
    }
}

#[test]
fn a_game_goes_on_after_sigkill_and_after_an_orderly_stop() {
    let data = TempDir::new().unwrap();
    let mut server = RealServer::start(data.path(), &[]);
    let players = [server.register("ann", 1500), server.register("bob", 1500)];
    let game = server.start_game(&players[0], &players[1], "10+0");
    let moves = ["f2f3", "e7e5", "g2g4", "d8h4"];
    for (ply, signal) in ["KILL", "KILL", "TERM", "KILL"].into_iter().enumerate() {
        let answer = players[ply % 2].play(&server, &game, ply, moves[ply]);
        server.signal(signal);
        assert_eq!(server.process.wait().unwrap().success(), signal == "TERM");
        server = RealServer::start(data.path(), &[]);
        assert_eq!(server.get(&game)["moves"], json!(moves[..=ply]));
        assert_eq!(players[ply % 2].play(&server, &game, ply, moves[ply]), answer);
    }
    let rating = wait_for(|| players[1].get(&server, "/v1/me")["ratings"].get("10+0").cloned());
    assert_eq!((&rating["games"], &server.get(&game)["result"]), (&json!(1), &json!("0-1")));
}

#[test]
fn a_token_from_another_server_is_refused() {
    let data = [TempDir::new().unwrap(), TempDir::new().unwrap()];
    let [one, other] = data.each_ref().map(|data| RealServer::start(data.path(), &[]));
    let token = one.register("ann", 1500).token;
    assert_eq!(other.fetch("GET", "/v1/me", Some(&token), &json!({})).0, 401);
    assert_eq!(one.fetch("GET", "/v1/cluster", None, &json!({})).0, 404, "a lone node takes no links");
}

#[test]
fn a_store_that_cannot_be_used_is_named_and_left_alone() {
    let (data, damaged) = (TempDir::new().unwrap(), "not a database ".repeat(100));
    std::fs::write(data.path().join("rated.sqlite"), &damaged).unwrap();
    for (flags, cause) in [
        (&[][..], "rated.sqlite: file is not a database"),
        (&["--store", "mysql://ann:hunter2@localhost/x"], "expected a URL such as postgres://"),
        (&["--store", "postgres://ann:hunter2@localhost/x?sslmode=maybe"], "sslmode"),
        (&["--store", "postgres://ann:hunter2@localhost/x?sslrootcert=missing.pem"], "missing.pem"),
        (&["--lag-policy", "generous"], "refilling"),
    ] {
        let ended = RealServer::command("127.0.0.1:0", data.path()).args(flags).output().unwrap();
        let message = String::from_utf8(ended.stderr).unwrap();
        assert!(ended.status.code() == Some(2) && message.contains(cause) && !message.contains("hunter2"), "{message}");
    }
    assert_eq!(std::fs::read_to_string(data.path().join("rated.sqlite")).unwrap(), damaged);
}

#[test]
fn metrics_follow_what_the_server_does() {
    let data = TempDir::new().unwrap();
    let server = RealServer::start(data.path(), &[]);
    let (white, black) = (server.register("ann", 1500), server.register("bob", 1500));
    white.play(&server, &server.start_game(&white, &black, "10+0"), 0, "e2e4");
    let (status, page) = server.fetch("GET", "/metrics", None, &json!({}));
    let value = |name: &str| -> f64 {
        page.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok()).expect(name)
    };
    assert_eq!((status, ["rated_games", "rated_events_total", "rated_shards"].map(value)), (200, [1.0, 1.0, 32.0]));
    assert!(value("rated_commit_seconds_sum") > 0.0 && value("rated_lobby_commit_seconds_count") >= 4.0, "{page}");
    assert!(value("rated_lock_wait_seconds_count") > 4.0 && value("rated_owner_queue") < 10.0, "{page}");
    assert!(value("world_connections") == 0.0 && value("world_commit_seconds_count") >= 0.0, "{page}");
    if cfg!(target_os = "linux") {
        assert!((1e6..1e9).contains(&value("process_resident_memory_bytes")), "{page}");
        assert!(value("process_cpu_seconds_total") < 60.0 && value("process_open_fds") > 4.0, "{page}");
    }
}
