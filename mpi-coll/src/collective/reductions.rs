//! Reduce, allreduce, reduce-scatter and scan.

use super::{Collective, Levels};
use crate::algorithms::Prefix;
use crate::node::{Outcome, Slots, Small};
use crate::scratch::Scratch;
use crate::team::Team;
use crate::{Fold, Group, Hosts, Partition, Reduction, Result, Side, selection};

impl<G: Group, S: Slots> Collective<'_, G, S> {
    /// The hosts, if reducing host by host keeps the order that `op` needs.
    fn hosts_for(&self, op: &dyn Reduction) -> Option<&Hosts> {
        self.hosts.filter(|hosts| hosts.is_consecutive() || op.commutative())
    }

    /// Combines every rank's `input` into the root's `output`. Only the root may be in place.
    pub async fn reduce(
        &self,
        input: Option<&[u8]>,
        output: &mut [u8],
        op: &dyn Reduction,
        root: usize,
    ) -> Result {
        if self.group.size() == 2 {
            // One message whatever the size, so there is no choice of algorithm to check.
            let peer = self.group.rank() ^ 1;
            return self.finish(match peer == root {
                true => self.group.send(peer, input.unwrap_or_default()).await,
                false => {
                    self.group
                        .receive_fold(peer, Fold::new(op, Side::of(peer, root), input, output))
                        .await
                }
            });
        }
        if self.hosts.is_none() {
            return self.finish(self.reduce_on(self.everyone(), input, output, op, root).await);
        }
        let across_hosts = Box::pin(async move {
            let Some(hosts) = self.hosts_for(op) else {
                return self.everyone().reduce(input, output, op, root).await;
            };
            let levels = Levels::new(self.everyone(), hosts, root);
            let relays = levels.leaders.is_some() && self.group.rank() != root;
            let mut relayed =
                relays.then(|| Scratch::new(self.group, input.unwrap_or(output).len()));
            let of_host = relayed.as_deref_mut().unwrap_or(output);
            self.check.note(self.reduce_on(levels.host, input, of_host, op, levels.leader).await);
            match levels.leaders {
                Some(leaders) if relays => {
                    leaders.reduce(Some(of_host), &mut [], op, levels.root).await
                }
                Some(leaders) => leaders.reduce(None, of_host, op, levels.root).await,
                None => Ok(()),
            }
        });
        self.finish(across_hosts.await)
    }

    async fn reduce_on(
        &self,
        mut team: Team<'_, G>,
        input: Option<&[u8]>,
        output: &mut [u8],
        op: &dyn Reduction,
        root: usize,
    ) -> Result {
        if let Some(node) = self.node_for_roots() {
            let outcome = node.reduce(self.check.is_sound(), input, output, op, root).await;
            match outcome.map_err(|error| self.of_node(team, error))? {
                Outcome::Done => return Ok(()),
                Outcome::Agreed => team = team.agreed(),
            }
        }
        team.reduce(input, output, op, root).await
    }

    /// Combines every rank's `input` into every rank's `output`, with the same bits on all.
    pub async fn allreduce(
        &self,
        input: Option<&[u8]>,
        output: &mut [u8],
        op: &dyn Reduction,
    ) -> Result {
        if let Some(hosts) = self.hosts_for(op) {
            return Box::pin(self.allreduce_by_leaders(hosts, input, output, op)).await;
        }
        let mut team = self.everyone();
        if let Some(node) = self.node.filter(|_| self.hosts.is_none()) {
            match node.run(self.check.is_sound(), Small::Allreduce { input, output, op }).await {
                Ok(Outcome::Agreed) => team = team.agreed(),
                result => return self.finish(result.map(drop)),
            }
        }
        self.finish(team.allreduce(input, output, op).await)
    }

    async fn allreduce_by_leaders(
        &self,
        hosts: &Hosts,
        input: Option<&[u8]>,
        output: &mut [u8],
        op: &dyn Reduction,
    ) -> Result {
        let levels = Levels::new(self.everyone(), hosts, 0);
        if let Some(leaders) = levels.leaders {
            self.check.note(self.reduce_on(levels.host, input, output, op, levels.leader).await);
            self.check.note(leaders.allreduce(None, output, op).await);
        } else {
            self.check.note(
                self.reduce_on(
                    levels.host,
                    Some(input.unwrap_or(output)),
                    &mut [],
                    op,
                    levels.leader,
                )
                .await,
            );
        }
        self.finish(self.bcast_on(levels.host, output, levels.leader).await)
    }

    /// Succeeds if every rank of one host has an allreduce of `bytes` too. Ranks that call
    /// [`allreduce`](Self::allreduce) with no node instead get an error, as this does.
    ///
    /// This lets ranks stop to set up a node for the sake of one large operation.
    pub async fn announce_allreduce(&self, bytes: usize, op: &dyn Reduction) -> Result {
        self.finish(self.everyone().rehearse_allreduce(bytes, op).await.map(drop))
    }

    /// Combines every rank's `input`, and leaves each rank with its own of the `blocks`.
    pub async fn reduce_scatter(
        &self,
        input: &[u8],
        output: &mut [u8],
        blocks: Partition<'_>,
        op: &dyn Reduction,
    ) -> Result {
        let mut team = self.everyone();
        let mut through_root = !op.commutative();
        if self.hosts.is_some() {
            Box::pin(self.agree_on_size(input.len())).await?;
            through_root |= selection::reduce_scatter_by_leaders(input.len());
            team = team.agreed();
        }
        if !through_root {
            return self.finish(team.reduce_scatter(input, output, blocks, op).await);
        }
        Box::pin(async move {
            let mut whole =
                Scratch::new(self.group, if team.rank() == 0 { input.len() } else { 0 });
            self.check.note(self.reduce(Some(input), &mut whole, op, 0).await);
            self.finish(self.scatter_by_tree(team, &whole, Some(output), blocks, 0).await)
        })
        .await
    }

    /// Combines the `input` of the ranks in each rank's `prefix` into its `output`.
    pub async fn scan(
        &self,
        input: Option<&[u8]>,
        output: &mut [u8],
        op: &dyn Reduction,
        prefix: Prefix,
    ) -> Result {
        let mut team = self.everyone();
        if let Some(node) =
            self.node_for_roots().filter(|_| self.hosts.is_none() && team.shape().is_flat())
        {
            let outcome = node.scan(self.check.is_sound(), input, output, op, prefix).await;
            match outcome.map_err(|error| self.of_node(team, error)) {
                Ok(Outcome::Agreed) => team = team.agreed(),
                result => return self.finish(result.map(drop)),
            }
        }
        self.finish(team.scan(input, output, op, prefix).await)
    }
}
