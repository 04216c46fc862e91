//! Requests that can be started again and again.

use super::{Partitioned, SendMode};
use crate::engine::{Managed, Starter};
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
        self.persistent_with(None, starter)
    }

    pub(super) fn persistent_with(
        &self,
        partitioned: Option<Partitioned>,
        starter: impl FnMut() -> Result<Request> + Send + 'static,
    ) -> Result<Request> {
        self.manage(Managed::Persistent {
            starter: Some(Box::new(starter)),
            round: None,
            partitioned,
        })
    }
}

impl Request {
    /// Starts a round of an inactive persistent request.
    pub fn start(self) -> Result<()> {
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
        self.runtime().persistent(move || {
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
        runtime.persistent(move || {
            incoming
                .clone()
                .map_or(Ok(Request::FROM_NULL), |incoming| runtime.start_receive(incoming))
        })
    }
}
