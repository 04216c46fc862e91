//! The `mpiexec` program.
//!
//! The *first process* decides everything: it places ranks, serves PMI, merges output and judges
//! each exit. Every other host runs an *agent*, reached through the standard streams of an ssh or
//! `srun`; agents reach further agents, in a tree. On each host, *relays* start ranks, hold their
//! descriptors, and end them if the way to the first process closes. Only bytes pass between all
//! these, and none listens on a port.

mod agent;
mod channel;
mod cluster;
mod failure;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod hosts;
mod job;
mod options;
mod order;
mod page;
mod placement;
mod plan;
mod site;
mod survey;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use self::failure::Failure;
use self::options::{Options, Request};
use self::plan::Planner;
use crate::os::host;
use crate::spawn::HELPER_FLAG;

const VERSION: &str = concat!("mpiexec (Tutti) ", env!("CARGO_PKG_VERSION"), "\n");

/// # Safety
/// As for [`main`].
unsafe fn run(arguments: Vec<OsString>) -> Result<u8, Failure> {
    host::raise_descriptor_limit();
    let (planner, plan) = if arguments == [cluster::AGENT_FLAG] {
        // SAFETY: the caller has one thread.
        return Ok(unsafe { agent::run() }.map(|()| 0)?);
    } else if arguments == [HELPER_FLAG] {
        (Planner::new(Options::default())?, None)
    } else {
        let mut planner = match options::parse(arguments, |name| std::env::var_os(name))? {
            Request::Job(options) => Planner::new(*options)?,
            Request::Help => return print(include_str!("usage.txt")),
            Request::Version => return print(VERSION),
            Request::Survey => return print(&format!("{VERSION}{}", survey::text()?)),
        };
        let plan = planner.first_job()?;
        if planner.options.dry_run {
            return print(&planner.describe(&plan)?);
        }
        (planner, Some(plan))
    };
    // SAFETY: the caller has one thread.
    unsafe { job::run(planner, plan) }
}

fn print(text: &str) -> Result<u8, Failure> {
    Ok(io::stdout().write_all(text.as_bytes()).map(|()| 0)?)
}

/// Does what the command line `arguments` ask, and gives the exit status.
///
/// # Safety
/// The process has one thread, since it is forked.
pub unsafe fn main(arguments: Vec<OsString>) -> ExitCode {
    // SAFETY: the caller has one thread.
    ExitCode::from(unsafe { run(arguments) }.unwrap_or_else(|failure| {
        let _ = io::stderr().write_all(failure.line.as_bytes());
        failure.status
    }))
}
