//! Ranks that disagree on a size get an error, do not hang, and can go on. Those that disagree on
//! an operation in shared memory are told who differs.

use std::cell::Cell;

use mpi_coll::Error;
use mpi_coll::sim::{Failure, Operation, Simulation};
use proptest::prelude::*;

use crate::hosts::simulations;
use crate::seeded;

proptest! {
    #![proptest_config(seeded(1000))]

    /// The sizes lie on both sides of each threshold between algorithms.
    #[test]
    fn some_ranks_have_another_size(
        simulation in prop_oneof![8 => simulations(12), 1 => simulations(40)],
        operation in prop::sample::select(&Operation::ALL[1..]),
        sizes in prop::sample::subsequence(&[0, 1, 4, 23, 200, 9_000, 40_000, 140_000][..], 2).prop_shuffle(),
        odd_ones in prop::collection::vec(any::<prop::sample::Index>(), 1..3),
    ) {
        use Operation::*;
        let ranks = simulation.hosts.ranks();
        let scale = if matches!(operation, Alltoall | Alltoallv | Allgather | Allgatherv | ReduceScatter) { ranks.div_ceil(4).pow(2) } else { 1 };
        let size_of = |rank| sizes[usize::from(odd_ones.iter().any(|odd| odd.index(ranks) == rank))];
        let size_of = |rank| if size_of(rank) > 200 { size_of(rank) / scale } else { size_of(rank) };
        let errors = Cell::new(0);
        let run = Simulation { buffered: Some(23), ..simulation.clone() }.run(async |rank| {
            match operation.check(rank, size_of(rank.rank()), simulation.seed).await {
                Err(error) if error.is::<Error>() => errors.set(errors.get() + 1),
                other => other?,
            }
            Allreduce.check(rank, 8, 0).await
        });
        prop_assert_eq!(run.err(), None::<Failure>);
        // Varying blocks may happen to be empty wherever the sizes differ.
        let varying = matches!(operation, Gatherv | Scatterv | Allgatherv | Alltoallv | ReduceScatter);
        prop_assert!(errors.get() > 0 || varying || (0..ranks).all(|rank| size_of(rank) == size_of(0)));
    }
}

/// A subtree of 23 ranks with a byte each has a message as long as a probe.
#[test]
fn data_as_long_as_a_probe_is_not_taken_for_one() {
    let simulation = Simulation { buffered: Some(23), ..Simulation::on_hosts_of(1, 55) };
    for operation in [Operation::Scatter, Operation::Gather] {
        for (odd, size) in [(0, 2), (32, 2), (0, 9000), (32, 9000)] {
            let errors = Cell::new(0);
            let run = simulation.run(async |rank| {
                let bytes = if rank.rank() == odd { size } else { 1 };
                match operation.check(rank, bytes, 0).await {
                    Err(error) if error.is::<Error>() => errors.set(errors.get() + 1),
                    other => other?,
                }
                Operation::Allreduce.check(rank, 8, 0).await
            });
            assert_eq!(run.err(), None, "{operation:?} with {size} bytes on rank {odd}");
            assert!(errors.get() > 0);
        }
    }
}

#[test]
fn another_call_or_root_in_shared_memory_is_named() {
    use Operation::*;
    // The seed of an operation is twice its root.
    let calls = [(Barrier, 0), (Allreduce, 0), (Reduce, 0), (Bcast, 0), (Bcast, 2), (Allgather, 0)];
    let pairs = (0..6).flat_map(|usual| (0..6).map(move |other| [usual, other]));
    for pair in pairs.filter(|[usual, other]| usual != other) {
        for (ranks, odd, seed) in [(3, 0, 1), (4, 1, 2), (13, 0, 3), (13, 1, 4), (13, 7, 5)] {
            let signature = |rank: usize| pair[usize::from(rank == odd)];
            let named = Cell::new(false);
            // Ranks whose roots never post are left waiting.
            let _ =
                Simulation { seed, ..Simulation::on_hosts_of(ranks, ranks) }.run(async |rank| {
                    let own = signature(rank.rank());
                    let (operation, root) = calls[usize::from(own)];
                    rank.sign(own);
                    let error = operation.check(rank, 8, root).await.err();
                    if let Some(&Error::Signature { peer, theirs }) =
                        error.as_ref().and_then(|error| error.downcast_ref())
                    {
                        assert!(theirs != own && theirs == signature(peer as usize));
                        named.set(true);
                    }
                    Ok(())
                });
            let call = |rank| calls[usize::from(signature(rank))];
            let is_root = |rank| call(rank).1 == 2 * rank as u64;
            let posts = |rank| call(rank).0 != Bcast || is_root(rank);
            let looks = |rank| call(rank).0 != Reduce || is_root(rank);
            // A difference shows to a rank that looks where the other side has posted.
            let is_seen = |root| (0..ranks).any(|rank| looks(rank) && call(rank) != call(root));
            let shows = match (0..ranks).find(|&rank| call(rank).0 == Bcast && is_root(rank)) {
                Some(root) => is_seen(root),
                None => (0..ranks).all(posts),
            };
            assert!(named.get() || !shows, "{pair:?} on rank {odd} of {ranks}");
        }
    }
}
