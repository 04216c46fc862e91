//! Barrier, allgather and alltoall. An input of `None` is in place.

use std::iter::once;

use mpi_coll::Group as _;
use mpi_coll::node::Small;

use super::packed::{Blocks, Joined, List, Packed, equal_blocks};
use super::plan::{Body, Plan, Sharing};
use super::shortcut::{Buffers, Operands};
use super::signature::{Kind, Signature};
use super::terms::Terms;
use crate::{Comm, RecvBuffer, Result, SendBuffer};

impl Comm {
    #[inline(always)]
    fn peer_count(&self) -> usize {
        self.peers().size() as usize
    }

    /// Ends on no rank before every rank has begun it.
    #[inline(always)]
    pub fn plan_barrier(&self) -> Plan<'_, impl Body + use<>> {
        let heading = (Signature::of(Kind::Barrier), Terms::if_checking(|terms| terms));
        self.plan(heading, Sharing::IfSetUp, None, async |call, _| match call.is_inter() {
            false => call.within().barrier().await,
            true => call.across(async |bridge| bridge.barrier().await).await,
        })
        .with_shortcut(
            Some(Buffers::NONE),
            #[inline(always)]
            |direct, _| direct.in_one_round(Small::Barrier),
        )
    }

    /// With checks on, fails if another rank is in a collective rather than at its end.
    pub(crate) fn agree_to_finalize(&self) -> Result<()> {
        let heading = (Signature::of(Kind::Finalize), Terms::if_checking(|terms| terms));
        self.plan(heading, Sharing::Never, None, async |_, _| Ok(())).run()
    }

    /// Collects each rank's `input` in every rank's `output`, which has an equal block for each.
    #[inline(always)]
    pub fn plan_allgather<'a>(
        &'a self,
        input: Option<SendBuffer<'a>>,
        output: RecvBuffer<'a>,
    ) -> Result<Plan<'a, impl Body + use<>>> {
        self.check_in_place(input.is_none(), true)?;
        let blocks = equal_blocks(output.bytes(), self.peer_count())?;
        let (mut input, mut output) = Packed::pair(input, output)?;
        let block = blocks.start(1);
        let buffers = Buffers::of(input.as_ref(), &output)
            .filter(|_| input.as_ref().is_none_or(|input| input.len() == block));
        let terms = Terms::if_checking(
            #[inline(always)]
            |terms| terms.sends(input.as_ref(), 1).expects(Some(&output), self.peer_count()),
        );
        let heading = (Signature::of(Kind::Allgather), terms);
        let plan = self.plan(heading, Sharing::IfSetUp, None, async move |call, _| {
            let (room, input) = (output.open(input.is_none()), input.as_mut().map(Packed::load));
            match call.is_inter() {
                false => call.within().allgather(input, room, blocks).await?,
                true => {
                    call.across(async |bridge| {
                        bridge.allgather(input.unwrap_or_default(), room).await
                    })
                    .await?
                }
            }
            output.store();
            Ok(())
        });
        Ok(plan.with_shortcut(
            buffers,
            #[inline(always)]
            move |direct, Operands { input, output, .. }| {
                direct.in_one_round(Small::Allgather { input, output, block })
            },
        ))
    }

    /// Collects each rank's `input` in that rank's own of every rank's `outputs`.
    pub fn plan_allgatherv<'a>(
        &'a self,
        input: Option<SendBuffer<'a>>,
        outputs: Vec<RecvBuffer<'a>>,
    ) -> Result<Plan<'a, impl Body + use<>>> {
        self.check_in_place(input.is_none(), true)?;
        let (mut input, mut outputs) =
            (input.map(Packed::input).transpose()?, Blocks::outputs(outputs, self.peer_count())?);
        input.as_ref().map_or(Ok(()), |input| outputs.check_apart(input))?;
        let terms = Terms::if_checking(|terms| {
            let own = input.as_ref().unwrap_or_else(|| &outputs.0[self.rank() as usize]);
            let sent = (0..self.peer_count()).map(|peer| (peer, own));
            terms.sends_to(sent).expects_from(outputs.by_peer(None))
        });
        let buffers =
            input.as_ref().and_then(|input| Buffers::of_input(input)?.with_outputs(&mut outputs));
        let (heading, mut output) =
            ((Signature::of(Kind::Allgatherv), terms), Joined::new(outputs)?);
        let plan = self.plan(heading, self.sharing_beyond_two(), None, async move |call, _| {
            let input = input.as_mut().map(Packed::load);
            let (room, blocks) = output.open(input.is_none().then(|| call.channel.rank()));
            match call.is_inter() {
                false => call.within().allgather(input, room, blocks).await?,
                true => {
                    call.across(async |bridge| {
                        bridge.allgatherv(input.unwrap_or_default(), room).await
                    })
                    .await?
                }
            }
            output.store();
            Ok(())
        });
        Ok(plan.with_shortcut(buffers, |direct, Operands { input, outputs, .. }| {
            let (peer, input) = (direct.partner()?, input?);
            let [own, theirs] = outputs.get_disjoint_mut([peer ^ 1, peer]).ok()?;
            (own.len() == input.len() && direct.suits([own.len(), theirs.len()])).then(|| {
                direct.exchange(
                    once((peer, input)),
                    (input, own.room()),
                    once((peer, theirs.room())),
                )
            })
        }))
    }

    /// Sends block j of rank i's `input` to block i of rank j's `output`. A buffer's blocks are equal.
    #[inline(always)]
    pub fn plan_alltoall<'a>(
        &'a self,
        input: Option<SendBuffer<'a>>,
        output: RecvBuffer<'a>,
    ) -> Result<Plan<'a, impl Body + use<>>> {
        self.check_in_place(input.is_none(), true)?;
        let peers = self.peer_count();
        let received = equal_blocks(output.bytes(), peers)?;
        let sent = match &input {
            Some(input) if input.bytes() != output.bytes() => equal_blocks(input.bytes(), peers)?,
            _ => received,
        };
        let (mut input, mut output) = Packed::pair(input, output)?;
        let buffers = Buffers::of(input.as_ref(), &output)
            .filter(|_| input.as_ref().is_none_or(|input| input.len() == output.len()));
        let terms = Terms::if_checking(
            #[inline(always)]
            |terms| terms.sends(input.as_ref(), peers).expects(Some(&output), peers),
        );
        let heading = (Signature::of(Kind::Alltoall), terms);
        let plan = self.plan(heading, Sharing::IfSetUp, None, async move |call, _| {
            let (room, input) = (output.open(input.is_none()), input.as_mut().map(Packed::load));
            if call.is_inter() {
                call.across(async |bridge| {
                    let inputs: List<_> = (0..peers)
                        .map(|peer| &input.unwrap_or_default()[sent.block(peer)])
                        .collect();
                    bridge
                        .alltoall(&inputs, &mut received.split(room, peers).collect::<List<_>>())
                        .await
                })
                .await?;
            } else {
                call.within().alltoall(input, room).await?;
            }
            output.store();
            Ok(())
        });
        let block = received.start(1);
        Ok(plan.with_shortcut(
            buffers,
            #[inline(always)]
            move |direct, Operands { input, output, .. }| {
                direct.in_one_round(Small::Alltoall { input, output, block })
            },
        ))
    }

    /// Sends `inputs[j]` of rank i to `outputs[i]` of rank j: `MPI_Alltoallv` and `MPI_Alltoallw`.
    pub fn plan_alltoallv<'a>(
        &'a self,
        inputs: Option<Vec<SendBuffer<'a>>>,
        outputs: Vec<RecvBuffer<'a>>,
    ) -> Result<Plan<'a, impl Body + use<>>> {
        self.check_in_place(inputs.is_none(), true)?;
        let mut inputs =
            inputs.map(|inputs| Blocks::inputs(inputs, self.peer_count())).transpose()?;
        let mut outputs = Blocks::outputs(outputs, self.peer_count())?;
        inputs.as_ref().map_or(Ok(()), |inputs| inputs.check_pairs_apart(&outputs))?;
        let terms = Terms::if_checking(|terms| {
            let sent = inputs.as_ref().unwrap_or(&outputs).by_peer(None);
            terms.sends_to(sent).expects_from(outputs.by_peer(None))
        });
        let heading = (Signature::of(Kind::Alltoallv), terms);
        let buffers = inputs
            .as_mut()
            .and_then(|inputs| Buffers::NONE.with_inputs(inputs).with_outputs(&mut outputs));
        let plan = self.plan(heading, Sharing::Never, None, async move |call, _| {
            let inputs = inputs.as_mut().map(Blocks::load);
            let mut rooms = outputs.open(|_| inputs.is_none());
            match call.is_inter() {
                false => call.within().alltoallv(inputs.as_deref(), &mut rooms).await?,
                true => {
                    call.across(async |bridge| {
                        bridge.alltoall(inputs.as_deref().unwrap_or_default(), &mut rooms).await
                    })
                    .await?
                }
            }
            drop(rooms);
            outputs.store_filled(&call.channel.unfilled());
            Ok(())
        });
        Ok(plan.with_shortcut(buffers, |direct, Operands { inputs, outputs, .. }| {
            direct.suits_blocks(outputs).then_some(())?;
            let ((input, sends), (room, receives)) =
                (direct.split(inputs)?, direct.split(outputs)?);
            (input.len() == room.len()).then(|| {
                let sends = sends.map(|(peer, block)| (peer, block.load()));
                let receives = receives.rev().map(|(peer, block)| (peer, block.room()));
                direct.exchange(sends, (input.load(), room.room()), receives)
            })
        }))
    }
}
