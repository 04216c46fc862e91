//! The buffers of `mpi_f08`, which arrive as descriptors.
//!
//! The procedures have no `BIND(C)`, as in MPICH, so the descriptors have gfortran's own layout and
//! not that of `ISO_Fortran_binding.h`. gfortran would compute that one's strides from `span`.

use std::ffi::{CStr, c_int};
use std::mem;
use std::ptr::null_mut;
use std::slice;

use crate::argument::{Argument, Pointer};
use crate::contract::{Axis, Call, MAX_RANK, Owner, Section, Usage};
use crate::library::MPIR_Fortran_call;
use crate::sentinels::F08;

/// As gfortran has had it since version 8. A [`Dimension`] follows for each of its dimensions.
#[repr(C)]
struct Descriptor {
    address: Pointer,
    offset: isize,
    element_size: usize,
    version: c_int,
    rank: u8,
    kind: u8,
    attribute: i16,
    /// What the strides count: the element's size, or for a pointer to a component, its parent's.
    /// But after `a = reshape(…)`, gfortran 13 and later leave here whatever the stack held.
    span: usize,
}

/// A larger span is taken for an address that the stack held.
const LONGEST_SPAN: usize = 1 << 22;

/// Whether glibc's `malloc` seems to have given just `bytes` at `address`. That leaves no room for
/// the other components of any parents.
unsafe fn is_whole_allocation(address: Pointer, bytes: usize) -> bool {
    const IS_MAPPED: usize = 2;
    // The size of a block stands before it, and is read only within the array's own page.
    if !address.addr().is_multiple_of(16) || address.addr().is_multiple_of(4096) {
        return false;
    }
    let header = address.cast::<usize>().sub(1).read_volatile();
    let most_rounding = if header & IS_MAPPED == 0 { 40 } else { 4096 + 24 };
    (8..most_rounding).contains(&(header & !7).wrapping_sub(bytes))
}

#[repr(C)]
struct Dimension {
    stride: isize,
    lower: isize,
    upper: isize,
}

impl Argument {
    #[inline(always)]
    unsafe fn descriptor<'a>(self) -> &'a Descriptor {
        &*self.0.cast()
    }

    unsafe fn dimensions<'a>(self) -> &'a [Dimension] {
        // An array that is not allocated may be passed where it does not matter, and has no shape.
        let descriptor = self.descriptor();
        let rank = if descriptor.address.is_null() { 0 } else { descriptor.rank.into() };
        slice::from_raw_parts(self.0.cast::<Descriptor>().add(1).cast(), rank)
    }

    /// The address of a buffer's first element.
    #[inline(always)]
    pub unsafe fn address(self) -> Pointer {
        self.descriptor().address
    }

    /// The size of a buffer's elements.
    pub unsafe fn element_size(self) -> usize {
        self.descriptor().element_size
    }

    /// Whether C can be given a buffer's address as it is, by the tests that cost least.
    #[inline(always)]
    pub unsafe fn is_simple(self) -> bool {
        let Descriptor { rank, span, element_size, .. } = self.descriptor();
        match rank {
            1 => {
                (*self.0.cast::<Descriptor>().add(1).cast::<Dimension>()).stride == 1
                    && span == element_size
            }
            0 => !F08.is_special(self.address()),
            _ => false,
        }
    }

    /// Whether a buffer's span could be true, and would then matter.
    unsafe fn is_in_doubt(self) -> bool {
        let &Descriptor { address, element_size, rank, span, .. } = self.descriptor();
        let length = |axis: &Dimension| (axis.upper - axis.lower + 1).max(0) as usize;
        let bytes = || self.dimensions().iter().map(length).fold(element_size, usize::wrapping_mul);
        rank > 0
            && (element_size + 1..LONGEST_SPAN).contains(&span)
            && !is_whole_allocation(address, bytes())
    }

    /// Whether a buffer is plainly contiguous. Some others turn out to be.
    #[inline(never)]
    pub unsafe fn is_plain(self) -> bool {
        let mut elements = 1_isize;
        !self.is_in_doubt()
            && self.dimensions().iter().all(|Dimension { stride, lower, upper }| {
                let next = elements.wrapping_mul(upper - lower + 1);
                *stride == mem::replace(&mut elements, next)
            })
    }
}

/// A buffer among a procedure's arguments, each of which is given by its position.
pub struct Buffer {
    /// The buffer itself.
    pub at: usize,
    /// What the procedure does with it.
    pub usage: Usage,
    /// The count of a typed buffer, which the datatype follows.
    pub count: usize,
    /// Whether the count is an `MPI_Count`.
    pub is_large: bool,
}

impl Buffer {
    unsafe fn section(&self, arguments: &[Argument]) -> Section {
        let buffer = arguments[self.at];
        let (&Descriptor { address, element_size, .. }, dimensions) =
            (buffer.descriptor(), buffer.dimensions());
        let unit = element_size as isize;
        let mut axes = [Axis::default(); MAX_RANK];
        for (axis, Dimension { stride, lower, upper }) in axes.iter_mut().zip(dimensions) {
            *axis = Axis { length: (upper - lower + 1).max(0) as usize, stride: stride * unit };
        }
        let (mut partitions, mut count, mut datatype) = (1, 0, 0);
        if self.usage == Usage::Typed {
            let given = arguments[self.count];
            count = if self.is_large { given.get() } else { given.get::<c_int>().into() };
            datatype = arguments[self.count + 1].get();
            // Only a number of partitions ever comes between a buffer and its count.
            if self.count > self.at + 1 {
                partitions = arguments[self.at + 1].get();
            }
        }
        let (rank, usage) = (dimensions.len(), self.usage);
        let is_in_doubt = buffer.is_in_doubt();
        Section {
            address,
            element_size,
            is_in_doubt,
            rank,
            axes,
            usage,
            partitions,
            count,
            datatype,
        }
    }
}

/// What is needed to call a procedure with sections. `ierror` is its last argument.
pub struct Procedure {
    /// Its C name.
    pub name: &'static CStr,
    /// Its buffers.
    pub buffers: &'static [Buffer],
    /// The object whose error handler applies, and its position.
    pub owner: (Owner, usize),
    /// The position of the request that it makes.
    pub request: Option<usize>,
}

struct Pending<'a> {
    procedure: &'a Procedure,
    arguments: &'a mut [Argument],
    shim: &'a dyn Fn(&[Argument]),
}

impl Procedure {
    /// Calls `shim` again, with plain buffers in place of the sections.
    #[cold]
    #[inline(never)]
    pub unsafe fn call(&self, arguments: &mut [Argument], shim: &dyn Fn(&[Argument])) {
        let mut sections: Vec<_> =
            self.buffers.iter().map(|buffer| buffer.section(arguments)).collect();
        let (ierror, (owner, at)) = (arguments[arguments.len() - 1], self.owner);
        let handle = if matches!(owner, Owner::None) { 0 } else { arguments[at].get() };
        let request = self.request.map_or(null_mut(), |at| arguments[at].0);
        let mut pending = Pending { procedure: self, arguments, shim };
        ierror.report(MPIR_Fortran_call(&Call {
            name: self.name.as_ptr(),
            owner,
            handle,
            sections: sections.as_mut_ptr(),
            section_count: sections.len(),
            request,
            proceed,
            state: (&raw mut pending).cast(),
        }));
    }
}

unsafe extern "C" fn proceed(pending: Pointer, sections: *mut Section) -> c_int {
    let Pending { procedure, arguments, shim } = &mut *pending.cast::<Pending>();
    let sections = slice::from_raw_parts_mut(sections, procedure.buffers.len());
    let scalar = |section: &Section| Descriptor { address: section.address, ..mem::zeroed() };
    let mut scalars: Vec<_> = sections.iter().map(scalar).collect();
    for ((buffer, section), scalar) in procedure.buffers.iter().zip(sections).zip(&mut scalars) {
        arguments[buffer.at] = Argument::of(scalar);
        if buffer.usage == Usage::Typed {
            // A default integer is the first bytes of the count.
            arguments[buffer.count] = Argument::of(&mut section.count);
            arguments[buffer.count + 1] = Argument::of(&mut section.datatype);
        }
    }
    let mut code = 0;
    arguments[arguments.len() - 1] = Argument::of(&mut code);
    shim(arguments);
    code
}
