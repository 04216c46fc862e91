//! Broadcast, gather and scatter.

use super::{Collective, Levels};
use crate::algorithms::{gather_binomial, receive_each, scatter_binomial, send_each, settle};
use crate::node::Slots;
use crate::scratch::Scratch;
use crate::selection::{self, Reach, Rooted, WINDOW};
use crate::team::{Flow, Team};
use crate::{Group, Hosts, Partition, Result};

impl<G: Group, S: Slots> Collective<'_, G, S> {
    /// Copies the root's `buffer` to every rank's. The root's is only read.
    pub async fn bcast(&self, buffer: &mut [u8], root: usize) -> Result {
        if self.group.size() == 2 {
            // One message whatever the size, so there is no choice of algorithm to check.
            let (team, peer) = (self.everyone(), self.group.rank() ^ 1);
            return self.finish(match peer == root {
                true => team.receive(peer, buffer).await,
                false => team.send(peer, buffer).await,
            });
        }
        let Some(hosts) = self.hosts else {
            return self.finish(self.bcast_on(self.everyone(), buffer, root).await);
        };
        Box::pin(async move {
            let levels = Levels::new(self.everyone(), hosts, root);
            if let Some(leaders) = levels.leaders {
                self.check.note(leaders.bcast(buffer, levels.root).await);
            }
            self.finish(self.bcast_on(levels.host, buffer, levels.leader).await)
        })
        .await
    }

    /// Copies the `buffer` of each host's lowest rank to those of the host's other ranks.
    pub async fn bcast_within_host(&self, buffer: &mut [u8]) -> Result {
        let team = match self.hosts {
            Some(hosts) => Levels::new(self.everyone(), hosts, 0).host,
            None if self.reach == Reach::Host => self.everyone(),
            None => return Ok(()),
        };
        self.finish(self.bcast_on(team, buffer, 0).await)
    }

    pub(super) async fn bcast_on(
        &self,
        team: Team<'_, G>,
        buffer: &mut [u8],
        root: usize,
    ) -> Result {
        match self.node_for_roots() {
            Some(node) => {
                let outcome = node.bcast(self.check.is_sound(), buffer, root).await;
                outcome.map_err(|error| self.of_node(team, error))
            }
            None => team.bcast(buffer, root).await,
        }
    }

    /// Collects every rank's `input` in the root's `output`. Only the root may be in place.
    pub async fn gather(&self, input: Option<&[u8]>, output: &mut [u8], root: usize) -> Result {
        let team = self.everyone().flowing(Flow::Inward);
        let block = if team.rank() == root {
            output.len() / team.size()
        } else {
            input.unwrap_or_default().len()
        };
        let input = match team.rank() == root {
            true => self.own_block(input, &mut output[Partition::Equal(block).block(root)]),
            false => input,
        };
        let choice = selection::rooted(team.shape(), block);
        if choice == Rooted::Binomial {
            self.check.note(self.gather_by_tree(team, input, output, block, root).await);
            return self.finish(team.answer_probes().await);
        }
        let team = match team.shape().is_flat() {
            true => team.flowing(Flow::Everywhere),
            false => {
                Box::pin(team.rehearse(block, async |team| {
                    self.gather_by_tree(*team, Some(&[]), &mut [], 0, root).await
                }))
                .await?
            }
        };
        if team.rank() != root {
            return self.finish(team.send(root, input.unwrap_or_default()).await);
        }
        let equal = Partition::Equal(block);
        settle(&team, input, &mut output[equal.block(root)]);
        let rooms = equal.split(output, team.size()).enumerate().filter(|&(peer, _)| peer != root);
        self.finish(receive_each(&team, rooms, WINDOW).await)
    }

    async fn gather_by_tree(
        &self,
        team: Team<'_, G>,
        input: Option<&[u8]>,
        output: &mut [u8],
        block: usize,
        root: usize,
    ) -> Result {
        let equal = Partition::Equal(block);
        let Some(hosts) = self.hosts else {
            return gather_binomial(&team, input, output, equal, root).await;
        };
        Box::pin(async move {
            let levels = Levels::new(team, hosts, root);
            let mine = input.unwrap_or_else(|| &output[equal.block(root)]);
            let mut of_host =
                Scratch::new(&team, levels.leaders.map_or(0, |_| levels.host.size() * block));
            gather_binomial(&levels.host, Some(mine), &mut of_host, equal, levels.leader).await?;
            let Some(leaders) = levels.leaders else { return Ok(()) };
            let mut by_host =
                Scratch::new(&team, if team.rank() == root { team.size() * block } else { 0 });
            let per_host = Partition::Bounds { bounds: hosts.bounds(), unit: block };
            gather_binomial(&leaders, Some(&of_host), &mut by_host, per_host, levels.root).await?;
            if team.rank() == root {
                to_rank_order(hosts, &by_host, output, equal);
            }
            Ok(())
        })
        .await
    }

    /// Gives each rank its block of the root's `input`. Only the root may have no `output`.
    pub async fn scatter(&self, input: &[u8], output: Option<&mut [u8]>, root: usize) -> Result {
        let team = self.everyone().flowing(Flow::Outward);
        let block = if team.rank() == root {
            input.len() / team.size()
        } else {
            output.as_deref().unwrap_or_default().len()
        };
        let output = output.and_then(|output| {
            let is_roomy = output.len() > block && self.group.accepts_short(&output[block..]);
            (is_roomy || self.fits(output.len(), block)).then(|| &mut output[..block])
        });
        let (choice, equal) = (selection::rooted(team.shape(), block), Partition::Equal(block));
        if choice == Rooted::Binomial {
            self.check.note(self.scatter_by_tree(team, input, output, equal, root).await);
            return self.finish(team.answer_probes().await);
        }
        let team = match team.shape().is_flat() {
            true => team.flowing(Flow::Everywhere),
            false => {
                Box::pin(team.rehearse(block, async |team| {
                    self.scatter_by_tree(*team, &[], Some(&mut []), Partition::Equal(0), root).await
                }))
                .await?
            }
        };
        if team.rank() != root {
            return self.finish(team.receive(root, output.unwrap_or_default()).await);
        }
        let peers = (0..team.size()).filter(|&peer| peer != root);
        let sent =
            send_each(&team, peers.map(|peer| (peer, &input[equal.block(peer)])), WINDOW).await;
        output.into_iter().for_each(|output| G::copy(output, &input[equal.block(root)]));
        self.finish(sent)
    }

    /// A scatter of `blocks` that every rank knows.
    pub(crate) async fn scatter_by_tree(
        &self,
        team: Team<'_, G>,
        input: &[u8],
        output: Option<&mut [u8]>,
        blocks: Partition<'_>,
        root: usize,
    ) -> Result {
        let Some(hosts) = self.hosts else {
            return scatter_binomial(&team, input, output, blocks, root).await;
        };
        Box::pin(async move {
            let (levels, sorted) = (Levels::new(team, hosts, root), HostOrder::new(hosts, blocks));
            let home = hosts.host_of(team.rank());
            let mut of_host = Scratch::new(
                &team,
                levels.leaders.map_or(0, |_| sorted.per_host().block(home).len()),
            );
            if let Some(leaders) = levels.leaders {
                let mut by_host = Scratch::new(&team, 0);
                if team.rank() == root {
                    hosts
                        .order()
                        .iter()
                        .for_each(|&rank| by_host.append(&input[blocks.block(rank as usize)]));
                }
                scatter_binomial(
                    &leaders,
                    &by_host,
                    Some(&mut of_host),
                    sorted.per_host(),
                    levels.root,
                )
                .await?;
            }
            scatter_binomial(&levels.host, &of_host, output, sorted.on_host(home), levels.leader)
                .await
        })
        .await
    }
}

/// A partition's blocks, sorted host by host.
pub(super) struct HostOrder<'a> {
    hosts: &'a Hosts,
    /// The size of every block, or else the bounds of each rank's and of each host's.
    equal: Option<usize>,
    of_ranks: Vec<usize>,
    of_hosts: Vec<usize>,
}

impl<'a> HostOrder<'a> {
    pub fn new(hosts: &'a Hosts, blocks: Partition<'_>) -> Self {
        if let Partition::Equal(bytes) = blocks {
            return Self { hosts, equal: Some(bytes), of_ranks: Vec::new(), of_hosts: Vec::new() };
        }
        let mut of_ranks = vec![0];
        for (position, &rank) in hosts.order().iter().enumerate() {
            of_ranks.push(of_ranks[position] + blocks.block(rank as usize).len());
        }
        let of_hosts = hosts.bounds().iter().map(|&position| of_ranks[position]).collect();
        Self { hosts, equal: None, of_ranks, of_hosts }
    }

    /// One block for each host.
    pub fn per_host(&self) -> Partition<'_> {
        match self.equal {
            Some(unit) => Partition::Bounds { bounds: self.hosts.bounds(), unit },
            None => Partition::Bounds { bounds: &self.of_hosts, unit: 1 },
        }
    }

    /// One block for each rank of `host`.
    pub fn on_host(&self, host: usize) -> Partition<'_> {
        match self.equal {
            Some(bytes) => Partition::Equal(bytes),
            None => {
                Partition::Bounds { bounds: &self.of_ranks[self.hosts.bounds()[host]..], unit: 1 }
            }
        }
    }
}

/// Puts blocks that are sorted host by host in their places in `output`.
pub(super) fn to_rank_order(
    hosts: &Hosts,
    mut by_host: &[u8],
    output: &mut [u8],
    blocks: Partition<'_>,
) {
    if hosts.is_consecutive() {
        return output.copy_from_slice(by_host);
    }
    for &rank in hosts.order() {
        let place = &mut output[blocks.block(rank as usize)];
        let (block, rest) = by_host.split_at(place.len());
        place.copy_from_slice(block);
        by_host = rest;
    }
}
