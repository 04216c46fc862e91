//! Ending the transfers that wait for a dead process, or on a context that has been closed.
//!
//! The fast paths know nothing of this. After the first loss they are shut, so that every new
//! transfer comes by a path that asks for a [refusal](Engine::refusal).

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::packet::{ANY, Control, Details, Envelope, kind};
use super::requests::{RequestId, Role};
use super::{Data, Engine, LANES, Managed, MessageId, Protocol};
use crate::transport::{Identity, Process};
use crate::{Error, ErrorClass, Result, Status};

static IS_TROUBLED: AtomicBool = AtomicBool::new(false);

/// Whether any loss concerns this process. It never becomes false again.
#[inline(always)]
pub fn is_troubled() -> bool {
    IS_TROUBLED.load(Relaxed)
}

/// Why a transfer cannot be made.
#[derive(Clone, Copy)]
pub enum Loss {
    /// The rank of the dead process, and whether that is of another job.
    Death(u32, bool),
    Revocation,
}

impl Loss {
    /// The error of an operation on `context`.
    pub fn error(self, context: u64) -> Error {
        let error = match self {
            Self::Death(rank, is_stranger) => {
                let job = if is_stranger { "another job" } else { "MPI_COMM_WORLD" };
                Error::new(ErrorClass::ProcFailed, format_args!("rank {rank} of {job} has died"))
            }
            Self::Revocation => {
                Error::new(ErrorClass::Revoked, "the communicator has been revoked")
            }
        };
        error.on_context(context - context % LANES)
    }
}

#[derive(Default)]
pub struct Losses {
    /// In the order in which they became known.
    obituaries: Vec<Process>,
    dead: HashMap<Process, Loss>,
    closed: HashMap<u64, Loss>,
    /// The contexts on which a receive from any source may be waiting for the dead.
    doubtful: HashMap<u64, Loss>,
    /// For each receive that has matched a long message, the sender.
    senders: Vec<Process>,
}

impl Losses {
    #[inline]
    pub fn is_dead(&self, process: Process) -> bool {
        !self.obituaries.is_empty() && self.dead.contains_key(&process)
    }

    pub fn is_closed(&self, context: u64) -> bool {
        is_troubled() && self.closed.contains_key(&context)
    }

    pub fn note_sender(&mut self, receive: RequestId, peer: Process) {
        self.senders.resize(self.senders.len().max(receive as usize + 1), ANY);
        self.senders[receive as usize] = peer;
    }
}

impl Engine {
    pub fn is_dead(&self, process: Process) -> bool {
        self.protocol.losses.is_dead(process)
    }

    pub fn death_of(&self, process: Process) -> Option<Loss> {
        self.protocol.losses.dead.get(&process).copied()
    }

    /// The dead, in an order that all processes of one `mpiexec` agree on.
    pub fn obituaries(&self) -> &[Process] {
        &self.protocol.losses.obituaries
    }

    /// Why nothing more can be exchanged on `context`, or with `peer`, which may be [`ANY`].
    pub fn refusal(&self, context: u64, peer: Process) -> Option<Loss> {
        self.protocol.losses.closed.get(&context).copied().or_else(|| self.death_of(peer))
    }

    /// As [`probe`](Self::probe), or the reason why it is no use looking again.
    #[inline(always)]
    pub fn probe_unless_lost(
        &mut self,
        peer: Option<Process>,
        pattern: Envelope,
        claims: bool,
    ) -> Option<Result<(MessageId, Envelope, usize)>> {
        if !self.protocol.unexpected.is_empty()
            && !self.protocol.losses.is_closed(pattern.context)
            && let Some(found) = self.probe(pattern.rebuilt(), claims)
        {
            return Some(Ok(found));
        }
        let refusal = is_troubled().then(|| self.refusal(pattern.context, peer.unwrap_or(ANY)))?;
        let loss = refusal.or_else(|| self.doubt(pattern.context).filter(|_| peer.is_none()))?;
        Some(Err(loss.error(pattern.context)))
    }

    /// Why a receive from any source on `context` may be waiting in vain.
    fn doubt(&self, context: u64) -> Option<Loss> {
        self.protocol.losses.doubtful.get(&context).copied()
    }

    /// The [doubt](Self::doubt) about a request, as an error, if it is such a receive.
    pub fn doubt_about(&self, id: RequestId) -> Option<Error> {
        let requests = &self.protocol.requests;
        let slot = requests.ids().contains(&id).then(|| &requests[id])?;
        let pattern =
            matches!(slot.role, Role::Posted).then(|| self.protocol.posted.pattern(id))?;
        let loss = self.doubt(pattern.context).filter(|_| pattern.source == ANY)?;
        let error = Error::new(ErrorClass::ProcFailedPending, loss.error(0));
        Some(error.on_context(pattern.context))
    }

    /// Raises a doubt on `context` because of a dead process, or lifts it.
    pub fn set_doubt(&mut self, context: u64, dead: Option<Process>) {
        match dead.and_then(|dead| self.death_of(dead)) {
            Some(loss) => self.protocol.losses.doubtful.insert(context, loss),
            None => self.protocol.losses.doubtful.remove(&context),
        };
    }

    /// Shuts the fast paths.
    pub fn be_wary(&mut self) {
        self.protocol.be_wary();
    }

    /// Takes what a dead process has sent, and forgets it. A [sweep](Self::sweep) must follow.
    pub fn bury(&mut self, identity: Identity) -> Process {
        let directory = &mut self.transports.directory;
        let peer = directory.number(identity);
        let loss = Loss::Death(identity.rank, identity.job != directory.own.identity().job);
        if self.is_dead(peer) {
            return peer;
        }
        self.transports.prepare_last_look(peer);
        // The network takes one look in vain to find that more has come.
        let mut looks_in_vain = 0;
        while looks_in_vain < 2 {
            let protocol = &mut self.protocol;
            let packet = self
                .transports
                .receive(peer, |header, payload| protocol.handle(peer, header, payload, true));
            let has_moved = packet.is_some() || self.receive_long_piece(peer);
            looks_in_vain = if has_moved { 0 } else { looks_in_vain + 1 };
        }
        self.transports.forget(peer);
        let Protocol { losses, peers, flow, .. } = &mut self.protocol;
        losses.obituaries.push(peer);
        losses.dead.insert(peer, loss);
        flow.forget(peer);
        peers.shun(peer);
        peer
    }

    /// Closes a context, unless that has been revoked. A [sweep](Self::sweep) must follow.
    pub fn close(&mut self, context: u64, loss: Loss) {
        self.protocol.close(context, loss);
    }

    /// Has `peer` revoke the communicator that has `context`, which `is_inter`.
    pub fn pass_revocation(&mut self, peer: Process, context: u64, is_inter: bool) {
        if !self.is_dead(peer) && self.transports.connect(peer).is_ok() {
            let envelope = Envelope { context, source: is_inter.into(), tag: 0 };
            self.protocol
                .peers
                .tell(peer, Control::about(kind::CLOSE, envelope, Details::default()));
            self.send_controls(peer);
        }
    }

    /// Closes all contexts of a communicator.
    pub fn revoke(&mut self, context: u64, is_inter: bool) {
        self.protocol.revoke(context, is_inter);
    }

    /// Ends every transfer that can no longer be made, and has all waits look again.
    pub fn sweep(&mut self) {
        self.protocol.sweep();
    }
}

impl Protocol {
    fn be_wary(&mut self) {
        if !IS_TROUBLED.swap(true, Relaxed) {
            self.peers.hold_all();
            self.unexpected.seem_occupied();
        }
    }

    fn close(&mut self, context: u64, loss: Loss) {
        self.be_wary();
        let known = self.losses.closed.entry(context).or_insert(loss);
        if matches!(loss, Loss::Revocation) {
            *known = loss;
        }
    }

    pub(super) fn revoke(&mut self, context: u64, is_inter: bool) {
        if !matches!(self.losses.closed.get(&context), Some(Loss::Revocation)) {
            let lanes = LANES << u32::from(is_inter);
            (context..context + lanes).for_each(|lane| self.close(lane, Loss::Revocation));
            self.sweep();
        }
    }

    fn sweep(&mut self) {
        for id in self.requests.ids() {
            let (slot, Losses { dead, closed, senders, .. }) = (&self.requests[id], &self.losses);
            let death_of = |peer| dead.get(&peer).copied();
            match slot.role {
                _ if slot.is_complete => {}
                Role::Posted => {
                    let pattern = self.posted.pattern(id);
                    let closure = closed.get(&pattern.context).copied();
                    if let Some(loss) = closure.or(death_of(slot.envelope.source)) {
                        self.posted.remove(id);
                        self.fail(id, pattern, loss);
                    }
                }
                Role::Receive(_) => {
                    if let Some(loss) = senders.get(id as usize).copied().and_then(death_of) {
                        self.fail_arrival(id, loss);
                    }
                }
                Role::Send(sending) => match death_of(sending.peer) {
                    Some(loss) => self.fail(id, slot.envelope, loss),
                    // The receiver may be reading the buffer, so it has to be asked.
                    None if closed.contains_key(&slot.envelope.context) => self.cancel(id),
                    None => {}
                },
                _ => self.requests.schedule(id),
            }
        }
        let closed = &self.losses.closed;
        self.unexpected.discard(|envelope| closed.contains_key(&envelope.context));
        self.resume_if_drained();
        self.requests.stir();
    }

    /// Ends a transfer, which is in no queue, with an error.
    pub(super) fn fail(&mut self, id: RequestId, envelope: Envelope, loss: Loss) {
        let (slot, mut error) = (&mut self.requests[id], loss.error(envelope.context));
        if !matches!(slot.role, Role::Send(_)) && envelope.source != ANY && envelope.tag != ANY {
            error = error.with_status(Status::of_message(envelope.unsigned(), 0));
        }
        (slot.role, slot.data) =
            (Role::Managed(Box::new(Managed::Outcome(Err(error)))), Data::EMPTY);
        self.requests.complete(id);
    }

    fn fail_arrival(&mut self, receive: RequestId, loss: Loss) {
        let slot = &self.requests[receive];
        self.inflow.end(slot.message_len);
        self.fail(receive, slot.envelope, loss);
    }

    /// Ends a receive that has just matched a long message, if its sender has not lived to send it.
    pub(super) fn fail_if_cut_short(&mut self, peer: Process, receive: RequestId) {
        let Some(&loss) = self.losses.dead.get(&peer) else { return };
        self.peers.shun(peer);
        let slot = &self.requests[receive];
        if !slot.is_complete && matches!(slot.role, Role::Receive(_)) {
            self.fail_arrival(receive, loss);
        }
    }

    /// Ends a send that has been withdrawn, by the program or because its context was closed.
    pub(super) fn end_withdrawn(&mut self, send: RequestId) {
        let envelope = self.requests[send].envelope;
        match self.losses.closed.get(&envelope.context) {
            Some(&loss) => self.fail(send, envelope, loss),
            None => self.requests.complete_cancelled(send),
        }
    }
}
