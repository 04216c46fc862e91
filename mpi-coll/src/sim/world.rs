//! The simulated machine: messages in flight, flags, clocks and accounts.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap as HashMap;
use smallvec::SmallVec;

use super::{Cost, Simulation};

/// Something that can happen next.
pub(super) enum Event {
    Run(u32),
    Deliver { send: usize, receive: usize },
}

/// A time, and the number of hops that led to it.
#[derive(Clone, Copy, Default)]
struct Moment {
    nanoseconds: f64,
    hops: u32,
}

impl Moment {
    fn catch_up(&mut self, other: Self) {
        *self = Self {
            nanoseconds: self.nanoseconds.max(other.nanoseconds),
            hops: self.hops.max(other.hops),
        };
    }
}

/// Source, destination and tag.
pub(super) type Envelope = (u32, u32, u32);

#[derive(Default)]
pub(super) struct Message {
    pub data: SmallVec<[u8; 16]>,
    pub is_notice: bool,
}

#[derive(Default)]
struct Transfer {
    envelope: Envelope,
    is_send: bool,
    /// Its rank has moved on, as the message is buffered.
    detached: bool,
    done: bool,
    message: Message,
    /// When the first byte arrives.
    arrival: Moment,
}

#[derive(Clone, Default)]
struct Account {
    now: Moment,
    sending_until: f64,
    receiving_until: f64,
    queued: bool,
    bytes: u64,
    peers: Vec<u32>,
    flags: Vec<usize>,
    memory: usize,
    peak_memory: usize,
}

#[derive(Default)]
struct Flag {
    value: u64,
    written: Moment,
}

pub(super) struct World<'a> {
    simulation: &'a Simulation,
    random: fastrand::Rng,
    events: Vec<Event>,
    accounts: Vec<Account>,
    transfers: Vec<Transfer>,
    free_transfers: Vec<usize>,
    /// All sends or all receives, oldest first.
    unmatched: HashMap<Envelope, SmallVec<[usize; 2]>>,
    /// By host and offset.
    flags: HashMap<(usize, usize), Flag>,
    pub memories: HashMap<usize, Vec<u8>>,
}

impl<'a> World<'a> {
    pub fn new(simulation: &'a Simulation) -> Self {
        let ranks = simulation.hosts.ranks();
        Self {
            simulation,
            random: fastrand::Rng::with_seed(simulation.seed),
            events: (0..ranks as u32).map(Event::Run).collect(),
            accounts: vec![Account { queued: true, ..Account::default() }; ranks],
            transfers: Vec::new(),
            free_transfers: Vec::new(),
            unmatched: HashMap::default(),
            flags: HashMap::default(),
            memories: HashMap::default(),
        }
    }

    /// Picks an event at random, and carries it out if it is a delivery.
    pub fn next_event(&mut self) -> Option<Event> {
        let chosen = self.random.choice(0..self.events.len())?;
        let event = self.events.swap_remove(chosen);
        match event {
            Event::Run(rank) => self.accounts[rank as usize].queued = false,
            Event::Deliver { send, receive } => self.deliver(send, receive),
        }
        Some(event)
    }

    pub fn wake(&mut self, rank: u32) {
        if !std::mem::replace(&mut self.accounts[rank as usize].queued, true) {
            self.events.push(Event::Run(rank));
        }
    }

    /// Whether a rank should lose its core here, as it may at any time.
    pub fn preempts(&mut self, rank: u32) -> bool {
        let preempted = self.random.bool();
        if preempted {
            self.wake(rank);
        }
        preempted
    }

    fn link(&self, (from, to, _): Envelope) -> super::Link {
        let hosts = &self.simulation.hosts;
        if hosts.host_of(from as usize) == hosts.host_of(to as usize) {
            self.simulation.memory
        } else {
            self.simulation.network
        }
    }

    /// Starts a send, and returns the transfer to wait for unless the message is buffered.
    pub fn send(&mut self, envelope: Envelope, data: &[u8], is_notice: bool) -> Option<usize> {
        let (link, account) = (self.link(envelope), &mut self.accounts[envelope.0 as usize]);
        account.now.nanoseconds += link.overhead;
        let start = account.now.nanoseconds.max(account.sending_until);
        account.sending_until = start + link.gap.max(data.len() as f64 * link.per_byte);
        account.bytes += data.len() as u64;
        account.peers.push(envelope.1);
        let arrival = Moment { nanoseconds: start + link.latency, hops: account.now.hops + 1 };
        let detached = self.simulation.buffered.is_some_and(|limit| data.len() <= limit);
        let send = self.post(Transfer {
            envelope,
            is_send: true,
            detached,
            done: false,
            message: Message { data: SmallVec::from_slice(data), is_notice },
            arrival,
        });
        (!detached).then_some(send)
    }

    pub fn receive(&mut self, envelope: Envelope) -> usize {
        self.accounts[envelope.1 as usize].peers.push(envelope.0);
        self.post(Transfer { envelope, ..Transfer::default() })
    }

    fn post(&mut self, transfer: Transfer) -> usize {
        let (envelope, is_send) = (transfer.envelope, transfer.is_send);
        let new = self.free_transfers.pop().unwrap_or_else(|| {
            self.transfers.push(Transfer::default());
            self.transfers.len() - 1
        });
        self.transfers[new] = transfer;
        match self.unmatched.entry(envelope) {
            Entry::Occupied(mut waiting) if self.transfers[waiting.get()[0]].is_send != is_send => {
                let old = waiting.get_mut().remove(0);
                if waiting.get().is_empty() {
                    waiting.remove();
                }
                let (send, receive) = if is_send { (new, old) } else { (old, new) };
                self.events.push(Event::Deliver { send, receive });
            }
            waiting => waiting.or_default().push(new),
        }
        new
    }

    fn deliver(&mut self, send: usize, receive: usize) {
        let [sent, received] =
            self.transfers.get_disjoint_mut([send, receive]).expect("a send is not a receive");
        (received.message, received.arrival) = (std::mem::take(&mut sent.message), sent.arrival);
        (sent.done, received.done) = (true, true);
        let (from, to, _) = sent.envelope;
        if sent.detached {
            self.free_transfers.push(send);
        }
        self.wake(from);
        self.wake(to);
    }

    /// Ends a transfer if it is done, and gives the data of a receive.
    pub fn complete(&mut self, index: usize) -> Option<Message> {
        if !self.transfers[index].done {
            return None;
        }
        let transfer = std::mem::take(&mut self.transfers[index]);
        self.free_transfers.push(index);
        if !transfer.is_send {
            let (link, account) =
                (self.link(transfer.envelope), &mut self.accounts[transfer.envelope.1 as usize]);
            // Deliveries come in random order, not that of the clock: one that was due earlier
            // than another already counted is taken to have used the link before it.
            let duration = transfer.message.data.len() as f64 * link.per_byte;
            account.receiving_until =
                (transfer.arrival.nanoseconds + duration).max(account.receiving_until + duration);
            account
                .now
                .catch_up(Moment { nanoseconds: account.receiving_until, ..transfer.arrival });
            account.now.nanoseconds += link.overhead;
        }
        Some(transfer.message)
    }

    fn flag(&mut self, rank: u32, offset: usize) -> &mut Flag {
        self.flags.entry((self.simulation.hosts.host_of(rank as usize), offset)).or_default()
    }

    /// Reads a flag, which takes one hop from its last writer.
    pub fn load(&mut self, rank: u32, offset: usize, is_poll: bool) -> u64 {
        if is_poll {
            self.accounts[rank as usize].flags.push(offset);
        }
        let Flag { value, written } = *self.flag(rank, offset);
        let arrival = Moment {
            nanoseconds: written.nanoseconds + self.simulation.memory.latency,
            hops: written.hops + 1,
        };
        self.accounts[rank as usize].now.catch_up(arrival);
        value
    }

    /// Reads a flag for nothing: it is in the rank's own cache, or read while the rank is idle.
    pub fn peek(&mut self, rank: u32, offset: usize) -> u64 {
        self.flag(rank, offset).value
    }

    pub fn store(&mut self, rank: u32, offset: usize, value: u64) {
        self.accounts[rank as usize].now.nanoseconds += self.simulation.memory.overhead;
        *self.flag(rank, offset) = Flag { value, written: self.accounts[rank as usize].now };
    }

    pub fn track_memory(&mut self, rank: u32, change: isize) {
        let account = &mut self.accounts[rank as usize];
        account.memory = account.memory.wrapping_add_signed(change);
        account.peak_memory = account.peak_memory.max(account.memory);
    }

    pub fn describe_wait(&self, rank: usize) -> String {
        let own = self.unmatched.iter().filter_map(|(&(from, to, tag), transfers)| {
            match self.transfers[transfers[0]].is_send {
                true if from as usize == rank => Some(format!("to send to rank {to} (tag {tag})")),
                false if to as usize == rank => {
                    Some(format!("to receive from rank {from} (tag {tag})"))
                }
                _ => None,
            }
        });
        own.min().unwrap_or_else(|| "for a flag in shared memory".into())
    }

    pub fn cost(&mut self) -> Cost {
        let (mut cost, hosts) = (Cost::default(), &self.simulation.hosts);
        for (rank, account) in self.accounts.iter_mut().enumerate() {
            account.peers.sort_unstable();
            account.peers.dedup();
            account.flags.sort_unstable();
            account.flags.dedup();
            let remote = account
                .peers
                .iter()
                .filter(|&&peer| hosts.host_of(peer as usize) != hosts.host_of(rank));
            cost = Cost {
                rounds: cost.rounds.max(account.now.hops),
                bytes: cost.bytes.max(account.bytes),
                total_bytes: cost.total_bytes + account.bytes,
                peers: cost.peers.max(account.peers.len()),
                remote_peers: cost.remote_peers.max(remote.count()),
                flags_polled: cost.flags_polled.max(account.flags.len()),
                peak_memory: cost.peak_memory.max(account.peak_memory),
                nanoseconds: cost.nanoseconds.max(account.now.nanoseconds),
            };
        }
        cost
    }
}
