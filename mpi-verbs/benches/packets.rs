//! The processor time of packets between two endpoints on the simulated device. It includes the
//! device's own copies and checks, and says nothing of a real network.

use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::{BenchmarkId, Criterion, Throughput};
use mpi_verbs::sim::{Fabric, Model};
use mpi_verbs::{Config, Endpoint, Header, Peer};

const WINDOW: usize = 64;

struct Pair {
    fabric: Fabric,
    ends: [Endpoint; 2],
}

impl Pair {
    fn connected() -> Self {
        let fabric = Fabric::new(0);
        let mut ends = [0, 1].map(|own| {
            let config = Config { own, prove: Box::new(|_| [0; 32]), locked_limit: None };
            Endpoint::new(Box::new(fabric.add(Model::default())), config).unwrap()
        });
        let address = ends[1].address();
        ends[0].connect(1, &address);
        while !ends[0].is_open(1) {
            ends.iter_mut().for_each(|end| _ = end.attend(Instant::now()));
            fabric.get().step();
        }
        Self { fabric, ends }
    }

    /// Returns when the other end has received them all.
    fn pass(&mut self, from: usize, count: usize, packet: &[u8]) {
        let (to, mut unsent, mut missing) = (1 - from, count, count);
        let fill = |room: &mut [u8]| room.copy_from_slice(packet);
        let take = |_, bytes: &[u8]| black_box(bytes).len() == packet.len();
        while missing > 0 {
            let sender = &mut self.ends[from];
            while unsent > 0 && sender.send(to as Peer, Header::default(), packet.len(), fill) {
                unsent -= 1;
            }
            while self.fabric.get().step() {}
            self.ends.iter_mut().for_each(Endpoint::poll);
            while self.ends[to].receive(from as Peer, take).is_some() {
                missing -= 1;
            }
        }
    }
}

fn main() {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(50))
        .measurement_time(Duration::from_millis(500))
        .configure_from_args();
    let mut group = criterion.benchmark_group("packets");
    for bytes in [8, 1024, Endpoint::LONGEST_PACKET] {
        let (mut pair, packet) = (Pair::connected(), vec![1; bytes]);
        group.throughput(Throughput::Elements(2));
        group.bench_function(BenchmarkId::new("round_trip", bytes), |bencher| {
            bencher.iter(|| [0, 1].map(|from| pair.pass(from, 1, &packet)))
        });
        group.throughput(Throughput::Elements(WINDOW as u64));
        group.bench_function(BenchmarkId::new("window", bytes), |bencher| {
            bencher.iter(|| pair.pass(0, WINDOW, &packet))
        });
    }
}
