//! The rows of the matrix that are functions of a script in `ci/`.
//!
//! `SCRIPT --list BED` prints the names of its checks for that bed. `SCRIPT NAME MPIEXEC EXCHANGE`
//! runs one, and prints `passed` last, or exits with 125 and says what is missing.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};

use super::rows::Bed;
use crate::test::programs::{limited, output_of};

pub struct Script {
    /// The first word of its rows.
    pub label: &'static str,
    file: &'static str,
    /// The limit for each check.
    seconds: u32,
}

pub const SCRIPTS: &[Script] = &[
    Script { label: "check", file: "host-checks", seconds: 120 },
    Script { label: "failure", file: "failure-checks", seconds: 300 },
    Script { label: "verbs", file: "verbs-checks", seconds: 300 },
    Script { label: "redirect", file: "redirect-checks", seconds: 120 },
    Script { label: "debugging", file: "debugging-checks", seconds: 120 },
    Script { label: "memory", file: "memory-checks", seconds: 180 },
    Script { label: "build", file: "build-checks", seconds: 120 },
    Script { label: "fortran", file: "fortran-checks", seconds: 240 },
    Script { label: "application", file: "application-checks", seconds: 600 },
];

/// These mostly compile and need no test bed, so they run beside all others.
pub const BUILDING_SCRIPTS: &[Script] = &[
    Script { label: "package", file: "package-checks", seconds: 900 },
    Script { label: "platform", file: "platform-checks", seconds: 900 },
];

/// Why a check cannot run here.
#[derive(Debug)]
pub struct Missing(String);

impl fmt::Display for Missing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl Script {
    fn path(&self) -> PathBuf {
        crate::root().join("ci").join(self.file)
    }

    pub fn list(&self, bed: Bed) -> Result<Vec<String>> {
        let names = output_of(Command::new(self.path()).args(["--list", bed.name()]))?;
        Ok(names.lines().map(str::to_owned).collect())
    }

    pub fn run(&self, name: &str, prefix: &Path, exchange: &Path) -> Result<()> {
        let mut command = limited(self.seconds);
        command.arg(self.path()).arg(name).arg(prefix.join("bin/mpiexec")).arg(exchange);
        let output = command.output()?;
        let errors = String::from_utf8_lossy(&output.stderr);
        if output.status.code() == Some(125) {
            bail!(Missing(errors.lines().last().unwrap_or_default().to_owned()));
        }
        let has_passed = output.status.success() && output.stdout.ends_with(b"passed\n");
        ensure!(has_passed, "{}\n{}", output.status, errors.trim_end());
        Ok(())
    }
}
