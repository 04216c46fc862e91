//! Each collective on one team, by messages, with the algorithm that `selection` names.
//!
//! The algorithms for large sizes are boxed, to keep the futures of small operations small.

use smallvec::SmallVec;

use crate::algorithms::*;
use crate::selection::{
    self, Allgather, Allreduce, Alltoall, Bcast, RADIX, Reduce, ReduceScatter, SEGMENT, Scan,
    WINDOW,
};
use crate::team::{Flow, Team};
use crate::{Group, Partition, Reduction, Result};

const NOTHING: Partition<'_> = Partition::Equal(0);

impl<G: Group> Team<'_, G> {
    pub async fn barrier(self) -> Result {
        if self.size() == 2 {
            self.exchange(self.ahead(1), &[], self.ahead(1), &mut []).await
        } else {
            barrier_dissemination(&self, RADIX).await
        }
    }

    pub async fn bcast(self, buffer: &mut [u8], root: usize) -> Result {
        let (team, choice) =
            (self.flowing(Flow::Outward), selection::bcast(self.shape(), buffer.len()));
        if choice == Bcast::Knomial {
            bcast_knomial(&team, buffer, root, RADIX).await?;
            return team.answer_probes().await;
        }
        Box::pin(async move {
            let team = team
                .rehearse(buffer.len(), async |team| {
                    bcast_knomial(team, &mut [], root, RADIX).await
                })
                .await?;
            match choice {
                Bcast::Pipelined => bcast_pipelined(&team, buffer, root, SEGMENT).await,
                _ => bcast_scatter_allgather(&team, buffer, root).await,
            }
        })
        .await
    }

    pub async fn reduce(
        self,
        input: Option<&[u8]>,
        output: &mut [u8],
        op: &dyn Reduction,
        root: usize,
    ) -> Result {
        let bytes = input.unwrap_or(output).len();
        let (team, choice) = (self.flowing(Flow::Inward), selection::reduce(self.shape(), bytes));
        if choice == Reduce::Binomial {
            reduce_binomial(&team, input, output, op, root).await?;
            return team.answer_probes().await;
        }
        Box::pin(async move {
            let team = team
                .rehearse(bytes, async |team| {
                    reduce_binomial(team, Some(&[]), &mut [], op, root).await
                })
                .await?;
            reduce_rabenseifner(&team, input, output, op, root).await
        })
        .await
    }

    pub async fn rehearse_allreduce(self, bytes: usize, op: &dyn Reduction) -> Result<Self> {
        self.rehearse(bytes, async |team| allreduce_doubling(team, None, &mut [], op).await).await
    }

    pub async fn allreduce(
        self,
        input: Option<&[u8]>,
        output: &mut [u8],
        op: &dyn Reduction,
    ) -> Result {
        let choice = selection::allreduce(self.shape(), output.len(), op.commutative());
        if choice == Allreduce::Doubling {
            return allreduce_doubling(&self, input, output, op).await;
        }
        Box::pin(async move {
            let team = self.rehearse_allreduce(output.len(), op).await?;
            match choice {
                Allreduce::Ring => allreduce_ring(&team, input, output, op).await,
                _ => allreduce_rabenseifner(&team, input, output, op).await,
            }
        })
        .await
    }

    pub async fn allgather(
        self,
        input: Option<&[u8]>,
        output: &mut [u8],
        blocks: Partition<'_>,
    ) -> Result {
        if self.size() == 2 {
            return self.allgather_pair(input, output, blocks).await;
        }
        settle(&self, input, &mut output[blocks.block(self.rank())]);
        if selection::allgather(self.shape(), output.len()) == Allgather::Bruck {
            return allgather_bruck(&self, output, blocks).await;
        }
        Box::pin(async move {
            let team = self
                .rehearse(output.len(), async |team| allgather_bruck(team, &mut [], NOTHING).await)
                .await?;
            allgather_ring(&team, output, blocks).await
        })
        .await
    }

    /// Sends from `input` rather than from its fresh copy, which the peer would have to fetch from
    /// this core's cache.
    async fn allgather_pair(
        self,
        input: Option<&[u8]>,
        output: &mut [u8],
        blocks: Partition<'_>,
    ) -> Result {
        let (first, second) = output.split_at_mut(blocks.start(1));
        let (mine, theirs) = if self.rank() == 0 { (first, second) } else { (second, first) };
        self.exchange(self.ahead(1), input.unwrap_or(mine), self.ahead(1), theirs).await?;
        settle(&self, input, mine);
        Ok(())
    }

    pub async fn alltoall(self, input: Option<&[u8]>, output: &mut [u8]) -> Result {
        let block = output.len() / self.size();
        let team = match selection::alltoall(self.shape(), block) {
            None => self,
            Some(Alltoall::Bruck) => return alltoall_bruck(&self, input, output).await,
            Some(Alltoall::Pairwise) => {
                Box::pin(
                    self.rehearse(block, async |team| alltoall_bruck(team, None, &mut []).await),
                )
                .await?
            }
        };
        let blocks = Partition::Equal(block);
        let mut incoming: SmallVec<[_; 4]> = blocks.split(output, team.size()).collect();
        let Some(input) = input else {
            return Box::pin(alltoall_swap(&team, &mut incoming, false)).await;
        };
        let own = std::mem::take(&mut incoming[team.rank()]);
        let outgoing = |peer| (peer != team.rank()).then(|| &input[blocks.block(peer)]);
        let incoming = |peer| (peer != team.rank()).then(|| std::mem::take(&mut incoming[peer]));
        alltoall_pairwise(&team, team.size(), outgoing, incoming, WINDOW).await?;
        G::copy(own, &input[blocks.block(team.rank())]);
        Ok(())
    }

    /// For commutative operations.
    pub async fn reduce_scatter(
        self,
        input: &[u8],
        output: &mut [u8],
        blocks: Partition<'_>,
        op: &dyn Reduction,
    ) -> Result {
        if self.shape().is_flat() {
            let at_once = selection::reduce_scatter_at_once(self.shape(), input.len());
            return reduce_scatter_direct(&self, input, output, blocks, op, at_once).await;
        }
        if selection::reduce_scatter(self.shape(), input.len()) == ReduceScatter::Halving {
            return reduce_scatter_halving(&self, input, output, blocks, op).await;
        }
        Box::pin(async move {
            let team = self
                .rehearse(input.len(), async |team| {
                    reduce_scatter_halving(team, &[], &mut [], NOTHING, op).await
                })
                .await?;
            reduce_scatter_ring(&team, input, output, blocks, op).await
        })
        .await
    }

    pub async fn scan(
        self,
        input: Option<&[u8]>,
        output: &mut [u8],
        op: &dyn Reduction,
        prefix: Prefix,
    ) -> Result {
        let bytes = input.unwrap_or(output).len();
        let (team, choice) = (self.flowing(Flow::Inward), selection::scan(self.shape(), bytes));
        if choice == Scan::Doubling {
            scan_doubling(&team, input, output, op, prefix).await?;
            return team.answer_probes().await;
        }
        Box::pin(async move {
            let team = team
                .rehearse(bytes, async |team| scan_doubling(team, None, &mut [], op, prefix).await)
                .await?;
            scan_chain(&team, input, output, op, prefix, SEGMENT).await
        })
        .await
    }
}
