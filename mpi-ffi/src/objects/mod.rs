//! The objects that C holds by handle.

mod blocks;
mod comm;
mod datatype;
mod errhandler;
mod file;
mod group;
mod info;
mod op;
mod session;
mod table;
mod window;

use std::sync::{Mutex, MutexGuard, PoisonError};

use mpi_core::{Error, ErrorClass, Result};

pub use blocks::Blocks;
pub use datatype::{common_datatype, with_handle, withdraw_datatype};
pub use errhandler::release_error_handler;
pub use file::file_responder;
pub use info::InfoObject;
pub use table::{Kind, Table};
pub use window::Window;

use crate::abi::Handle;

/// A type that C holds by handle. With this, `&T`, `Option<&T>`, `Freed<T>`, `Out<T>` and
/// `Out<Option<T>>` are arguments of procedures.
pub trait Object: Sized + Send + Sync + 'static {
    /// Its C type.
    type Handle: Handle;
    /// What error messages call it.
    const NOUN: &'static str;
    /// The class of the error for a bad handle.
    const CLASS: ErrorClass;

    /// The objects that the program has made.
    fn table() -> &'static Table<Self>;

    /// The object of a predefined handle.
    fn predefined(handle: Self::Handle) -> Option<&'static Self>;

    /// The predefined handle of this object, if it has one.
    fn predefined_handle(&self) -> Option<Self::Handle>;

    /// The object of a valid handle. It lives until the handle is freed.
    #[inline(always)]
    fn find(handle: Self::Handle) -> Option<&'static Self> {
        Self::predefined(handle).or_else(|| Self::table().get(handle.bits()))
    }

    /// As [`find`](Self::find), with an error that names the argument.
    #[inline(always)]
    fn from_handle(handle: Self::Handle, name: &str) -> Result<&'static Self> {
        Self::find(handle).ok_or_else(|| Self::bad_handle(handle, name))
    }

    /// The error for a handle that [`find`](Self::find) refuses.
    #[cold]
    #[inline(never)]
    fn bad_handle(handle: Self::Handle, name: &str) -> Error {
        bad_handle(handle, name, Self::NOUN, Self::CLASS)
    }

    /// Gives the object to C.
    fn into_handle(self) -> Result<Self::Handle> {
        match self.predefined_handle() {
            Some(handle) => Ok(handle),
            None => Self::table().insert(self).map(Handle::from_bits),
        }
    }

    /// The handle of an object that C holds, to pass to a callback. Null for any other, or a clone.
    fn handle(&self) -> Self::Handle {
        self.predefined_handle()
            .or_else(|| Self::table().handle_of(self).map(Handle::from_bits))
            .unwrap_or(Handle::NULL)
    }
}

/// The error for a handle that is null, freed or garbage.
#[cold]
#[inline(never)]
pub fn bad_handle<H: Handle>(handle: H, name: &str, noun: &str, class: ErrorClass) -> Error {
    if handle == H::NULL {
        return Error::new(class, format_args!("`{name}` is {}", H::NULL_NAME));
    }
    let bits = handle.bits();
    Error::new(class, format_args!("`{name}` ({bits:#x}) is not {noun}, or has been freed"))
}

/// Locks a mutex. A panic ends the process, so none is poisoned.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
