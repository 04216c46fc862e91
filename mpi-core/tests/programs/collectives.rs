//! Collectives on slices and values, in every form.

#![forbid(unsafe_code)]

use mpi_core::topology::{Cartesian, Topology};
use mpi_core::{Comm, ErrorClass, Located, Op, Persistent, Result, Tag, scope};

use crate::{Check, Padded, padded, refusal, ring};

pub const CHECKS: &[Check] = &[values, varying, in_place, nonblocking, neighbourhood, two_threads];

fn values(comm: &Comm) -> Result<()> {
    let (rank, size) = (comm.rank(), comm.size());
    let (root, all) = (size - 1, Vec::from_iter((0..size).map(padded)));
    assert_eq!(comm.bcast_value(padded(rank), root)?, padded(root));
    assert_eq!(comm.gather_value(padded(rank), root)?.as_ref(), (rank == root).then_some(&all));
    assert_eq!(comm.scatter_value(&all, root)?, padded(rank));
    assert_eq!(comm.allgather_value(padded(rank))?, all);
    assert_eq!(comm.reduce_value(rank, &Op::MAX, root)?, (rank == root).then_some(root));
    assert_eq!(comm.allreduce_value([1, rank], &Op::SUM)?, [size, (0..size).sum()]);
    assert_eq!(comm.scan_value(rank, &Op::SUM)?, (0..=rank).sum());
    assert_eq!(comm.exscan_value(rank, &Op::MAX)?, rank.checked_sub(1));
    let own = Located { value: -f64::from(rank), index: rank as i32 };
    let least = Located { value: -f64::from(root), index: root as i32 };
    assert_eq!(comm.allreduce_value(own, &Op::MINLOC)?, least);
    assert_eq!(refusal(comm.allreduce_value(padded(0), &Op::SUM)), ErrorClass::Op);

    let digits = Op::new::<[u32; 2]>(false, |low, high| {
        low.iter()
            .zip(high)
            .for_each(|(low, high)| *high = [low[0] * high[1] + high[0], low[1] * high[1]]);
    });
    let expected = (1..=size).fold(0, |number, digit| 10 * number + digit);
    assert_eq!(comm.allreduce_value([rank + 1, 10], &digits)?[0], expected);
    Ok(())
}

/// Rank i has i elements.
fn varying(comm: &Comm) -> Result<()> {
    let (rank, size) = (comm.rank(), comm.size());
    let block = |rank| vec![padded(rank); rank as usize];
    let (counts, all) =
        (Vec::from_iter(0..size as usize), Vec::from_iter((0..size).flat_map(block)));
    let blank = |len| vec![Padded::default(); len];

    let mut room = blank(all.len());
    comm.gatherv(&block(rank), &mut room, &counts, 0)?;
    assert_eq!(room, if rank == 0 { all.clone() } else { blank(all.len()) });
    comm.allgatherv(&block(rank), &mut room, &counts)?;
    assert_eq!(room, all);

    let mut own = blank(rank as usize);
    comm.scatterv(&all, &counts, &mut own, size - 1)?;
    assert_eq!(own, block(rank));
    let mut copies = blank((rank * size) as usize);
    comm.alltoallv(&all, &counts, &mut copies, &vec![rank as usize; size as usize])?;
    assert_eq!(copies, block(rank).repeat(size as usize));

    let (numbers, mut sums) =
        (Vec::from_iter(all.iter().map(|item| item.1)), vec![0.0; rank as usize]);
    comm.reduce_scatter(&numbers, &mut sums, &counts, &Op::SUM)?;
    assert_eq!(sums, vec![f64::from(rank * size); rank as usize]);

    assert_eq!(refusal(comm.allgatherv(&own, &mut blank(99), &counts)), ErrorClass::Count);
    assert_eq!(refusal(comm.allgatherv(&own, &mut [], &[usize::MAX, 1])), ErrorClass::Count);
    assert_eq!(refusal(comm.allgatherv(&own, &mut [], &[0; 99])), ErrorClass::Arg);
    Ok(())
}

fn in_place(comm: &Comm) -> Result<()> {
    let (rank, size) = (comm.rank(), comm.size());
    let mut all = vec![rank; size as usize];
    comm.allgather_in_place(&mut all)?;
    assert!(all.iter().copied().eq(0..size));
    comm.alltoall_in_place(&mut all)?;
    assert_eq!(all, vec![rank; size as usize]);
    comm.allreduce_in_place(&mut all, &Op::MAX)?;
    assert_eq!(all, vec![size - 1; size as usize]);
    Ok(())
}

fn nonblocking(comm: &Comm) -> Result<()> {
    let (own, size) = ([comm.rank()], comm.size());
    let (mut copy, mut sum, mut all) = (own, [0], vec![0; size as usize]);
    let twin = scope(|scope| {
        scope.bcast(comm, &mut copy, size - 1)?;
        scope.scan(comm, &own, &mut sum, &Op::SUM)?;
        let (twin, _) = scope.dup(comm)?;
        scope.allgather(comm, &own, &mut all)?;
        scope.barrier(comm)?.wait().map(|_| twin)
    })?;
    assert_eq!((copy, sum, all), ([size - 1], [(0..=own[0]).sum()], Vec::from_iter(0..size)));

    let mut total =
        Persistent::collective(&twin, vec![0; 3], vec![0; 3], |comm, input, output| {
            comm.plan_allreduce(Some(input.into()), output.into(), Op::SUM.reducer_for::<u32>()?)
        })?;
    drop(twin);
    for step in 0..20 {
        total.input().fill(step);
        total.start()?.wait()?;
        assert_eq!(total.output(), [step * size; 3]);
    }
    Ok(())
}

fn neighbourhood(comm: &Comm) -> Result<()> {
    let ((next, previous), rank) = (ring(comm), comm.rank());
    assert_eq!(refusal(comm.neighbour_allgather(&[0], &mut [0; 2])), ErrorClass::Topology);
    let shape = |wraps| Cartesian::new([(comm.size() as i32, wraps)]).map(Topology::Cartesian);
    let line = comm.with_topology(shape(false)?)?.unwrap();
    let mut room = [99; 2];
    line.neighbour_allgather(&[rank], &mut room)?;
    assert_eq!(room, line.cartesian()?.shift(rank, 0, 1)?.map(|rank| rank.unwrap_or(99)));

    let (circle, edges) = (comm.with_topology(shape(true)?)?.unwrap(), [rank, rank + 10]);
    scope(|scope| scope.neighbour_alltoall(&circle, &edges, &mut room).map(drop))?;
    assert_eq!(room, [previous + 10, next]);
    let mut room = [0; 3];
    circle.neighbour_alltoallv(&[rank, rank + 10, 7], &[1, 2], &mut room, &[2, 1])?;
    assert_eq!(room, [previous + 10, 7, next]);
    let counts = [previous as usize, next as usize];
    let mut room = vec![99; counts.iter().sum()];
    circle.neighbour_allgatherv(&vec![rank; rank as usize], &mut room, &counts)?;
    assert_eq!(room, [vec![previous; counts[0]], vec![next; counts[1]]].concat());
    Ok(())
}

/// Of two threads on rank 0, one waits in a barrier and the other is refused.
fn two_threads(comm: &Comm) -> Result<()> {
    if comm.rank() != 0 {
        return comm.receive_value::<u8>(0, Tag(0)).and_then(|_| comm.barrier());
    }
    let attempt = || match comm.barrier() {
        Ok(()) => None,
        Err(error) => {
            (1..comm.size()).for_each(|rank| comm.send(&0u8, rank, Tag(0)).unwrap());
            Some(error.class())
        }
    };
    if comm.size() > 1 {
        let refusals = std::thread::scope(|threads| {
            let other = threads.spawn(attempt);
            [attempt(), other.join().unwrap()]
        });
        assert_eq!(Vec::from_iter(refusals.into_iter().flatten()), [ErrorClass::Comm]);
    }
    Ok(())
}
