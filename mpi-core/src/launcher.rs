//! This process's connection to whatever started it, which every layer may need for an error.

use std::sync::OnceLock;

use mpi_launch::Client;

use crate::error::other;
use crate::{Result, os};

static LAUNCHER: OnceLock<Client> = OnceLock::new();

/// Finds the launcher. This is done once.
pub fn find_launcher() -> Result<&'static Client> {
    let client = Client::from_env().map_err(other)?;
    Ok(LAUNCHER.get_or_init(|| client))
}

/// For code that is reached only through something that `init` has made.
pub fn launcher() -> &'static Client {
    LAUNCHER.get().expect("MPI is initialized")
}

/// Ends every process of the job. The launcher shows `message`, and exits with `status`.
pub fn abort(status: i32, message: &str) -> ! {
    os::flush_c_streams();
    match LAUNCHER.get() {
        Some(client) => client.abort(status, message),
        None => eprintln!("{message}"),
    }
    os::exit_at_once(status)
}

/// The name of this host.
pub fn host_name() -> String {
    os::host_name()
}

/// This process's rank in its job, which is the number by which a [`Group`](crate::Group) knows it, and the job's
/// size. They are known as soon as MPI [begins to start](crate::Starting).
pub fn place_in_job() -> Option<(u32, u32)> {
    LAUNCHER.get().map(|launcher| (launcher.rank(), launcher.size()))
}
