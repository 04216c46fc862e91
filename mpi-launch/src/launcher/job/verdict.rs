//! What an exit means for the job, and what the user is told.

use crate::launcher::failure::Failure;
use crate::os::process::Exit;
use crate::os::signal::Signal;
use crate::pmi::server::Phase;

/// The end of a job by `signal`, with the status that a shell would give.
pub fn signalled(signal: Signal) -> Failure {
    Failure::new(128 + signal.0 as u8, format!("the job was ended by {signal}"))
}

/// An abort. The rank's own `message` stands in place of ours.
pub fn aborted(who: &str, code: i32, message: Option<String>) -> Failure {
    // Only the low byte survives, and 256 must not read as success.
    let status = if code != 0 && code as u8 == 0 { 1 } else { code as u8 };
    match message {
        Some(message) => Failure { status, line: format!("{}\n", message.trim_end()) },
        None => Failure::new(status, format!("{who} aborted the job with code {code}")),
    }
}

/// What a rank's exit means for the job.
pub struct Verdict {
    /// The job's failure, if nothing else goes wrong.
    pub failure: Option<Failure>,
    /// The failure that ends the job as soon as any rank has initialized MPI, and so may be
    /// waiting for this one.
    pub fatal_to_mpi: Option<Failure>,
    /// Whether that holds even in a job that does not use MPI, unless it is to keep going.
    pub fatal: bool,
}

impl Verdict {
    pub fn new(who: &str, phase: Phase, exit: Exit) -> Self {
        let failure = |status, deed: String| Failure::new(status, format!("{who} {deed}"));
        let code = match exit {
            Exit::Code(code) => code,
            Exit::Signal(signal) => {
                let failure =
                    Some(failure(128 + signal.0 as u8, format!("was killed by {signal}")));
                let fatal = phase != Phase::Finalized;
                return Self { fatal_to_mpi: failure.clone().filter(|_| fatal), failure, fatal };
            }
        };
        let exited = format!("exited with status {code}");
        let missed = match phase {
            Phase::Silent => Some("MPI_Init, which other ranks called"),
            Phase::Initialized => Some("MPI_Finalize"),
            Phase::Finalized => None,
        };
        Self {
            fatal_to_mpi: missed
                .map(|call| failure(code.max(1), format!("{exited} without calling {call}"))),
            failure: (code != 0).then(|| failure(code, exited)),
            fatal: false,
        }
    }
}
