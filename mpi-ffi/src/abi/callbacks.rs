//! The types of the functions that a program hands to MPI.

use std::ffi::{c_int, c_void};

use super::{MPI_Comm, MPI_Count, MPI_Datatype, MPI_File, MPI_Session, MPI_Status, MPI_Win};

pub type CopyFunction<H> =
    unsafe extern "C" fn(H, c_int, *mut c_void, *mut c_void, *mut c_void, *mut c_int) -> c_int;
pub type DeleteFunction<H> = unsafe extern "C" fn(H, c_int, *mut c_void, *mut c_void) -> c_int;
pub type ErrorFunction<H> = unsafe extern "C" fn(*mut H, *mut c_int, ...);
pub type ConversionFunction<N> =
    unsafe extern "C" fn(*mut c_void, MPI_Datatype, N, *mut c_void, i64, *mut c_void) -> c_int;
pub type UserFunction<N> =
    unsafe extern "C" fn(*mut c_void, *mut c_void, *mut N, *mut MPI_Datatype);

pub type MPI_Copy_function = CopyFunction<MPI_Comm>;
pub type MPI_Delete_function = DeleteFunction<MPI_Comm>;
pub type MPI_Comm_copy_attr_function = CopyFunction<MPI_Comm>;
pub type MPI_Comm_delete_attr_function = DeleteFunction<MPI_Comm>;
pub type MPI_Type_copy_attr_function = CopyFunction<MPI_Datatype>;
pub type MPI_Type_delete_attr_function = DeleteFunction<MPI_Datatype>;
pub type MPI_Win_copy_attr_function = CopyFunction<MPI_Win>;
pub type MPI_Win_delete_attr_function = DeleteFunction<MPI_Win>;
pub type MPI_Comm_errhandler_function = ErrorFunction<MPI_Comm>;
pub type MPI_File_errhandler_function = ErrorFunction<MPI_File>;
pub type MPI_Session_errhandler_function = ErrorFunction<MPI_Session>;
pub type MPI_Win_errhandler_function = ErrorFunction<MPI_Win>;
pub type MPI_User_function = UserFunction<c_int>;
pub type MPI_User_function_c = UserFunction<MPI_Count>;
pub type MPI_Datarep_conversion_function = ConversionFunction<c_int>;
pub type MPI_Datarep_conversion_function_c = ConversionFunction<MPI_Count>;
pub type MPI_Datarep_extent_function =
    unsafe extern "C" fn(MPI_Datatype, *mut i64, *mut c_void) -> c_int;
pub type MPI_Grequest_query_function = unsafe extern "C" fn(*mut c_void, *mut MPI_Status) -> c_int;
pub type MPI_Grequest_free_function = unsafe extern "C" fn(*mut c_void) -> c_int;
pub type MPI_Grequest_cancel_function = unsafe extern "C" fn(*mut c_void, c_int) -> c_int;
pub type MPI_T_event_cb_function = unsafe extern "C" fn(usize, usize, c_int, *mut c_void);
pub type MPI_T_event_free_cb_function = unsafe extern "C" fn(usize, c_int, *mut c_void);
pub type MPI_T_event_dropped_cb_function =
    unsafe extern "C" fn(MPI_Count, usize, c_int, c_int, *mut c_void);

pub type StatefulErrorFunction<H> = unsafe extern "C" fn(H, c_int, *mut c_void);
pub type MPIX_Comm_errhandler_function_x = StatefulErrorFunction<MPI_Comm>;
pub type MPIX_File_errhandler_function_x = StatefulErrorFunction<MPI_File>;
pub type MPIX_Session_errhandler_function_x = StatefulErrorFunction<MPI_Session>;
pub type MPIX_Win_errhandler_function_x = StatefulErrorFunction<MPI_Win>;
pub type MPIX_User_function_x =
    unsafe extern "C" fn(*mut c_void, *mut c_void, MPI_Count, MPI_Datatype, *mut c_void);
pub type MPIX_Destructor_function = unsafe extern "C" fn(*mut c_void);
