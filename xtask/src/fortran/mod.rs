//! Generates and installs the Fortran interface, from the prototypes and constants of `mpi.h`.

mod form;
mod interfaces;
mod procedure;
mod shims;
mod sources;
mod symbols;

use std::fs;
use std::path::Path;

use anyhow::Result;
use xshell::{Shell, cmd};

use self::symbols::Symbols;
use crate::header::Prototype;
use crate::install::{Build, CARGO, link, link_shared, write, write_pkg_config, write_wrapper};

const SONAME: &str = "libmpifort.so.12";
/// The linker's name, and Debian's.
const LINKS: [&str; 2] = ["libmpifort.so", "libmpichfort.so.12"];
const SOURCE: &str = "mpi_modules.f90";
const MODULES: [&str; 5] =
    ["mpi", "mpi_f08", "mpi_f08_types", "mpi_f08_compile_constants", "mpi_f08_link_constants"];

/// Adds Fortran to a tree that has MPICH's ABI, or says why it cannot.
pub fn install(build: &Build, prefix: &Path, prototypes: &[Prototype]) -> Result<()> {
    let compiler = std::env::var("FC").unwrap_or_else(|_| "gfortran".into());
    let shell = Shell::new()?;
    let version = cmd!(shell, "{compiler} --version").quiet().ignore_stderr().read();
    let version = version.unwrap_or_default();
    let Some(version) = version.lines().next().filter(|line| line.starts_with("GNU Fortran"))
    else {
        eprintln!("Fortran is left out: {compiler} is not a working gfortran. FC names another.");
        return Ok(());
    };

    let work = shell.create_dir(build.output()?.join("fortran"))?;
    let procedures = procedure::procedures(prototypes)?;
    let (mpif, symbols) = (sources::mpif(&procedures), Symbols::new(&procedures));
    let [source, object, shims] = [SOURCE, "modules.o", "shims.rs"].map(|it| work.join(it));
    if update(&source, &sources::modules(version, procedures)?)? {
        shell.remove_path(&object)?;
    }
    if !object.exists() {
        let compile = cmd!(shell, "{compiler} -c -O2 -fPIC -ffree-line-length-none -J {work}");
        compile.arg(&source).arg("-o").arg(&object).quiet().run()?;
    }
    update(&shims, &symbols.source)?;
    let (manifest, profile) = (crate::root().join("mpi-ffi/fortran/Cargo.toml"), build.profile);
    cmd!(shell, "{CARGO} rustc --profile {profile} --manifest-path {manifest} -- --cfg shims")
        .env("TUTTI_SHIMS", &shims)
        .quiet()
        .run()?;

    let (archive, lib) = (build.output()?.join("libmpi_ffi_fortran.a"), prefix.join("lib"));
    let exports = "MPI*; PMPI*; mpi*; pmpi*; __mpi_*;";
    let more = [&object, &lib.join("libmpi.so"), Path::new("-Wl,-rpath,$ORIGIN")];
    let shared = link_shared(build, &archive, SONAME, &symbols.script, exports, &more)?;
    write(&lib.join(SONAME), &fs::read(shared)?, 0o755)?;
    LINKS.iter().try_for_each(|name| link(SONAME, &lib.join(name)))?;

    write(&prefix.join("include/mpif.h"), mpif.as_bytes(), 0o644)?;
    // The source is for those whose gfortran cannot read these modules.
    for file in MODULES.map(|module| format!("{module}.mod")).into_iter().chain([SOURCE.into()]) {
        write(&prefix.join("include").join(&file), &fs::read(work.join(&file))?, 0o644)?;
    }
    // Without interfaces, gfortran refuses a file that passes two types to one procedure.
    let (flags, library) = ("-fallow-argument-mismatch ", "mpifort -lmpi");
    for (name, variable, option) in
        [("mpifort", "FC", "fc"), ("mpif90", "FC", "f90"), ("mpif77", "F77", "f77")]
    {
        write_wrapper(prefix, name, ["Fortran", variable, option, &compiler], flags, library)?;
    }
    write_pkg_config(prefix, "mpi-fort", flags, library)
}

/// Writes a file only if that changes it, so that it is not compiled again. Returns whether it did.
fn update(path: &Path, text: &str) -> Result<bool> {
    let is_new = !fs::read(path).is_ok_and(|old| old == text.as_bytes());
    if is_new {
        fs::write(path, text)?;
    }
    Ok(is_new)
}
