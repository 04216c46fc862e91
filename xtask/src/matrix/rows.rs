//! The rows of the matrix: what each needs, and the commands that it runs.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::bench::peers;

/// The programs of every row but the uneven ones: paths under `mpi-ffi/tests`, with arguments.
const COMMON: [&str; 7] = [
    "c/p2p/modes",
    "c/p2p/wildcards_and_probes",
    "c/coll/overlap",
    "c/comm/constructors",
    "c/rma/rma_atomic_sums",
    "c/sessions/sessions before",
    "c/dynamic/spawn parent",
];
/// The program that the checks in `ci/host-checks` use.
pub const EXCHANGE: &str = "hosts/exchange";

/// Where a row runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bed {
    Here,
    /// `ci/with-hosts`, with this network.
    Hosts(&'static str),
    Slurm,
    /// `ci/with-guests`.
    Guests,
}

impl Bed {
    pub const ALL: [Self; 6] = [
        Self::Here,
        Self::Hosts("plain"),
        Self::Hosts("awkward"),
        Self::Hosts("ipv6"),
        Self::Slurm,
        Self::Guests,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Here => "here",
            Self::Hosts(network) => network,
            Self::Slurm => "slurm",
            Self::Guests => "guests",
        }
    }

    /// The words that run a command in it.
    pub fn wrapper(self) -> Vec<PathBuf> {
        let script = |name| crate::root().join("ci").join(name);
        match self {
            Self::Here => vec!["env".into()],
            Self::Hosts(network) => vec![script("with-hosts"), "--network".into(), network.into()],
            Self::Slurm => vec![script("with-slurm")],
            Self::Guests => vec![script("with-guests")],
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Launcher {
    Mpiexec,
    Hydra,
    OpenMpi,
    /// With this protocol.
    Srun(&'static str),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// 5 ranks.
    OneHost,
    /// 5 ranks, dealt to 4 hosts.
    RoundRobin,
    /// 96 ranks, at 28 a host.
    Uneven,
}

#[derive(Clone, Copy)]
pub struct Row {
    pub bed: Bed,
    launcher: Launcher,
    placement: Placement,
    pub transport: &'static str,
}

pub fn rows() -> Vec<Row> {
    use {Launcher::*, Placement::*};
    let mut rows = Vec::new();
    let mut add = |bed, launchers: &[Launcher], shapes: &[(Placement, &'static str)]| {
        for &launcher in launchers {
            let row = |&(placement, transport)| Row { bed, launcher, placement, transport };
            rows.extend(shapes.iter().map(row));
        }
    };
    let across = [(RoundRobin, "auto"), (RoundRobin, "tcp"), (Uneven, "auto")];
    add(Bed::Here, &[Mpiexec, Hydra, OpenMpi], &[(OneHost, "shm"), (OneHost, "tcp")]);
    add(Bed::Hosts("plain"), &[Mpiexec, Hydra, OpenMpi], &across);
    add(Bed::Hosts("awkward"), &[Mpiexec], &across[..1]);
    add(Bed::Hosts("ipv6"), &[Mpiexec], &across[..1]);
    add(Bed::Slurm, &[Mpiexec, Srun("pmi2"), Srun("pmix")], &across);
    rows
}

impl Row {
    /// Its first two cells.
    pub fn name(&self) -> (String, &'static str) {
        let launcher = match (self.launcher, self.bed) {
            (Launcher::Mpiexec, Bed::Here | Bed::Guests) => "mpiexec".into(),
            (Launcher::Mpiexec, Bed::Hosts("plain")) => "mpiexec ssh".into(),
            (Launcher::Mpiexec, Bed::Hosts(network)) => format!("mpiexec ssh {network}"),
            (Launcher::Mpiexec, Bed::Slurm) => "mpiexec srun".into(),
            (Launcher::Hydra, _) => "hydra".into(),
            (Launcher::OpenMpi, _) => "openmpi".into(),
            (Launcher::Srun(protocol), _) => format!("srun {protocol}"),
        };
        let placement = match self.placement {
            Placement::OneHost => "one-host",
            Placement::RoundRobin => "round-robin",
            Placement::Uneven => "uneven",
        };
        (launcher, placement)
    }

    pub fn programs(&self) -> Vec<&'static str> {
        match (self.placement, self.transport) {
            (Placement::Uneven, _) => {
                vec!["hosts/exchange placed 28", "c/comm/comm_create_uneven_nodes 96"]
            }
            (Placement::RoundRobin, "auto") => {
                [&["c/comm/shared_split_matches_hosts 4"], &COMMON[..]].concat()
            }
            _ => COMMON.into(),
        }
    }

    /// The launcher and its options, or what is missing.
    pub fn command(&self, prefix: &Path) -> Result<(PathBuf, String), String> {
        let pick = |one_host, round_robin, uneven| match self.placement {
            Placement::OneHost => one_host,
            Placement::RoundRobin => round_robin,
            Placement::Uneven => uneven,
        };
        let peer = |name: &str| {
            let path =
                peers::home().map_err(|cause| cause.to_string())?.join(name).join("bin/mpiexec");
            if path.exists() { Ok(path) } else { Err(format!("{} not found", path.display())) }
        };
        let hosts =
            if matches!(self.bed, Bed::Hosts(_)) { "-hosts node1,node2,node3,node4" } else { "" };
        Ok(match self.launcher {
            Launcher::Mpiexec => {
                let shape = pick("-n 5", "-n 5 --map-by node --fanout 2", "-n 96 -ppn 28");
                (prefix.join("bin/mpiexec"), format!("{hosts} {shape}"))
            }
            Launcher::Hydra => {
                (peer("mpich")?, format!("{hosts} {}", pick("-n 5", "-n 5", "-n 96 -ppn 28")))
            }
            Launcher::OpenMpi => {
                let shape = pick(
                    "-n 5",
                    "-n 5 --host node1,node2,node3,node4 --map-by node",
                    "-n 96 --host node1:28,node2:28,node3:28,node4:28 --map-by slot",
                );
                (
                    peer("openmpi")?,
                    format!("--allow-run-as-root --oversubscribe --bind-to none {shape}"),
                )
            }
            Launcher::Srun("pmix") if !has_pmix() => return Err("libpmix-dev not found".into()),
            Launcher::Srun(protocol) => {
                let shape = pick("-N1 -n5", "-N4 -n5 -m cyclic", "-N4 -n96 -m plane=28");
                ("srun".into(), format!("--mpi={protocol} {shape}"))
            }
        })
    }

    /// What the launcher runs within.
    pub fn allocation(&self) -> &'static [&'static str] {
        if self.bed == Bed::Slurm { &["salloc", "-Q", "-N4", "--ntasks-per-node=28"] } else { &[] }
    }
}

/// Whether the package is there by which Slurm's plug-in finds PMIx.
fn has_pmix() -> bool {
    Command::new("pkg-config").args(["--exists", "pmix"]).status().is_ok_and(|end| end.success())
}
