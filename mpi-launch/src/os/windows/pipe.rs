//! Pipes that can be read and written without waiting, and both at once. Anonymous ones cannot.

use std::cell::UnsafeCell;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};
use std::sync::Arc;

use windows_sys::Win32::Foundation::ERROR_IO_PENDING;
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_FIRST_PIPE_INSTANCE, FILE_FLAG_OVERLAPPED, PIPE_ACCESS_DUPLEX, ReadFile, WriteFile,
};
use windows_sys::Win32::System::IO::{CancelIoEx, GetOverlappedResult, OVERLAPPED};
use windows_sys::Win32::System::Pipes::{
    CreateNamedPipeW, PIPE_REJECT_REMOTE_CLIENTS, PeekNamedPipe,
};
use windows_sys::Win32::System::Threading::CreateEventW;

use super::{check, owned, wide};

/// What a pipe holds in each direction.
pub const CAPACITY: usize = 64 << 10;

/// Both ends of a new pipe. The first takes [`Operation`]s, and the second too if it `overlaps`.
/// Otherwise it is what programs expect of a standard stream.
pub fn pair(overlaps: bool) -> io::Result<(File, File)> {
    let number = RandomState::new().hash_one(());
    let name = format!(r"\\.\pipe\tutti-{}-{number:016x}", std::process::id());
    let mode = PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE;
    let (text, kind, size) = (wide(&name), PIPE_REJECT_REMOTE_CLIENTS, CAPACITY as u32);
    // SAFETY: the name is a string, and the handle is new.
    let ours =
        unsafe { owned(CreateNamedPipeW(text.as_ptr(), mode, kind, 1, size, size, 0, null())) }?;
    // There is one instance, so this fails if anyone else has come first.
    let flags = if overlaps { FILE_FLAG_OVERLAPPED } else { 0 };
    Ok((ours.into(), File::options().read(true).write(true).custom_flags(flags).open(name)?))
}

/// How many bytes can be read at once. It fails if there are none and the other end has closed.
pub fn waiting(pipe: &impl AsRawHandle) -> io::Result<usize> {
    let (pipe, mut count) = (pipe.as_raw_handle(), 0);
    // SAFETY: it writes only to `count`.
    check(unsafe { PeekNamedPipe(pipe, null_mut(), 0, null_mut(), &mut count, null_mut()) })?;
    Ok(count as usize)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
}

/// A read or write that the system may still be at. Dropping it cancels it.
pub struct Operation {
    pipe: Arc<File>,
    /// On the heap, like the bytes, since the system holds its address.
    state: Box<UnsafeCell<OVERLAPPED>>,
    bytes: Vec<u8>,
    is_open: bool,
    _event: OwnedHandle,
}

// SAFETY: any thread may wait for an operation, or cancel it.
unsafe impl Send for Operation {}

impl Operation {
    /// Starts to fill or send `bytes`. On a pipe that does not overlap, this waits.
    pub fn start(pipe: &Arc<File>, direction: Direction, mut bytes: Vec<u8>) -> io::Result<Self> {
        let (handle, len) = (pipe.as_raw_handle(), bytes.len().try_into().unwrap_or(u32::MAX));
        // SAFETY: the bytes, the state and its event stay in place until the operation is over.
        unsafe {
            let event = owned(CreateEventW(null(), 1, 0, null()))?;
            let state = OVERLAPPED { hEvent: event.as_raw_handle(), ..std::mem::zeroed() };
            let state = Box::new(UnsafeCell::new(state));
            let outcome = check(match direction {
                Direction::Read => {
                    ReadFile(handle, bytes.as_mut_ptr(), len, null_mut(), state.get())
                }
                Direction::Write => WriteFile(handle, bytes.as_ptr(), len, null_mut(), state.get()),
            });
            match outcome {
                Err(cause) if cause.raw_os_error() != Some(ERROR_IO_PENDING as i32) => Err(cause),
                _ => Ok(Self { pipe: pipe.clone(), state, bytes, is_open: true, _event: event }),
            }
        }
    }

    /// What `HasOverlappedIoCompleted` does.
    #[cfg(feature = "launcher")]
    pub fn is_over(&self) -> bool {
        // SAFETY: the field is ours to read while the system writes it.
        let status = unsafe { (&raw const (*self.state.get()).Internal).read_volatile() };
        status as i32 != windows_sys::Win32::Foundation::STATUS_PENDING
    }

    /// Has it end soon, with its bytes or with `ERROR_OPERATION_ABORTED`.
    pub fn cancel(&self) {
        // SAFETY: the state is that of an operation on this pipe.
        unsafe { CancelIoEx(self.pipe.as_raw_handle(), self.state.get()) };
    }

    fn wait(&mut self) -> io::Result<usize> {
        let (pipe, mut moved) = (self.pipe.as_raw_handle(), 0);
        self.is_open = false;
        // SAFETY: as above.
        check(unsafe { GetOverlappedResult(pipe, self.state.get(), &mut moved, 1) })?;
        Ok(moved as usize)
    }

    /// Waits, and gives the bytes that were moved. The end of a pipe is a `BrokenPipe`.
    pub fn finish(mut self) -> io::Result<Vec<u8>> {
        let moved = self.wait()?;
        self.bytes.truncate(moved);
        Ok(std::mem::take(&mut self.bytes))
    }
}

impl Drop for Operation {
    fn drop(&mut self) {
        if self.is_open {
            self.cancel();
            let _ = self.wait();
        }
    }
}
