//! Packets and RDMA over InfiniBand and RoCE, by an endpoint that the engine shares with a watcher.

mod routing;
mod watcher;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use mpi_shm::{Doorbell, Header, Space};
use mpi_verbs::{Config, Direction, Endpoint, Mishap, Pin, RemoteAddress, Ticket};

use super::{Directory, Hook, Process};
use watcher::Shared;

/// What start-up decides.
pub struct Terms<'a> {
    /// As for [`mpi_verbs::plugin::open`].
    pub port: &'a str,
    /// Whether TCP may never take over.
    pub is_required: bool,
    /// Is told why it does.
    pub warn: fn(&str),
}

pub struct Fabric {
    shared: Arc<Shared>,
    /// The peers that have packets, or with which a transfer has ended.
    pub ready: Vec<Process>,
    news: u64,
    /// The buffers that peers may read, by peer and send.
    loans: BTreeMap<(Process, u32), Pin>,
    is_required: bool,
    /// A call has failed and none has ever succeeded, so no more are made.
    is_doubted: bool,
    warn: fn(&str),
}

/// Memory that peers can read and write, until this is dropped.
pub struct Exposure {
    shared: Arc<Shared>,
    pin: Option<Pin>,
    /// Its first byte.
    pub start: RemoteAddress,
}

impl Exposure {
    /// Leaves the pages open to peers for good, but has no later transfer of this side's use them.
    pub fn leak(self, len: usize) {
        let start = std::ptr::with_exposed_provenance(self.start.address as usize);
        // SAFETY: it registers nothing, and only keeps what is.
        self.shared.with(|endpoint| unsafe { endpoint.lend(start, len, false) });
    }
}

impl Drop for Exposure {
    fn drop(&mut self) {
        self.pin.take().map(|pin| self.shared.with(|endpoint| endpoint.release(pin)));
    }
}

#[inline]
fn outward(Header { kind, words }: Header) -> mpi_verbs::Header {
    mpi_verbs::Header { kind, words }
}

#[inline]
fn inward(mpi_verbs::Header { kind, words }: mpi_verbs::Header) -> Header {
    Header { kind, words }
}

impl Fabric {
    /// Opens a port, and adds its address to this process's contact.
    fn start(directory: &mut Directory, terms: &Terms, doorbell: Doorbell) -> io::Result<Self> {
        let secret = directory.own_secret();
        let config = Config {
            own: directory.own.identity().rank,
            prove: Box::new(move |subject| secret.prove("verbs", &[subject])),
            locked_limit: mpi_verbs::locked_memory_limit(),
        };
        let endpoint = Endpoint::new(mpi_verbs::plugin::open(terms.port)?, config)?;
        let address = endpoint.address();
        let shared = Shared::start(endpoint, doorbell)?;
        directory.own.rdma = address;
        Ok(Self {
            shared,
            ready: Vec::new(),
            news: 0,
            loans: BTreeMap::new(),
            is_required: terms.is_required,
            is_doubted: false,
            warn: terms.warn,
        })
    }

    /// Sets `ready`. Returns whether anything has happened, and one thing that has gone wrong.
    fn poll(&mut self) -> (bool, Option<Mishap>) {
        self.ready.clear();
        let found = self.shared.look(|endpoint| {
            endpoint.list_ready(&mut self.ready);
            (
                std::mem::replace(&mut self.news, endpoint.news()) != self.news,
                endpoint.take_mishap(),
            )
        });
        found.unwrap_or_default()
    }

    #[inline(never)]
    pub fn send(
        &self,
        peer: Process,
        header: Header,
        len: usize,
        fill: impl FnOnce(Space),
    ) -> bool {
        let send =
            |it: &mut Endpoint| it.send(peer, outward(header), len, |room| fill(room.into()));
        self.shared.with(send) == Some(true)
    }

    #[inline(never)]
    pub fn send_part(
        &self,
        peer: Process,
        header: Header,
        len: usize,
        fill: impl FnOnce(Space),
    ) -> usize {
        let fill = |room: &mut [u8]| fill(room.into());
        self.shared.with(|it| it.send_part(peer, outward(header), len, fill)).unwrap_or(0)
    }

    #[inline(never)]
    pub fn receive(&self, peer: Process, take: impl FnOnce(Header, &[u8]) -> bool) -> Option<bool> {
        self.shared.with(|it| it.receive(peer, |header, bytes| take(inward(header), bytes)))?
    }

    /// As [`receive`](Self::receive), outside a round of polling.
    #[inline(never)]
    pub fn look_at(&self, peer: Process, take: impl FnOnce(Header, &[u8]) -> bool) -> Option<bool> {
        self.shared.look(|it| it.receive(peer, |header, bytes| take(inward(header), bytes)))?
    }

    /// Lets `peer` read the buffer of a send, and returns the key. Nothing is kept from one loan to
    /// the next, but for the memory of windows, which is all that is lent unless it `may_register`.
    ///
    /// # Safety
    /// The loan is [ended](Self::end_loans) by the time that the program has the buffer back.
    pub unsafe fn lend(
        &mut self,
        (peer, send): (Process, u32),
        bytes: &[u8],
        may_register: bool,
    ) -> Option<u32> {
        // Each answer from the peer searches them.
        const MOST_LOANS: usize = 256;
        if self.loans.len() >= MOST_LOANS {
            return None;
        }
        // SAFETY: the caller's promise.
        let pin = self
            .shared
            .with(|it| unsafe { it.lend(bytes.as_ptr(), bytes.len(), may_register) })??;
        let key = pin.remote(bytes.as_ptr()).key;
        let earlier = self.loans.insert((peer, send), pin);
        debug_assert!(earlier.is_none(), "a loan has outlived its send");
        Some(key)
    }

    /// Ends the loans to `peer` for the sends that `is_over` picks.
    pub fn end_loans(&mut self, peer: Process, mut is_over: impl FnMut(u32) -> bool) {
        let ended =
            self.loans.extract_if((peer, 0)..=(peer, u32::MAX), |&(_, send), _| is_over(send));
        for (_, pin) in ended {
            self.shared.with(|endpoint| endpoint.unpin(pin));
        }
    }

    /// Opens a window's memory to peers, if it can be registered.
    ///
    /// # Safety
    /// As for [`Endpoint::hold`], until the exposure is dropped.
    pub unsafe fn expose(&self, start: *mut u8, len: usize) -> Option<Exposure> {
        // SAFETY: the caller's promise.
        let pin = self.shared.with(|endpoint| unsafe { endpoint.hold(start, len) })??;
        Some(Exposure { shared: self.shared.clone(), start: pin.remote(start), pin: Some(pin) })
    }

    pub fn is_open(&self, peer: Process) -> bool {
        self.shared.with(|endpoint| endpoint.is_open(peer)) == Some(true)
    }

    /// Also returns how many transfers wait to be posted.
    ///
    /// # Safety
    /// As for [`Endpoint::transfer`].
    pub unsafe fn transfer(
        &self,
        peer: Process,
        direction: Direction,
        local: (*mut u8, usize),
        remote: RemoteAddress,
    ) -> (Ticket, usize) {
        let start = |endpoint: &mut Endpoint| {
            // SAFETY: the caller's promise.
            let ticket = unsafe { endpoint.transfer(peer, direction, local, remote) };
            (ticket, endpoint.transfers_queued(peer))
        };
        self.shared.with(start).expect("the endpoint lives as long as the fabric")
    }

    /// As [`Endpoint::fence`].
    pub fn fence(&self, peer: Process) -> u64 {
        self.shared.with(|endpoint| endpoint.fence(peer)).unwrap_or(0)
    }

    /// As [`Endpoint::transfers_done`].
    pub fn transfers_done(&self, peer: Process) -> Option<u64> {
        self.shared.with(|endpoint| endpoint.transfers_done(peer))?
    }

    /// Drops all that is kept for a dead peer.
    pub fn abandon(&mut self, peer: Process) {
        self.shared.with(|endpoint| endpoint.abandon(peer));
        self.end_loans(peer, |_| true);
    }

    pub fn ring_on_arrival(&self) {
        self.shared.ring_on_arrival();
    }

    pub fn set_hook(&self, hook: &Hook) {
        self.shared.set_hook(hook);
    }

    pub fn say_goodbye(&self) {
        self.shared.with(Endpoint::say_farewell);
    }

    pub fn is_sending(&self) -> bool {
        self.shared.with(|endpoint| endpoint.is_sending()) == Some(true)
    }

    pub fn is_flushed(&self) -> bool {
        self.shared.with(|endpoint| endpoint.may_close()) != Some(false)
    }
}

impl Drop for Fabric {
    fn drop(&mut self) {
        self.shared.stop();
    }
}
