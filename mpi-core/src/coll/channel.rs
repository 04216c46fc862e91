//! The engine as `mpi-coll`'s transport.

use std::pin::Pin;
use std::task::{Context, Poll};

use mpi_coll::Fold;

use super::Signature;
use super::mishaps::Mishaps;
use crate::engine::{Data, Envelope};
use crate::runtime::{Awaited, Incoming, Outgoing};
use crate::transport::Process;
use crate::{Comm, Group, Request, Result, Status};

/// The communicator's lanes for messages within its group, and to its remote group.
pub const LOCAL_LANE: u64 = 1;
const REMOTE_LANE: u64 = 2;
/// The engine cuts messages at multiples of this.
const PIECE_UNIT: usize = 64;
/// Up to this length a message is cheaper to copy than to reduce inside the engine.
pub const SMALL_FOLD: usize = 64;

/// One operation's messages to and from one group.
pub struct Channel<'a> {
    comm: &'a Comm,
    peers: &'a Group,
    /// That of rank 0's data.
    pub(super) envelope: Envelope,
    pub(super) signature: Signature,
    pub(super) mishaps: &'a Mishaps,
    pub(super) is_blocking: bool,
    /// Whether reductions may run inside the engine, where the program's own functions must not.
    pub folds_in_engine: bool,
}

/// What a receive expects.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub start: usize,
    pub len: usize,
    is_notice: bool,
}

impl Room {
    /// That of a buffer which has no gaps, so that its place does not matter.
    pub fn for_data(len: usize) -> Self {
        Self { start: 0, len, is_notice: false }
    }

    #[inline(always)]
    fn of(data: &Data, is_notice: bool) -> Self {
        Self { start: data.start().map_or(0, <*mut u8>::addr), len: data.len(), is_notice }
    }
}

impl Comm {
    /// That of rank 0's data in an operation.
    #[inline(always)]
    pub(super) fn collective_envelope(&self, tag: u32, signature: Signature) -> Envelope {
        Envelope::of_collective(self.context() + LOCAL_LANE, tag, signature.0)
    }
}

impl<'a> Channel<'a> {
    #[inline(always)]
    pub fn local(comm: &'a Comm, tag: u32, signature: Signature, mishaps: &'a Mishaps) -> Self {
        Self {
            comm,
            peers: comm.group(),
            envelope: comm.collective_envelope(tag, signature),
            signature,
            mishaps,
            is_blocking: true,
            folds_in_engine: false,
        }
    }

    /// The same operation's channel to the remote group.
    pub fn remote(&self) -> Self {
        let envelope = Envelope { context: self.comm.context() + REMOTE_LANE, ..self.envelope };
        Self { peers: self.comm.peers(), envelope, ..*self }
    }

    pub(super) fn is_remote(&self) -> bool {
        self.envelope.context == self.comm.context() + REMOTE_LANE
    }

    #[inline(always)]
    pub fn comm(&self) -> &'a Comm {
        self.comm
    }

    #[inline(always)]
    fn process(&self, peer: usize) -> Process {
        self.peers.process(peer as u32).expect("the algorithms name only members")
    }

    #[inline(always)]
    fn outgoing(&self, to: usize, data: Data, is_notice: bool) -> Outgoing {
        (self.process(to), self.envelope.sent_by(self.comm.rank(), is_notice), data)
    }

    #[inline(always)]
    fn incoming(&self, from: usize, data: Data, is_notice: bool) -> Incoming {
        (Some(self.process(from)), self.envelope.sent_by(from as u32, is_notice), data)
    }

    #[inline(never)]
    fn start_send(&self, to: usize, data: Data, is_notice: bool) -> Transfer<'_> {
        match self.comm.runtime().start_send(self.outgoing(to, data, is_notice), false) {
            Ok(Request::SENT) => Transfer::Ended(Ok(())),
            started => self.under_way(started, to, None),
        }
    }

    #[inline(never)]
    fn start_receive(&self, from: usize, data: Data, is_notice: bool) -> Transfer<'_> {
        let (runtime, room) = (self.comm.runtime(), Some(Room::of(&data, is_notice)));
        // The algorithms start their sends first, so a moment's watch holds nobody up.
        let watches = self.is_blocking && data.len() <= mpi_shm::Endpoint::LONGEST_MESSAGE;
        let mut incoming = self.incoming(from, data, is_notice);
        if let Some(outcome) = runtime.receive_at_once(&mut incoming, watches) {
            return Transfer::Ended(self.judge(outcome, from, room));
        }
        incoming.1 = incoming.1.unsigned();
        self.under_way(runtime.start_receive(incoming), from, room)
    }

    #[inline(always)]
    fn under_way(&self, started: Result<Request>, peer: usize, room: Option<Room>) -> Transfer<'_> {
        match started {
            Ok(request) => Transfer::UnderWay {
                request: self.comm.runtime().awaited(request),
                channel: self,
                peer,
                room,
            },
            Err(error) => Transfer::Ended(Err(self.failed(peer, error))),
        }
    }

    /// A receive, which has `room`, must fill it exactly, with a message of the same signature.
    #[inline(always)]
    pub(super) fn judge(
        &self,
        outcome: Result<Status>,
        peer: usize,
        room: Option<Room>,
    ) -> mpi_coll::Result {
        let (status, length) = match outcome {
            Ok(status) => (status, status.bytes),
            Err(error) => {
                error.status().zip(error.message_len()).ok_or_else(|| self.failed(peer, error))?
            }
        };
        let Some(room) = room else { return Ok(()) };
        let due = Status::of_message(self.envelope.sent_by(peer as u32, room.is_notice), room.len);
        if (status.source, status.tag, length) == (due.source, due.tag, due.bytes) {
            return Ok(());
        }
        self.misfit(peer, room, status, length)
    }
}

impl mpi_coll::Group for Channel<'_> {
    const MARKS_NOTICES: bool = true;

    #[inline(always)]
    fn rank(&self) -> usize {
        self.comm.rank() as usize
    }

    #[inline(always)]
    fn size(&self) -> usize {
        self.peers.size() as usize
    }

    #[inline(always)]
    fn copy(to: &mut [u8], from: &[u8]) {
        mpi_shm::copy::cached(to, from);
    }

    #[inline(always)]
    fn send(&self, to: usize, bytes: &[u8]) -> impl Future<Output = mpi_coll::Result> {
        // SAFETY: the bytes stay borrowed until the transfer has ended, even if it is dropped.
        self.start_send(to, unsafe { Data::contiguous(bytes.as_ptr(), bytes.len()) }, false)
    }

    #[inline(always)]
    fn receive(&self, from: usize, buffer: &mut [u8]) -> impl Future<Output = mpi_coll::Result> {
        // SAFETY: as for a send.
        let data = unsafe { Data::contiguous(buffer.as_mut_ptr(), buffer.len()) };
        self.start_receive(from, data, false)
    }

    fn send_notice(&self, to: usize, notice: &[u8]) -> impl Future<Output = mpi_coll::Result> {
        // SAFETY: as for data.
        self.start_send(to, unsafe { Data::contiguous(notice.as_ptr(), notice.len()) }, true)
    }

    fn receive_notice(
        &self,
        from: usize,
        room: &mut [u8],
    ) -> impl Future<Output = mpi_coll::Result> {
        // SAFETY: as for data.
        self.start_receive(from, unsafe { Data::contiguous(room.as_mut_ptr(), room.len()) }, true)
    }

    fn on_disagreement(&self, error: mpi_coll::Error) {
        if !matches!(error, mpi_coll::Error::Elsewhere | mpi_coll::Error::Transport { .. }) {
            self.raise_at_once(&self.comm.collective_error(error, self.signature));
        }
    }

    fn accepts_short(&self, unfilled: &[u8]) -> bool {
        let addresses = unfilled.as_ptr_range();
        self.leave_unfilled(addresses.start.addr()..addresses.end.addr());
        true
    }

    async fn receive_fold(&self, from: usize, mut fold: Fold<'_>) -> mpi_coll::Result {
        let bytes = fold.bytes();
        if bytes <= SMALL_FOLD
            || !self.folds_in_engine
            || !PIECE_UNIT.is_multiple_of(fold.element_size())
        {
            return fold.through_scratch(self, from).await;
        }
        let mut consumer = |offset: usize, piece: &[u8]| fold.apply(offset, piece);
        // SAFETY: the consumer outlives the transfer, and a predefined operation calls nothing.
        self.start_receive(from, unsafe { Data::consumed(&mut consumer, bytes) }, false).await
    }
}

/// A send or receive, which began when it was made. Small ones have mostly ended by then.
enum Transfer<'a> {
    Ended(mpi_coll::Result),
    UnderWay { request: Awaited, channel: &'a Channel<'a>, peer: usize, room: Option<Room> },
}

impl Transfer<'_> {
    #[inline(never)]
    fn advance(&mut self, context: &mut Context<'_>) {
        let Self::UnderWay { request, channel, peer, room } = self else { return };
        if let Poll::Ready(outcome) = Pin::new(request).poll(context) {
            *self = Self::Ended(channel.judge(outcome, *peer, *room));
        } else if channel.mishaps.is_abandoned.get() {
            *self = Self::Ended(Err(mpi_coll::Error::Elsewhere));
        }
    }
}

impl Future for Transfer<'_> {
    type Output = mpi_coll::Result;

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        if matches!(*self, Self::UnderWay { .. }) {
            self.advance(context);
        }
        let Self::Ended(outcome) = *self else { return Poll::Pending };
        if outcome.is_err() {
            // The operation's other transfers may have been abandoned.
            context.waker().wake_by_ref();
        }
        Poll::Ready(outcome)
    }
}
