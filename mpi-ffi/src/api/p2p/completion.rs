//! Starting, waiting for, testing, cancelling and freeing requests.

use mpi_core::{Completion, Found, RequestList, Waiting};

use super::prelude::*;

#[procedure]
fn start(_mpi: &Universe, request: Out<Request>) -> Result<()> {
    request.request()?.start()
}

#[procedure]
fn startall(_mpi: &Universe, requests: Requests<'_>) -> Result<()> {
    // SAFETY: a handle holds no pointer.
    let request = |index| unsafe { Request::from_c(requests.at(index), "requests[i]") };
    (0..requests.count()).try_for_each(|index| request(index)?.start())
}

#[procedure]
fn cancel(_mpi: &Universe, request: Out<Request>) -> Result<()> {
    request.request()?.cancel()
}

#[procedure]
fn request_free(_mpi: &Universe, request: Out<Request>) -> Result<()> {
    let freed = request.request()?;
    request.set_raw(MPI_REQUEST_NULL);
    freed.free()
}

#[procedure]
#[inline(always)]
fn wait(_mpi: &Universe, request: Out<Request>, status: StatusOut) -> Result<()> {
    match request_of(request.get()) {
        Some(active) => conclude(active.wait()?, Some(&request), status),
        None => conclude(Completion::IDLE, None, status),
    }
}

#[inline(always)]
fn conclude_if_ended(
    completion: Option<Completion>,
    handle: Option<&Out<Request>>,
    flag: &Out<bool>,
    status: StatusOut,
) -> Result<()> {
    flag.set(completion.as_ref().is_some_and(|it| !it.is_in_doubt()))?;
    completion.map_or(Ok(()), |completion| conclude(completion, handle, status))
}

#[procedure]
fn test(_mpi: &Universe, request: Out<Request>, flag: Out<bool>, status: StatusOut) -> Result<()> {
    conclude_if_ended(
        request_of(request.get()).map_or(Ok(Some(Completion::IDLE)), Request::test)?,
        Some(&request),
        &flag,
        status,
    )
}

#[procedure]
fn request_get_status(
    _mpi: &Universe,
    request: MPI_Request,
    flag: Out<bool>,
    status: StatusOut,
) -> Result<()> {
    conclude_if_ended(
        request_of(request).map_or(Ok(Some(Completion::IDLE)), Request::peek)?,
        None,
        &flag,
        status,
    )
}

#[procedure]
#[inline(always)]
fn waitall(_mpi: &Universe, requests: Requests<'_>, statuses: StatusesOut) -> Result<()> {
    let mut reports = Reports::many("MPI_Waitall", requests, &mut [], statuses)?;
    // The standard leaves these fields alone, but programs that grew up on MPICH read them.
    reports.marks_success = true;
    reports.all(Waiting::Wait)?;
    reports.finish()
}

#[procedure]
fn testall(
    _mpi: &Universe,
    requests: Requests<'_>,
    flag: Out<bool>,
    statuses: StatusesOut,
) -> Result<()> {
    let mut reports = Reports::many("MPI_Testall", requests, &mut [], statuses)?;
    flag.set(reports.all(Waiting::Test)?)?;
    reports.finish()
}

#[procedure]
fn request_get_status_all(
    _mpi: &Universe,
    requests: ConstRequests<'_>,
    flag: Out<bool>,
    statuses: StatusesOut,
) -> Result<()> {
    let mut reports = Reports::many("MPI_Request_get_status_all", requests, &mut [], statuses)?;
    flag.set(reports.all(Waiting::Peek)?)?;
    reports.finish()
}

fn any<const CONSUMED: bool>(
    waiting: Waiting,
    requests: RequestArray<'_, CONSUMED>,
    index: &Out<c_int>,
    flag: Option<&Out<bool>>,
    status: StatusOut,
) -> Result<()> {
    let mut chosen = MPI_UNDEFINED;
    let mut reports = Reports::one(requests, &mut chosen, status);
    let found = reports.some(1, waiting)?;
    let result = reports.finish();
    if found == Found::NoneActive {
        conclude(Completion::IDLE, None, status)?;
    }
    index.set(chosen)?;
    flag.map_or(Ok(()), |flag| flag.set(found != Found::Ended(0)))?;
    result
}

#[procedure]
fn waitany(
    _mpi: &Universe,
    requests: Requests<'_>,
    chosen: Out<c_int>,
    status: StatusOut,
) -> Result<()> {
    any(Waiting::Wait, requests, &chosen, None, status)
}

#[procedure]
fn testany(
    _mpi: &Universe,
    requests: Requests<'_>,
    chosen: Out<c_int>,
    flag: Out<bool>,
    status: StatusOut,
) -> Result<()> {
    any(Waiting::Test, requests, &chosen, Some(&flag), status)
}

#[procedure]
fn request_get_status_any(
    _mpi: &Universe,
    requests: ConstRequests<'_>,
    chosen: Out<c_int>,
    flag: Out<bool>,
    status: StatusOut,
) -> Result<()> {
    any(Waiting::Peek, requests, &chosen, Some(&flag), status)
}

macro_rules! some {
    ($($name:ident $call:literal: $requests:ident, $waiting:ident;)*) => {$(
        #[procedure]
        fn $name(
            _mpi: &Universe,
            requests: $requests<'_>,
            outcount: Out<c_int>,
            mut indices: ArrayOut<c_int>,
            statuses: StatusesOut,
        ) -> Result<()> {
            let count = requests.count();
            let mut reports = Reports::many($call, requests, indices.get(count)?, statuses)?;
            outcount.set(match reports.some(count, Waiting::$waiting)? {
                Found::NoneActive => MPI_UNDEFINED,
                Found::Ended(ended) => ended as c_int,
            })?;
            reports.finish()
        }
    )*};
}

some! {
    waitsome "MPI_Waitsome": Requests, Wait;
    testsome "MPI_Testsome": Requests, Test;
    request_get_status_some "MPI_Request_get_status_some": ConstRequests, Peek;
}
