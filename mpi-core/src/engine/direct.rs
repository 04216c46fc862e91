//! Moving a long message in one copy, straight between the two buffers, where that is faster.

use std::ops::Range;

use mpi_shm::Remote;

use super::experience::Class;
use super::packet::{ANY, Buffer, Control, Details, kind};
use super::requests::{RequestId, Role};
use super::{Data, Engine};
use crate::transport::{Process, Route, Transports};

/// Below this, a system call costs more than it can save.
const SHORTEST: usize = 64 << 10;
/// Below this, huge pages pay only for buffers that the program does not touch.
const SHORTEST_HUGE: usize = 1 << 20;
const HUGE_PAGE: usize = 2 << 20;
/// A huge page repays its making in about this many messages. It takes from 0.5 to 5 ms.
const HUGE_PAGE_COST: usize = 48;
const BUFFERS_REMEMBERED: usize = 61;

/// The tag, above any of the program's, of messages into memory that the receiver is not about to
/// read. One copy then has no hidden cost, so it is taken from the shortest length on.
pub const UNREAD_TAG: u32 = ANY - 1;

/// When messages go in one copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SingleCopy {
    /// When that has proved faster. Both processes then copy half.
    Measured,
    /// Whenever it is possible, with both copying half.
    Always,
    /// Whenever it is possible, by the receiver alone, since the sender may not have a core.
    ByReceiver,
    Never,
}

#[derive(Clone, Copy, Default)]
struct History {
    address: usize,
    len: usize,
    uses: usize,
}

pub struct Policy {
    pub mode: SingleCopy,
    buffers: Box<[History; BUFFERS_REMEMBERED]>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            mode: SingleCopy::Never,
            buffers: Box::new([History::default(); BUFFERS_REMEMBERED]),
        }
    }
}

impl Policy {
    /// Describes a buffer to the peer, if it is one that could be copied directly.
    fn offer(&self, transports: &Transports, peer: Process, data: &Data) -> Option<Remote> {
        let is_near = matches!(transports.route(peer), Route::Shm(_) | Route::Own);
        let is_allowed = self.mode != SingleCopy::Never && is_near;
        let start = data.start().filter(|_| data.len() >= SHORTEST && is_allowed)?;
        Some(Remote::new(start, data.len(), transports.heap()))
    }

    /// The same for a send, whose buffer can also be lent to another host.
    pub fn offer_send(
        &mut self,
        transports: &mut Transports,
        (peer, send): (Process, RequestId),
        data: &Data,
        tag: u32,
    ) -> Option<Buffer> {
        match transports.route(peer) {
            Route::Verbs => self.lend(transports, (peer, send), data, tag),
            _ => self.offer(transports, peer, data).map(Buffer::nearby),
        }
    }

    pub fn leaves_all_to_receiver(&self, transports: &Transports, peer: Process) -> bool {
        self.mode == SingleCopy::ByReceiver
            || matches!(transports.route(peer), Route::Own | Route::Verbs)
    }

    /// Gives a buffer huge pages once it has been in use for as long as that takes, and again
    /// whenever that time has grown eightfold, in case it is a new buffer at the old address.
    /// Returns whether it did.
    pub fn note_use(&mut self, data: &Data, tag: u32) -> bool {
        let (Some(start), SingleCopy::Measured) = (data.start(), self.mode) else { return false };
        let (address, len) = (start.addr(), data.len());
        if len < SHORTEST_HUGE && tag != UNREAD_TAG {
            return false;
        }
        let history = &mut self.buffers[address / SHORTEST_HUGE % BUFFERS_REMEMBERED];
        if (history.address, history.len) != (address, len) {
            *history = History { address, len, uses: 0 };
        }
        history.uses += 1;
        let spanned = (address + len).next_multiple_of(HUGE_PAGE) - address / HUGE_PAGE * HUGE_PAGE;
        let payback = HUGE_PAGE_COST * spanned / len;
        let paybacks = history.uses / payback;
        let is_due = history.uses.is_multiple_of(payback)
            && paybacks.is_power_of_two()
            && paybacks.ilog2().is_multiple_of(3);
        if is_due {
            mpi_shm::prefer_huge_pages(start, len);
        }
        is_due
    }
}

impl Engine {
    /// Chooses a way for each newly matched message from `peer`, and sends what that takes.
    /// Returns whether it did anything.
    pub(super) fn answer(&mut self, peer: Process) -> bool {
        if self.transports.route(peer) == Route::Verbs {
            self.end_settled_loans(peer);
        }
        let mut has_moved = false;
        while let Some(fetch) = self.protocol.peers.get(peer).fetches.pop_front() {
            has_moved = true;
            self.fetch(peer, fetch);
        }
        self.send_controls(peer) || has_moved
    }

    fn fetch(&mut self, peer: Process, fetch: Details) {
        if self.transports.route(peer) == Route::Verbs && self.start_pull(peer, &fetch).is_some() {
            return;
        }
        let Some((source, target)) = self.reachable_buffers(peer, &fetch) else {
            return self.order(peer, fetch, (None, None));
        };
        if !self.prefers_direct(peer, &fetch, &source) {
            return self.order(peer, fetch, (Some(source), None));
        }
        let mut own = fetch;
        if !self.direct.leaves_all_to_receiver(&self.transports, peer)
            && self.transports.can_reach(peer, &target)
        {
            own.end = fetch.start + fetch.range().len() as u64 / 128 * 64;
            let mut rest = fetch;
            rest.start = own.end;
            self.order(peer, rest, (Some(source), Some(target)));
            self.send_controls(peer);
        }
        self.copy_from_sender(peer, &own);
    }

    /// Reads the range of `fetch` from its buffer.
    pub(super) fn copy_from_sender(&mut self, peer: Process, fetch: &Details) {
        let (source, range) = (fetch.buffer().expect("it was offered").remote, fetch.range());
        let data = &mut self.protocol.requests[fetch.receive].data;
        let to = data.slice_mut(range.clone()).expect("it has no gaps");
        if !to.is_empty()
        // SAFETY: the send does not complete before it is settled, below.
            && unsafe { self.transports.read(peer, &source, range.start, to) }.is_err()
        {
            // Some mappings, such as a device's, are closed to other processes.
            return self.order(peer, *fetch, (None, None));
        }
        self.settle(peer, fetch, range);
    }

    /// Accounts for bytes that this side has read, and tells their sender.
    pub(super) fn settle(&mut self, peer: Process, fetch: &Details, range: Range<usize>) {
        let Details { send, receive, .. } = *fetch;
        self.protocol
            .peers
            .tell(peer, Control::new(kind::SETTLE, Details::new(send, receive, range.clone())));
        self.protocol.account_received(peer, receive, range.len());
    }

    /// The sender's and the receiver's buffer, if the message can go straight between them.
    fn reachable_buffers(&mut self, peer: Process, fetch: &Details) -> Option<(Remote, Remote)> {
        let source = fetch.buffer()?.remote;
        self.transports.can_reach(peer, &source).then_some(())?;
        let data = &self.protocol.requests[fetch.receive].data;
        Some((source, self.direct.offer(&self.transports, peer, data)?))
    }

    fn prefers_direct(&mut self, peer: Process, fetch: &Details, source: &Remote) -> bool {
        if self.direct.mode != SingleCopy::Measured || self.transports.route(peer) == Route::Own {
            return true;
        }
        let slot = &mut self.protocol.requests[fetch.receive];
        let has_new_pages = self.direct.note_use(&slot.data, slot.envelope.tag);
        if slot.envelope.tag == UNREAD_TAG {
            return true;
        }
        let (len, experience) = (fetch.range().end, &mut self.protocol.peers.get(peer).experience);
        let class = Class::of(len, source.is_shared());
        let record = experience.record(class);
        let (is_direct, is_timed) = record.admit(len);
        if has_new_pages {
            record.hasten();
        }
        slot.role = Role::Receive(is_timed.then_some(class));
        is_direct
    }

    /// Writes what the peer has asked for straight into its buffer, if it wants that and it works.
    pub(super) fn place(&mut self, peer: Process, order: &Details) -> bool {
        self.transports.end_loan(peer, order.send);
        let data = &self.protocol.requests[order.send].data;
        let Some((Buffer { remote: target, .. }, from)) =
            order.buffer().zip(data.slice(order.range()))
        else {
            return false;
        };
        // SAFETY: the receive does not complete before it hears of these bytes, below.
        if unsafe { self.transports.write(peer, &target, order.range().start, from) }.is_err() {
            return false;
        }
        self.protocol.peers.tell(peer, Control::new(kind::PLACED, order.with_buffer(None)));
        self.send_controls(peer);
        self.protocol.requests.account(order.send, order.range().len());
        true
    }
}
