//! An array whose parts are guarded by reader-writer locks.

use std::cell::Cell;
use std::marker::PhantomData;

use super::{LockKind, Target, Window};
use crate::{Comm, Element, Result};

/// An array with a part in each member of a communicator. Any member can lock any part, while its
/// owner does something else.
///
/// A process holds one lock on a part at a time, so threads cannot share it. Dropping it is
/// collective.
///
/// ```
/// use mpi_core::rma::LockedArray;
///
/// # mpi_core::run(|mpi| {
/// let array = LockedArray::new(mpi.world(), &[1u64])?;
/// let mut value = [0];
/// array.exclusive(0, |part| {
///     part.read(0, &mut value)?;
///     part.write(0, &[2 * value[0]])
/// })?;
/// mpi.world().barrier()?;
/// array.shared(0, |part| part.read(0, &mut value))?;
/// assert_eq!(value, [1 << mpi.world().size()]);
/// # Ok(()) });
/// ```
pub struct LockedArray<T> {
    window: Window,
    elements: PhantomData<Cell<T>>,
}

/// One member's part of a [`LockedArray`], while it is locked.
pub struct LockedPart<'array, T> {
    array: &'array LockedArray<T>,
    rank: u32,
}

impl<T: Element> LockedArray<T> {
    /// An array whose part in this member starts as `own`. Collective.
    pub fn new(comm: &Comm, own: &[T]) -> Result<Self> {
        Ok(Self { window: Window::filled(comm, own)?, elements: PhantomData })
    }

    /// Runs `body` while nobody writes the part of `rank`.
    pub fn shared<R>(
        &self,
        rank: u32,
        body: impl FnOnce(&LockedPart<'_, T>) -> Result<R>,
    ) -> Result<R> {
        self.locked(rank, LockKind::Shared, |part| body(part))
    }

    /// Runs `body` while nobody else reads or writes the part of `rank`.
    pub fn exclusive<R>(
        &self,
        rank: u32,
        body: impl FnOnce(&mut LockedPart<'_, T>) -> Result<R>,
    ) -> Result<R> {
        self.locked(rank, LockKind::Exclusive, body)
    }

    fn locked<R>(
        &self,
        rank: u32,
        kind: LockKind,
        body: impl FnOnce(&mut LockedPart<'_, T>) -> Result<R>,
    ) -> Result<R> {
        self.window.lock(rank.into(), Some(kind))?;
        // Only a flush makes sure of a lock on another host.
        let outcome = self
            .window
            .flush(rank.into())
            .and_then(|()| body(&mut LockedPart { array: self, rank }));
        let unlocked = self.window.unlock(rank.into());
        outcome.and_then(|value| unlocked.map(|()| value))
    }
}

impl<T: Element> LockedPart<'_, T> {
    /// Fills `values` from `index` on.
    pub fn read(&self, index: usize, values: &mut [T]) -> Result<()> {
        let (window, target) =
            (&self.array.window, Target::of::<T>(self.rank, index, values.len())?);
        // SAFETY: the lock keeps writers out, and this is complete before the borrow ends.
        window.finish(self.rank, unsafe { window.get(values.into(), target) })
    }

    /// Stores `values` from `index` on.
    pub fn write(&mut self, index: usize, values: &[T]) -> Result<()> {
        let (window, target) =
            (&self.array.window, Target::of::<T>(self.rank, index, values.len())?);
        // SAFETY: the lock keeps others out, and this is complete before the borrow ends.
        let issued = unsafe { window.put(values.into(), target) };
        // At the target too, so that a later read sees it.
        issued.and(window.flush(self.rank.into()))
    }
}
