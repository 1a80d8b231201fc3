//! The client against servers whose every byte a test writes.

mod fetch;
mod websocket;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use simul_host::internals::HostParts;
use simul_host::{Actor, Bot, BotId, Host, Site, Stream, random_stream};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

const LIMIT: Duration = Duration::from_secs(60);

/// A request as it reached a server.
#[derive(Clone)]
struct Seen {
    /// Of its connection, and of itself on that connection, both from 0.
    connection: usize,
    number: usize,
    head: String,
    body: String,
}

impl Seen {
    /// Its method and path.
    fn line(&self) -> &str {
        self.head.split(" HTTP/").next().unwrap()
    }

    fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(": "));
        headers.find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }
}

/// What a server does about a request.
enum Reply {
    Keep(Vec<u8>),
    Close(Vec<u8>),
    /// Writes this, and from then on only takes note of what comes.
    Listen(Vec<u8>),
}

fn answer(status: &str, headers: &str, body: impl AsRef<[u8]>) -> Reply {
    let head = format!("HTTP/1.1 {status}\r\n{headers}Content-Length: {}\r\n\r\n", body.as_ref().len());
    Reply::Keep([head.as_bytes(), body.as_ref()].concat())
}

#[derive(Clone)]
struct Server {
    address: String,
    seen: Arc<Mutex<Vec<Seen>>>,
    /// What came after a [`Reply::Listen`], once its connection has ended.
    heard: Arc<tokio::sync::watch::Sender<Option<Vec<u8>>>>,
}

impl Server {
    async fn start(reply: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Server {
        let host = Host::real(".");
        let mut listener = host.listen("127.0.0.1:0").await.unwrap();
        let address = listener.local_address().unwrap().to_string();
        let server = Server { address, seen: Arc::default(), heard: Arc::default() };
        let serving = server.clone();
        let reply = Arc::new(reply);
        host.clone().spawn(async move {
            for connection in 0.. {
                host.spawn(serving.clone().serve(listener.next().await.0, connection, reply.clone()));
            }
        });
        server
    }

    async fn serve(self, stream: Stream, connection: usize, reply: Arc<impl Fn(&Seen) -> Reply>) -> Option<()> {
        let mut stream = BufReader::new(stream);
        for number in 0.. {
            let mut seen = Seen { connection, number, head: String::new(), body: String::new() };
            while !seen.head.ends_with("\r\n\r\n") {
                stream.read_line(&mut seen.head).await.ok().filter(|length| *length > 0)?;
            }
            let length = seen.header("content-length").map_or(0, |length| length.parse().unwrap());
            (&mut stream).take(length).read_to_string(&mut seen.body).await.ok()?;
            self.seen.lock().push(seen.clone());
            match reply(&seen) {
                Reply::Keep(bytes) => stream.write_all(&bytes).await.ok()?,
                Reply::Close(bytes) => return stream.write_all(&bytes).await.ok(),
                Reply::Listen(bytes) => {
                    let mut heard = Vec::new();
                    stream.write_all(&bytes).await.ok()?;
                    _ = stream.read_to_end(&mut heard).await;
                    self.heard.send_replace(Some(heard));
                    break;
                }
            }
        }
        None
    }

    fn site(&self) -> Site {
        Site::new(None, self.address.clone())
    }

    fn seen<T>(&self, part: impl Fn(&Seen) -> T) -> Vec<T> {
        self.seen.lock().iter().map(part).collect()
    }

    async fn heard(&self) -> Vec<u8> {
        let mut heard = self.heard.subscribe();
        Host::real(".").timeout(LIMIT, heard.wait_for(Option::is_some)).await.unwrap().unwrap().clone().unwrap()
    }
}

fn bot(sites: &[Site]) -> Bot {
    let host = Host::from(HostParts {
        platform: Box::new(simul_host::internals::Real::new(".")),
        actor: Actor::Bot(BotId(0)),
        recorder: None,
        random: Mutex::new(random_stream(0, "").into()),
        planted: Arc::default(),
        stop: Default::default(),
        sessions: Default::default(),
        sites: sites.into(),
    });
    let targets = sites.iter().map(|site| site.address.clone()).collect();
    Bot::new(host, BotId(0), 0, "".into(), targets, simul_host::internals::Group::new(0, 1, Default::default()))
}
