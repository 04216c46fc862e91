//! Making an intercommunicator of two groups whose leaders can reach each other.
//!
//! Within one job the leaders trade ranks. Otherwise they trade their members' cards, which
//! introduce them to those who have not met them. A leader's failure reaches its whole group.

use super::side_line::{Purpose, SideLine};
use crate::runtime::{CARD_BYTES, Runtime, Seal};
use crate::transport::Process;
use crate::{Comm, Error, ErrorClass, Group, Result, Tag};

/// How the leader of one group reaches that of the other.
#[derive(Clone, Copy)]
pub struct Bridge {
    pub(crate) line: SideLine,
    pub(crate) remote_leader: Process,
    /// For leaders that know each other only through a port.
    pub(crate) seal: Option<Seal>,
}

impl Bridge {
    /// Through a communicator that both leaders have, in which the other has rank `remote_leader`.
    /// `tag` tells apart calls that threads make at the same time.
    pub fn through(comm: &Comm, remote_leader: u32, tag: Tag) -> Result<Self> {
        Self::new(SideLine::of(comm, Purpose::CreateIntercomm, tag), comm.peers(), remote_leader)
    }

    /// Directly to the member of `remote_group` that has rank `remote_leader`.
    pub fn to_group(remote_group: &Group, remote_leader: u32, tag: &str) -> Result<Self> {
        Self::new(SideLine::named(tag, Purpose::CreateIntercomm), remote_group, remote_leader)
    }

    fn new(line: SideLine, group: &Group, rank: u32) -> Result<Self> {
        let remote_leader = group.process(rank).ok_or_else(|| {
            let problem =
                format!("the remote leader is {rank}, but its group has size {}", group.size());
            Error::new(ErrorClass::Rank, problem)
        })?;
        Ok(Self { line, remote_leader, seal: None })
    }

    /// Gives the other leader our outcome for its own, unless ours is a failure.
    fn trade(&self, ours: Result<Vec<u8>>) -> Result<Vec<u8>> {
        let (bytes, mut length) = (encode(&ours), [0]);
        self.line.exchange(self.remote_leader, &[bytes.len() as u64], &mut length)?;
        let mut theirs = vec![0; length[0] as usize];
        self.line.exchange(self.remote_leader, &bytes, &mut theirs)?;
        ours.and(decode(theirs, "the other group's leader"))
    }
}

/// An outcome as bytes: the data or message, then 0 or the number of the error's class plus one.
fn encode(outcome: &Result<Vec<u8>>) -> Vec<u8> {
    match outcome {
        Ok(bytes) => [bytes, &[0][..]].concat(),
        Err(error) => [error.to_string().as_bytes(), &[error.class() as u8 + 1]].concat(),
    }
}

fn decode(mut bytes: Vec<u8>, sender: &str) -> Result<Vec<u8>> {
    let Some(class) = bytes.pop().and_then(|last| last.checked_sub(1)) else { return Ok(bytes) };
    let class = ErrorClass::ALL.get(usize::from(class)).map_or(ErrorClass::Other, |&class| class);
    Err(Error::new(
        class,
        format_args!("{} (as {sender} reports)", String::from_utf8_lossy(&bytes)),
    ))
}

/// What a leader proposes to the other, and then what it tells its group.
struct Terms {
    context: u64,
    /// Whether all share memory, so that nobody needs to listen on a port.
    is_one_host: bool,
    /// The members' ranks if all are of one job, and otherwise none.
    ranks: Vec<u32>,
}

impl Terms {
    fn to_bytes(&self) -> Vec<u8> {
        [
            &self.context.to_ne_bytes()[..],
            &[self.is_one_host.into()],
            bytemuck::cast_slice(&self.ranks),
        ]
        .concat()
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let Some((&[context @ .., is_one_host], ranks)) = bytes.split_first_chunk::<9>() else {
            return Err(Error::new(
                ErrorClass::Other,
                "the other group's leader sent too few bytes",
            ));
        };
        let ranks = ranks.as_chunks().0.iter().map(|&rank| u32::from_ne_bytes(rank)).collect();
        Ok(Self { context: u64::from_ne_bytes(context), is_one_host: is_one_host != 0, ranks })
    }
}

fn overlap() -> Error {
    Error::new(ErrorClass::Comm, "the two groups have a process in common")
}

/// Meets the processes of `cards`.
fn meet_all(runtime: &Runtime, cards: &[u8]) -> Result<Group> {
    cards.chunks(CARD_BYTES).map(|card| runtime.meet(card)).collect()
}

/// Writes `cards` anew, under `seal` or for those who have met this process.
fn pass_on(runtime: &Runtime, cards: &[u8], seal: Option<&Seal>) -> Result<Vec<u8>> {
    let group = meet_all(runtime, cards)?;
    Ok(group
        .processes()
        .map(|process| runtime.card(process, seal))
        .collect::<Result<Vec<_>>>()?
        .concat())
}

impl Comm {
    /// An intercommunicator between this group and a disjoint one, which makes the same call.
    /// Only the member with rank `leader` is asked for the `bridge`. Collective.
    pub fn join(&self, leader: u32, bridge: impl FnOnce() -> Result<Bridge>) -> Result<Self> {
        self.require_intra()?;
        if leader >= self.size() {
            let problem = format!("the local leader is {leader}, but the size is {}", self.size());
            return Err(Error::new(ErrorClass::Rank, problem));
        }
        let bridge = (self.rank() == leader).then(bridge);
        let terms = bridge.clone().map(|bridge| Ok(self.negotiate(&bridge?)?.to_bytes()));
        let Terms { context, is_one_host, ranks } =
            Terms::from_bytes(&self.announce(leader, terms)?)?;
        let remote = match ranks.is_empty() {
            true => self.introduce(leader, bridge.transpose()?, !is_one_host)?,
            false => ranks.into_iter().collect(),
        };
        if remote.processes().any(|process| self.group().contains(process)) {
            return Err(overlap());
        }
        Ok(self.child(context, self.group().clone(), Some(remote)))
    }

    fn negotiate(&self, bridge: &Bridge) -> Result<Terms> {
        let (runtime, peer) = (self.runtime(), bridge.remote_leader);
        if self.group().contains(peer) {
            return Err(overlap());
        }
        let (host, mut known) =
            (runtime.host_of(runtime.process), self.group().processes().chain([peer]));
        let is_one_job = known.clone().all(|process| process < runtime.processes);
        let ours = Terms {
            context: runtime.fresh_contexts(2),
            is_one_host: known.all(|process| runtime.host_of(process) == host),
            ranks: self.group().processes().filter(|_| is_one_job).collect(),
        };
        let theirs = Terms::from_bytes(&bridge.trade(Ok(ours.to_bytes()))?)?;
        Ok(Terms {
            context: ours.context.min(theirs.context),
            is_one_host: ours.is_one_host && theirs.is_one_host,
            ranks: if is_one_job { theirs.ranks } else { Vec::new() },
        })
    }

    /// Has every member meet those of the other group. Only the leader has the `bridge`.
    fn introduce(&self, leader: u32, bridge: Option<Bridge>, listens: bool) -> Result<Group> {
        let runtime = self.runtime();
        let own = runtime.own_card(listens, None);
        let mut cards = vec![0; bridge.map_or(0, |_| CARD_BYTES * self.size() as usize)];
        // The leader cannot read a blank card, and then tells everyone.
        let gathered = self.gather(own.as_deref().unwrap_or(&[0; CARD_BYTES]), &mut cards, leader);
        let theirs = bridge.map(|bridge| {
            let ours = gathered.and_then(|()| pass_on(runtime, &cards, bridge.seal.as_ref()));
            pass_on(runtime, &bridge.trade(ours)?, None)
        });
        meet_all(runtime, &own.and(self.announce(leader, theirs))?)
    }

    /// Gives every member the `outcome` that only the leader has.
    fn announce(&self, leader: u32, outcome: Option<Result<Vec<u8>>>) -> Result<Vec<u8>> {
        let mut bytes = outcome.as_ref().map(encode).unwrap_or_default();
        let mut length = [bytes.len() as u64];
        let told = self.bcast(&mut length, leader).and_then(|()| {
            bytes.resize(length[0] as usize, 0);
            self.bcast(&mut bytes, leader)
        });
        // The other group waits for the leader, who therefore goes on whatever its own has lost.
        told.or_else(|error| if outcome.is_some() { error.unless_loss() } else { Err(error) })?;
        outcome.unwrap_or_else(|| decode(bytes, &format!("rank {leader}")))
    }
}
