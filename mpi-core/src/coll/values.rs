//! The blocking collectives on single values, which return their results.

use super::Root;
use crate::buffer::blank;
use crate::{Comm, Element, Op, Result};

/// What `call` leaves in room for one element.
#[inline(always)]
fn one<T: Element>(call: impl FnOnce(&mut [T]) -> Result<()>) -> Result<T> {
    let mut room = [blank()];
    call(&mut room).map(|()| room[0])
}

impl Comm {
    /// The root's `value`.
    pub fn bcast_value<T: Element>(&self, value: T, root: impl Into<Root>) -> Result<T> {
        let mut buffer = [value];
        self.bcast(&mut buffer, root).map(|()| buffer[0])
    }

    /// At the root, every rank's `value`.
    pub fn gather_value<T: Element>(
        &self,
        value: T,
        root: impl Into<Root>,
    ) -> Result<Option<Vec<T>>> {
        let root = root.into();
        let mut all = self.role(root)?.is_root.then(|| vec![value; self.peers().size() as usize]);
        self.gather(&[value], all.as_deref_mut().unwrap_or_default(), root).map(|()| all)
    }

    /// This rank's own of the root's `values`.
    pub fn scatter_value<T: Element>(&self, values: &[T], root: impl Into<Root>) -> Result<T> {
        one(|own| self.scatter(values, own, root))
    }

    /// Every rank's `value`.
    pub fn allgather_value<T: Element>(&self, value: T) -> Result<Vec<T>> {
        let mut all = vec![value; self.peers().size() as usize];
        self.allgather(&[value], &mut all).map(|()| all)
    }

    /// At the root, every rank's `value` combined.
    pub fn reduce_value<T: Element>(
        &self,
        value: T,
        op: &Op,
        root: impl Into<Root>,
    ) -> Result<Option<T>> {
        let root = root.into();
        let result = one(|result| self.reduce(&[value], result, op, root))?;
        Ok(self.role(root)?.is_root.then_some(result))
    }

    /// Every rank's `value` combined.
    #[inline]
    pub fn allreduce_value<T: Element>(&self, value: T, op: &Op) -> Result<T> {
        one(|result| self.allreduce(&[value], result, op))
    }

    /// The `value` of this rank and all lower ones combined.
    pub fn scan_value<T: Element>(&self, value: T, op: &Op) -> Result<T> {
        one(|result| self.scan(&[value], result, op))
    }

    /// The `value` of all lower ranks combined, if there are any.
    pub fn exscan_value<T: Element>(&self, value: T, op: &Op) -> Result<Option<T>> {
        let result = one(|result| self.exscan(&[value], result, op))?;
        Ok((self.rank() > 0).then_some(result))
    }
}
