//! Endpoints on a simulated network, whose devices enforce the limits that Soft-RoCE forgives.

mod connections;
mod packets;
mod transfers;

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use mpi_verbs::device::Limits;
use mpi_verbs::sim::{Counts, Fabric, Model};
use mpi_verbs::{Config, Endpoint, Header, Peer};

/// Each limit is as likely to be tight as not.
fn random_model(random: &mut fastrand::Rng) -> Model {
    let mut pick = |choices: &[u32]| choices[random.usize(..choices.len())];
    let receives = pick(&[8, 32, 512]);
    let limits = Limits {
        mtu: pick(&[1024, 4096]),
        longest_message: pick(&[9000, 40_000, 1 << 30]),
        reads_out: pick(&[1, 16]),
        reads_in: pick(&[2, 16]),
        depth: pick(&[1, 4, 64]),
        receives,
        completions: receives + pick(&[8, 64, 3000]),
        is_fork_safe: pick(&[0, 1, 1, 1]) == 1,
        ..Limits::default()
    };
    let locked_limit =
        Some(pick(&[0, 0, 200, 1500, 8192]) as usize * 1024).filter(|&limit| limit > 0);
    Model {
        limits,
        inline: pick(&[0, 48, 220, 1000]),
        is_in_order: pick(&[0, 1, 1]) == 1,
        locked_limit,
    }
}

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("VERBS_SEEDS").map_or(60, |count| count.parse().unwrap())
}

fn config(own: usize, secret: u8, locked_limit: Option<usize>) -> Config {
    let prove =
        move |bytes: &[u8]| [bytes.iter().fold(secret, |sum, byte| sum.rotate_left(1) ^ byte); 32];
    Config { own: own as Peer, prove: Box::new(prove), locked_limit }
}

struct Job {
    network: Fabric,
    endpoints: Vec<Endpoint>,
    now: Instant,
    /// The packets that have been sent and received, by sender and receiver.
    sent: Vec<Vec<u64>>,
    received: Vec<Vec<u64>>,
}

/// What the packet with this number holds.
fn contents(number: u64, len: usize) -> &'static [u8] {
    static NOISE: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let mut period = vec![0; 100_003];
        fastrand::Rng::with_seed(0).fill(&mut period);
        period.repeat(100)
    });
    &NOISE[number as usize * 61 % 4096..][..len]
}

impl Job {
    fn new(seed: u64, models: &[Model]) -> Self {
        let network = Fabric::new(seed);
        let open = |(own, model): (usize, &Model)| {
            Endpoint::new(Box::new(network.add(*model)), config(own, 1, model.locked_limit))
                .unwrap()
        };
        let endpoints = models.iter().enumerate().map(open).collect();
        let none = vec![vec![0; models.len()]; models.len()];
        Self { network, endpoints, now: Instant::now(), sent: none.clone(), received: none }
    }

    fn counts(&self, node: usize) -> Counts {
        self.network.get().nodes[node].counts
    }

    fn connect(&mut self, from: usize, to: usize) -> bool {
        let address = self.endpoints[to].address();
        self.endpoints[from].connect(to as Peer, &address)
    }

    /// Returns whether there was room.
    fn send(&mut self, from: usize, to: usize, len: usize) -> bool {
        self.connect(from, to);
        let (number, endpoint) = (self.sent[from][to], &mut self.endpoints[from]);
        let header = Header { kind: number as u8, words: [number, len as u64] };
        let fill = |room: &mut [u8]| room.copy_from_slice(contents(number, room.len()));
        let is_sent = match len <= Endpoint::LONGEST_PACKET {
            true => endpoint.send(to as Peer, header, len, fill),
            false => endpoint.send_part(to as Peer, header, len, fill) > 0,
        };
        self.sent[from][to] += u64::from(is_sent);
        is_sent
    }

    /// Polls, and checks up to `most` packets from each peer.
    fn receive(&mut self, to: usize, most: usize) {
        let (endpoint, mut ready) = (&mut self.endpoints[to], Vec::new());
        endpoint.poll();
        endpoint.list_ready(&mut ready);
        for from in ready {
            let number = &mut self.received[from as usize][to];
            let mut check = |Header { kind, words }, bytes: &[u8]| {
                assert_eq!((kind, words[0]), (*number as u8, *number), "from {from} to {to}");
                let len = words[1] as usize;
                let is_part = len > Endpoint::LONGEST_PACKET && bytes.len().is_multiple_of(64);
                assert!(bytes.len() == len || (is_part && bytes.len() < len));
                assert!(bytes == contents(*number, bytes.len()), "packet {number} is damaged");
                *number += 1;
                true
            };
            (0..most).map_while(|_| endpoint.receive(from, &mut check)).for_each(drop);
        }
    }

    /// What the watchers do: each attends to its endpoint only if a descriptor is readable.
    fn wake_watchers(&mut self) {
        for (node, endpoint) in self.endpoints.iter_mut().enumerate() {
            if self.network.get().nodes[node].is_readable() {
                endpoint.attend(self.now);
            }
        }
    }

    fn pass(&mut self, time: Duration) {
        self.now = self.now.max(Instant::now()) + time;
        self.endpoints.iter_mut().for_each(|endpoint| _ = endpoint.attend(self.now));
    }

    /// Lets the devices and the watchers do all that they can, while no program polls.
    fn drain_network(&mut self) {
        self.wake_watchers();
        for _ in 0..1_000_000 {
            self.wake_watchers();
            if !self.network.get().step() {
                return;
            }
        }
        panic!("the network is stalled");
    }

    /// Goes on until every packet has been received.
    fn settle(&mut self) {
        let mut quiet_rounds = 0;
        for _ in 0..100_000 {
            self.wake_watchers();
            (0..self.endpoints.len()).for_each(|node| self.receive(node, usize::MAX));
            let has_moved = (0..8).filter(|_| self.network.get().step()).count() > 0;
            quiet_rounds = if has_moved { 0 } else { quiet_rounds + 1 };
            let is_over =
                self.sent == self.received && !self.endpoints.iter().any(Endpoint::is_busy);
            match quiet_rounds {
                1.. if is_over => return,
                // Only a lost datagram needs time to pass.
                4.. if self.network.get().unreliability > 0.0 => {
                    self.pass(Duration::from_millis(100))
                }
                _ => {}
            }
        }
        panic!("stuck, having received {:?} of {:?}", self.received, self.sent);
    }

    /// Sends packets one by one, each when the last has been received.
    fn chat(&mut self, from: usize, to: usize, packets: usize, len: usize) {
        for _ in 0..packets {
            assert!(self.send(from, to, len));
            self.settle();
        }
    }
}
