//! Subgroups, and the checks that turn ranks' disagreement on a size into an error, not a hang.
//!
//! A rank that has met an error carries on with empty notices, so everyone who depends on it
//! fails too. That is enough while all ranks run the same algorithm. As the choice depends on the
//! size, a rank that wants another than the one for small sizes first *rehearses* that one, with
//! probes, notices that state its size, in place of data. It goes on only if all sent the same probe.

use std::cell::{Cell, RefCell};

use crate::selection::{Reach, Shape};
use crate::{Error, Fold, Group, Result, algorithms};

/// A length that data seldom has, for transports that do not mark notices.
const PROBE_BYTES: usize = 23;
type Probe = [u8; PROBE_BYTES];
/// Says that there is a rehearsal, and that it has failed.
const FAILED_PROBE: Probe = [0; PROBE_BYTES];

/// Where an algorithm's information goes, and so how the outcome of a rehearsal reaches everyone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flow {
    /// From every rank to every rank, so each sees for itself.
    Everywhere,
    /// From a root outwards. All who hear a probe then hold a barrier of probes.
    Outward,
    /// Towards one rank. Each probe is then answered, in reverse order.
    Inward,
}

enum Edge {
    Sent(usize),
    Received(usize),
}

/// One operation's state on one rank.
#[derive(Default)]
pub(crate) struct Check {
    failure: Cell<Option<Error>>,
    probes: RefCell<Vec<Edge>>,
}

impl Check {
    #[inline]
    pub fn is_sound(&self) -> bool {
        self.failure.get().is_none()
    }

    /// Keeps the first error.
    #[inline]
    pub fn note(&self, result: Result) {
        if let (Err(error), true) = (result, self.is_sound()) {
            self.failure.set(Some(error));
        }
    }

    #[inline]
    pub fn verdict(&self) -> Result {
        self.failure.get().map_or(Ok(()), Err)
    }
}

/// Some of a group's ranks. Its transfers never fail: their errors go to the [`Check`].
pub(crate) struct Team<'a, G> {
    group: &'a G,
    pub check: &'a Check,
    /// The group's rank of each member; empty for the whole group.
    members: &'a [u32],
    /// A position in `members`, and the rank that stands in for the one listed there.
    deputy: (u32, u32),
    rank: u32,
    size: u32,
    probe: Option<&'a Probe>,
    flow: Flow,
    agreed: bool,
    reach: Reach,
}

impl<G> Clone for Team<'_, G> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<G> Copy for Team<'_, G> {}

impl<'a, G: Group> Team<'a, G> {
    #[inline]
    pub fn whole(group: &'a G, check: &'a Check) -> Self {
        let (rank, size) = (group.rank() as u32, group.size() as u32);
        Self {
            group,
            check,
            members: &[],
            deputy: (u32::MAX, 0),
            rank,
            size,
            probe: None,
            flow: Flow::Everywhere,
            agreed: false,
            reach: Reach::Network,
        }
    }

    /// The team of `members`, in which this rank is at `position`.
    pub fn part(self, members: &'a [u32], position: usize) -> Self {
        Self { members, rank: position as u32, size: members.len() as u32, ..self }
    }

    pub fn with_deputy(self, position: usize, rank: usize) -> Self {
        Self { deputy: (position as u32, rank as u32), ..self }
    }

    pub fn flowing(self, flow: Flow) -> Self {
        Self { flow, ..self }
    }

    /// Spares the rehearsals, once all ranks are known to have the same size.
    pub fn agreed(self) -> Self {
        Self { agreed: true, ..self }
    }

    /// The group's rank of a member.
    pub fn member(&self, position: usize) -> usize {
        match self.members.get(position) {
            None => position,
            Some(_) if position as u32 == self.deputy.0 => self.deputy.1 as usize,
            Some(&rank) => rank as usize,
        }
    }

    pub fn within(self, reach: Reach) -> Self {
        Self { reach, ..self }
    }

    /// What the choice of algorithm may know of this team.
    pub fn shape(&self) -> Shape {
        Shape { ranks: self.size(), reach: self.reach }
    }

    /// Runs `pattern`, the algorithm for small sizes on empty buffers, with probes for `bytes`.
    /// Succeeds on all ranks or none, and gives the team to go on with.
    pub async fn rehearse(
        self,
        bytes: usize,
        pattern: impl AsyncFnOnce(&Team<'_, G>) -> Result,
    ) -> Result<Self> {
        if !self.agreed {
            let mut probe = *b"size of this op\0\0\0\0\0\0\0\0";
            probe[PROBE_BYTES - 8..].copy_from_slice(&(bytes as u64).to_le_bytes());
            let team = Team { probe: Some(&probe), ..self };
            pattern(&team).await?;
            team.spread_outcome().await?;
            self.check.verdict()?;
        }
        Ok(self.flowing(Flow::Everywhere).agreed())
    }

    /// Ends the algorithm for small sizes: ranks that were rehearsing wait to hear of their error.
    pub async fn answer_probes(&self) -> Result {
        if self.check.is_sound() { Ok(()) } else { Box::pin(self.spread_outcome()).await }
    }

    async fn spread_outcome(&self) -> Result {
        let edges = self.check.probes.take();
        let team = self.flowing(Flow::Everywhere);
        if self.flow == Flow::Outward && !edges.is_empty() {
            return algorithms::barrier_dissemination(&team, 2).await;
        }
        let whole = Team { members: &[], ..team };
        for edge in edges.into_iter().rev() {
            match edge {
                Edge::Sent(peer) => whole.receive(peer, &mut []).await?,
                Edge::Received(peer) => whole.send(peer, &[]).await?,
            }
        }
        Ok(())
    }

    fn log(&self, edge: Edge) {
        if self.flow != Flow::Everywhere {
            self.check.probes.borrow_mut().push(edge);
        }
    }

    #[cold]
    fn in_place_of_data(&self, to: usize) -> &'a [u8] {
        match self.probe {
            Some(probe) if self.check.is_sound() => {
                self.log(Edge::Sent(to));
                probe
            }
            // The ranks further out must learn that the root is rehearsing, too.
            _ if self.flow == Flow::Outward && !self.check.probes.borrow().is_empty() => {
                &FAILED_PROBE
            }
            _ => &[],
        }
    }

    /// Notes how a receive of `expected` bytes has ended.
    #[inline]
    fn received(&self, from: usize, expected: usize, result: Result) -> Result {
        if let Err(error) = result {
            self.fail(from, expected, error);
        }
        Ok(())
    }

    #[cold]
    fn fail(&self, from: usize, expected: usize, error: Error) {
        let error = match as_notice::<G>(error) {
            Error::Notice { length: 0, .. } => Error::Elsewhere,
            Error::Notice { peer, .. } => {
                self.log(Edge::Received(from));
                Error::Larger { peer, expected }
            }
            other => other,
        };
        if self.check.is_sound() {
            self.group.on_disagreement(error);
        }
        self.check.note(Err(error));
    }

    async fn receive_probe(&self, from: usize, mine: &Probe) -> Result {
        let mut theirs = [0; PROBE_BYTES];
        match self.group.receive_notice(from, &mut theirs).await.map_err(as_notice::<G>) {
            Ok(()) => self.log(Edge::Received(from)),
            Err(Error::Size { peer, actual, .. }) => {
                return Err(Error::Size { peer, expected: stated_size(mine), actual });
            }
            other => return other,
        }
        if theirs == FAILED_PROBE {
            return Err(Error::Elsewhere);
        }
        Error::check_size(from, stated_size(mine), stated_size(&theirs))
    }
}

fn stated_size(probe: &Probe) -> usize {
    probe.last_chunk().map_or(0, |&size| u64::from_le_bytes(size) as usize)
}

/// The error as a transport that marks notices would have given it.
fn as_notice<G: Group>(error: Error) -> Error {
    match error {
        Error::Size { peer, actual: length @ (0 | PROBE_BYTES), .. } if !G::MARKS_NOTICES => {
            Error::Notice { peer, length }
        }
        other => other,
    }
}

impl<G: Group> Group for Team<'_, G> {
    fn rank(&self) -> usize {
        self.rank as usize
    }

    fn size(&self) -> usize {
        self.size as usize
    }

    async fn send(&self, to: usize, data: &[u8]) -> Result {
        let to = self.member(to);
        let result = if self.probe.is_none() && self.check.is_sound() {
            self.group.send(to, data).await
        } else {
            self.group.send_notice(to, self.in_place_of_data(to)).await
        };
        self.check.note(result);
        Ok(())
    }

    async fn receive(&self, from: usize, buffer: &mut [u8]) -> Result {
        let (from, expected) = (self.member(from), buffer.len());
        let result = match self.probe {
            None => self.group.receive(from, buffer).await,
            Some(probe) => Box::pin(self.receive_probe(from, probe)).await,
        };
        self.received(from, expected, result)
    }

    async fn receive_fold(&self, from: usize, fold: Fold<'_>) -> Result {
        let (from, expected) = (self.member(from), fold.bytes());
        let result = match self.probe {
            None => self.group.receive_fold(from, fold).await,
            Some(probe) => Box::pin(self.receive_probe(from, probe)).await,
        };
        self.received(from, expected, result)
    }

    #[inline]
    fn copy(to: &mut [u8], from: &[u8]) {
        G::copy(to, from);
    }

    fn track_scratch(&self, change: isize) {
        self.group.track_scratch(change);
    }
}
