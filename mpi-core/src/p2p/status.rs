//! What is known of a message.

use crate::engine::{Data, Envelope};
use crate::runtime::LANES;
use crate::{Error, ErrorClass, Source, Tag, TagFilter};

/// What a receive or a probe found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    /// The sender.
    pub source: Source,
    /// The message's tag.
    pub tag: TagFilter,
    /// How much was received, or for a probe how much there is.
    pub bytes: usize,
    /// Whether the operation was cancelled, in which case the rest means nothing.
    pub cancelled: bool,
}

impl Status {
    /// That of an operation which received no message.
    pub const EMPTY: Self =
        Self { source: Source::Any, tag: TagFilter::Any, bytes: 0, cancelled: false };
    /// That of a receive from [`Source::Null`].
    pub const FROM_NULL: Self = Self { source: Source::Null, ..Self::EMPTY };

    #[inline(always)]
    pub(crate) fn of_message(envelope: Envelope, bytes: usize) -> Self {
        Self {
            source: Source::Rank(envelope.source),
            tag: Tag(envelope.tag).into(),
            bytes,
            cancelled: false,
        }
    }

    /// For a message of `len` bytes that went into `room`; with an error if it did not fit.
    #[inline(always)]
    pub(crate) fn of_receive(envelope: Envelope, len: usize, room: usize) -> (Self, Option<Error>) {
        let status = Self::of_message(envelope, len.min(room));
        if len <= room {
            (status, None)
        } else {
            (status, Some(truncation(envelope.rebuilt(), len, room)))
        }
    }

    /// The same for a message whose envelope has the `code` of its types.
    #[cold]
    pub(super) fn of_typed(
        envelope: Envelope,
        code: u32,
        len: usize,
        room: &Data,
    ) -> (Self, Option<Error>) {
        let envelope = envelope.unsigned();
        let (status, error) = Self::of_receive(envelope, len, room.len());
        (status, error.or_else(|| super::types::mismatch(envelope, code, len, room.datatype()?)))
    }
}

#[cold]
fn truncation(
    envelope @ Envelope { context, source, tag }: Envelope,
    len: usize,
    room: usize,
) -> Error {
    let message = format_args!(
        "the message from rank {source} (tag {tag}) has {len} bytes, but the buffer holds {room}"
    );
    Error::new(ErrorClass::Truncate, message)
        .with_message_len(len)
        .on_context(context - context % LANES)
        .with_status(Status::of_message(envelope, room))
}
