//! Messages that came before their receives, and the memory that they take.

use slab::Slab;
use smallvec::SmallVec;

use super::matching::Waiting;
use super::packet::{Details, Envelope, NO_REQUEST};
use crate::transport::Process;

/// An index into the store.
pub type MessageId = u32;

/// About what the store and its index spend on a message, apart from its bytes.
const OVERHEAD: usize = 96;

pub struct Arrival {
    pub peer: Process,
    /// What has come so far.
    pub bytes: SmallVec<[u8; 16]>,
    /// `None` if the message came whole.
    pub announcement: Option<Box<Details>>,
    /// Whether a matched probe has taken it out of the queue.
    is_claimed: bool,
}

impl Arrival {
    pub fn whole(peer: Process, bytes: &[u8]) -> Self {
        Self { peer, bytes: SmallVec::from_slice(bytes), announcement: None, is_claimed: false }
    }

    pub fn announced(peer: Process, details: Details, first_bytes: &[u8]) -> Self {
        let mut bytes = SmallVec::with_capacity(details.start as usize);
        bytes.extend_from_slice(first_bytes);
        Self { peer, bytes, announcement: Some(Box::new(details)), is_claimed: false }
    }

    pub fn message_len(&self) -> usize {
        self.announcement.as_ref().map_or(self.bytes.len(), |details| details.end as usize)
    }

    /// Whether all of it has come, and its sender waits for nothing.
    pub fn is_whole(&self) -> bool {
        self.bytes.len() == self.message_len()
            && self.announcement.as_ref().is_none_or(|details| details.send == NO_REQUEST)
    }

    fn cost(&self) -> usize {
        let announced = |details: &Details| size_of::<Details>() + details.start as usize;
        OVERHEAD + self.announcement.as_deref().map_or(self.bytes.len(), announced)
    }
}

#[derive(Default)]
pub struct Unexpected {
    arrivals: Slab<Arrival>,
    waiting: Waiting,
    bytes: usize,
}

impl Unexpected {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn len(&self) -> usize {
        self.arrivals.len()
    }

    /// The memory in use.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn store(&mut self, envelope: Envelope, arrival: Arrival) -> MessageId {
        self.bytes += arrival.cost();
        let message = self.arrivals.insert(arrival) as MessageId;
        self.waiting.push(message, envelope);
        message
    }

    pub fn extend(&mut self, message: MessageId, bytes: &[u8]) {
        self.arrivals[message as usize].bytes.extend_from_slice(bytes);
    }

    /// The oldest message that `pattern` takes.
    #[inline(always)]
    pub fn find(&mut self, pattern: Envelope) -> Option<MessageId> {
        if self.is_empty() {
            return None;
        }
        let unclaimed = || self.arrivals.iter().filter(|(_, arrival)| !arrival.is_claimed);
        self.waiting.find(pattern, || unclaimed().map(|(message, _)| message as MessageId))
    }

    /// The unmatched message that a peer's send announced.
    pub fn find_send(&self, peer: Process, envelope: Envelope, send: u32) -> Option<MessageId> {
        self.waiting.bearing(envelope).find(|&message| {
            let arrival = &self.arrivals[message as usize];
            arrival.peer == peer
                && arrival.announcement.as_ref().is_some_and(|details| details.send == send)
        })
    }

    /// Those that no matched probe has claimed, in no order.
    pub fn unclaimed(&self) -> impl Iterator<Item = (Envelope, &Arrival)> {
        let unclaimed = self.arrivals.iter().filter(|(_, arrival)| !arrival.is_claimed);
        unclaimed.map(|(message, arrival)| (self.waiting.envelope(message as MessageId), arrival))
    }

    pub fn find_from(&self, peer: Process, envelope: Envelope) -> Option<MessageId> {
        self.waiting.bearing(envelope).find(|&message| self.arrivals[message as usize].peer == peer)
    }

    /// Drops the whole messages that nobody will receive.
    pub fn discard(&mut self, is_useless: impl Fn(Envelope) -> bool) {
        let whole = self.arrivals.iter().filter(|(_, it)| it.is_whole() && !it.is_claimed);
        for message in Vec::from_iter(whole.map(|(message, _)| message as MessageId)) {
            if is_useless(self.waiting.envelope(message)) {
                self.remove(message);
            }
        }
    }

    /// Makes [`is_empty`](Self::is_empty) false for good, which sends every receive to search here.
    pub fn seem_occupied(&mut self) {
        self.waiting.seem_occupied();
    }

    pub fn describe(&self, message: MessageId) -> (Envelope, usize) {
        (self.waiting.envelope(message), self.arrivals[message as usize].message_len())
    }

    /// Hides a message from every later search.
    pub fn claim(&mut self, message: MessageId) {
        if !std::mem::replace(&mut self.arrivals[message as usize].is_claimed, true) {
            self.waiting.remove(message);
        }
    }

    pub fn is_claimed(&self, message: MessageId) -> bool {
        self.arrivals.get(message as usize).is_some_and(|arrival| arrival.is_claimed)
    }

    pub fn remove(&mut self, message: MessageId) -> (Envelope, Arrival) {
        self.claim(message);
        let arrival = self.arrivals.remove(message as usize);
        self.bytes -= arrival.cost();
        (self.waiting.envelope(message), arrival)
    }
}
