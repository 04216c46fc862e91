//! Collectives among the ranks of one host, through memory that they share.
//!
//! Operations advance in numbered *rounds*. In a round a rank posts its data in an *entry*, under a
//! stamp that states the round, the signature and the size. Entries form a tree: the last rank to arrive at an inner
//! entry combines its children, so no rank waits on the way up, and each polls only the few entries
//! at the top. With more ranks than cores, a round thus takes one turn on a core from each rank.
//!
//! Data too large for an entry passes through the *stage*, after a round that compares the sizes.

mod geometry;
mod operations;
mod rounds;
mod scan;
mod small;
mod staged;

use std::cell::{Cell, RefCell, RefMut};
use std::ptr::NonNull;

pub use geometry::Geometry;
pub use small::{Round, Small};

/// Memory that the ranks of one host share, of [`Geometry::bytes`], with flags in it.
///
/// A flag is the 8 aligned bytes at an offset below [`Geometry::flag_bytes`], and starts as 0.
///
/// # Safety
///
/// [`base`](Self::base) must stay valid for all those bytes, be aligned to 64, and be used by
/// nothing but one [`Node`] on each rank. `store` must release, `load` acquire,
/// and `add` do both.
pub unsafe trait Slots {
    /// The start of the memory.
    fn base(&self) -> NonNull<u8>;

    /// Reads a flag.
    fn load(&self, flag: usize) -> u64;

    /// Sets a flag.
    fn store(&self, flag: usize, value: u64);

    /// Adds to a flag, and returns its former value.
    fn add(&self, flag: usize, value: u64) -> u64;

    /// Waits until `look`, which loads flags, finds something.
    fn wait<T>(&self, look: impl FnMut() -> Option<T>) -> impl Future<Output = T>;

    /// Sets a flag, and returns its former value. Unless that is one atomic step, two ranks that
    /// both take themselves for the root may go unnoticed.
    fn swap(&self, flag: usize, value: u64) -> u64 {
        let former = self.load(flag);
        self.store(flag, value);
        former
    }

    /// Waits until `look` or `doubt` finds something. The second finds only mistakes, and need not
    /// be asked until the wait has lasted a while.
    fn wait_in_doubt<T>(
        &self,
        mut look: impl FnMut() -> Option<T>,
        mut doubt: impl FnMut() -> Option<T>,
    ) -> impl Future<Output = T> {
        self.wait(move || look().or_else(&mut doubt))
    }

    /// Copies between buffers of one length, in whatever way suits the machine.
    #[inline]
    fn copy(to: &mut [u8], from: &[u8]) {
        to.copy_from_slice(from);
    }

    /// Wakes those of `ranks` that sleep in [`wait`](Self::wait). Follows the stores they wait for.
    fn wake(&self, ranks: std::ops::Range<usize>);
}

/// The slots of ranks that have none.
pub enum NoSlots {}

// SAFETY: there is no value of this type.
unsafe impl Slots for NoSlots {
    fn base(&self) -> NonNull<u8> {
        match *self {}
    }

    fn load(&self, _: usize) -> u64 {
        match *self {}
    }

    fn store(&self, _: usize, _: u64) {}

    fn add(&self, _: usize, _: u64) -> u64 {
        match *self {}
    }

    async fn wait<T>(&self, _: impl FnMut() -> Option<T>) -> T {
        match *self {}
    }

    fn wake(&self, _: std::ops::Range<usize>) {}
}

/// One rank's share in the shared-memory collectives of a group on one host.
pub struct Node<S> {
    slots: S,
    geometry: Geometry,
    rank: usize,
    /// The last round begun, counted from 1.
    round: Cell<u64>,
    /// The last round that all ranks know all to have reached.
    reached: Cell<u64>,
    signature: Cell<u16>,
    partial_results: RefCell<Vec<u8>>,
}

impl<S: Slots> Node<S> {
    /// The node of the rank at position `rank` on its host.
    ///
    /// # Safety
    ///
    /// Every rank must give the same `geometry`, that of `slots`, and a `rank` of its own. They must
    /// run the same operations with the same roots in the same order, each to its end before the
    /// next. Their sizes may differ, and so may whatever their [signatures](Self::sign) tell apart.
    pub unsafe fn new(slots: S, geometry: Geometry, rank: usize) -> Self {
        assert!(rank < geometry.ranks());
        Self {
            slots,
            geometry,
            rank,
            round: Cell::new(0),
            reached: Cell::new(0),
            signature: Cell::new(0),
            partial_results: RefCell::default(),
        }
    }

    /// Says what the next operations are, in any code that tells apart their kinds, roots and the
    /// like. A rank that meets another signature gets [`Error::Signature`](crate::Error::Signature).
    #[inline(always)]
    pub fn sign(&self, signature: u16) {
        self.signature.set(signature);
    }

    /// The number of ranks on the host.
    pub fn ranks(&self) -> usize {
        self.geometry.ranks()
    }

    /// Room for at least that many bytes of partial results.
    #[inline]
    fn spare(&self, bytes: usize) -> RefMut<'_, Vec<u8>> {
        let mut spare = self.partial_results.borrow_mut();
        if spare.len() < bytes {
            spare.resize(bytes, 0);
        }
        spare
    }

    /// # Safety
    ///
    /// The bytes are within the geometry, and no rank writes them while the slice is in use.
    #[inline]
    unsafe fn read(&self, offset: usize, length: usize) -> &[u8] {
        debug_assert!(offset + length <= self.geometry.bytes());
        // SAFETY: as the caller and `Slots` promise.
        unsafe { std::slice::from_raw_parts(self.slots.base().as_ptr().add(offset), length) }
    }

    /// # Safety
    ///
    /// The bytes are within the geometry, and no other rank uses them while the slice is in use.
    #[inline]
    #[expect(
        clippy::mut_from_ref,
        reason = "the protocol, not a borrow, makes the access exclusive"
    )]
    unsafe fn write(&self, offset: usize, length: usize) -> &mut [u8] {
        debug_assert!(offset + length <= self.geometry.bytes());
        // SAFETY: as the caller and `Slots` promise.
        unsafe { std::slice::from_raw_parts_mut(self.slots.base().as_ptr().add(offset), length) }
    }
}

/// How far the node got with an operation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    Done,
    /// All ranks have the same size, which messages handle better.
    Agreed,
}
