//! What this host is made of.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::windows::io::OwnedHandle;
use std::path::{Path, PathBuf};
use std::ptr::null;

use windows_sys::Win32::Foundation::{ERROR_ALREADY_EXISTS, GetLastError, SetLastError};
use windows_sys::Win32::System::SystemInformation::{
    ComputerNamePhysicalDnsHostname, GetComputerNameExW,
};
use windows_sys::Win32::System::Threading::CreateEventW;

use super::{owned, wide};

/// The variables that describe a host, and so are not passed to another.
pub const VARIABLES: &str = "COMPUTERNAME NUMBER_OF_PROCESSORS SSH_AUTH_SOCK SYSTEMROOT TEMP TMP";

/// Tells other jobs that a CPU is taken, until it is dropped or the process dies.
pub struct Claim {
    _event: OwnedHandle,
}

impl Claim {
    /// Claims `cpu`, unless another job has.
    pub fn new(cpu: usize) -> Option<Self> {
        let name = wide(format!(r"Global\tutti-cpu-{cpu}"));
        // SAFETY: the name is a string, and the handle is new.
        let (event, code) = unsafe {
            SetLastError(0);
            (owned(CreateEventW(null(), 0, 0, name.as_ptr())).ok()?, GetLastError())
        };
        (code != ERROR_ALREADY_EXISTS).then_some(Self { _event: event })
    }
}

/// The host's name.
pub fn name() -> String {
    let mut name = [0; 256];
    let mut len = name.len() as u32;
    // SAFETY: the call is told the length of the buffer.
    match unsafe {
        GetComputerNameExW(ComputerNamePhysicalDnsHostname, name.as_mut_ptr(), &mut len)
    } {
        0 => "localhost".into(),
        _ => String::from_utf16_lossy(&name[..len as usize]),
    }
}

/// How many handles a process may have open.
pub fn descriptor_limit() -> u64 {
    1 << 24
}

pub fn raise_descriptor_limit() {}

/// The text of an error.
pub fn explain(cause: io::Error) -> String {
    cause.to_string()
}

/// The file that running `path` means. Batch files do not count: `cmd` would read their arguments
/// as commands.
pub(super) fn program_file(path: &Path) -> Option<PathBuf> {
    let is_program = |path: &PathBuf| {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        (extension == "exe" || extension == "com") && path.is_file()
    };
    [path.into(), path.with_added_extension("exe")].into_iter().find(is_program)
}

/// Whether `path` names a program.
pub fn is_executable(path: &Path) -> bool {
    program_file(path).is_some()
}

/// The one spelling of a variable's name.
pub fn variable_name(name: OsString) -> OsString {
    name.to_ascii_uppercase()
}

/// A program's path as a word for `cmd`, which is the shell of OpenSSH's server.
pub fn shell_word(path: &OsStr) -> io::Result<OsString> {
    let bytes = path.as_encoded_bytes();
    if bytes.contains(&b'%') {
        return Err(io::Error::other(format!("cmd cannot be told to run {path:?}, for its %")));
    }
    // Without quotes, PowerShell reads it too.
    let is_plain =
        bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || br":\._-".contains(byte));
    let quote = OsStr::new(if is_plain { "" } else { "\"" });
    Ok([quote, path, quote].into_iter().collect())
}

/// The words of a line in a file of options, unless a quote is left open. A backslash escapes
/// nothing, since paths have them.
pub fn split_words(line: &str) -> Option<Vec<String>> {
    // No line holds this character, and it separates no words.
    const STAND_IN: &str = "\r";
    let words = shlex::split(&line.replace('\\', STAND_IN))?;
    Some(words.iter().map(|word| word.replace(STAND_IN, "\\")).collect())
}
