//! What programs ask of an MPI library that may know GPUs. This one takes host memory only.

use super::prelude::*;

#[procedure(name = "MPIX_GPU_query_support")]
fn gpu_query_support(gpu_type: c_int, is_supported: Out<bool>) -> Result<()> {
    if ![MPIX_GPU_SUPPORT_CUDA, MPIX_GPU_SUPPORT_ZE, MPIX_GPU_SUPPORT_HIP].contains(&gpu_type) {
        return Err(Error::new(ErrorClass::Arg, format_args!("{gpu_type} is not a kind of GPU")));
    }
    is_supported.set(false)
}

#[procedure(name = "MPIX_Query_cuda_support")]
fn query_cuda_support() -> c_int {
    0
}

#[procedure(name = "MPIX_Query_ze_support")]
fn query_ze_support() -> c_int {
    0
}

#[procedure(name = "MPIX_Query_hip_support")]
fn query_hip_support() -> c_int {
    0
}

/// Operations can be enqueued only on the communicator of a GPU stream, and none is that.
fn no_stream(class: ErrorClass, noun: &str) -> Result<()> {
    Err(Error::new(class, format_args!("the {noun} does not belong to a GPU stream")))
}

#[procedure(name = "MPIX_Send_enqueue", large_count)]
fn send_enqueue(_buf: RawSendBuffer, _dest: c_int, _tag: c_int, _comm: &Comm) -> Result<()> {
    no_stream(ErrorClass::Comm, "communicator")
}

#[procedure(name = "MPIX_Recv_enqueue", large_count)]
fn recv_enqueue(
    _buf: RawRecvBuffer,
    _source: c_int,
    _tag: c_int,
    _comm: &Comm,
    _status: StatusOut,
) -> Result<()> {
    no_stream(ErrorClass::Comm, "communicator")
}

#[procedure(name = "MPIX_Isend_enqueue", large_count)]
fn isend_enqueue(
    _buf: RawSendBuffer,
    _dest: c_int,
    _tag: c_int,
    _comm: &Comm,
    _request: Out<Request>,
) -> Result<()> {
    no_stream(ErrorClass::Comm, "communicator")
}

#[procedure(name = "MPIX_Irecv_enqueue", large_count)]
fn irecv_enqueue(
    _buf: RawRecvBuffer,
    _source: c_int,
    _tag: c_int,
    _comm: &Comm,
    _request: Out<Request>,
) -> Result<()> {
    no_stream(ErrorClass::Comm, "communicator")
}

#[procedure(name = "MPIX_Allreduce_enqueue", large_count)]
fn allreduce_enqueue(
    _sendbuf: *const c_void,
    _recvbuf: RawRecvBuffer,
    _op: MPI_Op,
    _comm: &Comm,
) -> Result<()> {
    no_stream(ErrorClass::Comm, "communicator")
}

#[procedure(name = "MPIX_Wait_enqueue")]
fn wait_enqueue(_request: Out<Request>, _status: StatusOut) -> Result<()> {
    no_stream(ErrorClass::Request, "request")
}

#[procedure(name = "MPIX_Waitall_enqueue")]
fn waitall_enqueue(
    count: c_int,
    _array_of_requests: ArrayOut<MPI_Request>,
    _array_of_statuses: *mut MPI_Status,
) -> Result<()> {
    if count == 0 { Ok(()) } else { no_stream(ErrorClass::Request, "request") }
}
