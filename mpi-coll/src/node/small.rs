//! The operations that take one round, in which every rank posts an entry and waits for all.

use super::rounds::{Collection, Label};
use super::{Node, Slots};
use crate::{Fold, Reduction, Result, Side};

/// An operation of one round. An `input` of `None` is in place.
#[expect(missing_docs, reason = "the fields are the arguments of `Collective`'s methods")]
pub enum Small<'a> {
    Barrier,
    Allreduce { input: Option<&'a [u8]>, output: &'a mut [u8], op: &'a dyn Reduction },
    Allgather { input: Option<&'a [u8]>, output: &'a mut [u8], block: usize },
    Alltoall { input: Option<&'a [u8]>, output: &'a mut [u8], block: usize },
}

/// A [`Small`] operation that has been posted. It must be finished before the node does another.
pub struct Round<'a, S> {
    node: &'a Node<S>,
    operation: Small<'a>,
    collection: Collection,
}

impl<S: Slots> Node<S> {
    /// Whether the operation's data fits an entry.
    #[inline(always)]
    pub fn holds(&self, operation: &Small<'_>) -> bool {
        self.fits(match operation {
            Small::Barrier => 0,
            Small::Allgather { block, .. } => *block,
            Small::Allreduce { output, .. } | Small::Alltoall { output, .. } => output.len(),
        })
    }

    /// Begins an operation that the node [`holds`](Self::holds), with no future, for a caller that
    /// has its own way to wait. It is the same as [`Collective`](crate::Collective)'s on one host.
    #[inline(always)]
    pub fn begin_small<'a>(&'a self, operation: Small<'a>) -> Round<'a, S> {
        self.post_small(true, operation)
    }

    pub(crate) async fn run_small(&self, sound: bool, operation: Small<'_>) -> Result {
        let mut round = self.post_small(sound, operation);
        self.await_top(&mut round.collection).await?;
        round.finish()
    }

    #[inline(always)]
    fn post_small<'a>(&'a self, sound: bool, operation: Small<'a>) -> Round<'a, S> {
        let own = |block: usize| self.rank * block..(self.rank + 1) * block;
        // The entry is the two parts end to end.
        let (parts, op): ([&[u8]; 2], _) = match &operation {
            Small::Barrier => ([&[], &[]], None),
            Small::Allreduce { input, output, op } => ([input.unwrap_or(output), &[]], Some(*op)),
            Small::Allgather { input, output, block } => {
                ([input.unwrap_or_else(|| &output[own(*block)]), &[]], None)
            }
            // A rank's own block stays at home: two ranks can then swap 8 bytes within their one line.
            Small::Alltoall { input, output, block } => {
                let row = input.unwrap_or(output);
                ([&row[..own(*block).start], &row[own(*block).end..]], None)
            }
        };
        let label = Label::of(parts[0].len() + parts[1].len()).unless_failed(sound);
        self.begin();
        self.post(
            self.rank,
            label,
            #[inline(always)]
            |place| {
                let (first, second) = place.split_at_mut(parts[0].len());
                S::copy(first, parts[0]);
                S::copy(second, parts[1]);
            },
        );
        Round { node: self, collection: self.announce(label, op), operation }
    }
}

impl<S: Slots> Round<'_, S> {
    /// Looks whether every rank has posted. Those who post wake this rank.
    #[inline(always)]
    pub fn is_complete(&mut self) -> bool {
        self.node.collect(&mut self.collection)
    }

    /// Fails if the round will never be complete. A caller that waits for long asks now and then.
    pub fn doubt(&self) -> Result {
        self.node.claimant().map_or(Ok(()), |root| Err(self.node.stranger(root)))
    }

    /// Writes the output.
    ///
    /// # Panics
    /// Unless the round [is complete](Self::is_complete).
    #[inline(always)]
    pub fn finish(self) -> Result {
        let (node, top) = (self.node, self.node.outcome(&self.collection)?);
        match self.operation {
            Small::Barrier => {}
            Small::Allreduce { input, output, op } if node.ranks() == 2 => {
                let (peer, length) = (node.rank ^ 1, output.len());
                Fold::new(op, Side::of(peer, node.rank), input, output)
                    .apply(0, node.data(peer, length));
            }
            Small::Allreduce { output, op, .. } => {
                node.combine(top, 0..top.cube().corners, output, op)
            }
            Small::Allgather { input, output, block } => {
                node.fill(input, output, block, |peer| node.data(peer, block))
            }
            Small::Alltoall { input, output, block } => {
                let (own, length) =
                    (input.map(|row| &row[node.rank * block..][..block]), output.len() - block);
                let column = |peer| node.rank - usize::from(node.rank > peer);
                node.fill(own, output, block, |peer| {
                    &node.data(peer, length)[column(peer) * block..][..block]
                });
            }
        }
        Ok(())
    }
}

impl<S: Slots> Node<S> {
    /// Gives `output` a block from each peer, and this rank's `own` unless that is in place.
    #[inline(always)]
    fn fill<'a>(
        &self,
        own: Option<&'a [u8]>,
        output: &mut [u8],
        block: usize,
        of_peer: impl Fn(usize) -> &'a [u8],
    ) {
        for rank in 0..self.ranks() {
            if let Some(data) = if rank == self.rank { own } else { Some(of_peer(rank)) } {
                S::copy(&mut output[rank * block..][..block], data);
            }
        }
    }
}
