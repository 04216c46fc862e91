//! Requests and messages. The engine numbers and checks them, so a handle is that number plus a
//! constant.

use std::ffi::c_int;
use std::marker::PhantomData;

use mpi_core::{Completion, Error, ErrorClass, Message, Request, RequestList, Result};

use super::{Count, FromC, Out, StatusOut, StatusesOut, ToC, null_pointer};
use crate::abi::*;
use crate::errors::code_for_status;
use crate::objects::bad_handle;

const FIRST_REQUEST: u32 = 0x3000_0000;
const FIRST_MESSAGE: u32 = 0x3400_0000;

/// The engine's number for a handle. Garbage gives a number that the engine refuses.
#[inline(always)]
fn number(handle: impl Handle, first: u32) -> u32 {
    let bits = handle.bits();
    if bits > u32::MAX.into() { u32::MAX } else { (bits as u32).wrapping_sub(first) }
}

/// The request of a handle, or `None` for `MPI_REQUEST_NULL`.
#[inline(always)]
pub fn request_of(handle: MPI_Request) -> Option<Request> {
    // SAFETY: in this library, every request belongs to the C program.
    (handle != MPI_REQUEST_NULL)
        .then(|| unsafe { Request::from_raw(number(handle, FIRST_REQUEST)) })
}

impl FromC<MPI_Request> for Request {
    #[inline(always)]
    unsafe fn from_c(handle: MPI_Request, name: &'static str) -> Result<Self> {
        request_of(handle).ok_or_else(|| bad_handle(handle, name, "a request", ErrorClass::Request))
    }
}

impl ToC for Request {
    type C = MPI_Request;

    #[inline(always)]
    fn to_c(self) -> Result<MPI_Request> {
        Ok(Handle::from_bits(FIRST_REQUEST + self.into_raw()))
    }
}

impl Out<Request> {
    /// The request that the caller put there, which may not be null.
    pub fn request(&self) -> Result<Request> {
        // SAFETY: a handle holds no pointer.
        unsafe { Request::from_c(self.get(), "request") }
    }
}

impl ToC for Message {
    type C = MPI_Message;

    fn to_c(self) -> Result<MPI_Message> {
        Ok(self
            .into_raw()
            .map_or(MPI_MESSAGE_NO_PROC, |raw| Handle::from_bits(FIRST_MESSAGE + raw)))
    }
}

impl Out<Message> {
    /// The message that the caller put there. Its handle becomes null.
    pub fn take(&self) -> Result<Message> {
        let message = match self.get() {
            MPI_MESSAGE_NULL => {
                return Err(bad_handle(MPI_MESSAGE_NULL, "message", "", ErrorClass::Request));
            }
            MPI_MESSAGE_NO_PROC => Message::FROM_NULL,
            handle => Message::from_raw(number(handle, FIRST_MESSAGE)),
        };
        self.set_raw(MPI_MESSAGE_NULL);
        Ok(message)
    }
}

/// Reports how a single request ended. `handle` is given if the call consumes the request.
#[inline(always)]
pub fn conclude(
    completion: Completion,
    handle: Option<&Out<Request>>,
    status: StatusOut,
) -> Result<()> {
    if let Some(handle) = handle.filter(|_| !completion.is_persistent) {
        handle.set_raw(MPI_REQUEST_NULL);
    }
    StatusesOut::from(status).with(0, |status| status.set_completion(&completion));
    completion.error.map_or(Ok(()), Err)
}

/// A count and an array of requests. `CONSUMED` says whether the array may be written.
pub struct RequestArray<'a, const CONSUMED: bool> {
    first: *mut MPI_Request,
    count: usize,
    array: PhantomData<&'a [MPI_Request]>,
}

/// `int count, MPI_Request name[]`
pub type Requests<'a> = RequestArray<'a, true>;
/// `int count, const MPI_Request name[]`
pub type ConstRequests<'a> = RequestArray<'a, false>;

impl<const CONSUMED: bool> RequestArray<'_, CONSUMED> {
    #[inline(always)]
    fn new(count: c_int, first: *mut MPI_Request, name: &str) -> Result<Self> {
        let count = Count::check(count, name)?;
        if first.is_null() && count > 0 {
            return Err(null_pointer(name));
        }
        Ok(Self { first, count, array: PhantomData })
    }

    /// The number of requests.
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.count
    }

    /// The handle at `index`.
    #[inline(always)]
    pub fn at(&self, index: usize) -> MPI_Request {
        assert!(index < self.count);
        // SAFETY: `from_c`'s caller vouches for `count` handles.
        unsafe { self.first.add(index).read() }
    }

    #[inline(always)]
    fn consume(&mut self, index: usize) {
        if CONSUMED && index < self.count {
            // SAFETY: as in `at`, and this array came as a mutable pointer.
            unsafe { self.first.add(index).write(MPI_REQUEST_NULL) };
        }
    }
}

impl FromC<(c_int, *mut MPI_Request)> for Requests<'_> {
    #[inline(always)]
    unsafe fn from_c(
        (count, first): (c_int, *mut MPI_Request),
        name: &'static str,
    ) -> Result<Self> {
        Self::new(count, first, name)
    }
}

impl FromC<(c_int, *const MPI_Request)> for ConstRequests<'_> {
    #[inline(always)]
    unsafe fn from_c(
        (count, first): (c_int, *const MPI_Request),
        name: &'static str,
    ) -> Result<Self> {
        Self::new(count, first.cast_mut(), name)
    }
}

/// A list of requests, and the places for the indices and statuses of those that end, in order.
pub struct Reports<'a, const CONSUMED: bool> {
    requests: RequestArray<'a, CONSUMED>,
    indices: &'a mut [c_int],
    statuses: StatusesOut,
    reported: usize,
    /// The call, if it puts errors in the statuses. The "any" calls return their one error.
    call: Option<&'static str>,
    /// Whether `MPI_ERROR` is set even if no request fails.
    pub marks_success: bool,
    /// The first error.
    error: Option<Error>,
}

impl<'a, const CONSUMED: bool> Reports<'a, CONSUMED> {
    /// For a call that may report every request. `indices` is empty if it reports all or none.
    #[inline(always)]
    pub fn many(
        call: &'static str,
        requests: RequestArray<'a, CONSUMED>,
        indices: &'a mut [c_int],
        statuses: StatusesOut,
    ) -> Result<Self> {
        statuses.check(requests.count)?;
        Ok(Self {
            requests,
            indices,
            statuses,
            reported: 0,
            call: Some(call),
            marks_success: false,
            error: None,
        })
    }

    /// For a call that reports one request at most.
    pub fn one(
        requests: RequestArray<'a, CONSUMED>,
        index: &'a mut c_int,
        status: StatusOut,
    ) -> Self {
        let indices = std::slice::from_mut(index);
        Self {
            requests,
            indices,
            statuses: status.into(),
            reported: 0,
            call: None,
            marks_success: false,
            error: None,
        }
    }

    /// The error that the call returns, if any request failed.
    #[inline(always)]
    pub fn finish(self) -> Result<()> {
        self.error.map_or(Ok(()), Err)
    }
}

/// Sets `MPI_ERROR`, which is left alone unless some request fails. Takes and returns the call's error.
#[cold]
#[inline(never)]
fn report_error(
    call: Option<&str>,
    statuses: StatusesOut,
    place: usize,
    first: Option<Error>,
    error: Option<Error>,
) -> Option<Error> {
    let Some(call) = call else { return error };
    let code = error.as_ref().map_or(MPI_SUCCESS, |error| code_for_status(error, call));
    let set = |place, code| statuses.with(place, |status| status.MPI_ERROR = code);
    set(place, code);
    first.or_else(|| {
        (0..place).for_each(|earlier| set(earlier, MPI_SUCCESS));
        let error = error?;
        let in_status = Error::new(ErrorClass::InStatus, &error).with_code(code);
        Some(error.context().into_iter().fold(in_status, Error::on_context))
    })
}

impl<const CONSUMED: bool> RequestList for Reports<'_, CONSUMED> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.requests.count
    }

    #[inline(always)]
    fn request(&self, index: usize) -> Option<Request> {
        request_of(self.requests.at(index))
    }

    #[inline(always)]
    fn report(&mut self, index: usize, completion: Completion) {
        let place = self.reported;
        self.reported += 1;
        if !completion.is_persistent {
            self.requests.consume(index);
        }
        if let Some(slot) = self.indices.get_mut(place) {
            *slot = index as c_int;
        }
        self.statuses.with(place, |status| {
            status.set_completion(&completion);
            if self.marks_success {
                status.MPI_ERROR = MPI_SUCCESS;
            }
        });
        if completion.error.is_some() || self.error.is_some() {
            self.error =
                report_error(self.call, self.statuses, place, self.error.take(), completion.error);
        }
    }
}
