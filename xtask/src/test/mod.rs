//! `cargo xtask test`: cargo's tests, the loom models, the C programs on both ABIs, and the Fortran programs.

pub mod programs;
mod tree;

use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, bail};
use lexopt::prelude::*;
use xshell::{Shell, cmd};

use crate::abi::Abi;
use crate::install::{Build, CARGO};

/// Runs the tests that the user's filters select, and counts them.
#[derive(Default)]
struct Tally {
    filters: Vec<String>,
    passed: usize,
    failed: Vec<String>,
}

impl Tally {
    fn selects(&self, name: &str) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|filter| name.contains(filter))
    }

    fn run(&mut self, name: &str, test: impl FnOnce() -> Result<()>) {
        let start = Instant::now();
        match test() {
            Ok(()) => {
                println!("ok      {name} ({:.1} s)", start.elapsed().as_secs_f64());
                self.passed += 1;
            }
            Err(error) => {
                println!("FAILED  {name}: {error:#}");
                self.failed.push(name.to_owned());
            }
        }
    }
}

pub fn main(mut arguments: lexopt::Parser) -> Result<ExitCode> {
    let (mut build, mut tally, mut only) = (Build::default(), Tally::default(), None);
    while let Some(argument) = arguments.next()? {
        match argument {
            Long("only") => only = Some(arguments.value()?.string()?),
            Long(name) => build.option(name.to_owned(), &mut arguments)?,
            Value(filter) => tally.filters.push(filter.string()?),
            _ => return Err(argument.unexpected().into()),
        }
    }
    let (rust, loom, c) = match only.as_deref() {
        None => (tally.filters.is_empty(), tally.filters.is_empty(), true),
        Some("rust") => (true, false, false),
        Some("loom") => (false, true, false),
        Some("c") => (false, false, true),
        Some(other) => bail!("--only takes rust, loom or c, not {other:?}"),
    };

    let shell = Shell::new()?;
    shell.change_dir(crate::root());
    if rust {
        let tests = cmd!(shell, "{CARGO} test --workspace --no-fail-fast");
        tally.run("cargo's tests", || Ok(tests.run()?));
    }
    if loom {
        let target = crate::target()?.join("loom");
        let models =
            cmd!(shell, "{CARGO} test --package mpi-shm --lib --release --target-dir {target}");
        let models = models.env("RUSTFLAGS", "--cfg loom").env("CARGO_PROFILE_RELEASE_LTO", "off");
        tally.run("the loom models", || Ok(models.run()?));
    }
    if c {
        let (c, fortran) = (programs::sources(false)?, programs::sources(true)?);
        build.wants_fortran |=
            !tally.filters.is_empty() && fortran.iter().any(|(name, _)| tally.selects(name));
        let prefix = build.install_in_target()?;
        let scratch = build.output()?.join("c-tests");
        for &abi in &build.abis {
            let scratch = scratch.join(abi.name());
            shell.create_dir(&scratch)?;
            tree::run(&mut tally, abi, &prefix, &scratch);
            programs::run(&mut tally, &c, abi, &prefix, &scratch)?;
            if abi == Abi::Mpich && build.has_fortran() {
                programs::run(&mut tally, &fortran, abi, &prefix, &scratch)?;
                let name = "fortran/no_compiler";
                if tally.selects(name) {
                    tally.run(name, || tree::installs_without_fortran(&build, &scratch));
                }
            }
        }
    }

    for name in &tally.failed {
        println!("failed: {name}");
    }
    println!("{} passed, {} failed", tally.passed, tally.failed.len());
    Ok(if tally.failed.is_empty() && tally.passed > 0 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
