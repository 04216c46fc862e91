//! Running out of memory.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use crate::ErrorClass;
use crate::launcher::{abort, host_name, place_in_job};

thread_local!(static MAY_FAIL: Cell<bool> = const { Cell::new(false) });

/// Runs an allocation whose failure the caller deals with.
pub fn fallibly<T>(allocate: impl FnOnce() -> T) -> T {
    MAY_FAIL.set(true);
    let outcome = allocate();
    MAY_FAIL.set(false);
    outcome
}

/// The system's allocator, but a failure that no call can return ends the job as a fatal
/// [`NoMem`](ErrorClass::NoMem) does, and not by a signal.
pub struct Allocator;

#[inline(always)]
fn checked(memory: *mut u8, size: usize) -> *mut u8 {
    #[cold]
    fn exhausted(size: usize) {
        // Should the message fail too, Rust's own takes its place.
        if !MAY_FAIL.replace(true) {
            let (rank, host) = (place_in_job().unwrap_or_default().0, host_name());
            let line = format!(
                "tutti: rank {rank} on {host}: out of memory: cannot allocate {size} bytes"
            );
            abort(ErrorClass::NoMem as i32 + 1, &line);
        }
    }
    if memory.is_null() {
        exhausted(size);
    }
    memory
}

// SAFETY: every call is passed on as it is, and none unwinds.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        checked(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        checked(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promise.
        checked(unsafe { System.realloc(memory, layout, size) }, size)
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(memory, layout) }
    }
}
