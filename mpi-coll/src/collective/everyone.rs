//! Barrier, allgather and alltoall.

use super::rooted::{HostOrder, to_rank_order};
use super::{Collective, Levels};
use crate::algorithms::{Traffic, gather_binomial, route, scatter_binomial};
use crate::node::{Outcome, Slots, Small};
use crate::scratch::Scratch;
use crate::{Error, Group, Hosts, Partition, Reduction, Result, selection};

/// Bitwise or. Of a value and its complement, it shows whether all ranks have the same value.
struct Or;

impl Reduction for Or {
    fn element_size(&self) -> usize {
        1
    }

    fn commutative(&self) -> bool {
        true
    }

    fn combine(&self, left: &[u8], right: &mut [u8]) {
        right.iter_mut().zip(left).for_each(|(right, left)| *right |= left);
    }
}

impl<G: Group, S: Slots> Collective<'_, G, S> {
    /// Returns once every rank has called it.
    pub async fn barrier(&self) -> Result {
        match (self.hosts, self.node) {
            (Some(_), _) => Box::pin(self.allreduce(None, &mut [], &Or)).await,
            (None, Some(node)) => {
                self.finish(node.run_small(self.check.is_sound(), Small::Barrier).await)
            }
            (None, None) => self.finish(self.everyone().barrier().await),
        }
    }

    /// Whether `mine` holds on every rank.
    pub async fn all(&self, mine: bool) -> Result<bool> {
        let mut objections = [u8::from(!mine)];
        self.allreduce(None, &mut objections, &Or).await?;
        Ok(objections == [0])
    }

    pub(super) async fn agree_on_size(&self, bytes: usize) -> Result {
        let mine = [bytes as u64, !(bytes as u64)].map(u64::to_le_bytes);
        let mut seen = mine;
        self.allreduce(None, seen.as_flattened_mut(), &Or).await?;
        if seen == mine {
            return Ok(());
        }
        // Every rank is here, so they can find out together which differ.
        let mut sizes = vec![[0; 8]; self.group.size()];
        let (input, equal) = (Some(&mine[0][..]), Partition::Equal(8));
        Box::pin(self.allgather(input, sizes.as_flattened_mut(), equal)).await?;
        let check =
            |(peer, size)| Error::check_size(peer, bytes, u64::from_le_bytes(size) as usize);
        self.finish(sizes.into_iter().enumerate().try_for_each(check))
    }

    /// Puts each rank's `input` in that rank's own of the `blocks` of every rank's `output`.
    pub async fn allgather(
        &self,
        input: Option<&[u8]>,
        output: &mut [u8],
        blocks: Partition<'_>,
    ) -> Result {
        let input = self.own_block(input, &mut output[blocks.block(self.group.rank())]);
        if let Some(hosts) = self.hosts {
            return Box::pin(self.allgather_by_leaders(hosts, input, output, blocks)).await;
        }
        let mut team = self.everyone();
        if let Some(node) = self.node {
            let sound = self.check.is_sound();
            let outcome = match blocks {
                Partition::Equal(block) => {
                    node.run(sound, Small::Allgather { input, output, block }).await
                }
                _ => Box::pin(node.allgatherv(sound, input, output, blocks)).await,
            };
            match outcome {
                Ok(Outcome::Agreed) => team = team.agreed(),
                result => return self.finish(result.map(drop)),
            }
        }
        self.finish(team.allgather(input, output, blocks).await)
    }

    async fn allgather_by_leaders(
        &self,
        hosts: &Hosts,
        input: Option<&[u8]>,
        output: &mut [u8],
        blocks: Partition<'_>,
    ) -> Result {
        let (levels, sorted) =
            (Levels::new(self.everyone(), hosts, 0), HostOrder::new(hosts, blocks));
        let home = hosts.host_of(self.group.rank());
        let mine = Some(input.unwrap_or_else(|| &output[blocks.block(self.group.rank())]));
        if let Some(leaders) = levels.leaders {
            let mut by_host = Scratch::new(self.group, output.len());
            gather_binomial(
                &levels.host,
                mine,
                &mut by_host[sorted.per_host().block(home)],
                sorted.on_host(home),
                0,
            )
            .await?;
            self.check.note(leaders.allgather(None, &mut by_host, sorted.per_host()).await);
            to_rank_order(hosts, &by_host, output, blocks);
        } else {
            gather_binomial(&levels.host, mine, &mut [], sorted.on_host(home), 0).await?;
        }
        self.finish(self.bcast_on(levels.host, output, 0).await)
    }

    /// Sends block j of rank i's `input` to block i of rank j's `output`.
    pub async fn alltoall(&self, input: Option<&[u8]>, output: &mut [u8]) -> Result {
        let input = input.filter(|input| self.fits(input.len(), output.len()));
        let mut team = self.everyone();
        if let Some(hosts) = self.hosts {
            Box::pin(self.agree_on_size(output.len())).await?;
            if selection::alltoall_by_leaders(
                team.size(),
                hosts.largest(),
                output.len() / team.size(),
            ) {
                return self.finish(Box::pin(self.alltoall_by_leaders(hosts, input, output)).await);
            }
            team = team.agreed();
        } else if let Some(node) = self.node {
            let block = output.len() / team.size();
            match node.run(self.check.is_sound(), Small::Alltoall { input, output, block }).await {
                Ok(Outcome::Agreed) => team = team.agreed(),
                result => return self.finish(result.map(drop)),
            }
        }
        self.finish(team.alltoall(input, output).await)
    }

    /// Each leader collects its host's rows, and routes one parcel to every other leader.
    async fn alltoall_by_leaders(
        &self,
        hosts: &Hosts,
        input: Option<&[u8]>,
        output: &mut [u8],
    ) -> Result {
        let Levels { host, leaders, .. } = Levels::new(self.everyone(), hosts, 0);
        let (row, block) = (output.len(), output.len() / self.group.size());
        let mut rows = Scratch::new(self.group, leaders.map_or(0, |_| host.size() * row));
        gather_binomial(&host, Some(input.unwrap_or(output)), &mut rows, Partition::Equal(row), 0)
            .await?;
        if let Some(leaders) = leaders.filter(|_| block > 0) {
            // Column by column, so that what goes to one host is in one piece.
            let mut columns = Scratch::new(self.group, 0);
            for &to in hosts.order() {
                rows.chunks(row)
                    .for_each(|row| columns.append(&row[to as usize * block..][..block]));
            }
            let per_host = Partition::Bounds { bounds: hosts.bounds(), unit: host.size() * block };
            let parcels = (0..hosts.count()).map(|to| (to, &columns[per_host.block(to)]));
            route(&leaders, Traffic::Any, parcels, usize::MAX, |source, _, parcel| {
                let mut arrived = parcel.unwrap_or_default().chunks(block);
                for row in rows.chunks_mut(row) {
                    for (&from, arrived) in hosts.members(source).iter().zip(&mut arrived) {
                        row[from as usize * block..][..block].copy_from_slice(arrived);
                    }
                }
            })
            .await?;
        }
        scatter_binomial(&host, &rows, Some(output), Partition::Equal(row), 0).await
    }
}
