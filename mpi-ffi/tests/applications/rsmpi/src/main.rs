//! Messages, a derived datatype and collectives, through the `mpi` crate.

use mpi::collective::SystemOperation;
use mpi::datatype::{UserDatatype, View};
use mpi::topology::Color;
use mpi::traits::*;

fn main() {
    let universe = mpi::initialize().expect("MPI starts once");
    let world = universe.world();
    let (rank, size) = (world.rank(), world.size());
    assert!(mpi::environment::library_version().unwrap().starts_with("Tutti"));

    let values: Vec<i32> = (0..100_000).map(|index| index + rank).collect();
    let every_other = UserDatatype::vector(50_000, 1, 2, &i32::equivalent_datatype());
    // SAFETY: the type covers no more than the values.
    let view = unsafe { View::with_count_and_datatype(&values[..], 1, &every_other) };
    let (received, status) = mpi::request::scope(|scope| {
        let send = world.process_at_rank((rank + 1) % size).immediate_send(scope, &view);
        let message = world.any_process().receive_vec::<i32>();
        send.wait();
        message
    });
    let behind = (rank + size - 1) % size;
    assert_eq!(status.source_rank(), behind);
    assert!(received.into_iter().eq((behind..behind + 100_000).step_by(2)));

    let half = world.split_by_color(Color::with_value(rank % 2)).unwrap();
    let mut sum = 0;
    half.all_reduce_into(&rank, &mut sum, SystemOperation::sum());
    assert_eq!(sum, (rank % 2..size).step_by(2).sum());
    if rank == 0 {
        println!("ok: {size} ranks");
    }
}
