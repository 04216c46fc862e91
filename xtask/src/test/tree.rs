//! Tests of the installed tree itself: its header, exports, wrappers and pkg-config files.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::Tally;
use super::programs::{limited, output_of};
use crate::abi::Abi;
use crate::install::Build;

type Test = fn(Abi, &Path, &Path) -> Result<()>;

pub(super) fn run(tally: &mut Tally, abi: Abi, prefix: &Path, scratch: &Path) {
    let tests: [(&str, Test); 4] = [
        ("tree/header_and_exports_agree", header_and_exports_agree),
        ("tree/header_suits_every_dialect", header_suits_every_dialect),
        ("tree/no_kernel_gathers", no_kernel_gathers),
        ("tree/moved_tree_works", moved_tree_works),
    ];
    for (name, test) in tests {
        if tally.selects(name) {
            tally.run(&format!("{name} [{}]", abi.name()), || test(abi, prefix, scratch));
        }
    }
}

fn header_and_exports_agree(abi: Abi, prefix: &Path, _: &Path) -> Result<()> {
    let header = fs::read_to_string(prefix.join("include").join(abi.header()))?;
    let declared: BTreeSet<_> = header
        .lines()
        .filter(|line| {
            line.ends_with(';') && !line.starts_with([' ', '}']) && !line.starts_with("typedef")
        })
        .filter_map(|line| line.split(['(', ';']).next()?.rsplit([' ', '*']).next())
        .collect();
    let library = prefix.join("lib").join(abi.soname());
    let symbols = output_of(Command::new("nm").args(["-D", "--defined-only"]).arg(library))?;
    let exported: BTreeSet<_> = symbols
        .lines()
        .filter_map(|line| line.rsplit(' ').next())
        .filter(|name| !name.starts_with("MPIR_Fortran_"))
        .collect();
    ensure!(
        declared.contains("MPI_Init") && declared.contains("PMPI_Send_c"),
        "the header was misread"
    );
    let differences: Vec<_> = declared.symmetric_difference(&exported).collect();
    ensure!(differences.is_empty(), "only declared, or only exported: {differences:?}");
    Ok(())
}

/// Left to itself, the compiler makes AVX-512 loops of these, which run many times slower.
fn no_kernel_gathers(abi: Abi, prefix: &Path, _: &Path) -> Result<()> {
    let library = prefix.join("lib").join(abi.soname());
    let code = output_of(Command::new("objdump").args(["-d", "--no-show-raw-insn"]).arg(library))?;
    ensure!(code.contains("\tret"), "the code was misread");
    let slow = ["\tvgather", "\tvpgather", "\tvscatter", "\tvpscatter"];
    let found = slow.iter().find(|name| code.contains(*name));
    ensure!(found.is_none(), "the library has {found:?}");
    Ok(())
}

fn header_suits_every_dialect(abi: Abi, prefix: &Path, _: &Path) -> Result<()> {
    let source = crate::root().join("mpi-ffi/tests/tree/where.c");
    for dialect in ["c89", "c99", "c17", "c2x", "c++98", "c++11", "c++20"] {
        let language = if dialect.contains('+') { "c++" } else { "c" };
        let mut compile = Command::new(prefix.join("bin").join(abi.mpicc()));
        compile.args(["-fsyntax-only", "-pedantic", "-Wall", "-Wextra", "-Wundef", "-Werror"]);
        output_of(compile.args(["-x", language, &format!("-std={dialect}")]).arg(&source))?;
    }
    Ok(())
}

/// Builds a program in each way that users do, in a copy of the tree with an awkward name.
fn moved_tree_works(abi: Abi, prefix: &Path, scratch: &Path) -> Result<()> {
    let moved = scratch.join("a moved 'tree' & `more`");
    if moved.exists() {
        fs::remove_dir_all(&moved)?;
    }
    output_of(Command::new("cp").arg("-a").arg(prefix).arg(&moved))?;
    let linked = moved.join("linked-mpicc");
    crate::os::symlink(moved.join("bin").join(abi.mpicc()), &linked)?;
    let version = output_of(Command::new(&linked).arg("-v"))?;
    ensure!(version.contains(env!("CARGO_PKG_VERSION")), "-v printed {version:?}");

    let mut builds = vec![
        r#""$MPICC" "$SOURCE" -o program"#,
        r#""$MPICC" -c "$SOURCE" -o program.o && "$MPICC" program.o -o program"#,
        r#"eval "$("$MPICC" -show "$SOURCE" -o program)""#,
        r#"cc "$SOURCE" -o program $(PKG_CONFIG_PATH=lib/pkgconfig pkg-config --cflags --libs "$PACKAGE")"#,
    ];
    builds.extend(abi.pick(Some(r#"bin/mpicxx -x c++ "$SOURCE" -o program"#), None));
    for build in builds {
        let mut shell = limited(60);
        shell.args(["sh", "-c", &format!("rm -f program && {build} && bin/mpirun -n 2 ./program")]);
        shell.current_dir(&moved).env("MPICC", &linked).env("PACKAGE", abi.library());
        let loaded =
            output_of(shell.env("SOURCE", crate::root().join("mpi-ffi/tests/tree/where.c")))?;
        let expected = moved.canonicalize()?.join("lib").join(abi.soname());
        ensure!(
            Path::new(loaded.trim_end()) == expected,
            "after `{build}`, the library was {loaded:?}"
        );
    }
    Ok(())
}

/// Without a Fortran compiler, the rest is installed and one line says so.
pub(super) fn installs_without_fortran(build: &Build, scratch: &Path) -> Result<()> {
    let prefix = scratch.join("without-fortran");
    xshell::Shell::new()?.remove_path(&prefix)?;
    let mut install = Command::new(std::env::current_exe()?);
    install.args(["install", "--fortran", "--prefix"]).arg(&prefix).env("FC", "no-such-compiler");
    install.args((build.profile == "quick").then_some("--quick"));
    // Other options would have cargo build again.
    install.args((build.abis.len() == 1).then_some("--abi=mpich"));
    let output = install.output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    let notes = errors.lines().filter(|line| line.contains("no-such-compiler")).count();
    ensure!(output.status.success() && notes == 1, "{}\n{errors}", output.status);
    let has = |file| prefix.join(file).exists();
    ensure!(has("bin/mpicc") && has("lib/libmpi.so") && !has("bin/mpifort"), "the tree is wrong");
    Ok(())
}
