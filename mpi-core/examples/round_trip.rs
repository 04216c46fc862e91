//! Passes a block of numbers round all ranks, each of which adds its own rank.

#![forbid(unsafe_code)]

use mpi_core::{Result, Tag, ThreadLevel, scope};

/// It is public so that the tests can run it.
pub fn main() -> Result<()> {
    let universe = mpi_core::init(ThreadLevel::Single)?;
    let world = universe.world();
    let (rank, size) = (world.rank(), world.size());
    for len in [1, 1000, 10_000, 1_000_000] {
        let (mut block, mut incoming): (Vec<u32>, _) = ((0..len).collect(), vec![0; len as usize]);
        for _ in 0..size {
            block.iter_mut().for_each(|number| *number += rank);
            scope(|scope| {
                scope.send(world, &block, (rank + 1) % size, Tag(0))?;
                scope.receive(world, &mut incoming, (rank + size - 1) % size, Tag(0))?;
                Ok(())
            })?;
            std::mem::swap(&mut block, &mut incoming);
        }
        let added = size * (size - 1) / 2;
        assert!(block.into_iter().eq(added..added + len));
    }
    if rank == 0 {
        println!("ok: every block went round {size} ranks");
    }
    universe.finalize()
}
