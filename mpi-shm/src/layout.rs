//! Where everything lies in a segment. It depends on members' numbers alone, so more can join.
//!
//! ```text
//! census | home 0 | home 1, channel 0-1 | home 2, channels 0-2 and 1-2 | ...
//! ```
//!
//! A member's home holds its desk, its roster, its receipts, and the cells that it starts with.

use crate::space::SLACK;
use crate::{Doorbell, Endpoint, cells, channel};

/// Two lines, since processors fetch them in pairs.
const SPACING: usize = 128;
/// What can be mapped on its own, whatever the size of a page.
pub const MAPPING_UNIT: usize = 64 << 10;
/// Channels among the first members are larger. The rest keep a member's channels within about
/// 2 MiB up to 100 members that all talk.
const FIRST_MEMBERS: usize = 16;

/// The words of a home, by offset.
pub mod desk {
    pub const DOORBELL: usize = 0;
    pub const AGENT_DOORBELL: usize = 8;
    /// Zero until the member has joined.
    pub const PROCESS: usize = 16;
    /// A random number, and where the member keeps it in private memory.
    pub const COOKIE: usize = 24;
    pub const COOKIE_ADDRESS: usize = 32;
    pub const HAS_LEFT: usize = 40;
    /// Two words.
    pub const LABEL: usize = 48;
    pub const RECEIPTS: usize = super::SPACING;
    pub const ROSTER: usize = 4 * super::SPACING;
}

pub const CELLS: cells::Shape = cells::Shape {
    receipts: desk::RECEIPTS,
    start: MAPPING_UNIT - 16 * SLACK,
    per_member: 16,
    cell: Endpoint::LONGEST_PART + SLACK,
};
pub const HOME_BYTES: usize = CELLS.start + CELLS.per_member * CELLS.cell;

const _: () = assert!(desk::RECEIPTS + 8 * CELLS.per_member <= desk::DOORBELL + Doorbell::WAKER);
const _: () = assert!(desk::AGENT_DOORBELL + Doorbell::BYTES <= desk::ROSTER);
const _: () = assert!(desk::ROSTER + crate::roster::Roster::BYTES <= CELLS.start);
const _: () = assert!(HOME_BYTES.is_multiple_of(MAPPING_UNIT));

pub fn channel_shape(one: usize, other: usize) -> channel::Shape {
    let (baton, ring) =
        if one.max(other) < FIRST_MEMBERS { (8 << 10, 64 << 10) } else { (2 << 10, 16 << 10) };
    channel::Shape { spacing: SPACING, baton, ring }
}

fn channel_stride(higher: usize) -> u64 {
    channel_shape(0, higher).bytes().next_multiple_of(MAPPING_UNIT) as u64
}

/// Where a member's home is, which is also where the parts of all before it end.
pub fn home(member: usize) -> u64 {
    let pairs = |members: usize| (members * members.saturating_sub(1) / 2) as u64;
    let large = pairs(member.min(FIRST_MEMBERS));
    let channels =
        large * channel_stride(0) + (pairs(member) - large) * channel_stride(FIRST_MEMBERS);
    MAPPING_UNIT as u64 + member as u64 * HOME_BYTES as u64 + channels
}

pub fn channel(one: usize, other: usize) -> u64 {
    let (low, high) = (one.min(other), one.max(other));
    home(high) + HOME_BYTES as u64 + low as u64 * channel_stride(high)
}

#[cfg(all(test, not(loom)))]
#[test]
fn no_two_parts_overlap() {
    let mut end = MAPPING_UNIT as u64;
    let mut place = |start: u64, len: usize| {
        assert!(start >= end && start.is_multiple_of(MAPPING_UNIT as u64));
        end = start + len as u64;
    };
    for member in 0..3 * FIRST_MEMBERS {
        place(home(member), HOME_BYTES);
        (0..member)
            .for_each(|lower| place(channel(lower, member), channel_shape(lower, member).bytes()));
    }
}
