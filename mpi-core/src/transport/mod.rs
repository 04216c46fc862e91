//! Moving packets, reliably and in order, between processes. Nothing here knows what they mean.

mod contact;
mod directory;
mod key;
mod losses;
mod own;
mod polling;
pub mod tcp;
pub mod verbs;
mod waking;

use std::io;

use mpi_shm::{Doorbell, Endpoint, Header, Heap, Remote, Space};

pub use contact::{Card, Contact, Identity, from_text, to_text};
pub use directory::{Directory, Roll};
pub use key::Key;
use own::Loopback;
pub use polling::Round;
use tcp::Network;
use verbs::Fabric;
pub use waking::{Hook, rouse};

/// A process, as this one numbers it: the ranks of its job, and then those that it has met.
pub type Process = u32;

/// How a process is reached.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    /// As this member of the host's segment.
    Shm(u32),
    Own,
    /// Also that of a process on another host for which no route has been chosen yet.
    Tcp,
    Verbs,
}

/// The sizes that suit a route.
pub struct Sizes {
    /// The longest message that is sent without waiting for its receive.
    pub eager: usize,
    /// What is sent of a longer one while the answer is on its way.
    pub prefix: usize,
    /// The longest piece.
    pub piece: usize,
}

pub struct Transports {
    pub directory: Directory,
    shm: Endpoint,
    loopback: Loopback,
    /// `None` until this process needs it.
    network: Option<Box<Network>>,
    /// `None` unless this process has an RDMA port.
    fabric: Option<Box<Fabric>>,
    choices: tcp::Choices,
    arrival_hook: Option<Hook>,
    pace: polling::Pace,
    doorbell: Doorbell,
}

impl Transports {
    pub fn new(roll: Roll, mut shm: Endpoint, choices: tcp::Choices) -> io::Result<Self> {
        Ok(Self {
            doorbell: shm.doorbell(roll.own.member as usize)?,
            directory: Directory::new(roll),
            shm,
            loopback: Loopback::default(),
            network: None,
            fabric: None,
            choices,
            arrival_hook: None,
            pace: polling::Pace::default(),
        })
    }

    #[inline(always)]
    pub fn route(&self, peer: Process) -> Route {
        self.directory.route(peer)
    }

    pub fn sizes(&self, peer: Process, message_len: usize) -> Sizes {
        match self.route(peer) {
            Route::Tcp => return Sizes { eager: 256 << 10, prefix: 128 << 10, piece: message_len },
            // With its heads, a piece fills the last of its packets on the wire.
            Route::Verbs => {
                return Sizes { eager: 128 << 10, prefix: 48 << 10, piece: (48 << 10) - 64 };
            }
            Route::Shm(_) | Route::Own => {}
        }
        // Short pieces get the receiver started sooner; long ones cost less each.
        let piece = match mpi_shm::copy::prefers_long_runs() {
            true => Endpoint::LONGEST_PART,
            false => (message_len / 8).next_multiple_of(64).clamp(24 << 10, Endpoint::LONGEST_PART),
        };
        // A prefix hides the wait for the answer, which is nothing to a very long message.
        let prefix = if message_len < 512 << 10 { 32 << 10 } else { 0 };
        Sizes { eager: 128 << 10, prefix, piece }
    }

    /// Rung by every packet for this process.
    pub fn doorbell(&self) -> &Doorbell {
        &self.doorbell
    }

    fn member(&self, peer: Process) -> usize {
        match self.route(peer) {
            Route::Shm(member) => member as usize,
            Route::Own => self.directory.own.member as usize,
            Route::Tcp | Route::Verbs => unreachable!("process {peer} is on another host"),
        }
    }

    /// The doorbell of a process on this host.
    pub fn doorbell_of(&mut self, peer: Process) -> io::Result<Doorbell> {
        self.shm.doorbell(self.member(peer))
    }

    /// The doorbell of the agent of a process on this host.
    pub fn agent_doorbell_of(&mut self, peer: Process) -> io::Result<Doorbell> {
        self.shm.agent_doorbell(self.member(peer))
    }

    pub fn heap(&self) -> &Heap {
        self.shm.heap()
    }

    /// Opens this process's TCP port, unless it is open.
    pub fn listen(&mut self) -> io::Result<&mut Network> {
        if self.network.is_none() {
            let secret = self.directory.own_secret();
            let network = Network::start(
                &mut self.directory.own,
                secret,
                &self.choices,
                self.doorbell.clone(),
            );
            let network = network.map_err(|cause| {
                io::Error::other(format!("cannot listen on a TCP port: {cause}"))
            })?;
            self.arrival_hook.as_ref().inspect(|&hook| network.set_hook(hook));
            self.network = Some(Box::new(network));
        }
        Ok(self.network.as_mut().expect("it has been started"))
    }

    pub fn network(&mut self) -> Option<&mut Network> {
        self.network.as_deref_mut()
    }

    /// Has `hook` called, on another thread, within about a millisecond whenever the network has
    /// work for the engine and nobody polls.
    pub fn on_network_arrival(&mut self, hook: Hook) {
        self.network.as_ref().inspect(|network| network.set_hook(&hook));
        self.fabric.as_ref().inspect(|fabric| fabric.set_hook(&hook));
        self.arrival_hook = Some(hook);
    }

    pub fn connect(&mut self, peer: Process) -> io::Result<()> {
        match self.route(peer) {
            Route::Own | Route::Verbs => Ok(()),
            Route::Shm(member) => self.shm.connect(member as usize).map_err(polling::cannot_map),
            Route::Tcp if self.call_by_verbs(peer)? => Ok(()),
            Route::Tcp => {
                self.listen()?;
                self.network.as_mut().expect("it listens").connect(peer, &mut self.directory)
            }
        }
    }

    /// Sends a whole packet, or returns false if there is no room now.
    pub fn send(
        &mut self,
        peer: Process,
        header: Header,
        len: usize,
        fill: impl FnOnce(Space),
    ) -> bool {
        match self.route(peer) {
            Route::Shm(member) => self.shm.send(member as usize, header, len, fill),
            Route::Tcp => {
                self.network().is_some_and(|network| network.send(peer, header, len, fill))
            }
            Route::Verbs => self.fabric().is_some_and(|it| it.send(peer, header, len, fill)),
            Route::Own => {
                let is_sent = self.loopback.send(header, len, fill);
                self.doorbell.ring();
                is_sent
            }
        }
    }

    /// As [`send`](Self::send) in fewer instructions, but it refuses all but short packets to other
    /// processes of this host.
    #[inline(always)]
    pub fn send_nearby(&mut self, peer: Process, header: Header, bytes: &[u8]) -> bool {
        matches!(self.route(peer), Route::Shm(member) if self.shm.send_short(member as usize, header, bytes))
    }

    /// Says that the next packet for `peer` will be followed by another at once.
    pub fn hold_next(&mut self, peer: Process) {
        if let Some(connection) = self.network().and_then(|network| network.connection(peer)) {
            connection.is_held = true;
        }
    }

    /// Sends a packet of at most `len` bytes, and returns how many: all, a multiple of 64, or none.
    /// It may arrive in such parts too, with the second word of the header advanced to each.
    pub fn send_part(
        &mut self,
        peer: Process,
        header: Header,
        len: usize,
        fill: impl FnOnce(Space),
    ) -> usize {
        match self.route(peer) {
            Route::Shm(member) => self.shm.send_part(member as usize, header, len, fill),
            Route::Tcp => {
                self.network().map_or(0, |network| network.send_part(peer, header, len, fill))
            }
            Route::Verbs => self.fabric().map_or(0, |it| it.send_part(peer, header, len, fill)),
            Route::Own if self.send(peer, header, len, fill) => len,
            Route::Own => 0,
        }
    }

    /// As [`send_part`](Self::send_part), for bytes that lie side by side.
    ///
    /// # Safety
    /// After 0 the caller asks again with the same arguments, and keeps the bytes until then.
    pub unsafe fn send_slice(&mut self, peer: Process, header: Header, bytes: &[u8]) -> usize {
        match (self.route(peer), &mut self.network) {
            // SAFETY: the caller's promise.
            (Route::Tcp, Some(network)) => unsafe { network.send_in_place(peer, header, bytes) },
            _ => self.send_part(peer, header, bytes.len(), |space| {
                let len = space.size();
                space.copy_from(&bytes[..len]);
            }),
        }
    }

    /// Whether a buffer of the peer's can be copied to and from without its help.
    pub fn can_reach(&mut self, peer: Process, buffer: &Remote) -> bool {
        match self.route(peer) {
            Route::Shm(member) => self.shm.can_reach(member as usize, buffer),
            route => route == Route::Own,
        }
    }

    /// See [`Endpoint::issue_ticket`]. Only peers on this host can be given one.
    pub fn issue_ticket(&mut self, peer: Process) -> Option<u32> {
        let Route::Shm(member) = self.route(peer) else { return None };
        self.shm.issue_ticket(member as usize)
    }

    pub fn withdraw_ticket(&self, peer: Process, ticket: u32) -> bool {
        self.shm.withdraw_ticket(self.member(peer), ticket)
    }

    pub fn redeem_ticket(&self, peer: Process, ticket: u32) -> bool {
        self.shm.redeem_ticket(self.member(peer), ticket)
    }

    /// # Safety
    /// The peer keeps that part of its buffer allocated and unchanged meanwhile.
    pub unsafe fn read(
        &mut self,
        peer: Process,
        buffer: &Remote,
        offset: usize,
        to: &mut [u8],
    ) -> io::Result<()> {
        match self.route(peer) {
            // SAFETY: the caller's promise.
            Route::Shm(member) => unsafe { self.shm.read(member as usize, buffer, offset, to) },
            Route::Own => {
                let from = std::ptr::with_exposed_provenance(buffer.address() + offset);
                // SAFETY: the caller's promise; a send and a receive have disjoint buffers.
                unsafe { mpi_shm::copy::bulk(to.as_mut_ptr(), from, to.len()) };
                Ok(())
            }
            Route::Tcp | Route::Verbs => Err(io::ErrorKind::Unsupported.into()),
        }
    }

    /// # Safety
    /// The peer keeps that part of its buffer allocated, and does not use it meanwhile.
    pub unsafe fn write(
        &mut self,
        peer: Process,
        buffer: &Remote,
        offset: usize,
        from: &[u8],
    ) -> io::Result<()> {
        match self.route(peer) {
            // SAFETY: the caller's promise.
            Route::Shm(member) => unsafe { self.shm.write(member as usize, buffer, offset, from) },
            Route::Own | Route::Tcp | Route::Verbs => Err(io::ErrorKind::Unsupported.into()),
        }
    }

    /// Tells every peer on another host that the end of its link is no failure.
    pub fn say_goodbye(&mut self) {
        self.network().into_iter().for_each(Network::say_goodbye);
        self.fabric().inspect(|fabric| fabric.say_goodbye());
    }

    /// Whether anything is known to be on its way to another host.
    pub fn is_sending(&mut self) -> bool {
        self.network().is_some_and(|network| network.is_sending())
            || self.fabric().is_some_and(|fabric| fabric.is_sending())
    }

    /// Whether nothing would be lost if the links were closed.
    pub fn is_flushed(&mut self) -> bool {
        self.network().is_none_or(|network| network.is_flushed())
            && self.fabric().is_none_or(|fabric| fabric.is_flushed())
    }

    /// Ends all links. `frees_memory` is for a process whose segment outlives its job.
    pub fn close(&mut self, frees_memory: bool) {
        (self.network, self.fabric) = (None, None);
        self.shm.leave(frees_memory);
    }
}
