//! The installed tree for Windows, whose DLLs lie beside `mpiexec.exe`.

use std::fs;
use std::path::Path;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::abi::Abi;
use crate::cross;
use crate::header::Prototype;
use crate::install::{Build, VERSION, write};

/// What Rust's standard library and our crates call.
const SYSTEM_LIBRARIES: [&str; 7] =
    ["kernel32", "ntdll", "ws2_32", "iphlpapi", "userenv", "dbghelp", "advapi32"];

pub fn install(build: &Build, prefix: &Path) -> Result<()> {
    build.compile(&[])?;
    let launcher = fs::read(build.output()?.join("mpiexec.exe"))?;
    for name in ["bin/mpiexec.exe", "bin/mpirun.exe"] {
        write(&prefix.join(name), &launcher, 0o755)?;
    }
    for &abi in &build.abis {
        install_library(build, abi, prefix)?;
        build.install_wrappers(abi, prefix)?;
        let cxx = abi.pick("mpicxx", "mpicxx_abi");
        for (name, variable, compiler) in [(abi.mpicc(), "CC", "gcc"), (cxx, "CXX", "g++")] {
            let script = include_str!("../../mpi-ffi/abis/mpicc.cmd.in")
                .replace("@name@", name)
                .replace("@variable@", variable)
                .replace("@compiler@", compiler)
                .replace("@version@", VERSION)
                .replace("@flags@", abi.flags())
                .replace("@library@", abi.library());
            let script = script.lines().flat_map(|line| [line, "\r\n"]).collect::<String>();
            write(&prefix.join(format!("bin/{name}.cmd")), script.as_bytes(), 0o644)?;
        }
    }
    Ok(())
}

fn install_library(build: &Build, abi: Abi, prefix: &Path) -> Result<()> {
    let (archive, prototypes) = build.install_header(abi, prefix)?;
    let (name, header) = (abi.library(), prefix.join("include").join(abi.header()));
    let [list, library, imports] = ["def", "dll", "dll.a"].map(|it| archive.with_extension(it));
    fs::write(&list, exports(name, &prototypes, &fs::read_to_string(header)?))?;

    let (shell, compiler) = (Shell::new()?, cross::linker(build.target));
    let system = SYSTEM_LIBRARIES.map(|name| format!("-l{name}"));
    cmd!(
        shell,
        "{compiler} -shared -o {library} {list} {archive} {system...} -static-libgcc
         -Xlinker --out-implib -Xlinker {imports} -Wl,--gc-sections,--strip-debug"
    )
    .quiet()
    .run()?;
    write(&prefix.join(format!("bin/{name}.dll")), &fs::read(library)?, 0o755)?;
    write(&prefix.join(format!("lib/lib{name}.dll.a")), &fs::read(imports)?, 0o644)?;
    write(&prefix.join(format!("lib/{name}.def")), &fs::read(list)?, 0o644)
}

/// The module-definition file: every procedure under both its names, and the header's other symbols.
fn exports(library: &str, prototypes: &[Prototype], header: &str) -> String {
    let mut text = format!("LIBRARY {library}.dll\nEXPORTS\n");
    for Prototype { name, .. } in prototypes {
        text += &format!("{name} = P{name}\nP{name}\n");
    }
    for line in header.lines() {
        let name = line.split(['(', ';']).next().and_then(|it| it.rsplit([' ', '*']).next());
        match name {
            Some(name) if line.starts_with("TUTTI_IMPORT ") => text += &format!("{name} DATA\n"),
            Some(name) if line.starts_with("int MPIR_") => text += &format!("{name}\n"),
            _ => {}
        }
    }
    text
}
