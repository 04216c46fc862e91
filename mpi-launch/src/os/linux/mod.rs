#[cfg(feature = "launcher")]
pub mod bell;
#[cfg(feature = "launcher")]
pub mod host;
#[cfg(feature = "launcher")]
pub mod process;
mod rank;
#[cfg(feature = "launcher")]
pub mod signal;
#[cfg(feature = "launcher")]
pub mod stream;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::{fs, io};

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

pub use self::rank::*;
use crate::cpus::Level;

/// The text that has these bytes.
pub fn text(bytes: &[u8]) -> OsString {
    OsStr::from_bytes(bytes).to_owned()
}

/// The CPUs that the calling thread may run on.
pub fn affinity() -> io::Result<Vec<usize>> {
    let set = sched_getaffinity(None)?;
    Ok((0..CpuSet::MAX_CPU).filter(|&cpu| set.is_set(cpu)).collect())
}

/// How many CPUs' worth of time the process may use.
pub fn parallelism() -> io::Result<usize> {
    Ok(std::thread::available_parallelism()?.get())
}

/// A set of CPUs in the kernel's form.
pub struct CpuMask(CpuSet);

impl CpuMask {
    /// The set of `cpus`, which come from [`affinity`].
    pub fn of(cpus: &[usize]) -> Self {
        let mut set = CpuSet::new();
        cpus.iter().for_each(|&cpu| set.set(cpu));
        Self(set)
    }

    /// Confines the calling thread to the set.
    pub fn apply(&self) -> io::Result<()> {
        Ok(sched_setaffinity(None, &self.0)?)
    }
}

/// A number that exactly those CPUs have in common that share their `level` with `cpu`.
pub fn unit_of(cpu: usize, level: Level) -> io::Result<usize> {
    let folder = PathBuf::from(format!("/sys/devices/system/cpu/cpu{cpu}"));
    let siblings = match level {
        Level::HardwareThread => return Ok(cpu),
        Level::Core => "topology/thread_siblings_list",
        Level::L1Cache => "cache/index0/shared_cpu_list",
        Level::L2Cache => "cache/index2/shared_cpu_list",
        Level::L3Cache => "cache/index3/shared_cpu_list",
        Level::Package => "topology/core_siblings_list",
        Level::MemoryNode => {
            let node = |entry: fs::DirEntry| {
                entry.file_name().to_str()?.strip_prefix("node")?.parse().ok()
            };
            return Ok(fs::read_dir(folder)?.flatten().find_map(node).unwrap_or(0));
        }
    };
    let list = fs::read_to_string(folder.join(siblings))?;
    list.split([',', '-', '\n']).next().unwrap_or_default().parse().map_err(io::Error::other)
}
