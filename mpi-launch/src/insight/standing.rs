//! Where a rank stands: whether it can go on, and what it waits for.

use super::topic;
use crate::record::record;

/// In a standing's text, stands for the next of its peers.
pub const PEER: char = '\0';
/// Stands for the members that are missing from its gathering.
pub const ABSENT: char = '\u{1}';

/// Asks every rank for its standing.
pub struct Inquiry {
    /// Tells its answers from those to others. It is not 0.
    pub number: u32,
}

/// Another rank, as one of `size` sees it.
#[derive(Clone, Copy, Debug)]
pub struct Peer {
    /// Its number.
    pub rank: u32,
    /// How far ahead of the speaker it is, round the ring.
    pub ahead: u32,
    /// The number of ranks that are counted.
    pub size: u32,
}

/// A collective call.
#[derive(Clone, Copy, Debug)]
pub struct Gathering {
    /// The same on the ranks that are in the same call, with the same arguments.
    pub key: u64,
    /// The speaker's rank in it.
    pub rank: u32,
    /// The number of ranks that it needs.
    pub size: u32,
}

/// A rank's answer, or its word that it has become stuck.
#[derive(Clone, Debug, Default)]
pub struct Standing {
    /// The number of the inquiry, or 0.
    pub answers: u32,
    /// Present if nothing but another rank can make it go on. It differs after anything has happened.
    pub stuck_as: Option<u64>,
    /// Its process id.
    pub id: u32,
    /// Lines for the user. Names in them are escaped.
    pub text: String,
    /// What each [`PEER`] stands for.
    pub peers: Vec<Peer>,
    /// What [`ABSENT`] stands for.
    pub gathering: Option<Gathering>,
}

record!(Inquiry: number);
record!(Peer: rank, ahead, size);
record!(Gathering: key, rank, size);
record!(Standing: answers, stuck_as, id, text, peers, gathering);
topic!(Inquiry: "inquiry");
topic!(Standing: "standing");
