//! `MPI_File`

use std::ffi::c_int;

use mpi_core::io::File;
use mpi_core::{ErrorClass, ErrorHandlerCell, UserHandler};

use super::{Kind, Object, Table};
use crate::abi::{MPI_FILE_NULL, MPI_File};
use crate::errors::{Responder, Subject};

impl Object for File {
    type Handle = MPI_File;
    const NOUN: &'static str = "a file";
    const CLASS: ErrorClass = ErrorClass::File;

    fn table() -> &'static Table<Self> {
        static TABLE: Table<File> = Table::new(Kind::File);
        &TABLE
    }

    fn predefined(_: MPI_File) -> Option<&'static Self> {
        None
    }

    fn predefined_handle(&self) -> Option<MPI_File> {
        None
    }
}

/// A file, or `MPI_FILE_NULL`, which has an error handler too.
pub fn file_responder(file: Option<&File>) -> &dyn Responder {
    file.map_or(&NoFile, |file| file)
}

impl Subject for MPI_File {
    fn responder(self) -> Option<&'static dyn Responder> {
        Some(file_responder(File::find(self)))
    }
}

/// The errors that concern a file name it themselves, so neither kind has a label.
impl Responder for File {
    fn handler_cell(&self) -> &ErrorHandlerCell {
        self.error_handler()
    }

    fn label(&self) -> String {
        String::new()
    }

    fn call(&self, handler: &UserHandler, code: &mut c_int) {
        handler.call(&self.handle(), code);
    }
}

struct NoFile;

impl Responder for NoFile {
    fn handler_cell(&self) -> &ErrorHandlerCell {
        File::default_error_handler()
    }

    fn label(&self) -> String {
        String::new()
    }

    fn call(&self, handler: &UserHandler, code: &mut c_int) {
        handler.call(&MPI_FILE_NULL, code);
    }
}
