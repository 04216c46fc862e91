//! The objects of libibverbs. Each frees itself when dropped, and keeps alive those that it needs.
//!
//! Only the base verbs are used: rdma-sys 0.3 has the extended ones wrong on 64-bit machines.

mod adapter;
mod connection;
mod datagrams;
mod memory;
mod ports;
mod queues;

use std::io;
use std::ptr::NonNull;

pub use adapter::Adapter;
pub use connection::QueuePair;
pub use memory::{Domain, Region};
pub use ports::{Context, Gid, Port};
pub use queues::{Channel, CompletionQueue, ReceiveQueue};

use crate::device::Status;

/// An object of libibverbs, with the function that destroys it.
struct Owned<T> {
    object: NonNull<T>,
    destroy: unsafe extern "C" fn(*mut T) -> i32,
}

// SAFETY: libibverbs and its providers lock their objects.
unsafe impl<T> Send for Owned<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Owned<T> {}

impl<T> Owned<T> {
    /// Takes what a call has just returned, which has set `errno` if that is null.
    ///
    /// # Safety
    /// `destroy` may be called on the object, once, at any time at which this is dropped.
    unsafe fn new(
        object: *mut T,
        destroy: unsafe extern "C" fn(*mut T) -> i32,
    ) -> io::Result<Self> {
        Ok(Self { object: NonNull::new(object).ok_or_else(io::Error::last_os_error)?, destroy })
    }

    fn raw(&self) -> *mut T {
        self.object.as_ptr()
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the maker's promise.
        unsafe { (self.destroy)(self.raw()) };
    }
}

/// For the calls that return the value of `errno`. Some providers return it negated, or -1.
#[inline]
fn check(returned: i32) -> io::Result<()> {
    if returned == -1 { Err(io::Error::last_os_error()) } else { Status(returned.abs()).check() }
}

/// # Safety
/// `T` is one of libibverbs's structures of numbers and pointers.
#[inline]
unsafe fn blank<T>() -> T {
    // SAFETY: the caller's promise.
    unsafe { std::mem::zeroed() }
}
