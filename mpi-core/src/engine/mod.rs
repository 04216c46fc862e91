//! Matching, rendezvous and flow control, for every transport. The engine knows contexts and
//! processes, not communicators, and never blocks or runs the program's code.

mod cancel;
mod data;
mod direct;
mod doors;
mod experience;
mod flow;
mod losses;
mod managed;
mod matching;
mod orders;
mod packet;
mod peers;
mod rdma;
mod receive;
mod requests;
mod send;
mod signs;
mod survey;
mod tally;
mod unexpected;

use std::collections::BTreeSet;
use std::io;

use mpi_shm::Header;

pub use data::Data;
pub use direct::{SingleCopy, UNREAD_TAG};
pub use losses::{Loss, is_troubled};
pub use managed::{Managed, Nature, Starter, Task};
pub use packet::{ANY, Envelope};
pub use receive::Receipt;
pub use requests::{FIRST_ID, RequestId, Requests, Role, Slot};
pub use survey::{Pending, Stray};
pub use tally::{Event, EventKind, Queues, Traffic, Volume};
pub use unexpected::MessageId;

use crate::transport::{Process, Round, Route, Transports};
use direct::Policy;
use flow::Flow;
use matching::Posted;
use orders::{Order, Suppliers};
use packet::{Details, kind};
use peers::Peers;
use receive::Inflow;
use unexpected::Unexpected;

/// Each communicator has this many contexts in a row: one for the program's messages, and the
/// others for the library's.
pub const LANES: u64 = 4;
/// How much is moved from or to one peer before the others, and the other direction, get a turn.
const TURN_BYTES: usize = 64 << 10;
/// What a packet counts for in a turn, besides its bytes.
const PACKET_WEIGHT: usize = 256;

pub struct Engine {
    pub transports: Transports,
    protocol: Protocol,
    /// Polling starts here, so that no sender is starved.
    next_sender: usize,
    direct: Policy,
    suppliers: Suppliers,
}

/// All that an arriving packet may touch while the transports lend it out.
struct Protocol {
    requests: Requests,
    posted: Posted,
    unexpected: Unexpected,
    peers: Peers,
    flow: Flow,
    inflow: Inflow,
    losses: losses::Losses,
    doors: BTreeSet<u64>,
    tally: Option<Box<tally::Tally>>,
}

impl Engine {
    /// `unexpected_limit` is in bytes.
    pub fn new(transports: Transports, unexpected_limit: usize) -> Self {
        let protocol = Protocol {
            requests: Requests::new(transports.doorbell().clone()),
            posted: Posted::default(),
            unexpected: Unexpected::default(),
            peers: Peers::default(),
            flow: Flow::new(unexpected_limit),
            inflow: Inflow::default(),
            losses: Default::default(),
            doors: BTreeSet::new(),
            tally: None,
        };
        Self {
            transports,
            protocol,
            next_sender: 0,
            direct: Policy::default(),
            suppliers: Suppliers::default(),
        }
    }

    pub fn set_single_copy(&mut self, mode: SingleCopy) {
        self.direct.mode = mode;
    }

    pub fn allows_single_copy(&self) -> bool {
        self.direct.mode != SingleCopy::Never
    }

    #[inline(always)]
    pub fn requests(&mut self) -> &mut Requests {
        &mut self.protocol.requests
    }

    /// Does some of whatever can be done. Returns whether there was anything.
    #[inline(never)]
    pub fn progress(&mut self) -> io::Result<bool> {
        let Round { senders, mut has_moved } = self.transports.poll()?;
        let completions = self.protocol.requests.completions;
        for _ in 0..senders {
            self.next_sender =
                if self.next_sender + 1 >= senders { 0 } else { self.next_sender + 1 };
            let peer = self.transports.sender(self.next_sender);
            has_moved |= self.drain(peer, completions);
            match self.transports.route(peer) {
                Route::Tcp => has_moved |= self.receive_long_piece(peer),
                Route::Verbs => has_moved |= self.finish_pulls(peer),
                Route::Shm(_) | Route::Own => {}
            }
        }
        if !self.protocol.peers.backlog.is_empty() {
            has_moved |= self.work_off_backlog();
        }
        Ok(self.mind_orders(has_moved))
    }

    /// Takes packets from one peer. Once the caller may have what it waits for, a message that
    /// nobody expects is left where it is: its receive is likely to come next, and saves a copy.
    #[inline(always)]
    fn drain(&mut self, peer: Process, completions: u64) -> bool {
        let mut weight = 0;
        while weight < TURN_BYTES {
            let protocol = &mut self.protocol;
            let is_served = protocol.requests.completions != completions;
            if is_served && protocol.posted.is_empty() {
                break;
            }
            let mut is_message = true;
            let mut len = 0;
            let is_taken = self.transports.receive(
                peer,
                #[inline(always)]
                |header: Header, payload: &[u8]| {
                    (is_message, len) = (header.kind <= kind::PIECE, payload.len());
                    protocol.handle(peer, header, payload, !is_served)
                },
            );
            if is_taken != Some(true) {
                break;
            }
            weight += PACKET_WEIGHT + len;
            if !is_message {
                // The peer can use the answer while this process copies the prefix.
                self.answer(peer);
            } else if len <= PACKET_WEIGHT * 2 && !self.protocol.posted.is_empty() {
                weight += PACKET_WEIGHT * self.receive_expected_run(peer);
            }
        }
        weight > 0
    }
}

impl Protocol {
    /// Returns false if it leaves the packet for later.
    #[inline(always)]
    fn handle(&mut self, peer: Process, header: Header, payload: &[u8], may_store: bool) -> bool {
        if header.kind == kind::WHOLE {
            self.on_whole(peer, Envelope::from_words(header.words), payload, may_store)
        } else {
            self.handle_other(peer, header, payload, may_store)
        }
    }

    #[inline(never)]
    fn handle_other(
        &mut self,
        peer: Process,
        header: Header,
        payload: &[u8],
        may_store: bool,
    ) -> bool {
        // A process that was cut off may live on, but its transfers have been ended.
        if self.losses.is_dead(peer) {
            return true;
        }
        if header.kind == kind::PIECE {
            self.on_piece(peer, header.words[0] as RequestId, header.words[1] as usize, payload);
            return true;
        }
        let (envelope, (details, first_bytes)) =
            (Envelope::from_words(header.words), Details::decode(payload));
        match header.kind {
            kind::ANNOUNCE => {
                return self.on_announce(peer, envelope, details, first_bytes, may_store);
            }
            kind::PROCEED => self
                .peers
                .busy(peer)
                .deliveries
                .push_back(Order::from_packet(header.words, details)),
            kind::SETTLE => self.requests.account(details.send, details.range().len()),
            kind::PLACED => self.account_received(peer, details.receive, details.range().len()),
            kind::REVOKE => self.on_revoke(peer, envelope, details.send),
            kind::REVOKED => self.end_withdrawn(details.send),
            kind::CLOSE => self.revoke(envelope.context, envelope.source != 0),
            kind::TRY_DOOR => self.on_try_door(peer, envelope, details),
            kind::THROTTLE | kind::RESUME => {
                self.peers.set_throttles(peer, header.kind == kind::THROTTLE)
            }
            other => unreachable!("process {peer} sent a packet of kind {other}"),
        }
        true
    }
}
