//! CPUs, which Windows keeps in groups. Ours are numbered as 64 times the group, plus the place in it.

use std::io;
use std::ptr::null_mut;
use std::sync::LazyLock;

use windows_sys::Win32::System::SystemInformation::*;
use windows_sys::Win32::System::Threading::{
    GetActiveProcessorCount, GetActiveProcessorGroupCount, GetCurrentProcess, GetCurrentThread,
    GetProcessAffinityMask, GetThreadGroupAffinity, SetThreadGroupAffinity,
};

use super::check;
use crate::cpus::Level;

const GROUP: usize = usize::BITS as usize;

pub(super) fn groups() -> u16 {
    // SAFETY: the call has no preconditions.
    unsafe { GetActiveProcessorGroupCount() }
}

fn cpus_in(set: &GROUP_AFFINITY) -> impl Iterator<Item = usize> + use<> {
    let (first, mask) = (usize::from(set.Group) * GROUP, set.Mask);
    (0..GROUP).filter(move |bit| mask >> bit & 1 != 0).map(move |bit| first + bit)
}

fn whole(group: u16) -> GROUP_AFFINITY {
    // SAFETY: the call takes only a number.
    let count = unsafe { GetActiveProcessorCount(group) };
    let mask = usize::MAX.unbounded_shr(usize::BITS.saturating_sub(count));
    GROUP_AFFINITY { Mask: mask, Group: group, Reserved: [0; 3] }
}

fn of_thread() -> io::Result<GROUP_AFFINITY> {
    let mut own = whole(0);
    // SAFETY: it writes only to `own`.
    check(unsafe { GetThreadGroupAffinity(GetCurrentThread(), &mut own) }).map(|()| own)
}

/// The CPUs that the calling thread may run on. One that has all of its group may move to any other.
pub fn affinity() -> io::Result<Vec<usize>> {
    let (mut own, mut of_process, mut of_system) = (of_thread()?, 0, 0);
    // SAFETY: it writes only to the two masks.
    check(unsafe { GetProcessAffinityMask(GetCurrentProcess(), &mut of_process, &mut of_system) })?;
    // Zero stands for a process in several groups.
    own.Mask &= if of_process == 0 { usize::MAX } else { of_process };
    if own.Mask != whole(own.Group).Mask {
        return Ok(cpus_in(&own).collect());
    }
    Ok((0..groups()).flat_map(|group| cpus_in(&whole(group))).collect())
}

/// How many CPUs' worth of time the process may use.
pub fn parallelism() -> io::Result<usize> {
    Ok(affinity()?.len())
}

/// A set of CPUs. A thread can be confined only to those of one group.
pub struct CpuMask(Vec<usize>);

impl CpuMask {
    /// The set of `cpus`, which come from [`affinity`].
    pub fn of(cpus: &[usize]) -> Self {
        Self(cpus.into())
    }

    fn in_group(&self, group: usize) -> GROUP_AFFINITY {
        let bits = self.0.iter().filter(|&cpu| cpu / GROUP == group).map(|cpu| 1 << (cpu % GROUP));
        GROUP_AFFINITY { Mask: bits.fold(0, |a, b| a | b), Group: group as u16, Reserved: [0; 3] }
    }

    pub(super) fn first_group(&self) -> GROUP_AFFINITY {
        self.in_group(self.0.first().map_or(0, |cpu| cpu / GROUP))
    }

    /// Confines the calling thread to the set, in its present group if it can.
    pub fn apply(&self) -> io::Result<()> {
        let here = self.in_group(of_thread()?.Group.into());
        let set = if here.Mask == 0 { self.first_group() } else { here };
        // SAFETY: it only reads `set`.
        check(unsafe { SetThreadGroupAffinity(GetCurrentThread(), &set, null_mut()) })
    }
}

/// Every core, cache, memory node and package, with its CPUs.
fn units() -> Vec<(Level, Vec<usize>)> {
    type Record = SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX;
    let (mut units, mut len) = (Vec::new(), 0);
    // SAFETY: the second call gets the room that the first asks for. It writes records that state
    // their size and kind, and end in as many masks as they say.
    unsafe {
        GetLogicalProcessorInformationEx(RelationAll, null_mut(), &mut len);
        let mut memory = vec![0_u64; (len as usize + size_of::<Record>()).div_ceil(8)];
        let mut next = memory.as_mut_ptr().cast::<Record>();
        if GetLogicalProcessorInformationEx(RelationAll, next, &mut len) == 0 {
            return units;
        }
        let end = next.byte_add(len as usize);
        while next < end {
            let (record, part) = (next.read_unaligned(), &raw const (*next).Anonymous);
            next = next.byte_add(record.Size as usize);
            let (fixed, cache) = (record.Anonymous, record.Anonymous.Cache);
            let of_processor =
                (fixed.Processor.GroupCount, (&raw const (*part).Processor.GroupMask).cast());
            let of_cache = (cache.GroupCount, (&raw const (*part).Cache.Anonymous).cast());
            let of_node =
                (fixed.NumaNode.GroupCount, (&raw const (*part).NumaNode.Anonymous).cast());
            #[allow(non_upper_case_globals)]
            let (level, (count, masks)): (_, (u16, *const GROUP_AFFINITY)) =
                match record.Relationship {
                    RelationProcessorCore => (Level::Core, of_processor),
                    RelationProcessorPackage => (Level::Package, of_processor),
                    RelationNumaNode => (Level::MemoryNode, of_node),
                    RelationCache if cache.Type != CacheInstruction => match cache.Level {
                        1 => (Level::L1Cache, of_cache),
                        2 => (Level::L2Cache, of_cache),
                        3 => (Level::L3Cache, of_cache),
                        _ => continue,
                    },
                    _ => continue,
                };
            // Before Windows 11, caches and nodes have one mask and leave the count at zero.
            let sets = (0..count.max(1).into()).map(|index| masks.add(index).read_unaligned());
            units.push((level, sets.flat_map(|set| cpus_in(&set)).collect()));
        }
    }
    units
}

/// A number that exactly those CPUs have in common that share their `level` with `cpu`.
pub fn unit_of(cpu: usize, level: Level) -> io::Result<usize> {
    static UNITS: LazyLock<Vec<(Level, Vec<usize>)>> = LazyLock::new(units);
    match UNITS.iter().find(|(kind, cpus)| *kind == level && cpus.contains(&cpu)) {
        Some((_, cpus)) => Ok(cpus[0]),
        None if level == Level::HardwareThread => Ok(cpu),
        None => Err(io::Error::other(format!("the system names no {level:?} for CPU {cpu}"))),
    }
}
