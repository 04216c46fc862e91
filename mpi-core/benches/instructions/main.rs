//! The calls whose instructions `count` counts. `main.c` makes the same ones.
//!
//! Rank 1 sleeps until what it needs has come, so no counted call waits.

#![forbid(unsafe_code)]

use std::hint::black_box;
use std::time::Duration;

use mpi_core::{Comm, Op, Result, Tag, scope};

const WINDOW: usize = 64;
/// Rounds that make first contacts, and rounds that are counted.
const WARM_UP: usize = 20;
const ROUNDS: usize = 50;

fn ping_pong(world: &Comm, data: &mut [f64]) -> Result<()> {
    if world.rank() == 0 {
        world.send(&data[..1], 1, Tag(0))?;
        return world.receive(&mut data[..1], 1, Tag(0)).map(drop);
    }
    world.receive(&mut data[..1], 0, Tag(0))?;
    world.send(&data[..1], 0, Tag(0))
}

fn window(world: &Comm, data: &mut [f64]) -> Result<()> {
    let (peer, (outgoing, incoming)) = (1 - world.rank(), data.split_at_mut(WINDOW));
    scope(|scope| {
        for room in incoming {
            scope.receive(world, room, peer, Tag(0))?;
        }
        for value in &*outgoing {
            scope.send(world, value, peer, Tag(0))?;
        }
        Ok(())
    })
}

fn allreduce(world: &Comm, data: &mut [f64]) -> Result<()> {
    let (input, output) = data.split_at_mut(WINDOW);
    world.allreduce(&input[..1], &mut output[..1], &Op::SUM)
}

type Case = fn(&Comm, &mut [f64]) -> Result<()>;

#[inline(never)]
fn counted_round(case: Case, world: &Comm, data: &mut [f64]) -> Result<()> {
    black_box(case(world, data))
}

fn main() {
    let case: Case = match std::env::args().nth(1).as_deref() {
        Some("ping_pong") => ping_pong,
        Some("window") => window,
        Some("allreduce") => allreduce,
        _ => return eprintln!("run mpi-core/benches/instructions/count"),
    };
    mpi_core::run(|mpi| {
        let (world, mut data) = (mpi.world(), [0.0; 2 * WINDOW]);
        (0..WARM_UP).try_for_each(|_| case(world, &mut data))?;
        for _ in 0..ROUNDS {
            std::thread::sleep(Duration::from_millis(30 * u64::from(world.rank())));
            counted_round(black_box(case), world, &mut data)?;
        }
        Ok(())
    })
}
