//! Programs in which rank 0 fails while the others wait for it, and one that ends out of order.

#![forbid(unsafe_code)]

use mpi_core::io::{File, Mode, Position};
use mpi_core::rma::{AtomicArray, FencedArray};
use mpi_core::{Comm, Info, Op, Result, Tag, ThreadLevel, run, scope};

fn wait_for_ever(world: &Comm) -> Result<()> {
    world.receive_value::<u8>(0, Tag(0)).map(drop)
}

pub fn error() {
    run(|mpi| match mpi.world().rank() {
        0 => Err("out of fuel".into()),
        _ => Ok(wait_for_ever(mpi.world())?),
    })
}

/// Catching the panic does not help, in this and the next.
pub fn panic_in_operation() {
    run(|mpi| {
        let op = Op::new::<u8>(true, |_, _| panic!("on purpose"));
        let reduce = std::panic::AssertUnwindSafe(|| mpi.world().allreduce_value(1u8, &op));
        let _ = std::panic::catch_unwind(reduce);
        Ok(())
    })
}

pub fn panic_in_epoch() {
    run(|mpi| {
        let mut array = FencedArray::new(mpi.world(), &[0u8])?;
        let epoch = std::panic::AssertUnwindSafe(|| array.epoch::<()>(|_| panic!("on purpose")));
        let _ = std::panic::catch_unwind(epoch);
        Ok(())
    })
}

pub fn panic_in_scope() {
    run(|mpi| {
        let (world, mut sum) = (mpi.world(), [1u8]);
        if world.rank() != 0 {
            // Outside MPI, so that this is no deadlock.
            std::thread::sleep(std::time::Duration::from_secs(60));
            return Ok(());
        }
        Ok(scope(|scope| {
            scope.allreduce_in_place(world, &mut sum, &Op::SUM)?;
            panic!("on purpose")
        })?)
    })
}

/// Locals are dropped after the last expression.
pub fn late_drops() -> Result<()> {
    let mpi = mpi_core::init(ThreadLevel::Single)?;
    let world = mpi.world().dup()?;
    let array = AtomicArray::new(&world, &[0u32])?;
    array.update(0, 0, &[1], &Op::SUM)?;
    let path =
        std::env::temp_dir().join(format!("late-{}", world.bcast_value(std::process::id(), 0)?));
    let mode = Mode::CREATE | Mode::WRITE_ONLY | Mode::DELETE_ON_CLOSE;
    let file = File::open(&world, &path, mode, &Info::new())?;
    file.write(Position::Shared, &[world.rank()])?;
    mpi.finalize()?;
    drop((file, array));
    assert!(world.rank() != 0 || !path.exists());
    Ok(())
}
