//! The bytes of a file that lives in memory. Its cached and stored copies share every page on which they agree, so a
//! file is held once and a sync copies nothing.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ops::Range;
use std::sync::Arc;

use simul_host::Random;

use crate::unsynced::{Copies, HOLE, PAGE_BYTES, Page, Unsynced, spans};

/// Boxed, as an allocator rounds a page with an `Arc`'s counts up by a quarter.
type SharedPage = Arc<Box<Page>>;

/// One version of a file. A missing page is a hole.
#[derive(Clone, Default)]
struct Version {
    pages: BTreeMap<u64, SharedPage>,
}

impl Version {
    fn page(&self, number: u64) -> &Page {
        self.pages.get(&number).map_or(&HOLE, |page| page)
    }

    fn page_mut(&mut self, number: u64) -> &mut Page {
        Arc::make_mut(self.pages.entry(number).or_insert_with(|| Arc::new(Box::new(HOLE)))).as_mut()
    }

    fn share_page(&mut self, number: u64, from: &Version) {
        match from.pages.get(&number) {
            Some(page) => self.pages.insert(number, page.clone()),
            None => self.pages.remove(&number),
        };
    }

    fn truncate(&mut self, size: u64) {
        self.pages.split_off(&size.div_ceil(PAGE_BYTES));
        if let Some(last) = self.pages.get_mut(&(size / PAGE_BYTES)) {
            Arc::make_mut(last)[(size % PAGE_BYTES) as usize..].fill(0);
        }
    }
}

#[derive(Default)]
struct InMemory {
    cached: Version,
    stored: Version,
}

impl Copies for InMemory {
    type Older = SharedPage;
    type Error = Infallible;

    fn keep_cached_page(&mut self, number: u64) -> Result<SharedPage, Infallible> {
        Ok(self.cached.pages.get(&number).expect("a dirty page has been written").clone())
    }

    fn store_page(&mut self, number: u64) {
        self.stored.share_page(number, &self.cached);
    }

    fn store_spans(
        &mut self,
        number: u64,
        older: Option<&SharedPage>,
        spans: impl Iterator<Item = Range<usize>>,
    ) -> Result<(), Infallible> {
        let source = older.map_or(self.cached.page(number), |older| older);
        for span in spans {
            self.stored.page_mut(number)[span.clone()].copy_from_slice(&source[span]);
        }
        Ok(())
    }

    fn truncate_stored(&mut self, size: u64) -> Result<(), Infallible> {
        self.stored.truncate(size);
        Ok(())
    }

    fn load_page(&mut self, number: u64) -> Result<(), Infallible> {
        self.cached.share_page(number, &self.stored);
        Ok(())
    }

    fn load_all(&mut self, _size: u64) -> Result<(), Infallible> {
        self.cached = self.stored.clone();
        Ok(())
    }

    fn differ(&self, number: u64) -> Result<bool, Infallible> {
        Ok(self.stored.page(number) != self.cached.page(number))
    }
}

/// The bytes of one file.
pub struct Contents {
    copies: InMemory,
    unsynced: Unsynced<SharedPage>,
}

impl Default for Contents {
    fn default() -> Contents {
        Contents { copies: InMemory::default(), unsynced: Unsynced::new(0, usize::MAX) }
    }
}

impl Contents {
    pub fn size(&self) -> u64 {
        self.unsynced.size()
    }

    /// Fills `buffer` as far as the file goes, and says how far that is.
    pub fn read(&self, buffer: &mut [u8], offset: u64) -> usize {
        let length = self.size().saturating_sub(offset).min(buffer.len() as u64) as usize;
        let mut filled = 0;
        for (number, span) in spans(offset, length) {
            let part = &self.copies.cached.page(number)[span];
            buffer[filled..][..part.len()].copy_from_slice(part);
            filled += part.len();
        }
        length
    }

    /// How many of `length` bytes from `offset` come before the first that needs a new block.
    pub fn allocated(&self, offset: u64, length: usize) -> usize {
        let present = spans(offset, length).take_while(|(number, _)| self.copies.cached.pages.contains_key(number));
        present.map(|(_, span)| span.len()).sum()
    }

    pub fn write(&mut self, mut bytes: &[u8], offset: u64, random: &mut Random) {
        if bytes.is_empty() {
            return;
        }
        let end = offset + bytes.len() as u64;
        let Ok(()) = self.unsynced.before_write(&mut self.copies, offset, bytes.len(), random);
        for (number, span) in spans(offset, bytes.len()) {
            let (part, rest) = bytes.split_at(span.len());
            self.copies.cached.page_mut(number)[span].copy_from_slice(part);
            bytes = rest;
        }
        if end > self.size() {
            self.set_size(end);
        }
    }

    pub fn set_size(&mut self, size: u64) {
        if size < self.size() {
            self.copies.cached.truncate(size);
        }
        self.unsynced.set_size(size);
    }

    pub fn sync(&mut self) {
        let Ok(()) = self.unsynced.sync(&mut self.copies);
    }

    pub fn fail_sync(&mut self, random: &mut Random) {
        let Ok(()) = self.unsynced.fail_sync(&mut self.copies, random);
    }

    pub fn end_process(&mut self, random: &mut Random) {
        let Ok(()) = self.unsynced.end_process(&mut self.copies, random);
    }

    /// Says how many parts were lost or torn.
    pub fn cut_power(&mut self, random: &mut Random) -> u64 {
        let Ok(lost) = self.unsynced.cut_power(&mut self.copies, random);
        lost
    }
}
