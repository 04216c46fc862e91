//! The order in which reductions combine their operands.

use std::cell::RefCell;
use std::collections::BTreeSet;

use mpi_coll::algorithms::Prefix;
use mpi_coll::sim::{Affine, Simulation};
use mpi_coll::{Partition, Reduction};
use proptest::prelude::*;

use crate::hosts::simulations;
use crate::{data, reduced, same, seeded};

/// Claims to be commutative, but like a floating-point sum shows every change of grouping or order.
struct Fingerprint;

impl Reduction for Fingerprint {
    fn element_size(&self) -> usize {
        4
    }

    fn commutative(&self) -> bool {
        true
    }

    fn combine(&self, left: &[u8], right: &mut [u8]) {
        for (right, &left) in right.as_chunks_mut().0.iter_mut().zip(left.as_chunks().0) {
            let mixed = u32::from_le_bytes(left).wrapping_mul(0x9e37_79b1).rotate_left(7)
                ^ u32::from_le_bytes(*right);
            *right = mixed.wrapping_mul(0x85eb_ca6b).to_le_bytes();
        }
    }
}

/// The distinct results of an allreduce, over all ranks of all the simulations.
fn results(simulations: impl IntoIterator<Item = Simulation>, bytes: usize) -> usize {
    let results = RefCell::new(BTreeSet::new());
    for simulation in simulations {
        let run = simulation.run(async |rank| {
            let mut buffer = data(rank.rank(), bytes);
            rank.collective(&rank.channel()).allreduce(None, &mut buffer, &Fingerprint).await?;
            results.borrow_mut().insert(buffer);
            Ok(())
        });
        run.unwrap();
    }
    results.into_inner().len()
}

#[test]
fn small_reductions_have_the_same_bits_with_and_without_shared_memory() {
    for (ranks, per_host) in (1..=130).map(|ranks| (ranks, 130)).chain([(96, 28), (50, 11)]) {
        let shared = Simulation::on_hosts_of(per_host, ranks);
        assert_eq!(
            results([Simulation { shared_memory: None, ..shared.clone() }, shared], 8),
            1,
            "{ranks} ranks"
        );
    }
}

#[test]
fn scans_have_the_same_bits_with_and_without_shared_memory() {
    for (ranks, prefix) in (1..=17).flat_map(|n| [(n, Prefix::Inclusive), (n, Prefix::Exclusive)]) {
        let (shared, results) = (Simulation::on_hosts_of(17, ranks), RefCell::new(BTreeSet::new()));
        for simulation in [Simulation { shared_memory: None, ..shared.clone() }, shared] {
            let run = simulation.run(async |rank| {
                let (channel, mut buffer) = (rank.channel(), data(rank.rank(), 8));
                rank.collective(&channel).scan(None, &mut buffer, &Fingerprint, prefix).await?;
                results.borrow_mut().insert((rank.rank(), buffer));
                Ok(())
            });
            run.unwrap();
        }
        assert_eq!(results.into_inner().len(), ranks, "{prefix:?}");
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn the_bits_do_not_depend_on_the_rank_or_the_run(simulation in simulations(20), words in prop_oneof![1..100usize, 10_000..100_000usize]) {
        prop_assert_eq!(results((0..3).map(|seed| Simulation { seed, ..simulation.clone() }), 4 * words), 1);
    }

    #[test]
    fn operations_that_do_not_commute_keep_rank_order(simulation in simulations(24), pairs in prop_oneof![3 => 1..10usize, 1 => 1000..3000usize]) {
        let (size, block) = (simulation.hosts.ranks(), 2 * pairs);
        let (root, whole) = (simulation.seed as usize % size, reduced(0..size, size * block, &Affine));
        let run = simulation.run(async |rank| {
            let (me, mut output) = (rank.rank(), vec![0; size * block]);
            let input = data(me, output.len());
            rank.collective(&rank.channel()).reduce(Some(&input), if me == root { &mut output } else { &mut [] }, &Affine, root).await?;
            if me == root {
                same("reduce", &output, &whole)?;
            }
            rank.collective(&rank.channel()).allreduce(Some(&input), &mut output, &Affine).await?;
            same("allreduce", &output, &whole)?;
            let output = &mut output[..block];
            rank.collective(&rank.channel()).reduce_scatter(&input, output, Partition::Equal(block), &Affine).await?;
            same("reduce-scatter", output, &whole[me * block..][..block])?;
            rank.collective(&rank.channel()).scan(Some(&input[..block]), output, &Affine, Prefix::Inclusive).await?;
            same("scan", output, &reduced(0..me + 1, block, &Affine))
        });
        prop_assert!(run.is_ok(), "{run:?}");
    }
}
