//! The transport that the algorithms run over.

use std::pin::pin;

use crate::{Error, Fold, Result, join::both, scratch::Scratch};

/// One rank's view of the ranks that take part in one collective operation.
///
/// A transfer may start when its future is made or when it is first polled. Messages from one rank
/// to another must match receives in that order, and must not mix with those of other operations.
/// A send need not complete until
/// its receive has started. No algorithm drops a future before it is ready.
pub trait Group: Sized {
    /// Whether a receiver can tell [notices](Self::send_notice) from data. If not, they are known by
    /// their lengths, and ranks that disagree on a size can hang when data has such a length too.
    const MARKS_NOTICES: bool = false;

    /// This rank, below [`size`](Self::size).
    fn rank(&self) -> usize;

    /// The number of ranks.
    fn size(&self) -> usize;

    /// Sends `data`, which may be empty.
    fn send(&self, to: usize, data: &[u8]) -> impl Future<Output = Result>;

    /// Receives one message. One of another length than `buffer` is consumed, and gives
    /// [`Error::Size`].
    fn receive(&self, from: usize, buffer: &mut [u8]) -> impl Future<Output = Result>;

    /// Sends a short message about the operation, in its place among those with data. A receive
    /// that expects data consumes it, and gives [`Error::Notice`].
    fn send_notice(&self, to: usize, notice: &[u8]) -> impl Future<Output = Result> {
        self.send(to, notice)
    }

    /// Receives a notice. One of another length gives [`Error::Notice`], and data [`Error::Size`].
    fn receive_notice(&self, from: usize, buffer: &mut [u8]) -> impl Future<Output = Result> {
        self.receive(from, buffer)
    }

    /// Is told of a disagreement as soon as this rank sees it, before others fail because of it.
    fn on_disagreement(&self, _error: Error) {}

    /// Whether a block may be shorter than its room, of which it leaves the end `unfilled`. This is
    /// asked of a rank's own block, and of those that are routed.
    fn accepts_short(&self, _unfilled: &[u8]) -> bool {
        false
    }

    /// Receives one message and combines it as `fold` says.
    ///
    /// A transport that sees messages arrive in pieces can save the copy through scratch memory by
    /// passing each piece to [`Fold::apply`].
    fn receive_fold(&self, from: usize, fold: Fold<'_>) -> impl Future<Output = Result> {
        fold.through_scratch(self, from)
    }

    /// Sends and receives at the same time.
    fn exchange(
        &self,
        to: usize,
        data: &[u8],
        from: usize,
        buffer: &mut [u8],
    ) -> impl Future<Output = Result> {
        async move { both(pin!(self.send(to, data)), pin!(self.receive(from, buffer))).await }
    }

    /// Copies between buffers of one length, in whatever way suits the machine.
    #[inline]
    fn copy(to: &mut [u8], from: &[u8]) {
        to.copy_from_slice(from);
    }

    /// Is told of each change in the bytes of scratch memory that the algorithms hold.
    fn track_scratch(&self, _change: isize) {}

    /// The rank `distance` places after this one, round the ring. `distance` is at most the size.
    fn ahead(&self, distance: usize) -> usize {
        let sum = self.rank() + distance;
        if sum >= self.size() { sum - self.size() } else { sum }
    }

    /// The rank `distance` places before this one, round the ring. `distance` is at most the size.
    fn behind(&self, distance: usize) -> usize {
        self.ahead(self.size() - distance)
    }
}

/// Sends `data` while receiving and combining another message.
pub(crate) async fn exchange_fold(
    group: &impl Group,
    to: usize,
    data: &[u8],
    from: usize,
    fold: Fold<'_>,
) -> Result {
    both(pin!(group.send(to, data)), pin!(group.receive_fold(from, fold))).await
}

impl Fold<'_> {
    /// Receives the whole message into scratch memory, and then combines it.
    pub async fn through_scratch(mut self, group: &impl Group, from: usize) -> Result {
        let mut incoming = Scratch::new(group, self.bytes());
        group.receive(from, &mut incoming).await?;
        self.apply(0, &incoming);
        Ok(())
    }
}
