//! Put, get and the accumulates: their checks, and the choice between memory and messages.

use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;

use super::control::Control;
use super::link::{Action, Place};
use super::rule::{LONGEST_SWAP, Rule};
use super::update::{Update, copy};
use super::{Flavor, Peer, Window, epoch, grant, misplaced};
use crate::engine::Data;
use crate::{
    Datatype, Destination, Error, ErrorClass, Op, RecvBuffer, Request, Result, SendBuffer,
};

/// Elements in a member's part of a window.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    /// The member.
    pub rank: Destination,
    /// Where the elements count from, in that member's units.
    pub displacement: isize,
    /// How many there are.
    pub count: usize,
    /// Their type.
    pub datatype: &'a Datatype,
}

/// An operation that has been issued. A flush, or the end of its epoch, completes it.
#[derive(Clone, Copy)]
pub struct Issued {
    /// The target, if the operation may not be over.
    by_message: Option<u32>,
}

impl Issued {
    const OVER: Self = Self { by_message: None };
}

#[cold]
fn too_long(what: &str, len: usize, room: &str, fits: usize) -> Error {
    let problem = format_args!("{what} has {len} bytes, but {room} holds {fits}");
    Error::new(ErrorClass::Truncate, problem)
}

/// Returns the bytes at the target that the action is about, given all that it names.
#[inline(always)]
fn measure(action: &Action, target: usize) -> Result<usize> {
    let (written, result) = match action {
        Action::Put(origin) => (origin.len(), None),
        Action::Get(origin) => (0, Some(origin)),
        Action::Update { rule, result, .. } if rule.only_reads() || rule.is_swap() => {
            (0, result.as_ref())
        }
        Action::Update { rule, operand, result } => {
            let len = operand.len();
            let is_whole = len == rule.size() || len.is_multiple_of(rule.size());
            if !is_whole || (result.is_some() && len < target) {
                return Err(mismatch(len, rule.size(), target));
            }
            (len, result.as_ref())
        }
    };
    match result {
        _ if written > target => Err(too_long("the origin", written, "the target", target)),
        Some(result) if result.len() < target => {
            Err(too_long("the target", target, "the buffer for it", result.len()))
        }
        Some(_) => Ok(target),
        None => Ok(written),
    }
}

/// The start of `origin`, if it is one run as long as the target.
#[inline(always)]
fn run_like(origin: &Data, target: Target<'_>) -> Option<*mut u8> {
    origin.start().filter(|_| origin.len() == target.count.wrapping_mul(target.datatype.size()))
}

#[cold]
fn mismatch(len: usize, size: usize, target: usize) -> Error {
    let problem = format_args!(
        "the origin has {len} bytes, but the target has {target} in elements of {size}"
    );
    Error::new(ErrorClass::Type, problem)
}

#[cold]
fn outside(rank: u32, peer: &Peer, place: &Place) -> Error {
    let [start, end] =
        [place.span.start, place.span.end].map(|at| place.origin as i128 + at as i128);
    let size = peer.size;
    let problem = format_args!(
        "bytes {start} to {end} are outside the window of rank {rank}, which has {size}"
    );
    Error::new(ErrorClass::RmaRange, problem)
}

impl Window {
    /// Copies `origin` to the target.
    ///
    /// # Safety
    /// The buffer lives until the operation is complete at the origin. No access to the same bytes
    /// of the window conflicts with it, by MPI's rules.
    #[inline(always)]
    pub unsafe fn put(&self, origin: SendBuffer<'_>, target: Target<'_>) -> Result<Issued> {
        if let Some(from) = run_like(&origin.data, target)
            // SAFETY: the caller's promise.
            && unsafe { self.try_put(from, target) }.is_some()
        {
            return Ok(Issued::OVER);
        }
        self.issue(&mut Action::Put(origin.data), target)
    }

    /// Copies the target to `origin`.
    ///
    /// # Safety
    /// As for [`put`](Self::put).
    #[inline(always)]
    pub unsafe fn get(&self, origin: RecvBuffer<'_>, target: Target<'_>) -> Result<Issued> {
        if let Some(to) = run_like(&origin.data, target)
            // SAFETY: the caller's promise.
            && unsafe { self.try_get(to, target) }.is_some()
        {
            return Ok(Issued::OVER);
        }
        self.issue(&mut Action::Get(origin.data), target)
    }

    /// Combines `origin` into the target, atomically for each element, and stores the old values in
    /// `result`. One origin's accumulates on an element take effect in order.
    ///
    /// # Safety
    /// As for [`put`](Self::put), for `result`. `origin` is not used after the call.
    #[inline(always)]
    pub unsafe fn accumulate(
        &self,
        origin: SendBuffer<'_>,
        result: Option<RecvBuffer<'_>>,
        target: Target<'_>,
        op: &Op,
    ) -> Result<Issued> {
        if let Some((control, place, len)) = self.mapped_run(target)
            && let Some(rule) = Rule::of_named(op, target.datatype)
            && let Some(operand) = origin.data.start()
            && (origin.bytes() == len || rule.only_reads())
            && let Some(result) = result.as_ref().map_or(Some(null_mut()), |result| {
                result.data.start().filter(|_| result.bytes() == len)
            })
            // SAFETY: all three are that long, and the caller rules out conflicts.
            && unsafe { self.state.update_run(control, &rule, place, len, operand, result) }
        {
            return Ok(Issued::OVER);
        }
        // With nothing to combine, the type need not suit the operation.
        let is_void = target.count == 0 && origin.bytes() == 0 && op.as_predefined().is_some();
        let op = if is_void { &Op::NO_OP } else { op };
        let (rule, result) = (Rule::new(op, target.datatype)?, result.map(|result| result.data));
        self.issue(&mut Action::Update { rule, operand: origin.data, result }, target)
    }

    /// Replaces one element with `new` if it equals `expected`, and stores its old value.
    ///
    /// # Safety
    /// As for [`accumulate`](Self::accumulate).
    #[inline]
    pub unsafe fn compare_and_swap(
        &self,
        new: SendBuffer<'_>,
        expected: SendBuffer<'_>,
        result: RecvBuffer<'_>,
        target: Target<'_>,
    ) -> Result<Issued> {
        let rule = Rule::swap(target.datatype)?;
        let size = rule.size();
        if target.count != 1 || new.bytes() != size || expected.bytes() != size {
            return Err(Error::new(
                ErrorClass::Count,
                "only one element can be compared and swapped",
            ));
        }
        let mut both = [0; 2 * LONGEST_SWAP];
        let (first, second) = both.split_at_mut(size);
        { new.data }.read(0, first.into());
        { expected.data }.read(0, (&mut second[..size]).into());
        if let Some((control, place, _)) = self.mapped_run(target)
            && let Some(old) = result.data.start().filter(|_| result.bytes() == size)
            // SAFETY: all three are long enough, and the caller rules out conflicts.
            && unsafe { self.state.update_run(control, &rule, place, size, both.as_ptr(), old) }
        {
            return Ok(Issued::OVER);
        }
        // SAFETY: an operand is not used after the call.
        let operand = unsafe { Data::contiguous(both.as_ptr(), 2 * size) };
        self.issue(&mut Action::Update { rule, operand, result: Some(result.data) }, target)
    }

    /// A request that ends when the operation is complete at the origin. Call it right after that.
    #[inline]
    pub fn request_for(&self, issued: Issued) -> Result<Request> {
        issued.by_message.map_or(Ok(Request::SENT), |rank| self.state.request_for(rank))
    }

    #[inline(always)]
    pub(super) fn is_open(&self, peer: &Peer) -> bool {
        self.epoch.load(Relaxed) >= epoch::FENCE || peer.grant.load(Relaxed) != grant::NONE
    }

    fn carry_out(&self, action: &mut Action, control: &Control, memory: &mut Data, len: usize) {
        match action {
            Action::Put(origin) => copy(memory, origin),
            Action::Get(origin) => copy(origin, memory),
            Action::Update { rule, operand, result } => {
                let update =
                    Update { rule, memory, start: 0, len, operand, result: result.as_mut() };
                self.state.update(control, update);
            }
        }
    }

    #[inline(never)]
    fn issue(&self, action: &mut Action, target: Target<'_>) -> Result<Issued> {
        let Target { rank, displacement, count, datatype } = target;
        let Destination::Rank(rank) = rank else { return Ok(Issued::OVER) };
        let (state, size) = (&*self.state, datatype.packed_size(count)?);
        let (peer, len) = (state.peer(rank)?, measure(action, size)?);
        let follows_fence = self.epoch.load(Relaxed) == epoch::AFTER_FENCE;
        if !follows_fence && !self.is_open(peer) {
            return Err(misplaced(format_args!(
                "no access epoch is open for rank {rank}: call MPI_Win_fence, MPI_Win_start or MPI_Win_lock first"
            )));
        }
        if len == 0 {
            return Ok(Issued::OVER);
        }
        let origin = displacement.saturating_mul(peer.unit as isize);
        let place = Place { origin, count, datatype, size, span: datatype.span(count)? };
        let base = if state.flavor != Flavor::Dynamic {
            let [start, end] =
                [place.span.start, place.span.end].map(|at| origin.saturating_add(at));
            if start < 0 || end as usize > peer.size || origin == isize::MAX {
                return Err(outside(rank, peer, &place));
            }
            (peer.mapped > 0).then(|| peer.base.wrapping_offset(origin))
        } else if rank == state.comm.rank() {
            if !state.admits(origin, count, datatype) {
                return Err(stray(rank, origin.wrapping_add(place.span.start)));
            }
            Some(state.address_of(origin))
        } else {
            None
        };
        if follows_fence {
            self.epoch.store(epoch::FENCE, Relaxed);
        }
        let Some((base, control)) = base.zip(peer.control()) else {
            let may_linger = self.epoch.load(Relaxed) == epoch::STARTED;
            state.issue(rank, self.lock_to_ask(peer), may_linger, action, &place, len)?;
            return Ok(Issued { by_message: Some(rank) });
        };
        // SAFETY: the span is within the part, and the caller rules out conflicts.
        self.carry_out(action, control, &mut unsafe { elements_at(base, count, datatype) }?, len);
        Ok(Issued::OVER)
    }
}

#[cold]
pub(super) fn stray(rank: u32, address: isize) -> Error {
    let problem = format_args!(
        "the access at {address:#x} reaches outside the memory that rank {rank} has attached"
    );
    Error::new(ErrorClass::RmaRange, problem)
}

/// # Safety
/// As for [`Data::scattered`].
#[inline]
pub(super) unsafe fn elements_at(base: *mut u8, count: usize, datatype: &Datatype) -> Result<Data> {
    // SAFETY: the caller's promise.
    Ok(unsafe { RecvBuffer::from_raw(base, count, datatype) }?.data)
}
