//! Building the verbs plug-in, on a machine that has what it takes.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use xshell::{Shell, cmd};

use crate::install::{Build, CARGO, write};

const FILE: &str = "libtutti_verbs.so";
/// The first libibverbs with `ibv_query_qp_data_in_order`, which is that of rdma-core 36.
const LIBRARIES: [(&str, &str); 2] =
    [("libibverbs >= 1.14.36", "libibverbs-dev 36 or later"), ("librdmacm", "librdmacm-dev")];

/// Adds it to a tree, or says in one line why not.
pub fn install(build: &Build, prefix: &Path) -> Result<()> {
    match compile(build) {
        Ok(library) => write(&prefix.join("lib").join(FILE), &std::fs::read(library)?, 0o755)?,
        Err(cause) => eprintln!("Leaving out the verbs plug-in (InfiniBand and RoCE): {cause}"),
    }
    Ok(())
}

/// Builds what `ci/verbs-checks` needs, beside the program `exchange`. A guest would be too slow.
pub fn prepare_checks(build: &Build, prefix: &Path, exchange: &Path) -> Result<()> {
    if build.profile == "quick" {
        install(build, prefix)?;
    }
    let (script, mpiexec) = (crate::root().join("ci/verbs-checks"), prefix.join("bin/mpiexec"));
    let (shell, folder) = (Shell::new()?, exchange.parent());
    Ok(cmd!(shell, "{script} --compile {mpiexec} {folder...}").quiet().run()?)
}

fn compile(build: &Build) -> Result<PathBuf> {
    let shell = Shell::new()?;
    let is_there = |name| cmd!(shell, "pkg-config --exists {name}").quiet().run().is_ok();
    let missing = LIBRARIES.iter().filter(|(name, _)| !is_there(name)).map(|(_, package)| *package);
    let missing = Vec::from_iter(missing);
    if !missing.is_empty() {
        bail!("pkg-config does not find {}", missing.join(" or "));
    }
    // The bindgen of rdma-sys fails with any later libclang, and would take the latest.
    let mut folders =
        (9..=15).rev().map(|version| PathBuf::from(format!("/usr/lib/llvm-{version}/lib")));
    if let Some(folder) = folders.find(|folder| folder.join("libclang.so").exists())
        && shell.var_os("LIBCLANG_PATH").is_none()
    {
        shell.set_var("LIBCLANG_PATH", folder);
    }
    let (manifest, profile) = (crate::root().join("Cargo.toml"), build.profile);
    let output = cmd!(
        shell,
        "{CARGO} rustc --profile {profile} --manifest-path {manifest} --package mpi-verbs --lib
         --features ibverbs --crate-type cdylib --color never"
    );
    let output = output.quiet().ignore_status().output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    match errors.lines().find(|line| line.starts_with("error")) {
        _ if output.status.success() => Ok(build.output()?.join("libmpi_verbs.so")),
        Some(line) if line.contains("rdma-sys") => {
            bail!("rdma-sys needs libclang 15 or older (libclang-14-dev, or set LIBCLANG_PATH)")
        }
        line => bail!("{}", line.unwrap_or("cargo failed")),
    }
}
