//! The entry points for `libmpifort`. `fortran/src/library.rs` says what each does.

use std::ffi::{CStr, c_int};
use std::sync::Arc;

use mpi_core::{Comm, Datatype, Error, ErrorClass, Request, Result, Staging};

use super::contract::{Call, Owner, Section, Usage};
use super::kept;
use super::shape::Shape;
use super::stage::{Stage, Stages};
use crate::abi::*;
use crate::args::{FromC, Out};
use crate::errors::raise;
use crate::objects::{Object, withdraw_datatype};

#[unsafe(no_mangle)]
extern "C" fn MPIR_Fortran_keep(words: &[i64; 3], holders: usize) -> usize {
    kept::keep(*words, holders)
}

#[unsafe(no_mangle)]
extern "C" fn MPIR_Fortran_release(address: usize) {
    kept::release(address);
}

#[unsafe(no_mangle)]
extern "C" fn MPIR_Fortran_integer(value: usize) -> i64 {
    kept::integer(value)
}

#[unsafe(no_mangle)]
extern "C" fn MPIR_Fortran_is_root(comm: MPI_Comm, root: c_int) -> bool {
    Comm::find(comm).is_some_and(|comm| comm.rank() as c_int == root)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn MPIR_Fortran_call(call: &Call) -> c_int {
    // SAFETY: the caller vouches for all that the call points to.
    unsafe {
        call_on_sections(call).unwrap_or_else(|error| {
            let name = CStr::from_ptr(call.name).to_str().unwrap_or_default();
            match call.owner {
                Owner::None => raise(error, name, ()),
                Owner::Comm => raise(error, name, MPI_Comm(call.handle)),
                Owner::File => raise(error, name, MPI_File::from_bits(call.handle)),
                Owner::Window => raise(error, name, MPI_Win(call.handle)),
            }
        })
    }
}

/// A handle for the length of one call.
struct Lent(MPI_Datatype);

impl Drop for Lent {
    fn drop(&mut self) {
        withdraw_datatype(self.0);
    }
}

unsafe fn call_on_sections(call: &Call) -> Result<c_int> {
    let (mut lent, mut stages) = (Vec::new(), Stages::default());
    // SAFETY: the caller's promise.
    for section in unsafe { std::slice::from_raw_parts_mut(call.sections, call.section_count) } {
        let shape = Shape::new(section.element_size, &section.axes[..section.rank]);
        match section.usage {
            _ if section.is_in_doubt && shape.size() > section.element_size => {
                let problem = "the buffer is a pointer to a component, such as p => a%x, or an \
                    array that an intrinsic has allocated, and gfortran describes the two alike; \
                    pass the component's first element with a datatype, or ALLOCATE the array";
                return Err(Error::new(ErrorClass::Buffer, problem));
            }
            _ if shape.is_contiguous() => {}
            Usage::Typed => lent.extend(retype(section, &shape)?),
            Usage::Read | Usage::Written => {
                let unit = (section.usage == Usage::Written).then_some(section.element_size);
                // SAFETY: a program must leave a buffer in place while an operation has it.
                let stage = unsafe { Stage::new(section.address.cast(), &shape, unit) }?;
                section.address = stage.copy().cast();
                stages.0.push(stage);
            }
            Usage::Memory => {
                let problem = "the memory is an array section that is not contiguous";
                return Err(Error::new(ErrorClass::Buffer, problem));
            }
        }
    }
    stages.fill();
    // SAFETY: the caller's promise.
    let code = unsafe { (call.proceed)(call.state, call.sections) };
    if call.request.is_null() {
        stages.drain();
    } else if code == MPI_SUCCESS && !stages.0.is_empty() {
        // SAFETY: the procedure has just put a request there.
        let request = unsafe { Out::<Request>::from_c(call.request.cast(), "request") }?;
        // SAFETY: the standard forbids a program to use a request that is gone.
        request.set(unsafe { request.request()?.staged(Arc::new(stages)) }?)?;
    }
    Ok(code)
}

/// Replaces a section's count and datatype. Those that are not valid, or cover nothing, are left
/// for the procedure to judge.
fn retype(section: &mut Section, shape: &Shape) -> Result<Option<Lent>> {
    let datatype = Datatype::find(MPI_Datatype(section.datatype));
    let datatype = datatype.filter(|datatype| datatype.is_committed() && datatype.size() > 0);
    let (Some(datatype), 1.., 1..) = (datatype, section.count, section.partitions) else {
        return Ok(None);
    };
    let (partitions, count) = (section.partitions as usize, section.count as usize);
    let handle = shape.describe(partitions, count, datatype)?.into_handle()?;
    (section.count, section.datatype) = (1, handle.0);
    Ok(Some(Lent(handle)))
}
