//! The sending side.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use super::{
    LEAST_LOT, MOST_LOTS, Partitioned, Terms, check_partition, envelope_of_terms, lock,
    partition_bytes,
};
use crate::engine::{Data, Nature};
use crate::runtime::{Awaited, Runtime};
use crate::transport::Process;
use crate::{Comm, Destination, Error, ErrorClass, Request, Result, SendBuffer, Status, Tag};

pub struct Sender {
    /// `None` for the null destination.
    target: Option<(Process, Data)>,
    terms: Terms,
    partitions_in_lot: usize,
    is_ready: Vec<bool>,
    /// For each lot, its partitions that are not ready.
    unready: Vec<usize>,
    /// The lots that have not been started. There are none between rounds.
    lots_left: usize,
    under_way: VecDeque<Awaited>,
    failure: Option<Error>,
    round: Option<Waker>,
}

impl Comm {
    /// A persistent send of `partitions` equal parts, each of which must be
    /// [marked ready](Request::mark_ready) in each round. It matches the receives that
    /// [`partitioned_receive_init`](Self::partitioned_receive_init) makes, in the order of the calls.
    ///
    /// # Safety
    /// The buffer's memory stays valid until the request is freed, and a partition stays unchanged
    /// from when it is marked until the round has ended.
    pub unsafe fn partitioned_send_init(
        &self,
        buffer: SendBuffer<'_>,
        partitions: usize,
        dest: Destination,
        tag: Tag,
    ) -> Result<Request> {
        let (runtime, bytes) = (self.runtime(), buffer.bytes());
        let each = partition_bytes(bytes, partitions)?;
        let partitions_in_lot = match each {
            0 => partitions.max(1),
            _ => LEAST_LOT.div_ceil(each).max(partitions.div_ceil(MOST_LOTS)),
        };
        let terms = Terms {
            context: runtime.fresh_contexts(1),
            bytes: bytes as u64,
            lot_bytes: (partitions_in_lot * each).max(1) as u64,
        };
        let target = self.outgoing(buffer.data, dest, tag)?.map(|(peer, _, data)| (peer, data));
        if let Some((peer, _)) = target {
            let envelope = envelope_of_terms(self, runtime.process, tag.0);
            let telling = runtime.spawn(async move {
                let data = SendBuffer::from(bytemuck::bytes_of(&terms)).data;
                runtime.send_async((peer, envelope, data)).await.map(|()| Status::EMPTY)
            });
            telling?.free()?;
        }
        let sender = Arc::new(Mutex::new(Sender {
            target,
            terms,
            partitions_in_lot,
            is_ready: vec![true; partitions],
            unready: Vec::new(),
            lots_left: 0,
            under_way: VecDeque::new(),
            failure: None,
            round: None,
        }));
        let comm_context = self.context();
        runtime.persistent_with(Nature::Partitioned(Partitioned::Send(sender.clone())), move || {
            lock(&sender).start_round();
            let sender = sender.clone();
            runtime.spawn(poll_fn(move |context| {
                super::follow_revocation(comm_context, &terms);
                lock(&sender).poll_round(context)
            }))
        })
    }
}

impl Sender {
    fn start_round(&mut self) {
        self.is_ready.fill(false);
        self.unready.clear();
        self.unready.extend(self.is_ready.chunks(self.partitions_in_lot).map(<[bool]>::len));
        self.lots_left = self.terms.lots();
        if self.is_ready.is_empty() {
            self.send(0);
        }
    }

    /// Returns whether any lot still needs the engine.
    pub(super) fn mark_ready(
        &mut self,
        partitions: impl IntoIterator<Item = usize>,
    ) -> Result<bool> {
        for partition in partitions {
            check_partition(partition, self.is_ready.len())?;
            if std::mem::replace(&mut self.is_ready[partition], true) {
                return Err(match self.round {
                    None => Error::new(ErrorClass::Request, "the request has not been started"),
                    Some(_) => Error::new(
                        ErrorClass::Arg,
                        format_args!("partition {partition} has been marked ready before"),
                    ),
                });
            }
            let lot = partition / self.partitions_in_lot;
            self.unready[lot] -= 1;
            if self.unready[lot] == 0 {
                self.send(lot);
            }
        }
        Ok(!self.under_way.is_empty())
    }

    fn send(&mut self, lot: usize) {
        let runtime = Runtime::get();
        if let Some((peer, data)) = &self.target {
            let part = data.part(self.terms.bytes_of(lot));
            match runtime.start_send((*peer, self.terms.envelope_of(lot), part), false) {
                Ok(Request::SENT) => {}
                Ok(request) => self.under_way.push_back(runtime.awaited(request)),
                Err(error) => self.failure = Some(error),
            }
        }
        self.lots_left -= 1;
        if self.lots_left == 0
            && let Some(round) = &self.round
        {
            round.wake_by_ref();
            // Another thread may be asleep, waiting for the round.
            runtime.doorbell.ring();
        }
    }

    fn poll_round(&mut self, context: &mut Context<'_>) -> Poll<Result<Status>> {
        self.round = Some(context.waker().clone());
        while let Some(send) = self.under_way.front_mut() {
            if let Err(error) = std::task::ready!(Pin::new(send).poll(context)) {
                self.failure = Some(error);
            }
            self.under_way.pop_front();
        }
        if self.lots_left > 0 {
            return Poll::Pending;
        }
        self.round = None;
        Poll::Ready(self.failure.take().map_or(Ok(Status::EMPTY), Err))
    }
}
