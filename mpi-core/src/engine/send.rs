//! The sender's half of the protocol, and working off what is queued for each peer.

use std::ops::Range;

use mpi_shm::Header;

use super::orders::Order;
use super::packet::{Control, Details, Envelope, NO_REQUEST, kind};
use super::requests::{RequestId, Role, Sending};
use super::{Data, Engine, PACKET_WEIGHT, TURN_BYTES, is_troubled};
use crate::transport::Process;
use crate::{Error, ErrorClass, Result};

/// The longest message that goes in one packet.
const LONGEST_WHOLE: usize = mpi_shm::Endpoint::LONGEST_MESSAGE;

impl Engine {
    /// As [`try_send`](Self::try_send), for the commonest case alone: plain bytes, within the host.
    #[inline(always)]
    pub fn try_send_nearby(&mut self, peer: Process, envelope: Envelope, bytes: &[u8]) -> bool {
        self.protocol.tally.is_none()
            && self.may_send_whole(peer, bytes.len())
            && self.transports.send_nearby(peer, whole(envelope), bytes)
    }

    #[inline(always)]
    fn may_send_whole(&mut self, peer: Process, len: usize) -> bool {
        len <= LONGEST_WHOLE && self.protocol.peers.is_clear(peer) && self.protocol.flow.spend(len)
    }

    /// Sends a short message now, if nothing stands in its way.
    #[inline(always)]
    pub fn try_send(&mut self, peer: Process, envelope: Envelope, data: &mut Data) -> bool {
        (self.may_send_whole(peer, data.len())
            || self.may_send_warily(peer, envelope.context, data.len()))
            && send_whole(&mut self.transports, peer, envelope, data)
    }

    #[cold]
    fn may_send_warily(&mut self, peer: Process, context: u64, len: usize) -> bool {
        is_troubled()
            && len <= LONGEST_WHOLE
            && self.protocol.peers.would_be_clear(peer)
            && !self.protocol.losses.is_closed(context)
            && self.protocol.flow.spend(len)
    }

    /// Starts a send of any kind. A synchronous one completes only once it has been matched.
    #[inline(never)]
    pub fn start_send(
        &mut self,
        peer: Process,
        envelope: Envelope,
        data: Data,
        is_synchronous: bool,
    ) -> Result<RequestId> {
        let unreachable = |cause| Error::new(ErrorClass::Other, cause);
        if !self.is_dead(peer) {
            self.transports.connect(peer).map_err(unreachable)?;
        }
        if self.protocol.flow.take_look() {
            self.transports.include_network();
            self.progress().map_err(unreachable)?;
        }
        let sending = Sending { peer, is_synchronous, is_announced: false, wants_revoking: false };
        let send = self.protocol.requests.open(Role::Send(sending), envelope, data)?;
        if let Some(loss) = self.refusal(envelope.context, peer) {
            self.protocol.fail(send, envelope, loss);
            return Ok(send);
        }
        self.protocol.peers.busy(peer).starts.push_back(send);
        // The whole prefix, so that the message needs no further call if it fits.
        self.send_controls(peer);
        self.send_starts(peer, &mut (self.transports.sizes(peer, 0).eager + TURN_BYTES));
        Ok(send)
    }

    /// Whether anything for `peer` has yet to leave.
    pub fn is_backlogged(&mut self, peer: Process) -> bool {
        self.protocol.peers.get(peer).has_work()
    }

    #[inline(never)]
    pub(super) fn work_off_backlog(&mut self) -> bool {
        let mut has_moved = false;
        let mut index = 0;
        while let Some(&peer) = self.protocol.peers.backlog.get(index) {
            let mut allowance = TURN_BYTES;
            has_moved |= self.answer(peer);
            let has_started_all = self.send_starts(peer, &mut allowance);
            self.send_deliveries(peer, has_started_all, &mut allowance);
            has_moved |= (allowance < TURN_BYTES) | self.send_controls(peer);
            let state = self.protocol.peers.get(peer);
            state.is_in_backlog = state.has_work();
            if state.is_in_backlog {
                index += 1;
            } else {
                self.protocol.peers.backlog.swap_remove(index);
            }
        }
        has_moved
    }

    /// Returns whether it sent any.
    pub(super) fn send_controls(&mut self, peer: Process) -> bool {
        let controls = &mut self.protocol.peers.get(peer).controls;
        let queued = controls.len();
        while controls
            .pop_front_if(|control| send_control(&mut self.transports, peer, control))
            .is_some()
        {}
        controls.len() < queued
    }

    /// Returns whether none is left.
    fn send_starts(&mut self, peer: Process, allowance: &mut usize) -> bool {
        loop {
            let state = self.protocol.peers.get(peer);
            let Some(&send) = state.starts.front() else { return true };
            // A revocation must not be overtaken by a send that reuses its number.
            if *allowance == 0 || !state.controls.is_empty() {
                return false;
            }
            if state.prefix.is_empty() {
                if !self.open_message(peer, send) {
                    return false;
                }
                *allowance = allowance.saturating_sub(PACKET_WEIGHT);
            }
            let mut prefix = self.protocol.peers.get(peer).prefix.clone();
            self.send_pieces(peer, send, NO_REQUEST, &mut prefix, allowance);
            let state = self.protocol.peers.get(peer);
            state.prefix = prefix;
            if !state.prefix.is_empty() {
                return false;
            }
            state.starts.pop_front();
            self.protocol.revoke_if_wanted(send);
            // `open_message` added this, so that the request outlives its place in the queue.
            self.protocol.requests.account(send, 1);
        }
    }

    /// Sends the first packet of a message, and sets the prefix that is to follow it.
    fn open_message(&mut self, peer: Process, send: RequestId) -> bool {
        let state = self.protocol.peers.get(peer);
        let slot = &mut self.protocol.requests[send];
        let Role::Send(sending) = &mut slot.role else { unreachable!("only sends are queued") };
        let len = slot.data.len();
        let sizes = self.transports.sizes(peer, len);
        let is_eager = len <= sizes.eager && !state.throttles;
        let needs_answer = sending.is_synchronous || !is_eager;
        if !needs_answer && len <= LONGEST_WHOLE {
            if send_whole(&mut self.transports, peer, slot.envelope, &mut slot.data) {
                slot.remaining = 1;
                self.protocol.flow.spend(len);
                return true;
            }
            // Pieces can get through where a longer packet cannot, but not where a short one cannot.
            if len <= mpi_shm::Endpoint::ALWAYS_FITS {
                return false;
            }
        }
        let buffer = match is_eager {
            true => None,
            false => self.direct.offer_send(
                &mut self.transports,
                (peer, send),
                &slot.data,
                slot.envelope.tag,
            ),
        };
        let prefix = match is_eager {
            true => len,
            false
                if state.throttles
                    || (buffer.is_some()
                        && self.direct.leaves_all_to_receiver(&self.transports, peer)) =>
            {
                0
            }
            false => sizes.prefix,
        };
        let details =
            Details::new(if needs_answer { send } else { NO_REQUEST }, NO_REQUEST, prefix..len);
        let announcement =
            Control::about(kind::ANNOUNCE, slot.envelope, details.with_buffer(buffer));
        // Unless the answer is urgent, the first piece rides along, which saves two crossings.
        let mut sent =
            if needs_answer { 0 } else { (len / 2).min(LONGEST_WHOLE - Details::ROOM) / 64 * 64 };
        if sent < prefix {
            self.transports.hold_next(peer);
        }
        if sent == 0
            || !send_with_bytes(&mut self.transports, peer, &announcement, &mut slot.data, sent)
        {
            sent = 0;
            if !send_control(&mut self.transports, peer, &announcement) {
                self.transports.end_loan(peer, send);
                return false;
            }
        }
        sending.is_announced = true;
        slot.remaining = 1 + prefix - sent + if needs_answer { answered_len(&details) } else { 0 };
        state.prefix = sent..prefix;
        self.protocol.flow.spend(prefix);
        if buffer.is_some_and(|buffer| buffer.key().is_none()) {
            self.direct.note_use(&slot.data, slot.envelope.tag);
        }
        true
    }

    /// Pieces wait until `has_started_all`. A direct copy need not, and goes beside the receiver's half.
    fn send_deliveries(&mut self, peer: Process, has_started_all: bool, allowance: &mut usize) {
        while let Some(Order { details: order, ticket }) =
            self.protocol.peers.get(peer).deliveries.pop_front_if(|order| match has_started_all {
                true => *allowance > 0,
                false => order.details.buffer().is_some(),
            })
        {
            if ticket.is_some_and(|ticket| !self.transports.redeem_ticket(peer, ticket)) {
                continue;
            }
            if self.place(peer, &order) {
                *allowance = allowance.saturating_sub(order.range().len());
                continue;
            }
            let mut range = order.range();
            if has_started_all {
                self.send_pieces(peer, order.send, order.receive, &mut range, allowance);
            }
            if !range.is_empty() {
                let rest =
                    Order { details: Details::new(order.send, order.receive, range), ticket: None };
                return self.protocol.peers.get(peer).deliveries.push_front(rest);
            }
        }
    }

    /// Sends as much of `range` as there is room and allowance for, and leaves the rest in it.
    fn send_pieces(
        &mut self,
        peer: Process,
        send: RequestId,
        receive: RequestId,
        range: &mut Range<usize>,
        allowance: &mut usize,
    ) {
        while range.start < range.end && *allowance > 0 {
            let data = &mut self.protocol.requests[send].data;
            let header = Header { kind: kind::PIECE, words: [receive.into(), range.start as u64] };
            let len = self.transports.sizes(peer, data.len()).piece;
            // A short rest would cost as much as a piece.
            let len = if range.len() <= len + len / 4 { range.len() } else { len };
            let sent = match data.slice(range.start..range.start + len) {
                // SAFETY: what is not sent stays in `range`, and the request open.
                Some(bytes) => unsafe { self.transports.send_slice(peer, header, bytes) },
                None => self
                    .transports
                    .send_part(peer, header, len, |space| data.read(range.start, space)),
            };
            if sent == 0 {
                break;
            }
            range.start += sent;
            *allowance = allowance.saturating_sub(sent);
            self.protocol.requests.account(send, sent);
        }
    }
}

/// What the answers to an announcement add up to: the bytes after the prefix, and never nothing.
pub fn answered_len(announcement: &Details) -> usize {
    announcement.range().len().max(1)
}

#[inline(always)]
fn whole(envelope: Envelope) -> Header {
    Header { kind: kind::WHOLE, words: envelope.to_words() }
}

#[inline(always)]
fn send_whole(
    transports: &mut super::Transports,
    peer: Process,
    envelope: Envelope,
    data: &mut Data,
) -> bool {
    let header = whole(envelope);
    transports.send(
        peer,
        header,
        data.len(),
        #[inline(always)]
        |space| data.read(0, space),
    )
}

fn send_with_bytes(
    transports: &mut super::Transports,
    peer: Process,
    announcement: &Control,
    data: &mut Data,
    len: usize,
) -> bool {
    transports.send(peer, announcement.header, Details::ROOM + len, |space| {
        let (head, rest) = space.split_at(Details::ROOM);
        head[..size_of::<Details>()].copy_from_slice(bytemuck::bytes_of(&announcement.details));
        data.read(0, rest);
    })
}

fn send_control(transports: &mut super::Transports, peer: Process, control: &Control) -> bool {
    let payload = control.details.encode();
    transports.send(peer, control.header, payload.len(), |space| space.copy_from(payload))
}
