//! Partitioned communication.

use mpi_core::{Destination, Source, Tag};

use super::prelude::*;

#[procedure]
fn psend_init(
    buf: *const c_void,
    partitions: c_int,
    count: MPI_Count,
    datatype: MPI_Datatype,
    dest: Destination,
    tag: Tag,
    comm: &Comm,
    _info: Info,
    request: Out<Request>,
) -> Result<()> {
    let partitions = Count::check(partitions, "partitions")?;
    // SAFETY: the program vouches for the buffer, and leaves a partition alone once it is ready.
    request.set(unsafe {
        let buffer = RawSendBuffer::from_c((buf, count, datatype), "buf")?.times(partitions)?;
        comm.partitioned_send_init(buffer, partitions, dest, tag)
    }?)
}

#[procedure]
fn precv_init(
    buf: *mut c_void,
    partitions: c_int,
    count: MPI_Count,
    datatype: MPI_Datatype,
    source: Source,
    tag: Tag,
    comm: &Comm,
    _info: Info,
    request: Out<Request>,
) -> Result<()> {
    let partitions = Count::check(partitions, "partitions")?;
    // SAFETY: the program vouches for the buffer, and leaves a partition alone until it has arrived.
    request.set(unsafe {
        let buffer = RawRecvBuffer::from_c((buf, count, datatype), "buf")?.times(partitions)?;
        comm.partitioned_receive_init(buffer, partitions, source, tag)
    }?)
}

fn index(partition: c_int) -> Result<usize> {
    usize::try_from(partition).map_err(|_| {
        Error::new(ErrorClass::Arg, format_args!("the partition is negative ({partition})"))
    })
}

#[procedure]
fn pready(_mpi: &Universe, partition: c_int, request: Request) -> Result<()> {
    request.mark_ready([index(partition)?])
}

#[procedure]
fn pready_range(
    _mpi: &Universe,
    partition_low: c_int,
    partition_high: c_int,
    request: Request,
) -> Result<()> {
    if partition_low > partition_high {
        let cause =
            format_args!("the range runs backwards, from {partition_low} to {partition_high}");
        return Err(Error::new(ErrorClass::Arg, cause));
    }
    request.mark_ready(index(partition_low)?..=index(partition_high)?)
}

#[procedure]
fn pready_list(
    _mpi: &Universe,
    length: c_int,
    array_of_partitions: Array<c_int>,
    request: Request,
) -> Result<()> {
    let partitions = array_of_partitions.get(Count::check(length, "array_of_partitions")?)?;
    partitions.iter().try_for_each(|&partition| index(partition).map(drop))?;
    request.mark_ready(partitions.iter().map(|&partition| partition as usize))
}

#[procedure]
fn parrived(
    _mpi: &Universe,
    request: MPI_Request,
    partition: c_int,
    flag: Out<bool>,
) -> Result<()> {
    flag.set(
        request_of(request).map_or(Ok(true), |request| request.has_arrived(index(partition)?))?,
    )
}
