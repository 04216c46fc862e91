//! Partitioned sends and receives. A round is a closure, to which the partitions are lent.

use std::ops::{Deref, DerefMut};

use super::Lent;
use crate::runtime::Runtime;
use crate::{Comm, Destination, Element, Error, ErrorClass, Request, Result, Source, Tag};

/// A message of equal parts, each of which leaves when it is ready. It owns its buffer.
///
/// ```
/// use mpi_core::{PartitionedReceive, PartitionedSend, Tag};
///
/// # mpi_core::run(|mpi| {
/// let mut send = PartitionedSend::new(mpi.own(), vec![0; 8], 4, 0, Tag(0))?;
/// let mut receive = PartitionedReceive::new(mpi.own(), vec![0usize; 8], 2, 0, Tag(0))?;
/// let whole = receive.round(|arrivals| {
///     send.round(|partitions| {
///         for mut partition in partitions {
///             let index = partition.index();
///             partition.fill(index);
///             partition.ready()?;
///         }
///         Ok(())
///     })?;
///     assert_eq!(arrivals.wait(1)?, [2, 2, 3, 3]);
///     Ok(())
/// })?;
/// assert_eq!(whole, [0, 0, 1, 1, 2, 2, 3, 3]);
/// # Ok(()) });
/// ```
pub struct PartitionedSend<T>(Side<T>);

/// The receive for a [`PartitionedSend`]. It owns its buffer.
pub struct PartitionedReceive<T>(Side<T>);

/// One part of a [`PartitionedSend`], to be filled by any thread.
pub struct Partition<'round, T> {
    request: Request,
    index: usize,
    items: &'round mut [T],
    is_marked: &'round mut bool,
}

/// The parts of a [`PartitionedReceive`] during a round, to be read by any thread.
pub struct Arrivals<'round, T>(&'round Side<T>);

struct Side<T> {
    request: Request,
    buffer: Lent<T>,
    partitions: usize,
    /// Stays set if a round is abandoned, and then no other can start.
    is_active: bool,
}

impl<T: Element> Side<T> {
    fn new(
        items: Vec<T>,
        partitions: usize,
        make: impl FnOnce(&mut [T]) -> Result<Request>,
    ) -> Result<Self> {
        if partitions == 0 || !items.len().is_multiple_of(partitions) {
            let len = items.len();
            let cause = format_args!("{len} elements do not make {partitions} equal partitions");
            return Err(Error::new(ErrorClass::Count, cause));
        }
        let mut buffer = Lent::new(items);
        // SAFETY: the engine does not have it yet.
        let request = make(unsafe { buffer.items() })?;
        Ok(Self { request, buffer, partitions, is_active: false })
    }

    fn round(&mut self, body: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        self.request.start()?;
        self.is_active = true;
        body(self)?;
        self.is_active = false;
        self.request.finish().map(drop)
    }

    fn partition(&self, index: usize) -> *mut [T] {
        let len = self.buffer.0.len() / self.partitions;
        let start = self.buffer.0.as_ptr().cast::<T>().wrapping_add(index * len);
        std::ptr::slice_from_raw_parts_mut(start, len)
    }
}

/// A partitioned operation cannot be cancelled.
impl<T> Drop for Side<T> {
    fn drop(&mut self) {
        if self.is_active {
            self.buffer.leak();
        }
        let _ = self.request.free();
    }
}

impl<T: Element> PartitionedSend<T> {
    /// A send of `buffer` in `partitions` parts. Sends and receives match in the order of making.
    pub fn new(
        comm: &Comm,
        buffer: Vec<T>,
        partitions: usize,
        dest: impl Into<Destination>,
        tag: Tag,
    ) -> Result<Self> {
        // SAFETY: the buffer is kept, and a partition is lent only until it is marked.
        let make = |items: &mut [T]| unsafe {
            comm.partitioned_send_init((&*items).into(), partitions, dest.into(), tag)
        };
        Side::new(buffer, partitions, make).map(Self)
    }

    /// Sends the message once. Partitions that `fill` has not made [ready](Partition::ready) leave
    /// when it returns. If it fails they never do, and no other round can start.
    pub fn round(&mut self, fill: impl FnOnce(Vec<Partition<'_, T>>) -> Result<()>) -> Result<()> {
        self.0.round(|side| {
            let (request, mut marks) = (side.request, vec![false; side.partitions]);
            let lend = |(index, is_marked)| {
                // SAFETY: each is lent once, and the engine reads none before it is marked.
                let items = unsafe { &mut *side.partition(index) };
                Partition { request, index, items, is_marked }
            };
            fill(marks.iter_mut().enumerate().map(lend).collect())?;
            request.mark_ready((0..marks.len()).filter(|&index| !marks[index]))
        })
    }
}

impl<T> Partition<'_, T> {
    /// Its place among the partitions.
    pub fn index(&self) -> usize {
        self.index
    }

    /// Lets it go.
    pub fn ready(self) -> Result<()> {
        *self.is_marked = true;
        self.request.mark_ready([self.index])
    }
}

impl<T> Deref for Partition<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.items
    }
}

impl<T> DerefMut for Partition<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        self.items
    }
}

impl<T: Element> PartitionedReceive<T> {
    /// A receive into `buffer` in `partitions` parts, which need not be the sender's.
    pub fn new(
        comm: &Comm,
        buffer: Vec<T>,
        partitions: usize,
        source: impl Into<Source>,
        tag: Tag,
    ) -> Result<Self> {
        // SAFETY: the buffer is kept, and a partition is lent only once it has arrived.
        let make = |items: &mut [T]| unsafe {
            comm.partitioned_receive_init(items.into(), partitions, source.into(), tag)
        };
        Side::new(buffer, partitions, make).map(Self)
    }

    /// Receives the message once, and returns it. `read` can look at the parts that have
    /// come. If that fails, no other round can start.
    pub fn round(&mut self, read: impl FnOnce(Arrivals<'_, T>) -> Result<()>) -> Result<&mut [T]> {
        self.0.round(|side| read(Arrivals(side)))?;
        // SAFETY: the round has ended, and none can start during the borrow.
        Ok(unsafe { self.0.buffer.items() })
    }
}

impl<'round, T: Element> Arrivals<'round, T> {
    /// The partition at `index`, if it has come.
    pub fn get(&self, index: usize) -> Result<Option<&'round [T]>> {
        let has_arrived = self.0.request.has_arrived(index)?;
        // SAFETY: there is such a partition, and the engine is done with it for this round.
        Ok(has_arrived.then(|| unsafe { &*self.0.partition(index) }))
    }

    /// Waits for the partition at `index`.
    pub fn wait(&self, index: usize) -> Result<&'round [T]> {
        Runtime::get().wait_for(|| self.get(index).transpose())
    }
}
