//! What differs between the systems that this program runs on.

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::PermissionsExt;
    pub use std::os::unix::fs::symlink;
    use std::os::unix::process::CommandExt;
    use std::path::Path;
    use std::process::Command;
    use std::{fs, io};

    use crate::cross::Target;

    /// What is built unless `--target` is given. `None` leaves it to cargo.
    pub const USUAL_TARGET: Option<Target> = None;

    pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
        fs::set_permissions(path, fs::Permissions::from_mode(mode))
    }

    pub fn mode(file: &fs::Metadata) -> u32 {
        file.permissions().mode()
    }

    /// Becomes `command`, or says why not.
    pub fn exec(command: &mut Command) -> io::Error {
        command.exec()
    }
}

#[cfg(windows)]
mod windows {
    use std::path::Path;
    use std::process::Command;
    use std::{fs, io};

    use crate::cross::Target;

    /// Whichever toolchain is the default, MinGW's links the libraries.
    pub const USUAL_TARGET: Option<Target> = Some(Target::Windows);

    /// A copy, since links take a privilege.
    pub fn symlink(target: impl AsRef<Path>, path: impl AsRef<Path>) -> io::Result<()> {
        fs::copy(path.as_ref().with_file_name("").join(target), path).map(drop)
    }

    pub fn set_mode(_: &Path, _: u32) -> io::Result<()> {
        Ok(())
    }

    pub fn mode(_: &fs::Metadata) -> u32 {
        0o755
    }

    pub fn exec(command: &mut Command) -> io::Error {
        match command.status() {
            Ok(status) => std::process::exit(status.code().unwrap_or(1)),
            Err(cause) => cause,
        }
    }
}
