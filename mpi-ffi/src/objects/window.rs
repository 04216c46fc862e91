//! `MPI_Win`

use std::ffi::{c_int, c_void};
use std::ops::Deref;
use std::sync::Mutex;

use mpi_core::rma::{self, Flavor};
use mpi_core::{Attributes, ErrorClass, ErrorHandlerCell, UserHandler};

use super::{Kind, Object, Table, lock};
use crate::abi::*;
use crate::errors::{Responder, Subject};

/// A window, with what C keeps on it.
pub struct Window {
    window: rma::Window,
    /// Empty until one is set.
    pub name: Mutex<String>,
    /// What the program has cached on it.
    pub attributes: Attributes<Self>,
    handler: ErrorHandlerCell,
    // C gets the addresses of these.
    size: MPI_Aint,
    unit: c_int,
    flavor: c_int,
}

impl From<rma::Window> for Window {
    fn from(window: rma::Window) -> Self {
        Self {
            name: Mutex::default(),
            attributes: Attributes::new(),
            handler: ErrorHandlerCell::default(),
            size: window.own().size as MPI_Aint,
            unit: window.own().unit.try_into().unwrap_or(MPI_UNDEFINED),
            flavor: match window.flavor() {
                Flavor::Create => MPI_WIN_FLAVOR_CREATE,
                Flavor::Allocate => MPI_WIN_FLAVOR_ALLOCATE,
                Flavor::Shared => MPI_WIN_FLAVOR_SHARED,
                Flavor::Dynamic => MPI_WIN_FLAVOR_DYNAMIC,
            },
            window,
        }
    }
}

impl Window {
    /// The value of a predefined attribute.
    pub fn fact(&self, key: c_int) -> Option<*const c_void> {
        static MODEL: c_int = MPI_WIN_UNIFIED;
        Some(match key {
            MPI_WIN_BASE => self.own().base.cast(),
            MPI_WIN_SIZE => (&raw const self.size).cast(),
            MPI_WIN_DISP_UNIT => (&raw const self.unit).cast(),
            MPI_WIN_CREATE_FLAVOR => (&raw const self.flavor).cast(),
            MPI_WIN_MODEL => (&raw const MODEL).cast(),
            _ => return None,
        })
    }
}

impl Deref for Window {
    type Target = rma::Window;

    #[inline(always)]
    fn deref(&self) -> &rma::Window {
        &self.window
    }
}

impl Object for Window {
    type Handle = MPI_Win;
    const NOUN: &'static str = "a window";
    const CLASS: ErrorClass = ErrorClass::Win;

    #[inline(always)]
    fn table() -> &'static Table<Self> {
        static TABLE: Table<Window> = Table::new(Kind::Window);
        &TABLE
    }

    #[inline(always)]
    fn predefined(_: MPI_Win) -> Option<&'static Self> {
        None
    }

    fn predefined_handle(&self) -> Option<MPI_Win> {
        None
    }
}

impl Subject for MPI_Win {
    fn responder(self) -> Option<&'static dyn Responder> {
        Some(Window::find(self)?)
    }
}

impl Responder for Window {
    fn handler_cell(&self) -> &ErrorHandlerCell {
        &self.handler
    }

    fn label(&self) -> String {
        lock(&self.name).clone()
    }

    fn call(&self, handler: &UserHandler, code: &mut c_int) {
        handler.call(&self.handle(), code);
    }
}
