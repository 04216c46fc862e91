//! The notes about who depends on whom, who has died, and what the survivors agree on.
//!
//! Our `mpiexec` sees every exit, and tells all ranks of deaths in one order. So it can also settle
//! what a group must agree on although members may die meanwhile.

use std::ops::Range;

use crate::Note;
use crate::record::{Record, record};

/// Spreads the numbers of jobs over all 64 bits, in a way that can be undone.
const STEP: u64 = 0x9e37_79b9_7f4a_7c15;
const INVERSE_STEP: u64 = 0xf1de_83e1_9937_733d;
const _: () = assert!(STEP.wrapping_mul(INVERSE_STEP) == 1);

/// A random number, from which one `mpiexec` derives those of all its jobs.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Family(pub u64);

impl Family {
    /// The number of the job whose rank 0 is process `first`.
    pub fn job(self, first: u32) -> u64 {
        self.0.wrapping_add(u64::from(first).wrapping_mul(STEP))
    }

    /// The process that is rank 0 of `job`, if that is of this family.
    pub fn first_of(self, job: u64) -> Option<u32> {
        job.wrapping_sub(self.0).wrapping_mul(INVERSE_STEP).try_into().ok()
    }
}

/// A set of processes, by their [numbers](crate::Client::process_number).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Members {
    /// The starts and ends of its runs, in order.
    runs: Vec<(u32, u32)>,
}
record!(Members: runs);

impl FromIterator<u32> for Members {
    fn from_iter<I: IntoIterator<Item = u32>>(processes: I) -> Self {
        let mut all = Vec::from_iter(processes);
        all.sort_unstable();
        let runs = all.chunk_by(|one, next| one + 1 == *next);
        Self { runs: runs.map(|run| (run[0], run[0] + run.len() as u32)).collect() }
    }
}

impl Members {
    /// Its runs of consecutive numbers, in order.
    pub fn runs(&self) -> impl Iterator<Item = Range<u32>> + '_ {
        self.runs.iter().map(|&(start, end)| start..end)
    }

    /// Whether `process` is one of them.
    pub fn contains(&self, process: u32) -> bool {
        let after = self.runs.partition_point(|&(start, _)| start <= process);
        self.runs[..after].last().is_some_and(|&(_, end)| process < end)
    }
}

/// What the members of a communicator vote on. Each takes part in one such vote at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Question {
    /// The communicator's.
    pub context: u64,
    /// Whether a death or a revocation fails it at once. Otherwise it waits for all who live.
    pub needs_all: bool,
}
record!(Question: context, needs_all);

/// What a member brings to a vote, and what the votes come to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vote {
    /// These are combined by a bitwise and.
    pub bits: u64,
    /// Of these, the least is taken.
    pub least: u64,
}
record!(Vote: bits, least);

impl Vote {
    /// The one that changes no result.
    pub const BLANK: Self = Self { bits: u64::MAX, least: u64::MAX };

    /// What two votes come to.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self { bits: self.bits & other.bits, least: self.least.min(other.least) }
    }
}

macro_rules! notes {
    ($(#[$about:meta])* $name:ident {
        $($(#[$doc:meta])* $variant:ident $topic:literal { $($field:ident: $type:ty),* })*
    }) => {
        $(#[$about])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        #[expect(missing_docs, reason = "each variant explains its fields")]
        pub enum $name {
            $($(#[$doc])* $variant { $($field: $type),* },)*
        }

        impl $name {
            /// The note that says it.
            pub fn to_note(&self) -> Note {
                match self {
                    $(Self::$variant { $($field),* } => {
                        let fields: &[Vec<u8>] = &[$($field.to_bytes()),*];
                        Note::new($topic, fields.concat())
                    })*
                }
            }

            /// What a note says, if it is one of these.
            pub fn from_note(note: &Note) -> Option<Self> {
                let bytes = &mut &note.body[..];
                match note.topic.as_str() {
                    $($topic => Some(Self::$variant { $($field: Record::read(bytes)?),* }),)*
                    _ => None,
                }
            }
        }
    };
}

notes! {
    /// What a rank tells `mpiexec`.
    Report {
        /// It now shares a communicator with that job, or no longer does.
        Tie "tie" { job: u64, is_tied: bool }
        /// It wants to finalize, once all that are tied to its job do.
        Leaving "leaving" {}
        /// The abort that it is about to ask for is meant only for these.
        Victims "victims" { members: Members }
        /// Its connection to that rank of that job has broken, as the line says.
        Unreachable "unreachable" { job: u64, rank: u32, line: String }
        /// It has revoked the communicator that has this context and these members.
        Revoke "revoke" { context: u64, members: Members }
        /// It takes part in a vote among these members.
        Cast "cast" { question: Question, members: Members, vote: Vote }
    }
}

notes! {
    /// What `mpiexec` tells a rank.
    Notice {
        /// These processes have died. Each is a job's number and a rank.
        Deaths "deaths" { dead: Vec<(u64, u32)> }
        /// The communicator that has this context has been revoked.
        Revoked "revoked" { context: u64 }
        /// A vote is over, when this many members had died. One that has failed has no result.
        Decided "decided" { question: Question, result: Option<Vote>, dead: u32 }
        /// The rank may finalize.
        Released "released" {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_family_knows_its_own_jobs() {
        let (ours, theirs) = (Family(77), Family(78));
        for first in [0, 1, 500, u32::MAX] {
            assert_eq!(ours.first_of(ours.job(first)), Some(first));
            assert_eq!(ours.first_of(theirs.job(first)), None);
        }
    }

    #[test]
    fn members_travel_as_runs() {
        let members = Members::from_iter([9, 3, 4, 2, 7]);
        assert_eq!(Vec::from_iter(members.runs()), [2..5, 7..8, 9..10]);
        assert!((0..12).filter(|&process| members.contains(process)).eq([2, 3, 4, 7, 9]));
        let report = Report::Revoke { context: u64::MAX - 1, members };
        let mut note = report.to_note();
        assert_eq!((Report::from_note(&note), Notice::from_note(&note)), (Some(report), None));
        note.body.pop();
        assert_eq!(Report::from_note(&note), None);
    }
}
