//! Every algorithm by name, at every number of ranks from 1 to 65.

use mpi_coll::algorithms::*;
use mpi_coll::sim::{Affine, Channel, Simulation, Sum, Verdict};
use mpi_coll::{Group, Partition};
use rayon::prelude::*;

use crate::{data, reduced, same};

struct Case {
    root: usize,
    in_place: bool,
    /// Even, and sometimes less than the number of ranks.
    bytes: usize,
    bounds: Vec<usize>,
}

impl Case {
    fn blocks(&self) -> Partition<'_> {
        Partition::Bounds { bounds: &self.bounds, unit: 2 }
    }

    fn total(&self) -> usize {
        self.blocks().start(self.bounds.len() - 1)
    }

    /// The input unless it is in place, and the output's first contents.
    fn buffers(&self, input: Vec<u8>) -> (Option<Vec<u8>>, Vec<u8>) {
        if self.in_place { (None, input) } else { (Some(input.clone()), vec![0; input.len()]) }
    }
}

fn at_every_size(program: impl AsyncFn(&Channel<'_>, &Case) -> Verdict + Sync) {
    (1..=65).into_par_iter().for_each(|size: usize| {
        for (seed, (root, bytes)) in
            [(0, 2), (size - 1, 146), (size / 3, 0), (size / 2, 30)].into_iter().enumerate()
        {
            let bounds = (0..=size).map(|rank| rank * (rank + seed) / size).collect();
            let case = Case { root, in_place: seed % 2 == size % 2, bytes, bounds };
            let simulation =
                Simulation { seed: (size * 4 + seed) as u64, ..Simulation::on_hosts_of(1, size) };
            if let Err(failure) = simulation.run(async |rank| program(&rank.channel(), &case).await)
            {
                panic!("{size} ranks, root {root}, {bytes} bytes: {failure}");
            }
        }
    });
}

#[test]
fn barrier_holds_every_rank_until_the_last_arrives() {
    for (size, radix) in (1..=65).flat_map(|size| [(size, 2), (size, 3), (size, 4)]) {
        let arrived = std::cell::Cell::new(0);
        let run = Simulation::on_hosts_of(1, size).run(async |rank| {
            arrived.set(arrived.get() + 1);
            barrier_dissemination(&rank.channel(), radix).await?;
            same("the count of arrivals", &[arrived.get()], &[size as u8])
        });
        run.unwrap();
    }
}

#[test]
fn broadcasts() {
    at_every_size(async |group, case| {
        for algorithm in 0..5 {
            let mut buffer = data(group.rank(), case.bytes);
            match algorithm {
                0..3 => bcast_knomial(group, &mut buffer, case.root, 2 << algorithm).await,
                3 => bcast_pipelined(group, &mut buffer, case.root, 32).await,
                _ => bcast_scatter_allgather(group, &mut buffer, case.root).await,
            }?;
            same(&format!("broadcast {algorithm}"), &buffer, &data(case.root, case.bytes))?;
        }
        Ok(())
    });
}

#[test]
fn gathers_and_scatters() {
    at_every_size(async |group, case| {
        let (all, blocks, is_root) =
            (data(0, case.total()), case.blocks(), group.rank() == case.root);
        let (mine, at_root) = (blocks.block(group.rank()), if is_root { &all[..] } else { &[] });
        let mut output = vec![0; at_root.len()];
        gather_binomial(group, Some(&all[mine.clone()]), &mut output, blocks, case.root).await?;
        same("gather", &output, at_root)?;
        let mut output = vec![0; mine.len()];
        scatter_binomial(group, at_root, Some(&mut output), blocks, case.root).await?;
        same("scatter", &output, &all[mine.clone()])?;
        for ring in [false, true] {
            let mut output = vec![0; all.len()];
            output[mine.clone()].copy_from_slice(&all[mine.clone()]);
            if ring {
                allgather_ring(group, &mut output, blocks).await
            } else {
                allgather_bruck(group, &mut output, blocks).await
            }?;
            same("allgather", &output, &all)?;
        }
        Ok(())
    });
}

#[test]
fn reductions() {
    at_every_size(async |group, case| {
        let in_order = reduced(0..group.size(), case.bytes, &Affine);
        for algorithm in 0..5 {
            let (mut input, mut output) = case.buffers(data(group.rank(), case.bytes));
            let mut expected = in_order.clone();
            if algorithm < 2 && group.rank() != case.root {
                (input, output, expected) =
                    (Some(data(group.rank(), case.bytes)), Vec::new(), Vec::new());
            }
            let input = input.as_deref();
            match algorithm {
                0 => reduce_binomial(group, input, &mut output, &Affine, case.root).await,
                1 => reduce_rabenseifner(group, input, &mut output, &Affine, case.root).await,
                2 => allreduce_doubling(group, input, &mut output, &Affine).await,
                3 => allreduce_rabenseifner(group, input, &mut output, &Affine).await,
                _ => {
                    expected = reduced(0..group.size(), case.bytes, &Sum);
                    allreduce_ring(group, input, &mut output, &Sum).await
                }
            }?;
            same(&format!("reduction {algorithm}"), &output, &expected)?;
        }
        Ok(())
    });
}

#[test]
fn reduce_scatters() {
    at_every_size(async |group, case| {
        let (input, blocks) = (data(group.rank(), case.total()), case.blocks());
        let expected = &reduced(0..group.size(), input.len(), &Sum)[blocks.block(group.rank())];
        let [mut halving, mut ring] = [(); 2].map(|()| vec![0; expected.len()]);
        reduce_scatter_halving(group, &input, &mut halving, blocks, &Sum).await?;
        reduce_scatter_ring(group, &input, &mut ring, blocks, &Sum).await?;
        let (mut direct, at_once) = (vec![0; expected.len()], group.rank() % 3 > 0);
        reduce_scatter_direct(group, &input, &mut direct, blocks, &Sum, at_once).await?;
        same("direct", &direct, expected)?;
        same("halving", &halving, expected).and(same("ring", &ring, expected))
    });
}

#[test]
fn scans() {
    at_every_size(async |group, case| {
        for (prefix, covered) in
            [(Prefix::Inclusive, group.rank() + 1), (Prefix::Exclusive, group.rank())]
        {
            let (input, mut doubling) = case.buffers(data(group.rank(), case.bytes));
            let mut chain = doubling.clone();
            let expected =
                if covered == 0 { chain.clone() } else { reduced(0..covered, case.bytes, &Affine) };
            scan_doubling(group, input.as_deref(), &mut doubling, &Affine, prefix).await?;
            scan_chain(group, input.as_deref(), &mut chain, &Affine, prefix, 33).await?;
            same("doubling", &doubling, &expected).and(same("chain", &chain, &expected))?;
        }
        Ok(())
    });
}

#[test]
fn alltoalls() {
    at_every_size(async |group, case| {
        let (me, size, block) = (group.rank(), group.size(), 1 + case.bytes % 7);
        let row: Vec<u8> = (0..size).flat_map(|to| data(me * size + to, block)).collect();
        let expected: Vec<u8> = (0..size).flat_map(|from| data(from * size + me, block)).collect();
        let (input, mut bruck) = case.buffers(row.clone());
        alltoall_bruck(group, input.as_deref(), &mut bruck).await?;

        let (mut pairwise, mut swapped, mut routed) =
            (vec![0; row.len()], row.clone(), vec![0; row.len()]);
        let mut places: Vec<_> = pairwise.chunks_mut(block).map(Some).collect();
        alltoall_pairwise(
            group,
            size,
            |to| row.chunks(block).nth(to),
            |from| places[from].take(),
            1 + case.root % 5,
        )
        .await?;
        alltoall_swap(group, &mut swapped.chunks_mut(block).collect::<Vec<_>>(), false).await?;
        let deliver = |from, length, bytes: Option<&[u8]>| {
            routed[from * block..][..length].copy_from_slice(bytes.unwrap())
        };
        route(group, Traffic::Any, row.chunks(block).enumerate(), block, deliver).await?;
        [bruck, pairwise, swapped, routed]
            .iter()
            .try_for_each(|output| same("alltoall", output, &expected))
    });
}

#[test]
fn neighbours_with_repeated_edges() {
    at_every_size(async |group, case| {
        let distances = [1, 0, 1, group.size() / 2, case.root];
        let blocks: Vec<_> = (0..5).map(|edge| data(group.rank() * 5 + edge, case.bytes)).collect();
        let outgoing: Vec<_> = distances
            .iter()
            .zip(&blocks)
            .map(|(&distance, block)| (group.ahead(distance), &block[..]))
            .collect();
        let mut outputs = vec![vec![0; case.bytes]; 5];
        let mut incoming: Vec<_> = distances
            .iter()
            .zip(&mut outputs)
            .map(|(&distance, block)| (group.behind(distance), &mut block[..]))
            .collect();
        neighbour_exchange(group, &outgoing, &mut incoming).await?;
        (0..5).try_for_each(|edge| {
            same(
                "an edge",
                &outputs[edge],
                &data(group.behind(distances[edge]) * 5 + edge, case.bytes),
            )
        })
    });
}
