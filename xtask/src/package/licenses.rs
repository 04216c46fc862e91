//! The licences of the crates whose code is in the binaries.

use std::collections::BTreeSet;
use std::env::consts::ARCH;
use std::path::Path;

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::install::CARGO;

pub fn of_crates(shell: &Shell) -> Result<String> {
    let _within = shell.push_dir(crate::root());
    let linked = cmd!(
        shell,
        "{CARGO} tree --workspace --exclude xtask --edges normal,no-proc-macro --prefix none
         --no-dedupe --features mpi-verbs/ibverbs --format '{p}|{l}'"
    );
    let linked = linked.read()?;
    let metadata = cmd!(
        shell,
        "{CARGO} metadata --features mpi-verbs/ibverbs --format-version 1
         --filter-platform {ARCH}-unknown-linux-gnu"
    );
    let metadata = metadata.read()?;
    let mut text = String::new();
    // Our own crates have their paths, in brackets.
    let crates = linked.lines().filter_map(|line| line.split_once('|'));
    for (name, license) in crates.filter(|(name, _)| !name.contains('(')).collect::<BTreeSet<_>>() {
        let manifest = format!("/{}/Cargo.toml", name.replace(" v", "-"));
        let manifest = metadata.split('"').find(|path| path.ends_with(&manifest));
        let folder = manifest.and_then(|path| Path::new(path).parent());
        text += &format!("==== {name}: {license}\n\n");
        for file in shell.read_dir(folder.with_context(|| format!("cannot find {name}"))?)? {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            if ["LICENSE", "COPY", "NOTICE"].iter().any(|start| name.starts_with(start)) {
                text += &format!("{}\n", shell.read_file(&file)?);
            }
        }
    }
    Ok(text)
}
