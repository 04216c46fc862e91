//! What a process waits for, in words.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use mpi_launch::insight::{ABSENT, Gathering, PEER, Peer, Standing};

use super::{Owner, call_site, label, owner};
use crate::coll::{Series, Signature};
use crate::engine::{ANY, Envelope, Pending, RequestId, Stray};
use crate::runtime::{JOB_CONTEXT, LANES, Runtime};

/// The most threads, transfers of each, and waiting messages that are shown.
const MOST_THREADS: usize = 8;
const MOST_TRANSFERS: usize = 4;
const MOST_STRAYS: usize = 3;
/// The most requests and messages that are looked at.
const MOST_SEARCHED: usize = 10_000;

/// What a wait is for.
#[derive(Clone, Copy, Default)]
pub enum Subject {
    /// Any of the process's requests, or something that has no description.
    #[default]
    Any,
    Request(RequestId),
    /// A probe, with its pattern.
    Message(Envelope),
    /// With the envelope of its messages.
    Collective(Envelope),
    /// A window's context, and the rank of the target.
    Lock(u64, u32),
    /// The call has not slept, and may be a test.
    Passing,
}

#[derive(Clone)]
pub struct Wait {
    /// The procedure, and where it was called.
    site: Option<(String, String)>,
    subject: Subject,
}

impl Wait {
    pub fn here(subject: Subject) -> Self {
        Self { site: call_site(), subject }
    }
}

struct Speaker<'a> {
    runtime: &'a Runtime,
    owners: HashMap<u64, Rc<Option<Owner>>>,
    standing: Standing,
    /// The patterns of the receives that have been named.
    patterns: Vec<Envelope>,
}

impl Speaker<'_> {
    fn owner(&mut self, context: u64) -> Rc<Option<Owner>> {
        let context = context - context % LANES;
        self.owners.entry(context).or_insert_with(|| Rc::new(owner(context))).clone()
    }

    fn number(&mut self, rank: u32, own: u32, size: u32) -> char {
        let ahead = (rank % size + size - own % size) % size;
        self.standing.peers.push(Peer { rank, ahead, size });
        PEER
    }

    /// A rank of `owner`, and what it is in the job if that is not plain.
    fn peer(&mut self, owner: Option<&Owner>, rank: u32) -> String {
        let Some((comm, process)) =
            owner.and_then(|it| Some((&it.comm, it.comm.peers().process(rank)?)))
        else {
            return if rank == ANY { "any rank".into() } else { format!("rank {rank}") };
        };
        let (own, all) = (self.runtime.process, self.runtime.processes);
        let group = if comm.is_inter() { " of the other group" } else { "" };
        let text = format!("rank {}{group}", self.number(rank, comm.rank(), comm.peers().size()));
        match process {
            _ if process == rank && !comm.is_inter() || process >= all => text,
            _ => format!("{text} (world rank {})", self.number(process, own, all)),
        }
    }

    fn collective(&mut self, envelope: Envelope) -> String {
        let (owner, tag) = (self.owner(envelope.context), envelope.unsigned().tag);
        let (name, comm) = (label((*owner).as_ref()), owner.as_ref().as_ref().map(|it| &it.comm));
        if envelope.is_persistent() {
            return format!("is in a persistent collective on {name}");
        }
        let recalled = || comm?.collectives().of_tag(tag).signature_of(tag);
        let signature = envelope.signature().map(Signature).or_else(recalled);
        let what = signature.map(|it| {
            format!(" ({}{})", it.name(), it.arguments(comm.map_or(0, |comm| comm.size()), true))
        });
        let text = format!("is in {}{} on {name}", Series::name_of(tag), what.unwrap_or_default());
        let Some(comm) = comm.filter(|_| self.standing.gathering.is_none()) else { return text };
        // Communicators that are split from one have the same context, as have the worlds of all jobs.
        let first = comm.group().process(0).map(|first| self.runtime.identity(first).to_words());
        let mut key = DefaultHasher::new();
        (comm.context(), first, tag, signature.map(|it| it.0)).hash(&mut key);
        self.standing.gathering =
            Some(Gathering { key: key.finish(), rank: comm.rank(), size: comm.size() });
        format!("{text}; {ABSENT}")
    }

    /// Nothing for the library's own transfers.
    fn transfer(&mut self, Pending { envelope, to, bytes, .. }: Pending) -> Option<String> {
        match envelope.context % LANES {
            0 if envelope.context != JOB_CONTEXT => {}
            1 | 2 => return Some(self.collective(envelope)),
            _ => return None,
        }
        let owner = self.owner(envelope.context);
        let (owner, Envelope { source, tag, .. }) = ((*owner).as_ref(), envelope);
        let name = label(owner);
        let peer = match to {
            None => source,
            Some(process) => {
                owner.and_then(|it| it.comm.peers().rank_of(process)).unwrap_or(process)
            }
        };
        if owner.is_some_and(|owner| !owner.is_comm()) {
            // A window always listens for any origin.
            return (peer != ANY)
                .then(|| format!("waits for {} of {name}", self.peer(owner, peer)));
        }
        let (peer, tag) = (
            self.peer(owner, peer),
            if tag == ANY { "any tag".into() } else { format!("tag {tag}") },
        );
        self.patterns.extend(to.is_none().then_some(envelope));
        Some(match to {
            None => format!("waits for a message from {peer} with {tag} on {name}"),
            Some(_) => format!("waits for {peer} to receive {bytes} bytes with {tag} on {name}"),
        })
    }

    /// The transfers of a request, or all.
    fn transfers(&mut self, of: Option<RequestId>) -> Vec<String> {
        let mut pending = Vec::from_iter(self.runtime.engine().pending(of).take(MOST_SEARCHED));
        // A collective is named once, and by its own request where it has one.
        pending.sort_by_key(|it| {
            (it.envelope.context, it.envelope.unsigned().tag, !it.envelope.is_collective())
        });
        let collective = |it: &Pending| {
            Some(it.envelope.unsigned())
                .filter(|it| it.context % LANES != 0)
                .map(|it| (it.context, it.tag))
        };
        pending.dedup_by(|one, other| {
            collective(one).is_some() && collective(one) == collective(other)
        });
        let mut rest = pending.into_iter();
        let mut lines =
            Vec::from_iter(rest.by_ref().filter_map(|it| self.transfer(it)).take(MOST_TRANSFERS));
        lines.extend(rest.next().map(|_| "has more requests under way".into()));
        lines
    }

    fn wait(&mut self, Wait { site, subject }: Wait) -> String {
        let call = site.map_or("a call".into(), |(call, place)| format!("{call} at {place}"));
        let lines = match subject {
            Subject::Any => self.transfers(None),
            Subject::Passing => {
                [vec!["is polling or making progress".into()], self.transfers(None)].concat()
            }
            Subject::Request(request) => self.transfers(Some(request)),
            Subject::Message(envelope) => {
                Vec::from_iter(self.transfer(Pending { envelope, to: None, bytes: 0 }))
            }
            Subject::Collective(envelope) => vec![self.collective(envelope)],
            Subject::Lock(context, rank) => {
                let owner = self.owner(context);
                let (peer, name) = (self.peer((*owner).as_ref(), rank), label((*owner).as_ref()));
                vec![format!("waits for the lock on {peer} of {name}, which another rank holds")]
            }
        };
        match lines.is_empty() {
            true => format!("{call} waits for other ranks"),
            false => format!("{call} {}", lines.join("\nand ")),
        }
    }

    /// How a message differs from the pattern that is nearest to it.
    fn differences(&self, message: Envelope) -> Option<Vec<&'static str>> {
        let compare = |pattern: &Envelope| {
            let differs = [
                (pattern.context != message.context, "communicator"),
                (![ANY, message.source].contains(&pattern.source), "source"),
                (![ANY, message.tag].contains(&pattern.tag), "tag"),
            ];
            Vec::from_iter(
                differs.into_iter().filter_map(|(differs, what)| differs.then_some(what)),
            )
        };
        self.patterns.iter().map(compare).min_by_key(Vec::len)
    }

    /// The program's messages that no receive has taken, near misses first.
    fn strays(&mut self) -> Vec<String> {
        let strays = Vec::from_iter(self.runtime.engine().strays().take(MOST_SEARCHED));
        let strays = strays.into_iter().map(|it| Stray { envelope: it.envelope.unsigned(), ..it });
        let is_programs = |it: &Stray| {
            it.envelope.context.is_multiple_of(LANES) && it.envelope.context != JOB_CONTEXT
        };
        let mut strays = Vec::from_iter(
            strays.filter(is_programs).map(|it| (self.differences(it.envelope), it)),
        );
        strays
            .sort_by_key(|(differences, it)| (differences.as_ref().map(Vec::len), it.envelope.tag));
        let more = (strays.len() > MOST_STRAYS).then(|| "more messages have come".into());
        let line = |(differences, Stray { envelope, bytes }): (Option<Vec<_>>, _)| {
            let owner = self.owner(envelope.context);
            let owner = (*owner).as_ref();
            let kind = match differences.as_deref() {
                _ if owner.is_some_and(|owner| !owner.is_comm()) => return None,
                Some([only]) => format!("near miss, with another {only}"),
                _ => "not received".into(),
            };
            let (peer, tag, name) = (self.peer(owner, envelope.source), envelope.tag, label(owner));
            Some(format!("{kind}: {bytes} bytes from {peer} with tag {tag} on {name}"))
        };
        strays.into_iter().take(MOST_STRAYS).filter_map(line).chain(more).collect()
    }
}

/// The text, peers and gathering of a process whose threads have these `waits`.
pub fn describe(runtime: &Runtime, mut waits: Vec<Wait>) -> Standing {
    let (owners, standing, patterns) = Default::default();
    let mut speaker = Speaker { runtime, owners, standing, patterns };
    waits.sort_by(|one, other| one.site.cmp(&other.site));
    let more = (waits.len() > MOST_THREADS).then(|| format!("{} threads wait in all", waits.len()));
    let mut lines = Vec::from_iter(waits.into_iter().take(MOST_THREADS).map(|it| speaker.wait(it)));
    lines.extend(more);
    if !lines.is_empty() {
        lines.extend(speaker.strays());
    }
    Standing { text: lines.join("\n"), ..speaker.standing }
}
