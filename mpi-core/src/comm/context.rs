//! How the members of a new communicator come by its context.
//!
//! One member mints it and tells the others, so there is nothing to agree on. A parent fetches
//! contexts in growing batches, which makes most constructors local calls.

use std::slice;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::engine::is_troubled;
use crate::runtime::LANES;
use crate::{Comm, Request, Result, Status};

/// The most contexts that one broadcast fetches.
const LARGEST_BATCH: u64 = 256;

/// Contexts that all members know of. They draw on it in step, since they make their collective
/// calls in one order, and one at a time.
#[derive(Default)]
pub(super) struct Stock {
    next: AtomicU64,
    left: AtomicU64,
    last_batch: AtomicU64,
}

impl Comm {
    /// Mints contexts for `count` children. An intercommunicator takes two: see [`Comm::whole`].
    pub(super) fn mint(&self, count: u64) -> u64 {
        self.runtime().fresh_contexts(count * self.contexts_for_each_child())
    }

    fn contexts_for_each_child(&self) -> u64 {
        if self.is_inter() { 2 } else { 1 }
    }

    /// The context for a child, the same in all members. Collective.
    pub(super) fn draw_context(&self) -> Result<u64> {
        let (stock, whole) = (&self.0.stock, self.whole());
        loop {
            if let Some(context) = self.context_in_stock() {
                return self.confirm().map(|()| context);
            }
            let batch = (2 * stock.last_batch.load(Relaxed)).clamp(1, LARGEST_BATCH);
            let mut first = if whole.rank() == 0 { self.mint(batch) } else { 0 };
            whole.bcast(slice::from_mut(&mut first), 0)?;
            stock.next.store(first, Relaxed);
            stock.left.store(batch, Relaxed);
            stock.last_batch.store(batch, Relaxed);
        }
    }

    fn context_in_stock(&self) -> Option<u64> {
        let Stock { next, left, .. } = &self.0.stock;
        left.store(left.load(Relaxed).checked_sub(1)?, Relaxed);
        let context = next.load(Relaxed);
        next.store(context + self.contexts_for_each_child() * LANES, Relaxed);
        Some(context)
    }

    fn settle_context(&self, context: u64) {
        self.0.context.store(context, Relaxed);
        if is_troubled() {
            self.take_stock(&mut self.runtime().engine());
        }
    }

    /// Gives `child` its context by the time that the request ends. Collective.
    pub(super) fn start_to_settle_context(&self, child: &Self) -> Result<Request> {
        if let Some(context) = self.context_in_stock().filter(|_| self.require_whole().is_ok()) {
            child.settle_context(context);
            return Ok(Request::SENT);
        }
        // The stock is left alone: members would see it filled at different points in their calls.
        let (whole, child) = (self.whole().share(), child.share());
        self.runtime().spawn(async move {
            let mut context = [child.context()];
            let bcast = whole.plan_bcast(context.as_mut_slice().into(), 0.into())?.into_future();
            bcast.await?;
            child.settle_context(context[0]);
            Ok(Status::EMPTY)
        })
    }
}
