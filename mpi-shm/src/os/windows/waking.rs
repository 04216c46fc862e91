//! A futex between processes, which `WaitOnAddress` is not.
//!
//! The first sleeper makes an event, and leaves the number of its name in shared memory. An event
//! wakes one thread, so one sleeper waits for it and wakes the others of its process.

use std::collections::BTreeMap;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::null;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use windows_sys::Win32::System::Threading::{
    CreateEventW, EVENT_MODIFY_STATE, OpenEventW, SetEvent, WaitForSingleObject,
};

use super::{create_named, lock, object_name, owned};
use crate::os::waker;

/// How many other processes' events stay open.
const MOST_OPENED: usize = 4096;

/// This process's events by name. The thread that waits for one has taken it out.
static OWN: Mutex<BTreeMap<u64, OwnedHandle>> = Mutex::new(BTreeMap::new());
static RETURNED: Condvar = Condvar::new();

/// Returns false if the time ran out. Only one process may sleep on a word.
pub fn sleep_while(word: &AtomicU32, waker: &AtomicU64, value: u32, limit: Duration) -> bool {
    let (start, mut own) = (Instant::now(), lock(&OWN));
    if waker.load(Relaxed) == 0 {
        // SAFETY: the name is a string, and the handle is new.
        if let Ok((event, name)) = unsafe { create_named(|name| CreateEventW(null(), 0, 0, name)) }
        {
            own.insert(name, event);
            waker::publish(waker, name);
        }
    }
    let name = waker.load(Relaxed);
    while word.load(Relaxed) == value {
        let left = limit.saturating_sub(start.elapsed());
        if left.is_zero() {
            return false;
        }
        let Some(event) = own.remove(&name) else {
            own = RETURNED.wait_timeout(own, left).unwrap_or_else(PoisonError::into_inner).0;
            continue;
        };
        drop(own);
        let milliseconds = left.as_micros().div_ceil(1000).min(i32::MAX as u128) as u32;
        // SAFETY: the handle is open.
        unsafe { WaitForSingleObject(event.as_raw_handle(), milliseconds) };
        own = lock(&OWN);
        own.insert(name, event);
        RETURNED.notify_all();
    }
    true
}

pub fn wake_all(_word: &AtomicU32, waker: &AtomicU64) {
    static OPENED: Mutex<BTreeMap<u64, Arc<OwnedHandle>>> = Mutex::new(BTreeMap::new());
    let Some(name) = waker::look_up(waker) else { return };
    let mut opened = lock(&OPENED);
    if !opened.contains_key(&name) {
        if opened.len() == MOST_OPENED {
            opened.clear();
        }
        let text = object_name(name);
        // SAFETY: the name is a string, and the handle is new. It fails if the sleeper has ended.
        let Ok(event) = (unsafe { owned(OpenEventW(EVENT_MODIFY_STATE, 0, text.as_ptr())) }) else {
            return;
        };
        opened.insert(name, Arc::new(event));
    }
    let event = opened[&name].clone();
    drop(opened);
    // SAFETY: the handle is open.
    unsafe { SetEvent(event.as_raw_handle()) };
}
