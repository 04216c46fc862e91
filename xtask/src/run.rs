//! `cargo xtask run`: builds Tutti, compiles one program and runs it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use lexopt::prelude::*;

use crate::abi::Abi;
use crate::install::Build;

pub fn main(mut arguments: lexopt::Parser) -> Result<ExitCode> {
    let mut build = Build { abis: vec![Abi::Mpich], ..Build::default() };
    let mut ranks = 1_u32;
    let source = loop {
        match arguments.next()?.context("run needs a C file")? {
            Short('n') => ranks = arguments.value()?.parse()?,
            Long(name) => build.option(name.to_owned(), &mut arguments)?,
            Value(path) => break PathBuf::from(path),
            other => return Err(other.unexpected().into()),
        }
    };
    let program_arguments: Vec<OsString> = arguments.raw_args()?.collect();
    ensure!(source.is_file(), "there is no file {}", source.display());

    let bin = build.install_in_target()?.join("bin");
    let programs = build.output()?.join("programs");
    std::fs::create_dir_all(&programs)?;
    let program = programs.join(source.file_stem().unwrap_or_default());
    let mut compile = Command::new(bin.join(build.abis[0].mpicc()));
    compile.arg("-O2").arg(&source).arg("-o").arg(&program).args(["-pthread", "-lm"]);
    ensure!(compile.status()?.success(), "{} does not compile", source.display());

    let mut launch = Command::new(bin.join("mpiexec"));
    launch.args(["-n", &ranks.to_string()]).arg(program).args(program_arguments);
    Err(crate::os::exec(&mut launch)).context("cannot start mpiexec")
}
