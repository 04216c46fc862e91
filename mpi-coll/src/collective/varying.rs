//! The collectives whose block sizes only the two ranks of each pair know.

use std::mem::take;
use std::pin::pin;

use super::Collective;
use crate::algorithms::{
    Traffic, alltoall_pairwise, alltoall_swap, receive_each, route, send_each,
};
use crate::join::both;
use crate::node::Slots;
use crate::selection::{DIRECT_RANKS, ROUTED_BYTES, WINDOW};
use crate::{Error, Group, Result};

impl<G: Group, S: Slots> Collective<'_, G, S> {
    /// Copies each rank's `input` to that rank's block in the root's `outputs`. Other ranks have no
    /// `outputs`. Only the root may be in place.
    pub async fn gatherv(
        &self,
        input: Option<&[u8]>,
        outputs: &mut [&mut [u8]],
        root: usize,
    ) -> Result {
        let (group, rank) = (self.group, self.group.rank());
        if rank == root {
            self.check.note(copy_block(group, rank, input, take(&mut outputs[rank])));
        }
        let sent = input.filter(|_| rank != root).map(|input| (root, input));
        let result = if group.size() > DIRECT_RANKS {
            Box::pin(routed(group, Traffic::To(root), sent.into_iter(), 0, outputs)).await
        } else if let Some((root, input)) = sent {
            group.send(root, input).await
        } else {
            receive_each(
                group,
                outputs.iter_mut().map(take).enumerate().filter(|&(peer, _)| peer != rank),
                WINDOW,
            )
            .await
        };
        self.finish(result)
    }

    /// Copies each of the root's `inputs` to that rank's `output`. Other ranks have no `inputs`.
    /// Only the root may have no `output`.
    pub async fn scatterv(
        &self,
        inputs: &[&[u8]],
        mut output: Option<&mut [u8]>,
        root: usize,
    ) -> Result {
        let (group, rank) = (self.group, self.group.rank());
        if let Some(own) = output.take_if(|_| rank == root) {
            self.check.note(copy_block(group, rank, Some(inputs[rank]), own));
        }
        let sent = inputs.iter().copied().enumerate().filter(|&(peer, _)| peer != rank);
        let result = if group.size() > DIRECT_RANKS {
            Box::pin(routed(group, Traffic::From(root), sent, root, output.as_mut_slice())).await
        } else if let Some(output) = output {
            group.receive(root, output).await
        } else {
            send_each(group, sent, WINDOW).await
        };
        self.finish(result)
    }

    /// Copies `inputs[j]` of rank i to `outputs[i]` of rank j.
    pub async fn alltoallv(&self, inputs: Option<&[&[u8]]>, outputs: &mut [&mut [u8]]) -> Result {
        let (group, rank, size) = (self.group, self.group.rank(), self.group.size());
        let Some(inputs) = inputs else {
            return self.finish(Box::pin(self.alltoallv_in_place(outputs)).await);
        };
        self.check.note(copy_block(group, rank, Some(inputs[rank]), take(&mut outputs[rank])));
        let result = if size > DIRECT_RANKS {
            let sent = (1..size).map(|step| group.ahead(step)).map(|peer| (peer, inputs[peer]));
            Box::pin(routed(group, Traffic::Any, sent, 0, outputs)).await
        } else {
            let outgoing = |peer| (peer != rank).then(|| inputs[peer]);
            alltoall_pairwise(
                group,
                size,
                outgoing,
                |peer| (peer != rank).then(|| take(&mut outputs[peer])),
                WINDOW,
            )
            .await
        };
        self.finish(result)
    }

    async fn alltoallv_in_place(&self, blocks: &mut [&mut [u8]]) -> Result {
        let (group, mut lengths) = (self.group, vec![0; blocks.len()]);
        if group.size() <= DIRECT_RANKS {
            return alltoall_swap(group, blocks, false).await;
        }
        // Routing copies every small block out before it delivers any, so only large ones are swapped.
        let mut arrived = Vec::new();
        let sent =
            blocks.iter().map(|block| &**block).enumerate().filter(|(_, block)| !block.is_empty());
        route(group, Traffic::Any, sent, ROUTED_BYTES, |source, length, bytes| {
            lengths[source] = length;
            arrived.extend(bytes.map(|bytes| (source, bytes.to_vec())));
        })
        .await?;
        for (peer, block) in blocks.iter_mut().enumerate() {
            self.check.note(Error::check_size(peer, block.len(), lengths[peer]));
            if block.len() != lengths[peer] {
                *block = &mut [];
            }
        }
        for (source, bytes) in arrived {
            let block = take(&mut blocks[source]);
            block.copy_from_slice(&bytes[..block.len()]);
        }
        alltoall_swap(group, blocks, true).await
    }
}

/// Puts the block of `rank` in its room.
fn copy_block<G: Group>(group: &G, rank: usize, input: Option<&[u8]>, room: &mut [u8]) -> Result {
    let Some(input) = input else { return Ok(()) };
    if input.len() >= room.len() || !group.accepts_short(&room[input.len()..]) {
        Error::check_size(rank, room.len(), input.len())?;
    }
    G::copy(&mut room[..input.len()], input);
    Ok(())
}

/// Routes the small blocks and the lengths of the large ones, which then travel directly.
///
/// `sent` is in the order of distance ahead, and `outputs` are for the ranks from `first` onwards.
async fn routed<'a, G: Group>(
    group: &G,
    traffic: Traffic,
    sent: impl Iterator<Item = (usize, &'a [u8])> + Clone,
    first: usize,
    outputs: &mut [&mut [u8]],
) -> Result {
    let (mut outcome, mut large) = (Ok(()), Vec::new());
    let nonempty = sent.clone().filter(|(_, block)| !block.is_empty());
    route(group, traffic, nonempty, ROUTED_BYTES, |source, _, bytes| {
        let output = take(&mut outputs[source - first]);
        match bytes {
            Some(_) => outcome = outcome.and(copy_block(group, source, bytes, output)),
            None => large.push((source, output)),
        }
    })
    .await?;
    for (index, unfilled) in outputs.iter_mut().enumerate() {
        outcome = outcome.and(copy_block(group, first + index, Some(&[]), unfilled));
    }
    large.sort_unstable_by_key(|&(source, _)| group.behind(source));
    let sends = send_each(group, sent.filter(|(_, block)| block.len() > ROUTED_BYTES), WINDOW);
    outcome.and(both(pin!(receive_each(group, large.into_iter(), WINDOW)), pin!(sends)).await)
}
