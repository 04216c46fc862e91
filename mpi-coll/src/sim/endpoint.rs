//! A simulated rank's transport and shared memory.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::ops::Range;
use std::ptr::NonNull;
use std::task::Poll;

use super::Simulation;
use super::world::{Message, World};
use crate::node::{Node, Slots};
use crate::{Collective, Error, Group, Result};

/// One simulated rank.
pub struct Rank<'a> {
    simulation: &'a Simulation,
    world: &'a RefCell<World<'a>>,
    rank: usize,
    operations: Cell<u32>,
    node: Option<Node<SimSlots<'a>>>,
}

impl<'a> Rank<'a> {
    pub(super) fn new(
        simulation: &'a Simulation,
        world: &'a RefCell<World<'a>>,
        rank: usize,
    ) -> Self {
        let host = simulation.hosts.host_of(rank);
        let members = simulation.hosts.members(host);
        let node = simulation.shared_memory.filter(|_| members.len() > 1).map(|geometry| {
            let geometry = geometry(members.len());
            let start = world
                .borrow_mut()
                .memories
                .entry(host)
                .or_insert_with(|| vec![0; geometry.bytes() + 64])
                .as_mut_ptr();
            let base = NonNull::new(start.wrapping_add(start.align_offset(64)))
                .expect("a vector is not at address 0");
            // SAFETY: a host's ranks share one geometry. They run in one thread and hold no slice of
            // the memory while they wait, so even a program that breaks the rules cannot race.
            unsafe {
                Node::new(
                    SimSlots {
                        world,
                        base,
                        members,
                        rank: rank as u32,
                        is_polling: Cell::new(false),
                        is_doubting: Cell::new(false),
                    },
                    geometry,
                    simulation.hosts.local_rank(rank),
                )
            }
        });
        Self { simulation, world, rank, operations: Cell::new(0), node }
    }

    /// This rank's number.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.simulation.hosts.ranks()
    }

    /// Gives this rank's next operations in shared memory a [signature](Node::sign).
    pub fn sign(&self, signature: u16) {
        self.node.iter().for_each(|node| node.sign(signature));
    }

    /// The transport for the next operation, among all ranks.
    pub fn channel(&self) -> Channel<'a> {
        let tag = self.operations.replace(self.operations.get() + 1);
        Channel {
            world: self.world,
            own: self.rank as u32,
            rank: self.rank,
            peers: 0..self.size(),
            tag,
        }
    }

    /// The local and remote transports for the next operation between the ranks below `boundary`
    /// and the rest.
    pub fn channels_across(&self, boundary: usize) -> (Channel<'a>, Channel<'a>) {
        let (low, high) = (0..boundary, boundary..self.size());
        let (local, remote) = if self.rank < boundary { (low, high) } else { (high, low) };
        let channel = Channel { rank: self.rank - local.start, ..self.channel() };
        (Channel { peers: local, ..channel }, Channel { peers: remote, ..channel })
    }

    /// An operation over `channel` that knows the hosts, and uses their shared memory.
    pub fn collective<'c>(
        &'c self,
        channel: &'c Channel<'a>,
    ) -> Collective<'c, Channel<'a>, SimSlots<'a>> {
        Collective::on_hosts(channel, &self.simulation.hosts).with_node(self.node.as_ref())
    }
}

/// A simulated transport.
pub struct Channel<'a> {
    world: &'a RefCell<World<'a>>,
    own: u32,
    rank: usize,
    peers: Range<usize>,
    tag: u32,
}

impl Channel<'_> {
    fn address(&self, peer: usize) -> u32 {
        assert!(peer < self.peers.len(), "there is no rank {peer}");
        (self.peers.start + peer) as u32
    }

    async fn completion(&self, transfer: usize) -> Message {
        poll_fn(|_| self.world.borrow_mut().complete(transfer).map_or(Poll::Pending, Poll::Ready))
            .await
    }

    async fn put(&self, to: usize, data: &[u8], is_notice: bool) -> Result {
        let envelope = (self.own, self.address(to), self.tag);
        let transfer = self.world.borrow_mut().send(envelope, data, is_notice);
        if let Some(transfer) = transfer {
            self.completion(transfer).await;
        }
        Ok(())
    }

    async fn take(&self, from: usize, buffer: &mut [u8], wants_notice: bool) -> Result {
        let transfer = self.world.borrow_mut().receive((self.address(from), self.own, self.tag));
        let Message { data, is_notice } = self.completion(transfer).await;
        let (peer, expected, actual) = (from as u32, buffer.len(), data.len());
        if (is_notice, actual) == (wants_notice, expected) {
            buffer.copy_from_slice(&data);
            Ok(())
        } else if is_notice {
            Err(Error::Notice { peer, length: actual })
        } else {
            Err(Error::Size { peer, expected, actual })
        }
    }
}

impl Group for Channel<'_> {
    const MARKS_NOTICES: bool = true;

    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.peers.len()
    }

    fn send(&self, to: usize, data: &[u8]) -> impl Future<Output = Result> {
        self.put(to, data, false)
    }

    fn receive(&self, from: usize, buffer: &mut [u8]) -> impl Future<Output = Result> {
        self.take(from, buffer, false)
    }

    fn send_notice(&self, to: usize, notice: &[u8]) -> impl Future<Output = Result> {
        self.put(to, notice, true)
    }

    fn receive_notice(&self, from: usize, buffer: &mut [u8]) -> impl Future<Output = Result> {
        self.take(from, buffer, true)
    }

    fn track_scratch(&self, change: isize) {
        self.world.borrow_mut().track_memory(self.own, change);
    }
}

/// Simulated shared memory. A rank that waits runs again only when it is woken.
pub struct SimSlots<'a> {
    world: &'a RefCell<World<'a>>,
    base: NonNull<u8>,
    members: &'a [u32],
    rank: u32,
    is_polling: Cell<bool>,
    is_doubting: Cell<bool>,
}

// SAFETY: the world keeps the memory for as long as the ranks live, and all run in one thread.
unsafe impl Slots for SimSlots<'_> {
    fn base(&self) -> NonNull<u8> {
        self.base
    }

    fn load(&self, flag: usize) -> u64 {
        if self.is_doubting.get() {
            return self.world.borrow_mut().peek(self.rank, flag);
        }
        self.world.borrow_mut().load(self.rank, flag, self.is_polling.get())
    }

    fn store(&self, flag: usize, value: u64) {
        self.world.borrow_mut().store(self.rank, flag, value);
    }

    fn add(&self, flag: usize, value: u64) -> u64 {
        let former = self.load(flag);
        self.store(flag, former + value);
        former
    }

    fn swap(&self, flag: usize, value: u64) -> u64 {
        let former = self.world.borrow_mut().peek(self.rank, flag);
        self.store(flag, value);
        former
    }

    fn wait_in_doubt<T>(
        &self,
        mut look: impl FnMut() -> Option<T>,
        mut doubt: impl FnMut() -> Option<T>,
    ) -> impl Future<Output = T> {
        self.wait(move || {
            look().or_else(|| {
                self.is_doubting.set(true);
                let found = doubt();
                self.is_doubting.set(false);
                found
            })
        })
    }

    async fn wait<T>(&self, mut look: impl FnMut() -> Option<T>) -> T {
        poll_fn(|_| {
            if self.world.borrow_mut().preempts(self.rank) {
                return Poll::Pending;
            }
            self.is_polling.set(true);
            let found = look();
            self.is_polling.set(false);
            found.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }

    fn wake(&self, ranks: Range<usize>) {
        self.members[ranks].iter().for_each(|&rank| self.world.borrow_mut().wake(rank));
    }
}
