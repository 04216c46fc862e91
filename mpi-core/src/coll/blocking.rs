//! The collectives on slices: blocking on a [`Comm`], and nonblocking on a [`Scope`]. Every other
//! form starts from a [`Plan`](super::Plan).

use super::{Prefix, Root};
use crate::{
    Comm, Datatype, Element, Error, ErrorClass, Op, Pending, RecvBuffer, Result, Scope, SendBuffer,
};

/// Makes both forms of each operation from its plan.
macro_rules! collectives {
    ($(
        $(#[$doc:meta])*
        fn $name:ident $(<$element:ident>)? ($comm:ident $(, $argument:ident: $type:ty)*) $plan:block
    )*) => {
        #[allow(clippy::needless_lifetimes, reason = "all but the barrier need theirs")]
        impl Comm {$(
            $(#[$doc])*
            #[inline]
            pub fn $name<'a $(, $element: Element)?>(&'a self $(, $argument: $type)*) -> Result<()> {
                let $comm = self;
                $plan.run()
            }
        )*}

        impl<'a> Scope<'a> {$(
            #[doc = concat!("Starts a [`Comm::", stringify!($name), "`].")]
            pub fn $name $(<$element: Element>)? (
                &self,
                $comm: &'a Comm
                $(, $argument: $type)*
            ) -> Result<Pending<'_, 'a>> {
                $plan.start_in(self)
            }
        )*}
    };
}

collectives! {
    /// Returns once every rank has called it.
    fn barrier(comm) {
        comm.plan_barrier()
    }

    /// Copies the root's `buffer` to the others'.
    fn bcast<T>(comm, buffer: &'a mut [T], root: impl Into<Root>) {
        comm.plan_bcast(buffer.into(), root.into())?
    }

    /// Collects each rank's `input` in the root's `output`. That of any other rank is ignored.
    fn gather<T>(comm, input: &'a [T], output: &'a mut [T], root: impl Into<Root>) {
        let root = root.into();
        comm.plan_gather(Some(input.into()), comm.at_root(root, output)?.into(), root)?
    }

    /// As [`gather`](Self::gather), with `counts[i]` elements from rank i, end to end.
    fn gatherv<T>(comm, input: &'a [T], output: &'a mut [T], counts: &[usize], root: impl Into<Root>) {
        let root = root.into();
        let outputs = rooms(comm.at_root(root, output)?, comm.at_root(root, counts)?)?;
        comm.plan_gatherv(Some(input.into()), outputs, root)?
    }

    /// Gives each rank its block of the root's `input`. That of any other rank is ignored.
    fn scatter<T>(comm, input: &'a [T], output: &'a mut [T], root: impl Into<Root>) {
        let root = root.into();
        comm.plan_scatter(comm.at_root(root, input)?.into(), Some(output.into()), root)?
    }

    /// As [`scatter`](Self::scatter), with `counts[i]` elements for rank i, end to end.
    fn scatterv<T>(comm, input: &'a [T], counts: &[usize], output: &'a mut [T], root: impl Into<Root>) {
        let root = root.into();
        let inputs = blocks(comm.at_root(root, input)?, comm.at_root(root, counts)?)?;
        comm.plan_scatterv(inputs, Some(output.into()), root)?
    }

    /// Collects each rank's `input` in every rank's `output`.
    fn allgather<T>(comm, input: &'a [T], output: &'a mut [T]) {
        comm.plan_allgather(Some(input.into()), output.into())?
    }

    /// An [`allgather`](Self::allgather) whose input is this rank's own block of `buffer`.
    fn allgather_in_place<T>(comm, buffer: &'a mut [T]) {
        comm.plan_allgather(None, buffer.into())?
    }

    /// As [`allgather`](Self::allgather), with `counts[i]` elements from rank i, end to end.
    fn allgatherv<T>(comm, input: &'a [T], output: &'a mut [T], counts: &[usize]) {
        comm.plan_allgatherv(Some(input.into()), rooms(output, counts)?)?
    }

    /// Sends block j of rank i's `input` to block i of rank j's `output`.
    fn alltoall<T>(comm, input: &'a [T], output: &'a mut [T]) {
        comm.plan_alltoall(Some(input.into()), output.into())?
    }

    /// An [`alltoall`](Self::alltoall) whose output replaces its input.
    fn alltoall_in_place<T>(comm, buffer: &'a mut [T]) {
        comm.plan_alltoall(None, buffer.into())?
    }

    /// As [`alltoall`](Self::alltoall), with `sent[j]` elements for rank j and `received[i]` from
    /// rank i, end to end.
    fn alltoallv<T>(comm, input: &'a [T], sent: &[usize], output: &'a mut [T], received: &[usize]) {
        comm.plan_alltoallv(Some(blocks(input, sent)?), rooms(output, received)?)?
    }

    /// Combines every rank's `input` into the root's `output`. That of any other rank is ignored.
    fn reduce<T>(comm, input: &'a [T], output: &'a mut [T], op: &Op, root: impl Into<Root>) {
        let root = root.into();
        let output = comm.at_root(root, output)?;
        comm.plan_reduce(Some(input.into()), output.into(), op.reducer_for::<T>()?, root)?
    }

    /// Combines every rank's `input` into every rank's `output`.
    fn allreduce<T>(comm, input: &'a [T], output: &'a mut [T], op: &Op) {
        comm.plan_allreduce(Some(input.into()), output.into(), op.reducer_for::<T>()?)?
    }

    /// An [`allreduce`](Self::allreduce) whose output replaces its input.
    fn allreduce_in_place<T>(comm, buffer: &'a mut [T], op: &Op) {
        comm.plan_allreduce(None, buffer.into(), op.reducer_for::<T>()?)?
    }

    /// Combines every rank's `input`, and leaves the next `counts[i]` elements of the result in the
    /// `output` of rank i.
    fn reduce_scatter<T>(comm, input: &'a [T], output: &'a mut [T], counts: &[usize], op: &Op) {
        let size = Datatype::of::<T>().size();
        let lengths: Vec<_> = counts.iter().map(|count| count.saturating_mul(size)).collect();
        comm.plan_reduce_scatter(Some(input.into()), output.into(), &lengths, op.reducer_for::<T>()?)?
    }

    /// Combines the `input` of this rank and all lower ones into `output`.
    fn scan<T>(comm, input: &'a [T], output: &'a mut [T], op: &Op) {
        comm.plan_scan(Some(input.into()), output.into(), op.reducer_for::<T>()?, Prefix::Inclusive)?
    }

    /// Combines the `input` of all lower ranks into `output`. That of rank 0 is left alone.
    fn exscan<T>(comm, input: &'a [T], output: &'a mut [T], op: &Op) {
        comm.plan_scan(Some(input.into()), output.into(), op.reducer_for::<T>()?, Prefix::Exclusive)?
    }

    /// Sends `input` to each [neighbour](Self::neighbours), and receives an equal block of `output`
    /// from each. A block for a neighbour beyond the edge of a grid is left alone.
    fn neighbour_allgather<T>(comm, input: &'a [T], output: &'a mut [T]) {
        let received = equal_counts(output.len(), comm.neighbours()?.sources.len());
        comm.plan_neighbour_exchange(comm.for_each_neighbour(input)?, rooms(output, &received)?)?
    }

    /// As [`neighbour_allgather`](Self::neighbour_allgather), with `counts[i]` elements from the
    /// i-th source, end to end.
    fn neighbour_allgatherv<T>(comm, input: &'a [T], output: &'a mut [T], counts: &[usize]) {
        comm.plan_neighbour_exchange(comm.for_each_neighbour(input)?, rooms(output, counts)?)?
    }

    /// As [`neighbour_allgather`](Self::neighbour_allgather), but each neighbour gets its own equal
    /// block of `input`.
    fn neighbour_alltoall<T>(comm, input: &'a [T], output: &'a mut [T]) {
        let neighbours = comm.neighbours()?;
        let sent = equal_counts(input.len(), neighbours.destinations.len());
        let received = equal_counts(output.len(), neighbours.sources.len());
        comm.plan_neighbour_exchange(blocks(input, &sent)?, rooms(output, &received)?)?
    }

    /// As [`neighbour_alltoall`](Self::neighbour_alltoall), with `sent[j]` elements for the j-th
    /// destination and `received[i]` from the i-th source, end to end.
    fn neighbour_alltoallv<T>(comm, input: &'a [T], sent: &[usize], output: &'a mut [T], received: &[usize]) {
        comm.plan_neighbour_exchange(blocks(input, sent)?, rooms(output, received)?)?
    }
}

impl Comm {
    /// The slice at the root, and an empty one elsewhere.
    #[inline(always)]
    fn at_root<S: Default>(&self, root: Root, slice: S) -> Result<S> {
        Ok(if self.role(root)?.is_root { slice } else { S::default() })
    }

    fn for_each_neighbour<'a, T: Element>(&self, input: &'a [T]) -> Result<Vec<SendBuffer<'a>>> {
        Ok(vec![input.into(); self.neighbours()?.destinations.len()])
    }
}

fn equal_counts(len: usize, peers: usize) -> Vec<usize> {
    vec![len.checked_div(peers).unwrap_or(0); peers]
}

fn check_counts(len: usize, counts: &[usize]) -> Result<()> {
    let (blocks, sum) = (counts.len(), counts.iter().map(|&count| count as u128).sum::<u128>());
    if sum == len as u128 {
        return Ok(());
    }
    let cause = format_args!("the buffer has {len} elements, but its {blocks} blocks have {sum}");
    Err(Error::new(ErrorClass::Count, cause))
}

fn blocks<'a, T: Element>(mut items: &'a [T], counts: &[usize]) -> Result<Vec<SendBuffer<'a>>> {
    check_counts(items.len(), counts)?;
    Ok(counts.iter().filter_map(|&count| items.split_off(..count)).map(Into::into).collect())
}

fn rooms<'a, T: Element>(mut items: &'a mut [T], counts: &[usize]) -> Result<Vec<RecvBuffer<'a>>> {
    check_counts(items.len(), counts)?;
    Ok(counts.iter().filter_map(|&count| items.split_off_mut(..count)).map(Into::into).collect())
}
