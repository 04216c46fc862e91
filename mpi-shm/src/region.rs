//! A window on shared memory. Under loom, `models/region.rs` stands in for it.

use std::sync::Arc;
pub use std::sync::atomic::{AtomicU32, AtomicU64, fence};

use crate::os::Mapping;
pub use crate::os::{sleep_while, wake_all};

/// Bounds-checked access to mapped memory, which it keeps mapped. It starts on an 8-byte boundary.
#[derive(Clone)]
pub struct Region {
    base: *mut u8,
    len: usize,
    _mapping: Arc<Mapping>,
}

// SAFETY: the memory is reached through atomics, or through slices whose takers vouch for them.
unsafe impl Send for Region {}
// SAFETY: as above.
unsafe impl Sync for Region {}

impl Region {
    pub fn new(mapping: Mapping) -> Self {
        Self::shared(Arc::new(mapping))
    }

    pub fn shared(mapping: Arc<Mapping>) -> Self {
        Self { base: mapping.as_mut_ptr(), len: mapping.len(), _mapping: mapping }
    }

    pub fn part(&self, offset: usize, len: usize) -> Self {
        assert!(offset.is_multiple_of(8));
        Self { base: self.at(offset, len), len, _mapping: self._mapping.clone() }
    }

    #[inline(always)]
    fn at(&self, offset: usize, len: usize) -> *mut u8 {
        assert!(
            offset.checked_add(len).is_some_and(|end| end <= self.len),
            "outside the shared region"
        );
        self.base.wrapping_add(offset)
    }

    /// The word that holds the byte at `offset`.
    #[inline(always)]
    pub fn word(&self, offset: usize) -> &AtomicU64 {
        assert!(offset < self.len, "outside the shared region");
        // SAFETY: aligned, so within the page of a byte that is mapped for as long as `self` lives.
        unsafe { AtomicU64::from_ptr(self.base.add(offset & !7).cast()) }
    }

    /// Three words in a row.
    #[inline(always)]
    pub fn words(&self, offset: usize) -> &[AtomicU64; 3] {
        // SAFETY: in bounds, aligned, and mapped for as long as `self` lives.
        unsafe { &*self.at(offset & !7, 24).cast() }
    }

    /// The first four bytes, for a futex.
    #[inline(always)]
    pub fn futex(&self) -> &AtomicU32 {
        // SAFETY: a mapping is whole pages and the base is aligned, so these bytes are mapped.
        unsafe { AtomicU32::from_ptr(self.base.cast()) }
    }

    /// The four bytes after those.
    #[inline(always)]
    pub fn after_futex(&self) -> &AtomicU32 {
        // SAFETY: as above, since the base is aligned to 8.
        unsafe { AtomicU32::from_ptr(self.base.add(4).cast()) }
    }

    /// # Safety
    /// Nobody writes these bytes while the slice lives.
    #[inline(always)]
    pub unsafe fn bytes(&self, offset: usize, len: usize) -> &[u8] {
        // SAFETY: in bounds and mapped; the caller rules out writers.
        unsafe { std::slice::from_raw_parts(self.at(offset, len), len) }
    }

    /// # Safety
    /// Nobody else uses these bytes while the slice lives.
    #[inline(always)]
    #[allow(clippy::mut_from_ref)]
    pub unsafe fn bytes_mut(&self, offset: usize, len: usize) -> &mut [u8] {
        // SAFETY: in bounds and mapped; the caller rules out other users.
        unsafe { std::slice::from_raw_parts_mut(self.at(offset, len), len) }
    }

    /// Starts to bring lines into this core's cache.
    #[inline(always)]
    pub fn fetch_lines(&self, offset: usize, len: usize) {
        crate::copy::fetch_lines(self.base.wrapping_add(offset), len);
    }

    /// Starts to bring lines into this core's cache, ready to be written.
    #[inline(always)]
    pub fn claim_lines(&self, offset: usize, len: usize) {
        crate::copy::claim_lines(self.base.wrapping_add(offset), len);
    }
}
