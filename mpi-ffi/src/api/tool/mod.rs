//! The tool interface. It works before `MPI_Init` and after `MPI_Finalize`, and returns its errors
//! without calling a handler.

mod categories;
mod control;
mod enumerations;
mod events;
mod performance;
mod state;

use mpi_core::ThreadLevel;

use super::prelude::*;
use crate::errors::TOOL;
use state::{State, Tools};

/// What the files of this folder share.
mod prelude {
    pub use super::super::prelude::*;
    pub use super::state::{Handles, Tools};
    pub use super::{ToolText, find, item, refusal, tell};
    pub use crate::errors::TOOL;
}

/// The error that returns `code`, which is one of the `MPI_T_ERR_` constants.
pub fn refusal(code: c_int) -> Error {
    Error::new(ErrorClass::Other, "the tool interface refused a call").with_code(code)
}

/// The item of a table that an index names.
pub fn item<T>(table: &[T], index: c_int) -> Result<&T> {
    table.get(index as usize).ok_or_else(|| refusal(MPI_T_ERR_INVALID_INDEX))
}

/// The index of the item of a table that has some name.
pub fn find<T>(table: &[T], has_name: impl FnMut(&T) -> bool) -> Result<c_int> {
    let index = table.iter().position(has_name).ok_or_else(|| refusal(MPI_T_ERR_INVALID_NAME))?;
    Ok(index as c_int)
}

/// Stores a result that the caller may not want.
pub fn tell<T: ToC>(place: Option<Out<T>>, value: T) -> Result<()> {
    place.map_or(Ok(()), |place| place.set(value))
}

/// `char *name, int *name_len`, either of which may be null.
pub struct ToolText(Option<TextOut>, Option<Out<c_int>>);

impl ToolText {
    /// Stores what fits of `text`, and the length that all of it takes with its terminator.
    pub fn set(self, text: &str) -> Result<()> {
        let Some(length) = self.1 else { return Ok(()) };
        self.0.map(|mut buffer| buffer.set(text, length.get())).transpose()?;
        length.set(text.len() as c_int + 1)
    }
}

impl FromC<(*mut c_char, *mut c_int)> for ToolText {
    unsafe fn from_c(
        (text, length): (*mut c_char, *mut c_int),
        name: &'static str,
    ) -> Result<Self> {
        // SAFETY: the caller's promise is passed on.
        unsafe {
            let text = (!text.is_null()).then(|| TextOut::from_c(text, name)).transpose()?;
            Ok(Self(text, FromC::from_c(length, name)?))
        }
    }
}

#[procedure(errors_to = TOOL)]
fn t_init_thread(required: ThreadLevel, provided: Out<c_int>) -> Result<()> {
    State::enter();
    provided.set(crate::runtime::level_constant(required).0)
}

/// What `mpiexec --info` prints.
#[procedure(name = "MPIX_Tutti_survey", errors_to = TOOL)]
fn tutti_survey(text: ToolText) -> Result<()> {
    text.set(&mpi_core::tool::survey())
}

#[procedure(errors_to = TOOL)]
fn t_finalize(tools: Tools) -> Result<()> {
    tools.leave();
    Ok(())
}
