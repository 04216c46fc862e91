//! What the engine remembers about each process that it has dealt with.

use std::collections::VecDeque;

use super::experience::Experience;
use super::orders::Order;
use super::packet::{Control, Details};
use super::requests::RequestId;
use super::unexpected::MessageId;
use crate::transport::Process;

/// Where the prefix of the peer's last announcement goes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Arriving {
    #[default]
    Nothing,
    Unexpected(MessageId),
    Receive(RequestId),
}

#[derive(Default)]
pub struct Peer {
    /// Sends that have not started, in order. The first may be part of the way through its prefix.
    pub starts: VecDeque<RequestId>,
    /// The part of that prefix which has yet to go.
    pub prefix: std::ops::Range<usize>,
    /// These go before everything else.
    pub controls: VecDeque<Control>,
    /// Matched messages for which a way has yet to be chosen.
    pub fetches: VecDeque<Details>,
    /// Matched messages that are being read by RDMA, each with the number of its transfer.
    pub pulls: VecDeque<(u64, Details)>,
    /// What the peer has asked for.
    pub deliveries: VecDeque<Order>,
    /// What this process has asked for and may take back, with the peer's buffers.
    pub orders: VecDeque<Order>,
    pub arriving: Arriving,
    pub experience: Experience,
    /// It has asked this process to hold back.
    pub throttles: bool,
    /// That, or each message must be checked because of a loss.
    is_held: bool,
    /// This process has asked it to.
    pub is_throttled: bool,
    pub is_in_backlog: bool,
}

impl Peer {
    pub fn has_work(&self) -> bool {
        !(self.starts.is_empty()
            && self.controls.is_empty()
            && self.fetches.is_empty()
            && self.deliveries.is_empty())
    }
}

#[derive(Default)]
pub struct Peers {
    peers: Vec<Option<Box<Peer>>>,
    /// The peers for which there is work.
    pub backlog: Vec<Process>,
    holds_all: bool,
}

impl Peers {
    /// Whether a message may go straight out, overtaking none and breaking no promise.
    #[inline(always)]
    pub fn is_clear(&self, process: Process) -> bool {
        matches!(self.peers.get(process as usize), Some(Some(peer)) if peer.starts.is_empty() && !peer.is_held)
    }

    /// As [`is_clear`](Self::is_clear), apart from losses.
    pub fn would_be_clear(&self, process: Process) -> bool {
        matches!(self.peers.get(process as usize), Some(Some(peer)) if peer.starts.is_empty() && !peer.throttles)
    }

    pub fn set_throttles(&mut self, process: Process, throttles: bool) {
        let is_held = throttles || self.holds_all;
        let peer = self.get(process);
        (peer.throttles, peer.is_held) = (throttles, is_held);
    }

    /// Makes no peer clear from now on.
    pub fn hold_all(&mut self) {
        self.holds_all = true;
        self.peers.iter_mut().flatten().for_each(|peer| peer.is_held = true);
    }

    /// Drops all work for a dead peer, which is never clear again.
    pub fn shun(&mut self, process: Process) {
        let peer = self.get(process);
        *peer = Peer {
            throttles: true,
            is_held: true,
            is_in_backlog: peer.is_in_backlog,
            ..Peer::default()
        };
    }

    #[inline]
    pub fn get(&mut self, process: Process) -> &mut Peer {
        if process as usize >= self.peers.len() {
            self.peers.resize_with(process as usize + 1, || None);
        }
        self.peers[process as usize]
            .get_or_insert_with(|| Box::new(Peer { is_held: self.holds_all, ..Peer::default() }))
    }

    /// A peer that is about to be given work.
    #[inline]
    pub fn busy(&mut self, process: Process) -> &mut Peer {
        if !std::mem::replace(&mut self.get(process).is_in_backlog, true) {
            self.backlog.push(process);
        }
        self.get(process)
    }

    pub fn tell(&mut self, process: Process, control: Control) {
        self.busy(process).controls.push_back(control);
    }
}
