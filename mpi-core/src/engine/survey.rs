//! Listing what is under way, for those who explain a wait or a mistake.

use super::packet::NO_REQUEST;
use super::{Engine, Envelope, Managed, RequestId, Role, Slot};
use crate::transport::Process;

/// A send or receive that cannot end until its peer acts.
#[derive(Clone, Copy)]
pub struct Pending {
    /// A receive's pattern, or what a send is matched by. A whole collective has its signature.
    pub envelope: Envelope,
    /// The destination of a send.
    pub to: Option<Process>,
    pub bytes: usize,
}

/// A message that waits for a receive.
#[derive(Clone, Copy)]
pub struct Stray {
    /// With its signs.
    pub envelope: Envelope,
    pub bytes: usize,
}

impl Engine {
    fn as_pending(&self, id: RequestId, slot: &Slot) -> Option<Pending> {
        let (envelope, to) = match &slot.role {
            _ if slot.is_complete => return None,
            Role::Posted => (self.protocol.posted.pattern(id), None),
            Role::Receive(_) => (slot.envelope, None),
            Role::Send(sending) => (slot.envelope, Some(sending.peer)),
            Role::Managed(_) if slot.envelope.is_collective() => {
                return Some(Pending { envelope: slot.envelope, to: None, bytes: 0 });
            }
            _ => return None,
        };
        Some(Pending { envelope: envelope.unsigned(), to, bytes: slot.data.len() })
    }

    /// The transfers that a request stands for, or all of them.
    pub fn pending(&self, mut of: Option<RequestId>) -> impl Iterator<Item = Pending> {
        let requests = &self.protocol.requests;
        if let Some(Role::Managed(managed)) = of.map(|id| &requests[id].role)
            && let Managed::Persistent { round: Some(round), .. } = **managed
        {
            of = Some(round);
        }
        requests
            .all()
            .filter(move |&(id, slot)| of.is_none_or(|of| of == id || of == slot.waiter))
            .filter_map(|(id, slot)| self.as_pending(id, slot))
    }

    pub fn strays(&self) -> impl Iterator<Item = Stray> {
        let unclaimed = self.protocol.unexpected.unclaimed();
        unclaimed.map(|(envelope, arrival)| Stray { envelope, bytes: arrival.message_len() })
    }

    /// What each request is that the program has neither completed nor freed, as far as the
    /// library's own can be told from those.
    pub fn forgotten_requests(&self) -> impl Iterator<Item = &'static str> {
        let held = self.protocol.requests.all().map(|(_, slot)| slot);
        held.filter(|slot| !slot.is_detached && slot.waiter == NO_REQUEST).filter_map(|slot| {
            match &slot.role {
                Role::Posted | Role::Receive(_) => Some("receive that was never completed"),
                Role::Managed(managed) => match **managed {
                    Managed::Persistent { .. } => Some("persistent request that was never freed"),
                    Managed::Outcome(_) | Managed::Generalized { .. } => {
                        Some("operation that was never completed")
                    }
                    _ => None,
                },
                _ => None,
            }
        })
    }
}
