//! Sending and receiving in one call.

use crate::engine::Data;
use crate::runtime::{Incoming, Outgoing, Runtime};
use crate::{
    Comm, Destination, RecvBuffer, Request, Result, SendBuffer, SendMode, Source, Status, Tag,
    TagFilter,
};

impl Comm {
    /// Sends one message while receiving another.
    #[inline(always)]
    pub fn send_receive(
        &self,
        outgoing: SendBuffer<'_>,
        (dest, send_tag): (Destination, Tag),
        incoming: RecvBuffer<'_>,
        (source, receive_tag): (Source, TagFilter),
    ) -> Result<Status> {
        let outgoing = self.outgoing(outgoing.data, dest, send_tag)?;
        self.exchange_any(outgoing, self.incoming(incoming.data, source, receive_tag)?)
    }

    #[inline(always)]
    fn exchange_any(
        &self,
        outgoing: Option<Outgoing>,
        incoming: Option<Incoming>,
    ) -> Result<Status> {
        match (outgoing, incoming) {
            (Some(outgoing), Some(incoming)) => self.runtime().exchange(outgoing, incoming),
            (outgoing, incoming) => self.exchange_at_edge(outgoing, incoming),
        }
    }

    /// An exchange in which a side is null.
    #[inline(never)]
    fn exchange_at_edge(
        &self,
        outgoing: Option<Outgoing>,
        incoming: Option<Incoming>,
    ) -> Result<Status> {
        outgoing.map_or(Ok(()), |outgoing| self.runtime().send(outgoing, false))?;
        incoming.map_or(Ok(Status::FROM_NULL), |incoming| self.runtime().receive(incoming))
    }

    /// Sends what the buffer holds, and receives into it.
    pub fn send_receive_replace(
        &self,
        mut buffer: RecvBuffer<'_>,
        to: (Destination, Tag),
        (source, tag): (Source, TagFilter),
    ) -> Result<Status> {
        let (incoming, runtime) =
            (self.incoming(buffer.data.clone(), source, tag)?, self.runtime());
        if buffer.data.datatype().is_some() {
            let (outgoing, _copy) = self.outgoing_copy(&mut buffer, to)?;
            return self.exchange_any(outgoing, incoming);
        }
        let outgoing = self.outgoing(buffer.data.clone(), to.0, to.1)?;
        let send = self.dispatch(outgoing, SendMode::Standard)?;
        match incoming {
            Some(incoming) if !send.has_ended() => receive_aside(runtime, incoming, send),
            // All but long messages mostly leave at once, and then nothing needs copying.
            _ => runtime.finish(send).and(self.exchange_any(None, incoming)),
        }
    }

    /// A send of what `buffer` holds now, and the copy that must outlive it.
    fn outgoing_copy(
        &self,
        buffer: &mut RecvBuffer<'_>,
        (dest, tag): (Destination, Tag),
    ) -> Result<(Option<Outgoing>, Vec<u8>)> {
        let (outgoing, copy) =
            (self.outgoing(buffer.data.clone(), dest, tag)?, buffer.data.packed()?);
        // SAFETY: the bytes of a vector stay in place when it moves, and the caller keeps it.
        let data = unsafe { Data::contiguous(copy.as_ptr(), copy.len()) };
        Ok((outgoing.map(|(peer, envelope, _)| (peer, envelope, data)), copy))
    }

    /// Starts a [`send_receive`](Self::send_receive).
    ///
    /// # Safety
    /// As for [`start_send`](Self::start_send) and [`start_receive`](Self::start_receive).
    pub unsafe fn start_send_receive(
        &self,
        outgoing: SendBuffer<'_>,
        to: (Destination, Tag),
        incoming: RecvBuffer<'_>,
        from: (Source, TagFilter),
    ) -> Result<Request> {
        self.start_exchange(self.outgoing(outgoing.data, to.0, to.1)?, incoming, from, Vec::new())
    }

    /// Starts a [`send_receive_replace`](Self::send_receive_replace).
    ///
    /// # Safety
    /// As for [`start_receive`](Self::start_receive).
    pub unsafe fn start_send_receive_replace(
        &self,
        mut buffer: RecvBuffer<'_>,
        to: (Destination, Tag),
        from: (Source, TagFilter),
    ) -> Result<Request> {
        let (outgoing, copy) = self.outgoing_copy(&mut buffer, to)?;
        self.start_exchange(outgoing, buffer, from, copy)
    }

    /// `copy` lives until the send has ended.
    fn start_exchange(
        &self,
        outgoing: Option<Outgoing>,
        incoming: RecvBuffer<'_>,
        (source, receive_tag): (Source, TagFilter),
        copy: Vec<u8>,
    ) -> Result<Request> {
        let runtime = self.runtime();
        let incoming = self.incoming(incoming.data, source, receive_tag)?;
        let send = runtime.awaited(self.dispatch(outgoing, SendMode::Standard)?);
        runtime.spawn(async move {
            let received = match incoming {
                Some(incoming) => runtime.receive_async(incoming).await,
                None => Ok(Status::FROM_NULL),
            };
            let sent = send.await;
            drop(copy);
            sent.and(received)
        })
    }
}

/// Receives into a room that `send` is still reading, by way of a copy.
fn receive_aside(
    runtime: &'static Runtime,
    (peer, pattern, mut room): Incoming,
    send: Request,
) -> Result<Status> {
    let (send, mut aside) = (runtime.awaited(send), room.zeroed_like()?);
    // SAFETY: it outlives the receive.
    let data = unsafe { Data::contiguous(aside.as_mut_ptr(), aside.len()) };
    let received = runtime.receive((peer, pattern, data));
    let sent = runtime.block_on(send);
    let status = received.as_ref().map_or_else(|error| error.status(), |status| Some(*status));
    room.write(0, &aside[..status.map_or(0, |status| status.bytes.min(aside.len()))]);
    sent.and(received)
}
