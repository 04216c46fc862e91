//! How `libmpifort` hands array sections to `libmpi`. Both compile this file.

#![allow(dead_code, reason = "one side makes what the other reads")]

use std::ffi::{c_char, c_int, c_void};

/// The most dimensions of a Fortran array.
pub const MAX_RANK: usize = 15;

/// One dimension of a section.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Axis {
    pub length: usize,
    /// In bytes.
    pub stride: isize,
}

/// What a procedure does with a buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub enum Usage {
    /// One count and datatype say which bytes it uses.
    Typed,
    /// It reads it in some other way.
    Read,
    /// It writes it in some other way.
    Written,
    /// It keeps it as memory, which must be contiguous.
    Memory,
}

/// A buffer argument. The address, count and datatype are replaced by those to pass to C.
#[repr(C)]
pub struct Section {
    pub address: *mut c_void,
    pub element_size: usize,
    /// Whether the elements may be components, which lie further apart than the axes say.
    pub is_in_doubt: bool,
    pub rank: usize,
    pub axes: [Axis; MAX_RANK],
    pub usage: Usage,
    pub partitions: c_int,
    pub count: i64,
    pub datatype: u32,
}

/// The kind of object whose error handler applies.
#[derive(Clone, Copy)]
#[repr(C)]
pub enum Owner {
    None,
    Comm,
    File,
    Window,
}

/// A call that has sections among its arguments.
#[repr(C)]
pub struct Call {
    /// The procedure's name, which is static.
    pub name: *const c_char,
    pub owner: Owner,
    pub handle: u32,
    pub sections: *mut Section,
    pub section_count: usize,
    /// Where the procedure puts its request, or null.
    pub request: *mut c_void,
    /// Calls the procedure, given `state` and the replaced sections.
    pub proceed: unsafe extern "C" fn(*mut c_void, *mut Section) -> c_int,
    pub state: *mut c_void,
}
