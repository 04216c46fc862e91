//! The receiving side.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use bytemuck::Zeroable;

use super::{Partitioned, Terms, envelope_of_terms, lock, partition_bytes};
use crate::engine::{Data, Envelope, Nature};
use crate::runtime::{Awaited, Runtime};
use crate::transport::Process;
use crate::{Comm, Error, ErrorClass, RecvBuffer, Request, Result, Source, Status, Tag};

pub struct Receiver {
    pub(super) partitions: usize,
    partition_bytes: usize,
    /// The sender, the message's envelope, and the room. `None` for the null source.
    origin: Option<(Process, Envelope, Data)>,
    /// `None` until they have come.
    terms: Option<Result<Terms>>,
    /// The receive of each lot until it has ended. It is empty before they are posted.
    lots: Vec<Option<Awaited>>,
    /// The lots before this one have ended.
    next: usize,
    failure: Option<Error>,
    /// `None` between rounds.
    round: Option<Waker>,
}

impl Comm {
    /// A persistent receive for [`partitioned_send_init`](Self::partitioned_send_init), of
    /// `partitions` equal parts, which need not be the sender's.
    ///
    /// # Safety
    /// The buffer's memory stays valid until the request is freed. During a round, only partitions
    /// that [have arrived](Request::has_arrived) are used.
    pub unsafe fn partitioned_receive_init(
        &self,
        buffer: RecvBuffer<'_>,
        partitions: usize,
        source: Source,
        tag: Tag,
    ) -> Result<Request> {
        let (runtime, partition_bytes) =
            (self.runtime(), partition_bytes(buffer.bytes(), partitions)?);
        let origin = match self.incoming(buffer.data, source, tag.into())? {
            Some((Some(peer), envelope, data)) => Some((peer, envelope, data)),
            Some(_) => {
                let cause = "a partitioned receive must name its source";
                return Err(Error::new(ErrorClass::Rank, cause));
            }
            None => None,
        };
        let peer = origin.as_ref().map(|origin| origin.0);
        let receiver = Arc::new(Mutex::new(Receiver {
            partitions,
            partition_bytes,
            origin,
            terms: None,
            lots: Vec::new(),
            next: 0,
            failure: None,
            round: None,
        }));
        if let Some(peer) = peer {
            let envelope = envelope_of_terms(self, peer, tag.0);
            // It outlives a request that is freed early, or the next one would get these terms.
            runtime.spawn(hear_terms(peer, envelope, receiver.clone()))?.free()?;
        }
        runtime.persistent_with(
            Nature::Partitioned(Partitioned::Receive(receiver.clone())),
            move || {
                let receiver = receiver.clone();
                runtime.spawn(poll_fn(move |context| lock(&receiver).poll_round(context)))
            },
        )
    }
}

async fn hear_terms(
    peer: Process,
    envelope: Envelope,
    receiver: Arc<Mutex<Receiver>>,
) -> Result<Status> {
    let (runtime, mut terms) = (Runtime::get(), Terms::zeroed());
    let room = RecvBuffer::from(bytemuck::bytes_of_mut(&mut terms)).data;
    let outcome = runtime.receive_async((Some(peer), envelope, room)).await;
    let mut receiver = lock(&receiver);
    receiver.terms = Some(outcome.map(|_| terms));
    receiver.round.as_ref().inspect(|round| round.wake_by_ref());
    Ok(Status::EMPTY)
}

impl Receiver {
    fn poll_round(&mut self, context: &mut Context<'_>) -> Poll<Result<Status>> {
        let Some((peer, envelope, data)) = &self.origin else {
            return Poll::Ready(Ok(Status::FROM_NULL));
        };
        let (envelope, room, runtime) = (*envelope, data.len(), Runtime::get());
        self.round = Some(context.waker().clone());
        let terms = match &self.terms {
            None => return Poll::Pending,
            Some(Ok(terms)) => *terms,
            Some(Err(error)) => {
                self.round = None;
                return Poll::Ready(Err(error.clone()));
            }
        };
        super::follow_revocation(envelope.context, &terms);
        for lot in self.lots.len()..terms.lots() {
            let bytes = terms.bytes_of(lot);
            let part = data.part(bytes.start.min(room)..bytes.end.min(room));
            let receive = runtime.start_receive((Some(*peer), terms.envelope_of(lot), part));
            let receive = receive.map_err(|error| self.failure = Some(error));
            self.lots.push(receive.ok().map(|request| runtime.awaited(request)));
        }
        while self.next < self.lots.len() {
            std::task::ready!(self.poll_lot(self.next, context));
            self.next += 1;
        }
        self.lots.clear();
        (self.next, self.round) = (0, None);
        let (status, truncation) = Status::of_receive(envelope, terms.bytes as usize, room);
        let failure = self.failure.take().map(|error| error.on_context(envelope.context));
        Poll::Ready(truncation.or(failure).map_or(Ok(status), Err))
    }

    fn poll_lot(&mut self, lot: usize, context: &mut Context<'_>) -> Poll<()> {
        if let Some(receive) = &mut self.lots[lot] {
            if let Err(error) = std::task::ready!(Pin::new(receive).poll(context)) {
                self.failure = Some(error);
            }
            self.lots[lot] = None;
        }
        Poll::Ready(())
    }

    pub(super) fn has_arrived(&mut self, partition: usize) -> bool {
        let terms = match self.terms {
            _ if self.round.is_none() => return true,
            Some(Ok(terms)) if !self.lots.is_empty() => terms,
            _ => return false,
        };
        let (start, last_lot) = (partition * self.partition_bytes, self.lots.len() - 1);
        let [first, last] = [start, start + self.partition_bytes.saturating_sub(1)]
            .map(|byte| (byte / terms.lot_bytes as usize).min(last_lot));
        // This waker leaves the round's own in place.
        let mut context = Context::from_waker(Waker::noop());
        (first..=last).all(|lot| self.poll_lot(lot, &mut context).is_ready())
    }
}
