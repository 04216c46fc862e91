//! Settling which of two members does a job that one has asked of the other, and may take back.

use super::Endpoint;

impl Endpoint {
    /// A ticket for a job, to be sent to `peer`. Each side must try to take tickets in the order of
    /// their issue, and the peer must try every one. `None` if there is no link to it.
    pub fn issue_ticket(&mut self, peer: usize) -> Option<u32> {
        Some(self.links.get_mut(peer)?.as_mut()?.channel.issue_ticket())
    }

    /// Takes back a ticket that was sent to `peer`. Returns false if that has redeemed it.
    pub fn withdraw_ticket(&self, peer: usize, ticket: u32) -> bool {
        matches!(self.links.get(peer), Some(Some(link)) if link.channel.take_ticket(ticket, true))
    }

    /// Takes a ticket that has come from `peer`. Returns false if that has withdrawn it.
    pub fn redeem_ticket(&self, peer: usize, ticket: u32) -> bool {
        matches!(self.links.get(peer), Some(Some(link)) if link.channel.take_ticket(ticket, false))
    }
}
