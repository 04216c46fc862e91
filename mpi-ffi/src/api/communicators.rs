//! Making, comparing and freeing communicators.

use mpi_core::{Bridge, Group, Resource, Tag};

use super::numbers::rank_named;
use super::prelude::*;

#[procedure]
fn comm_group(comm: &Comm, group: Out<Group>) -> Result<()> {
    group.set(comm.group().clone())
}

#[procedure]
fn comm_compare(comm1: &Comm, comm2: &Comm, result: Out<c_int>) -> Result<()> {
    result.set(comm1.compare(comm2).to_c()?)
}

#[procedure]
fn comm_dup(comm: &Comm, newcomm: Out<Comm>) -> Result<()> {
    newcomm.set_raw(MPI_COMM_NULL);
    newcomm.set(comm.dup()?)
}

#[procedure]
fn comm_dup_with_info(comm: &Comm, info: Info, newcomm: Out<Comm>) -> Result<()> {
    newcomm.set_raw(MPI_COMM_NULL);
    newcomm.set(comm.dup().inspect(|copy| copy.set_info(&info))?)
}

fn start_dup(comm: &Comm, info: &Info, newcomm: Out<Comm>, request: Out<Request>) -> Result<()> {
    newcomm.set_raw(MPI_COMM_NULL);
    // SAFETY: the standard forbids a program to use a request that is gone, or to make two
    // collective calls on a communicator at once.
    let (copy, started) = unsafe { comm.start_dup() }?;
    copy.set_info(info);
    newcomm.set(copy)?;
    request.set(started)
}

#[procedure]
fn comm_idup(comm: &Comm, newcomm: Out<Comm>, request: Out<Request>) -> Result<()> {
    start_dup(comm, &Info::new(), newcomm, request)
}

#[procedure]
fn comm_idup_with_info(
    comm: &Comm,
    info: Info,
    newcomm: Out<Comm>,
    request: Out<Request>,
) -> Result<()> {
    start_dup(comm, &info, newcomm, request)
}

#[procedure]
fn comm_create(comm: &Comm, group: &Group, newcomm: Out<Option<Comm>>) -> Result<()> {
    newcomm.set(comm.create(group)?)
}

#[procedure]
fn comm_create_group(
    comm: &Comm,
    group: &Group,
    tag: Tag,
    newcomm: Out<Option<Comm>>,
) -> Result<()> {
    newcomm.set(comm.create_group(group, tag)?)
}

#[procedure]
fn comm_split(comm: &Comm, color: c_int, key: c_int, newcomm: Out<Option<Comm>>) -> Result<()> {
    if color < 0 && color != MPI_UNDEFINED {
        let problem = format_args!("`color` is {color}, which is negative and not MPI_UNDEFINED");
        return Err(Error::new(ErrorClass::Arg, problem));
    }
    newcomm.set(comm.split(color.try_into().ok(), key)?)
}

#[procedure]
fn comm_split_type(
    comm: &Comm,
    split_type: c_int,
    key: c_int,
    info: Option<&InfoObject>,
    newcomm: Out<Option<Comm>>,
) -> Result<()> {
    let hints = info.map(|info| info.lock().clone()).unwrap_or_default();
    let part = match split_type {
        MPI_UNDEFINED => comm.split_by(None, key)?,
        MPI_COMM_TYPE_SHARED => comm.split_by(Some(Resource::SharedMemory), key)?,
        MPI_COMM_TYPE_HW_GUIDED => comm.split_by(Resource::hardware_in(&hints), key)?,
        MPI_COMM_TYPE_RESOURCE_GUIDED => comm.split_by(Resource::named_in(&hints), key)?,
        MPI_COMM_TYPE_HW_UNGUIDED => {
            let (part, level) = comm.split_by_any_hardware(key)?.unzip();
            if let (Some(info), Some(level)) = (info, level) {
                info.lock().set(Resource::KEY, &level)?;
            }
            part
        }
        _ => {
            let problem = format_args!("`split_type` is {split_type}, which is no MPI_COMM_TYPE");
            return Err(Error::new(ErrorClass::Arg, problem));
        }
    };
    newcomm.set(part.inspect(|part| part.set_info(&hints)))
}

#[procedure]
fn get_hw_resource_info(hw_info: Out<Info>) -> Result<()> {
    hw_info.set(Resource::hardware_info()?)
}

#[procedure]
fn comm_free(comm: Freed<Comm>) -> Result<()> {
    comm.check()?;
    comm.release()?;
    comm.take().map(drop)
}

#[procedure]
fn comm_set_info(comm: &Comm, info: Info) -> Result<()> {
    comm.set_info(&info);
    Ok(())
}

#[procedure]
fn comm_get_info(comm: &Comm, info_used: Out<Info>) -> Result<()> {
    info_used.set(comm.info()?)
}

#[procedure]
fn comm_test_inter(comm: &Comm, flag: Out<bool>) -> Result<()> {
    flag.set(comm.is_inter())
}

#[procedure]
fn comm_remote_size(comm: &Comm, size: Out<c_int>) -> Result<()> {
    size.set(comm.require_remote_group()?.size().cast_signed())
}

#[procedure]
fn comm_remote_group(comm: &Comm, group: Out<Group>) -> Result<()> {
    group.set(comm.require_remote_group()?.clone())
}

#[procedure]
fn intercomm_create(
    local_comm: &Comm,
    local_leader: c_int,
    peer_comm: MPI_Comm,
    remote_leader: c_int,
    tag: Tag,
    newintercomm: Out<Comm>,
) -> Result<()> {
    let bridge = || {
        let comm = Comm::from_handle(peer_comm, "peer_comm")?;
        Bridge::through(comm, rank_named(remote_leader, "remote_leader")?, tag)
    };
    newintercomm.set(local_comm.join(rank_named(local_leader, "local_leader")?, bridge)?)
}

#[procedure]
fn intercomm_merge(intercomm: &Comm, high: bool, newintracomm: Out<Comm>) -> Result<()> {
    newintracomm.set(intercomm.merge(high)?)
}
