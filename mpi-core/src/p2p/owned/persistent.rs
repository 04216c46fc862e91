//! Persistent sends, receives and collectives.

use super::Lent;
use crate::coll::{Body, Plan};
use crate::p2p::scope::withdraw;
use crate::{
    Comm, Destination, Element, Request, Result, SendMode, Source, Status, Tag, TagFilter,
};

/// An operation that is set up once and run many times. It owns its buffers, and lends them out
/// between rounds.
///
/// ```
/// use mpi_core::{Persistent, SendMode, Tag};
///
/// # mpi_core::run(|mpi| {
/// let mut send = Persistent::send(mpi.own(), vec![0u32; 4], 0, Tag(0), SendMode::Standard)?;
/// let mut receive = Persistent::receive(mpi.own(), vec![0u32; 4], 0, Tag(0))?;
/// for step in 0..3 {
///     send.input().fill(step);
///     let (sending, receiving) = (send.start()?, receive.start()?);
///     sending.wait()?;
///     receiving.wait()?;
///     assert_eq!(receive.output(), [step; 4]);
/// }
/// # Ok(()) });
/// ```
pub struct Persistent<T> {
    request: Request,
    input: Lent<T>,
    output: Lent<T>,
    is_active: bool,
    /// That of a round that nobody waited for.
    unseen: Result<()>,
}

/// One round of a [`Persistent`] operation. Dropping it waits, and keeps any error for the next
/// [`start`](Persistent::start).
#[must_use = "dropping a round waits for it"]
pub struct Round<'a, T>(&'a mut Persistent<T>);

impl<T: Element> Persistent<T> {
    /// `make` returns an inactive persistent request that uses no other buffers.
    fn new(
        input: Vec<T>,
        output: Vec<T>,
        make: impl FnOnce(&[T], &mut [T]) -> Result<Request>,
    ) -> Result<Self> {
        let (mut input, mut output) = (Lent::new(input), Lent::new(output));
        // SAFETY: the engine does not have them yet.
        let request = unsafe { make(input.items(), output.items()) }?;
        Ok(Self { request, input, output, is_active: false, unseen: Ok(()) })
    }

    /// Sends `input` in each round.
    pub fn send(
        comm: &Comm,
        input: Vec<T>,
        dest: impl Into<Destination>,
        tag: Tag,
        mode: SendMode,
    ) -> Result<Self> {
        // SAFETY: the buffer is kept, and is not lent during a round.
        Self::new(input, Vec::new(), |input, _| unsafe {
            comm.send_init(input.into(), dest.into(), tag, mode)
        })
    }

    /// Receives into `output` in each round.
    pub fn receive(
        comm: &Comm,
        output: Vec<T>,
        source: impl Into<Source>,
        tag: impl Into<TagFilter>,
    ) -> Result<Self> {
        // SAFETY: as for a send.
        Self::new(Vec::new(), output, |_, output| unsafe {
            comm.receive_init(output.into(), source.into(), tag.into())
        })
    }

    /// Runs, in each round, the collective operation that `plan` makes of `input` and `output`.
    /// Collective.
    ///
    /// ```
    /// use mpi_core::{Op, Persistent};
    ///
    /// # mpi_core::run(|mpi| {
    /// let mut sum = Persistent::collective(mpi.world(), vec![1u32], vec![0], |comm, input, output| {
    ///     comm.plan_allreduce(Some(input.into()), output.into(), Op::SUM.reducer_for::<u32>()?)
    /// })?;
    /// sum.start()?.wait()?;
    /// assert_eq!(sum.output(), [mpi.world().size()]);
    /// # Ok(()) });
    /// ```
    pub fn collective<B: Body>(
        comm: &Comm,
        input: Vec<T>,
        output: Vec<T>,
        plan: impl for<'a> FnOnce(&'a Comm, &'a [T], &'a mut [T]) -> Result<Plan<'a, B>>,
    ) -> Result<Self> {
        Self::new(input, output, |input, output| {
            let plan = plan(comm, input, output)?;
            // SAFETY: as for a send. Any other buffer that lives for every `'a` is borrowed for good.
            unsafe { plan.persist_guarded() }
        })
    }

    /// What the next round sends. It is empty for a receive.
    pub fn input(&mut self) -> &mut [T] {
        self.settle();
        // SAFETY: no round is active, and none can start during the borrow.
        unsafe { self.input.items() }
    }

    /// What the last round received. It is empty for a send.
    pub fn output(&mut self) -> &mut [T] {
        self.settle();
        // SAFETY: as for the input.
        unsafe { self.output.items() }
    }

    /// Starts a round.
    pub fn start(&mut self) -> Result<Round<'_, T>> {
        self.settle();
        std::mem::replace(&mut self.unseen, Ok(()))?;
        self.request.start()?;
        self.is_active = true;
        Ok(Round(self))
    }
}

impl<T> Persistent<T> {
    fn wait(&mut self) -> Result<Status> {
        self.is_active = false;
        self.request.finish()
    }

    /// Waits for a round that was dropped or forgotten.
    fn settle(&mut self) {
        if self.is_active {
            self.unseen = self.wait().map(drop);
        }
    }

    fn withdraw(&mut self) {
        if std::mem::take(&mut self.is_active) {
            withdraw(&[self.request]);
        }
    }
}

impl<T> Drop for Persistent<T> {
    fn drop(&mut self) {
        self.withdraw();
        let _ = self.request.free();
    }
}

impl<T> Round<'_, T> {
    /// Whether it has ended.
    pub fn is_ready(&self) -> bool {
        !matches!(self.0.request.peek(), Ok(None))
    }

    /// Waits for its end.
    pub fn wait(self) -> Result<Status> {
        self.0.wait()
    }

    /// Tries to withdraw a send or a receive, and waits. The status tells whether that worked.
    pub fn cancel(self) -> Result<Status> {
        self.0.request.cancel().and_then(|()| self.wait())
    }
}

impl<T> Drop for Round<'_, T> {
    fn drop(&mut self) {
        if std::thread::panicking() { self.0.withdraw() } else { self.0.settle() }
    }
}
