//! `cargo xtask install`: builds the libraries and lays out a tree that can be moved.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use lexopt::prelude::*;
use xshell::{Shell, cmd};

use crate::abi::Abi;
use crate::cross::{self, Target};
use crate::header::{self, Prototype};
use crate::os;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
const REDIRECT: &str = "libtutti_redirect.so";
/// Debian's name, and those of the C++ bindings, which many programs list but do not call.
const MPICH_LINKS: &[&str] =
    &["libmpi.so", "libmpich.so.12", "libmpicxx.so.12", "libmpichcxx.so.12"];

/// What to build.
pub struct Build {
    pub abis: Vec<Abi>,
    pub profile: &'static str,
    /// Whether even a quick build has Fortran.
    pub wants_fortran: bool,
    pub target: Option<Target>,
}

impl Default for Build {
    fn default() -> Self {
        Self {
            abis: Abi::ALL.into(),
            profile: "release",
            wants_fortran: false,
            target: os::USUAL_TARGET,
        }
    }
}

impl Build {
    /// Takes one of the long options that every command shares.
    pub fn option(&mut self, name: String, arguments: &mut lexopt::Parser) -> Result<()> {
        match name.as_str() {
            "abi" => self.abis = vec![arguments.value()?.parse()?],
            "fortran" => self.wants_fortran = true,
            "quick" => self.profile = "quick",
            _ => return Err(Long(&name).unexpected().into()),
        }
        Ok(())
    }

    pub fn has_fortran(&self) -> bool {
        self.target.is_none() && (self.wants_fortran || self.profile != "quick")
    }

    /// Installs in cargo's output folder, for the other commands to use.
    pub fn install_in_target(&self) -> Result<PathBuf> {
        let prefix = self.output()?.join("tutti");
        self.install(&prefix)?;
        Ok(prefix)
    }

    pub fn install(&self, prefix: &Path) -> Result<()> {
        for folder in ["bin", "include", "lib/pkgconfig"] {
            let folder = prefix.join(folder);
            fs::create_dir_all(&folder)
                .with_context(|| format!("cannot create {}", folder.display()))?;
        }
        match self.target {
            Some(Target::Windows) => crate::windows::install(self, prefix)?,
            _ => self.install_for_linux(prefix)?,
        }
        if self.profile != "quick" && self.target.is_none() {
            crate::plugin::install(self, prefix)?;
        }
        if !prefix.join("include/mpi.h").exists() {
            write(&prefix.join("include/mpi.h"), b"#include \"mpi_abi.h\"\n", 0o644)?;
        }
        Ok(())
    }

    /// Builds the static libraries, `mpiexec` and some `more` packages.
    pub fn compile(&self, more: &[&str]) -> Result<()> {
        let mut cargo = Command::new(CARGO);
        cargo.args(["build", "--profile", self.profile, "--package=mpi-launch", "--manifest-path"]);
        cargo.arg(crate::root().join("Cargo.toml"));
        cargo.args(self.abis.iter().map(|abi| format!("--package=mpi-ffi-{}", abi.name())));
        cargo.args(more.iter().map(|name| format!("--package={name}")));
        self.target.inspect(|target| target.select(&mut cargo));
        ensure!(cargo.status()?.success(), "the build failed");
        Ok(())
    }

    /// Installs the header of an ABI. Gives its static library, and the procedures in that.
    pub fn install_header(&self, abi: Abi, prefix: &Path) -> Result<(PathBuf, Vec<Prototype>)> {
        let archive = self.output()?.join(format!("libmpi_ffi_{}.a", abi.name()));
        let prototypes = header::prototypes(&fs::read(&archive)?)?;
        let header = header::text(abi, &prototypes);
        write(&prefix.join("include").join(abi.header()), header.as_bytes(), 0o644)?;
        Ok((archive, prototypes))
    }

    /// Installs what tells build systems how to use an ABI's library.
    pub fn install_wrappers(&self, abi: Abi, prefix: &Path) -> Result<()> {
        for name in abi.pick(&["tutti", "mpi", "mpi-c", "mpi-cxx", "mpich"][..], &["mpi_abi"]) {
            write_pkg_config(prefix, name, abi.flags(), abi.library())?;
        }
        let tool = |usual: &str, gnu| self.target.map_or(usual.into(), |target| target.tool(gnu));
        let (cc, cxx) = (tool("cc", "gcc"), tool("c++", "g++"));
        let (c, cxx) = (["C", "CC", "cc", &cc], ["C++", "CXX", "cxx", &cxx]);
        let wrappers = abi.pick(
            vec![(abi.mpicc(), c), ("mpicxx", cxx), ("mpic++", cxx)],
            vec![(abi.mpicc(), c), ("mpicxx_abi", cxx)],
        );
        for (name, language) in wrappers {
            write_wrapper(prefix, name, language, abi.flags(), abi.library())?;
        }
        Ok(())
    }

    fn install_for_linux(&self, prefix: &Path) -> Result<()> {
        self.compile(&["mpi-launch-redirect"])?;
        let output = self.output()?;
        write(&prefix.join("bin/mpiexec"), &fs::read(output.join("mpiexec"))?, 0o755)?;
        link("mpiexec", &prefix.join("bin/mpirun"))?;
        let module = prefix.join("lib").join(REDIRECT);
        write(&module, &fs::read(output.join(REDIRECT))?, 0o755)?;
        let suppressions = include_bytes!("../../mpi-launch/redirect/valgrind.supp");
        write(&module.with_extension("supp"), suppressions, 0o644)?;
        self.abis.iter().try_for_each(|&abi| install_abi(self, abi, prefix))
    }

    /// Cargo's output folder for the profile.
    pub fn output(&self) -> Result<PathBuf> {
        Ok(crate::target()?.join(self.target.map_or("", Target::triple)).join(self.profile))
    }
}

pub const CARGO: &str = env!("CARGO");

pub fn main(mut arguments: lexopt::Parser) -> Result<ExitCode> {
    let (mut build, mut prefix) = (Build::default(), None);
    while let Some(argument) = arguments.next()? {
        match argument {
            Long("prefix") => prefix = Some(PathBuf::from(arguments.value()?)),
            Long("target") => build.target = Some(arguments.value()?.parse()?),
            Long(name) => build.option(name.to_owned(), &mut arguments)?,
            _ => return Err(argument.unexpected().into()),
        }
    }
    let prefix = prefix.context("install needs --prefix DIR")?;
    build.install(&prefix)?;
    eprintln!("Installed Tutti {VERSION} in {}", prefix.display());
    Ok(ExitCode::SUCCESS)
}

fn install_abi(build: &Build, abi: Abi, prefix: &Path) -> Result<()> {
    let (archive, prototypes) = build.install_header(abi, prefix)?;
    let lib = prefix.join("lib");
    let aliases: String =
        prototypes.iter().map(|Prototype { name, .. }| format!("{name} = P{name};\n")).collect();
    let shared = link_shared(build, &archive, abi.soname(), &aliases, "MPI*; PMPI*;", &[])?;
    write(&lib.join(abi.soname()), &fs::read(shared)?, 0o755)?;
    for name in abi.pick(MPICH_LINKS, &["libmpi_abi.so"]) {
        link(abi.soname(), &lib.join(name))?;
    }
    build.install_wrappers(abi, prefix)?;
    if abi == Abi::Mpich && build.has_fortran() {
        crate::fortran::install(build, prefix, &prototypes)?;
    }
    Ok(())
}

/// Writes a compiler wrapper. `library` is what follows `-l`.
pub fn write_wrapper(
    prefix: &Path,
    name: &str,
    [language, variable, option, compiler]: [&str; 4],
    flags: &str,
    library: &str,
) -> Result<()> {
    let script = include_str!("../../mpi-ffi/abis/mpicc.in")
        .replace("@name@", name)
        .replace("@language@", language)
        .replace("@variable@", variable)
        .replace("@option@", option)
        .replace("@compiler@", compiler)
        .replace("@version@", VERSION)
        .replace("@flags@", flags)
        .replace("@library@", library);
    write(&prefix.join("bin").join(name), script.as_bytes(), 0o755)
}

/// Links a shared library beside the archive. Rust's own `cdylib` could not export aliases.
pub fn link_shared(
    build: &Build,
    archive: &Path,
    soname: &str,
    aliases: &str,
    exported: &str,
    more: &[&Path],
) -> Result<PathBuf> {
    let [script, exports, library] =
        ["ld", "map", "so"].map(|suffix| archive.with_extension(suffix));
    let discard = "SECTIONS { /DISCARD/ : { *(.tutti) } } INSERT AFTER .text;\n";
    fs::write(&script, format!("{aliases}{discard}"))?;
    fs::write(&exports, format!("{{ global: {exported} local: *; }};\n"))?;

    let shell = Shell::new()?;
    let compiler = cross::linker(build.target);
    // No -Bsymbolic: a program's own copies of our data symbols must win. A static libgcc saves
    // every rank the loading of one library.
    cmd!(
        shell,
        "{compiler} -shared -o {library} -static-libgcc -Wl,-soname,{soname} -T {script}
         -Xlinker --version-script={exports} -Wl,--gc-sections,--strip-debug,-O1,--as-needed
         -Wl,-z,defs,-z,relro,-z,now,-z,nodelete,-z,noexecstack
         -Wl,--whole-archive {archive} -Wl,--no-whole-archive {more...} -lpthread -ldl -lrt -lm"
    )
    .quiet()
    .run()?;
    Ok(library)
}

pub fn write_pkg_config(prefix: &Path, name: &str, flags: &str, library: &str) -> Result<()> {
    let version = if name == "mpich" { header::MPICH_VERSION } else { VERSION };
    let text = format!(
        "prefix=${{pcfiledir}}/../..\nincludedir=${{prefix}}/include\nlibdir=${{prefix}}/lib\n\n\
         Name: {name}\nDescription: Tutti, an MPI 5.0 library\nVersion: {version}\n\
         Cflags: {flags}-I${{includedir}}\n\
         Libs: -L${{libdir}} -Wl,-rpath,${{libdir}} -l{library}\n"
    );
    write(&prefix.join(format!("lib/pkgconfig/{name}.pc")), text.as_bytes(), 0o644)
}

pub fn write(path: &Path, contents: &[u8], mode: u32) -> Result<()> {
    replace(path, |new| {
        fs::write(new, contents)?;
        os::set_mode(new, mode)
    })
}

pub fn link(target: &str, path: &Path) -> Result<()> {
    replace(path, |new| os::symlink(target, new))
}

/// Renames a new file into place, so that running jobs keep the old one intact.
fn replace(path: &Path, create: impl FnOnce(&Path) -> std::io::Result<()>) -> Result<()> {
    let new = path.with_file_name(format!(".new-{}", std::process::id()));
    create(&new)
        .and_then(|()| fs::rename(&new, path))
        .with_context(|| format!("cannot write {}", path.display()))
}
