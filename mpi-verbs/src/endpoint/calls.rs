//! Connecting, by datagrams that may be lost or doubled.
//!
//! Whoever wants to send offers its queue pair until it is answered. Either an offer or an answer
//! lets its receiver connect its own pair, and an answer says that this has been done. Each side has
//! one pair for the other, so it makes no difference if both call at once.

use std::io;
use std::time::{Duration, Instant};

use bytemuck::{Pod, Zeroable};

use super::link::{Link, Stage};
use super::port::Port;
use super::wire::BUFFER;
use super::{Endpoint, Mishap, Peer, Proof};
use crate::device::{Address, Datagram, Path, Queue};
use crate::os;

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// About 5 s while the network is in doubt, and 30 s once it is not, for a peer that thousands call.
/// Tries are counted in place of time, which passes also while this process is stopped.
const TRIES_IN_DOUBT: u32 = 14;
const TRIES: u32 = 64;
/// A datagram that cannot even leave has waited a second for its route.
const TRIES_PER_REFUSAL: u32 = 3;

const OFFER: u32 = 1;
const ANSWER: u32 = 2;
const REFUSAL: u32 = 3;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Terms {
    kind: u32,
    from: Peer,
    to: Peer,
    address: Address,
    queue: u32,
    first_packet: u32,
    mtu: u32,
    longest_message: u32,
    reads_in: u32,
    credits: u32,
    unused: u32,
}

pub struct Call {
    tries: u32,
    pause: Duration,
    pub due: Instant,
}

impl Port {
    /// Differs between jobs, so that no packet of an earlier one fits a pair with the same number.
    fn first_packet(&self, queue: u32) -> u32 {
        let proof = (self.config.prove)(&queue.to_le_bytes());
        u32::from_le_bytes([proof[0], proof[1], proof[2], 0])
    }
}

impl Link {
    fn tell(&self, port: &mut Port, kind: u32) -> io::Result<()> {
        let queue = self.queue.map_or(0, |queue| queue.number);
        let terms = Terms {
            kind,
            from: port.config.own,
            to: self.peer,
            address: port.limits.address,
            queue,
            first_packet: port.first_packet(queue),
            mtu: port.limits.mtu,
            longest_message: port.limits.longest_message,
            reads_in: port.limits.reads_in,
            credits: port.credits().into(),
            unused: 0,
        };
        let mut datagram = [0; size_of::<Datagram>()];
        let (body, proof) = datagram.split_at_mut(size_of::<Terms>());
        body.copy_from_slice(bytemuck::bytes_of(&terms));
        proof.copy_from_slice(&(port.config.prove)(body));
        port.device.send_datagram(&self.address, &datagram).check()
    }

    fn make_queue(&mut self, port: &mut Port) -> io::Result<Queue> {
        if let Some(queue) = self.queue {
            return Ok(queue);
        }
        let mut queue = Queue::default();
        let status = port.device.create_queue(&mut queue);
        status.check().map_err(|cause| os::explain("make a queue pair", cause))?;
        port.owners.insert(queue.number, self.peer);
        Ok(*self.queue.insert(queue))
    }

    fn accept(&mut self, port: &mut Port, terms: &Terms) -> io::Result<()> {
        if self.path.is_some() {
            return Ok(());
        }
        self.longest_message = port.limits.longest_message.min(terms.longest_message) as usize;
        if self.longest_message < BUFFER {
            return Err(io::Error::other("an adapter's longest message is under 9 KiB"));
        }
        let mut queue = self.make_queue(port)?;
        let path = Path {
            to: terms.address,
            queue: terms.queue,
            mtu: port.limits.mtu.min(terms.mtu),
            first_sent: port.first_packet(queue.number),
            first_received: terms.first_packet,
            reads_out: port.limits.reads_out.min(terms.reads_in),
            reads_in: port.limits.reads_in,
        };
        let status = port.device.connect_queue(&mut queue, &path);
        status.check().map_err(|cause| os::explain("connect a queue pair", cause))?;
        (self.queue, self.path, self.room.credits) = (Some(queue), Some(path), terms.credits as u8);
        Ok(())
    }

    /// To be called on any proof that the peer's pair is connected.
    #[inline]
    pub fn open(&mut self, port: &mut Port) {
        if self.stage == Stage::Closed {
            (self.stage, self.call, self.is_lively) = (Stage::Open, None, true);
            port.calls.remove(&self.peer);
            port.opened.push_back(self.peer);
            port.news += 1;
            self.enlist(port);
        }
    }

    fn give_up(&mut self, port: &mut Port, cause: String) {
        if self.call.is_some() {
            port.mishaps.push(Mishap::Unreachable(self.peer, cause));
        }
        self.end(port, Stage::Shunned);
    }

    fn on_terms(&mut self, port: &mut Port, terms: &Terms) {
        self.address = terms.address;
        if self.stage == Stage::Closed {
            match terms.kind {
                REFUSAL => self.give_up(port, "it cannot take the connection".into()),
                _ => match self.accept(port, terms) {
                    Ok(()) if terms.kind == ANSWER => self.open(port),
                    // The peer may open on the answer, so this side must not give up just then.
                    Ok(()) => self.call.iter_mut().for_each(|call| call.tries = 0),
                    Err(cause) => self.give_up(port, cause.to_string()),
                },
            }
        }
        if terms.kind == OFFER {
            let is_willing = matches!(self.stage, Stage::Closed | Stage::Open);
            // If it is lost, the offer comes again.
            let _ = self.tell(port, if is_willing { ANSWER } else { REFUSAL });
        }
    }

    /// Offers again, or gives up, if that is due.
    fn pursue(&mut self, port: &mut Port, now: Instant) {
        let Some(mut call) = self.call.take_if(|call| call.due <= now) else { return };
        let patience = if port.opened.is_empty() { TRIES_IN_DOUBT } else { TRIES };
        let outcome = self.make_queue(port).and_then(|_| {
            if call.tries >= patience {
                return Err(io::Error::other(format!("no answer from {}", self.address)));
            }
            let sent = self.tell(port, OFFER);
            call.tries += if sent.is_ok() { 1 } else { TRIES_PER_REFUSAL };
            let no_route = |cause| os::explain(&format!("send to {}", self.address), cause);
            sent.or_else(|cause| if call.tries < patience { Ok(()) } else { Err(no_route(cause)) })
        });
        (call.due, call.pause) = (now + call.pause, LONGEST_PAUSE.min(2 * call.pause));
        self.call = Some(call);
        if let Err(cause) = outcome {
            self.give_up(port, cause.to_string());
        }
    }
}

impl Endpoint {
    /// Starts to connect to a peer, unless that has been done. Packets may be sent at once.
    /// Returns false if the peer has been [shunned](Self::shun), or has proved unreachable.
    pub fn connect(&mut self, peer: Peer, address: &Address) -> bool {
        let (link, port) = self.new_link(peer);
        let stage = link.stage;
        if stage == Stage::Closed && link.call.is_none() {
            let now = Instant::now();
            link.address = *address;
            link.call = Some(Call { tries: 0, pause: FIRST_PAUSE, due: now });
            port.calls.insert(peer);
            link.pursue(port, now);
        }
        stage != Stage::Shunned
    }

    /// Refuses all calls from a peer, for which the caller has another way. Returns false, and does
    /// nothing, if the peer may have begun to send.
    pub fn shun(&mut self, peer: Peer) -> bool {
        let (link, port) = self.new_link(peer);
        if link.stage == Stage::Closed && link.path.is_none() {
            link.end(port, Stage::Shunned);
        }
        link.stage == Stage::Shunned
    }

    /// Whether the connection with a peer has been made, and stands.
    pub fn is_open(&mut self, peer: Peer) -> bool {
        self.link(peer).is_some_and(|(link, _)| link.stage == Stage::Open)
    }

    /// Whether any connection has ever been made.
    pub fn has_opened_any(&self) -> bool {
        !self.port.opened.is_empty()
    }

    pub(super) fn take_datagrams(&mut self) {
        let mut datagram = [0; size_of::<Datagram>()];
        while self.port.device.receive_datagram(&mut datagram) {
            let (body, proof) = datagram.split_at(size_of::<Terms>());
            let terms: Terms = bytemuck::pod_read_unaligned(body);
            if terms.to == self.port.config.own && is_same(&(self.port.config.prove)(body), proof) {
                let (link, port) = self.new_link(terms.from);
                link.on_terms(port, &terms);
            }
        }
    }

    /// Returns when the next offer is due.
    pub(super) fn pursue_calls(&mut self, now: Instant) -> Option<Instant> {
        let due = Vec::from_iter(self.port.calls.iter().copied()).into_iter().filter_map(|peer| {
            let (link, port) = self.link(peer)?;
            link.pursue(port, now);
            Some(link.call.as_ref()?.due)
        });
        due.min()
    }
}

/// In a time that does not show where they differ.
fn is_same(proof: &Proof, other: &[u8]) -> bool {
    proof.iter().zip(other).fold(0, |difference, (one, other)| difference | (one ^ other)) == 0
}
