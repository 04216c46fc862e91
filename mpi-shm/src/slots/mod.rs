//! Memory that a set of members shares for collective operations, and that its maker takes back
//! once the last of them has left.

#[cfg(not(loom))]
mod pool;

use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

#[cfg(not(loom))]
pub use pool::SlotPool;

use crate::region::Region;

/// One member's use of some slots: bytes, of which any aligned 8 can serve as a flag.
///
/// Whatever a member wrote before it set a flag is visible to those who then read that value.
pub struct Slots {
    /// Its first word counts the members that have not left.
    members: Region,
    memory: Region,
}

impl Slots {
    pub(crate) fn new(members: Region, memory: Region) -> Self {
        Self { members, memory }
    }

    /// The first byte, at a multiple of 4,096.
    #[cfg(not(loom))]
    #[inline(always)]
    pub fn as_ptr(&self) -> *mut u8 {
        self.memory.word(0).as_ptr().cast()
    }

    /// Reads a flag.
    #[inline(always)]
    pub fn load(&self, flag: usize) -> u64 {
        self.memory.word(flag).load(Acquire)
    }

    /// Sets a flag.
    #[inline(always)]
    pub fn store(&self, flag: usize, value: u64) {
        self.memory.word(flag).store(value, Release);
    }

    /// Adds to a flag and returns its former value. It counts as reading every earlier addition.
    #[inline(always)]
    pub fn add(&self, flag: usize, value: u64) -> u64 {
        self.memory.word(flag).fetch_add(value, AcqRel)
    }

    /// Sets a flag and returns its former value.
    #[inline(always)]
    pub fn swap(&self, flag: usize, value: u64) -> u64 {
        self.memory.word(flag).swap(value, AcqRel)
    }
}

impl Drop for Slots {
    fn drop(&mut self) {
        self.members.word(0).fetch_sub(1, Release);
    }
}

/// Whether every member has left some slots, and so is done with their bytes.
pub(crate) fn is_deserted(members: &Region) -> bool {
    members.word(0).load(Acquire) == 0
}
