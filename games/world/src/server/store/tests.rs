//! Recovery from real files.
#![expect(clippy::disallowed_methods, reason = "the tests play the operator and the failing disk")]

use std::fs;
use std::path::PathBuf;

use simul_kit::Host;
use tempfile::TempDir;

use super::*;
use crate::history::Action;
use crate::rules::{Area, Colour, CrossBoard, Layout, Piece};
use crate::server::state::{State, Tally};
use crate::testing::{normal, square};

struct Folder(TempDir);

impl Folder {
    /// A world with three moves in `checkpoint-1`, and two moves and a bulk capture in `log-1`.
    async fn played() -> (Self, State) {
        let folder = Self(TempDir::new().unwrap());
        let (host, mut open) = (folder.host(), folder.recover().await.unwrap());
        for x in 0..5 {
            if x == 3 {
                open.log = Log::create(&host.files(), 1).await.unwrap();
                checkpoint::write(&host, &open.state, 1).await.unwrap();
            }
            let push = Action::Move(Colour::White, normal(&open.state.board, (x, 6), (x, 4)));
            commit(&mut open, push).await;
        }
        commit(&mut open, Action::Remove(square(9, 9), Some(Colour::Black))).await;
        (folder, open.state)
    }

    fn host(&self) -> Host {
        Host::real(self.0.path())
    }

    fn path(&self, name: Name) -> PathBuf {
        self.0.path().join(name.path())
    }

    async fn recover(&self) -> io::Result<Recovered> {
        recover(&self.host()).await
    }

    async fn refusal(&self) -> String {
        self.recover().await.err().expect("recovery should fail").to_string()
    }

    fn edit(&self, name: Name, edit: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
        let mut bytes = fs::read(self.path(name)).unwrap();
        edit(&mut bytes);
        fs::write(self.path(name), &bytes).unwrap();
        bytes
    }
}

async fn commit(open: &mut Recovered, action: Action) {
    open.log.write(open.state.tally.seq + 1, &[action]).await.unwrap();
    open.log.keep(&[action]);
    let change = open.state.draft(CrossBoard::Relaxed).attempt(action).unwrap();
    open.state.apply(&change);
}

fn picture(state: &State) -> (Tally, Layout) {
    (state.tally, state.board.freeze(Area::around(square(0, 0), 47)).layout())
}

#[tokio::test]
async fn a_checkpoint_and_its_log_give_the_world_back() {
    let (folder, state) = Folder::played().await;
    let open = folder.recover().await.unwrap();
    assert_eq!(picture(&open.state), picture(&state));
    assert_eq!((open.saved, open.state.tally.seq, open.state.tally.pieces), (4, 7, [16_000_000, 15_999_984]));

    checkpoint::write(&folder.host(), &state, 2).await.unwrap();
    let saved = checkpoint::read(&folder.host().files().open(Name::Checkpoint(2).path()).await.unwrap()).await.unwrap();
    assert_eq!(picture(&saved), picture(&state));
}

#[tokio::test]
async fn a_checkpoint_of_many_boards_is_read_back_in_pieces() {
    let (folder, mut state) = Folder::played().await;
    (0..5000).for_each(|n| state.board.set(square(n % 100 * 80, 100 + n / 100 * 8), Piece::starting_on(square(n, 0))));
    checkpoint::write(&folder.host(), &state, 2).await.unwrap();
    let saved = checkpoint::read(&folder.host().files().open(Name::Checkpoint(2).path()).await.unwrap()).await.unwrap();
    assert!(saved.board.touched().eq(state.board.touched()));
}

#[tokio::test]
async fn a_torn_tail_is_dropped_and_play_goes_on_after_it() {
    let (folder, _) = Folder::played().await;
    folder.edit(Name::Log(1), |bytes| bytes.truncate(bytes.len() - 5));
    fs::write(folder.path(Name::Unfinished), "half a checkpoint").unwrap();
    let mut open = folder.recover().await.unwrap();
    assert_eq!(open.state.tally.seq, 6);
    assert!(!folder.path(Name::Unfinished).exists());
    commit(&mut open, Action::Adopt(square(0, 0), None)).await;
    let expected = picture(&open.state);
    drop(open);
    assert_eq!(picture(&folder.recover().await.unwrap().state), expected);
}

#[tokio::test]
async fn damage_is_named_and_left_untouched() {
    for (name, offset) in [(Name::Log(1), 3), (Name::Log(1), 40), (Name::Checkpoint(1), 17), (Name::Checkpoint(1), 300)]
    {
        let (folder, _) = Folder::played().await;
        let damaged = folder.edit(name, |bytes| bytes[offset] ^= 1);
        let refusal = folder.refusal().await;
        assert!(refusal.starts_with(&format!("{}: damaged", name.path())), "{refusal}");
        assert_eq!(fs::read(folder.path(name)).unwrap(), damaged);
    }
}

#[tokio::test]
async fn a_missing_or_shortened_file_is_damage() {
    let (folder, _) = Folder::played().await;
    folder.edit(Name::Checkpoint(1), |bytes| bytes.truncate(100));
    assert!(folder.refusal().await.contains("its length"));

    // With no checkpoint the older log is needed, and all of it.
    fs::remove_file(folder.path(Name::Checkpoint(1))).unwrap();
    assert_eq!(folder.recover().await.unwrap().state.tally.seq, 7);
    folder.edit(Name::Log(0), |bytes| bytes.truncate(bytes.len() - 32));
    assert!(folder.refusal().await.contains("entry 5 follows entry 3"));
    fs::remove_file(folder.path(Name::Log(0))).unwrap();
    assert_eq!(folder.refusal().await, "world/log-00000000: damaged: it is missing");

    let (folder, _) = Folder::played().await;
    fs::remove_file(folder.path(Name::Log(1))).unwrap();
    assert_eq!(folder.refusal().await, "world/log-00000001: damaged: it is missing");
}

#[tokio::test]
async fn a_newer_format_is_refused() {
    for name in [Name::Log(1), Name::Checkpoint(1)] {
        let (folder, _) = Folder::played().await;
        folder.edit(name, |bytes| {
            bytes[8] = 2;
            let crc = crc32fast::hash(&bytes[..12]);
            bytes[12..16].copy_from_slice(&crc.to_le_bytes());
        });
        assert!(folder.refusal().await.ends_with("it has format version 2, and this server reads version 1"));
    }
}

#[tokio::test]
async fn a_backup_is_restored_only_into_an_empty_folder() {
    let (folder, _) = Folder::played().await;
    fs::copy(folder.path(Name::Checkpoint(1)), folder.path(Name::Restore)).unwrap();
    assert!(folder.refusal().await.contains("already holds a world"));
    for name in [Name::Log(0), Name::Log(1), Name::Checkpoint(1)] {
        fs::remove_file(folder.path(name)).unwrap();
    }
    for _ in 0..2 {
        assert_eq!(folder.recover().await.unwrap().state.tally.seq, 4);
    }
}

#[tokio::test]
async fn pruning_keeps_the_newest_backups() {
    let (folder, state) = Folder::played().await;
    let host = folder.host();
    for number in 2..=4 {
        Log::create(&host.files(), number).await.unwrap();
        checkpoint::write(&host, &state, number).await.unwrap();
    }
    prune(&host.files(), 4, 2).await.unwrap();
    let listing = Listing::read(&host.files()).await.unwrap();
    assert_eq!((listing.logs, listing.checkpoints), (vec![4], vec![2, 3, 4]));
}

#[tokio::test]
async fn a_second_server_is_kept_out() {
    let (folder, _) = Folder::played().await;
    let _first = folder.recover().await.unwrap();
    assert_eq!(folder.refusal().await, "another server is using this data folder");
}
