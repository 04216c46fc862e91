//! An `mpiexec` of a process's own, which spawns for it when its launcher is not ours.

use std::path::PathBuf;
use std::process::{Child, Command};

use crate::os::{self, LauncherSocket};
use crate::pmi::connection::Connection;
use crate::spawn::HELPER_FLAG;
use crate::{Error, Result};

const PATH_VARIABLE: &str = "TUTTI_MPIEXEC";

pub struct Helper {
    pub connection: Connection,
    process: Child,
}

impl Helper {
    pub fn start() -> Result<Self> {
        let program = program();
        let refusal = |cause: &dyn std::fmt::Display| {
            Error::Spawn(format!(
                "spawning needs Tutti's mpiexec, but {program:?} {cause}; {PATH_VARIABLE} names another"
            ))
        };
        let (ours, theirs) = LauncherSocket::pair()?;
        let started = Command::new(&program).arg(HELPER_FLAG).stdin(theirs).spawn();
        let mut process = started.map_err(|cause| refusal(&format!("cannot be run: {cause}")))?;
        match Connection::greet(ours) {
            Ok(connection) if connection.is_ours() => Ok(Self { connection, process }),
            _ => {
                let _ = process.kill().and_then(|()| process.wait());
                Err(refusal(&"is not of this library"))
            }
        }
    }

    /// Lets the spawned processes run on, and has this one's exit wait for them.
    pub fn dismiss(self) -> Result<()> {
        self.connection.finalize()?;
        os::await_at_exit(self.process);
        Ok(())
    }
}

/// The `mpiexec` that the user chose, the one installed with this code, or the one on `PATH`.
fn program() -> PathBuf {
    let file = format!("bin/mpiexec{}", std::env::consts::EXE_SUFFIX);
    let installed = || Some(os::own_file()?.parent()?.parent()?.join(file));
    let chosen = std::env::var_os(PATH_VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from);
    chosen.or_else(|| installed().filter(|path| path.exists())).unwrap_or_else(|| "mpiexec".into())
}
