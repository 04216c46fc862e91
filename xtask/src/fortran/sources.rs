//! Writes `mpif.h` and the source of the modules.

use anyhow::Result;

use super::form::Form;
use super::interfaces::{self, type_name};
use super::procedure::{HANDLES, Procedure};
use crate::header;
use crate::install::VERSION;

pub fn mpif(procedures: &[Procedure]) -> String {
    let mut functions = String::new();
    for Procedure { name, result, .. } in procedures {
        if let Some(ty) = result.as_ref().map(|ty| type_name(Form::F90, ty).to_uppercase()) {
            let name = name.to_uppercase();
            functions += &format!("      {ty} {name}, P{name}\n      EXTERNAL {name}, P{name}\n");
        }
    }
    shared_part().replace("@functions@\n", &functions)
}

/// What `mpif.h` and the `mpi` module both declare.
fn shared_part() -> String {
    include_str!("../../../mpi-ffi/fortran/mpif.h.in")
        .replace("@version@", VERSION)
        .replace("@constants@", &constants(Form::F90))
}

pub fn modules(compiler: &str, mut procedures: Vec<Procedure>) -> Result<String> {
    procedures.push(Procedure::parse("MPI_F_sync_reg", "int", "void *buf")?);
    let (mut types, mut comparisons) = (String::new(), String::new());
    for handle in HANDLES {
        types += &format!("  type, bind(c) :: MPI_{handle}\n    integer :: MPI_VAL\n  end type\n");
        for (operator, word) in [("==", "eq"), ("/=", "neq")] {
            let name = format!("MPI_{handle}_{word}");
            types += &format!(
                "  interface operator({operator})\n    module procedure {name}\n  end interface\n  \
                 private :: {name}\n"
            );
            comparisons += &format!(
                "  elemental logical function {name}(x, y)\n    \
                 type(MPI_{handle}), intent(in) :: x, y\n    \
                 {name} = x%MPI_VAL {operator} y%MPI_VAL\n  end function\n"
            );
        }
    }
    Ok(include_str!("../../../mpi-ffi/fortran/modules.f90.in")
        .replace("@compiler@", compiler)
        .replace("@handle_types@", &types)
        .replace("@comparisons@", &comparisons)
        .replace("@constants@", &constants(Form::F08))
        .replace("@callbacks@", &interfaces::callbacks())
        .replace("@f08_interfaces@", &interfaces::text(Form::F08, &procedures))
        .replace("@mpif@", &shared_part().replace("@functions@", ""))
        .replace("@f90_interfaces@", &interfaces::text(Form::F90, &procedures)))
}

fn constants(form: Form) -> String {
    let mut text = String::new();
    let mut integer = |name: &str, value: i64| {
        text += &format!("      INTEGER, PARAMETER :: {name} = {}\n", value as i32);
    };
    integer("MPI_INTEGER_KIND", 4);
    for kind in ["ADDRESS", "COUNT", "OFFSET"] {
        integer(&format!("MPI_{kind}_KIND"), 8);
    }
    let mut others = String::new();
    for (name, c_type, value) in header::constants(crate::abi::Abi::Mpich) {
        let is_handle = HANDLES.iter().any(|handle| c_type.strip_prefix("MPI_") == Some(handle));
        match c_type {
            _ if name.starts_with("MPI_T_") => {}
            _ if is_handle && form == Form::F90 => integer(name, value),
            _ if is_handle => {
                let value = value as i32;
                others +=
                    &format!("      TYPE({c_type}), PARAMETER :: {name} = {c_type}({value})\n");
            }
            "MPI_Offset" => {
                others += &format!("      INTEGER(KIND=8), PARAMETER :: {name} = {value}\n");
            }
            "c_int" => match name.strip_prefix("MPI_F_") {
                Some("STATUS_SIZE") => integer("MPI_STATUS_SIZE", value),
                Some(field) => integer(&format!("MPI_{field}"), value + 1),
                // A Fortran string has no terminator.
                None if name.starts_with("MPI_MAX_") => integer(name, value - 1),
                // MPICH's ABI gives the predefined keys of communicators and windows other numbers.
                None if [0x64, 0x66].contains(&(value >> 24)) => integer(name, value + 1),
                None => integer(name, value),
            },
            _ => {}
        }
    }
    text + &others
}
