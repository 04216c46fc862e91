//! Looking at a message before receiving it.

use crate::engine::{Data, MessageId};
use crate::explain::Subject;
use crate::runtime::Runtime;
use crate::{Comm, RecvBuffer, Request, Result, Source, Status, TagFilter};

/// A message that a matched probe has set aside for one receive.
#[derive(Debug, PartialEq, Eq)]
pub struct Message(Option<MessageId>);

impl Comm {
    #[inline(always)]
    fn search(
        &self,
        source: Source,
        tag: TagFilter,
        claims: bool,
        blocks: bool,
    ) -> Result<Option<(Message, Status)>> {
        let Some((peer, pattern, _)) = self.incoming(Data::EMPTY, source, tag)? else {
            return Ok(Some((Message::FROM_NULL, Status::FROM_NULL)));
        };
        let runtime = self.runtime();
        let found = runtime.look_for(
            blocks.then_some(Subject::Message(pattern)),
            #[inline(always)]
            || runtime.engine().probe_unless_lost(peer, pattern, claims),
        );
        Ok(found.transpose()?.map(|(message, envelope, len)| {
            (Message(Some(message)), Status::of_message(envelope, len))
        }))
    }

    /// Waits for a message that a receive would take, and leaves it there.
    #[inline]
    pub fn probe(&self, source: Source, tag: TagFilter) -> Result<Status> {
        Ok(self.search(source, tag, false, true)?.expect("it blocks").1)
    }

    /// Like [`probe`](Self::probe), if there is such a message now.
    #[inline]
    pub fn try_probe(&self, source: Source, tag: TagFilter) -> Result<Option<Status>> {
        Ok(self.search(source, tag, false, false)?.map(|(_, status)| status))
    }

    /// Waits for a message that a receive would take, and hides it from all others.
    #[inline]
    pub fn matched_probe(&self, source: Source, tag: TagFilter) -> Result<(Message, Status)> {
        Ok(self.search(source, tag, true, true)?.expect("it blocks"))
    }

    /// Like [`matched_probe`](Self::matched_probe), if there is such a message now.
    #[inline]
    pub fn try_matched_probe(
        &self,
        source: Source,
        tag: TagFilter,
    ) -> Result<Option<(Message, Status)>> {
        self.search(source, tag, true, false)
    }
}

impl Message {
    /// What a probe of the null source finds: `MPI_MESSAGE_NO_PROC`.
    pub const FROM_NULL: Self = Self(None);

    /// Its number, or `None` for [`FROM_NULL`](Self::FROM_NULL).
    pub fn into_raw(self) -> Option<u32> {
        self.0
    }

    /// A number that names no message gives an error when it is received.
    pub fn from_raw(raw: u32) -> Self {
        Self(Some(raw))
    }

    /// Receives it.
    pub fn receive<'a>(self, buffer: impl Into<RecvBuffer<'a>>) -> Result<Status> {
        // SAFETY: the buffer is borrowed until the request has ended.
        unsafe { self.start_receive(buffer.into()) }?.wait()?.into_result()
    }

    /// Starts to receive it.
    ///
    /// # Safety
    /// As for [`Comm::start_receive`].
    pub unsafe fn start_receive(self, buffer: RecvBuffer<'_>) -> Result<Request> {
        let Some(message) = self.0 else { return Ok(Request::FROM_NULL) };
        Runtime::get().engine().receive_claimed(message, buffer.data).map(Request::new)
    }
}
