//! The blocks of `MPI_Alloc_mem`, whose handles are their addresses.

use std::collections::BTreeMap;

use mpi_core::{Block, Result};

/// How many of the latest blocks are at hand.
const RECENT: usize = 8;

/// Programs allocate a buffer for each transfer and free it again. So the latest light blocks are
/// found without a search, and are kept when they are freed, for the next call that they suit.
pub struct Blocks {
    /// Each with whether the program holds it.
    recent: [Option<(Block, bool)>; RECENT],
    oldest: usize,
    /// The others that it holds.
    by_address: BTreeMap<usize, Block>,
}

impl Blocks {
    /// A set with no blocks.
    pub const fn empty() -> Self {
        Self { recent: [const { None }; RECENT], oldest: 0, by_address: BTreeMap::new() }
    }

    /// The address of `len` bytes at a multiple of `align`, which come from `allocate` if need be.
    #[inline]
    pub fn lend(
        &mut self,
        len: usize,
        align: usize,
        allocate: impl FnOnce() -> Result<Block>,
    ) -> Result<*mut u8> {
        for (block, is_held) in self.recent.iter_mut().flatten() {
            if !*is_held && block.suits(len, align) {
                *is_held = true;
                return Ok(block.as_ptr());
            }
        }
        allocate().map(|block| self.add(block))
    }

    fn add(&mut self, block: Block) -> *mut u8 {
        let start = block.as_ptr();
        let mut displaced = Some((block, true));
        if displaced.as_ref().is_some_and(|(block, _)| block.is_light()) {
            std::mem::swap(&mut self.recent[self.oldest], &mut displaced);
            self.oldest = (self.oldest + 1) % RECENT;
        }
        if let Some((block, true)) = displaced {
            self.by_address.insert(block.as_ptr().addr(), block);
        }
        start
    }

    /// Returns whether the program held a block at `address`.
    #[inline]
    pub fn take_back(&mut self, address: usize) -> bool {
        match self.recent.iter_mut().flatten().find(|(block, _)| block.as_ptr().addr() == address) {
            Some((_, is_held)) => std::mem::take(is_held),
            None => self.by_address.remove(&address).is_some(),
        }
    }
}
