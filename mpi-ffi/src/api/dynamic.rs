//! Spawning, ports, published names, and disconnecting.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mpi_core::{Port, Program};

use super::numbers::{length, unsigned};
use super::prelude::*;
use crate::os;

static PORTS: Mutex<BTreeMap<String, Arc<Port>>> = Mutex::new(BTreeMap::new());

/// Converts an argument that only the root may look at.
macro_rules! at_root {
    ($type:ty, $name:ident) => {
        // SAFETY: it is the root's, for which the C caller vouches.
        unsafe { <$type>::from_c($name, stringify!($name)) }
    };
}

fn root_rank(root: c_int) -> Result<u32> {
    unsigned(root, ErrorClass::Root, "root")
}

fn not_open() -> Error {
    // The name is a secret, so it stays out of logs.
    Error::new(ErrorClass::Port, "the port is not open in this process")
}

#[procedure]
fn open_port(mpi: &Universe, _info: Info, mut port_name: TextOut) -> Result<()> {
    let port = mpi.open_port()?;
    port_name.set(port.name(), MPI_MAX_PORT_NAME)?;
    lock(&PORTS).insert(port.name().into(), Arc::new(port));
    Ok(())
}

#[procedure]
fn close_port(_mpi: &Universe, port_name: Text<'_>) -> Result<()> {
    let port = lock(&PORTS).remove(port_name.trim());
    port.map(drop).ok_or_else(not_open)
}

#[procedure]
fn comm_accept(
    port_name: *const c_char,
    _info: MPI_Info,
    root: c_int,
    comm: &Comm,
    newcomm: Out<Comm>,
) -> Result<()> {
    newcomm.set_raw(MPI_COMM_NULL);
    let port =
        || lock(&PORTS).get(at_root!(Text<'_>, port_name)?.trim()).cloned().ok_or_else(not_open);
    newcomm.set(comm.accept(root_rank(root)?, port)?)
}

fn patience(info: &Info) -> Result<Duration> {
    let Some(text) = info.get("timeout") else { return Ok(Port::DEFAULT_PATIENCE) };
    let seconds =
        text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or_else(|| {
        Error::new(
            ErrorClass::InfoValue,
            format_args!("timeout is {text:?}, not a number of seconds"),
        )
    })
}

#[procedure]
fn comm_connect(
    port_name: *const c_char,
    info: MPI_Info,
    root: c_int,
    comm: &Comm,
    newcomm: Out<Comm>,
) -> Result<()> {
    newcomm.set_raw(MPI_COMM_NULL);
    let port =
        || Ok((at_root!(Text<'_>, port_name)?.to_string(), patience(&at_root!(Info, info)?)?));
    newcomm.set(comm.connect(root_rank(root)?, port)?)
}

#[procedure]
fn comm_join(mpi: &Universe, fd: c_int, intercomm: Out<Comm>) -> Result<()> {
    intercomm.set_raw(MPI_COMM_NULL);
    let unusable = |cause| Error::new(ErrorClass::Arg, format_args!("`fd` is {fd}: {cause}"));
    intercomm.set(mpi.join_over(os::socket(fd).map_err(unusable)?)?)
}

#[procedure]
fn comm_disconnect(comm: Freed<Comm>) -> Result<()> {
    comm.check()?;
    comm.disconnect()?;
    comm.take().map(drop)
}

#[procedure]
fn publish_name(
    mpi: &Universe,
    service_name: Text<'_>,
    _info: Info,
    port_name: Text<'_>,
) -> Result<()> {
    if port_name.len() >= MPI_MAX_PORT_NAME as usize {
        return Err(Error::new(
            ErrorClass::Port,
            "`port_name` does not fit in MPI_MAX_PORT_NAME bytes",
        ));
    }
    mpi.publish_name(&service_name, &port_name)
}

#[procedure]
fn unpublish_name(
    mpi: &Universe,
    service_name: Text<'_>,
    _info: Info,
    port_name: Text<'_>,
) -> Result<()> {
    mpi.unpublish_name(&service_name, &port_name)
}

#[procedure]
fn lookup_name(
    mpi: &Universe,
    service_name: Text<'_>,
    _info: Info,
    mut port_name: TextOut,
) -> Result<()> {
    port_name.set(&mpi.lookup_name(&service_name)?, MPI_MAX_PORT_NAME).map(drop)
}

#[procedure]
fn comm_get_parent(mpi: &Universe, parent: Out<Comm>) -> Result<()> {
    // The context tells whether the handle still means the parent, or has been freed and reused.
    static PARENT: Mutex<Option<(MPI_Comm, u64)>> = Mutex::new(None);
    let mut known = lock(&PARENT);
    if let Some(comm) = mpi.take_parent() {
        let context = comm.context();
        *known = Some((comm.into_handle()?, context));
    }
    let live = known.filter(|&(handle, context)| {
        Comm::find(handle).is_some_and(|comm| comm.context() == context)
    });
    parent.set_raw(live.map_or(MPI_COMM_NULL, |(handle, _)| handle));
    Ok(())
}

/// # Safety
/// `command` is null or a C string, and `argv` is null or a list of them that ends in null.
unsafe fn program(
    command: *const c_char,
    argv: *mut *mut c_char,
    maxprocs: c_int,
    info: MPI_Info,
) -> Result<Program> {
    if command.is_null() {
        return Err(null_pointer("command"));
    }
    let info = at_root!(Info, info)?;
    // SAFETY: the caller's promise.
    let (command, arguments) = unsafe {
        let words = (0..).map_while(|index| (!argv.is_null()).then(|| *argv.add(index)));
        let words = words.take_while(|word| !word.is_null());
        (os::word(command), words.map(|word| os::word(word)).collect::<Vec<OsString>>())
    };
    let pairs =
        info.get("env").into_iter().flat_map(str::lines).filter_map(|line| line.split_once('='));
    Ok(Program {
        command,
        arguments,
        count: length(maxprocs, "maxprocs")? as u32,
        hosts: info.get("host").map(Into::into),
        host_file: info.get("hostfile").map(Into::into),
        directory: info.get("wdir").map(Into::into),
        search_path: info.get("path").map(Into::into),
        variables: pairs.map(|(name, value)| (name.into(), value.into())).collect(),
    })
}

/// After a failure only the root knows how many codes there are.
fn spawn(
    comm: &Comm,
    root: c_int,
    programs: impl FnOnce() -> Result<Vec<Program>>,
    intercomm: Out<Comm>,
    mut errcodes: ArrayOut<c_int>,
) -> Result<()> {
    intercomm.set_raw(MPI_COMM_NULL);
    // A child that fails would take with it what this process has not written yet.
    os::buffer_output_by_line();
    let mut asked = 0;
    let counted = || {
        programs()
            .inspect(|programs| asked = programs.iter().map(|program| program.count as usize).sum())
    };
    let children = comm.spawn(root_rank(root)?, counted);
    if !errcodes.as_ptr().is_null() {
        match &children {
            Ok(children) => errcodes.get(children.peers().size() as usize)?.fill(MPI_SUCCESS),
            Err(_) => errcodes.get(asked)?.fill(MPI_ERR_SPAWN),
        }
    }
    intercomm.set(children?)
}

#[procedure]
fn comm_spawn(
    command: *const c_char,
    #[c("char *$[]")] argv: *mut *mut c_char,
    maxprocs: c_int,
    info: MPI_Info,
    root: c_int,
    comm: &Comm,
    intercomm: Out<Comm>,
    array_of_errcodes: ArrayOut<c_int>,
) -> Result<()> {
    // SAFETY: these are the root's arguments, for which the C caller vouches.
    let programs = || Ok(vec![unsafe { program(command, argv, maxprocs, info) }?]);
    spawn(comm, root, programs, intercomm, array_of_errcodes)
}

#[procedure]
fn comm_spawn_multiple(
    count: c_int,
    #[c("char *$[]")] mut array_of_commands: ArrayOut<*mut c_char>,
    #[c("char **$[]")] mut array_of_argv: ArrayOut<*mut *mut c_char>,
    array_of_maxprocs: Array<c_int>,
    array_of_info: Array<MPI_Info>,
    root: c_int,
    comm: &Comm,
    intercomm: Out<Comm>,
    array_of_errcodes: ArrayOut<c_int>,
) -> Result<()> {
    let programs = || {
        let count = length(count, "count")?;
        let (maxprocs, infos) = (array_of_maxprocs.get(count)?, array_of_info.get(count)?);
        let lists = array_of_argv.get(if array_of_argv.as_ptr().is_null() { 0 } else { count })?;
        let each = array_of_commands.get(count)?.iter().enumerate().map(|(index, &command)| {
            let argv = lists.get(index).copied().unwrap_or_default();
            // SAFETY: these are the root's arguments, for which the C caller vouches.
            unsafe { program(command, argv, maxprocs[index], infos[index]) }
        });
        each.collect()
    };
    spawn(comm, root, programs, intercomm, array_of_errcodes)
}
