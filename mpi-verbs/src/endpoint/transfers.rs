//! Reading and writing a peer's memory, without its help.
//!
//! The bytes on this side go straight to or from the device if they lie in held memory, or are many
//! enough to be registered for this one use. Any others pass through bounce buffers.

use std::collections::VecDeque;

use super::link::{Hold, Link, Stage};
use super::port::Port;
use super::wire::BUFFER;
use super::{Endpoint, Peer};
use crate::device::{Access, Verb, Work, flag};

/// Below this, copying costs less than registering.
const SHORTEST_PINNED: usize = 256 << 10;
/// So much is registered at once, while the steps before are on the wire.
const STEP: usize = 4 << 20;
const MOST_STEPS_PINNED: usize = 4;

/// A byte of a peer's registered memory.
#[derive(Clone, Copy, Debug)]
pub struct RemoteAddress {
    /// Where it lies in the peer.
    pub address: u64,
    /// The key of its registration.
    pub key: u32,
}

/// Which way a transfer goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the peer.
    Read,
    /// To the peer.
    Write,
}

/// Stands for a transfer. Those with one peer end in order.
#[derive(Clone, Copy, Debug)]
pub struct Ticket {
    /// It has ended once [`Endpoint::transfers_done`] has reached this.
    pub number: u64,
    /// Whether the bytes on this side are in use until then. If not, it may not be seen to end
    /// before a [fence](Endpoint::fence).
    pub is_borrowing: bool,
}

struct Transfer {
    direction: Direction,
    /// What is yet to be posted. Null for a read whose bytes nobody wants.
    local: *mut u8,
    remote: RemoteAddress,
    len: usize,
    /// Whether its ticket says that it borrows the bytes.
    is_borrowing: bool,
    is_unpinnable: bool,
}

#[derive(Default)]
pub struct Transfers {
    queue: VecDeque<Transfer>,
    issued: u64,
    done: u64,
    /// The number of the last that borrows its bytes.
    last_borrower: u64,
    /// What is under way.
    reads: u32,
    pinned_steps: usize,
    /// The last byte that has been written since the last fence.
    unfenced: Option<RemoteAddress>,
}

impl Transfers {
    #[inline]
    pub fn queued(&self) -> usize {
        self.queue.len()
    }

    pub fn abandon(&mut self) {
        self.queue.clear();
    }

    #[inline]
    pub fn retire(&mut self, port: &Port, hold: &Hold) {
        if let Some((chunk, (to, len))) = hold.chunk.zip(hold.copy) {
            // SAFETY: the read has filled the chunk, and the caller lends the place until now.
            unsafe { to.copy_from_nonoverlapping(port.pools.arena.at(chunk.offset as usize), len) };
        }
        self.reads -= u32::from(hold.is_read);
        self.pinned_steps -= usize::from(hold.is_own_pin);
        self.done += u64::from(hold.ends_transfer);
    }
}

impl Link {
    pub fn advance_transfers(&mut self, port: &mut Port) {
        while self.can_post(port)
            && let Some(mut transfer) = self.transfers.queue.pop_front()
        {
            let Some((mut work, mut hold)) = self.next_step(port, &mut transfer) else {
                return self.transfers.queue.push_front(transfer);
            };
            let Transfer { direction, local, remote, len, is_borrowing, .. } = &mut transfer;
            (work.remote, work.remote_key) = (remote.address, remote.key);
            hold.is_read = *direction == Direction::Read;
            work.verb = if hold.is_read { Verb::Read } else { Verb::Write };
            *local = local.wrapping_add(work.len as usize);
            remote.address += u64::from(work.len);
            *len -= work.len as usize;
            *is_borrowing |= hold.pin.is_some();
            hold.ends_transfer = *len == 0;
            let transfers = &mut self.transfers;
            if !hold.ends_transfer {
                transfers.queue.push_front(transfer);
            } else if *is_borrowing {
                work.flags |= flag::SIGNALLED;
                transfers.last_borrower = transfers.issued - transfers.queue.len() as u64;
            }
            transfers.reads += u32::from(hold.is_read);
            transfers.pinned_steps += usize::from(hold.is_own_pin);
            let is_long = work.len as usize > BUFFER;
            self.push(port, work, hold);
            if is_long {
                // The device works on it while the next is copied or registered.
                self.post(port);
            }
        }
    }

    /// The local side of the next request, if there is room for it.
    fn next_step(&self, port: &mut Port, transfer: &mut Transfer) -> Option<(Work, Hold)> {
        let Transfer { direction, local, len, .. } = *transfer;
        let is_read = direction == Direction::Read;
        if is_read && self.transfers.reads >= self.path?.reads_out {
            return None;
        }
        let len = len.min(self.longest_message);
        let work = |start: *mut u8, len: usize, local_key| {
            let local = start.expose_provenance() as u64;
            Work { local, len: len as u32, local_key, ..Work::default() }
        };
        if !is_read && len <= self.inline() {
            return Some((Work { flags: flag::INLINE, ..work(local, len, 0) }, Hold::default()));
        }
        if len > BUFFER
            && let Some(pin) = port.pins.share(local, len)
        {
            let work = work(local, len, pin.keys.local_key);
            return Some((work, Hold { pin: Some(pin), ..Hold::default() }));
        }
        if transfer.len >= SHORTEST_PINNED && !transfer.is_unpinnable {
            if self.transfers.pinned_steps == MOST_STEPS_PINNED {
                return None;
            }
            let (len, access) =
                (len.min(STEP), if is_read { Access::Sink } else { Access::Source });
            // SAFETY: peers get no access, and the caller lends the bytes until the transfer ends.
            match unsafe { port.pin(local, len, access) } {
                Some(pin) => {
                    let work = work(local, len, pin.keys.local_key);
                    return Some((
                        work,
                        Hold { pin: Some(pin), is_own_pin: true, ..Hold::default() },
                    ));
                }
                // The end of an earlier step makes room.
                None if self.transfers.pinned_steps > 0 => return None,
                None => transfer.is_unpinnable = true,
            }
        }
        let len = len.min(port.pools.longest_chunk);
        let chunk = port.pools.take(len)?;
        let start = port.pools.arena.at(chunk.offset as usize);
        if !is_read {
            // SAFETY: the chunk was free and is long enough, and the caller lends the bytes.
            unsafe { start.copy_from_nonoverlapping(local, len) };
        }
        let copy = (is_read && !local.is_null()).then_some((local, len));
        let hold = Hold { chunk: Some(chunk), copy, ..Hold::default() };
        Some((work(start, len, port.pools.arena.keys.local_key), hold))
    }

    fn start_transfer(
        &mut self,
        port: &mut Port,
        direction: Direction,
        (local, len): (*mut u8, usize),
        remote: RemoteAddress,
    ) -> Ticket {
        self.transfers.issued += 1;
        let number = self.transfers.issued;
        if self.stage == Stage::Open {
            let is_borrowing = direction == Direction::Read;
            let transfer =
                Transfer { direction, local, remote, len, is_borrowing, is_unpinnable: false };
            self.transfers.queue.push_back(transfer);
            self.flush(port);
        }
        let left = self.transfers.queue.back_mut().map(|last| last.is_borrowing = true);
        Ticket { number, is_borrowing: left.is_some() || self.transfers.last_borrower == number }
    }
}

impl Endpoint {
    /// Starts to copy `len` bytes, at least one, to or from a peer that is [open](Self::is_open).
    ///
    /// # Safety
    /// The bytes at `local` are the endpoint's until the ticket says otherwise, or the peer is lost.
    ///
    /// # Panics
    /// If the peer has never been connected.
    pub unsafe fn transfer(
        &mut self,
        peer: Peer,
        direction: Direction,
        (local, len): (*mut u8, usize),
        remote: RemoteAddress,
    ) -> Ticket {
        assert!(len > 0, "a transfer has bytes");
        let (link, port) = self.link(peer).expect("the peer has been connected");
        if direction == Direction::Write {
            let address = remote.address + len as u64 - 1;
            link.transfers.unfenced = Some(RemoteAddress { address, ..remote });
        }
        link.start_transfer(port, direction, (local, len), remote)
    }

    /// Returns the number of a transfer that ends once all so far have, and their bytes are in the
    /// peer's memory. The end of a write shows only that they have reached its adapter; a read
    /// pushes them through. The memory that was written last must still be registered.
    pub fn fence(&mut self, peer: Peer) -> u64 {
        let Some((link, port)) = self.link(peer) else { return 0 };
        if let Some(remote) = link.transfers.unfenced.take() {
            link.start_transfer(port, Direction::Read, (std::ptr::null_mut(), 1), remote);
        }
        link.transfers.issued
    }

    /// How many transfers with a peer have ended, unless it is lost.
    pub fn transfers_done(&mut self, peer: Peer) -> Option<u64> {
        self.link(peer)
            .map_or(Some(0), |(link, _)| (link.stage != Stage::Lost).then_some(link.transfers.done))
    }

    /// How many wait to be posted, which a caller should keep within bounds.
    pub fn transfers_queued(&mut self, peer: Peer) -> usize {
        self.link(peer).map_or(0, |(link, _)| link.transfers.queued())
    }
}
