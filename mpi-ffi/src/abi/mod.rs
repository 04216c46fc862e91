//! The C types and constants, under their C names. Nothing else knows how the two ABIs differ.

#![allow(non_camel_case_types, non_snake_case, missing_docs)]

mod callbacks;
mod status;
mod symbols;

use std::ffi::c_int;

use mpi_core::ErrorClass;
use mpi_datatype::{Operation, Predefined};

pub use callbacks::*;
pub use status::MPI_Status;
pub use symbols::{all_pvar_handles, is_dup_fn, unweighted, weights_empty};

/// Whether this is MPICH's ABI, rather than the standard one.
pub const MPICH: bool = cfg!(abi = "mpich");

pub type MPI_Aint = i64;
pub type MPI_Count = i64;
pub type MPI_Offset = i64;
pub type MPI_Fint = c_int;
/// Laid out as a C status is, and so is a Fortran status array.
pub type MPI_F08_status = MPI_Status;

// The tool interface's handles are pointers in C, and its two enumerations are as wide as `int`.
pub type MPI_T_enum = usize;
pub type MPI_T_cvar_handle = usize;
pub type MPI_T_pvar_handle = usize;
pub type MPI_T_pvar_session = usize;
pub type MPI_T_event_registration = usize;
pub type MPI_T_event_instance = usize;
pub type MPI_T_cb_safety = c_int;
pub type MPI_T_source_order = c_int;

/// A stretch of a datatype.
#[repr(C)]
pub struct MPIX_Iov {
    pub offset: isize,
    pub length: usize,
}

const _: () = assert!(size_of::<MPI_Aint>() == size_of::<usize>());

/// What C passes for a handle. Only 32 bits are ever used, since Fortran has no more.
#[cfg(abi = "mpich")]
type Word = u32;
#[cfg(abi = "standard")]
type Word = usize;

/// A C handle type.
pub trait Handle: Copy + Eq + Send + Sync + 'static {
    /// The null handle.
    const NULL: Self;
    /// The C name of the null handle.
    const NULL_NAME: &'static str;
    /// The handle with this value.
    fn from_bits(bits: u32) -> Self;
    /// Its value, which may have more than 32 bits if it is garbage.
    fn bits(self) -> u64;
}

macro_rules! handle_types {
    ($($name:ident($word:ty), $null:ident;)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(transparent)]
        pub struct $name(pub $word);

        impl $name {
            const fn constant(value: i64) -> Self {
                Self(value as $word)
            }
        }

        impl Handle for $name {
            const NULL: Self = $null;
            const NULL_NAME: &'static str = stringify!($null);

            #[inline(always)]
            fn from_bits(bits: u32) -> Self {
                Self(bits as $word)
            }

            #[inline(always)]
            fn bits(self) -> u64 {
                self.0 as u64
            }
        }
    )*};
}

handle_types! {
    MPI_Comm(Word), MPI_COMM_NULL;
    MPI_Datatype(Word), MPI_DATATYPE_NULL;
    MPI_Errhandler(Word), MPI_ERRHANDLER_NULL;
    MPI_File(usize), MPI_FILE_NULL;
    MPI_Group(Word), MPI_GROUP_NULL;
    MPI_Info(Word), MPI_INFO_NULL;
    MPI_Message(Word), MPI_MESSAGE_NULL;
    MPI_Op(Word), MPI_OP_NULL;
    MPI_Request(Word), MPI_REQUEST_NULL;
    MPI_Session(Word), MPI_SESSION_NULL;
    MPI_Win(Word), MPI_WIN_NULL;
}

/// The value of a constant that this ABI lacks. It is left out of the header.
pub const ABSENT: i64 = i32::MAX as i64;

const fn pick(mpich: i64, standard: i64) -> i64 {
    if MPICH { mpich } else { standard }
}

macro_rules! constants {
    (address; $($name:ident: $type:literal = $mpich:expr, $standard:expr;)*) => {
        $(pub const $name: usize = pick($mpich, $standard) as usize;)*
    };
    (c_int; $($name:ident = $mpich:expr, $standard:expr;)*) => {
        $(pub const $name: c_int = pick($mpich, $standard) as c_int;)*
    };
    (MPI_Offset; $($name:ident = $mpich:expr, $standard:expr;)*) => {
        $(pub const $name: MPI_Offset = pick($mpich, $standard);)*
    };
    (enum $type:ident; $($entries:tt)*) => {
        constants! { c_int; $($entries)* }
    };
    ($type:ident; $($name:ident = $mpich:expr, $standard:expr;)*) => {
        $(pub const $name: $type = $type::constant(pick($mpich, $standard));)*
    };
    ($type:ident, $list:ident: $enum:ident;
     $($name:ident as $variant:ident = $mpich:expr, $standard:expr;)*) => {
        constants! { $type; $($name = $mpich, $standard;)* }

        /// The constant of each variant, in the order of the variants.
        pub const $list: [$type; $enum::ALL.len()] = {
            let mut list = [$($name),*];
            $(list[$enum::$variant as usize] = $name;)*
            list
        };
    };
}

// The header generator reads the same tables, with its own version of this macro.
macro_rules! groups {
    ($([$($type:tt)*] { $($entries:tt)* })*) => { $(constants! { $($type)*; $($entries)* })* };
}

include!("constants/integers.rs");
include!("constants/handles.rs");
include!("constants/addresses.rs");
include!("constants/tools.rs");
