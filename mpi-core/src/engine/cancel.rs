//! Withdrawing operations that have not been matched.

use super::packet::{Control, Details, Envelope, NO_REQUEST, kind};
use super::requests::{RequestId, Role};
use super::{Engine, Protocol};
use crate::transport::Process;

impl Engine {
    /// Tries to cancel a send or a receive. Either way it completes, and then tells which it was.
    pub fn cancel(&mut self, id: RequestId) {
        self.protocol.cancel(id);
        if let Role::Send(sending) = self.protocol.requests[id].role {
            self.send_controls(sending.peer);
        }
    }
}

impl Protocol {
    pub(super) fn cancel(&mut self, id: RequestId) {
        let Self { requests, posted, peers, .. } = self;
        let slot = &mut requests[id];
        match &mut slot.role {
            _ if slot.is_complete => {}
            Role::Posted => {
                slot.role = Role::Receive(None);
                posted.remove(id);
                requests.complete_cancelled(id);
            }
            Role::Send(sending) if !sending.is_announced => {
                let starts = &mut peers.get(sending.peer).starts;
                // From both ends, so that cancelling many in either order takes linear time.
                let mut ends =
                    (0..starts.len()).flat_map(|depth| [depth, starts.len() - 1 - depth]);
                starts.remove(ends.find(|&place| starts[place] == id).expect("it is queued"));
                self.end_withdrawn(id);
            }
            Role::Send(sending) if !sending.wants_revoking => {
                let peer = sending.peer;
                sending.wants_revoking = true;
                if peers.get(peer).starts.front() != Some(&id) {
                    self.revoke_if_wanted(id);
                }
            }
            _ => {}
        }
    }

    /// To be called once the prefix has gone, since the revocation would overtake it.
    pub(super) fn revoke_if_wanted(&mut self, send: RequestId) {
        let slot = &self.requests[send];
        if let Role::Send(sending) = slot.role
            && sending.wants_revoking
        {
            let details = Details::new(send, NO_REQUEST, 0..0);
            self.peers.tell(sending.peer, Control::about(kind::REVOKE, slot.envelope, details));
        }
    }

    pub(super) fn on_revoke(&mut self, peer: Process, envelope: Envelope, send: RequestId) {
        if let Some(message) = self.unexpected.find_send(peer, envelope, send) {
            self.unexpected.remove(message);
            self.resume_if_drained();
            self.peers
                .tell(peer, Control::new(kind::REVOKED, Details::new(send, NO_REQUEST, 0..0)));
        }
    }
}
