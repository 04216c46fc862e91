//! Windows of one element type, and the array whose accesses are all atomic.

use std::marker::PhantomData;

use super::{Issued, Target, Window};
use crate::{Comm, Datatype, Element, Error, ErrorClass, Info, Op, Result, SendBuffer};

/// An array with a part in each member of a communicator, which any member can use at any time.
///
/// Every access is atomic for each number, and one member's accesses to a number keep their order.
/// The numbers in `T` all have one type. Dropping it is collective.
///
/// ```
/// use mpi_core::rma::AtomicArray;
/// use mpi_core::{Op, ThreadLevel};
///
/// let mpi = mpi_core::init(ThreadLevel::Single)?;
/// let counters = AtomicArray::new(mpi.world(), &[0u64; 2])?;
/// let ticket = counters.fetch_and_update(0, 1, 5, &Op::SUM)?;
/// counters.barrier()?;
///
/// let mut totals = [0; 2];
/// counters.read(0, 0, &mut totals)?;
/// assert_eq!(totals, [0, 5 * u64::from(mpi.world().size())]);
/// assert!(ticket < totals[1]);
/// assert_eq!(counters.compare_and_swap(0, 0, 7, 9)?, 0);
/// assert!(counters.write(0, 1, &[1, 2]).is_err());
/// # mpi_core::Result::Ok(())
/// ```
pub struct AtomicArray<T> {
    window: Window,
    elements: PhantomData<T>,
}

impl Window {
    /// A window of elements, whose part in this member starts as `own`. Collective.
    pub(super) fn filled<T: Element>(comm: &Comm, own: &[T]) -> Result<Self> {
        let mut info = Info::new();
        info.set("mpi_minimum_memory_alignment", &align_of::<T>().to_string())?;
        let window = Self::allocate(comm, size_of_val(own), size_of::<T>(), &info)?;
        // SAFETY: the part is new and that long, and nobody uses it before the barrier.
        unsafe { window.own().base.copy_from(own.as_ptr().cast(), size_of_val(own)) };
        window.state.comm.barrier().map(|()| window)
    }

    /// Waits until the buffers of an operation on `rank` are free, even if it failed half-way.
    pub(super) fn finish(&self, rank: u32, issued: Result<Issued>) -> Result<()> {
        let flushed = self.flush_local(rank.into());
        issued.and(flushed)
    }
}

impl Target<'_> {
    /// `count` elements from `index` on, in a window that was [filled](Window::filled) with `T`.
    #[inline]
    pub(super) fn of<T: Element>(rank: u32, index: usize, count: usize) -> Result<Self> {
        let displacement = isize::try_from(index)
            .map_err(|_| Error::new(ErrorClass::RmaRange, "the index is outside any array"))?;
        Ok(Self { rank: rank.into(), displacement, count, datatype: Datatype::of::<T>() })
    }
}

impl<T: Element> AtomicArray<T> {
    /// An array whose part in this member starts as `own`. Collective.
    pub fn new(comm: &Comm, own: &[T]) -> Result<Self> {
        let window = Window::filled(comm, own)?;
        window.lock_all(true).map(|()| Self { window, elements: PhantomData })
    }

    fn fetch(
        &self,
        rank: u32,
        index: usize,
        operand: SendBuffer<'_>,
        old: &mut [T],
        op: &Op,
    ) -> Result<()> {
        let target = Target::of::<T>(rank, index, old.len())?;
        // SAFETY: accumulates never conflict, and this one is complete before the borrows end.
        self.window
            .finish(rank, unsafe { self.window.accumulate(operand, Some(old.into()), target, op) })
    }

    /// Fills `values` from `index` on in the part of `rank`.
    pub fn read(&self, rank: u32, index: usize, values: &mut [T]) -> Result<()> {
        self.fetch(rank, index, <&[T]>::default().into(), values, &Op::NO_OP)
    }

    /// Stores `values`. Other members are certain to see them after a [`flush`](Self::flush).
    pub fn write(&self, rank: u32, index: usize, values: &[T]) -> Result<()> {
        self.update(rank, index, values, &Op::REPLACE)
    }

    /// Like [`write`](Self::write), but combines `values` with what is there by a predefined `op`.
    pub fn update(&self, rank: u32, index: usize, values: &[T], op: &Op) -> Result<()> {
        let target = Target::of::<T>(rank, index, values.len())?;
        // SAFETY: accumulates never conflict, and this one has no result.
        unsafe { self.window.accumulate(values.into(), None, target, op) }.map(drop)
    }

    /// Updates one element, and returns its old value.
    pub fn fetch_and_update(&self, rank: u32, index: usize, value: T, op: &Op) -> Result<T> {
        let mut old = [value];
        self.fetch(rank, index, (&[value]).into(), &mut old, op).map(|()| old[0])
    }

    /// Replaces an integer with `new` if it equals `expected`, and returns its old value.
    pub fn compare_and_swap(&self, rank: u32, index: usize, expected: T, new: T) -> Result<T> {
        let (target, mut old) = (Target::of::<T>(rank, index, 1)?, [new]);
        let [new, expected] = [&new, &expected].map(SendBuffer::from);
        // SAFETY: accumulates never conflict, and this one is complete before the borrows end.
        let issued =
            unsafe { self.window.compare_and_swap(new, expected, (&mut old).into(), target) };
        self.window.finish(rank, issued).map(|()| old[0])
    }

    /// Waits until this member's writes and updates have taken effect.
    pub fn flush(&self) -> Result<()> {
        self.window.flush_all()
    }

    /// Waits until every member's have. Collective.
    pub fn barrier(&self) -> Result<()> {
        self.flush().and(self.window.state.comm.barrier())
    }
}
