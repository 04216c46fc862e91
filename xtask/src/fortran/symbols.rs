//! The library's shims, and the names that it exports for each: the standard's, and those that
//! programs built on MPICH import.

use std::collections::HashMap;

use super::form::{Form, has_pointer_form};
use super::procedure::{HANDLES, Procedure};
use super::shims::{self, OWN_NAME};

#[derive(Default)]
pub struct Symbols {
    /// The Rust source of the shims.
    pub source: String,
    /// The linker script that gives them their names.
    pub script: String,
}

impl Symbols {
    pub fn new(procedures: &[Procedure]) -> Self {
        let mut symbols = Self { source: "unsafe extern \"C\" {\n".into(), ..Self::default() };
        let large = Form::F08.select(procedures).filter(|procedure| procedure.is_large());
        for procedure in Form::F90.select(procedures).chain(large) {
            symbols.source.extend(["", "P"].map(|prefix| shims::declaration(procedure, prefix)));
        }
        symbols.source += "}\n";
        // Many procedures take the same arguments in both forms.
        let mut written = HashMap::new();
        for (form, prefix) in [(Form::F90, ""), (Form::F90, "P"), (Form::F08, ""), (Form::F08, "P")]
        {
            for procedure in form.select(procedures) {
                let name = format!("{prefix}{}", form.specific_name(procedure)).to_lowercase();
                let text = shims::text(form, procedure, prefix);
                let shim = written.entry(text).or_insert_with_key(|text| {
                    let shim = format!("shim_{name}");
                    symbols.source += &text.replace(OWN_NAME, &shim);
                    shim
                });
                symbols.export(form, &name, shim);
                if form == Form::F90 && has_pointer_form(procedure) {
                    symbols.export(form, &format!("{name}_cptr"), shim);
                }
                if let Some(stem) = name.strip_suffix("_f08").filter(|_| name.contains("_status_f"))
                {
                    symbols.alias(&format!("__mpi_f08_types_MOD_{stem}"), shim);
                }
            }
        }
        symbols.export_fortran_only();
        symbols.export_mpich_modules();
        symbols
    }

    fn alias(&mut self, name: &str, target: &str) {
        self.script += &format!("{name} = {target};\n");
    }

    /// Exports the procedure that has this name, in lower case.
    fn export(&mut self, form: Form, name: &str, shim: &str) {
        if form == Form::F90 {
            // Compilers, and gfortran's options, spell it in four ways.
            for name in [name.into(), format!("{name}_"), format!("{name}__"), name.to_uppercase()]
            {
                self.alias(&name, shim);
            }
            return;
        }
        // MPICH has `pmpir_` for `pmpi_`, and had `_f08_large` for `_c_f08` until version 4.1.
        let mut names = vec![name.to_owned()];
        names.extend(name.contains("_c_f08").then(|| name.replace("_c_f08", "_f08") + "_large"));
        for name in names {
            self.alias(&format!("{name}_"), shim);
            if name.starts_with('p') {
                self.alias(&format!("{}_", name.replacen('_', "r_", 1)), shim);
            }
        }
    }

    /// Those of `mpi-ffi/fortran/src/procedures.rs`.
    fn export_fortran_only(&mut self) {
        for prefix in ["mpi", "pmpi"] {
            self.export(Form::F90, &format!("{prefix}_f_sync_reg"), "shim_nothing");
            self.export(Form::F08, &format!("{prefix}_f_sync_reg_f08ts"), "shim_nothing");
        }
        self.export(Form::F08, "mpi_sizeof_f08ts", "shim_sizeof");
        let mut callbacks = vec![
            ("conversion_fn_null".to_owned(), "shim_nothing"),
            ("conversion_fn_null_c".to_owned(), "shim_nothing"),
        ];
        for object in ["", "comm_", "type_", "win_"] {
            let dup = if object.is_empty() { "shim_dup_mpi1" } else { "shim_dup" };
            callbacks.push((format!("{object}dup_fn"), dup));
            callbacks.push((format!("{object}null_copy_fn"), "shim_null_copy"));
            callbacks.push((format!("{object}null_delete_fn"), "shim_null_delete"));
        }
        for (name, shim) in callbacks {
            self.export(Form::F90, &format!("mpi_{name}"), shim);
            self.export(Form::F90, &format!("pmpi_{name}"), shim);
            self.alias(&format!("__mpi_f08_callbacks_MOD_mpi_{name}"), shim);
        }
    }

    /// What MPICH's modules have beyond ours.
    fn export_mpich_modules(&mut self) {
        const TYPES: &str = "__mpi_f08_types_MOD";
        for handle in HANDLES.map(str::to_lowercase) {
            for word in ["eq", "neq"] {
                let ours = format!("{TYPES}_mpi_{handle}_{word}");
                self.alias(&format!("__mpi_constants_MOD_{handle}{word}"), &ours);
                self.alias(&format!("{TYPES}_mpi_{handle}_f08_{word}_f"), &ours);
                self.alias(&format!("{TYPES}_mpi_{handle}_f_{word}_f08"), &ours);
            }
        }
        // Its `mpi` module has types of its own.
        for ty in HANDLES.into_iter().chain(["Status"]).map(str::to_lowercase) {
            for part in ["copy", "def_init", "vtab"] {
                let symbol = |module| format!("__{module}_MOD___{part}_{module}_Mpi_{ty}");
                self.alias(&symbol("mpi_constants"), &symbol("mpi_f08_types"));
            }
        }
        let f08_sizes = "character logical xint8 xint16 xint32 xint64 xreal32 xreal64 xreal128 \
                         xcomplex32 xcomplex64 xcomplex128";
        for ty in f08_sizes.split_whitespace() {
            self.alias(&format!("{TYPES}_mpi_sizeof_{ty}"), "shim_sizeof");
        }
        let sizes = [
            (1, "ch ch1 i1"),
            (2, "i2"),
            (4, "i i4 l l4 r r4"),
            (8, "cx cx8 d i8 r8"),
            (16, "cx16"),
        ];
        for (size, types) in sizes {
            for name in types.split(' ').flat_map(|ty| [ty.to_owned(), format!("{ty}v")]) {
                let shim = format!("shim_sizeof_{size}");
                self.alias(&format!("__mpi_sizeofs_MOD_mpi_sizeof_{name}"), &shim);
            }
        }
    }
}
