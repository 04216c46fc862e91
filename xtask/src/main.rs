//! The project's own commands: `cargo xtask --help`.

mod abi;
mod bench;
mod cross;
mod fortran;
mod header;
mod install;
mod matrix;
mod os;
mod package;
mod plugin;
mod run;
mod test;
mod windows;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use lexopt::prelude::*;

const USAGE: &str = "\
Usage: cargo xtask COMMAND

  install --prefix DIR                build Tutti and install it in DIR; with --target TRIPLE, for
                                      aarch64-unknown-linux-gnu or x86_64-pc-windows-gnu
  package [--output DIR]              build a tarball and a Python wheel, in target/dist by default;
                                      with --prefix DIR, of a tree that is installed already
  run [-n RANKS] FILE.c [ARGUMENT...] build Tutti, then compile FILE.c and run it
  test [--only rust|loom|c] [NAME...] run every test, or the programs whose paths contain a NAME
  test-matrix [WORD...]               test under every launcher, or in the rows that have each WORD;
                                      also --repeat COUNT, --prefix DIR and --no-skip
  bench [GROUP...]                    compare with other MPI libraries; see bench --help

Options of install, package, run, test and test-matrix:
  --abi mpich|standard                build one library only
  --quick                             build with little optimization, and with assertions; no Fortran
  --fortran                           build Fortran even with --quick";

fn main() -> ExitCode {
    dispatch().unwrap_or_else(|error| {
        eprintln!("xtask: {error:#}");
        ExitCode::FAILURE
    })
}

fn dispatch() -> Result<ExitCode> {
    let mut arguments = lexopt::Parser::from_env();
    match arguments.next()? {
        Some(Value(command)) => match command.string()?.as_str() {
            "install" => install::main(arguments),
            "package" => package::main(arguments),
            "run" => run::main(arguments),
            "test" => test::main(arguments),
            "test-matrix" => matrix::main(arguments),
            "bench" => bench::main(arguments),
            other => bail!("there is no command {other:?}; try `cargo xtask --help`"),
        },
        Some(Short('h') | Long("help")) | None => {
            println!("{USAGE}");
            Ok(ExitCode::SUCCESS)
        }
        Some(other) => Err(other.unexpected().into()),
    }
}

/// The root of the workspace.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a folder of the workspace")
}

/// Cargo's output folder, found from this program's place in it.
fn target() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.ancestors().nth(2).unwrap_or(root()).to_owned())
}
