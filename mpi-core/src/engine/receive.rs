//! The receiver's half of the protocol.

use std::ops::Range;

use mpi_shm::Header;

use super::packet::{ANY, Control, Details, Envelope, NO_REQUEST, kind};
use super::peers::Arriving;
use super::requests::{RequestId, Role};
use super::send::answered_len;
use super::unexpected::{Arrival, MessageId};
use super::{Data, Engine, Protocol, is_troubled};
use crate::transport::Process;
use crate::{Error, ErrorClass, Result};

/// What came of looking for a message without posting a receive.
pub enum Receipt {
    /// Its envelope and length.
    Received(Envelope, usize),
    NothingYet,
    /// Something else has come, or is going on.
    Otherwise,
}

/// The long messages that have been arriving at the same time.
#[derive(Default)]
pub struct Inflow {
    unfinished: usize,
    bytes: usize,
}

impl Inflow {
    /// Whether their first bytes would be out of the caches again before the last had come.
    fn is_beyond_cache(&self) -> bool {
        self.bytes >= mpi_shm::copy::BEYOND_CACHE
    }

    fn begin(&mut self, bytes: usize) {
        self.unfinished += 1;
        self.bytes += bytes;
    }

    pub(super) fn end(&mut self, bytes: usize) {
        self.unfinished -= 1;
        // In a steady overlap of short ones, each may well be read as soon as it has come.
        self.bytes = if self.unfinished == 0 {
            0
        } else if self.is_beyond_cache() {
            self.bytes
        } else {
            self.bytes - bytes
        };
    }
}

impl Engine {
    /// Whether a receive may look straight at its sender: nothing else has to be matched or moved.
    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        let Protocol { posted, unexpected, peers, requests, .. } = &self.protocol;
        posted.is_empty()
            && unexpected.is_empty()
            && peers.backlog.is_empty()
            && requests.scheduled.is_empty()
    }

    /// The same for a pattern whose messages no posted receive can take.
    #[inline(always)]
    pub fn is_idle_for(&mut self, pattern: Envelope) -> bool {
        let Protocol { unexpected, peers, requests, .. } = &mut self.protocol;
        peers.backlog.is_empty()
            && requests.scheduled.is_empty()
            && unexpected.find(pattern).is_none()
    }

    /// As [`try_receive`](Self::try_receive), up to `looks` times, for the commonest case alone: plain
    /// bytes that fit, within the host.
    #[inline(always)]
    pub fn try_receive_nearby(
        &mut self,
        peer: Process,
        pattern: Envelope,
        room: &mut [u8],
        looks: u32,
    ) -> Receipt {
        let mut receipt = Receipt::Otherwise;
        let seen = self.transports.watch_nearby(
            peer,
            looks,
            #[inline(always)]
            |header: Header, payload: &[u8]| {
                let envelope = Envelope::from_words(header.words);
                let fits = header.kind == kind::WHOLE
                    && pattern.accepts(&envelope)
                    && payload.len() <= room.len();
                if fits {
                    mpi_shm::copy::received(&mut room[..payload.len()], payload);
                    receipt = Receipt::Received(envelope, payload.len());
                }
                fits
            },
        );
        if seen.is_some() { receipt } else { Receipt::NothingYet }
    }

    /// Takes the next packet from `peer` if it is a whole message that fits `pattern`. The engine
    /// must be [idle](Self::is_idle).
    #[inline(always)]
    pub fn try_receive(&mut self, peer: Process, pattern: Envelope, data: &mut Data) -> Receipt {
        let mut receipt = Receipt::NothingYet;
        self.transports.look_at(
            peer,
            #[inline(always)]
            |header: Header, payload: &[u8]| {
                let envelope = Envelope::from_words(header.words);
                let fits = header.kind == kind::WHOLE && pattern.accepts(&envelope);
                receipt = Receipt::Otherwise;
                if fits {
                    data.write(0, payload);
                    receipt = Receipt::Received(envelope, payload.len());
                }
                fits
            },
        );
        receipt
    }

    #[inline(always)]
    pub fn start_receive(
        &mut self,
        peer: Option<Process>,
        pattern: Envelope,
        data: Data,
    ) -> Result<RequestId> {
        // Until the match, the slot's envelope holds only the process that is waited for.
        let awaited = Envelope { source: peer.unwrap_or(ANY), ..Envelope::default() };
        let receive = self.protocol.requests.open(Role::Posted, awaited, data)?;
        if self.protocol.unexpected.is_empty() || !self.adopt_waiting(receive, pattern.rebuilt()) {
            self.protocol.posted.push(receive, pattern);
        }
        Ok(receive)
    }

    #[inline(never)]
    fn adopt_waiting(&mut self, receive: RequestId, pattern: Envelope) -> bool {
        let is_closed = self.protocol.losses.is_closed(pattern.context);
        if let Some(message) = self.protocol.unexpected.find(pattern).filter(|_| !is_closed) {
            self.adopt(receive, message);
            return true;
        }
        let peer = self.protocol.requests[receive].envelope.source;
        let loss = is_troubled().then(|| self.refusal(pattern.context, peer)).flatten();
        loss.map(|loss| self.protocol.fail(receive, pattern, loss)).is_some()
    }

    /// Finds the message that a receive would, with its envelope and length. If it `claims` the
    /// message, only [`receive_claimed`](Self::receive_claimed) can have it.
    #[inline]
    pub fn probe(
        &mut self,
        pattern: Envelope,
        claims: bool,
    ) -> Option<(MessageId, Envelope, usize)> {
        let unexpected = &mut self.protocol.unexpected;
        let message = unexpected.find(pattern)?;
        if claims {
            unexpected.claim(message);
        }
        let (envelope, len) = unexpected.describe(message);
        Some((message, envelope.unsigned(), len))
    }

    pub fn receive_claimed(&mut self, message: MessageId, data: Data) -> Result<RequestId> {
        if !self.protocol.unexpected.is_claimed(message) {
            return Err(Error::new(
                ErrorClass::Request,
                "the message handle is not one that a matched probe gave, or its message was received already",
            ));
        }
        let receive = self.protocol.requests.open(Role::Posted, Envelope::default(), data)?;
        self.adopt(receive, message);
        Ok(receive)
    }

    /// Takes a burst of short messages for which receives are posted. Returns how many.
    #[inline(never)]
    pub(super) fn receive_expected_run(&mut self, peer: Process) -> usize {
        let protocol = &mut self.protocol;
        self.transports.receive_run(
            peer,
            super::TURN_BYTES / super::PACKET_WEIGHT,
            #[inline(always)]
            |header: Header, payload: &[u8]| {
                header.kind == kind::WHOLE
                    && protocol.on_whole(peer, Envelope::from_words(header.words), payload, false)
            },
        )
    }

    /// Reads the rest of a long piece from the network, straight to its place if it has one.
    /// Returns whether any had come.
    #[inline(never)]
    pub(super) fn receive_long_piece(&mut self, peer: Process) -> bool {
        let Some(network) = self.transports.network() else { return false };
        let Some(connection) = network.connection(peer) else { return false };
        let Some((header, len)) = connection.long_rest() else { return false };
        let (protocol, offset) = (&mut self.protocol, header.words[1] as usize);
        if let Arriving::Receive(receive) = protocol.target(peer, header.words[0] as RequestId)
            && let data = &mut protocol.requests[receive].data
            && offset + len <= data.len()
            && let Some(room) = data.slice_mut(offset..offset + len)
        {
            let arrived = connection.receive_into(room);
            if arrived > 0 {
                protocol.account_received(peer, receive, arrived);
            }
            return arrived > 0;
        }
        network
            .receive(peer, false, |header, payload| protocol.handle(peer, header, payload, true))
            .is_some()
    }

    /// Gives a receive a message that has been waiting.
    #[inline(never)]
    fn adopt(&mut self, receive: RequestId, message: MessageId) {
        let protocol = &mut self.protocol;
        let (envelope, Arrival { peer, bytes, announcement, .. }) =
            protocol.unexpected.remove(message);
        protocol.resume_if_drained();
        let Some(details) = announcement else {
            return protocol.deliver_whole(receive, envelope, &bytes);
        };
        let arriving = &mut protocol.peers.get(peer).arriving;
        if *arriving == Arriving::Unexpected(message) {
            *arriving = Arriving::Receive(receive);
        }
        protocol.accept(peer, receive, envelope, *details, &bytes);
        protocol.fail_if_cut_short(peer, receive);
        // The sender may be waiting, and this process may not call again for long.
        self.answer(peer);
    }
}

impl Protocol {
    #[inline(always)]
    pub(super) fn on_whole(
        &mut self,
        peer: Process,
        envelope: Envelope,
        payload: &[u8],
        may_store: bool,
    ) -> bool {
        match self.posted.take(envelope) {
            Some(receive) => self.deliver_whole(receive, envelope, payload),
            None if may_store => drop(self.store(envelope, || Arrival::whole(peer, payload))),
            None => return false,
        }
        true
    }

    pub(super) fn on_announce(
        &mut self,
        peer: Process,
        envelope: Envelope,
        details: Details,
        first_bytes: &[u8],
        may_store: bool,
    ) -> bool {
        self.peers.get(peer).arriving = match self.posted.take(envelope) {
            Some(receive) => {
                self.accept(peer, receive, envelope, details, first_bytes);
                Arriving::Receive(receive)
            }
            None if may_store => Arriving::Unexpected(
                self.store(envelope, || Arrival::announced(peer, details, first_bytes)),
            ),
            None => return false,
        };
        true
    }

    /// Where a piece that names `receive` goes.
    fn target(&mut self, peer: Process, receive: RequestId) -> Arriving {
        if receive == NO_REQUEST {
            self.peers.get(peer).arriving
        } else {
            Arriving::Receive(receive)
        }
    }

    pub(super) fn on_piece(
        &mut self,
        peer: Process,
        receive: RequestId,
        offset: usize,
        payload: &[u8],
    ) {
        match self.target(peer, receive) {
            Arriving::Receive(receive) => {
                self.requests[receive].data.write_with(
                    offset,
                    payload,
                    self.inflow.is_beyond_cache(),
                );
                self.account_received(peer, receive, payload.len());
            }
            Arriving::Unexpected(message) => self.unexpected.extend(message, payload),
            Arriving::Nothing => unreachable!("process {peer} sent a piece of no message"),
        }
    }

    #[inline(never)]
    fn store(&mut self, envelope: Envelope, arrival: impl FnOnce() -> Arrival) -> MessageId {
        let arrival = arrival();
        let peer = arrival.peer;
        self.count(super::EventKind::Unexpected, peer, envelope, arrival.message_len());
        let is_useless = self.losses.is_closed(envelope.context) && arrival.is_whole();
        let message = self.unexpected.store(envelope, arrival);
        if is_useless {
            self.unexpected.remove(message);
        }
        self.throttle_if_full(peer);
        message
    }

    #[inline(always)]
    fn record_match(
        &mut self,
        receive: RequestId,
        envelope: Envelope,
        message_len: usize,
        first_bytes: &[u8],
    ) {
        let slot = &mut self.requests[receive];
        // It was `Posted`, which owns nothing.
        std::mem::forget(std::mem::replace(&mut slot.role, Role::Receive(None)));
        (slot.envelope, slot.message_len) = (envelope, message_len);
        slot.data.write(0, first_bytes);
    }

    #[inline(always)]
    fn deliver_whole(&mut self, receive: RequestId, envelope: Envelope, payload: &[u8]) {
        self.record_match(receive, envelope, payload.len(), payload);
        self.requests.complete(receive);
    }

    /// Matches a receive with an announced message, of whose prefix `arrived` has come.
    fn accept(
        &mut self,
        peer: Process,
        receive: RequestId,
        envelope: Envelope,
        details: Details,
        arrived: &[u8],
    ) {
        let Range { start: prefix, end: message_len } = details.range();
        self.record_match(receive, envelope, message_len, arrived);
        let slot = &mut self.requests[receive];
        let body = prefix..slot.data.len().clamp(prefix, message_len);
        slot.remaining = body.end;
        self.inflow.begin(message_len);
        self.losses.note_sender(receive, peer);
        if details.send != NO_REQUEST {
            let unwanted = answered_len(&details) - body.len();
            if unwanted > 0 {
                self.peers.tell(
                    peer,
                    Control::new(kind::SETTLE, Details::new(details.send, receive, 0..unwanted)),
                );
            }
            if !body.is_empty() {
                let fetch = Details::new(details.send, receive, body).with_buffer(details.buffer());
                self.peers.busy(peer).fetches.push_back(fetch);
            }
        }
        self.account_received(peer, receive, arrived.len());
    }

    pub(super) fn account_received(&mut self, peer: Process, receive: RequestId, bytes: usize) {
        let slot = &mut self.requests[receive];
        if slot.remaining == bytes {
            self.inflow.end(slot.message_len);
            let state = self.peers.get(peer);
            state.orders.pop_front_if(|order| order.details.receive == receive);
            if let Role::Receive(Some(class)) = slot.role {
                state.experience.record(class).arrived();
            }
        }
        self.requests.account(receive, bytes);
    }
}
