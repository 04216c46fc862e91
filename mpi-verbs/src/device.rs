//! What an [`Endpoint`](crate::Endpoint) needs of an RDMA device: one port, one completion queue,
//! one shared receive queue, reliable queue pairs, and datagrams with which to connect them.
//!
//! Every type here has C's layout, since the device may live in a [plug-in](crate::plugin).

use std::marker::PhantomData;
use std::net::Ipv6Addr;
use std::{fmt, io};

use bytemuck::{Pod, Zeroable};

/// A datagram.
pub type Datagram = [u8; 96];
/// What one poll can return.
pub type Completions = [Completion; 16];

/// The values of [`Address::link`].
pub mod link {
    /// InfiniBand.
    pub const INFINIBAND: u8 = 1;
    /// RDMA in Ethernet frames.
    pub const ROCE_V1: u8 = 2;
    /// RDMA in UDP packets.
    pub const ROCE_V2: u8 = 3;
}

/// The bits of [`Work::flags`].
pub mod flag {
    /// It makes a completion.
    pub const SIGNALLED: u8 = 1;
    /// Its bytes are copied when it is posted, and need no key.
    pub const INLINE: u8 = 2;
    /// It wakes a receiver that has asked for urgent completions alone.
    pub const URGENT: u8 = 4;
}

/// The bits that [`Device::take_events`] returns.
pub mod event {
    /// The completion queue was armed, and no longer is.
    pub const COMPLETION: u32 = 1;
    /// The receive queue has fallen below its low mark, which is no longer set.
    pub const LOW_MARK: u32 = 2;
    /// The last news of the port is that it is down.
    pub const PORT_DOWN: u32 = 4;
    /// The last news of the port is that it is active.
    pub const PORT_UP: u32 = 8;
    /// The device, or one of its shared queues, cannot be used any more.
    pub const FATAL: u32 = 16;
}

/// Where an endpoint takes calls. All zero means nowhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Address {
    /// The port's global identifier.
    pub gid: [u8; 16],
    /// The number of the queue pair for datagrams.
    pub queue: u32,
    /// The port's identifier within an InfiniBand subnet.
    pub lid: u16,
    /// One of [`link`].
    pub link: u8,
    /// 1 if packets to and from the port need a global routing header.
    pub is_global: u8,
}

impl Address {
    /// Whether there is an endpoint at it.
    pub fn exists(&self) -> bool {
        self.link != 0
    }

    /// Whether the two could be on one network. It is the same both ways round.
    pub fn may_reach(&self, other: &Self) -> bool {
        let is_ipv4 = |address: &Self| Ipv6Addr::from(address.gid).to_ipv4_mapped().is_some();
        self.link == other.link
            && match self.link {
                link::INFINIBAND => self.gid[..8] == other.gid[..8],
                link::ROCE_V2 => is_ipv4(self) == is_ipv4(other),
                _ => self.exists(),
            }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gid = Ipv6Addr::from(self.gid).to_canonical();
        match self.link {
            link::INFINIBAND => write!(formatter, "InfiniBand LID {} ({gid})", self.lid),
            link::ROCE_V1 => write!(formatter, "RoCE v1 {gid}"),
            link::ROCE_V2 => write!(formatter, "RoCE v2 {gid}"),
            _ => formatter.write_str("no RDMA port"),
        }
    }
}

/// What a device has, and what it must never be asked to exceed.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Limits {
    /// Its own.
    pub address: Address,
    /// The port's, in bytes.
    pub mtu: u32,
    /// The longest send, read or write.
    pub longest_message: u32,
    /// The reads that a queue pair can have under way.
    pub reads_out: u32,
    /// The reads that a queue pair can serve at once.
    pub reads_in: u32,
    /// The requests that a queue pair holds. Their places are free once a completion has been
    /// polled for them, or for a later one.
    pub depth: u32,
    /// The buffers that the receive queue holds.
    pub receives: u32,
    /// The entries that the completion queue holds.
    pub completions: u32,
    /// Whether a forked child gets a copy of registered memory, and the parent keeps the original.
    pub is_fork_safe: bool,
    /// These become readable when [`Device::take_events`] is due.
    pub descriptors: [i32; 2],
}

/// Zero, or an error number of the system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
#[must_use]
pub struct Status(pub i32);

impl Status {
    /// Success.
    pub const OK: Self = Self(0);

    /// The same as a `Result`.
    #[inline]
    pub fn check(self) -> io::Result<()> {
        if self == Self::OK { Ok(()) } else { Err(io::Error::from_raw_os_error(self.0)) }
    }
}

/// What may be done to registered memory, besides being read by this side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Access {
    /// Nothing.
    Source,
    /// This side may receive or read into it.
    Sink,
    /// Peers may read it.
    RemoteRead,
    /// Either side may read and write it.
    Full,
}

/// Registered memory.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Registration {
    /// Names it to the device.
    pub handle: u32,
    /// For this side's requests.
    pub local_key: u32,
    /// For those of peers.
    pub remote_key: u32,
}

/// A reliable queue pair.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Queue {
    /// Names it to the device.
    pub handle: u32,
    /// Names it to the peer, and in completions.
    pub number: u32,
    /// The longest inline request.
    pub inline: u32,
    /// Whether the bytes of a write that arrives on it become visible first to last. It is known
    /// once the pair is connected.
    pub is_in_order: bool,
}

/// What two queue pairs have agreed on.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Path {
    /// The peer's port.
    pub to: Address,
    /// The number of the peer's queue pair.
    pub queue: u32,
    /// In bytes.
    pub mtu: u32,
    /// The 24-bit number of the first packet that this side sends.
    pub first_sent: u32,
    /// That of the first packet from the peer.
    pub first_received: u32,
    /// No more than the peer can serve.
    pub reads_out: u32,
    /// No fewer than the peer asks for.
    pub reads_in: u32,
}

/// What a request does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
pub enum Verb {
    /// Fills one of the peer's receive buffers.
    #[default]
    Send,
    /// Writes the peer's memory.
    Write,
    /// The same, and then uses up a receive buffer to tell the peer its length.
    WriteAndTell,
    /// Reads the peer's memory.
    Read,
}

/// A request to a queue pair, or with its first four fields, a buffer for the receive queue.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Work {
    /// Comes back in its completion.
    pub id: u64,
    /// The address of the bytes on this side.
    pub local: u64,
    /// Their number.
    pub len: u32,
    /// Their key.
    pub local_key: u32,
    /// The address on the peer's side, for a read or write.
    pub remote: u64,
    /// Its key.
    pub remote_key: u32,
    /// What it does.
    pub verb: Verb,
    /// Any of [`flag`].
    pub flags: u8,
}

/// The end of a request or of a receive.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Completion {
    /// That of the work.
    pub id: u64,
    /// Zero, or an `ibv_wc_status`.
    pub status: u32,
    /// The number of this side's queue pair.
    pub queue: u32,
    /// The bytes that were received or written.
    pub len: u32,
    /// Whether it tells of a write, and its buffer is untouched.
    pub is_write: bool,
}

/// A slice with C's layout.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct List<'a, T> {
    start: *const T,
    len: usize,
    borrow: PhantomData<&'a [T]>,
}

impl<'a, T> From<&'a [T]> for List<'a, T> {
    #[inline]
    fn from(slice: &'a [T]) -> Self {
        Self { start: slice.as_ptr(), len: slice.len(), borrow: PhantomData }
    }
}

impl<'a, T> List<'a, T> {
    /// The slice that it was made from.
    #[inline]
    pub fn get(self) -> &'a [T] {
        // SAFETY: the parts are those of a slice that is still borrowed.
        unsafe { std::slice::from_raw_parts(self.start, self.len) }
    }
}

/// An open port. Dropping it ends all its access to memory.
///
/// # Safety
/// It touches only memory that is registered or posted, and reports what it has done truly.
pub unsafe trait Device: Send {
    /// They never change.
    fn limits(&self) -> Limits;

    /// Registers the pages that are mapped at `start` now.
    ///
    /// # Safety
    /// Whoever learns the remote key may do to the bytes what `access` says, until they are
    /// deregistered.
    unsafe fn register(
        &mut self,
        start: *mut u8,
        len: usize,
        access: Access,
        made: &mut Registration,
    ) -> Status;

    /// Ends a registration.
    fn deregister(&mut self, handle: u32);

    /// Makes a queue pair, which receives from the shared queue.
    fn create_queue(&mut self, made: &mut Queue) -> Status;

    /// Makes a queue pair ready to receive and to send.
    fn connect_queue(&mut self, queue: &mut Queue, path: &Path) -> Status;

    /// Ends all that a queue pair does. Its requests complete with an error.
    fn stop_queue(&mut self, handle: u32);

    /// Hands requests to a queue pair, with one ring of its doorbell.
    ///
    /// # Safety
    /// The local bytes of each are the device's until it has completed, or for the call if inline.
    unsafe fn post(&mut self, handle: u32, chain: List<'_, Work>) -> Status;

    /// Adds buffers to the receive queue.
    ///
    /// # Safety
    /// Each is the device's until it has completed.
    unsafe fn post_receives(&mut self, buffers: List<'_, Work>) -> Status;

    /// Takes completions, and returns how many, or less than zero if the queue is broken.
    fn poll(&mut self, found: &mut Completions) -> i32;

    /// Asks for an event at the next completion, or the next that is urgent or has failed.
    fn arm(&mut self, only_urgent: bool) -> Status;

    /// Asks for an event when the receive queue has fewer buffers than this.
    fn set_low_mark(&mut self, buffers: u32) -> Status;

    /// Sends a datagram, which may be lost. Its arrival makes one of the descriptors readable.
    fn send_datagram(&mut self, to: &Address, datagram: &Datagram) -> Status;

    /// Returns whether one had come.
    fn receive_datagram(&mut self, datagram: &mut Datagram) -> bool;

    /// Returns any of [`event`], without waiting.
    fn take_events(&mut self) -> u32;
}
