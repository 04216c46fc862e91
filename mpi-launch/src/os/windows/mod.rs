#[cfg(feature = "launcher")]
pub mod bell;
#[cfg(feature = "launcher")]
mod command;
#[cfg(feature = "launcher")]
mod conduit;
#[cfg(feature = "launcher")]
pub mod host;
mod pipe;
#[cfg(feature = "launcher")]
pub mod process;
mod processors;
mod rank;
#[cfg(feature = "launcher")]
pub mod signal;
#[cfg(feature = "launcher")]
pub mod stream;
#[cfg(feature = "launcher")]
mod watch;

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::os::windows::io::{FromRawHandle, OwnedHandle};

use windows_sys::Win32::Foundation::{BOOL, HANDLE, INVALID_HANDLE_VALUE};

pub use self::processors::*;
pub use self::rank::*;

/// The text that has these bytes: UTF-8, in which half of a surrogate pair may stand alone.
pub fn text(bytes: &[u8]) -> OsString {
    let (mut wide, mut rest) = (Vec::new(), bytes);
    while let Some(chunk) = rest.utf8_chunks().next() {
        wide.extend(chunk.valid().encode_utf16());
        let (unit, used) = match rest[chunk.valid().len()..] {
            [] => break,
            [0xed, high @ 0xa0..=0xbf, low @ 0x80..=0xbf, ..] => {
                (0xd000 | u16::from(high & 63) << 6 | u16::from(low & 63), 3)
            }
            _ => (0xfffd, chunk.invalid().len()),
        };
        wide.push(unit);
        rest = &rest[chunk.valid().len() + used..];
    }
    OsString::from_wide(&wide)
}

/// Text as the system takes it.
fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

fn check(outcome: BOOL) -> io::Result<()> {
    if outcome == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// # Safety
/// `handle` is new and ours, or either of the values that stand for a failure.
unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    check((!handle.is_null() && handle != INVALID_HANDLE_VALUE).into())?;
    // SAFETY: the caller's promise.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}
