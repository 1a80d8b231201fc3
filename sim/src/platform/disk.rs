//! Files on turmoil's disk, which loses and tears unsynced writes in a power cut. Errors and a full disk are added
//! here, because turmoil fixes their rates for a whole run.

use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rand::Rng;
use simul_kit::harness::{Disk, DiskFile};
use turmoil::fs::shim::std::fs;

use super::Simulated;

fn rooted(path: &Path) -> PathBuf {
    Path::new("/").join(path)
}

impl Simulated {
    /// An I/O error, as often as the faults in force say.
    fn chance_an_error(&self) -> io::Result<()> {
        let machine = &mut self.shared.lock().machines[self.machine];
        let rate = machine.condition().disk_error_rate;
        if rate > 0.0 && machine.random.random_bool(rate) {
            Err(io::Error::from_raw_os_error(libc::EIO))
        } else {
            Ok(())
        }
    }

    fn need_room(&self, grows: bool) -> io::Result<()> {
        let full = self.shared.lock().machines[self.machine].condition().disk_full;
        if full && grows { Err(io::Error::from_raw_os_error(libc::ENOSPC)) } else { Ok(()) }
    }
}

impl Disk for Simulated {
    fn open(&self, path: &Path, create: bool) -> io::Result<Arc<dyn DiskFile>> {
        let file = fs::OpenOptions::new().read(true).write(true).create(create).open(rooted(path))?;
        Ok(Arc::new(File { platform: self.clone(), file }))
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        fs::create_dir_all(rooted(path))
    }

    fn sync_folder(&self, path: &Path) -> io::Result<()> {
        self.chance_an_error()?;
        fs::sync_dir(rooted(path))
    }

    fn list(&self, path: &Path) -> io::Result<Vec<String>> {
        fs::read_dir(rooted(path))?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(rooted(from), rooted(to))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(rooted(path))
    }
}

struct File {
    platform: Simulated,
    file: fs::File,
}

impl DiskFile for File {
    fn size(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.file.read_exact_at(buffer, offset)
    }

    fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let grows = offset + bytes.len() as u64 > self.size()?;
        let outcome = self.platform.need_room(grows).and_then(|()| self.platform.chance_an_error());
        let written = match outcome {
            Ok(()) => bytes.len(),
            // The last block had a little room, or the error struck part of the way through.
            Err(_) => {
                self.platform.shared.lock().machines[self.platform.machine].random.random_range(0..bytes.len().max(1))
            }
        };
        self.file.write_all_at(&bytes[..written], offset)?;
        outcome
    }

    fn set_size(&self, size: u64) -> io::Result<()> {
        self.platform.need_room(size > self.size()?)?;
        self.platform.chance_an_error()?;
        self.file.set_len(size)
    }

    fn sync(&self) -> io::Result<()> {
        self.platform.chance_an_error()?;
        self.file.sync_all()
    }

    /// A simulated machine runs one process.
    fn lock(&self) -> io::Result<()> {
        Ok(())
    }
}
