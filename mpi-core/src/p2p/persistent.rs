//! Requests that can be started again and again.

use super::SendMode;
use crate::engine::{Managed, Nature, RequestId, Starter};
use crate::runtime::Runtime;
use crate::{
    Comm, Destination, Error, ErrorClass, RecvBuffer, Request, Result, SendBuffer, Source, Tag,
    TagFilter,
};

impl Runtime {
    /// An inactive request, each of whose rounds is the request that `starter` returns.
    pub(crate) fn persistent(
        &self,
        starter: impl FnMut() -> Result<Request> + Send + 'static,
    ) -> Result<Request> {
        self.persistent_with(Nature::Other, starter)
    }

    pub(super) fn persistent_with(
        &self,
        nature: Nature,
        starter: impl FnMut() -> Result<Request> + Send + 'static,
    ) -> Result<Request> {
        self.manage(Managed::Persistent { starter: Some(Box::new(starter)), round: None, nature })
    }
}

impl Request {
    /// Starts a round of an inactive persistent request.
    #[inline(always)]
    pub fn start(self) -> Result<()> {
        self.start_plain().map_or_else(|| self.start_otherwise(), Ok)
    }

    /// Does what the starter of a plain receive or a short plain send would, under one lock.
    #[inline]
    fn start_plain(self) -> Option<()> {
        let mut engine = Runtime::get().engine_by_privilege()?;
        let managed = engine.requests().live(self.id())?.role.as_managed()?;
        let Managed::Persistent { starter: Some(_), round: None, nature } = managed else {
            return None;
        };
        let started = match *nature {
            Nature::PlainSend(peer, envelope, ref data) => {
                let data = data.plain()?;
                engine
                    .try_send_nearby(peer, envelope, data.as_bytes()?)
                    .then_some(Self::SENT.id())?
            }
            Nature::PlainReceive(peer, pattern, ref data) => {
                let data = data.plain()?;
                engine.start_receive(peer, pattern, data).ok()?
            }
            _ => return None,
        };
        if let Managed::Persistent { round, .. } = engine.requests()[self.id()].managed() {
            *round = Some(started);
        }
        Some(())
    }

    /// The round under way, if this is an active persistent request.
    #[inline(always)]
    pub(super) fn round(self) -> Option<RequestId> {
        match *Runtime::get().engine().requests().live(self.id())?.role.as_managed()? {
            Managed::Persistent { round, .. } => round,
            _ => None,
        }
    }

    #[inline(never)]
    fn start_otherwise(self) -> Result<()> {
        let mut starter = self.take_starter()?;
        let started = starter();
        let mut engine = Runtime::get().engine();
        if let Managed::Persistent { starter: place, round, .. } =
            engine.requests()[self.id()].managed()
        {
            (*place, *round) = (Some(starter), started.as_ref().ok().map(|round| round.id()));
        }
        started.map(drop)
    }

    fn take_starter(self) -> Result<Starter> {
        let mut engine = Runtime::get().engine();
        let cause = match engine.requests().live(self.id()).and_then(|slot| slot.role.as_managed())
        {
            Some(Managed::Persistent { starter, round, .. }) => {
                match starter.take_if(|_| round.is_none()) {
                    Some(starter) => return Ok(starter),
                    None => "the persistent request is active already",
                }
            }
            _ => "the request is not a persistent one",
        };
        Err(Error::new(ErrorClass::Request, cause))
    }

    pub(super) fn end_round(self) {
        if let Managed::Persistent { round, .. } =
            Runtime::get().engine().requests()[self.id()].managed()
        {
            *round = None;
        }
    }
}

impl Comm {
    /// A persistent send.
    ///
    /// # Safety
    /// As for [`start_send`](Self::start_send), in every round.
    pub unsafe fn send_init(
        &self,
        buffer: SendBuffer<'_>,
        dest: Destination,
        tag: Tag,
        mode: SendMode,
    ) -> Result<Request> {
        let (outgoing, comm) = (self.outgoing(buffer.data, dest, tag)?, self.share());
        let plain =
            outgoing.as_ref().filter(|_| matches!(mode, SendMode::Standard | SendMode::Ready));
        let nature = plain.and_then(|(peer, envelope, data)| {
            Some(Nature::PlainSend(*peer, *envelope, data.plain()?))
        });
        self.runtime().persistent_with(nature.unwrap_or(Nature::Other), move || {
            comm.dispatch(outgoing.clone(), mode).map_err(|error| error.on_context(comm.context()))
        })
    }

    /// A persistent receive.
    ///
    /// # Safety
    /// As for [`start_receive`](Self::start_receive), in every round.
    pub unsafe fn receive_init(
        &self,
        buffer: RecvBuffer<'_>,
        source: Source,
        tag: TagFilter,
    ) -> Result<Request> {
        let (incoming, runtime) = (self.incoming(buffer.data, source, tag)?, self.runtime());
        let nature = incoming.as_ref().and_then(|(peer, pattern, data)| {
            Some(Nature::PlainReceive(*peer, *pattern, data.plain()?))
        });
        runtime.persistent_with(nature.unwrap_or(Nature::Other), move || {
            incoming
                .clone()
                .map_or(Ok(Request::FROM_NULL), |incoming| runtime.start_receive(incoming))
        })
    }
}
