//! Sessions, process sets, and communicators made from groups.

use mpi_core::{Bridge, ErrorHandler, Group, Session, ThreadLevel};

use super::error_handlers::{call_handler, create_handler, set_handler};
use super::numbers::{length, rank_named};
use super::prelude::*;
use crate::runtime::{self, level_constant};

const LEVEL_KEY: &str = "thread_level";

#[procedure]
fn session_init(info: Info, errhandler: ErrorHandler, session: Out<Session>) -> Result<()> {
    use ThreadLevel::{Funneled, Multiple, Serialized, Single};
    let wanted = info.get(LEVEL_KEY).map_or(level_constant(Multiple).1, str::trim);
    let mut levels = [Single, Funneled, Serialized, Multiple].into_iter();
    let level = levels.find(|&level| level_constant(level).1 == wanted).ok_or_else(|| {
        Error::new(
            ErrorClass::Arg,
            format_args!("{LEVEL_KEY} is {wanted:?}, which is no thread level"),
        )
    })?;
    let new = runtime::open_session(level)?;
    let made = set_handler::<MPI_Session>(&new, errhandler).and_then(|()| session.set(new));
    made.or_else(|error| runtime::close_session().and(Err(error)))
}

#[procedure]
fn session_finalize(session: Freed<Session>) -> Result<()> {
    session.take()?.send_buffers().detach();
    runtime::close_session()
}

#[procedure]
fn session_get_info(session: &Session, info_used: Out<Info>) -> Result<()> {
    let mut info = Info::new();
    info.set(LEVEL_KEY, level_constant(session.thread_level()).1)?;
    info.set("mpi_memory_alloc_kinds", mpi_core::MEMORY_KINDS)?;
    info_used.set(info)
}

#[procedure]
fn session_get_num_psets(_session: &Session, _info: Info, npset_names: Out<c_int>) -> Result<()> {
    npset_names.set(Session::PROCESS_SETS.len() as c_int)
}

#[procedure]
fn session_get_nth_pset(
    _session: &Session,
    _info: Info,
    n: c_int,
    pset_len: Out<c_int>,
    mut pset_name: TextOut,
) -> Result<()> {
    let name = Session::PROCESS_SETS.get(length(n, "n")?).ok_or_else(|| {
        let count = Session::PROCESS_SETS.len();
        Error::new(ErrorClass::Arg, format_args!("`n` is {n}, but there are {count} process sets"))
    })?;
    pset_name.set(name, length(pset_len.get(), "pset_len")? as c_int)?;
    pset_len.set(name.len() as c_int + 1)
}

#[procedure]
fn session_get_pset_info(session: &Session, pset_name: Text<'_>, info: Out<Info>) -> Result<()> {
    info.set(session.process_set_info(&pset_name)?)
}

#[procedure]
fn group_from_session_pset(
    session: &Session,
    pset_name: Text<'_>,
    newgroup: Out<Group>,
) -> Result<()> {
    newgroup.set(session.process_set(&pset_name)?)
}

fn check_string_tag(tag: &str) -> Result<&str> {
    if tag.len() <= MPI_MAX_STRINGTAG_LEN as usize {
        return Ok(tag);
    }
    let problem =
        format!("`stringtag` has {} bytes, but the limit is {MPI_MAX_STRINGTAG_LEN}", tag.len());
    Err(Error::new(ErrorClass::Arg, problem))
}

fn furnish(comm: Comm, info: &Info, errhandler: ErrorHandler) -> Result<Comm> {
    comm.set_info(info);
    set_handler::<MPI_Comm>(&comm, errhandler).map(|()| comm)
}

#[procedure]
fn comm_create_from_group(
    _mpi: &Universe,
    group: &Group,
    stringtag: Text<'_>,
    info: Info,
    errhandler: ErrorHandler,
    newcomm: Out<Option<Comm>>,
) -> Result<()> {
    let comm = Comm::from_group(group, check_string_tag(&stringtag)?)?;
    newcomm.set(comm.map(|comm| furnish(comm, &info, errhandler)).transpose()?)
}

#[procedure]
fn intercomm_create_from_groups(
    _mpi: &Universe,
    local_group: &Group,
    local_leader: c_int,
    remote_group: MPI_Group,
    remote_leader: c_int,
    stringtag: Text<'_>,
    info: Info,
    errhandler: ErrorHandler,
    newintercomm: Out<Option<Comm>>,
) -> Result<()> {
    let tag = check_string_tag(&stringtag)?;
    if local_group.size() == 0 || remote_group == MPI_GROUP_EMPTY {
        return newintercomm.set(None);
    }
    let bridge = || {
        let remote_group = Group::from_handle(remote_group, "remote_group")?;
        Bridge::to_group(remote_group, rank_named(remote_leader, "remote_leader")?, tag)
    };
    let leader = rank_named(local_leader, "local_leader")?;
    let join = |local: Comm| furnish(local.join(leader, bridge)?, &info, errhandler);
    newintercomm.set(Comm::from_group(local_group, tag)?.map(join).transpose()?)
}

#[procedure]
fn session_create_errhandler(
    function: Callback<MPI_Session_errhandler_function>,
    errhandler: Out<ErrorHandler>,
) -> Result<()> {
    errhandler.set(create_handler(function.0))
}

#[procedure]
fn session_set_errhandler(session: &Session, errhandler: ErrorHandler) -> Result<()> {
    set_handler::<MPI_Session>(session, errhandler)
}

#[procedure]
fn session_get_errhandler(session: &Session, errhandler: Out<ErrorHandler>) -> Result<()> {
    errhandler.set(session.error_handler().get())
}

#[procedure]
fn session_call_errhandler(session: &Session, errorcode: c_int) -> Result<()> {
    call_handler("MPI_Session_call_errhandler", session, errorcode)
}
