//! Splitting a communicator by colour, or by the hardware that its members share.

use mpi_launch::cpus::Level;
use smallvec::{SmallVec, smallvec};

use crate::{Comm, Error, ErrorClass, Group, Info, Result};

/// The colour of a member that wants no communicator.
const NO_COLOR: u32 = u32::MAX;

/// The levels of hardware within a host, from the largest down, as hwloc names them.
const LEVELS: [&str; 7] = ["Package", "NUMANode", "L3Cache", "L2Cache", "L1Cache", "Core", "PU"];
const HWLOC: &str = "hwloc://";
const SHARED_MEMORY: &str = "mpi_shared_memory";

/// What one member tells the others: its colour and key, and a context in case it comes first.
type Entry = [u64; 2];

/// Something that processes can share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    /// Memory.
    SharedMemory,
    /// One piece of hardware that holds all the CPUs that each may run on.
    Hardware(Level),
    /// The process set `mpi://WORLD`.
    Job,
    /// The process set `mpi://SELF`, which each has to itself.
    Process,
}

impl Resource {
    /// The info key that names a hardware resource.
    pub const KEY: &str = "mpi_hw_resource_type";

    /// The hardware that `info` names, if it is known.
    pub fn hardware_in(info: &Info) -> Option<Self> {
        let name = info.get(Self::KEY)?.trim();
        let name = name.strip_prefix(HWLOC).unwrap_or(name);
        if name == SHARED_MEMORY || name.eq_ignore_ascii_case("machine") {
            return Some(Self::SharedMemory);
        }
        Level::named(name).map(Self::Hardware)
    }

    /// The hardware or process set that `info` names, if it is known.
    pub fn named_in(info: &Info) -> Option<Self> {
        match info.get("mpi_pset_name").map(str::trim) {
            Some("mpi://WORLD") => Some(Self::Job),
            Some("mpi://SELF") => Some(Self::Process),
            _ => Self::hardware_in(info),
        }
    }

    /// For each kind of hardware, whether this process is confined to one piece of it.
    pub fn hardware_info() -> Result<Info> {
        let mut info = Info::new();
        for name in LEVELS {
            info.set(&format!("{HWLOC}{name}"), &unit_named(name).is_some().to_string())?;
        }
        Ok(info)
    }
}

fn unit(level: Level) -> Option<u32> {
    level.enclosing_unit().map(|unit| unit as u32)
}

fn unit_named(name: &str) -> Option<u32> {
    unit(Level::named(name)?)
}

impl Comm {
    /// The communicator of the members that pass the same `color`, ordered by `key` and then by
    /// their present ranks. Collective.
    ///
    /// An intercommunicator gives one between the members of that colour on its two sides, or
    /// `None` if one side has none.
    pub fn split(&self, color: Option<u32>, key: i32) -> Result<Option<Self>> {
        self.split_among(color, key, |_| true)
    }

    /// Splits, and leaves out the processes that are not `near`. Nearness must be a partition.
    fn split_among(
        &self,
        color: Option<u32>,
        key: i32,
        near: impl Fn(u32) -> bool,
    ) -> Result<Option<Self>> {
        if color == Some(NO_COLOR) {
            return Err(Error::new(
                ErrorClass::Arg,
                format_args!("the colour {NO_COLOR} is too large"),
            ));
        }
        let whole = self.whole();
        // With its sign flipped, the key sorts as an unsigned number.
        let order = u64::from(color.unwrap_or(NO_COLOR)) << 32 | u64::from(key as u32 ^ 1 << 31);
        let mut entries: SmallVec<[Entry; 32]> = smallvec![[0; 2]; whole.size() as usize];
        whole.allgather(&[order, self.mint(1)][..], entries.as_flattened_mut())?;
        self.confirm()?;
        let Some(color) = color else { return Ok(None) };

        let everyone = entries.iter().zip(whole.group().processes());
        let alike = everyone
            .filter(|&([order, _], process)| (order >> 32) as u32 == color && near(process));
        let mut members: SmallVec<[_; 32]> = alike.collect();
        let context = members[0].0[1];
        members.sort_by_key(|([order, _], _)| *order);
        let processes = members.iter().map(|&(_, process)| process);
        let Some(remote) = self.remote_group() else {
            return Ok(Some(self.child(context, processes.collect(), None)));
        };
        let side = |remote_side| {
            processes.clone().filter(|&p| remote.contains(p) == remote_side).collect()
        };
        let (ours, theirs): (Group, Group) = (side(false), side(true));
        Ok((theirs.size() > 0).then(|| self.child(context, ours, Some(theirs))))
    }

    /// Splits among the members that share one instance of `resource`. A process that passes
    /// `None`, or that may run on several instances, gets `None`. Collective.
    pub fn split_by(&self, resource: Option<Resource>, key: i32) -> Result<Option<Self>> {
        let runtime = self.runtime();
        let host = runtime.host_of(runtime.process);
        let on_this_host = |process| runtime.host_of(process) == host;
        match resource {
            None => self.split(None, key),
            Some(Resource::SharedMemory) => self.split_among(Some(0), key, on_this_host),
            Some(Resource::Hardware(level)) => self.split_among(unit(level), key, on_this_host),
            Some(Resource::Job) => {
                self.split_among(Some(0), key, |process| process < runtime.processes)
            }
            Some(Resource::Process) => self.split(Some(self.whole().rank()), key),
        }
    }

    /// Splits at the largest level of hardware that parts the members, and names that level.
    /// Collective; a member may call [`split_by`](Self::split_by) with `None` instead.
    pub fn split_by_any_hardware(&self, key: i32) -> Result<Option<(Self, String)>> {
        let Some(host) = self.split_by(Some(Resource::SharedMemory), key)? else { return Ok(None) };
        if host.whole().size() < self.whole().size() {
            return Ok(Some((host, SHARED_MEMORY.into())));
        }
        let ours = LEVELS.map(|name| unit_named(name).unwrap_or(NO_COLOR));
        let mut all = vec![ours; host.whole().size() as usize];
        host.whole().allgather(&ours[..], all.as_flattened_mut())?;
        let parts = |&level: &usize| all.iter().any(|theirs| theirs[level] != ours[level]);
        let Some(level) = (0..LEVELS.len()).find(parts) else { return Ok(None) };
        let part = host.split(Some(ours[level]).filter(|&unit| unit != NO_COLOR), 0)?;
        Ok(part.map(|part| (part, format!("{HWLOC}{}", LEVELS[level]))))
    }
}
