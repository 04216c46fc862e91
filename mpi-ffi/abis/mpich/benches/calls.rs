//! What C calls cost in a job of one rank: checks, handles and the engine, with no other process.
//!
//! It times the `libmpi.so.12` that the loader finds, which may be that of any library with this ABI.

use std::ffi::{c_int, c_void};
use std::ptr::{null_mut, without_provenance_mut};
use std::time::Duration;

use criterion::Criterion;
use libloading::Library;

const WORLD: c_int = 0x4400_0000;
const DOUBLE: c_int = 0x4c00_080b;
const SUM: c_int = 0x5800_0003;
const STATUS_IGNORE: *mut c_void = without_provenance_mut(1);

/// Makes a variable of each procedure's name, which calls it and checks its result.
macro_rules! procedures {
    ($library:ident: $($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        type $name = unsafe extern "C" fn($($type),*) -> c_int;
        // SAFETY: this is its prototype in `mpi.h`.
        let $name = *unsafe { $library.get::<$name>(stringify!($name).as_bytes()) }.unwrap();
        // SAFETY: every address that is passed below is of a variable that outlives its use.
        let $name = |$($argument),*| assert_eq!(unsafe { $name($($argument),*) }, 0);
    )*};
}

#[allow(non_snake_case, non_camel_case_types)]
fn main() {
    // SAFETY: loading an MPI library has no preconditions.
    let library = unsafe { Library::new("libmpi.so.12") }
        .expect("LD_LIBRARY_PATH should name the lib folder of an installed tree");
    procedures! { library:
        MPI_Init(argc: *mut c_int, argv: *mut c_void);
        MPI_Finalize();
        MPI_Comm_rank(comm: c_int, rank: *mut c_int);
        MPI_Comm_dup(comm: c_int, new: *mut c_int);
        MPI_Comm_free(comm: *mut c_int);
        MPI_Send(buf: *const f64, count: c_int, kind: c_int, to: c_int, tag: c_int, comm: c_int);
        MPI_Irecv(
            buf: *mut f64, count: c_int, kind: c_int, from: c_int, tag: c_int, comm: c_int,
            request: *mut c_int
        );
        MPI_Wait(request: *mut c_int, status: *mut c_void);
        MPI_Allreduce(
            own: *const f64, result: *mut f64, count: c_int, kind: c_int, op: c_int, comm: c_int
        );
        MPI_Type_vector(count: c_int, length: c_int, stride: c_int, old: c_int, new: *mut c_int);
        MPI_Type_commit(kind: *mut c_int);
        MPI_Type_free(kind: *mut c_int);
    }
    let (mut handle, mut result) = (0, 0.0);
    let (handle, own, result) = (&raw mut handle, &1.0 as *const f64, &raw mut result);
    let cases: [(&str, &dyn Fn()); 5] = [
        ("comm_rank", &|| MPI_Comm_rank(WORLD, handle)),
        ("message_to_self", &|| {
            MPI_Irecv(result, 1, DOUBLE, 0, 0, WORLD, handle);
            MPI_Send(own, 1, DOUBLE, 0, 0, WORLD);
            MPI_Wait(handle, STATUS_IGNORE);
        }),
        ("allreduce", &|| MPI_Allreduce(own, result, 1, DOUBLE, SUM, WORLD)),
        ("type_vector", &|| {
            MPI_Type_vector(100, 2, 5, DOUBLE, handle);
            MPI_Type_commit(handle);
            MPI_Type_free(handle);
        }),
        ("comm_dup", &|| {
            MPI_Comm_dup(WORLD, handle);
            MPI_Comm_free(handle);
        }),
    ];

    MPI_Init(null_mut(), null_mut());
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(50))
        .measurement_time(Duration::from_millis(500))
        .configure_from_args();
    for (name, case) in cases {
        criterion.bench_function(name, |bencher| bencher.iter(case));
    }
    MPI_Finalize();
}
