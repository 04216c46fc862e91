//! Windows has no verbs, so no port is found, and no plug-in is looked for.

use std::io;
use std::path::PathBuf;

use memmap2::{MmapOptions, MmapRaw};

/// Whether this machine has an RDMA port that is up.
pub fn has_active_port() -> bool {
    false
}

/// The bytes that this process may register, unless it may register any number.
pub fn locked_memory_limit() -> Option<usize> {
    None
}

/// Says what has failed.
pub fn explain(action: &str, cause: io::Error) -> io::Error {
    io::Error::new(cause.kind(), format!("cannot {action}: {cause}"))
}

/// Zeroed pages.
pub fn unforked_pages(len: usize) -> io::Result<MmapRaw> {
    Ok(MmapOptions::new().len(len).map_anon()?.into())
}

/// Where the plug-in would be.
pub fn own_folder() -> Option<PathBuf> {
    None
}
