//! Whom a message is for or from, and under which tag.

use crate::engine::{ANY, Data, Envelope};
use crate::runtime::{Incoming, Outgoing};
use crate::transport::Process;
use crate::{Comm, Error, ErrorClass, Result};

/// Where a message goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    /// To this rank.
    Rank(u32),
    /// Nowhere: the send ends at once.
    Null,
}

/// Where a message comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// From this rank.
    Rank(u32),
    /// From any rank.
    Any,
    /// From nowhere: the receive ends at once, with nothing.
    Null,
}

/// What tells one sort of message from another. It is at most [`Tag::MAX`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tag(pub u32);

/// Which tags a receive takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TagFilter {
    /// This one.
    Only(Tag),
    /// All.
    Any,
}

impl Tag {
    /// `MPI_TAG_UB`.
    pub const MAX: u32 = i32::MAX as u32;

    #[inline(always)]
    fn checked(self) -> Result<u32> {
        #[cold]
        fn too_large(tag: u32) -> Error {
            Error::new(
                ErrorClass::Tag,
                format_args!("the tag {tag} is above the largest, {}", Tag::MAX),
            )
        }
        if self.0 <= Self::MAX { Ok(self.0) } else { Err(too_large(self.0)) }
    }
}

impl From<u32> for Destination {
    #[inline]
    fn from(rank: u32) -> Self {
        Self::Rank(rank)
    }
}

impl From<u32> for Source {
    #[inline]
    fn from(rank: u32) -> Self {
        Self::Rank(rank)
    }
}

impl From<Tag> for TagFilter {
    #[inline]
    fn from(tag: Tag) -> Self {
        Self::Only(tag)
    }
}

impl Comm {
    #[inline(always)]
    fn peer(&self, rank: u32, role: &str) -> Result<Process> {
        self.peers().process(rank).ok_or_else(|| self.no_such_peer(rank, role))
    }

    #[cold]
    fn no_such_peer(&self, rank: u32, role: &str) -> Error {
        let group = if self.remote_group().is_some() { "remote group" } else { "communicator" };
        let last = self.peers().size() - 1;
        Error::new(
            ErrorClass::Rank,
            format_args!("the {role} is {rank}, but the {group} has ranks 0 to {last}"),
        )
    }

    /// `None` for the null destination.
    #[inline(always)]
    pub(super) fn outgoing(
        &self,
        data: Data,
        dest: Destination,
        tag: Tag,
    ) -> Result<Option<Outgoing>> {
        let source = match data.datatype() {
            None => self.rank(),
            Some(datatype) => super::types::source(self.rank(), datatype, data.len()),
        };
        let envelope = Envelope { context: self.context(), source, tag: tag.checked()? };
        let Destination::Rank(rank) = dest else { return Ok(None) };
        Ok(Some((self.peer(rank, "destination")?, envelope, data)))
    }

    /// `None` for the null source.
    #[inline(always)]
    pub(super) fn incoming(
        &self,
        data: Data,
        source: Source,
        tag: TagFilter,
    ) -> Result<Option<Incoming>> {
        let tag = match tag {
            TagFilter::Only(tag) => tag.checked()?,
            TagFilter::Any => ANY,
        };
        let (peer, source) = match source {
            Source::Rank(rank) => (Some(self.peer(rank, "source")?), rank),
            Source::Any => (None, ANY),
            Source::Null => return Ok(None),
        };
        Ok(Some((peer, Envelope { context: self.context(), source, tag }, data)))
    }
}
