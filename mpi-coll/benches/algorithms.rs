//! The processor time of whole operations, for all ranks together, in the simulator. It includes
//! making the inputs and checking the results, and no waiting.

use std::time::Duration;

use criterion::{BenchmarkId, Criterion, Throughput};
use mpi_coll::sim::Operation::{Allgather, Allreduce, Alltoall, Barrier, Bcast};
use mpi_coll::sim::Simulation;

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let small = [Barrier, Bcast, Allreduce, Allgather, Alltoall].map(|operation| (operation, 8));
    for (operation, bytes) in small.into_iter().chain([(Bcast, 1 << 16), (Allreduce, 1 << 16)]) {
        let mut group = criterion.benchmark_group(format!("{operation:?}/{bytes} bytes"));
        group.warm_up_time(Duration::from_millis(50)).measurement_time(Duration::from_millis(500));
        for ranks in [7, 64, 512] {
            let simulation = Simulation::on_hosts_of(16, ranks);
            group.throughput(Throughput::Elements(ranks as u64));
            group.bench_function(BenchmarkId::new("ranks", ranks), |bencher| {
                bencher.iter(|| simulation.check(operation, bytes).unwrap())
            });
        }
    }
}
