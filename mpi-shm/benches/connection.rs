//! Round trips and streams between two processes. Both sides copy every byte in and out.

use std::process::Command;
use std::time::Duration;

use criterion::{BenchmarkId, Criterion, Throughput};
use mpi_shm::Connection;

const SIZES: [usize; 5] = [8, 256, 4 << 10, 64 << 10, 1 << 20];
/// The messages of a stream, of which the last is answered.
const STREAM: usize = 64;
const NAME_VARIABLE: &str = "CONNECTION_TO_ANSWER";

fn open(name: &str) -> Connection {
    Connection::open(name, Duration::from_secs(60)).unwrap()
}

fn receive(connection: &mut Connection, room: &mut Vec<u8>) -> std::io::Result<()> {
    connection.receive_with(|message| message.clone_into(room))
}

/// Returns each message whose first byte asks for that, until the other end goes.
fn answer(mut connection: Connection) {
    let mut message = Vec::new();
    while receive(&mut connection, &mut message).is_ok() {
        if message[0] != 0 {
            connection.send(&message).unwrap();
        }
    }
}

fn main() {
    if let Ok(name) = std::env::var(NAME_VARIABLE) {
        return answer(open(&name));
    }
    let (name, program) =
        (format!("bench-{}", std::process::id()), std::env::current_exe().unwrap());
    let mut other = Command::new(program).env(NAME_VARIABLE, &name).spawn().unwrap();
    let (mut connection, mut room) = (open(&name), Vec::new());
    let mut criterion = Criterion::default().configure_from_args();
    for (title, unanswered) in [("round_trip", 0), ("stream", STREAM - 1)] {
        let mut group = criterion.benchmark_group(title);
        group.warm_up_time(Duration::from_millis(100)).measurement_time(Duration::from_secs(1));
        for size in SIZES {
            let (statement, question) = (vec![0; size], vec![1; size]);
            group.throughput(Throughput::Bytes(((unanswered + 2) * size) as u64));
            group.bench_function(BenchmarkId::from_parameter(size), |bencher| {
                bencher.iter(|| {
                    (0..unanswered).for_each(|_| connection.send(&statement).unwrap());
                    connection.send(&question).unwrap();
                    receive(&mut connection, &mut room).unwrap();
                })
            });
        }
    }
    drop(connection);
    assert!(other.wait().unwrap().success());
}
