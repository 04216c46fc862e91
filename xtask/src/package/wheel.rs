//! A wheel that lays the installed tree over a Python environment's prefix.

use std::env::consts::ARCH;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};
use xshell::{Shell, cmd};

use crate::install::{self, VERSION};

const NAME: &str = "tutti_mpi";

struct Wheel<'a> {
    folder: &'a Path,
    record: String,
    /// The N of the newest `GLIBC_2.N` that a file needs.
    glibc: u32,
}

/// Packs `tree` by way of the new folder `scratch`, and gives the wheel's path within `output`.
pub fn make(shell: &Shell, tree: &Path, scratch: &Path, output: &Path) -> Result<PathBuf> {
    let [data, info] = ["data", "dist-info"].map(|kind| format!("{NAME}-{VERSION}.{kind}"));
    // No tag that pip knows for every processor is older.
    let mut wheel = Wheel { folder: scratch, record: String::new(), glibc: 17 };
    wheel.add_folder(shell, tree, &format!("{data}/data"))?;

    let tag = format!("py3-none-manylinux_2_{}_{ARCH}", wheel.glibc);
    let metadata = format!(
        "Metadata-Version: 2.4\nName: {}\nVersion: {VERSION}\n\
         Summary: Tutti, an MPI 5.0 library, with mpiexec and the compiler wrappers\n\
         License-Expression: {}\nDescription-Content-Type: text/markdown\n\n{}",
        NAME.replace('_', "-"),
        env!("CARGO_PKG_LICENSE"),
        shell.read_file(crate::root().join("README.md"))?,
    );
    wheel.add(&format!("{info}/METADATA"), metadata.as_bytes(), 0o644)?;
    let format =
        format!("Wheel-Version: 1.0\nGenerator: xtask\nRoot-Is-Purelib: false\nTag: {tag}\n");
    wheel.add(&format!("{info}/WHEEL"), format.as_bytes(), 0o644)?;
    fs::write(scratch.join(&info).join("RECORD"), format!("{}{info}/RECORD,,\n", wheel.record))?;

    let path = output.join(format!("{NAME}-{VERSION}-{tag}.whl"));
    cmd!(shell, "python3 -m zipfile -c {path} {scratch}/{data} {scratch}/{info}").quiet().run()?;
    Ok(path)
}

impl Wheel<'_> {
    /// A wheel cannot hold links. One to a program becomes a copy, and one that `-l` looks for
    /// becomes a linker script. `mpiexec` does the work of the rest.
    fn add_folder(&mut self, shell: &Shell, folder: &Path, place: &str) -> Result<()> {
        for path in shell.read_dir(folder)? {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let place = format!("{place}/{name}");
            match fs::read_link(&path) {
                Ok(target) if name.ends_with(".so") => {
                    self.add(&place, format!("INPUT({})\n", target.display()).as_bytes(), 0o644)?
                }
                Ok(_) if name.contains(".so.") => {}
                _ if path.is_dir() => self.add_folder(shell, &path, &place)?,
                _ => self.add(&place, &fs::read(&path)?, crate::os::mode(&path.metadata()?))?,
            }
        }
        Ok(())
    }

    fn add(&mut self, place: &str, contents: &[u8], mode: u32) -> Result<()> {
        let path = self.folder.join(place);
        fs::create_dir_all(path.parent().context("it is in a folder")?)?;
        install::write(&path, contents, mode)?;
        let hash = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(contents));
        self.record += &format!("{place},sha256={hash},{}\n", contents.len());
        self.glibc = glibc_versions(contents).fold(self.glibc, u32::max);
        Ok(())
    }
}

fn glibc_versions(file: &[u8]) -> impl Iterator<Item = u32> {
    const START: &[u8] = b"\0GLIBC_2.";
    memchr::memmem::find_iter(file, START).filter_map(|at| {
        let digits = file[at + START.len()..].split(|byte| !byte.is_ascii_digit()).next()?;
        str::from_utf8(digits).ok()?.parse().ok()
    })
}
