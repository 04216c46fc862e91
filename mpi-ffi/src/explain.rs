//! What the core's reports and checks need to know of the C program's objects.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Mutex;

use mpi_core::explain::{Binding, Owner, call_site};
use mpi_core::io::File;
use mpi_core::{Comm, Error};

use crate::errors::{self, Responder};
use crate::objects::{Kind, Object, Table, Window, lock};

/// The calls whose handles a program need not free.
const LENDERS: [&str; 3] =
    ["MPI_Comm_get_parent", "MPI_Type_create_f90", "MPI_Type_get_value_index"];

/// With checks on, how each live handle came about.
static ORIGINS: Mutex<BTreeMap<u32, String>> = Mutex::new(BTreeMap::new());

/// Notes, with checks on, that the current call makes a handle.
#[cold]
pub fn note_made(handle: u32, kind: Kind) {
    let noun = match kind {
        Kind::Comm => "communicator",
        Kind::File => "file",
        Kind::Datatype => "datatype",
        Kind::Group => "group",
        Kind::Op => "operation",
        Kind::Info => "info object",
        Kind::Window => "window",
        Kind::ErrorHandler => "error handler",
        Kind::Session => "session",
    };
    let is_owed = |(call, _): &(String, _)| !LENDERS.iter().any(|lender| call.starts_with(lender));
    if let Some((call, place)) = call_site().filter(is_owed) {
        lock(&ORIGINS).insert(handle, format!("{noun} from {call} at {place}"));
    }
}

/// Notes, with checks on, that a handle has been freed.
#[cold]
pub fn note_freed(handle: u32) {
    lock(&ORIGINS).remove(&handle);
}

/// What `owner` makes of the first object that it takes, while no thread can free that.
fn search<T>(table: &Table<T>, owner: impl Fn(&T) -> Option<Owner>) -> Option<Owner> {
    let found = Cell::new(None);
    table.find(|object| owner(object).map(|owner| found.set(Some(owner))).is_some());
    found.take()
}

/// The C interface.
pub struct C;

impl Binding for C {
    fn owner(&self, context: u64) -> Option<Owner> {
        let of_comm = |comm: &Comm| (comm.context() == context).then(|| Owner::of_comm(comm));
        let of_file = |file: &File| (file.context() == context).then(|| Owner::of_file(file));
        let of_window = |window: &Window| {
            let owner = || Owner::of_window(window, window.label(), window.handler_cell());
            (window.context() == context).then(owner)
        };
        (crate::runtime::predefined_comm(1).and_then(of_comm))
            .or_else(|| search(Window::table(), of_window))
            .or_else(|| search(File::table(), of_file))
            .or_else(|| search(Comm::table(), of_comm))
    }

    fn fail(&self, error: &Error, call: &str, name: &str) -> ! {
        let call = if name.is_empty() { call.into() } else { format!("{call} on {name:?}") };
        errors::abort(errors::exit_status(error.class()), &errors::line(&call, None, error))
    }

    fn leaks(&self) -> Vec<String> {
        let name_of = |handle: u32| Comm::table().get(handle.into()).map(Comm::name);
        let phrase = |(&handle, origin): (_, &String)| match name_of(handle) {
            Some(name) if !name.is_empty() => format!("{origin}, named {name:?}"),
            _ => origin.clone(),
        };
        lock(&ORIGINS).iter().map(phrase).collect()
    }
}
