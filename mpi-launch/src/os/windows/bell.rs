//! A relay's end of a rank's [bell](crate::Client::hand_over_bell).

use std::io::{self, Read};
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

use windows_sys::Win32::Foundation::{DUPLICATE_SAME_ACCESS, DuplicateHandle};
use windows_sys::Win32::System::Memory::{
    FILE_MAP_WRITE, MEM_COMMIT, MEMORY_MAPPED_VIEW_ADDRESS, MapViewOfFile, PAGE_READWRITE,
    UnmapViewOfFile, VirtualAlloc,
};
use windows_sys::Win32::System::Threading::{
    EVENT_MODIFY_STATE, GetCurrentProcess, OpenEventW, OpenProcess, PROCESS_DUP_HANDLE, SetEvent,
};

use super::rank::{PARCEL_HEADER, PARCEL_MARK};
use super::stream::Socket;
use super::{check, owned, process, wide};

/// Where views can start.
const GRANULARITY: u64 = 64 << 10;

#[repr(C)]
struct Words {
    rings: AtomicU32,
    flag: AtomicU32,
    _between: [AtomicU64; 31],
    /// The number in the name of the event that the rank sleeps on, once it has slept.
    waker: AtomicU64,
}

/// Some words of a rank's shared memory.
pub struct Bell {
    view: MEMORY_MAPPED_VIEW_ADDRESS,
    offset: usize,
}

impl Bell {
    /// Maps the one at `offset`, if that lies within `section`.
    pub fn map(section: &OwnedHandle, offset: u64) -> Option<Self> {
        let (start, offset) = (offset - offset % GRANULARITY, (offset % GRANULARITY) as usize);
        let (high, low, len) = ((start >> 32) as u32, start as u32, offset + size_of::<Words>());
        // SAFETY: a new view changes no memory that is in use, and committed pages stay as they are.
        unsafe {
            let view = MapViewOfFile(section.as_raw_handle(), FILE_MAP_WRITE, high, low, len);
            let bell = (!view.Value.is_null()).then(|| Self { view, offset })?;
            let is_there = !VirtualAlloc(view.Value, len, MEM_COMMIT, PAGE_READWRITE).is_null();
            (is_there && offset.is_multiple_of(align_of::<Words>())).then_some(bell)
        }
    }

    pub fn ring(&self) {
        // SAFETY: the words are mapped and aligned, and the rank too uses them as atomics.
        let words = unsafe { &*self.view.Value.byte_add(self.offset).cast::<Words>() };
        words.flag.store(1, SeqCst);
        words.rings.fetch_add(2, SeqCst);
        let name = wide(format!(r"Local\tutti-{:016x}", words.waker.load(SeqCst)));
        // SAFETY: the name is a string, and the handle is new.
        unsafe {
            if let Ok(event) = owned(OpenEventW(EVENT_MODIFY_STATE, 0, name.as_ptr())) {
                SetEvent(event.as_raw_handle());
            }
        }
    }
}

impl Drop for Bell {
    fn drop(&mut self) {
        // SAFETY: the view is ours.
        unsafe { UnmapViewOfFile(self.view) };
    }
}

/// Reads bytes, and the file that was sent with the last of them, if any was.
pub fn receive_with_file(
    socket: &Socket,
    bytes: &mut [u8],
) -> io::Result<(usize, Option<OwnedHandle>)> {
    let starts_parcel = socket.peek(1)?.first() == Some(&PARCEL_MARK);
    let mut received =
        socket.peek(if starts_parcel { PARCEL_HEADER + usize::from(u8::MAX) } else { 1 })?;
    let (start, len, file) = match received.split_first_chunk::<PARCEL_HEADER>() {
        Some((&[PARCEL_MARK, len, ref words @ ..], rest)) if rest.len() >= len.into() => {
            let [pid, handle] = [0, 1].map(|at| u32::from_le_bytes(words.as_chunks().0[at]));
            (PARCEL_HEADER, len.into(), fetch(pid, handle).ok())
        }
        _ => {
            let next = received.iter().skip(1).position(|&byte| byte == PARCEL_MARK);
            (0, next.map_or(received.len(), |at| at + 1), None)
        }
    };
    let taken = (&received[start..start + len]).read(bytes)?;
    received.drain(..start + taken);
    // The caller knows a parcel by its file, and would take the line of a failed one for a request.
    if start > 0 && file.is_none() {
        drop(received);
        return receive_with_file(socket, bytes);
    }
    Ok((taken, file))
}

/// Copies a handle from a process of one of our ranks.
fn fetch(pid: u32, handle: u32) -> io::Result<OwnedHandle> {
    // SAFETY: both handles are new, and the copy is all that is written.
    unsafe {
        let rank = owned(OpenProcess(PROCESS_DUP_HANDLE, 0, pid))?;
        if !process::descendants(std::process::id()).contains(&pid) {
            return Err(io::ErrorKind::NotFound.into());
        }
        let (from, to, mut copy) = (rank.as_raw_handle(), GetCurrentProcess(), null_mut());
        check(DuplicateHandle(
            from,
            handle as usize as _,
            to,
            &mut copy,
            0,
            0,
            DUPLICATE_SAME_ACCESS,
        ))?;
        owned(copy)
    }
}
