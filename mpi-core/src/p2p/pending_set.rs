//! Waiting for whichever of several operations ends first.

use std::collections::VecDeque;

use crate::{Completion, Pending, Request, RequestList, Result, Status, Waiting};

/// Operations of a [`scope`](crate::scope) that are taken in the order in which they end.
///
/// ```
/// use mpi_core::{PendingSet, Tag};
///
/// # mpi_core::run(|mpi| {
/// let own = mpi.own();
/// let mut rooms = [0u32; 2];
/// mpi_core::scope(|scope| {
///     let mut receives = PendingSet::new();
///     for (room, tag) in rooms.iter_mut().zip(0..) {
///         receives.push(scope.receive_into(own, room, 0, Tag(tag))?);
///     }
///     own.send(&7u32, 0, Tag(1))?;
///     let first = receives.wait_any().unwrap();
///     assert_eq!((first.index, *first.buffer), (1, 7));
///     own.send(&8u32, 0, Tag(0))
/// })?;
/// assert_eq!(rooms, [8, 7]);
/// # Ok(()) });
/// ```
pub struct PendingSet<'scope, 'buffers, B: ?Sized = ()> {
    list: List<'scope, 'buffers, B>,
    pushed: usize,
}

/// An operation of a [`PendingSet`] that has ended.
pub struct Ended<'buffers, B: ?Sized = ()> {
    /// What [`push`](PendingSet::push) returned for it.
    pub index: usize,
    /// Its buffer, if it was started by `receive_into` or `send_from`.
    pub buffer: &'buffers mut B,
    /// What it received, or why it failed.
    pub outcome: Result<Status>,
}

struct List<'scope, 'buffers, B: ?Sized> {
    /// With their indexes. There are gaps only during a search.
    running: Vec<Option<(usize, Pending<'scope, 'buffers, B>)>>,
    /// A search takes all that have ended, so that a long list is not searched for each.
    ended: VecDeque<Ended<'buffers, B>>,
}

impl<B: ?Sized> RequestList for List<'_, '_, B> {
    fn count(&self) -> usize {
        self.running.len()
    }

    fn request(&self, place: usize) -> Option<Request> {
        self.running[place].as_ref().map(|(_, pending)| pending.request())
    }

    fn report(&mut self, place: usize, completion: Completion) {
        let (index, pending) = self.running[place].take().expect("it had a request");
        let outcome = match completion.is_in_doubt() {
            true => pending.request().finish(),
            false => completion.into_result(),
        };
        // SAFETY: a search that waits or tests consumes what it reports, unless that is in doubt.
        let buffer = unsafe { pending.into_buffer() };
        self.ended.push_back(Ended { index, buffer, outcome });
    }
}

impl<'scope, 'buffers, B: ?Sized> PendingSet<'scope, 'buffers, B> {
    /// An empty set.
    pub fn new() -> Self {
        Self { list: List { running: Vec::new(), ended: VecDeque::new() }, pushed: 0 }
    }

    /// Adds an operation, and returns its index: the number of those that were added before.
    pub fn push(&mut self, pending: Pending<'scope, 'buffers, B>) -> usize {
        self.list.running.push(Some((self.pushed, pending)));
        self.pushed += 1;
        self.pushed - 1
    }

    /// The number of operations that have not been taken.
    pub fn len(&self) -> usize {
        self.list.running.len() + self.list.ended.len()
    }

    /// Whether all have been taken.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn take(&mut self, waiting: Waiting) -> Option<Ended<'buffers, B>> {
        if self.list.ended.is_empty() && !self.list.running.is_empty() {
            self.list.some(usize::MAX, waiting).expect("the requests of a scope are valid");
            self.list.running.retain(Option::is_some);
        }
        self.list.ended.pop_front()
    }

    /// Waits until one has ended, and takes it. It is `None` if the set is empty.
    pub fn wait_any(&mut self) -> Option<Ended<'buffers, B>> {
        self.take(Waiting::Wait)
    }

    /// Takes one that has ended, if there is one.
    pub fn test_any(&mut self) -> Option<Ended<'buffers, B>> {
        self.take(Waiting::Test)
    }
}

impl<B: ?Sized> Default for PendingSet<'_, '_, B> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'scope, 'buffers, B: ?Sized> FromIterator<Pending<'scope, 'buffers, B>>
    for PendingSet<'scope, 'buffers, B>
{
    fn from_iter<I: IntoIterator<Item = Pending<'scope, 'buffers, B>>>(all: I) -> Self {
        let mut set = Self::new();
        for pending in all {
            set.push(pending);
        }
        set
    }
}
