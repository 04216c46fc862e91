//! What the engine can tell of its queues, and what it counts while a tool looks on.

use std::time::Duration;

use super::{Engine, Envelope, LANES, Protocol, RequestId};
use crate::transport::Process;

/// The most events that wait to be delivered.
const LONGEST_LOG: usize = 1 << 16;

/// The state of the queues at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Queues {
    /// Receives that wait for a message.
    pub posted: usize,
    /// Messages that wait for a receive.
    pub unexpected: usize,
    /// The memory that those take.
    pub unexpected_bytes: usize,
    /// Requests that have not been freed, the library's own among them.
    pub requests: usize,
}

/// An amount of messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Volume {
    /// How many.
    pub messages: u64,
    /// The sum of their lengths.
    pub bytes: u64,
}

impl Volume {
    fn add(&mut self, len: usize) {
        self.messages += 1;
        self.bytes += len as u64;
    }
}

/// The messages of the program, and those that collectives and one-sided operations are made of.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// All that were sent.
    pub sent: Volume,
    /// The same by the number that a [`Group`](crate::Group) gives their receiver. It ends with
    /// the last that was sent any.
    pub sent_to: Vec<Volume>,
    /// The same by the number of bits in their length: 0 bytes, 1, 2 to 3, 4 to 7, and so on.
    pub sent_by_size: Vec<Volume>,
    /// Those that arrived before their receives.
    pub unexpected: Volume,
}

/// What can happen to a point-to-point message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    /// Its send has started.
    Sent,
    /// It has arrived before its receive.
    Unexpected,
}

/// Something that happened to a point-to-point message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    /// What.
    pub kind: EventKind,
    /// When, on the clock of [`time`](crate::time).
    pub time: Duration,
    /// The other side, by the number that a [`Group`](crate::Group) gives it.
    pub peer: u32,
    /// The message's tag.
    pub tag: u32,
    /// Its length.
    pub bytes: usize,
}

/// Events that have not been delivered.
#[derive(Default)]
pub struct Log {
    pub events: Vec<Event>,
    /// For each kind, how many found no room.
    pub lost: [u64; 2],
}

#[derive(Default)]
pub struct Tally {
    pub traffic: Traffic,
    pub log: Log,
    /// The task that delivers the log, while anyone listens.
    pub courier: Option<RequestId>,
}

fn entry(volumes: &mut Vec<Volume>, index: u32) -> &mut Volume {
    volumes.resize(volumes.len().max(index as usize + 1), Volume::default());
    &mut volumes[index as usize]
}

impl Protocol {
    #[inline(always)]
    pub(super) fn count(&mut self, kind: EventKind, peer: Process, envelope: Envelope, len: usize) {
        if self.tally.is_some() {
            self.record(kind, peer, envelope.rebuilt(), len);
        }
    }

    #[cold]
    fn record(&mut self, kind: EventKind, peer: Process, envelope: Envelope, bytes: usize) {
        let Some(Tally { traffic, log, courier }) = self.tally.as_deref_mut() else { return };
        match kind {
            EventKind::Sent => {
                traffic.sent.add(bytes);
                entry(&mut traffic.sent_to, peer).add(bytes);
                entry(&mut traffic.sent_by_size, usize::BITS - bytes.leading_zeros()).add(bytes);
            }
            EventKind::Unexpected => traffic.unexpected.add(bytes),
        }
        let Some(courier) = courier.filter(|_| envelope.context.is_multiple_of(LANES)) else {
            return;
        };
        if log.events.len() < LONGEST_LOG {
            let time = crate::os::clock();
            log.events.push(Event { kind, time, peer, tag: envelope.tag, bytes });
        } else {
            log.lost[kind as usize] += 1;
        }
        self.requests.schedule(courier);
    }
}

impl Engine {
    pub fn queues(&self) -> Queues {
        let Protocol { posted, unexpected, requests, .. } = &self.protocol;
        Queues {
            posted: posted.len(),
            unexpected: unexpected.len(),
            unexpected_bytes: unexpected.bytes(),
            requests: requests.len(),
        }
    }

    /// Nothing is counted while this is `None`.
    pub fn tally(&mut self) -> &mut Option<Box<Tally>> {
        &mut self.protocol.tally
    }

    /// To be called for each message that starts, unless [`try_send_nearby`](Self::try_send_nearby)
    /// has taken it. That takes none while there is a tally.
    #[inline(always)]
    pub fn count_sent(&mut self, peer: Process, envelope: Envelope, len: usize) {
        self.protocol.count(EventKind::Sent, peer, envelope, len);
    }
}
