//! The processors that a process may use.

use std::io;

use crate::os;

/// A piece of hardware that CPUs share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// One CPU, as the kernel counts them.
    HardwareThread,
    /// A core, with all its hardware threads.
    Core,
    /// A first-level data cache.
    L1Cache,
    /// A second-level cache.
    L2Cache,
    /// A third-level cache.
    L3Cache,
    /// A NUMA node.
    MemoryNode,
    /// A processor package, or socket.
    Package,
}

impl Level {
    /// The level with one of the usual names, such as `core`, `numa` or `socket`, in any case.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name.to_ascii_lowercase().as_str() {
            "hwthread" | "pu" => Self::HardwareThread,
            "core" => Self::Core,
            "l1cache" => Self::L1Cache,
            "l2cache" => Self::L2Cache,
            "l3cache" => Self::L3Cache,
            "numa" | "numanode" => Self::MemoryNode,
            "socket" | "package" => Self::Package,
            _ => return None,
        })
    }

    /// A number for the unit of this level that holds all the [`inherited`] CPUs, if one does.
    pub fn enclosing_unit(self) -> Option<usize> {
        let mut units = inherited().ok()?.into_iter().map(|cpu| os::unit_of(cpu, self).ok());
        let first = units.next()??;
        units.all(|unit| unit == Some(first)).then_some(first)
    }
}

/// The numbers of the CPUs that the calling thread may run on, in ascending order.
pub fn inherited() -> io::Result<Vec<usize>> {
    os::affinity()
}

/// How many CPUs' worth of time the cgroup grants, if that is less than [`inherited`] offers.
pub fn quota() -> Option<usize> {
    let usable = os::parallelism().ok()?;
    (usable < inherited().ok()?.len()).then_some(usable)
}

/// Gives each CPU its share of a job that needs them all, without binding anything.
///
/// Rank `index` of the `count` on this host calls it after the last sleep of its start-up, since
/// the kernel tends to wake ranks on the CPU of whoever woke them. The thread moves, and then may
/// run on all its CPUs again. While there are CPUs to spare, nothing happens: the kernel knows
/// better which are idle.
pub fn spread(index: usize, count: usize) -> io::Result<()> {
    let cpus = inherited()?;
    if cpus.len() < 2 || count < cpus.len() {
        return Ok(());
    }
    os::CpuMask::of(&[cpus[index % cpus.len()]]).apply()?;
    os::CpuMask::of(&cpus).apply()
}
