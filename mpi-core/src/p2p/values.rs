//! Blocking calls in Rust's terms: values and vectors as results, and optional neighbours.

use crate::buffer::blank;
use crate::{
    Attachment, Comm, Datatype, Destination, Element, Error, ErrorClass, RecvBuffer, Result,
    SendBuffer, SendBuffers, SendMode, Source, Status, Tag, TagFilter,
};

/// `None` is the null destination, as at the edge of a grid.
impl From<Option<u32>> for Destination {
    #[inline]
    fn from(rank: Option<u32>) -> Self {
        rank.map_or(Self::Null, Self::Rank)
    }
}

/// `None` is the null source, as at the edge of a grid.
impl From<Option<u32>> for Source {
    #[inline]
    fn from(rank: Option<u32>) -> Self {
        rank.map_or(Self::Null, Self::Rank)
    }
}

impl Status {
    /// The sender's rank, if there was a message.
    #[inline]
    pub fn rank(&self) -> Option<u32> {
        if let Source::Rank(rank) = self.source { Some(rank) } else { None }
    }

    /// How many `T` the bytes make, unless they end within one.
    #[inline]
    pub fn count<T: Element>(&self) -> Option<usize> {
        let size = Datatype::of::<T>().size();
        self.bytes.is_multiple_of(size).then(|| self.bytes / size.max(1))
    }

    #[cold]
    fn misfit<T: Element>(self) -> Error {
        let (name, size) = (std::any::type_name::<T>(), Datatype::of::<T>().size());
        let cause = format_args!("the message has {} bytes, but {name} takes {size}", self.bytes);
        Error::new(ErrorClass::Type, cause).with_status(self)
    }
}

impl Comm {
    /// Sends a message, and returns when `mode` allows.
    #[inline(always)]
    pub fn send_as<'a>(
        &self,
        mode: SendMode,
        buffer: impl Into<SendBuffer<'a>>,
        dest: impl Into<Destination>,
        tag: Tag,
    ) -> Result<()> {
        self.send_in_mode(buffer.into(), dest.into(), tag, mode)
    }

    /// A [`send_receive`](Self::send_receive) with one tag for both messages.
    #[inline(always)]
    pub fn exchange<'a>(
        &self,
        outgoing: impl Into<SendBuffer<'a>>,
        dest: impl Into<Destination>,
        incoming: impl Into<RecvBuffer<'a>>,
        source: impl Into<Source>,
        tag: Tag,
    ) -> Result<Status> {
        let (to, from) = ((dest.into(), tag), (source.into(), tag.into()));
        self.send_receive(outgoing.into(), to, incoming.into(), from)
    }

    /// Receives a message of exactly one element.
    #[inline]
    pub fn receive_value<T: Element>(
        &self,
        source: impl Into<Source>,
        tag: impl Into<TagFilter>,
    ) -> Result<(T, Status)> {
        let mut value = blank::<T>();
        let status = self.receive(&mut value, source, tag)?;
        let is_whole = status.bytes == Datatype::of::<T>().size();
        if is_whole { Ok((value, status)) } else { Err(status.misfit::<T>()) }
    }

    /// Receives a message of any number of elements.
    pub fn receive_vec<T: Element>(
        &self,
        source: impl Into<Source>,
        tag: impl Into<TagFilter>,
    ) -> Result<(Vec<T>, Status)> {
        let (message, found) = self.matched_probe(source.into(), tag.into())?;
        let mut items = vec![blank(); found.bytes.div_ceil(Datatype::of::<T>().size().max(1))];
        let status = message.receive(&mut items)?;
        status.count::<T>().map(|_| (items, status)).ok_or_else(|| status.misfit::<T>())
    }
}

impl SendBuffers {
    /// Lets [buffered](SendMode::Buffered) sends take as much memory as they need.
    pub fn attach_automatic(&self) -> Result<()> {
        // SAFETY: no memory of the program's is attached.
        unsafe { self.attach(Attachment::Automatic) }
    }

    /// Waits until the messages that are in the buffer now have left it.
    pub fn flush(&self) -> Result<()> {
        // SAFETY: the request goes no further.
        unsafe { self.start_flush() }?.wait()?.into_result().map(drop)
    }
}
