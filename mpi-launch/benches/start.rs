//! Whole jobs on this host, from the command to its exit: ranks that do nothing, and ranks that
//! exchange a value through the launcher.

use std::process::Command;
use std::time::Duration;

use criterion::{BenchmarkId, Criterion, SamplingMode};
use mpi_launch::{Client, Result};

fn exchange() -> Result<()> {
    let client = Client::from_env()?;
    client.put("address", "somewhere")?;
    client.barrier()?;
    assert!(client.get((client.rank() + 1) % client.size(), "address")?.is_some());
    client.finalize()
}

fn main() -> Result<()> {
    match std::env::args().nth(1).as_deref() {
        Some("--rank=idle") => return Ok(()),
        Some("--rank=exchange") => return exchange(),
        _ => {}
    }
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    for work in ["idle", "exchange"] {
        let mut group = criterion.benchmark_group(work);
        group.sampling_mode(SamplingMode::Flat);
        group.warm_up_time(Duration::from_millis(100)).measurement_time(Duration::from_secs(1));
        for ranks in ["1", "8", "64"] {
            let mut job = Command::new(env!("CARGO_BIN_EXE_mpiexec"));
            job.args(["-n", ranks])
                .arg(std::env::current_exe().unwrap())
                .arg(format!("--rank={work}"));
            group.bench_function(BenchmarkId::from_parameter(ranks), |bencher| {
                bencher.iter(|| assert!(job.status().unwrap().success()))
            });
        }
    }
    Ok(())
}
