//! A game on raw TCP: a bot sends a number, and the server owes it the same number back.

use std::collections::BTreeSet;
use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use simul_kit::{
    Bot, Bug, Check, Described, Entry, Flow, Game, Host, Judge, Mistake, Parts, Server, Setup, Stream, Violation,
};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::runtime::Runtime;
use tokio::task::JoinSet;

const PACE: Duration = Duration::from_millis(20);

pub struct Toy;

/// Each script but the first has a vice.
const SCRIPTS: [&str; 7] =
    ["toy.echo", "toy.panicky", "toy.hog", "toy.absent", "toy.quitter", "toy.stubborn", "toy.confusing"];

impl Game for Toy {
    fn name(&self) -> &'static str {
        "toy"
    }

    fn scripts(&self) -> Vec<Described> {
        SCRIPTS.map(|name| Described { name, about: "" }).into()
    }

    fn probes(&self) -> Vec<&'static str> {
        vec!["toy.in_the_server"]
    }

    fn bugs(&self) -> Vec<Bug> {
        vec![Bug { name: "lie", about: "", scenario: "toy", seed: 0, check: Echoes::NAME }]
    }

    fn assemble(&self, setup: &Setup<'_>) -> Result<Parts, Mistake> {
        let mut parts = Parts::default();
        parts.server(Server::new("toy", |_| async { unreachable!("a real run starts no server") }).public(7));
        parts.check(Echoes { confused: false });
        for population in &setup.populations {
            let script = population.script.clone();
            parts.script(move |bot| play(bot, script.clone()));
        }
        Ok(parts)
    }
}

async fn play(bot: Bot, script: String) {
    let host = &bot.host;
    match script.as_str() {
        "toy.panicky" => drop(host.spawn(async { panic!("a task of a bot tripped") })),
        "toy.hog" => std::thread::sleep(Duration::from_millis(400)),
        "toy.absent" => return host.stopping().await,
        "toy.confusing" => host.record(Event::Nonsense),
        _ => {}
    }
    let echoes = async {
        while converse(&bot).await.is_err() && script != "toy.quitter" {
            host.sleep(PACE).await;
        }
    };
    tokio::select! {
        () = echoes => {}
        () = host.stopping(), if script != "toy.stubborn" => {}
    }
}

async fn converse(bot: &Bot) -> io::Result<()> {
    let host = &bot.host;
    let mut stream = host.connect(bot.target(0)).await?;
    for sent in 0.. {
        let sent_at = host.now();
        stream.write_u32(sent).await?;
        host.message(Flow::Out, "number", 4, 4);
        let received = stream.read_u32().await?;
        host.message(Flow::In, "number", 4, 4);
        host.latency("toy.reply", host.now() - sent_at);
        host.record(Event::Echo { sent, received });
        host.sleep(PACE).await;
    }
    Ok(())
}

enum Event {
    Echo { sent: u32, received: u32 },
    Nonsense,
}

struct Echoes {
    confused: bool,
}

impl Check for Echoes {
    const NAME: &'static str = "echoes";
    type Event = Event;

    fn observe(&mut self, entry: &Entry<'_, Event>, judge: &mut Judge<'_>) {
        let Event::Echo { sent, received } = *entry.event else { return self.confused = true };
        judge.examined("same-number", 1);
        if sent != received {
            judge.violation(Violation::new("same-number", entry.actor, format!("sent {sent}, received {received}")));
        }
    }

    fn finish(&mut self, _: &mut Judge<'_>) {
        assert!(!self.confused, "a check tripped");
    }
}

/// What a server does once a connection has had [`HONEST_ANSWERS`].
#[derive(Clone, Copy, PartialEq)]
pub enum Conduct {
    Honest,
    Lies,
    Freezes,
    Dies,
    /// Never answers at all.
    Mute,
    /// Answers only its first connection.
    Full,
}

const HONEST_ANSWERS: u32 = 5;

/// A server on a loopback port, until it is dropped.
pub struct ToyServer {
    pub url: String,
    pub peers: Arc<Mutex<BTreeSet<IpAddr>>>,
    _runtime: Runtime,
}

impl ToyServer {
    pub fn start(conduct: Conduct) -> ToyServer {
        let (runtime, host) = (Runtime::new().unwrap(), Host::real("."));
        let mut listener = runtime.block_on(host.listen("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_address().unwrap());
        let peers = Arc::<Mutex<BTreeSet<_>>>::default();
        let seen = peers.clone();
        runtime.spawn(async move {
            let mut connections = JoinSet::new();
            loop {
                let (stream, peer) = tokio::select! {
                    accepted = listener.accept() => accepted.unwrap(),
                    () = host.stopping() => return drop(listener),
                };
                seen.lock().insert(peer.ip());
                let conduct = if conduct == Conduct::Full && !connections.is_empty() { Conduct::Mute } else { conduct };
                connections.spawn(answer(host.clone(), stream, conduct));
            }
        });
        ToyServer { url, peers, _runtime: runtime }
    }
}

async fn answer(host: Host, mut stream: Stream, conduct: Conduct) -> io::Result<()> {
    loop {
        let number = stream.read_u32().await?;
        match (conduct, number >= HONEST_ANSWERS) {
            (Conduct::Mute, _) | (Conduct::Freezes, true) => {}
            (Conduct::Lies, true) => stream.write_u32(number + 1).await?,
            (Conduct::Dies, true) => host.stop(),
            _ => stream.write_u32(number).await?,
        }
    }
}
