//! Waiting for many things at once, as `poll` does.
//!
//! Each source knows whether it is ready. Whatever may change that also sends a packet to the
//! completion port of the thread that uses it, which only serves to wake that thread.

use std::cell::OnceCell;
use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::time::Instant;

use windows_sys::Win32::Foundation::INVALID_HANDLE_VALUE;
use windows_sys::Win32::System::IO::{
    CreateIoCompletionPort, GetQueuedCompletionStatusEx, OVERLAPPED_ENTRY,
    PostQueuedCompletionStatus,
};
use windows_sys::Win32::System::Threading::INFINITE;

use super::pipe::Direction;
use super::{check, owned};

#[derive(Clone)]
pub struct Port(Arc<OwnedHandle>);

impl Port {
    pub fn of_this_thread() -> io::Result<Self> {
        thread_local!(static OWN: OnceCell<Port> = const { OnceCell::new() });
        OWN.with(|own| {
            if let Some(port) = own.get() {
                return Ok(port.clone());
            }
            // SAFETY: the call takes no memory, and the handle is new.
            let port =
                unsafe { owned(CreateIoCompletionPort(INVALID_HANDLE_VALUE, null_mut(), 0, 1)) }?;
            Ok(own.get_or_init(|| Self(Arc::new(port))).clone())
        })
    }

    /// Has the end of each operation on `pipe` wake the thread.
    pub fn attach(&self, pipe: &impl AsRawHandle) -> io::Result<()> {
        let (pipe, port) = (pipe.as_raw_handle(), self.0.as_raw_handle());
        // SAFETY: both handles are open, and no new one is made.
        check((!unsafe { CreateIoCompletionPort(pipe, port, 0, 0) }.is_null()).into())
    }

    pub fn wake(&self) {
        // SAFETY: the handle is open, and nobody looks into packets.
        unsafe { PostQueuedCompletionStatus(self.0.as_raw_handle(), 0, 0, null()) };
    }

    /// Waits for a packet, and drops all that have come.
    fn drain(&self, mut milliseconds: u32) {
        const BATCH: u32 = 64;
        // SAFETY: the entries are plain data, and the call is told their number.
        unsafe {
            let mut packets: [OVERLAPPED_ENTRY; BATCH as usize] = std::mem::zeroed();
            let (port, packets, mut count) = (self.0.as_raw_handle(), packets.as_mut_ptr(), 0);
            while GetQueuedCompletionStatusEx(port, packets, BATCH, &mut count, milliseconds, 0)
                != 0
                && count == BATCH
            {
                milliseconds = 0;
            }
        }
    }
}

pub trait Source {
    /// Whether a read or write would get on. If not, this thread is woken when that changes.
    fn is_ready(&self, direction: Direction) -> bool;
}

/// Sources to wait for, each with a token that says what it is.
pub struct Watch<'a, T>(Vec<(&'a dyn Source, Direction, T)>);

impl<'a, T> Watch<'a, T> {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    /// Watches for something to read, or for the end.
    pub fn input(&mut self, source: &'a impl Source, token: T) {
        self.0.push((source, Direction::Read, token));
    }

    /// Watches for room to write, or for an error.
    pub fn room(&mut self, source: &'a impl Source, token: T) {
        self.0.push((source, Direction::Write, token));
    }

    /// Sleeps until something is ready or `deadline` comes, and gives the tokens of what is ready.
    pub fn wait(mut self, deadline: Option<Instant>) -> io::Result<Vec<T>> {
        let (port, mut milliseconds) = (Port::of_this_thread()?, 0);
        loop {
            port.drain(milliseconds);
            let ready = self.0.extract_if(.., |(source, direction, _)| source.is_ready(*direction));
            let ready: Vec<_> = ready.map(|(.., token)| token).collect();
            milliseconds = deadline.map_or(INFINITE, |deadline| {
                let left = deadline.saturating_duration_since(Instant::now());
                left.as_micros().div_ceil(1000).min(i32::MAX as u128) as u32
            });
            if !ready.is_empty() || milliseconds == 0 {
                return Ok(ready);
            }
        }
    }
}
