//! Moving a long message in one copy, straight between the two buffers, where that is faster.
//!
//! Whether it is depends on the kernel, the size of the pages, and whose cache the program has left
//! the data in. So the receiver times both ways, for each peer and size, and follows the winner.

use std::ops::Range;
use std::time::{Duration, Instant};

use mpi_shm::{Race, Remote, copy};

use super::packet::{ANY, Buffer, Control, Details, kind};
use super::requests::{RequestId, Role};
use super::{Data, Engine};
use crate::transport::{Process, Route, Transports};

/// Below this, a system call costs more than it can save.
const SHORTEST: usize = 64 << 10;
/// Below this it wins only on buffers that the program does not touch, unless they are shared.
const SHORTEST_PRIVATE: usize = 1 << 20;
const HUGE_PAGE: usize = 2 << 20;
/// Making a huge page takes about as long as sending it this many times.
const HUGE_PAGE_COST: usize = 24;
/// In nanoseconds a byte: about the time to read a buffer and write it again from another cache.
const LONGEST_AFTERMATH: f32 = 0.6;
/// The share of its own time that a direct copy is charged for what it costs later than that.
const DIRECT_HANDICAP: f32 = 0.25;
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

/// A receive that is being timed.
#[derive(Clone, Copy)]
pub struct Timing {
    class: Class,
    is_direct: bool,
    len: usize,
    start: Instant,
}

/// Messages that are expected to behave alike.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Class {
    magnitude: u32,
    is_shared: bool,
}

/// What has been learnt about one peer.
#[derive(Default)]
pub struct Experience {
    records: Vec<Record>,
}

impl Experience {
    fn record(&mut self, class: Class) -> &mut Record {
        let known =
            self.records.iter().position(|record| record.class == class).unwrap_or_else(|| {
                let fits_cache = 1 << class.magnitude < copy::BEYOND_CACHE;
                self.records.push(Record {
                    class,
                    race: Race::new(if fits_cache { 3 } else { 1 }),
                    last: None,
                });
                self.records.len() - 1
            });
        &mut self.records[known]
    }

    pub fn learn(&mut self, timing: &Timing) {
        self.record(timing.class).last = Some((*timing, Instant::now()));
    }
}

struct Record {
    class: Class,
    race: Race,
    /// The message before, and when it had arrived.
    last: Option<(Timing, Instant)>,
}

impl Record {
    /// Charges the last message, now that the next has come. A direct copy leaves the data in the
    /// wrong core's cache, for which the program pays later; so a short time after it counts too.
    fn settle(&mut self, now: Instant) {
        let Some((Timing { is_direct, len, start, .. }, end)) = self.last.take() else { return };
        let per_byte = |time: Duration| time.as_nanos().max(1) as f32 / len as f32;
        let cost = per_byte(end - start) + per_byte(now - end).min(LONGEST_AFTERMATH);
        let unseen = if is_direct { DIRECT_HANDICAP * per_byte(end - start) } else { 0.0 };
        self.race.record(is_direct, cost + unseen);
    }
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
        if len < SHORTEST_PRIVATE && tag != UNREAD_TAG {
            return false;
        }
        let history = &mut self.buffers[address / SHORTEST_PRIVATE % BUFFERS_REMEMBERED];
        if (history.address, history.len) != (address, len) {
            *history = History { address, len, uses: 0 };
        }
        history.uses += 1;
        let payback = HUGE_PAGE_COST * len.max(HUGE_PAGE) / len;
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
        let Details { send, receive, .. } = fetch;
        let ask = |range, buffer: Option<Remote>| {
            let details = Details::new(send, receive, range);
            Control::new(kind::PROCEED, details.with_buffer(buffer.map(Buffer::nearby)))
        };
        let mut range = fetch.range();
        let Some((source, target)) = self.choose_direct(peer, &fetch) else {
            return self.protocol.peers.tell(peer, ask(range, None));
        };
        if !self.direct.leaves_all_to_receiver(&self.transports, peer)
            && self.transports.can_reach(peer, &target)
        {
            let middle = range.start + range.len() / 128 * 64;
            self.protocol.peers.tell(peer, ask(middle..range.end, Some(target)));
            self.send_controls(peer);
            range.end = middle;
        }
        let to =
            self.protocol.requests[receive].data.slice_mut(range.clone()).expect("it was offered");
        if !to.is_empty()
        // SAFETY: the send does not complete before it is settled, below.
            && unsafe { self.transports.read(peer, &source, range.start, to) }.is_err()
        {
            // Some mappings, such as a device's, are closed to other processes.
            return self.protocol.peers.tell(peer, ask(range, None));
        }
        self.settle(peer, &fetch, range);
    }

    /// Accounts for bytes that this side has read, and tells their sender.
    pub(super) fn settle(&mut self, peer: Process, fetch: &Details, range: Range<usize>) {
        let Details { send, receive, .. } = *fetch;
        self.protocol
            .peers
            .tell(peer, Control::new(kind::SETTLE, Details::new(send, receive, range.clone())));
        self.protocol.account_received(peer, receive, range.len());
    }

    /// The sender's and the receiver's buffer, if the message is to go straight between them.
    fn choose_direct(&mut self, peer: Process, fetch: &Details) -> Option<(Remote, Remote)> {
        let source = fetch.buffer()?.remote;
        self.transports.can_reach(peer, &source).then_some(())?;
        let slot = &mut self.protocol.requests[fetch.receive];
        let target = self.direct.offer(&self.transports, peer, &slot.data)?;
        if self.direct.mode != SingleCopy::Measured || self.transports.route(peer) == Route::Own {
            return Some((source, target));
        }
        if slot.envelope.tag == UNREAD_TAG {
            self.direct.note_use(&slot.data, UNREAD_TAG);
            return Some((source, target));
        }
        let len = fetch.range().end;
        if len < SHORTEST_PRIVATE && !source.is_shared() {
            return None;
        }
        let class = Class { magnitude: len.ilog2(), is_shared: source.is_shared() };
        let record = self.protocol.peers.get(peer).experience.record(class);
        record.settle(Instant::now());
        let race = &mut record.race;
        if self.direct.note_use(&slot.data, slot.envelope.tag) {
            race.hasten();
        }
        if !self.protocol.inflow.is_single() {
            return race.rival_leads().then_some((source, target));
        }
        let is_direct = race.picks_rival();
        slot.role =
            Role::Receive(Some(Box::new(Timing { class, is_direct, len, start: Instant::now() })));
        is_direct.then_some((source, target))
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
