//! Partitioned communication: a persistent message whose parts leave as they become ready.
//!
//! A send starts by telling its receiver the [`Terms`]. Those travel in order on a side line, which
//! is what matches the two requests. The data then goes in lots of neighbouring partitions, each an
//! ordinary message on a context of the pair's own, tagged with its number.

mod receiver;
mod sender;

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytemuck::{Pod, Zeroable};

use crate::comm::side_line::{Purpose, SideLine};
use crate::engine::{ANY, Envelope, Managed, Nature, is_troubled};
use crate::runtime::Runtime;
use crate::transport::Process;
use crate::{Comm, Error, ErrorClass, Request, Result, Tag};
use receiver::Receiver;
use sender::Sender;

/// Shorter partitions travel together, since a message costs about as much as copying this.
const LEAST_LOT: usize = 8 << 10;
const MOST_LOTS: usize = 1024;

/// How a sender divides its message.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Terms {
    context: u64,
    bytes: u64,
    lot_bytes: u64,
}

impl Terms {
    /// Even an empty message has one, so that its receiver waits for it.
    fn lots(&self) -> usize {
        self.bytes.div_ceil(self.lot_bytes).max(1) as usize
    }

    fn bytes_of(&self, lot: usize) -> Range<usize> {
        let boundary = |lot: usize| (lot as u64 * self.lot_bytes).min(self.bytes) as usize;
        boundary(lot)..boundary(lot + 1)
    }

    fn envelope_of(&self, lot: usize) -> Envelope {
        Envelope { context: self.context, source: 0, tag: lot as u32 }
    }
}

fn envelope_of_terms(comm: &Comm, sender: Process, tag: u32) -> Envelope {
    SideLine::of(comm, Purpose::Partition, Tag(tag)).envelope(Some(sender))
}

/// What a persistent request has if it is partitioned.
#[derive(Clone)]
pub enum Partitioned {
    Send(Arc<Mutex<Sender>>),
    Receive(Arc<Mutex<Receiver>>),
}

fn lock<T>(side: &Mutex<T>) -> MutexGuard<'_, T> {
    side.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Closes the pair's own context once that of its communicator has been revoked.
fn follow_revocation(comm_context: u64, terms: &Terms) {
    if is_troubled() && Runtime::get().engine().refusal(comm_context, ANY).is_some() {
        Runtime::get().engine().revoke(terms.context, false);
    }
}

/// The length of each of `partitions` equal parts of `bytes`.
fn partition_bytes(bytes: usize, partitions: usize) -> Result<usize> {
    if !bytes.is_multiple_of(partitions) {
        let cause = format_args!("{bytes} bytes do not make {partitions} equal partitions");
        return Err(Error::new(ErrorClass::Count, cause));
    }
    Ok(bytes.checked_div(partitions).unwrap_or(0))
}

fn check_partition(partition: usize, partitions: usize) -> Result<()> {
    if partition >= partitions {
        let cause = format_args!("there is no partition {partition}: the request has {partitions}");
        return Err(Error::new(ErrorClass::Arg, cause));
    }
    Ok(())
}

impl Request {
    fn partitioned(self) -> Result<Option<Partitioned>> {
        let mut engine = Runtime::get().engine();
        Ok(match engine.requests().live(self.id()).ok_or_else(Self::unknown)?.role.as_managed() {
            Some(Managed::Persistent { nature: Nature::Partitioned(side), .. }) => {
                Some(side.clone())
            }
            _ => None,
        })
    }

    /// Lets these partitions of an active [partitioned send](Comm::partitioned_send_init) go.
    pub fn mark_ready(self, partitions: impl IntoIterator<Item = usize>) -> Result<()> {
        let Some(Partitioned::Send(sender)) = self.partitioned()? else {
            return Err(Error::new(ErrorClass::Request, "the request is not a partitioned send"));
        };
        let is_under_way = lock(&sender).mark_ready(partitions)?;
        if is_under_way {
            // The program's next call may be long in coming.
            Runtime::get().progress();
        }
        Ok(())
    }

    /// Whether this partition of a [partitioned receive](Comm::partitioned_receive_init) may be
    /// read. Between rounds, all may.
    pub fn has_arrived(self, partition: usize) -> Result<bool> {
        let Some(Partitioned::Receive(receiver)) = self.partitioned()? else {
            let cause = "the request is not a partitioned receive";
            return Err(Error::new(ErrorClass::Request, cause));
        };
        check_partition(partition, lock(&receiver).partitions)?;
        Ok(Runtime::get()
            .test_for(|| lock(&receiver).has_arrived(partition).then_some(()))
            .is_some())
    }
}
