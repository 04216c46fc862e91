//! What the links of an endpoint share.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io;

use super::memory::{Pins, Pools};
use super::rings::Ring;
use super::wire::{BUFFER, SLOT};
use super::{Config, Mishap, Peer};
use crate::device::{Device, Limits, Work};
use crate::os;

/// Set in the id of a receive buffer, beside its index.
pub const RECEIVE: u64 = 1 << 63;
/// The most requests, or receive buffers, that are posted at once.
pub const CHAIN: usize = 16;
/// The most bundles that one peer may have waiting in the receive queue.
const MOST_CREDITS: usize = 32;

pub struct Port {
    /// First, so that it stops before the memory that it uses goes.
    pub device: Box<dyn Device>,
    pub limits: Limits,
    pub config: Config,
    pub pools: Pools,
    pub pins: Pins,
    pub rings: Vec<Ring>,
    /// Whether a busy peer has found no ring free.
    pub wants_ring: bool,
    /// The receive buffers that hold packets, and those that are yet to be posted again.
    pub occupied: usize,
    spent: Vec<Work>,
    /// The requests of one link that are about to be posted, and the bytes of those that are inline.
    pub chain: Vec<Work>,
    pub scratch: Box<[[u8; SLOT]; CHAIN]>,
    /// The requests of all links that have not completed, and how many of those never will before
    /// another is posted.
    pub in_flight: usize,
    pub unsignalled: usize,
    /// The peer of each queue pair.
    pub owners: BTreeMap<u32, Peer>,
    /// The peers that are being called.
    pub calls: BTreeSet<Peer>,
    /// The links that have ever been open, in the order in which they are next probed.
    pub opened: VecDeque<Peer>,
    /// The links that have something for the caller, and those that have something to post.
    pub ready: Vec<Peer>,
    pub backlog: Vec<Peer>,
    pub mishaps: Vec<Mishap>,
    /// Grows with whatever the caller may be waiting for.
    pub news: u64,
    /// Whether a send has been refused since room was last made.
    pub has_refused: bool,
    /// Counts the bundles that have arrived.
    pub clock: u64,
    /// Whether the caller has stopped polling, so that every arrival must make a completion.
    pub is_watched: bool,
    pub is_down: bool,
    /// Why nothing works any more.
    pub breakdown: Option<String>,
}

impl Port {
    pub fn new(mut device: Box<dyn Device>, config: Config) -> io::Result<Self> {
        let pools = Pools::new(&mut *device, config.locked_limit)?;
        let mut port = Self {
            limits: device.limits(),
            device,
            pins: Pins::new(pools.len(), config.locked_limit),
            config,
            pools,
            rings: Vec::new(),
            wants_ring: false,
            occupied: 0,
            spent: Vec::new(),
            chain: Vec::with_capacity(CHAIN),
            scratch: Box::new([[0; SLOT]; CHAIN]),
            in_flight: 0,
            unsignalled: 0,
            owners: BTreeMap::new(),
            calls: BTreeSet::new(),
            opened: VecDeque::new(),
            ready: Vec::new(),
            backlog: Vec::new(),
            mishaps: Vec::new(),
            news: 0,
            has_refused: false,
            clock: 0,
            is_watched: false,
            is_down: false,
            breakdown: None,
        };
        port.spent = (0..port.pools.receives).map(|index| port.buffer(index)).collect();
        port.post_receives().map_err(|cause| os::explain("post receive buffers", cause))?;
        port.set_low_mark();
        Ok(port)
    }

    /// The most requests that all links may have under way. When a link fails, each of its requests
    /// makes a completion, signalled or not, and half is left for those of links that have failed.
    #[inline]
    pub fn budget(&self) -> usize {
        (self.limits.completions as usize - self.pools.receives) / 2
    }

    /// What each peer starts with: so little that no single flood can empty the receive queue.
    #[inline]
    pub fn credits(&self) -> u8 {
        (self.pools.receives / 4).clamp(1, MOST_CREDITS) as u8
    }

    /// Where a device has no such mark, buffers are posted again at the next timed round.
    pub fn set_low_mark(&mut self) {
        let _ = self.device.set_low_mark(self.pools.receives as u32 / 4);
    }

    fn buffer(&self, index: usize) -> Work {
        Work {
            id: RECEIVE | index as u64,
            local: self.pools.arena.at(index * BUFFER).expose_provenance() as u64,
            len: BUFFER as u32,
            local_key: self.pools.arena.keys.local_key,
            ..Work::default()
        }
    }

    /// Gives a receive buffer back to the device, with some others.
    #[inline]
    pub fn recycle(&mut self, index: usize) {
        self.spent.push(self.buffer(index));
        if self.spent.len() >= CHAIN.min(self.pools.receives / 8)
            && let Err(cause) = self.post_receives()
        {
            self.breakdown = Some(format!("cannot post receive buffers: {cause}"));
        }
    }

    fn post_receives(&mut self) -> io::Result<()> {
        // SAFETY: nothing reads a buffer from here until its completion.
        let status = unsafe { self.device.post_receives(self.spent[..].into()) };
        self.spent.clear();
        status.check()
    }

    #[inline]
    pub fn note_room(&mut self) {
        self.news += u64::from(std::mem::take(&mut self.has_refused));
    }
}
