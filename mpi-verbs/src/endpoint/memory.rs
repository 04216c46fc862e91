//! Registered memory: the endpoint's own pools, and the caller's buffers while they are pinned.

use std::collections::BTreeSet;
use std::io;
use std::ops::Range;

use memmap2::MmapRaw;
use slab::Slab;

use super::port::Port;
use super::wire::{BUFFER, LONGEST_BUNDLE};
use super::{Endpoint, RemoteAddress};
use crate::device::{Access, Device, Registration};
use crate::os;

/// The pools at their full size, and how often they may be halved.
const RECEIVES: usize = 512;
const SHORT_CHUNKS: usize = 128;
const LONG_CHUNKS: usize = 16;
const MOST_HALVINGS: u32 = 6;

/// Pages that stay registered for as long as the device is open.
pub struct Arena {
    pages: MmapRaw,
    pub keys: Registration,
}

impl Arena {
    /// The caller drops the device first.
    pub fn new(device: &mut dyn Device, len: usize, access: Access) -> io::Result<Self> {
        let (pages, mut keys) = (os::unforked_pages(len)?, Registration::default());
        // SAFETY: the pages are reached only by pointer, in parts that the protocol hands over.
        unsafe { device.register(pages.as_mut_ptr(), len, access, &mut keys) }.check()?;
        Ok(Self { pages, keys })
    }

    #[inline]
    pub fn at(&self, offset: usize) -> *mut u8 {
        debug_assert!(offset < self.pages.len());
        self.pages.as_mut_ptr().wrapping_add(offset)
    }
}

/// A bounce buffer, by its place in the pools.
#[derive(Clone, Copy)]
pub struct Chunk {
    pub offset: u32,
    is_long: bool,
}

/// The buffers of the receive queue, and after them the bounce buffers.
pub struct Pools {
    pub arena: Arena,
    pub receives: usize,
    /// Short and long.
    free: [Vec<Chunk>; 2],
    pub longest_chunk: usize,
}

impl Pools {
    /// The largest that take no more than half of the `limit`, and that the system grants.
    pub fn new(device: &mut dyn Device, limit: Option<usize>) -> io::Result<Self> {
        let mut refusal = None;
        for halvings in 0..=MOST_HALVINGS {
            let receives = (RECEIVES >> halvings).min(device.limits().receives as usize);
            let (short, long) = (SHORT_CHUNKS >> halvings, LONG_CHUNKS >> halvings);
            let long_start = (receives + short) * BUFFER;
            let len = long_start + long * LONGEST_BUNDLE;
            if let Some(limit) = limit.filter(|&limit| len > limit / 2) {
                let (limit, needed) = (limit >> 10, (2 * len).div_ceil(1 << 10));
                refusal = Some(io::Error::other(format!(
                    "locked memory is limited to {limit} KiB (ulimit -l), and {needed} KiB are needed"
                )));
                continue;
            }
            let chunks = |start, count, size| {
                let chunk = |n| Chunk { offset: (start + n * size) as u32, is_long: size > BUFFER };
                (0..count).rev().map(chunk).collect()
            };
            let free = [
                chunks(receives * BUFFER, short, BUFFER),
                chunks(long_start, long, LONGEST_BUNDLE),
            ];
            let longest_chunk = if long > 0 { LONGEST_BUNDLE } else { BUFFER };
            match Arena::new(device, len, Access::Sink) {
                Ok(arena) => return Ok(Self { arena, receives, free, longest_chunk }),
                Err(cause) => refusal = Some(os::explain("register buffers", cause)),
            }
        }
        Err(refusal.expect("each size was refused"))
    }

    pub fn len(&self) -> usize {
        self.arena.pages.len()
    }

    #[inline]
    pub fn take(&mut self, size: usize) -> Option<Chunk> {
        self.free[usize::from(size > BUFFER)].pop()
    }

    #[inline]
    pub fn give(&mut self, chunk: Chunk) {
        self.free[usize::from(chunk.is_long)].push(chunk);
    }
}

/// Memory that is registered until it is [unpinned](Endpoint::unpin).
#[derive(Debug)]
pub struct Pin {
    index: usize,
    pub(super) keys: Registration,
}

impl Pin {
    /// What a peer needs to reach a byte of it.
    pub fn remote(&self, byte: *const u8) -> RemoteAddress {
        RemoteAddress { address: byte.expose_provenance() as u64, key: self.keys.remote_key }
    }
}

struct Pinned {
    keys: Registration,
    addresses: Range<usize>,
    users: usize,
}

pub struct Pins {
    all: Slab<Pinned>,
    /// The starts and indices of those that may be used again: the only cache of registrations.
    held: BTreeSet<(usize, usize)>,
    /// The bytes that are registered, pools and rings included, and the most that may be.
    pub locked: usize,
    allowance: usize,
}

impl Pins {
    pub fn new(locked: usize, limit: Option<usize>) -> Self {
        // The rest is for queue pairs, whose memory is locked too.
        let allowance = limit.map_or(usize::MAX, |limit| limit / 4 * 3);
        Self { all: Slab::new(), held: BTreeSet::new(), locked, allowance }
    }

    pub fn has_room(&self, len: usize) -> bool {
        len <= self.allowance.saturating_sub(self.locked)
    }

    /// Another use of the held memory that the bytes lie in, if they do.
    pub fn share(&mut self, start: *const u8, len: usize) -> Option<Pin> {
        let &(_, index) = self.held.range(..=(start.addr(), usize::MAX)).next_back()?;
        let pinned = &mut self.all[index];
        (start.addr() + len <= pinned.addresses.end).then(|| {
            pinned.users += 1;
            Pin { index, keys: pinned.keys }
        })
    }
}

impl Port {
    /// # Safety
    /// As for [`Device::register`].
    pub unsafe fn pin(&mut self, start: *mut u8, len: usize, access: Access) -> Option<Pin> {
        if len == 0 || !self.limits.is_fork_safe || !self.pins.has_room(len) {
            return None;
        }
        let mut keys = Registration::default();
        // SAFETY: the caller's promise.
        unsafe { self.device.register(start, len, access, &mut keys) }.check().ok()?;
        self.pins.locked += len;
        let addresses = start.addr()..start.addr() + len;
        Some(Pin { index: self.pins.all.insert(Pinned { keys, addresses, users: 1 }), keys })
    }

    pub fn unpin(&mut self, Pin { index, .. }: Pin) {
        self.pins.all[index].users -= 1;
        if self.pins.all[index].users == 0 {
            let Pinned { keys, addresses, .. } = self.pins.all.remove(index);
            self.pins.held.remove(&(addresses.start, index));
            self.pins.locked -= addresses.len();
            self.device.deregister(keys.handle);
        }
    }
}

impl Endpoint {
    /// Opens memory to the reads and writes of peers, and lets transfers on this side use it with
    /// no registration of their own. `None` if it cannot be registered.
    ///
    /// # Safety
    /// The same pages stay mapped there until it is [released](Self::release), and peers may change
    /// them at any time.
    pub unsafe fn hold(&mut self, start: *mut u8, len: usize) -> Option<Pin> {
        // SAFETY: the caller's promise.
        let pin = unsafe { self.port.pin(start, len, Access::Full) }?;
        self.port.pins.held.insert((start.addr(), pin.index));
        Some(pin)
    }

    /// Ends a [hold](Self::hold). Transfers that use the memory keep it registered until they end.
    pub fn release(&mut self, pin: Pin) {
        let pins = &mut self.port.pins;
        pins.held.remove(&(pins.all[pin.index].addresses.start, pin.index));
        self.port.unpin(pin);
    }

    /// Lets peers read some bytes: those in held memory at no cost, and others if it `may_register`.
    /// Such a registration is never used for anything else, so it cannot go stale.
    ///
    /// # Safety
    /// The bytes stay mapped until they are [unpinned](Self::unpin).
    pub unsafe fn lend(&mut self, start: *const u8, len: usize, may_register: bool) -> Option<Pin> {
        let shared = self.port.pins.share(start, len);
        if shared.is_some() || !may_register {
            return shared;
        }
        // SAFETY: the caller's promise, and nobody gets to write them.
        unsafe { self.port.pin(start.cast_mut(), len, Access::RemoteRead) }
    }

    /// Ends a [loan](Self::lend).
    pub fn unpin(&mut self, pin: Pin) {
        self.port.unpin(pin);
    }

    /// The bytes that are registered now, but for the device's own queues.
    pub fn registered_bytes(&self) -> usize {
        self.port.pins.locked
    }
}
