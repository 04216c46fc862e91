//! Broadcast, gather and scatter.

use std::iter::empty;

use super::packed::{Blocks, Packed, equal_blocks};
use super::plan::{Body, Heading, Plan, Sharing};
use super::shortcut::{Buffers, Operands};
use super::signature::{Kind, Signature};
use super::terms::Terms;
use crate::{Comm, Error, ErrorClass, RecvBuffer, Result, SendBuffer};

/// The root of an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    /// This rank; of the remote group, on an intercommunicator.
    Rank(u32),
    /// This process, on an intercommunicator: `MPI_ROOT`.
    Own,
    /// Another process of the local group of an intercommunicator: `MPI_PROC_NULL`.
    Null,
}

impl From<u32> for Root {
    fn from(rank: u32) -> Self {
        Self::Rank(rank)
    }
}

/// A process's part in an operation with a root. Buffers for a part that it does not have are empty.
#[derive(Clone, Copy, Debug)]
pub struct Role {
    /// Whether it has the root's buffer.
    pub is_root: bool,
    /// Whether it sends to the root or receives from it, as the root of an intracommunicator does too.
    pub is_leaf: bool,
    /// Without either part, it is this process's own rank.
    pub(super) root: usize,
}

impl Role {
    /// The heading of an operation in which this process has this part, and the `terms` stated.
    #[inline(always)]
    pub(super) fn heading(
        self,
        signature: Signature,
        terms: impl FnOnce(&mut Terms) -> &mut Terms,
    ) -> Heading {
        (
            signature.at(self.root),
            Terms::if_checking(
                #[inline(always)]
                |stated| terms(stated.role(self)),
            ),
        )
    }
}

impl Comm {
    /// This process's part in an operation with `root`, if that is a valid one.
    #[inline(always)]
    pub fn role(&self, root: Root) -> Result<Role> {
        let is_inter = self.remote_group().is_some();
        match root {
            Root::Rank(root) if root < self.peers().size() => Ok(Role {
                is_root: !is_inter && root == self.rank(),
                is_leaf: true,
                root: root as usize,
            }),
            Root::Own | Root::Null if is_inter => {
                Ok(Role { is_root: root == Root::Own, is_leaf: false, root: self.rank() as usize })
            }
            _ => Err(self.bad_root(root)),
        }
    }

    #[cold]
    fn bad_root(&self, root: Root) -> Error {
        let Root::Rank(root) = root else {
            return Error::new(
                ErrorClass::Root,
                "MPI_ROOT and MPI_PROC_NULL are roots only on an intercommunicator",
            );
        };
        Error::new(
            ErrorClass::Root,
            format_args!("the root is {root}, but there are only {} ranks", self.peers().size()),
        )
    }

    /// Fails if a call is in place where it may not be.
    #[inline(always)]
    pub(super) fn check_in_place(&self, is_in_place: bool, is_root: bool) -> Result<()> {
        match (is_in_place, self.remote_group()) {
            (true, Some(_)) => Err(Error::new(
                ErrorClass::Buffer,
                "MPI_IN_PLACE is not allowed on an intercommunicator",
            )),
            (true, None) if !is_root => {
                Err(Error::new(ErrorClass::Buffer, "only the root may pass MPI_IN_PLACE"))
            }
            _ => Ok(()),
        }
    }

    /// For an operation in which two ranks have one message each way at most, and no use for slots.
    #[inline(always)]
    pub(super) fn sharing_beyond_two(&self) -> Sharing {
        if self.size() == 2 { Sharing::Never } else { Sharing::IfSetUp }
    }

    /// The number of blocks in the root's buffer, or 0 on any other process.
    fn blocks_at(&self, role: Role) -> usize {
        if role.is_root { self.peers().size() as usize } else { 0 }
    }

    /// Copies the root's buffer, which is only read, to the others'.
    #[inline(always)]
    pub fn plan_bcast<'a>(
        &'a self,
        buffer: RecvBuffer<'a>,
        root: Root,
    ) -> Result<Plan<'a, impl Body + use<>>> {
        let (role, mut buffer) = (self.role(root)?, Packed::output(buffer)?);
        let buffers = Buffers::of(None, &buffer);
        let heading = role.heading(
            Signature::of(Kind::Bcast),
            #[inline(always)]
            |terms| match role.is_root {
                true => terms.sends(Some(&buffer), 1),
                false => terms.expects(Some(&buffer), role.is_leaf.into()),
            },
        );
        let plan = self.plan(heading, self.sharing_beyond_two(), None, async move |call, _| {
            let bytes = buffer.open(role.is_root);
            match role {
                _ if !call.is_inter() => call.within().bcast(bytes, role.root).await?,
                Role { is_root: false, is_leaf: false, .. } => return Ok(()),
                _ => {
                    call.across(async |bridge| {
                        if role.is_root {
                            bridge.send_as_root(bytes).await
                        } else {
                            bridge.bcast(bytes, role.root).await
                        }
                    })
                    .await?
                }
            }
            if !role.is_root {
                buffer.store();
            }
            Ok(())
        });
        Ok(plan.with_shortcut(
            buffers,
            #[inline(always)]
            move |direct, Operands { output, .. }| {
                let peer = direct.partner()?;
                Some(if role.is_root {
                    direct.send(peer, output)
                } else {
                    direct.receive(peer, output)
                })
            },
        ))
    }

    /// Collects each rank's `input` in the root's `output`, which has an equal block for each.
    pub fn plan_gather<'a>(
        &'a self,
        input: Option<SendBuffer<'a>>,
        output: RecvBuffer<'a>,
        root: Root,
    ) -> Result<Plan<'a, impl Body + use<>>> {
        let role = self.role(root)?;
        self.check_in_place(input.is_none(), role.is_root)?;
        equal_blocks(output.bytes(), self.blocks_at(role))?;
        let (mut input, mut output) = Packed::pair(input, output)?;
        let heading = role.heading(Signature::of(Kind::Gather), |terms| {
            terms.sends(input.as_ref(), role.is_leaf.into());
            terms.expects(Some(&output), self.blocks_at(role))
        });
        let buffers = Buffers::of(input.as_ref(), &output);
        let plan = self.plan(heading, Sharing::Never, None, async move |call, _| {
            let (room, input) = (output.open(input.is_none()), input.as_mut().map(Packed::load));
            if !call.is_inter() {
                call.within().gather(input, room, role.root).await?;
            } else if role.is_root {
                call.across(async |bridge| bridge.receive_as_root(room).await).await?;
            } else if role.is_leaf {
                call.across(async |bridge| {
                    bridge.gather(input.unwrap_or_default(), role.root).await
                })
                .await?;
            }
            output.store_filled(&call.channel.unfilled());
            Ok(())
        });
        Ok(plan.with_shortcut(buffers, move |direct, Operands { input, output, .. }| {
            let input = input.filter(|_| direct.is_flat() && direct.suits([output.len()]))?;
            if !role.is_root {
                return Some(direct.send(role.root, input));
            }
            let block = input.len();
            (block > 0 && block * direct.size() == output.len()).then(|| {
                let (lower, rest) = output.split_at_mut(role.root * block);
                let (own, higher) = rest.split_at_mut(block);
                let higher = (role.root + 1..).zip(higher.chunks_mut(block));
                direct.exchange(
                    empty(),
                    (input, own),
                    higher.chain(lower.chunks_mut(block).enumerate()),
                )
            })
        }))
    }

    /// Collects each rank's `input` in that rank's own of the root's `outputs`.
    pub fn plan_gatherv<'a>(
        &'a self,
        input: Option<SendBuffer<'a>>,
        outputs: Vec<RecvBuffer<'a>>,
        root: Root,
    ) -> Result<Plan<'a, impl Body + use<>>> {
        let role = self.role(root)?;
        self.check_in_place(input.is_none(), role.is_root)?;
        let (mut input, mut outputs) = (
            input.map(Packed::input).transpose()?,
            Blocks::outputs(outputs, self.blocks_at(role))?,
        );
        input.as_ref().map_or(Ok(()), |input| outputs.check_apart(input))?;
        let heading = role.heading(Signature::of(Kind::Gatherv), |terms| {
            terms.sends_to(input.iter().map(|input| (role.root, input)));
            terms.expects_from(outputs.by_peer(input.is_none().then_some(role.root)))
        });
        let buffers =
            input.as_ref().and_then(|input| Buffers::of_input(input)?.with_outputs(&mut outputs));
        let plan = self.plan(heading, Sharing::Never, None, async move |call, _| {
            let input = input.as_mut().map(Packed::load);
            let mut rooms = outputs.open(|peer| input.is_none() && peer == role.root);
            if !call.is_inter() {
                call.within().gatherv(input, &mut rooms, role.root).await?;
            } else if role.is_root {
                call.across(async |bridge| bridge.gatherv_as_root(&mut rooms).await).await?;
            } else if role.is_leaf {
                call.across(async |bridge| {
                    bridge.gatherv(input.unwrap_or_default(), role.root).await
                })
                .await?;
            }
            drop(rooms);
            outputs.store_filled(&call.channel.unfilled());
            Ok(())
        });
        Ok(plan.with_shortcut(buffers, move |direct, Operands { input, outputs, .. }| {
            let input = input.filter(|_| direct.has_few_ranks() && direct.suits_blocks(outputs))?;
            if !role.is_root {
                return Some(direct.send(role.root, input));
            }
            let (own, others) =
                direct.split(outputs).filter(|(own, _)| own.len() == input.len())?;
            let receives = others.map(|(peer, block)| (peer, block.room()));
            Some(direct.exchange(empty(), (input, own.room()), receives))
        }))
    }

    /// Gives each rank its equal block of the root's `input`. A root with no `output` is in place.
    pub fn plan_scatter<'a>(
        &'a self,
        input: SendBuffer<'a>,
        output: Option<RecvBuffer<'a>>,
        root: Root,
    ) -> Result<Plan<'a, impl Body + use<>>> {
        let role = self.role(root)?;
        self.check_in_place(output.is_none(), role.is_root)?;
        equal_blocks(input.bytes(), self.blocks_at(role))?;
        let (mut input, mut output) =
            (Packed::input(input)?, output.map(Packed::output).transpose()?);
        output.as_ref().map_or(Ok(()), |output| input.check_apart(output))?;
        let heading = role.heading(Signature::of(Kind::Scatter), |terms| {
            terms.sends(Some(&input), self.blocks_at(role));
            terms.expects(output.as_ref(), role.is_leaf.into())
        });
        let buffers = output.as_ref().and_then(|output| Buffers::of(Some(&input), output));
        let plan = self.plan(heading, Sharing::Never, None, async move |call, _| {
            let (input, room) = (input.load(), output.as_mut().map(Packed::room));
            if !call.is_inter() {
                call.within().scatter(input, room, role.root).await?;
            } else if role.is_root {
                call.across(async |bridge| bridge.send_as_root(input).await).await?;
            } else if role.is_leaf {
                call.across(async |bridge| {
                    bridge.scatter(room.unwrap_or_default(), role.root).await
                })
                .await?;
            }
            output.iter_mut().for_each(|output| output.store_filled(&call.channel.unfilled()));
            Ok(())
        });
        Ok(plan.with_shortcut(buffers, move |direct, Operands { input, output, .. }| {
            let input = input.filter(|_| direct.is_flat() && direct.suits([output.len()]))?;
            if !role.is_root {
                return Some(direct.receive(role.root, output));
            }
            let len = output.len();
            (len * direct.size() == input.len()).then(|| {
                let block = |rank| (rank, &input[rank * len..][..len]);
                let sends = (role.root + 1..direct.size()).chain(0..role.root).map(block);
                direct.exchange(sends, (block(role.root).1, output), empty())
            })
        }))
    }

    /// Gives each rank its own of the root's `inputs`. A root with no `output` is in place.
    pub fn plan_scatterv<'a>(
        &'a self,
        inputs: Vec<SendBuffer<'a>>,
        output: Option<RecvBuffer<'a>>,
        root: Root,
    ) -> Result<Plan<'a, impl Body + use<>>> {
        let role = self.role(root)?;
        self.check_in_place(output.is_none(), role.is_root)?;
        let (mut inputs, mut output) = (
            Blocks::inputs(inputs, self.blocks_at(role))?,
            output.map(Packed::output).transpose()?,
        );
        output.as_ref().map_or(Ok(()), |output| inputs.check_apart(output))?;
        let heading = role.heading(Signature::of(Kind::Scatterv), |terms| {
            terms.sends_to(inputs.by_peer(output.is_none().then_some(role.root)));
            terms.expects_from(output.iter().map(|output| (role.root, output)))
        });
        let buffers = output.as_ref().and_then(|output| Buffers::of(None, output));
        let buffers = buffers.map(|buffers| buffers.with_inputs(&mut inputs));
        let plan = self.plan(heading, Sharing::Never, None, async move |call, _| {
            let (inputs, room) = (inputs.load(), output.as_mut().map(Packed::room));
            if !call.is_inter() {
                call.within().scatterv(&inputs, room, role.root).await?;
            } else if role.is_root {
                call.across(async |bridge| bridge.scatterv_as_root(&inputs).await).await?;
            } else if role.is_leaf {
                call.across(async |bridge| {
                    bridge.scatterv(room.unwrap_or_default(), role.root).await
                })
                .await?;
            }
            output.iter_mut().for_each(|output| output.store_filled(&call.channel.unfilled()));
            Ok(())
        });
        Ok(plan.with_shortcut(buffers, move |direct, Operands { inputs, output, .. }| {
            (direct.has_few_ranks() && direct.suits([output.len()])).then_some(())?;
            if !role.is_root {
                return Some(direct.receive(role.root, output));
            }
            let (own, others) =
                direct.split(inputs).filter(|(own, _)| own.len() == output.len())?;
            let sends = others.map(|(peer, block)| (peer, block.load()));
            Some(direct.exchange(sends, (own.load(), output), empty()))
        }))
    }
}
