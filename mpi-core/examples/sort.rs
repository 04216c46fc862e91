//! Sorts particles among the ranks by position. It shows a derived type in collectives, a reduction
//! of the program's own, and one-sided updates.

#![forbid(unsafe_code)]

use mpi_core::rma::FencedArray;
use mpi_core::{Element, Op};

#[derive(Clone, Copy, Default, Element)]
#[repr(C)]
struct Particle {
    charge: i8,
    position: f64,
}

const EACH: u32 = 1000;

/// It is public so that the tests can run it.
pub fn main() {
    mpi_core::run(|mpi| {
        let world = mpi.world();
        let (rank, size) = (world.rank(), world.size());
        let particle = |number: u32| Particle {
            charge: if number.is_multiple_of(2) { 1 } else { -1 },
            position: (f64::from(number) * 0.618_034).fract(),
        };
        let mut particles: Vec<_> = (rank * EACH..(rank + 1) * EACH).map(particle).collect();
        let owner = |particle: &Particle| (particle.position * f64::from(size)) as usize;

        particles.sort_by_key(owner);
        let (mut sent, mut received) = (vec![0; size as usize], vec![0; size as usize]);
        particles.iter().for_each(|particle| sent[owner(particle)] += 1);
        world.alltoall(&sent, &mut received)?;
        let mut own = vec![Particle::default(); received.iter().sum()];
        world.alltoallv(&particles, &sent, &mut own, &received)?;
        assert!(own.iter().all(|particle| owner(particle) == rank as usize));

        let further = Op::new::<Particle>(true, |input, inout| {
            for (other, kept) in input.iter().zip(inout) {
                *kept = if other.position > kept.position { *other } else { *kept };
            }
        });
        let last = own.iter().max_by(|a, b| a.position.total_cmp(&b.position));
        let furthest = world.allreduce_value(last.copied().unwrap_or_default(), &further)?;
        assert_eq!(owner(&furthest), size as usize - 1);

        // Rank 0 keeps the count of each charge.
        let mut census = FencedArray::new(world, &[0u32; 2])?;
        census.epoch(|epoch| {
            let kind = |particle: &Particle| usize::from(particle.charge > 0);
            own.iter().try_for_each(|particle| epoch.update(0, kind(particle), &[1], &Op::SUM))
        })?;
        if rank == 0 {
            assert_eq!(*census, [size * EACH / 2; 2]);
            println!(
                "ok: the furthest of {} particles is at {:.4}",
                size * EACH,
                furthest.position
            );
        }
        Ok(())
    })
}
