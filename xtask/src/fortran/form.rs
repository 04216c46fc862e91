//! The two ways to call a procedure, and its names in each.

use super::procedure::{Procedure, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// `mpif.h` and the `mpi` module.
    F90,
    F08,
}

impl Form {
    pub fn pick<T>(self, f90: T, f08: T) -> T {
        if self == Self::F90 { f90 } else { f08 }
    }

    /// Those of the procedures that this form has.
    pub fn select(self, procedures: &[Procedure]) -> impl Iterator<Item = &Procedure> {
        procedures.iter().filter(move |procedure| match self {
            Self::F90 => !procedure.is_large(),
            Self::F08 => {
                let narrow = procedures.iter().find(|other| is_twin(procedure, other));
                !procedure.is_removed()
                    && !procedure.is_deprecated()
                    && narrow.is_none_or(|narrow| differs(procedure, narrow))
            }
        })
    }

    /// The standard's specific name, which profilers intercept.
    pub fn specific_name(self, procedure: &Procedure) -> String {
        let suffix = if procedure.has_buffer() { "_f08ts" } else { "_f08" };
        format!("{}{}", procedure.name, self.pick("", suffix))
    }
}

fn is_twin(large: &Procedure, narrow: &Procedure) -> bool {
    large.name.strip_suffix("_c") == Some(&narrow.name)
}

/// Whether a twin is of any use. Addresses and counts are integers of one kind.
fn differs(large: &Procedure, narrow: &Procedure) -> bool {
    let types = |procedure: &Procedure| -> Vec<Type> {
        let merge = |ty: &Type| if let Type::Wide(_) = ty { Type::Wide("") } else { ty.clone() };
        procedure.arguments().map(|parameter| merge(&parameter.ty)).collect()
    };
    types(large) != types(narrow)
}

/// Whether the `mpi` module also has a form of it that gives a `TYPE(C_PTR)`.
pub fn has_pointer_form(procedure: &Procedure) -> bool {
    procedure.position(|parameter| parameter.name == "baseptr").is_some()
}
