//! Reduce, allreduce, reduce-scatter and scan. An input of `None` is in place.

use std::iter::{empty, once};

use mpi_coll::node::{Geometry, Small};
use mpi_coll::selection::{Reach, Shape};
use mpi_coll::{Partition, Side};

use super::packed::{Packed, bounds_of, staging};
use super::plan::{Body, Heading, Plan, Sharing};
use super::shortcut::{Buffers, Operands};
use super::signature::{Kind, Signature};
use super::terms::Terms;
use super::{Prefix, Root};
use crate::{Comm, Error, ErrorClass, RecvBuffer, Reducer, Result, SendBuffer};

/// Fails unless a buffer of `bytes` is as long as it should be.
#[inline(always)]
fn check_length(bytes: usize, expected: usize) -> Result<()> {
    if bytes == expected {
        return Ok(());
    }
    Err(Error::new(
        ErrorClass::Count,
        format_args!("a buffer has {bytes} bytes where the reduction needs {expected}"),
    ))
}

/// The heading of a reduction in which every rank has an `operand`, and gets a result of its types.
#[inline(always)]
fn heading(kind: Kind, op: &Reducer, operand: &Packed) -> Heading {
    let terms = Terms::if_checking(
        #[inline(always)]
        |terms| terms.sends(Some(operand), 1).expects(Some(operand), 1),
    );
    (Signature::of_reduction(kind, op), terms)
}

impl Comm {
    /// Combines every rank's `input` into the root's `output`.
    #[inline(always)]
    pub fn plan_reduce<'a>(
        &'a self,
        input: Option<SendBuffer<'a>>,
        output: RecvBuffer<'a>,
        op: Reducer,
        root: Root,
    ) -> Result<Plan<'a, impl Body + use<>>> {
        let role = self.role(root)?;
        self.check_in_place(input.is_none(), role.is_root)?;
        if let (Some(input), true) = (&input, role.is_leaf) {
            check_length(output.bytes(), if role.is_root { input.bytes() } else { 0 })?;
        }
        let (mut input, mut output) = Packed::pair(input, output)?;
        let buffers = Buffers::of(input.as_ref(), &output);
        // The root's group of an intercommunicator need not name the operation.
        let signature = match self.remote_group() {
            None => Signature::of_reduction(Kind::Reduce, &op),
            Some(_) => Signature::of(Kind::Reduce),
        };
        let heading = role.heading(
            signature,
            #[inline(always)]
            |terms| {
                terms.operation = role.is_leaf.then(|| Signature::of_reduction(Kind::Reduce, &op));
                terms
                    .sends(input.as_ref(), role.is_leaf.into())
                    .expects(Some(&output), role.is_root.into())
            },
        );
        let plan =
            self.plan(heading, self.sharing_beyond_two(), Some(op), async move |call, op| {
                let (room, input) =
                    (output.open(input.is_none()), input.as_mut().map(Packed::load));
                if !call.is_inter() {
                    call.within().reduce(input, room, op, role.root).await?;
                } else if role.is_root || role.is_leaf {
                    call.across(async |bridge| match role.is_root {
                        true => bridge.receive_as_root(room).await,
                        false => bridge.reduce(input.unwrap_or_default(), op, role.root).await,
                    })
                    .await?;
                }
                output.store();
                Ok(())
            });
        Ok(plan.with_shortcut(
            buffers,
            #[inline(always)]
            move |direct, Operands { input, output, op, .. }| {
                let peer = direct.partner()?;
                if peer == role.root {
                    return Some(direct.send(peer, input?));
                }
                let side = Side::of(peer, role.root);
                direct.fold_from(
                    (op, side),
                    (input, output),
                    #[inline(always)]
                    |room| direct.receive(peer, room),
                )
            },
        ))
    }

    /// Combines every rank's `input` into every rank's `output`, with the same bits on all.
    #[inline(always)]
    pub fn plan_allreduce<'a>(
        &'a self,
        input: Option<SendBuffer<'a>>,
        output: RecvBuffer<'a>,
        op: Reducer,
    ) -> Result<Plan<'a, impl Body + use<>>> {
        self.check_in_place(input.is_none(), true)?;
        let bytes = output.bytes();
        check_length(input.as_ref().map_or(bytes, SendBuffer::bytes), bytes)?;
        let (mut input, mut output) = Packed::pair(input, output)?;
        let is_large = Geometry::usually_stages_allreduce(self.size() as usize, bytes);
        let buffers = Buffers::of(input.as_ref(), &output);
        let plan = self.plan(
            heading(Kind::Allreduce, &op, input.as_ref().unwrap_or(&output)),
            if is_large { Sharing::AtOnce(bytes) } else { Sharing::IfSetUp },
            Some(op),
            async move |call, op| {
                let (room, input) =
                    (output.open(input.is_none()), input.as_mut().map(Packed::load));
                match call.is_inter() {
                    false => call.within().allreduce(input, room, op).await?,
                    true => {
                        call.across(async |bridge| {
                            bridge.allreduce(input.unwrap_or_default(), room, op).await
                        })
                        .await?
                    }
                }
                output.store();
                Ok(())
            },
        );
        Ok(plan.with_shortcut(
            buffers,
            #[inline(always)]
            |direct, Operands { input, output, op, .. }| {
                direct.in_one_round(Small::Allreduce { input, output, op })
            },
        ))
    }

    /// Combines every rank's `input`, and leaves each rank with its own block of the result. The
    /// blocks have `lengths` in bytes. In place, `output` holds all of the input at first.
    pub fn plan_reduce_scatter<'a>(
        &'a self,
        input: Option<SendBuffer<'a>>,
        output: RecvBuffer<'a>,
        lengths: &[usize],
        op: Reducer,
    ) -> Result<Plan<'a, impl Body + use<>>> {
        self.check_in_place(input.is_none(), true)?;
        if lengths.len() != self.size() as usize
            || lengths.iter().any(|length| !length.is_multiple_of(op.element_size()))
        {
            return Err(Error::new(
                ErrorClass::Count,
                "there must be one block of whole elements for each rank",
            ));
        }
        let bounds = bounds_of(lengths.iter().copied())?;
        let (own, total) = (lengths[self.rank() as usize], bounds[lengths.len()]);
        check_length(input.as_ref().map_or(total, SendBuffer::bytes), total)?;
        check_length(output.bytes(), if input.is_some() { own } else { total })?;
        let (mut input, mut output) = Packed::pair(input, output)?;
        let mut aside = staging(if input.is_some() { 0 } else { own })?;
        let mut heading = heading(Kind::ReduceScatter, &op, input.as_ref().unwrap_or(&output));
        heading.1.iter_mut().for_each(|terms| terms.lengths = Some(lengths.into()));
        let buffers = Buffers::of(input.as_ref(), &output).filter(|_| op.commutative());
        let plan = self.plan(heading, Sharing::Never, Some(op), async move |call, op| {
            let blocks = Partition::Bounds { bounds: &bounds, unit: 1 };
            let (whole, room) = match &mut input {
                Some(input) => (input.load(), output.room()),
                None => (output.load(), &mut aside[..]),
            };
            match call.is_inter() {
                false => call.within().reduce_scatter(whole, room, blocks, op).await?,
                true => {
                    call.across(async |bridge| bridge.reduce_scatter(whole, room, blocks, op).await)
                        .await?
                }
            }
            output.room()[..aside.len()].copy_from_slice(&aside);
            output.store();
            Ok(())
        });
        Ok(plan.with_shortcut(buffers, |direct, Operands { input, output, op, .. }| {
            let (peer, input) = (direct.partner()?, input?);
            let (low, high) =
                input.split_at(if peer == 1 { output.len() } else { input.len() - output.len() });
            let (kept, given) = if peer == 1 { (low, high) } else { (high, low) };
            direct.fold_from((op, Side::Left), (Some(kept), output), |room| {
                direct.swap(peer, given, room)
            })
        }))
    }

    /// Combines the `input` of the ranks in each rank's `prefix` into its `output`. That of rank 0
    /// is left alone by an exclusive scan, and may be empty unless it is in place.
    pub fn plan_scan<'a>(
        &'a self,
        input: Option<SendBuffer<'a>>,
        output: RecvBuffer<'a>,
        op: Reducer,
        prefix: Prefix,
    ) -> Result<Plan<'a, impl Body + use<>>> {
        if self.remote_group().is_some() {
            return Err(Error::new(
                ErrorClass::Comm,
                "a scan is not defined on an intercommunicator",
            ));
        }
        let has_result = prefix == Prefix::Inclusive || self.rank() > 0;
        if let (Some(input), true) = (&input, has_result) {
            check_length(output.bytes(), input.bytes())?;
        }
        let (mut input, mut output) = Packed::pair(input, output)?;
        let kind = if prefix == Prefix::Inclusive { Kind::Scan } else { Kind::Exscan };
        let heading = heading(kind, &op, input.as_ref().unwrap_or(&output));
        let buffers = Buffers::of(input.as_ref(), &output);
        let is_few = Shape { ranks: self.size() as usize, reach: Reach::Host }.is_flat();
        let sharing = if is_few { self.sharing_beyond_two() } else { Sharing::Never };
        let plan = self.plan(heading, sharing, Some(op), async move |call, op| {
            let (room, input) = (output.open(input.is_none()), input.as_mut().map(Packed::load));
            call.within().scan(input, room, op, prefix).await?;
            if has_result {
                output.store();
            }
            Ok(())
        });
        Ok(plan.with_shortcut(buffers, move |direct, Operands { input, output, op, .. }| {
            match (direct.partner()?, prefix, input) {
                (0, Prefix::Exclusive, _) => Some(direct.receive(0, output)),
                (0, ..) => direct
                    .fold_from((op, Side::Left), (input, output), |room| direct.receive(0, room)),
                (_, Prefix::Inclusive, Some(input)) => {
                    Some(direct.exchange(once((1, input)), (input, output), empty()))
                }
                _ => Some(direct.send(1, input.unwrap_or(output))),
            }
        }))
    }
}
