//! Everything that this crate asks of the operating system.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(windows, all(test, loom)))]
pub mod waker;
#[cfg(windows)]
mod windows;

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(windows)]
pub use windows::*;

/// Which way [`copy_across`] moves bytes.
#[derive(Clone, Copy)]
pub enum Direction {
    Read,
    Write,
}
