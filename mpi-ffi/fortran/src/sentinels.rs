//! `MPI_BOTTOM`, `MPI_IN_PLACE` and the like, which are variables in Fortran.
//!
//! The modules define them. A program may have its own copies, and the loader then binds this
//! library to those.

use std::ffi::c_int;
use std::ptr::{from_ref, without_provenance_mut};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use crate::argument::{Argument, Pointer};
use crate::constants::*;
use crate::library;

const STATUS_SIZE: usize = MPI_F_STATUS_SIZE as usize;

unsafe extern "C" {
    static mut mpipriv1_: [c_int; 2 + STATUS_SIZE];
    static mut mpipriv2_: [c_int; STATUS_SIZE + 1];
    static mut mpiprivc_: [u8; 2];
    static mut mpifcmb5_: c_int;
    static mut mpifcmb9_: c_int;
    static mut mpifcmba_: c_int;

    static mut MPIR_F08_MPI_BOTTOM: c_int;
    static mut MPIR_F08_MPI_IN_PLACE: c_int;
    static mut MPIR_F08_MPI_STATUS_IGNORE_OBJ: c_int;
    static mut MPIR_F08_MPI_STATUSES_IGNORE_OBJ: c_int;
    static mut __mpi_f08_link_constants_MOD_mpi_buffer_automatic: c_int;
    static mut __mpi_f08_link_constants_MOD_mpi_errcodes_ignore: c_int;
    static mut __mpi_f08_link_constants_MOD_mpi_unweighted: c_int;
    static mut __mpi_f08_link_constants_MOD_mpi_weights_empty: c_int;
    static mut __mpi_f08_link_constants_MOD_mpi_argv_null: u8;
    static mut __mpi_f08_link_constants_MOD_mpi_argvs_null: u8;
}

/// The addresses that one form of the interface uses.
#[derive(Clone, Copy)]
pub struct Sentinels {
    bottom: *mut c_int,
    in_place: *mut c_int,
    automatic: *mut c_int,
    status_ignore: *mut c_int,
    statuses_ignore: *mut c_int,
    errcodes_ignore: *mut c_int,
    unweighted: *mut c_int,
    weights_empty: *mut c_int,
    argv_null: *mut u8,
    argvs_null: *mut u8,
}

/// Those of `mpif.h` and the `mpi` module.
pub const F90: Sentinels = Sentinels {
    bottom: (&raw mut mpipriv1_).cast(),
    in_place: (&raw mut mpipriv1_).cast::<c_int>().wrapping_add(1),
    automatic: &raw mut mpifcmba_,
    status_ignore: (&raw mut mpipriv1_).cast::<c_int>().wrapping_add(2),
    statuses_ignore: (&raw mut mpipriv2_).cast(),
    errcodes_ignore: (&raw mut mpipriv2_).cast::<c_int>().wrapping_add(STATUS_SIZE),
    unweighted: &raw mut mpifcmb5_,
    weights_empty: &raw mut mpifcmb9_,
    argv_null: (&raw mut mpiprivc_).cast::<u8>().wrapping_add(1),
    argvs_null: (&raw mut mpiprivc_).cast(),
};

/// Those of `mpi_f08`.
pub const F08: Sentinels = Sentinels {
    bottom: &raw mut MPIR_F08_MPI_BOTTOM,
    in_place: &raw mut MPIR_F08_MPI_IN_PLACE,
    automatic: &raw mut __mpi_f08_link_constants_MOD_mpi_buffer_automatic,
    status_ignore: &raw mut MPIR_F08_MPI_STATUS_IGNORE_OBJ,
    statuses_ignore: &raw mut MPIR_F08_MPI_STATUSES_IGNORE_OBJ,
    errcodes_ignore: &raw mut __mpi_f08_link_constants_MOD_mpi_errcodes_ignore,
    unweighted: &raw mut __mpi_f08_link_constants_MOD_mpi_unweighted,
    weights_empty: &raw mut __mpi_f08_link_constants_MOD_mpi_weights_empty,
    argv_null: &raw mut __mpi_f08_link_constants_MOD_mpi_argv_null,
    argvs_null: &raw mut __mpi_f08_link_constants_MOD_mpi_argvs_null,
};

/// C's `constant` if the address is the sentinel's, or else the address.
#[inline(always)]
fn swap<T>(address: Pointer, sentinel: *mut T, constant: usize) -> Pointer {
    if address == sentinel.cast() { without_provenance_mut(constant) } else { address }
}

impl Sentinels {
    /// Whether this is `MPI_BOTTOM` or `MPI_IN_PLACE`.
    #[inline(always)]
    pub fn is_special(self, address: Pointer) -> bool {
        address == self.bottom.cast() || address == self.in_place.cast()
    }

    /// A buffer.
    #[inline(always)]
    pub fn buffer(self, address: Pointer) -> Pointer {
        swap(swap(address, self.bottom, MPI_BOTTOM), self.in_place, MPI_IN_PLACE)
    }

    /// A buffer to attach.
    pub fn attached(self, address: Pointer) -> Pointer {
        swap(address, self.automatic, MPI_BUFFER_AUTOMATIC)
    }

    /// The Fortran address for a buffer that was detached.
    pub fn detached(self, address: Pointer) -> Pointer {
        if address.addr() == MPI_BUFFER_AUTOMATIC { self.automatic.cast() } else { address }
    }

    /// A status.
    #[inline(always)]
    pub fn status(self, Argument(address): Argument) -> Pointer {
        swap(address, self.status_ignore, MPI_STATUS_IGNORE)
    }

    /// An array of statuses. Either sentinel serves, as in C.
    #[inline(always)]
    pub fn statuses(self, statuses: Argument) -> Pointer {
        swap(self.status(statuses), self.statuses_ignore, MPI_STATUSES_IGNORE)
    }

    /// The error codes of a spawn.
    pub fn errcodes(self, Argument(address): Argument) -> Pointer {
        swap(address, self.errcodes_ignore, MPI_ERRCODES_IGNORE)
    }

    /// The weights of a graph's edges.
    pub fn weights(self, Argument(address): Argument) -> Pointer {
        let exposed = |constant| from_ref::<c_int>(constant).expose_provenance();
        let address = swap(address, self.unweighted, exposed(library::MPI_UNWEIGHTED));
        swap(address, self.weights_empty, exposed(library::MPI_WEIGHTS_EMPTY))
    }

    /// Whether this is `MPI_ARGV_NULL` or `MPI_ARGVS_NULL`.
    pub fn is_no_argv(self, Argument(address): Argument) -> bool {
        [self.argv_null, self.argvs_null].contains(&address.cast())
    }
}

/// Runs when the library is loaded, since C may be given these before MPI is initialized.
#[used]
#[unsafe(link_section = ".init_array")]
static TELL_C: extern "C" fn() = mpirinitf_;

/// Tools that were built on MPICH call this before they read the variables below.
#[unsafe(no_mangle)]
extern "C" fn mpirinitf_() {
    library::MPI_F_STATUS_IGNORE.store(F90.status_ignore, Relaxed);
    library::MPI_F_STATUSES_IGNORE.store(F90.statuses_ignore, Relaxed);
    library::MPI_F08_STATUS_IGNORE.store(F08.status_ignore, Relaxed);
    library::MPI_F08_STATUSES_IGNORE.store(F08.statuses_ignore, Relaxed);
}

macro_rules! for_tools {
    ($($name:ident = $field:ident;)*) => {$(
        #[unsafe(no_mangle)]
        static $name: AtomicPtr<u8> = AtomicPtr::new(F90.$field.cast());
    )*};
}

for_tools! {
    MPIR_F_MPI_BOTTOM = bottom;
    MPIR_F_MPI_IN_PLACE = in_place;
    MPIR_F_MPI_BUFFER_AUTOMATIC = automatic;
    MPIR_F_MPI_UNWEIGHTED = unweighted;
    MPIR_F_MPI_WEIGHTS_EMPTY = weights_empty;
    MPI_F_ERRCODES_IGNORE = errcodes_ignore;
    MPI_F_ARGV_NULL = argv_null;
    MPI_F_ARGVS_NULL = argvs_null;
}

#[unsafe(no_mangle)]
#[allow(non_upper_case_globals)]
static mut MPIR_F_NeedInit: c_int = 0;
