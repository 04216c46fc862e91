//! Files on Windows.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::ops::Range;
use std::os::windows::fs::FileExt;
use std::os::windows::io::AsRawHandle;
use std::path::{Component, Path, Prefix};

use windows_sys::Win32::Storage::FileSystem::{
    FILE_REMOTE_PROTOCOL_INFO, FileRemoteProtocolInfo, GetFileInformationByHandleEx,
};

pub use crate::os::FileSystem;

pub const MOST_PIECES: usize = 1024;

/// SMB's leases keep the caches of its clients coherent, so nothing counts as NFS.
impl FileSystem {
    pub fn of_file(file: &File) -> Self {
        // SAFETY: the structure is plain data, whose size the call is told.
        let is_remote = unsafe {
            let mut info: FILE_REMOTE_PROTOCOL_INFO = std::mem::zeroed();
            let size = size_of_val(&info) as u32;
            (info.StructureVersion, info.StructureSize) = (2, size as u16);
            let place = (&raw mut info).cast();
            GetFileInformationByHandleEx(file.as_raw_handle(), FileRemoteProtocolInfo, place, size)
        };
        if is_remote != 0 { Self::Other } else { Self::Local }
    }

    pub fn of_directory(path: &Path) -> Self {
        match path.canonicalize().unwrap_or_default().components().next() {
            Some(Component::Prefix(it)) if matches!(it.kind(), Prefix::VerbatimDisk(_)) => {
                Self::Local
            }
            _ => Self::Other,
        }
    }
}

/// Frees the name at once. Some file systems would keep it until every rank has closed the file.
pub fn remove_file(path: &Path) -> io::Result<()> {
    let aside = path.with_file_name(format!(".tutti-{:016x}", getrandom::u64()?));
    if !path.is_file() || fs::rename(path, &aside).is_err() {
        return fs::remove_file(path);
    }
    fs::remove_file(&aside).inspect_err(|_| drop(fs::rename(&aside, path)))
}

/// A new file gets the rights that its folder passes on.
pub fn set_permissions(_: &mut OpenOptions, _: u32) {}

pub fn read_at(file: &File, room: &mut [u8], offset: u64) -> io::Result<usize> {
    file.seek_read(room, offset)
}

pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    let mut done = 0;
    while done < bytes.len() {
        match file.seek_write(&bytes[done..], offset + done as u64)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            written => done += written,
        }
    }
    Ok(())
}

pub fn size(file: &File) -> io::Result<u64> {
    Ok(file.metadata()?.len())
}

/// The unit of the system's file cache.
pub fn block_size(_: &File) -> io::Result<u64> {
    Ok(super::PAGE as u64)
}

/// A file has storage for all its length, unless it was marked as sparse.
pub fn allocate(file: &File, length: u64) -> io::Result<()> {
    if size(file)? < length { file.set_len(length) } else { Ok(()) }
}

pub fn bypass_cache(_: &File) -> io::Result<()> {
    Ok(())
}

/// Writes nothing: here, a full disk would make a write through a mapping crash the program.
pub fn scatter(_: &File, _: &[Range<u64>], _: &[u8]) -> bool {
    false
}

/// Each handle flushes its own writes.
pub fn cache_of(_: &File) -> Option<[u64; 2]> {
    None
}
