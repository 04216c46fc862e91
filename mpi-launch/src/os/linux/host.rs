//! What this host is made of.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::path::Path;
use std::sync::OnceLock;

use rustix::fs::{Access, access};
use rustix::io::Errno;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// The variables that describe a host, and so are not passed to another.
pub const VARIABLES: &str = "HOSTNAME SSH_AUTH_SOCK";

/// The limit on descriptors that we were started with, if we have raised it.
static INHERITED_LIMIT: OnceLock<Rlimit> = OnceLock::new();

/// Tells other jobs that a CPU is taken, until it is dropped or the process dies.
pub struct Claim {
    _socket: UnixDatagram,
}

impl Claim {
    /// Claims `cpu`, unless another job has.
    pub fn new(cpu: usize) -> Option<Self> {
        let address = SocketAddr::from_abstract_name(format!("tutti-cpu-{cpu}")).ok()?;
        Some(Self { _socket: UnixDatagram::bind_addr(&address).ok()? })
    }
}

/// The host's name.
pub fn name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// How many descriptors a process may have open.
pub fn descriptor_limit() -> u64 {
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}

/// Raises that to the hard limit, for this process and its relays.
pub fn raise_descriptor_limit() {
    let limit = getrlimit(Resource::Nofile);
    if limit.current != limit.maximum
        && setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).is_ok()
    {
        INHERITED_LIMIT.get_or_init(|| limit);
    }
}

/// Undoes that, in a child about to run a program: `select` breaks on high descriptors.
pub(super) fn restore_descriptor_limit() -> io::Result<()> {
    Ok(INHERITED_LIMIT.get().map_or(Ok(()), |&limit| setrlimit(Resource::Nofile, limit))?)
}

/// The text of an error, with the limit if one has been reached.
pub fn explain(cause: io::Error) -> String {
    match Errno::from_io_error(&cause) {
        Some(Errno::MFILE) => {
            format!(
                "mpiexec has reached the hard limit of {} descriptors (ulimit -Hn)",
                descriptor_limit()
            )
        }
        _ => cause.to_string(),
    }
}

/// Whether `path` is a file that this user may run.
pub fn is_executable(path: &Path) -> bool {
    path.is_file() && access(path, Access::EXEC_OK).is_ok()
}

/// The one spelling of a variable's name.
pub fn variable_name(name: OsString) -> OsString {
    name
}

/// A program's path as a word for the shell of another host.
pub fn shell_word(path: &OsStr) -> io::Result<OsString> {
    Ok(super::text(&shlex::bytes::try_quote(path.as_encoded_bytes()).map_err(io::Error::other)?))
}

/// The words of a line in a file of options, unless a quote is left open.
pub fn split_words(line: &str) -> Option<Vec<String>> {
    shlex::split(line)
}
