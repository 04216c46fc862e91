//! The other MPI libraries, and how each runs fastest.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

/// One way to run one library.
pub struct Setup {
    pub name: &'static str,
    pub prefix: PathBuf,
    /// Options for its `mpiexec`.
    pub flags: String,
    pub variables: Vec<(&'static str, OsString)>,
}

impl Setup {
    pub const TUTTI: &str = "tutti";
    pub const FLOOR: &str = "floor";

    /// The group's cases without MPI, which only starts them, if it has such a form.
    pub fn floor(prefix: &Path, group: &str) -> Option<Self> {
        let setup = Self::new(Self::FLOOR, prefix.to_owned(), "");
        match group {
            "small" | "large" | "threaded" | "onesided" => Some(setup),
            "tcp" => Some(setup.with("MPIBENCH_TCP", "1")),
            _ => None,
        }
    }

    pub fn tutti(prefix: &Path, group: &str) -> Self {
        let setup = Self::new(Self::TUTTI, prefix.to_owned(), "");
        if group == "tcp" { setup.with("TUTTI_TRANSPORT", "tcp") } else { setup }
    }

    fn new(name: &'static str, prefix: PathBuf, flags: impl Into<String>) -> Self {
        Self { name, prefix, flags: flags.into(), variables: Vec::new() }
    }

    fn with(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.push((name, value.into()));
        self
    }
}

/// The folder that holds them.
pub fn home() -> Result<PathBuf> {
    let given = env::var_os("MPI_PEERS").map(PathBuf::from);
    let home = given.or_else(|| Some(env::home_dir()?.join(".cache/mpi-peers")));
    Ok(std::path::absolute(home.context("there is no home folder; set MPI_PEERS")?)?)
}

/// Installs the libraries that are missing.
pub fn install() -> Result<()> {
    let (shell, home) = (Shell::new()?, home()?);
    let missing =
        |name: &str| Some(home.join(name)).filter(|prefix| !prefix.join("bin/mpiexec").exists());
    for name in ["mpich", "openmpi", "mvapich"] {
        if let Some(prefix) = missing(name) {
            cmd!(shell, "micromamba create -qy -p {prefix} -c conda-forge {name}").run()?;
        }
    }
    if let Some(prefix) = missing("impi") {
        cmd!(shell, "python3 -m venv {prefix}").run()?;
        let pip = prefix.join("bin/pip");
        cmd!(shell, "{pip} install -q impi-rt impi-devel").run()?;
    }
    Ok(())
}

/// The fastest known set-ups for `group`; it is `crowded` with more ranks than cores.
pub fn setups(group: &str, crowded: bool) -> Result<Vec<Setup>> {
    // It compares Tutti with itself, and some others abort or take minutes over it.
    if group == "growth" {
        return Ok(Vec::new());
    }
    let (home, crowded) = (home()?, crowded || ["threads", "spawn"].contains(&group));
    let open_mpi = |name, layers: &str| {
        Setup::new(
            name,
            home.join("openmpi"),
            format!("--allow-run-as-root --oversubscribe --mca pml {layers}"),
        )
    };
    let mut intel = Setup::new("intel", home.join("impi"), "")
        .with("I_MPI_ROOT", home.join("impi"))
        .with("I_MPI_FABRICS", "shm")
        .with("FI_PROVIDER_PATH", home.join("impi/lib"));
    if crowded {
        intel = intel.with("I_MPI_THREAD_YIELD", "2").with("I_MPI_SPIN_COUNT", "1");
    }
    if group == "tcp" {
        let over_tcp = |setup: Setup| setup.with("FI_PROVIDER", "tcp").with("FI_TCP_IFACE", "lo");
        let mpich = Setup::new("mpich", home.join("mpich"), "-bind-to core")
            .with("MPIR_CVAR_NOLOCAL", "1")
            .with("MPIR_CVAR_CH4_NETMOD", "ofi");
        let intel =
            intel.with("I_MPI_FABRICS", "ofi").with("LD_LIBRARY_PATH", home.join("impi/lib"));
        let open_mpi = open_mpi("openmpi", "ob1 --mca btl self,tcp --mca btl_tcp_if_include lo");
        return Ok(vec![over_tcp(mpich), open_mpi, over_tcp(intel)]);
    }
    let layers = match group {
        "threads" => "ob1 --mca btl self,sm --mca mpi_yield_when_idle 1 --bind-to none",
        "spawn" => {
            "ob1 --mca btl self,sm,tcp --mca btl_tcp_if_include lo --mca mpi_yield_when_idle 1"
        }
        _ => "ob1 --mca btl self,sm",
    };
    if group == "spawn" {
        intel = intel
            .with("I_MPI_FABRICS", "shm:ofi")
            .with("FI_PROVIDER", "tcp")
            .with("FI_TCP_IFACE", "lo");
        intel = intel.with("I_MPI_SPAWN", "on").with("LD_LIBRARY_PATH", home.join("impi/lib"));
    }
    let mut setups = vec![open_mpi("openmpi", layers), intel];
    // These two never yield the processor, so they take minutes over these groups.
    if !["crowded", "odd", "threads"].contains(&group) {
        let bind = if crowded { "" } else { "-bind-to core" };
        setups.extend(["mpich", "mvapich"].map(|name| Setup::new(name, home.join(name), bind)));
    }
    if !crowded {
        let layers = "ucx --mca pml_ucx_tls any --mca pml_ucx_devices any";
        setups.push(open_mpi("openmpi-ucx", layers).with("UCX_TLS", "self,sm"));
    }
    if group == "collective" {
        setups.push(open_mpi("openmpi-csm", "ob1 --mca btl self,sm --mca coll_sm_priority 100"));
    }
    Ok(setups)
}
