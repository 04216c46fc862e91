//! Small questions about requests, communicators and datatypes.

use super::prelude::*;

/// It makes no progress, and is false for a request that is not valid.
#[procedure(name = "MPIX_Request_is_complete")]
fn request_is_complete(request: MPI_Request) -> c_int {
    let is_complete = |request: Request| crate::runtime::is_running() && request.has_ended();
    request_of(request).is_none_or(is_complete).into()
}

/// Threads are never ranks in this library.
#[procedure(name = "MPIX_Comm_test_threadcomm")]
fn comm_test_threadcomm(_comm: &Comm, flag: Out<bool>) -> Result<()> {
    flag.set(false)
}

#[procedure(name = "MPIX_Info_set_hex")]
fn info_set_hex(
    info: &InfoObject,
    key: Text<'_>,
    value: *const c_void,
    value_size: c_int,
) -> Result<()> {
    // SAFETY: the caller vouches for that many bytes.
    let value = unsafe { Array::<u8>::from_c(value.cast(), "value") }?;
    let bytes = value.get(Count::check(value_size, "value")?)?;
    info.lock().set(&key, &String::from_iter(bytes.iter().map(|byte| format!("{byte:02X}"))))
}

/// The offset and length of each longest stretch of one element, in the order of packing.
fn stretches(datatype: &Datatype) -> Result<impl Iterator<Item = (isize, usize)>> {
    let mut runs =
        datatype.runs(1)?.map(|run| (run.offset, run.count * run.basic.size())).peekable();
    Ok(std::iter::from_fn(move || {
        let (offset, mut length) = runs.next()?;
        while let Some((_, more)) = runs.next_if(|next| next.0 == offset + length as isize) {
            length += more;
        }
        Some((offset, length))
    }))
}

/// A limit of -1 is none.
#[procedure(name = "MPIX_Type_iov_len")]
fn type_iov_len(
    datatype: &Datatype,
    max_iov_bytes: MPI_Count,
    iov_len: Out<MPI_Count>,
    actual_iov_bytes: Option<Out<MPI_Count>>,
) -> Result<()> {
    let (mut count, mut bytes) = (0, 0);
    for (_, length) in stretches(datatype)? {
        if (bytes + length) as u64 > max_iov_bytes as u64 {
            break;
        }
        (count, bytes) = (count + 1, bytes + length);
    }
    iov_len.set(count)?;
    actual_iov_bytes.map_or(Ok(()), |place| place.set(bytes as MPI_Count))
}

#[procedure(name = "MPIX_Type_iov")]
fn type_iov(
    datatype: &Datatype,
    iov_offset: MPI_Count,
    #[c("MPIX_Iov *$")] mut iov: ArrayOut<MPIX_Iov>,
    max_iov_len: MPI_Count,
    actual_iov_len: Out<MPI_Count>,
) -> Result<()> {
    let wanted = stretches(datatype)?.skip(Count::check(iov_offset, "iov_offset")?);
    let places = iov.get(Count::check(max_iov_len, "iov")?)?.iter_mut();
    let filled =
        places.zip(wanted).map(|(place, (offset, length))| *place = MPIX_Iov { offset, length });
    actual_iov_len.set(filled.count() as MPI_Count)
}
