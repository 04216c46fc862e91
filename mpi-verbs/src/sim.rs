//! A device that panics at whatever hardware would refuse, and is as late as hardware may be.
//!
//! Nothing moves until the network is stepped. Bytes that are not inline are read only then, and a
//! write lands in two halves, of which the second comes first unless the device is in order.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::device::*;

const FLUSHED: u32 = 5;
const NO_ANSWER: u32 = 12;
const NO_MEMORY: Status = Status(12);

/// What a simulated device can do. The default is about a ConnectX adapter.
#[derive(Clone, Copy)]
pub struct Model {
    /// What it reports of itself, and enforces. The address is ignored.
    pub limits: Limits,
    /// The most bytes that go inline.
    pub inline: u32,
    /// Whether the bytes of a write land in order.
    pub is_in_order: bool,
    /// The most bytes that may be registered at once.
    pub locked_limit: Option<usize>,
}

impl Default for Model {
    fn default() -> Self {
        let limits = Limits {
            mtu: 4096,
            longest_message: 1 << 30,
            reads_out: 16,
            reads_in: 16,
            depth: 64,
            receives: 512,
            completions: 4095,
            is_fork_safe: true,
            ..Limits::default()
        };
        Self { limits, inline: 220, is_in_order: true, locked_limit: None }
    }
}

/// What a device has been asked to do.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    /// Sends, writes and reads.
    pub requests: usize,
    /// The chains in which those were posted.
    pub doorbells: usize,
    /// The requests that asked for a completion.
    pub signalled: usize,
    /// Those that went inline.
    pub inline: usize,
    /// Writes of which the peer is not told, but for empty ones.
    pub writes: usize,
    /// Writes that take one of the peer's receive buffers.
    pub told_writes: usize,
    /// Ranges of memory that were registered.
    pub registrations: usize,
    /// How often a send has found no receive buffer.
    pub stalls: usize,
}

struct Request {
    work: Work,
    inline: Option<Vec<u8>>,
    is_half_done: bool,
}

#[derive(Default)]
struct Pair {
    path: Option<Path>,
    waiting: VecDeque<Request>,
    /// The ids of the requests whose places have not been freed, and which of them are reads.
    places: VecDeque<(u64, bool)>,
    is_stopped: bool,
}

/// The state of one device.
#[derive(Default)]
pub struct Node {
    model: Model,
    pairs: Vec<Pair>,
    regions: BTreeMap<u32, (Range<u64>, Access)>,
    receives: VecDeque<Work>,
    /// With whether each is of a request.
    completions: VecDeque<(Completion, bool)>,
    datagrams: VecDeque<Datagram>,
    /// Whether only for urgent completions.
    armed: Option<bool>,
    low_mark: usize,
    events: u32,
    /// Whether its link is down.
    pub is_cut_off: bool,
    /// What it has been asked to do so far.
    pub counts: Counts,
}

/// The state of all devices of a [`Fabric`].
pub struct Network {
    /// In the order in which they were added.
    pub nodes: Vec<Node>,
    random: fastrand::Rng,
    /// The share of datagrams that are lost, and that of those which come twice.
    pub unreliability: f32,
}

/// A network of simulated devices in one process. Its clones are the same network.
#[derive(Clone)]
pub struct Fabric(Arc<Mutex<Network>>);

/// A [`Device`] on a [`Fabric`].
pub struct Simulated(Fabric, usize);

impl Fabric {
    /// An empty one that loses nothing. The `seed` decides the order of its steps.
    pub fn new(seed: u64) -> Self {
        let random = fastrand::Rng::with_seed(seed);
        Self(Arc::new(Mutex::new(Network { nodes: Vec::new(), random, unreliability: 0.0 })))
    }

    /// Its state. No endpoint on it can be used until the guard is dropped.
    pub fn get(&self) -> MutexGuard<'_, Network> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Plugs in a new device.
    pub fn add(&self, mut model: Model) -> Simulated {
        let nodes = &mut self.get().nodes;
        model.limits.address =
            Address { lid: nodes.len() as u16, link: link::INFINIBAND, ..Address::default() };
        nodes.push(Node { model, ..Node::default() });
        Simulated(self.clone(), nodes.len() - 1)
    }
}

impl Node {
    /// Whether one of its descriptors would be readable.
    pub fn is_readable(&self) -> bool {
        self.events != 0 || !self.datagrams.is_empty()
    }

    /// The bytes that are registered.
    pub fn locked(&self) -> usize {
        self.regions.values().map(|(range, _)| (range.end - range.start) as usize).sum()
    }

    /// How many queue pairs it has.
    pub fn pairs(&self) -> usize {
        self.pairs.len()
    }

    fn bytes(&self, key: u32, start: u64, len: u32, allowed: &[Access]) -> *mut u8 {
        if len > 0 {
            let (range, access) = self.regions.get(&key).expect("the key is registered");
            assert!(range.start <= start && start + u64::from(len) <= range.end, "out of range");
            assert!(allowed.is_empty() || allowed.contains(access), "{access:?} forbids it");
        }
        with_exposed_provenance_mut(start as usize)
    }

    fn complete(&mut self, completion: Completion, is_request: bool, is_urgent: bool) {
        self.completions.push_back((completion, is_request));
        assert!(self.completions.len() <= self.model.limits.completions as usize, "CQ overrun");
        let is_urgent = is_urgent || completion.status != 0;
        if self.armed.take_if(|only_urgent| is_urgent || !*only_urgent).is_some() {
            self.events |= event::COMPLETION;
        }
    }

    fn stop(&mut self, pair: usize, first_status: u32) {
        self.pairs[pair].is_stopped = true;
        for (index, request) in std::mem::take(&mut self.pairs[pair].waiting).iter().enumerate() {
            let status = if index == 0 { first_status } else { FLUSHED };
            let failure = Completion {
                id: request.work.id,
                status,
                queue: pair as u32,
                ..Default::default()
            };
            self.complete(failure, true, true);
        }
    }
}

fn copy(to: *mut u8, from: *const u8, part: Range<usize>) {
    if !part.is_empty() {
        // SAFETY: both have been checked against their registrations.
        unsafe { to.add(part.start).copy_from(from.add(part.start), part.len()) }
    }
}

impl Network {
    /// Advances one queue pair by one request, or half of one. Returns whether any had work.
    pub fn step(&mut self) -> bool {
        let pairs = self.nodes.iter().enumerate().flat_map(|(node, it)| {
            let busy = it.pairs.iter().enumerate().filter(|(_, pair)| !pair.waiting.is_empty());
            busy.map(move |(pair, _)| (node, pair))
        });
        let pairs = Vec::from_iter(pairs);
        self.random.choice(pairs).map(|(node, pair)| self.carry_out(node, pair)).is_some()
    }

    fn carry_out(&mut self, node: usize, pair: usize) {
        let path = self.nodes[node].pairs[pair].path.unwrap();
        let [own, peer] = self.nodes.get_disjoint_mut([node, path.to.lid.into()]).unwrap();
        let far = &peer.pairs[path.queue as usize];
        if own.is_cut_off || peer.is_cut_off || far.is_stopped {
            return own.stop(pair, NO_ANSWER);
        }
        let back = far.path.expect("the peer's queue pair is ready to receive");
        assert_eq!(
            (back.queue, back.first_received, back.mtu),
            (pair as u32, path.first_sent, path.mtu)
        );
        assert!(path.reads_out <= back.reads_in, "more reads than the peer serves");
        let Request { work, ref inline, is_half_done } = own.pairs[pair].waiting[0];
        assert!(work.len <= peer.model.limits.longest_message, "too long for the peer");
        let needs_buffer = matches!(work.verb, Verb::Send | Verb::WriteAndTell);
        if needs_buffer && peer.receives.is_empty() {
            peer.counts.stalls += 1;
            return;
        }
        let (len, writable) = (work.len as usize, [Access::Sink, Access::Full]);
        let local = match inline {
            Some(bytes) => bytes.as_ptr().cast_mut(),
            None if work.verb == Verb::Read => {
                own.bytes(work.local_key, work.local, work.len, &writable)
            }
            None => own.bytes(work.local_key, work.local, work.len, &[]),
        };
        let remote = |allowed| peer.bytes(work.remote_key, work.remote, work.len, allowed);
        match work.verb {
            Verb::Send => {
                let buffer = peer.receives[0];
                assert!(work.len <= buffer.len, "too long for the receive buffer");
                copy(
                    peer.bytes(buffer.local_key, buffer.local, buffer.len, &writable),
                    local,
                    0..len,
                );
            }
            Verb::Read => copy(local, remote(&[Access::RemoteRead, Access::Full]), 0..len),
            Verb::Write | Verb::WriteAndTell => {
                let is_front = is_half_done != peer.model.is_in_order;
                let middle = len / 2;
                copy(
                    remote(&[Access::Full]),
                    local,
                    if is_front { 0..middle } else { middle..len },
                );
                if !std::mem::replace(&mut own.pairs[pair].waiting[0].is_half_done, true) {
                    return;
                }
            }
        }
        own.pairs[pair].waiting.pop_front();
        if needs_buffer {
            let (id, is_write) = (peer.receives.pop_front().unwrap().id, work.verb != Verb::Send);
            let arrival = Completion { id, status: 0, queue: path.queue, len: work.len, is_write };
            peer.complete(arrival, false, work.flags & flag::URGENT != 0);
            if peer.receives.len() < peer.low_mark {
                (peer.low_mark, peer.events) = (0, peer.events | event::LOW_MARK);
            }
        }
        if work.flags & flag::SIGNALLED != 0 {
            own.complete(
                Completion { id: work.id, queue: pair as u32, ..Default::default() },
                true,
                false,
            );
        }
    }
}

impl Simulated {
    fn with<T>(&self, work: impl FnOnce(&mut Node) -> T) -> T {
        work(&mut self.0.get().nodes[self.1])
    }
}

// SAFETY: every access is checked against a registration.
unsafe impl Device for Simulated {
    fn limits(&self) -> Limits {
        self.with(|node| node.model.limits)
    }

    unsafe fn register(
        &mut self,
        start: *mut u8,
        len: usize,
        access: Access,
        made: &mut Registration,
    ) -> Status {
        self.with(|node| {
            if node.model.locked_limit.is_some_and(|limit| node.locked() + len > limit) {
                return NO_MEMORY;
            }
            node.counts.registrations += 1;
            let (key, start) = (node.counts.registrations as u32, start.expose_provenance() as u64);
            node.regions.insert(key, (start..start + len as u64, access));
            *made = Registration { handle: key, local_key: key, remote_key: key };
            Status::OK
        })
    }

    fn deregister(&mut self, handle: u32) {
        self.with(|node| node.regions.remove(&handle).expect("it is registered"));
    }

    fn create_queue(&mut self, made: &mut Queue) -> Status {
        self.with(|node| {
            let (handle, inline) = (node.pairs.len() as u32, node.model.inline);
            *made = Queue { handle, number: handle, inline, is_in_order: false };
            node.pairs.push(Pair::default());
            Status::OK
        })
    }

    fn connect_queue(&mut self, queue: &mut Queue, path: &Path) -> Status {
        self.with(|node| {
            let Limits { mtu, reads_out, reads_in, .. } = node.model.limits;
            assert!(path.mtu <= mtu && path.reads_out <= reads_out && path.reads_in <= reads_in);
            assert!(path.first_sent < 1 << 24);
            let earlier = node.pairs[queue.handle as usize].path.replace(*path);
            assert!(earlier.is_none(), "connected twice");
            queue.is_in_order = node.model.is_in_order;
            Status::OK
        })
    }

    fn stop_queue(&mut self, handle: u32) {
        self.with(|node| node.stop(handle as usize, FLUSHED));
    }

    unsafe fn post(&mut self, handle: u32, chain: List<'_, Work>) -> Status {
        self.with(|node| {
            let (Model { limits, inline, .. }, counts) = (node.model, &mut node.counts);
            let pair = &mut node.pairs[handle as usize];
            let path = pair.path.expect("it is ready to send");
            counts.doorbells += 1;
            for &work in chain.get() {
                pair.places.push_back((work.id, work.verb == Verb::Read));
                assert!(pair.places.len() <= limits.depth as usize, "the send queue is full");
                let reads = pair.places.iter().filter(|(_, is_read)| *is_read).count();
                assert!(reads <= path.reads_out as usize, "too many reads");
                assert!(work.len <= limits.longest_message, "too long");
                let inline = (work.flags & flag::INLINE != 0).then(|| {
                    assert!(work.len <= inline && work.verb != Verb::Read, "it cannot go inline");
                    let mut bytes = vec![0; work.len as usize];
                    copy(
                        bytes.as_mut_ptr(),
                        with_exposed_provenance_mut(work.local as usize),
                        0..bytes.len(),
                    );
                    bytes
                });
                counts.requests += 1;
                counts.signalled += usize::from(work.flags & flag::SIGNALLED != 0);
                counts.inline += usize::from(inline.is_some());
                counts.writes += usize::from(work.verb == Verb::Write && work.len > 0);
                counts.told_writes += usize::from(work.verb == Verb::WriteAndTell);
                pair.waiting.push_back(Request { work, inline, is_half_done: false });
            }
            if pair.is_stopped {
                node.stop(handle as usize, FLUSHED);
            }
            Status::OK
        })
    }

    unsafe fn post_receives(&mut self, buffers: List<'_, Work>) -> Status {
        self.with(|node| {
            node.receives.extend(buffers.get());
            assert!(node.receives.len() <= node.model.limits.receives as usize);
            Status::OK
        })
    }

    fn poll(&mut self, found: &mut Completions) -> i32 {
        self.with(|node| {
            let count = found.len().min(node.completions.len());
            for (place, (completion, is_request)) in
                found.iter_mut().zip(node.completions.drain(..count))
            {
                let places = &mut node.pairs[completion.queue as usize].places;
                while is_request && places.pop_front().unwrap().0 != completion.id {}
                *place = completion;
            }
            count as i32
        })
    }

    fn arm(&mut self, only_urgent: bool) -> Status {
        self.with(|node| node.armed = Some(only_urgent));
        Status::OK
    }

    fn set_low_mark(&mut self, buffers: u32) -> Status {
        self.with(|node| node.low_mark = buffers as usize);
        Status::OK
    }

    fn send_datagram(&mut self, to: &Address, datagram: &Datagram) -> Status {
        let Network { nodes, random, unreliability } = &mut *self.0.get();
        let [is_lost, is_doubled] = [(); 2].map(|()| random.f32() < *unreliability);
        if !(is_lost || nodes[self.1].is_cut_off || nodes[usize::from(to.lid)].is_cut_off) {
            let copies = std::iter::repeat_n(*datagram, 1 + usize::from(is_doubled));
            nodes[usize::from(to.lid)].datagrams.extend(copies);
        }
        Status::OK
    }

    fn receive_datagram(&mut self, datagram: &mut Datagram) -> bool {
        self.with(|node| node.datagrams.pop_front().map(|first| *datagram = first).is_some())
    }

    fn take_events(&mut self) -> u32 {
        self.with(|node| std::mem::take(&mut node.events))
    }
}
