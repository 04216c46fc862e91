//! Shared memory as loom sees it: every word is a loom atomic, and bytes are checked for races.

use std::cell::UnsafeCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub use loom::sync::atomic::{AtomicU32, AtomicU64, fence};

struct Memory {
    words: Vec<AtomicU64>,
    futex: AtomicU32,
    mail: AtomicU32,
    bytes: Vec<UnsafeCell<u8>>,
    /// One for each word.
    accesses: Vec<loom::cell::UnsafeCell<()>>,
}

#[derive(Clone)]
pub struct Region(Arc<Memory>);

// SAFETY: loom runs one thread at a time.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

impl Region {
    pub fn zeroed(len: usize) -> Self {
        Self(Arc::new(Memory {
            words: (0..len / 8).map(|_| AtomicU64::new(0)).collect(),
            futex: AtomicU32::new(0),
            mail: AtomicU32::new(0),
            bytes: (0..len).map(|_| UnsafeCell::new(0)).collect(),
            accesses: (0..len / 8).map(|_| loom::cell::UnsafeCell::new(())).collect(),
        }))
    }

    pub fn new(mapping: crate::os::Mapping) -> Self {
        // Loom's cost grows with the words, and a model uses only the first of a real mapping.
        Self::zeroed(mapping.len().min(512))
    }

    pub fn part(&self, _offset: usize, _len: usize) -> Self {
        unreachable!("a model has one structure in each region")
    }

    pub fn word(&self, offset: usize) -> &AtomicU64 {
        &self.0.words[offset / 8]
    }

    pub fn words(&self, offset: usize) -> &[AtomicU64; 3] {
        self.0.words[offset / 8..].first_chunk().unwrap()
    }

    pub fn futex(&self) -> &AtomicU32 {
        &self.0.futex
    }

    pub fn after_futex(&self) -> &AtomicU32 {
        &self.0.mail
    }

    pub unsafe fn bytes(&self, offset: usize, len: usize) -> &[u8] {
        self.0.accesses[offset / 8..(offset + len).div_ceil(8)]
            .iter()
            .for_each(|word| word.with(drop));
        // SAFETY: in bounds, and loom has just ruled out a race.
        unsafe { std::slice::from_raw_parts(self.0.bytes[offset..].as_ptr().cast(), len) }
    }

    #[allow(clippy::mut_from_ref)]
    pub unsafe fn bytes_mut(&self, offset: usize, len: usize) -> &mut [u8] {
        for word in offset / 8..(offset + len).div_ceil(8) {
            self.0.accesses[word].with_mut(drop);
            // Bytes are also words, and whoever takes these for a frame must be found out.
            self.0.words[word].store(u64::MAX, Relaxed);
        }
        // SAFETY: as above.
        unsafe {
            std::slice::from_raw_parts_mut(
                UnsafeCell::raw_get(self.0.bytes[offset..].as_ptr()),
                len,
            )
        }
    }

    pub fn fetch_lines(&self, _offset: usize, _len: usize) {}

    pub fn claim_lines(&self, _offset: usize, _len: usize) {}
}

/// Never sleeps: returns false where a real futex would have.
pub fn sleep_while(word: &AtomicU32, _: &AtomicU64, value: u32, _limit: Duration) -> bool {
    word.fetch_add(0, Relaxed) != value
}

pub fn wake_all(_word: &AtomicU32, _: &AtomicU64) {}
