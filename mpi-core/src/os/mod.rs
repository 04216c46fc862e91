//! Everything that this crate asks of the operating system.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(windows)]
mod windows;

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(windows)]
pub use windows::*;

/// What a [`Poller`] reports.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Interest {
    Readable,
    Writable,
    /// Readable, once, until it is asked for again.
    ReadableOnce,
}

/// How a file system caches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileSystem {
    /// Only this host has it, and its mappings and writes share one page cache.
    Local,
    /// Each host has a cache that others' writes do not reach.
    Nfs,
    /// Any other, which is taken to follow POSIX, as Lustre and GPFS do.
    Other,
}
