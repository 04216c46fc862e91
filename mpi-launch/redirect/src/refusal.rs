//! Ends a job whose ranks would each run alone, since Open MPI does not speak PMI-1.

use core::fmt::Write;

use crate::os::{self, Process};
use crate::text::{self, Text};

/// What a shell gives for a program that cannot be run.
const STATUS: u8 = 126;

/// Returns if the process is the whole job, or was started by a rank that has taken its place.
pub fn of_open_mpi(process: &Process, library: &[u8]) {
    let number = |name| text::number(process.variable(name)?);
    let (Some(launcher), Some(2..)) = (number("PMI_FD"), number("PMI_SIZE")) else { return };
    let mut line = Text::EMPTY;
    let _ = writeln!(
        line,
        "mpiexec: \"{}\" was built on Open MPI ({}), whose ABI Tutti does not have: rebuild it \
         with Tutti's mpicc, or start it with Open MPI's mpirun",
        text::split_path(process.program()).1.escape_ascii(),
        library.escape_ascii(),
    );
    // The launcher prints the line once for all ranks.
    if abort_request(&line).and_then(|request| os::send(launcher, request.as_bytes())).is_none() {
        os::write_error(line.as_bytes());
    }
    os::exit(STATUS)
}

fn abort_request(line: &Text) -> Option<Text> {
    let mut request = Text::EMPTY;
    write!(request, "cmd=abort exitcode={STATUS} tutti_message=").ok()?;
    line.as_bytes().iter().try_for_each(|byte| write!(request, "%{byte:02X}")).ok()?;
    request.push("\n")?;
    Some(request)
}
