use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use memmap2::{Advice, MmapOptions, MmapRaw};

/// Whether this machine has an RDMA port that is up. It loads no library.
pub fn has_active_port() -> bool {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    entries(Path::new("/sys/class/infiniband"))
        .flat_map(|device| entries(&device.path().join("ports")))
        .filter_map(|port| fs::read_to_string(port.path().join("state")).ok())
        .any(|state| state.contains("ACTIVE"))
}

/// The bytes that this process may register, unless it may register any number.
pub fn locked_memory_limit() -> Option<usize> {
    const CAP_IPC_LOCK: u32 = 14;
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let capabilities = status.lines().find_map(|line| line.strip_prefix("CapEff:"));
    let capabilities = capabilities.and_then(|bits| u64::from_str_radix(bits.trim(), 16).ok());
    soft_limit().filter(|_| capabilities.unwrap_or(0) >> CAP_IPC_LOCK & 1 == 0)
}

fn soft_limit() -> Option<usize> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: it writes only to `limit`.
    unsafe { libc::getrlimit(libc::RLIMIT_MEMLOCK, &mut limit) };
    (limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur as usize)
}

/// Says what has failed. Queues are locked memory too, so any shortage may be of that.
pub fn explain(action: &str, cause: io::Error) -> io::Error {
    let is_shortage = matches!(cause.raw_os_error(), Some(libc::ENOMEM | libc::EPERM));
    let limit = soft_limit().filter(|_| is_shortage).map(|limit| limit >> 10);
    let hint = limit.map(|limit| format!("; locked memory is limited to {limit} KiB (ulimit -l)"));
    io::Error::new(cause.kind(), format!("cannot {action}: {cause}{}", hint.unwrap_or_default()))
}

/// Zeroed pages that a forked child does not get, so that they stay those that the device knows.
pub fn unforked_pages(len: usize) -> io::Result<MmapRaw> {
    let pages = MmapOptions::new().len(len).map_anon()?;
    pages.advise(Advice::DontFork)?;
    Ok(pages.into())
}

/// The folder of the library or program that holds this code, with no link in its path.
pub fn own_folder() -> Option<PathBuf> {
    // SAFETY: the information is plain data, and its name lives as long as this code is loaded.
    let name = unsafe {
        let mut information: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(own_folder as *const _, &mut information) != 0;
        is_found.then(|| CStr::from_ptr(information.dli_fname))?
    };
    Some(fs::canonicalize(OsStr::from_bytes(name.to_bytes())).ok()?.parent()?.to_owned())
}

#[cfg(feature = "ibverbs")]
pub fn stop_blocking(descriptor: i32) -> io::Result<()> {
    // SAFETY: it reads only the flag.
    match unsafe { libc::ioctl(descriptor, libc::FIONBIO, &1) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
