//! Finding out who has sent something, and taking it.

use std::io;

use mpi_shm::Header;

use super::{Identity, Process, Route, Transports};

/// A look at the network is a system call, which must not slow the traffic within a host. It waits
/// for this many rounds in which shared memory has been quiet, or for this many of any sort.
const QUIET_ROUNDS: u32 = 24;
const BUSY_ROUNDS: u32 = 1024;

/// When the network is due to be looked at.
#[derive(Default)]
pub struct Pace {
    quiet_rounds: u32,
    rounds: u32,
    is_urgent: bool,
}

/// What a round of polling has found.
pub struct Round {
    /// The number of [senders](Transports::sender) to ask.
    pub senders: usize,
    /// Whether bytes that were waiting have gone out.
    pub has_moved: bool,
}

pub fn cannot_map(cause: io::Error) -> io::Error {
    io::Error::other(format!("cannot map the memory shared with other ranks: {cause}"))
}

impl Transports {
    /// Starts a round of polling.
    #[inline(always)]
    pub fn poll(&mut self) -> io::Result<Round> {
        let senders =
            self.shm.poll().map_err(cannot_map)?.len() + usize::from(!self.loopback.is_empty());
        let mut round = Round { senders, has_moved: false };
        if self.network.is_some() {
            self.poll_network(&mut round)?;
        }
        Ok(round)
    }

    #[inline(never)]
    fn poll_network(&mut self, round: &mut Round) -> io::Result<()> {
        let Some(network) = &mut self.network else { return Ok(()) };
        let Pace { quiet_rounds, rounds, is_urgent } = &mut self.pace;
        (*quiet_rounds, *rounds) = (quiet_rounds.saturating_add(1), *rounds + 1);
        let is_due = *quiet_rounds > QUIET_ROUNDS || *rounds > BUSY_ROUNDS || *is_urgent;
        if is_due || round.senders == 0 || !network.is_flushed() || network.has_input() {
            *rounds = 0;
            round.has_moved = network.poll(std::mem::take(is_urgent), &mut self.directory)?;
            round.senders += network.ready.len();
        }
        // A look at this one is a few loads, so it is never put off.
        if self.fabric.is_some() { self.poll_fabric(round) } else { Ok(()) }
    }

    /// Makes the next round look at every connection.
    #[inline]
    pub fn include_network(&mut self) {
        self.pace.is_urgent = true;
    }

    /// Makes the next round look at everything, and has later packets ring the doorbell.
    pub fn prepare_to_sleep(&mut self) {
        self.shm.poll_thoroughly();
        self.include_network();
        self.network.as_ref().inspect(|network| network.ring_on_arrival());
        self.fabric.as_ref().inspect(|fabric| fabric.ring_on_arrival());
    }

    #[inline(always)]
    pub fn sender(&mut self, index: usize) -> Process {
        let polled = self.shm.polled();
        match polled.get(index).and_then(|&member| self.directory.member(member)) {
            Some(process) => process,
            None => self.other_sender(index),
        }
    }

    #[inline(never)]
    fn other_sender(&mut self, index: usize) -> Process {
        let polled = self.shm.polled();
        if let Some(&member) = polled.get(index) {
            let label = self.shm.label(member).expect("it is linked");
            return self.directory.admit_member(Identity::from_words(label), member);
        }
        let by_verbs = self.fabric.iter().flat_map(|fabric| &fabric.ready);
        let by_tcp = self.network.iter().flat_map(|network| &network.ready);
        let ready = by_verbs.chain(by_tcp).nth(index - polled.len());
        ready.copied().unwrap_or(self.directory.own.identity().rank)
    }

    /// Shows the oldest packet from `peer` to `take`, and consumes it if that returns true.
    #[inline(always)]
    pub fn receive(
        &mut self,
        peer: Process,
        take: impl FnOnce(Header, &[u8]) -> bool,
    ) -> Option<bool> {
        match self.route(peer) {
            Route::Shm(member) => {
                self.shm.receive(member as usize, take).inspect(|_| self.pace.quiet_rounds = 0)
            }
            Route::Own => self.loopback.receive(take),
            Route::Tcp => self.network()?.receive(peer, true, take),
            Route::Verbs => self.fabric()?.receive(peer, take),
        }
    }

    /// Passes up to `most` packets to `take` while it returns true, in fewer instructions each. It may
    /// stop early, and does for all but short packets from this host. Returns how many it took.
    #[inline(always)]
    pub fn receive_run(
        &mut self,
        peer: Process,
        most: usize,
        take: impl FnMut(Header, &[u8]) -> bool,
    ) -> usize {
        let Route::Shm(member) = self.route(peer) else { return 0 };
        self.shm.receive_run(member as usize, most, take)
    }

    /// As [`look_at`](Self::look_at) in fewer instructions, up to `looks` times. It shows only short
    /// packets from other processes of this host.
    #[inline(always)]
    pub fn watch_nearby(
        &mut self,
        peer: Process,
        looks: u32,
        take: impl FnOnce(Header, &[u8]) -> bool,
    ) -> Option<bool> {
        let Route::Shm(member) = self.route(peer) else { return Some(false) };
        self.shm.receive_short(member as usize, looks, take)
    }

    /// As [`receive`](Self::receive), outside a round of polling.
    #[inline(always)]
    pub fn look_at(
        &mut self,
        peer: Process,
        take: impl FnOnce(Header, &[u8]) -> bool,
    ) -> Option<bool> {
        match self.route(peer) {
            Route::Shm(member) => self.shm.receive(member as usize, take),
            Route::Own => self.loopback.receive(take),
            Route::Tcp => self.network()?.look_at(peer, take),
            Route::Verbs => self.fabric()?.look_at(peer, take),
        }
    }
}
