//! Files on Linux.

pub use std::fs::remove_file;
use std::fs::{File, OpenOptions};
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::ptr::null_mut;

use rustix::fs::{AtFlags, OFlags, StatxFlags};
use rustix::mm::{MapFlags, ProtFlags};

pub use crate::os::FileSystem;

/// The most pieces that [`scatter`] takes: the kernel's `UIO_MAXIOV`.
pub const MOST_PIECES: usize = 1024;

impl FileSystem {
    fn of(status: rustix::io::Result<rustix::fs::StatFs>) -> Self {
        use libc::{BTRFS_SUPER_MAGIC, EXT4_SUPER_MAGIC, TMPFS_MAGIC, XFS_SUPER_MAGIC};
        match status.map(|status| status.f_type) {
            Ok(EXT4_SUPER_MAGIC | XFS_SUPER_MAGIC | BTRFS_SUPER_MAGIC | TMPFS_MAGIC) => Self::Local,
            Ok(libc::NFS_SUPER_MAGIC) => Self::Nfs,
            _ => Self::Other,
        }
    }

    pub fn of_file(file: &File) -> Self {
        Self::of(rustix::fs::fstatfs(file))
    }

    pub fn of_directory(path: &Path) -> Self {
        Self::of(rustix::fs::statfs(path))
    }
}

/// Sets the permissions that a new file gets, before the umask.
pub fn set_permissions(options: &mut OpenOptions, permissions: u32) {
    options.mode(permissions);
}

pub fn read_at(file: &File, room: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(room, offset)
}

/// Continues after a short write or a signal.
pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// The length as a file server has it, whatever this host has cached.
pub fn size(file: &File) -> io::Result<u64> {
    let flags = AtFlags::EMPTY_PATH | AtFlags::STATX_FORCE_SYNC;
    Ok(rustix::fs::statx(file, "", flags, StatxFlags::SIZE)?.stx_size)
}

/// The unit that the file system prefers for transfers.
pub fn block_size(file: &File) -> io::Result<u64> {
    Ok(rustix::fs::fstat(file)?.st_blksize as u64)
}

/// What is equal on one host for exactly those descriptors whose writes a flush of any one covers.
pub fn cache_of(file: &File) -> Option<[u64; 2]> {
    rustix::fs::fstat(file).ok().map(|status| [status.st_dev, status.st_ino])
}

/// Reserves storage for the first `size` bytes, and keeps what they hold.
pub fn allocate(file: &File, size: u64) -> io::Result<()> {
    loop {
        // SAFETY: it takes only numbers. The C library covers file systems without `fallocate`.
        match unsafe { libc::posix_fallocate(file.as_raw_fd(), 0, size as libc::off_t) } {
            0 => return Ok(()),
            libc::EINTR => {}
            code => return Err(io::Error::from_raw_os_error(code)),
        }
    }
}

/// Has reads and writes on NFS go straight to the server. They then need no alignment.
pub fn bypass_cache(file: &File) -> io::Result<()> {
    Ok(rustix::fs::fcntl_setfl(file, rustix::fs::fcntl_getfl(file)? | OFlags::DIRECT)?)
}

/// Writes `bytes` to ascending `pieces` within the length of a [local](FileSystem::Local) file, in
/// one copy. Returns whether all were written.
///
/// Only the kernel touches the mapping, so a full disk or a truncation is a failed call, never a
/// `SIGBUS`.
pub fn scatter(file: &File, pieces: &[Range<u64>], bytes: &[u8]) -> bool {
    let [first, .., last] = pieces else { return false };
    let start = first.start - first.start % rustix::param::page_size() as u64;
    let (len, access) = ((last.end - start) as usize, ProtFlags::READ | ProtFlags::WRITE);
    // SAFETY: a new mapping changes no memory that is in use.
    let mapped =
        unsafe { rustix::mm::mmap(null_mut(), len, access, MapFlags::SHARED, file, start) };
    let Ok(base) = mapped else { return false };
    let place = |piece: &Range<u64>| libc::iovec {
        iov_base: base.wrapping_byte_add((piece.start - start) as usize),
        iov_len: (piece.end - piece.start) as usize,
    };
    let to: Vec<_> = pieces.iter().map(place).collect();
    let from = libc::iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() };
    // SAFETY: ascending pieces lie within the mapping, which nothing else refers to.
    unsafe {
        let copied =
            libc::process_vm_readv(libc::getpid(), to.as_ptr(), to.len() as _, &from, 1, 0);
        let _ = rustix::mm::munmap(base, len);
        copied == bytes.len() as isize
    }
}
