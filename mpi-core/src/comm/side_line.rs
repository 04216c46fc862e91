//! Messages for constructors that involve only some of a communicator's members, or no
//! communicator at all. Neither the program's receives nor collectives can match them.

use crate::engine::Envelope;
use crate::runtime::{LANES, Runtime};
use crate::transport::Process;
use crate::{Comm, Element, Group, RecvBuffer, Result, SendBuffer, Tag};

/// The lane of a communicator that carries these messages.
const LANE: u64 = 3;
/// Set in the contexts that come from names, and in no minted one.
const NAMED: u64 = 1 << 63;
/// The bits of an envelope's source that tell senders apart. Those above hold the purpose.
const SENDER_BITS: u32 = 28;

/// Keeps the messages of different constructors apart, whatever their tags.
#[derive(Clone, Copy)]
pub enum Purpose {
    CreateGroup,
    CreateIntercomm,
    Connect,
    Partition,
}

/// A context and tag that several processes arrive at without talking.
#[derive(Clone, Copy)]
pub struct SideLine {
    context: u64,
    purpose: Purpose,
    tag: u32,
}

impl SideLine {
    pub fn of(comm: &Comm, purpose: Purpose, tag: Tag) -> Self {
        Self { context: comm.context() + LANE, purpose, tag: tag.0 }
    }

    /// On a context that one of the processes has minted for the purpose.
    pub fn on(context: u64, purpose: Purpose) -> Self {
        Self { context: context + LANE, purpose, tag: 0 }
    }

    pub fn named(name: &str, purpose: Purpose) -> Self {
        // FNV-1a, which unlike the standard library's hash is the same in every build.
        let hash = name.bytes().fold(0xcbf2_9ce4_8422_2325, |hash: u64, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
        });
        Self { context: NAMED | hash.wrapping_mul(LANES) | LANE, purpose, tag: (hash >> 61) as u32 }
    }

    pub fn envelope(self, sender: Option<Process>) -> Envelope {
        // The numbers of processes differ from job to job, but their identities do not.
        let sender = sender.map(|sender| Runtime::get().identity(sender));
        let mark = sender.map_or(0, |sender| sender.job as u32 ^ sender.rank);
        let source = ((self.purpose as u32) << SENDER_BITS) | (mark % (1 << SENDER_BITS));
        Envelope { context: self.context, source, tag: self.tag }
    }

    pub fn send<T: Element>(self, to: Process, items: &[T]) -> Result<()> {
        let runtime = Runtime::get();
        runtime
            .send((to, self.envelope(Some(runtime.process)), SendBuffer::from(items).data), false)
    }

    pub fn receive<T: Element>(self, from: Process, items: &mut [T]) -> Result<()> {
        Runtime::get()
            .receive((Some(from), self.envelope(Some(from)), RecvBuffer::from(items).data))
            .map(drop)
    }

    pub fn exchange<T: Element>(self, peer: Process, ours: &[T], theirs: &mut [T]) -> Result<()> {
        let runtime = Runtime::get();
        let outgoing = (peer, self.envelope(Some(runtime.process)), SendBuffer::from(ours).data);
        runtime
            .exchange(
                outgoing,
                (Some(peer), self.envelope(Some(peer)), RecvBuffer::from(theirs).data),
            )
            .map(drop)
    }

    /// Sends to a process that does not know whom to expect.
    pub fn send_unexpectedly(self, to: Process, bytes: &[u8]) -> Result<()> {
        Runtime::get().send((to, self.envelope(None), SendBuffer::from(bytes).data), false)
    }

    /// Receives from a process, or what was sent unexpectedly, unless `gives_up` first says so.
    /// Returns whether a message came.
    pub fn receive_unless(
        self,
        from: Option<Process>,
        bytes: &mut [u8],
        gives_up: impl Fn() -> bool,
    ) -> Result<bool> {
        let runtime = Runtime::get();
        let request =
            runtime.start_receive((from, self.envelope(from), RecvBuffer::from(bytes).data))?;
        runtime.wait_for(|| (gives_up() || !matches!(request.peek(), Ok(None))).then_some(()));
        request.cancel()?;
        Ok(!request.wait()?.into_result()?.cancelled)
    }

    /// Mints a context in the first member of `group`, and passes it down a binomial tree. This
    /// process has `rank` among them.
    pub fn spread_context(self, group: &Group, rank: u32) -> Result<u64> {
        let reach =
            if rank == 0 { group.size().next_power_of_two() } else { 1 << rank.trailing_zeros() };
        let mut context = [0];
        match rank.checked_sub(reach).and_then(|parent| group.process(parent)) {
            Some(parent) => self.receive(parent, &mut context)?,
            None => context[0] = Runtime::get().fresh_contexts(1),
        }
        for child in (0..reach.ilog2()).rev().filter_map(|bit| group.process(rank + (1 << bit))) {
            self.send(child, &context)?;
        }
        Ok(context[0])
    }
}
