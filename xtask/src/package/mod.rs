//! `cargo xtask package`: a tarball that works wherever it is unpacked, and a Python wheel.

mod licenses;
mod wheel;

use std::env::consts::{ARCH, OS};
use std::path::{self, Path};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use lexopt::prelude::*;
use xshell::{Shell, cmd};

use crate::install::{Build, VERSION};

pub fn main(mut arguments: lexopt::Parser) -> Result<ExitCode> {
    let (mut build, mut installed) = (Build::default(), None);
    let mut output = crate::target()?.join("dist");
    while let Some(argument) = arguments.next()? {
        match argument {
            Long("output") => output = path::absolute(arguments.value()?)?,
            Long("prefix") => installed = Some(path::absolute(arguments.value()?)?),
            Long(name) => build.option(name.to_owned(), &mut arguments)?,
            _ => return Err(argument.unexpected().into()),
        }
    }
    let shell = Shell::new()?;
    shell.create_dir(&output)?;
    let scratch = shell.create_temp_dir()?;
    let (scratch, name) = (scratch.path(), format!("tutti-{VERSION}"));
    let tree = scratch.join(&name);
    if let Some(installed) = installed {
        ensure!(installed.join("bin/mpiexec").exists(), "{} has no Tutti", installed.display());
        cmd!(shell, "cp -a {installed}/. {tree}").quiet().run()?;
    } else {
        build.install(&tree)?;
    }
    add_documents(&shell, &tree.join("share/doc/tutti"))?;

    let tarball = output.join(format!("{name}-{OS}-{ARCH}.tar.gz"));
    cmd!(shell, "tar -czf {tarball} --sort=name --owner=0 --group=0 -C {scratch} {name}")
        .quiet()
        .run()?;
    println!("{}", tarball.display());
    println!("{}", wheel::make(&shell, &tree, &scratch.join("wheel"), &output)?.display());
    Ok(ExitCode::SUCCESS)
}

fn add_documents(shell: &Shell, folder: &Path) -> Result<()> {
    shell.create_dir(folder)?;
    let documents = "README.md CHANGELOG.md LICENSE-APACHE LICENSE-MIT docs mpi-ffi/examples";
    let documents = documents.split(' ').map(|name| crate::root().join(name));
    cmd!(shell, "cp -r {documents...} {folder}").quiet().run()?;
    Ok(shell.write_file(folder.join("LICENSES-OF-CRATES"), licenses::of_crates(shell)?)?)
}
