//! Holding back senders whose messages nobody is receiving.
//!
//! A throttled sender announces each message and keeps its bytes. Its blocking sends then wait for
//! their receives, as MPI allows; its nonblocking ones cost the receiver only a small record each.

use super::Protocol;
use super::packet::{Control, Details, kind};
use crate::transport::Process;

/// How much a process sends before it looks whether it has been throttled.
const BYTES_BETWEEN_LOOKS: isize = 8 << 20;

pub struct Flow {
    limit: usize,
    throttled: Vec<Process>,
    until_look: isize,
}

impl Flow {
    pub fn new(limit: usize) -> Self {
        Self { limit, throttled: Vec::new(), until_look: BYTES_BETWEEN_LOOKS }
    }

    /// Counts a message that is about to be sent. Returns false if it is time to look first.
    #[inline(always)]
    pub fn spend(&mut self, len: usize) -> bool {
        self.until_look -= (len + super::PACKET_WEIGHT) as isize;
        self.until_look > 0
    }

    pub fn forget(&mut self, peer: Process) {
        self.throttled.retain(|&other| other != peer);
    }

    pub fn take_look(&mut self) -> bool {
        let is_due = self.until_look <= 0;
        if is_due {
            self.until_look = BYTES_BETWEEN_LOOKS;
        }
        is_due
    }
}

impl Protocol {
    pub(super) fn throttle_if_full(&mut self, peer: Process) {
        if self.unexpected.bytes() > self.flow.limit
            && !std::mem::replace(&mut self.peers.get(peer).is_throttled, true)
        {
            self.flow.throttled.push(peer);
            self.peers.tell(peer, Control::new(kind::THROTTLE, Details::default()));
        }
    }

    pub(super) fn resume_if_drained(&mut self) {
        while self.unexpected.bytes() <= self.flow.limit / 2
            && let Some(peer) = self.flow.throttled.pop()
        {
            self.peers.get(peer).is_throttled = false;
            self.peers.tell(peer, Control::new(kind::RESUME, Details::default()));
        }
    }
}
