//! The safe calls between the first and the last rank, or of one rank with itself.
//!
//! Only rank 0 times. Before each sample it tells the others what to run, and how often.

use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::Criterion;
use mpi_core::{Comm, Op, Result, Tag, scope};

const WINDOW: usize = 64;

/// Runs an operation this many times.
type Case = fn(&Comm, u64) -> Result<()>;

const CASES: [(&str, Case); 4] = [
    ("round_trip/8", round_trip::<1>),
    ("round_trip/65536", round_trip::<8192>),
    ("window/8", window),
    ("allreduce/8", allreduce),
];

fn partner(world: &Comm) -> Option<u32> {
    let last = world.size() - 1;
    [0, last].contains(&world.rank()).then(|| last - world.rank())
}

fn round_trip<const N: usize>(world: &Comm, times: u64) -> Result<()> {
    let (partner, mut block) = (partner(world), vec![0.0; N]);
    (0..times).try_for_each(|_| {
        if world.rank() == 0 {
            world.send(&block, partner, Tag(0))?;
        }
        world.receive(&mut block, partner, Tag(0))?;
        if world.rank() != 0 { world.send(&block, partner, Tag(0)) } else { Ok(()) }
    })
}

fn window(world: &Comm, times: u64) -> Result<()> {
    let (partner, outgoing, mut incoming) = (partner(world), [0.0; WINDOW], [0.0; WINDOW]);
    (0..times).try_for_each(|_| {
        scope(|scope| {
            for room in &mut incoming {
                scope.receive(world, room, partner, Tag(0))?;
            }
            outgoing
                .iter()
                .try_for_each(|value| scope.send(world, value, partner, Tag(0)).map(drop))
        })
    })
}

fn allreduce(world: &Comm, times: u64) -> Result<()> {
    (0..times).try_for_each(|_| world.allreduce_value(black_box(1.0), &Op::SUM).map(drop))
}

fn lead(world: &Comm) -> Result<()> {
    let criterion = Criterion::default().warm_up_time(Duration::from_millis(100));
    let mut criterion = criterion.measurement_time(Duration::from_secs(1)).configure_from_args();
    for ((name, case), number) in CASES.into_iter().zip(0..) {
        criterion.bench_function(name, |bencher| {
            bencher.iter_custom(|times| {
                world.bcast(&mut [number, times], 0).and_then(|()| world.barrier()).unwrap();
                let start = Instant::now();
                case(world, times).unwrap();
                start.elapsed()
            })
        });
    }
    world.bcast(&mut [u64::MAX, 0], 0)
}

fn follow(world: &Comm) -> Result<()> {
    loop {
        let [number, times] = world.bcast_value([0u64; 2], 0)?;
        let Some((_, case)) = CASES.get(number as usize) else { return Ok(()) };
        world.barrier().and_then(|()| case(world, times))?;
    }
}

fn main() {
    mpi_core::run(|mpi| Ok(if mpi.world().rank() == 0 { lead } else { follow }(mpi.world())?));
}
