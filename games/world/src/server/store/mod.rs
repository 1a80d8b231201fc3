//! The world's files. `checkpoint-N` is the state at which `log-N` begins, and a fresh world begins `log-0`.

pub mod checkpoint;
mod log;
mod recovery;
#[cfg(test)]
mod tests;

use std::fmt::Display;
use std::io;

use bytes::{Buf, BufMut};
use simul_kit::Files;

pub use self::log::{GROUP_MAX, Log};
pub use self::recovery::{Recovered, recover};

/// Inside the host's data folder.
pub const FOLDER: &str = "world";
const VERSION: u32 = 1;
const HEADER_BYTES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    Log(u64),
    Checkpoint(u64),
    /// A checkpoint that is being written.
    Unfinished,
    /// A checkpoint that an operator has put in an empty folder, to start from.
    Restore,
    Lock,
    Bans,
}

impl Name {
    fn file_name(self) -> String {
        match self {
            Self::Log(number) => format!("log-{number:08}"),
            Self::Checkpoint(number) => format!("checkpoint-{number:08}"),
            Self::Unfinished => "checkpoint.tmp".into(),
            Self::Restore => "restore".into(),
            Self::Lock => "lock".into(),
            Self::Bans => "banned.json".into(),
        }
    }

    pub fn path(self) -> String {
        format!("{FOLDER}/{}", self.file_name())
    }
}

/// The world's files that are in its folder. Numbers are in rising order.
#[derive(Debug)]
struct Listing {
    logs: Vec<u64>,
    checkpoints: Vec<u64>,
    unfinished: bool,
    restore: bool,
}

impl Listing {
    async fn read(files: &Files) -> io::Result<Self> {
        let names = files.list(FOLDER).await?;
        let numbered = |name: fn(u64) -> Name| {
            let number =
                |found: &String| found.rsplit('-').next()?.parse().ok().filter(|n| name(*n).file_name() == *found);
            let mut numbers: Vec<u64> = names.iter().filter_map(number).collect();
            numbers.sort_unstable();
            numbers
        };
        Ok(Self {
            logs: numbered(Name::Log),
            checkpoints: numbered(Name::Checkpoint),
            unfinished: names.contains(&Name::Unfinished.file_name()),
            restore: names.contains(&Name::Restore.file_name()),
        })
    }
}

/// Removes what the durable checkpoint `newest` has made needless, but for some older checkpoints.
pub async fn prune(files: &Files, newest: u64, backups: usize) -> io::Result<()> {
    let listing = Listing::read(files).await?;
    let logs = listing.logs.into_iter().filter(|number| *number < newest).map(Name::Log);
    let older = listing.checkpoints.into_iter().rev().filter(|number| *number < newest);
    for name in logs.chain(older.skip(backups).map(Name::Checkpoint)) {
        files.remove(name.path()).await?;
    }
    Ok(())
}

/// How both kinds of file begin: the magic, the format's version, and a checksum of the two.
fn header(magic: &[u8; 8]) -> Vec<u8> {
    let mut bytes = magic.to_vec();
    bytes.put_u32_le(VERSION);
    bytes.put_u32_le(crc32fast::hash(&bytes));
    bytes
}

fn read_header(bytes: &[u8], magic: &[u8; 8]) -> io::Result<()> {
    let header = bytes.get(..HEADER_BYTES).filter(|header| header.starts_with(magic));
    let header = header.filter(|header| header[12..] == crc32fast::hash(&header[..12]).to_le_bytes());
    match (&header.ok_or_else(|| damage("its header is wrong"))?[8..]).get_u32_le() {
        VERSION => Ok(()),
        other => Err(io::Error::new(
            io::ErrorKind::Unsupported,
            format!("it has format version {other}, and this server reads version {VERSION}"),
        )),
    }
}

fn damage(what: impl Display) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("damaged: {what}"))
}
