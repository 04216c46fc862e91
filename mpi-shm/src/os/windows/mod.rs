//! Whatever processes share has a name that is known to be new when it is made. The name goes with
//! the last handle, and the creator's default rights keep other users out.

mod memory;
mod offer;
mod waking;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::ptr::null_mut;
use std::sync::{Mutex, MutexGuard, PoisonError};

use windows_sys::Win32::Foundation::{ERROR_ALREADY_EXISTS, GetLastError, HANDLE, SetLastError};
use windows_sys::Win32::System::Diagnostics::Debug::{ReadProcessMemory, WriteProcessMemory};
use windows_sys::Win32::System::Threading::{
    OpenProcess, PROCESS_VM_OPERATION, PROCESS_VM_READ, PROCESS_VM_WRITE,
};

pub use self::memory::*;
pub use self::offer::*;
pub use self::waking::*;
use super::Direction;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// # Safety
/// `handle` is null, or new and ours.
unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    // SAFETY: the caller's promise.
    let handle = unsafe { HandleOrNull::from_raw_handle(handle) };
    handle.try_into().map_err(|_| io::Error::last_os_error())
}

/// A name within this desktop session.
fn local_name(name: &str) -> Vec<u16> {
    let name = name.replace('%', "%25").replace('\\', "%5c").replace('\0', "%00");
    format!("Local\\{name}\0").encode_utf16().collect()
}

fn object_name(number: u64) -> Vec<u16> {
    local_name(&format!("tutti-{number:016x}"))
}

/// Has `create` make an object, unless one has that name.
///
/// # Safety
/// `create` gives null or a new handle.
unsafe fn create_new(
    name: &[u16],
    create: impl Fn(*const u16) -> HANDLE,
) -> io::Result<OwnedHandle> {
    // SAFETY: the caller's promise.
    let (handle, code) = unsafe {
        SetLastError(0);
        (owned(create(name.as_ptr()))?, GetLastError())
    };
    if code == ERROR_ALREADY_EXISTS { Err(io::ErrorKind::AddrInUse.into()) } else { Ok(handle) }
}

/// The same under a random name, whose number it gives too.
///
/// # Safety
/// As for [`create_new`].
unsafe fn create_named(create: impl Fn(*const u16) -> HANDLE) -> io::Result<(OwnedHandle, u64)> {
    loop {
        let number = getrandom::u64()?.max(1);
        // SAFETY: the caller's promise.
        match unsafe { create_new(&object_name(number), &create) } {
            Err(cause) if cause.kind() == io::ErrorKind::AddrInUse => {}
            outcome => return Ok((outcome?, number)),
        }
    }
}

/// The processes of a user may open each other already.
pub fn admit_siblings() {}

/// Large pages take a privilege, and must be asked for when memory is allocated.
pub fn prefer_huge_pages(_start: *const u8, _len: usize) {}

/// The handle stays open, which keeps the id from passing to another process.
fn process_handle(process: u32) -> io::Result<HANDLE> {
    static OPENED: Mutex<BTreeMap<u32, OwnedHandle>> = Mutex::new(BTreeMap::new());
    const RIGHTS: u32 = PROCESS_VM_OPERATION | PROCESS_VM_READ | PROCESS_VM_WRITE;
    Ok(match lock(&OPENED).entry(process) {
        Entry::Occupied(entry) => entry.get().as_raw_handle(),
        // SAFETY: the call takes only numbers.
        Entry::Vacant(entry) => {
            entry.insert(unsafe { owned(OpenProcess(RIGHTS, 0, process)) }?).as_raw_handle()
        }
    })
}

/// # Safety
/// `local` is valid for `len` bytes, and so is `remote` in that process if it is written.
pub unsafe fn copy_across(
    direction: Direction,
    process: u32,
    local: *mut u8,
    remote: u64,
    len: usize,
) -> io::Result<()> {
    // Wine 8 kills a process whose longer write is interrupted.
    const LONGEST_WRITE: usize = 60 << 10;
    let (process, mut done) = (process_handle(process)?, 0);
    while done < len {
        let (local, remote) = (local.wrapping_add(done).cast(), (remote + done as u64) as *const _);
        let mut part = len - done;
        // SAFETY: both ranges lie within those that the caller vouches for.
        let outcome = unsafe {
            match direction {
                Direction::Read => ReadProcessMemory(process, remote, local, part, null_mut()),
                Direction::Write => {
                    part = part.min(LONGEST_WRITE);
                    WriteProcessMemory(process, remote, local, part, null_mut())
                }
            }
        };
        if outcome == 0 {
            return Err(io::Error::last_os_error());
        }
        done += part;
    }
    Ok(())
}
