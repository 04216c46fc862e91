//! Requests that last for many rounds. They own their buffers, so forgetting one only leaks.

mod partitioned;
mod persistent;

use std::ptr::NonNull;

pub use partitioned::{Arrivals, Partition, PartitionedReceive, PartitionedSend};
pub use persistent::{Persistent, Round};

/// Elements that the engine points to. Unlike a `Box`, this makes no claim to them when it moves.
struct Lent<T>(NonNull<[T]>);

// SAFETY: it owns the elements, as a box would.
unsafe impl<T: Send> Send for Lent<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Lent<T> {}

impl<T> Lent<T> {
    fn new(items: Vec<T>) -> Self {
        Self(NonNull::from(Box::leak(items.into_boxed_slice())))
    }

    /// # Safety
    /// The engine does not use the parts that the caller does.
    unsafe fn items(&mut self) -> &mut [T] {
        // SAFETY: the caller's promise.
        unsafe { self.0.as_mut() }
    }

    /// Leaves the elements to the engine for good.
    fn leak(&mut self) {
        std::mem::forget(std::mem::replace(self, Self::new(Vec::new())));
    }
}

impl<T> Drop for Lent<T> {
    fn drop(&mut self) {
        // SAFETY: it was made from a box.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}
