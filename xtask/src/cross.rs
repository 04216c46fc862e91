//! The platforms that `install --target` builds for.

use std::process::Command;
use std::str::FromStr;

use anyhow::{Error, Result, bail};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Aarch64,
    Windows,
}

impl Target {
    pub fn triple(self) -> &'static str {
        match self {
            Self::Aarch64 => "aarch64-unknown-linux-gnu",
            Self::Windows => "x86_64-pc-windows-gnu",
        }
    }

    /// The name by which `gcc` or `g++` for this platform goes, there and everywhere else.
    pub fn tool(self, name: &str) -> String {
        match self {
            Self::Aarch64 => format!("aarch64-linux-gnu-{name}"),
            Self::Windows => format!("x86_64-w64-mingw32-{name}"),
        }
    }

    /// Has a cargo command build for it.
    pub fn select(self, cargo: &mut Command) {
        let triple = self.triple();
        let linker = format!("target.{triple}.linker={:?}", linker(Some(self)));
        cargo.args(["--target", triple, "--config", &linker]);
    }
}

/// The C compiler that links for `target`, or for this machine.
pub fn linker(target: Option<Target>) -> String {
    std::env::var("CC").unwrap_or_else(|_| target.map_or("cc".into(), |target| target.tool("gcc")))
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(triple: &str) -> Result<Self> {
        let all = [Self::Aarch64, Self::Windows];
        match all.into_iter().find(|target| target.triple() == triple) {
            Some(target) => Ok(target),
            None => bail!("the targets are {}", all.map(Self::triple).join(" and ")),
        }
    }
}
