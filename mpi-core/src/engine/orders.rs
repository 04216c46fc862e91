//! Fetching a long message whose sender has gone to compute.
//!
//! A receiver *orders* bytes from their sender, which delivers them in its next call. If none come,
//! and the sender's buffer can be read, the receiver takes the order back and copies them itself. A
//! ticket in shared memory settles which of the two serves each order.

use std::time::{Duration, Instant};

use mpi_shm::Remote;

use super::Engine;
use super::packet::{Buffer, Control, Details, kind};
use crate::transport::Process;

/// A sender that is in a call answers far sooner than this.
const PATIENCE: Duration = Duration::from_micros(10);

/// Bytes that have been asked for, with a ticket if the receiver may take them back.
#[derive(Clone, Copy)]
pub struct Order {
    pub details: Details,
    pub ticket: Option<u32>,
}

impl Order {
    pub fn from_packet([has_ticket, ticket]: [u64; 2], details: Details) -> Self {
        Self { details, ticket: (has_ticket != 0).then_some(ticket as u32) }
    }

    fn to_packet(self) -> Control {
        let mut control = Control::new(kind::PROCEED, self.details);
        control.header.words = [self.ticket.is_some().into(), self.ticket.unwrap_or(0).into()];
        control
    }
}

#[derive(Default)]
pub struct Suppliers {
    /// The peers that may have orders with tickets.
    peers: Vec<Process>,
    idle_since: Option<Instant>,
}

impl Engine {
    /// Asks `peer` for the range of `details`; straight into `target`, if there is one. With a
    /// `source`, it may be fetched from there instead.
    pub(super) fn order(
        &mut self,
        peer: Process,
        details: Details,
        (source, target): (Option<Remote>, Option<Remote>),
    ) {
        let ticket = source.and_then(|_| self.transports.issue_ticket(peer));
        let order = |buffer: Option<Remote>| Order {
            details: details.with_buffer(buffer.map(Buffer::nearby)),
            ticket,
        };
        self.protocol.peers.tell(peer, order(target).to_packet());
        if ticket.is_some() {
            self.protocol.peers.get(peer).orders.push_back(order(source));
            if !self.suppliers.peers.contains(&peer) {
                self.suppliers.peers.push(peer);
            }
        }
    }

    /// Ends a round of progress. Returns whether that, or this, has moved anything.
    #[inline(always)]
    pub(super) fn mind_orders(&mut self, has_moved: bool) -> bool {
        if self.suppliers.peers.is_empty() { has_moved } else { self.fetch_overdue(has_moved) }
    }

    #[inline(never)]
    fn fetch_overdue(&mut self, has_moved: bool) -> bool {
        let (Suppliers { peers, idle_since }, states) =
            (&mut self.suppliers, &mut self.protocol.peers);
        peers.retain(|&peer| !states.get(peer).orders.is_empty());
        let Some(&peer) = peers.last().filter(|_| !has_moved) else {
            *idle_since = None;
            return has_moved;
        };
        let now = Instant::now();
        if now - *idle_since.get_or_insert(now) < PATIENCE {
            return false;
        }
        while let Some(Order { details, ticket }) = self.protocol.peers.get(peer).orders.pop_front()
        {
            if ticket.is_some_and(|ticket| self.transports.withdraw_ticket(peer, ticket)) {
                self.copy_from_sender(peer, &details);
                self.send_controls(peer);
                return true;
            }
        }
        false
    }
}
