//! One member's view of a segment: its links to the others.

mod direct;
pub(crate) mod leaving;
mod messages;
mod polling;
mod tickets;

use std::io;
use std::sync::atomic::Ordering::Relaxed;

use crate::cells::Pool;
use crate::channel::Channel;
use crate::doorbell::Doorbell;
use crate::heap::Heap;
use crate::homes::Homes;
use crate::layout::{self, desk};
use crate::race::Race;
use crate::region::Region;
use crate::remote::Identity;
use crate::roster::Roster;
use crate::segment::Segment;

/// A trial of the other way to fill cells lasts until those of both sides have been round.
const CELL_TRIAL: u32 = 2 * layout::CELLS.per_member as u32 + 8;

struct Link {
    channel: Channel,
    home: Region,
    doorbell: Doorbell,
    roster: Roster,
    /// Whether to stream into cold cells: for short pieces, and for long ones.
    streaming: [Race; 2],
    /// The peer's process id if it can be copied from, once that has been tried.
    process: Option<Option<u32>>,
    is_polled: bool,
    was_heard_lately: bool,
}

/// One of the members that exchange ordered messages through a segment.
///
/// No call blocks. Memory follows the peers that are really used.
pub struct Endpoint {
    links: Vec<Option<Box<Link>>>,
    member: usize,
    /// The peers that have a link, and those of them that are polled.
    linked: Vec<usize>,
    polled: Vec<usize>,
    polls_until_review: u32,
    pool: Pool,
    roster: Roster,
    heap: Heap,
    segment: Segment,
    _identity: Identity,
}

fn roster_of(home: &Region) -> Roster {
    Roster::new(home.part(desk::ROSTER, Roster::BYTES))
}

impl Endpoint {
    /// Joins a segment under a number that was [reserved](Segment::reserve). Each can be taken once.
    /// `label` is for the others to read.
    pub fn join(segment: &Segment, member: usize, label: [u64; 2]) -> io::Result<Self> {
        crate::os::admit_siblings();
        Self::join_for_messages(segment, member, label)
    }

    /// As [`join`](Self::join), without opening this process's own memory to the others.
    pub(crate) fn join_for_messages(
        segment: &Segment,
        member: usize,
        label: [u64; 2],
    ) -> io::Result<Self> {
        let source = segment.clone();
        let mut homes = Homes::new(move |member| {
            if member >= source.reserved() {
                return Err(io::Error::new(
                    io::ErrorKind::InvalidInput,
                    format!("the segment has no member {member}"),
                ));
            }
            source.region(layout::home(member), layout::HOME_BYTES)
        });
        let home = homes.get(member)?.clone();
        let identity = Identity::publish(&home)?;
        home.word(desk::LABEL).store(label[0], Relaxed);
        home.word(desk::LABEL + 8).store(label[1], Relaxed);
        segment.admit(member);
        Ok(Self {
            links: Vec::new(),
            member,
            linked: Vec::new(),
            polled: Vec::new(),
            polls_until_review: 0,
            pool: Pool::new(homes, layout::CELLS, member),
            roster: roster_of(&home),
            heap: Heap::new(segment.clone()),
            segment: segment.clone(),
            _identity: identity,
        })
    }

    /// This member's allocator of shared memory.
    pub fn heap(&self) -> &Heap {
        &self.heap
    }

    /// The doorbell of any member. Messages, and space for them, ring it by themselves.
    pub fn doorbell(&mut self, member: usize) -> io::Result<Doorbell> {
        Ok(Doorbell::new(self.pool.homes.get(member)?.part(desk::DOORBELL, Doorbell::BYTES)))
    }

    /// A second doorbell, for a thread that works while the member is busy. Nothing here rings it.
    pub fn agent_doorbell(&mut self, member: usize) -> io::Result<Doorbell> {
        Ok(Doorbell::new(self.pool.homes.get(member)?.part(desk::AGENT_DOORBELL, Doorbell::BYTES)))
    }

    /// The label of a peer that [`poll`](Self::poll) has named.
    pub fn label(&self, peer: usize) -> Option<[u64; 2]> {
        let home = &self.links.get(peer)?.as_ref()?.home;
        Some([0, 8].map(|word| home.word(desk::LABEL + word).load(Relaxed)))
    }

    /// Makes the link to another member, unless it exists. The other need not have joined yet.
    #[inline]
    pub fn connect(&mut self, peer: usize) -> io::Result<()> {
        if matches!(self.links.get(peer), Some(Some(_))) { Ok(()) } else { self.open_link(peer) }
    }

    #[cold]
    fn open_link(&mut self, peer: usize) -> io::Result<()> {
        if peer == self.member {
            return Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                "a member has no link to itself",
            ));
        }
        let home = self.pool.homes.get(peer)?.clone();
        let shape = layout::channel_shape(self.member, peer);
        let region = self.segment.region(layout::channel(self.member, peer), shape.bytes())?;
        self.links.resize_with(self.links.len().max(peer + 1), || None);
        self.links[peer] = Some(Box::new(Link {
            channel: Channel::new(region, shape, usize::from(self.member > peer)),
            doorbell: self.doorbell(peer)?,
            roster: roster_of(&home),
            home,
            streaming: [Race::new(CELL_TRIAL), Race::new(CELL_TRIAL)],
            process: None,
            is_polled: false,
            was_heard_lately: false,
        }));
        self.linked.push(peer);
        Ok(())
    }
}
