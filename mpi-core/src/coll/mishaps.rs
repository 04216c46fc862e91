//! What has gone wrong, or oddly, in one operation, and the errors that say so.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use super::Signature;
use super::channel::{Channel, Room};
use crate::engine::Envelope;
use crate::explain::{current_call, raise_if_fatal};
use crate::{Comm, Error, ErrorClass, Source, Status, Tag, TagFilter};

#[derive(Default)]
pub struct Mishaps {
    /// The first error that `mpi-coll` has no words for.
    failure: Cell<Option<Error>>,
    /// A peer is in an operation with other messages, so that further receives might never end.
    pub is_abandoned: Cell<bool>,
    /// The addresses that short blocks have left unwritten.
    unfilled: RefCell<Vec<Range<usize>>>,
}

impl Channel<'_> {
    #[cold]
    pub(super) fn failed(&self, peer: usize, error: Error) -> mpi_coll::Error {
        let failure = &self.mishaps.failure;
        failure.set(failure.take().or(Some(error)));
        mpi_coll::Error::Transport { peer: peer as u32 }
    }

    /// Judges a message of `length` that is not quite what `room` was meant for.
    #[cold]
    pub(super) fn misfit(
        &self,
        peer: usize,
        room: Room,
        status: Status,
        length: usize,
    ) -> mpi_coll::Result {
        let (Source::Rank(source), TagFilter::Only(Tag(tag))) = (status.source, status.tag) else {
            return Err(mpi_coll::Error::Elsewhere);
        };
        let message = Envelope { source, tag, ..self.envelope };
        let [own, theirs] =
            [self.envelope, message].map(|it| Signature(it.signature().unwrap_or(0)));
        let failure = (own != theirs).then(|| {
            let group = if self.is_remote() { " of the other group" } else { "" };
            let other = (format_args!("rank {peer}{group}"), theirs);
            let error = self.comm().signature_error(other, own, !message.is_persistent());
            self.raise_at_once(&error);
            self.mishaps.is_abandoned.set(!own.keeps_step_with(theirs));
            self.failed(peer, error)
        });
        if message.is_notice() {
            return Err(mpi_coll::Error::Notice { peer: peer as u32, length });
        } else if let Some(failure) = failure {
            return Err(failure);
        } else if length < room.len && own.allows_short_blocks() {
            self.leave_unfilled(room.start + length..room.start + room.len);
            return Ok(());
        }
        Err(mpi_coll::Error::Size { peer: peer as u32, expected: room.len, actual: length })
    }

    pub(super) fn leave_unfilled(&self, addresses: Range<usize>) {
        self.mishaps.unfilled.borrow_mut().push(addresses);
    }

    /// The addresses that short blocks have left unwritten, in order.
    #[inline]
    pub(super) fn unfilled(&self) -> Vec<Range<usize>> {
        let mut unfilled = self.mishaps.unfilled.take();
        unfilled.sort_unstable_by_key(|addresses| addresses.start);
        unfilled
    }

    /// A fatal error is raised before any other rank can fail because of it, and say less.
    pub(super) fn raise_at_once(&self, error: &Error) {
        let own = Signature(self.envelope.signature().unwrap_or(0));
        let call = || self.is_blocking.then(current_call).flatten().unwrap_or(own.name().into());
        raise_if_fatal(error, call);
    }

    /// The library's error for one of `mpi-coll`'s.
    #[cold]
    pub fn explain(&self, error: mpi_coll::Error) -> Error {
        let explained = self.comm().collective_error(error, self.signature);
        self.mishaps.failure.take().map_or(explained, |own| own.on_context(self.comm().context()))
    }
}

impl Comm {
    /// The error of an operation in which this rank has the signature `own`.
    #[cold]
    pub(super) fn collective_error(&self, error: mpi_coll::Error, own: Signature) -> Error {
        use mpi_coll::Error::{Elsewhere, Notice, Signature as Foreign, Size};
        self.collectives().note_failure();
        let error = match error {
            Foreign { peer, theirs } => {
                let other = (format_args!("rank {peer}"), Signature(theirs));
                return self.signature_error(other, own, true);
            }
            Size { peer, expected, actual } if peer == self.rank() && !self.is_inter() => {
                let cause = format_args!(
                    "this rank sends itself {actual} bytes, but expects {expected} from itself"
                );
                Error::new(ErrorClass::Truncate, cause)
            }
            Notice { .. } => Error::new(ErrorClass::Truncate, Elsewhere),
            other => Error::new(ErrorClass::Truncate, other),
        };
        error.on_context(self.context())
    }
}
