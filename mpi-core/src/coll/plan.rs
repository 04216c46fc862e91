//! The three forms of a collective operation, from one body.

use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll};

use mpi_coll::node::Node;
use mpi_coll::{Bridge, Collective, Reduction};

use super::agreement;
use super::channel::Channel;
use super::mishaps::Mishaps;
use super::placement::Placement;
use super::sharing::{HostSlots, Series};
use super::shortcut::{Buffers, Direct, Operands, Shortened};
use super::signature::{Kind, Signature};
use super::terms::Terms;
use crate::explain::Subject;
use crate::{Comm, Reducer, Request, Result, Status};

/// What a [`Body`] runs on.
pub struct Call<'a> {
    pub(super) channel: &'a Channel<'a>,
    placement: &'a Placement,
    node: Option<&'a Node<HostSlots>>,
}

impl<'a> Call<'a> {
    #[inline(always)]
    pub(super) fn is_inter(&self) -> bool {
        self.channel.comm().remote_group().is_some()
    }

    /// The operation on an intracommunicator.
    #[inline(always)]
    pub(super) fn within(&self) -> Collective<'a, Channel<'a>, HostSlots> {
        self.placement.collective(self.channel).with_node(self.node)
    }

    /// Runs the operation on an intercommunicator, out of the way of the usual case.
    pub(super) async fn across(
        &self,
        operation: impl AsyncFnOnce(Bridge<'_, Channel<'_>, HostSlots>) -> mpi_coll::Result,
    ) -> mpi_coll::Result {
        Box::pin(async move {
            let remote = self.channel.remote();
            operation(Bridge::new(self.within(), &remote)).await
        })
        .await
    }
}

/// The work of a [`Plan`]. Only this crate has any.
pub trait Body: 'static {
    #[doc(hidden)]
    fn run(
        &mut self,
        call: &Call<'_>,
        op: &dyn Reduction,
    ) -> impl Future<Output = mpi_coll::Result>;

    /// Runs it by a shortcut, if it has one that applies.
    ///
    /// # Safety
    /// Its plan's buffers are still borrowed.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn cut_short(&mut self, _: Direct<'_>, _: &dyn Reduction) -> Option<Result<()>> {
        None
    }
}

impl<F: AsyncFnMut(&Call<'_>, &dyn Reduction) -> mpi_coll::Result + 'static> Body for F {
    #[inline(always)]
    fn run(
        &mut self,
        call: &Call<'_>,
        op: &dyn Reduction,
    ) -> impl Future<Output = mpi_coll::Result> {
        self(call, op)
    }
}

/// What an operation does with shared memory. All ranks must come to the same answer, but for the
/// last two, between which a disagreement is found out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sharing {
    Never,
    IfSetUp,
    /// It is an allreduce of this many bytes, which is worth setting up for.
    AtOnce(usize),
}

/// The operation of a plan, if it has one.
struct Combiner(Option<Reducer>);

impl Combiner {
    #[inline(always)]
    fn get(&self) -> &Reducer {
        self.0.as_ref().expect("only reductions combine")
    }
}

impl Reduction for Combiner {
    fn element_size(&self) -> usize {
        self.get().element_size()
    }

    fn commutative(&self) -> bool {
        self.get().commutative()
    }

    fn combine(&self, left: &[u8], right: &mut [u8]) {
        self.get().combine(left, right);
    }

    fn combine_into(&self, left: &[u8], right: &[u8], out: &mut [u8]) {
        self.get().combine_into(left, right, out);
    }

    fn combine_onto_left(&self, left: &mut [u8], right: &[u8]) {
        self.get().combine_onto_left(left, right);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Blocking,
    Nonblocking,
    Persistent,
}

/// What the ranks' calls are compared by: always the first, and with checks on the second.
pub(super) type Heading = (Signature, Option<Box<Terms>>);

struct Work<B> {
    body: B,
    op: Combiner,
    sharing: Sharing,
    heading: Heading,
}

impl<B: Body> Work<B> {
    #[inline(never)]
    fn block_on(mut self, comm: &Comm, tag: u32) -> Result<()> {
        let subject = Subject::Collective(comm.collective_envelope(tag, self.heading.0));
        comm.runtime().block_about(
            subject,
            comm.while_whole(self.perform(comm, comm.collectives(), tag, Form::Blocking)),
        )
    }

    /// Takes its place in `series` when it is first polled.
    #[inline(always)]
    async fn perform(&mut self, comm: &Comm, series: &Series, tag: u32, form: Form) -> Result<()> {
        let (mishaps, signature) = (Mishaps::default(), self.heading.0);
        let mut channel = Channel::local(comm, tag, signature, &mishaps);
        channel.is_blocking = form == Form::Blocking;
        if let Some(terms) = &self.heading.1 {
            // Ranks that disagree on a call would count differently towards slots.
            self.sharing = Sharing::Never;
            Box::pin(async {
                let channel = Channel::local(comm, tag, Signature::of(Kind::Check), &mishaps);
                agreement::reach(&channel, terms, signature, form).await
            })
            .await?;
        }
        channel.folds_in_engine = self.op.0.as_ref().is_some_and(|op| !op.is_user_defined());
        let placement = comm.placement();
        let sharing = match (self.sharing, placement) {
            _ if comm.remote_group().is_some() || comm.size() == 1 => Sharing::Never,
            (_, Placement::Apart) => Sharing::Never,
            // Across hosts, slots do not change the order of a reduction.
            (Sharing::AtOnce(_), Placement::TwoLevels(_)) => Sharing::IfSetUp,
            (sharing, _) => sharing,
        };
        let mut turn = match sharing {
            Sharing::Never => None,
            sharing => series.enter(sharing != Sharing::IfSetUp),
        };
        let urgent = if let Sharing::AtOnce(bytes) = sharing {
            Some((bytes, &self.op as &dyn Reduction))
        } else {
            None
        };
        let node = match &mut turn {
            Some(turn) => {
                turn.arrives(&channel, urgent).await.map_err(|error| channel.explain(error))?
            }
            None => None,
        };
        node.inspect(|node| node.sign(signature.0));
        self.body
            .run(&Call { channel: &channel, placement, node }, &self.op)
            .await
            .map_err(|error| channel.explain(error))
    }
}

/// A collective operation whose arguments have been checked, and that has not begun.
///
/// Every rank must [`run`](Self::run), [`start`](Self::start) or [`persist`](Self::persist) its
/// plans on a communicator in the same order, and in the same form.
#[must_use]
pub struct Plan<'a, B> {
    pub(super) comm: &'a Comm,
    body: B,
    op: Combiner,
    sharing: Sharing,
    heading: Heading,
    buffers: PhantomData<&'a mut [u8]>,
}

impl Comm {
    /// `body` may use the buffers of `'a`, whose lifetimes it does not show.
    #[inline(always)]
    pub(super) fn plan<F>(
        &self,
        heading: Heading,
        sharing: Sharing,
        op: Option<Reducer>,
        body: F,
    ) -> Plan<'_, F>
    where
        F: AsyncFnMut(&Call<'_>, &dyn Reduction) -> mpi_coll::Result,
    {
        Plan { comm: self, body, op: Combiner(op), sharing, heading, buffers: PhantomData }
    }
}

impl<'a, B: Body> Plan<'a, B> {
    /// As [`run`](Self::run), without its check.
    ///
    /// # Safety
    /// No other collective call on the communicator is made during this one.
    #[inline(always)]
    pub unsafe fn run_unguarded(self) -> Result<()> {
        let Self { comm, mut body, op, sharing, heading, .. } = self;
        let tag = comm.collectives().next_tag(heading.0);
        comm.require_whole()?;
        if heading.1.is_none() && comm.remote_group().is_none() {
            let direct = Direct { comm, tag, signature: heading.0 };
            // SAFETY: they are borrowed for `'a`.
            if let Some(outcome) = unsafe { body.cut_short(direct, &op) } {
                return outcome;
            }
        }
        Work { body, op, sharing, heading }.block_on(comm, tag)
    }

    /// `buffers` are the body's own.
    #[inline(always)]
    pub(super) fn with_shortcut<S>(
        self,
        buffers: Option<Buffers>,
        shortcut: S,
    ) -> Plan<'a, Shortened<B, S>>
    where
        S: Fn(Direct<'_>, Operands<'_>) -> Option<Result<()>>,
    {
        let Self { comm, body, op, sharing, heading, .. } = self;
        let body = Shortened { body, buffers, shortcut };
        Plan { comm, body, op, sharing, heading, buffers: PhantomData }
    }

    #[inline(always)]
    fn into_work(self) -> Work<B> {
        Work { body: self.body, op: self.op, sharing: self.sharing, heading: self.heading }
    }

    /// The operation as part of a task. It takes its place in the order when it is first polled.
    #[inline(always)]
    pub(crate) fn into_future(self) -> impl Future<Output = Result<Status>> + Send + use<B> {
        let (comm, mut work) = (self.comm.share(), self.into_work());
        // Operations on slots run one at a time, which would keep these from overlapping on the network.
        if matches!(comm.placement(), Placement::TwoLevels(_)) {
            work.sharing = Sharing::Never;
        }
        Portable(async move {
            let (series, mark) = comm.collectives().for_nonblocking(work.heading.1.is_some());
            let tag = series.next_tag(work.heading.0) | mark;
            comm.while_whole(work.perform(&comm, series, tag, Form::Nonblocking))
                .await
                .map(|()| Status::EMPTY)
        })
    }

    /// Starts the operation.
    ///
    /// # Safety
    /// The buffers' memory stays valid, and is not otherwise used, until the request has ended.
    /// No other collective call on the communicator is made during this one.
    #[inline(always)]
    pub unsafe fn start(self) -> Result<Request> {
        let comm = self.comm;
        let (series, mark) = comm.collectives().for_nonblocking(self.heading.1.is_some());
        let envelope = comm.collective_envelope(series.coming_tag() | mark, self.heading.0);
        let request = comm.runtime().spawn(self.into_future())?;
        // For the report of a long wait.
        comm.runtime().engine().requests()[request.id()].envelope = envelope;
        Ok(request)
    }

    /// Makes a persistent request. Ranks may start such requests in different orders.
    ///
    /// # Safety
    /// As for [`start`](Self::start), in every round.
    pub unsafe fn persist(self) -> Result<Request> {
        let (runtime, tag) = (self.comm.runtime(), self.comm.collectives().next_persistent_tag());
        let idle = Arc::new(Mutex::new(Some(Portable(Box::new((
            self.comm.share(),
            Series::default(),
            self.into_work(),
        ))))));
        runtime.persistent(move || {
            let idle = idle.clone();
            runtime.spawn(Portable(async move {
                let lock = || idle.lock().unwrap_or_else(PoisonError::into_inner);
                let mut parts = lock().take().expect("a round starts only after the one before");
                let (comm, series, work) = &mut *parts.0;
                let outcome =
                    comm.while_whole(work.perform(comm, series, tag, Form::Persistent)).await;
                *lock() = Some(parts);
                outcome.map(|()| Status::EMPTY)
            }))
        })
    }
}

/// An operation, or its future, which any thread may carry on with.
struct Portable<T>(T);

// SAFETY: what is not `Send` in it is pointers to buffers that were handed over, and references to
// cells that either move with it or belong to the node, which it has to itself during its turn.
unsafe impl<T> Send for Portable<T> {}

impl<F: Future> Future for Portable<F> {
    type Output = F::Output;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        // SAFETY: the field is never moved out of a pinned value.
        unsafe { self.map_unchecked_mut(|portable| &mut portable.0) }.poll(context)
    }
}
