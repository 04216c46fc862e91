//! The hosts in use, the tree that joins them, and the commands that reach them.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{self, PathBuf};
use std::time::Duration;
use std::{env, io};

use super::channel::{HERE, HostId};
use super::hosts::Entry;
use super::order::Route;
use crate::os::host;

/// The option that makes `mpiexec` serve another, on its standard input and output.
pub const AGENT_FLAG: &str = "--serve-host";

/// Variables by which the job's own shape, or the user's wishes for its ranks, would bear on a step
/// of one task.
const STEP_VARIABLES: &str = "SLURM_NTASKS SLURM_NPROCS SLURM_NTASKS_PER_NODE SLURM_NTASKS_PER_CORE \
    SLURM_NTASKS_PER_SOCKET SLURM_NTASKS_PER_GPU SLURM_CPUS_PER_TASK SRUN_CPUS_PER_TASK \
    SLURM_TRES_PER_TASK SLURM_GPUS_PER_TASK SLURM_DISTRIBUTION SLURM_HOSTFILE SLURM_HINT SLURM_EXACT \
    SLURM_EXCLUSIVE SLURM_LABELIO SLURM_STDINMODE SLURM_STDOUTMODE SLURM_STDERRMODE SLURM_CPU_BIND \
    SLURM_CPU_BIND_LIST SLURM_CPU_BIND_TYPE SLURM_CPU_BIND_VERBOSE";

/// What Slurm says of each node, such as which GPUs the job has there.
const OF_A_NODE: &str = "SLURMD_NODENAME SLURM_NODEID SLURM_CPUS_ON_NODE SLURM_GPUS_ON_NODE \
    CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES ZE_AFFINITY_MASK GPU_DEVICE_ORDINAL";

/// A kind of program that runs a command on another host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launcher {
    /// Anything that takes a host and a shell command.
    Ssh,
    Srun,
    /// None: every host is pretended by this one.
    Fork,
}

/// How the user wants hosts reached.
#[derive(Clone, Debug)]
pub struct Access {
    pub launcher: Option<Launcher>,
    pub program: Option<PathBuf>,
    /// The most hosts that one host reaches itself.
    pub fanout: u32,
    pub patience: Duration,
}

impl Default for Access {
    fn default() -> Self {
        Self { launcher: None, program: None, fanout: 32, patience: Duration::from_secs(20) }
    }
}

pub struct Host {
    pub name: String,
    pub parent: HostId,
    pub is_lost: bool,
}

/// The hosts by their numbers. A host's parent has a lower one.
pub struct Cluster {
    pub hosts: Vec<Host>,
    by_name: HashMap<String, HostId>,
    allocated: HashSet<String>,
    access: Access,
}

impl Cluster {
    pub fn new(access: Access, allocation: &[Entry]) -> Self {
        let here = Host { name: host::name(), parent: HERE, is_lost: false };
        let mut own: Vec<_> = ["localhost", "127.0.0.1", "::1"].map(String::from).into();
        own.extend(env::var("SLURMD_NODENAME"));
        Self {
            hosts: vec![here],
            by_name: own.into_iter().map(|name| (name, HERE)).collect(),
            allocated: allocation.iter().map(|entry| entry.name.clone()).collect(),
            access,
        }
    }

    pub fn name(&self, id: HostId) -> &str {
        &self.hosts[id as usize].name
    }

    /// The number of the host called `name`, if it is in use.
    pub fn known(&self, name: &str) -> Option<HostId> {
        self.by_name.get(name).copied().filter(|&id| !self.hosts[id as usize].is_lost)
    }

    pub fn is_lost(&self, name: &str) -> bool {
        self.by_name.contains_key(name) && self.known(name).is_none()
    }

    /// The number of the host called `name`, which is added if it is new or has been lost. No name
    /// is looked up.
    pub fn find(&mut self, name: &str) -> HostId {
        if let Some(id) = self.known(name) {
            return id;
        }
        let short_for = |short: &str, long: &str| {
            [long, long.split('.').next().unwrap_or(long)]
                .iter()
                .any(|n| n.eq_ignore_ascii_case(short))
        };
        let mut id = HERE;
        if !short_for(name, self.name(HERE)) && !short_for(self.name(HERE), name) {
            id = self.hosts.len() as HostId;
            let parent = (id - 1) / self.access.fanout;
            let parent = if self.hosts[parent as usize].is_lost { HERE } else { parent };
            self.hosts.push(Host { name: name.into(), parent, is_lost: false });
        }
        self.by_name.insert(name.into(), id);
        id
    }

    /// Forgets the hosts from `first` on, which have not been reached.
    pub fn truncate(&mut self, first: HostId) {
        self.hosts.truncate(first as usize);
        self.by_name.retain(|_, id| *id < first);
    }

    /// Notes that a host is gone, and gives it and all that were reached through it.
    pub fn lose(&mut self, id: HostId) -> Vec<HostId> {
        let (mut lost, mut unvisited) = (Vec::new(), vec![id]);
        while let Some(id) = unvisited.pop() {
            self.hosts[id as usize].is_lost = true;
            lost.push(id);
            let first = u64::from(id) * u64::from(self.access.fanout) + 1;
            let children = (first..self.hosts.len() as u64).take(self.access.fanout as usize);
            let is_child = |child: &u64| self.hosts[*child as usize].parent == id;
            unvisited.extend(children.filter(is_child).map(|child| child as HostId));
        }
        lost
    }

    /// Whether the user's program has this name, if there is one.
    fn program_is(&self, name: &str) -> Option<bool> {
        let file = self.access.program.as_ref()?.file_name().unwrap_or_default();
        Some(file == name || *file == *format!("{name}{}", env::consts::EXE_SUFFIX))
    }

    fn launcher(&self, id: HostId) -> Launcher {
        let in_slurm = self.program_is("srun").unwrap_or(self.allocated.contains(self.name(id)));
        self.access.launcher.unwrap_or(if in_slurm { Launcher::Srun } else { Launcher::Ssh })
    }

    /// The variables whose values here would be false on that host.
    pub fn own_variables(&self, id: HostId) -> impl Iterator<Item = OsString> {
        let of_slurm = if self.launcher(id) == Launcher::Srun { OF_A_NODE } else { "" };
        let names = host::VARIABLES.split(' ').chain(of_slurm.split_whitespace());
        names.filter(move |_| id != HERE).map(OsString::from)
    }

    /// The command that starts our agent on a host. It holds nothing of the job's.
    pub fn route(&self, id: HostId) -> io::Result<Route> {
        let (name, access) = (self.name(id), &self.access);
        let chosen = access.program.as_ref();
        let program = |usual: &str| match chosen {
            Some(path) if path.components().count() > 1 => path::absolute(path).map(Into::into),
            Some(bare) => Ok(OsString::from(bare)),
            None => Ok(usual.into()),
        };
        let words = |text: &'static str| text.split_whitespace().map(OsString::from);
        let (mut command, mut hidden, own) = (Vec::new(), Vec::new(), env::current_exe()?);
        match self.launcher(id) {
            Launcher::Fork => command.push(own.into()),
            Launcher::Srun => {
                command.push(program("srun")?);
                command.extend(words(
                    "--nodes=1 --ntasks=1 --overlap --whole --mpi=none --cpu-bind=none --unbuffered \
                     --export=ALL --chdir=/ --job-name=mpiexec",
                ));
                command.extend([format!("--nodelist={name}").into(), own.into()]);
                hidden.extend(words(STEP_VARIABLES));
            }
            Launcher::Ssh => {
                command.push(program("ssh")?);
                if self.program_is("ssh").unwrap_or(true) {
                    // No prompt could be answered, and a host that falls silent must be noticed.
                    command.extend(words("-T -x -o BatchMode=yes -o ServerAliveInterval=20"));
                }
                command.extend([name.into(), host::shell_word(own.as_os_str())?]);
            }
        }
        command.push(AGENT_FLAG.into());
        let patience_ms = access.patience.as_millis().try_into().unwrap_or(u32::MAX);
        Ok(Route { command, hidden, patience_ms })
    }
}
