//! Error classes, codes and strings. All of these work before `MPI_Init` and after `MPI_Finalize`.

use mpi_core::AnyClass;

use super::prelude::*;
use crate::errors::codes::{class_code, class_of, describe, plain_meaning, user_code, user_errors};

#[procedure]
fn error_class(errorcode: c_int, errorclass: Out<c_int>) -> Result<()> {
    errorclass.set(if plain_meaning(errorcode).is_some() {
        errorcode
    } else {
        class_code(class_of(errorcode)?)
    })
}

#[procedure]
fn error_string(errorcode: c_int, mut string: TextOut, resultlen: Out<c_int>) -> Result<()> {
    resultlen.set(string.set(&describe(errorcode)?, MPI_MAX_ERROR_STRING)?)
}

#[procedure]
fn add_error_class(errorclass: Out<c_int>) -> Result<()> {
    errorclass.set(class_code(AnyClass::User(user_errors().add_class())))
}

#[procedure]
fn add_error_code(errorclass: c_int, errorcode: Out<c_int>) -> Result<()> {
    let class = class_of(errorclass)?;
    if class_code(class) != errorclass {
        let problem = format_args!("{errorclass} is an error code, not an error class");
        return Err(Error::new(ErrorClass::Arg, problem));
    }
    errorcode.set(class_code(AnyClass::User(user_errors().add_code(class)?)))
}

#[procedure]
fn add_error_string(errorcode: c_int, string: Text<'_>) -> Result<()> {
    if string.len() > MPI_MAX_ERROR_STRING as usize {
        let length = string.len();
        let problem =
            format_args!("`string` has {length} bytes, but the limit is {MPI_MAX_ERROR_STRING}");
        return Err(Error::new(ErrorClass::Arg, problem));
    }
    user_errors().add_string(user_code(errorcode)?, &string)
}

#[procedure]
fn remove_error_class(errorclass: c_int) -> Result<()> {
    user_errors().remove_class(user_code(errorclass)?)
}

#[procedure]
fn remove_error_code(errorcode: c_int) -> Result<()> {
    user_errors().remove_code(user_code(errorcode)?)
}

#[procedure]
fn remove_error_string(errorcode: c_int) -> Result<()> {
    user_errors().remove_string(user_code(errorcode)?)
}
