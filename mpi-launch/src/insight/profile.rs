//! How a rank has spent its run. Times are nanoseconds.

use super::topic;
use crate::record::record;

/// Set for ranks that are to send their profiles as they finalize.
pub const PROFILE_VARIABLE: &str = "TUTTI_PROFILE";

/// The calls of one procedure.
#[derive(Clone, Debug, Default)]
pub struct Procedure {
    /// Its name.
    pub name: String,
    /// How many.
    pub calls: u64,
    /// Their time, but for the waiting.
    pub working: u64,
    /// The time in which they had nothing to do.
    pub waiting: u64,
}

/// A number of messages, and the sum of their lengths.
#[derive(Clone, Copy, Debug, Default)]
pub struct Amount {
    /// How many.
    pub messages: u64,
    /// Their bytes.
    pub bytes: u64,
}

/// One rank's run, from the end of `MPI_Init` until all ranks have reached `MPI_Finalize`.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// How long that took.
    pub span: u64,
    /// The procedures that it has called.
    pub procedures: Vec<Procedure>,
    /// What it has sent to each process, by the number that `mpiexec` gives that.
    pub sent_to: Vec<(u32, Amount)>,
    /// What it has sent, by the number of bits in the length.
    pub by_size: Vec<Amount>,
    /// What it has sent, by the name of the transport.
    pub by_transport: Vec<(String, Amount)>,
}

impl std::ops::AddAssign for Amount {
    fn add_assign(&mut self, more: Self) {
        self.messages = self.messages.saturating_add(more.messages);
        self.bytes = self.bytes.saturating_add(more.bytes);
    }
}

record!(Procedure: name, calls, working, waiting);
record!(Amount: messages, bytes);
record!(Profile: span, procedures, sent_to, by_size, by_transport);
topic!(Profile: "profile");
