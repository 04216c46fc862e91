//! An array that is a plain slice between epochs, and open to all members during them.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::{NonNull, slice_from_raw_parts_mut};

use super::{Target, Window};
use crate::run::fatal_if_panics;
use crate::{Comm, Element, Op, Result};

/// An array with a part in each member of a communicator. Each uses its own part as a slice, and
/// reaches the others' in [epochs](Self::epoch) that all take part in.
///
/// Dropping it is collective.
///
/// ```
/// use mpi_core::rma::FencedArray;
///
/// # mpi_core::run(|mpi| {
/// let (rank, size) = (mpi.world().rank(), mpi.world().size());
/// let mut array = FencedArray::new(mpi.world(), &[0.0; 4])?;
/// let edge = [f64::from(rank); 2];
/// array.epoch(|epoch| epoch.put((rank + 1) % size, 2, &edge))?;
/// assert_eq!(array[2], f64::from((rank + size - 1) % size));
/// # Ok(()) });
/// ```
pub struct FencedArray<T> {
    window: Window,
    elements: PhantomData<T>,
}

/// Starts accesses to a [`FencedArray`], which are complete when the epoch ends.
///
/// They have no order. Where a `put` meets another access to the same element, that element, or
/// what is got of it, is any mix of the values' bytes.
pub struct Epoch<'array, 'buffers, T> {
    window: &'array Window,
    /// Invariant, and for one thread.
    buffers: PhantomData<*mut &'buffers T>,
}

impl<T: Element> FencedArray<T> {
    /// An array whose part in this member starts as `own`. Collective.
    pub fn new(comm: &Comm, own: &[T]) -> Result<Self> {
        Ok(Self { window: Window::filled(comm, own)?, elements: PhantomData })
    }

    /// Runs `body` between two fences. Collective. If it panics, or a member dies, the job ends.
    pub fn epoch<'buffers, R>(
        &mut self,
        body: impl FnOnce(&Epoch<'_, 'buffers, T>) -> Result<R>,
    ) -> Result<R> {
        let window = &self.window;
        window.state.comm.require_whole()?;
        // A fence that fails here may have let others through, to write this member's part.
        window.fence(false).unwrap_or_else(|cause| window.state.runtime.fail(&cause));
        let epoch = Epoch { window, buffers: PhantomData };
        let outcome = fatal_if_panics("an epoch", || body(&epoch));
        // Without this fence, nothing says that the buffers and this member's part are free.
        window.fence(true).unwrap_or_else(|cause| window.state.runtime.fail(&cause));
        outcome
    }

    fn own(&self) -> *mut [T] {
        let part = self.window.own();
        let start = if part.size == 0 { NonNull::dangling().as_ptr() } else { part.base.cast() };
        slice_from_raw_parts_mut(start, part.size / part.unit)
    }
}

impl<T: Element> Deref for FencedArray<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: it is aligned and filled, and others reach it only in an epoch, which borrows `self`.
        unsafe { &*self.own() }
    }
}

impl<T: Element> DerefMut for FencedArray<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for reading.
        unsafe { &mut *self.own() }
    }
}

impl<'buffers, T: Element> Epoch<'_, 'buffers, T> {
    /// Stores `values` from `index` on in the part of `rank`.
    #[inline]
    pub fn put(&self, rank: u32, index: usize, values: &'buffers [T]) -> Result<()> {
        let target = Target::of::<T>(rank, index, values.len())?;
        // SAFETY: the buffer outlives the epoch, in which no reference to a part exists.
        unsafe { self.window.put(values.into(), target) }.map(drop)
    }

    /// Fills `values` from `index` on in the part of `rank`.
    #[inline]
    pub fn get(&self, rank: u32, index: usize, values: &'buffers mut [T]) -> Result<()> {
        let target = Target::of::<T>(rank, index, values.len())?;
        // SAFETY: as for a put; and any bytes make a valid `T`.
        unsafe { self.window.get(values.into(), target) }.map(drop)
    }

    /// Combines `values` with what is there by a predefined `op`, atomically for each number.
    #[inline]
    pub fn update(&self, rank: u32, index: usize, values: &[T], op: &Op) -> Result<()> {
        let target = Target::of::<T>(rank, index, values.len())?;
        // SAFETY: it has no result, and no reference to a part exists.
        unsafe { self.window.accumulate(values.into(), None, target, op) }.map(drop)
    }
}
