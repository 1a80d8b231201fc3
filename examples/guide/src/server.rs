//! Whoever claims a chest first owns it for ever.
//!
//! A client sends `CLAIM chest player` or `WHO chest`, and is answered `OWNER chest player`, `FREE chest` or `ERROR`.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use simul_harness::{Host, Stream};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::sync::Mutex;

const IDLE: Duration = Duration::from_secs(30);
const LONGEST_LINE: u64 = 200;

/// Each owned chest is a file that holds its owner's name.
struct Chests {
    host: Host,
    cache: Mutex<HashMap<String, String>>,
}

impl Chests {
    async fn owner(&self, chest: &str) -> io::Result<Option<String>> {
        if let Some(owner) = self.cache.lock().await.get(chest) {
            return Ok(Some(owner.clone()));
        }
        match self.host.files().read(format!("chests/{chest}")).await {
            // A crash can leave a file that was made and not yet written.
            Ok(bytes) => Ok(String::from_utf8(bytes).ok().filter(|owner| !owner.is_empty())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    async fn claim(&self, chest: &str, player: &str) -> io::Result<String> {
        if let Some(owner) = self.owner(chest).await? {
            return Ok(owner);
        }
        self.host.files().write(format!("chests/{chest}"), player.to_owned()).await?;
        self.cache.lock().await.insert(chest.into(), player.into());
        Ok(player.into())
    }

    async fn answer(&self, line: &str) -> io::Result<String> {
        let words: Vec<_> = line.split_whitespace().collect();
        let is_plain = |word: &&str| word.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it));
        Ok(match words[..] {
            _ if !words.iter().all(is_plain) => "ERROR\n".into(),
            ["CLAIM", chest, player] => format!("OWNER {chest} {}\n", self.claim(chest, player).await?),
            ["WHO", chest] => match self.owner(chest).await? {
                Some(owner) => format!("OWNER {chest} {owner}\n"),
                None => format!("FREE {chest}\n"),
            },
            _ => "ERROR\n".into(),
        })
    }

    async fn converse(&self, stream: Stream) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        loop {
            let (mut line, mut limited) = (String::new(), (&mut stream).take(LONGEST_LINE));
            self.host.timeout(IDLE, limited.read_line(&mut line)).await??;
            if !line.ends_with('\n') {
                return Ok(());
            }
            let answer = self.answer(&line).await?;
            stream.write_all(answer.as_bytes()).await?;
        }
    }
}

pub async fn serve(host: Host, address: &str) -> io::Result<()> {
    host.files().create_folder("chests").await?;
    let chests = Arc::new(Chests { host: host.clone(), cache: Mutex::default() });
    let mut listener = host.listen(address).await?;
    host.log(format_args!("listening on {}", listener.local_address()?));
    loop {
        let (stream, _) = tokio::select! {
            accepted = listener.next() => accepted,
            () = host.stopping() => return Ok(()),
        };
        let chests = chests.clone();
        host.spawn(async move { chests.converse(stream).await });
    }
}
