//! Messages for constructors that involve only some of a communicator's members, or no
//! communicator at all. Neither the program's receives nor collectives can match them.

use std::hash::Hasher;

use crate::engine::Envelope;
use crate::runtime::{LANES, Runtime};
use crate::transport::Process;
use crate::{Comm, Element, Error, ErrorClass, Group, RecvBuffer, Result, SendBuffer, Tag};

/// The lane of a communicator that carries these messages.
const LANE: u64 = 3;
/// Set in the contexts that come from names, and in no minted one.
pub(super) const NAMED: u64 = 1 << 63;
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

/// FNV-1a, which unlike the standard library's hash is the same in every build.
pub struct Fingerprint(u64);

impl Default for Fingerprint {
    fn default() -> Self {
        Self(0xcbf2_9ce4_8422_2325)
    }
}

impl Hasher for Fingerprint {
    fn write(&mut self, bytes: &[u8]) {
        let step = |hash: u64, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        self.0 = bytes.iter().fold(self.0, step);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

/// The first lane of the context that a fingerprint stands for.
pub fn named_context(fingerprint: u64) -> u64 {
    NAMED | fingerprint.wrapping_mul(LANES)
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
        let mut hash = Fingerprint::default();
        hash.write(name.as_bytes());
        Self { context: named_context(hash.0) + LANE, purpose, tag: (hash.0 >> 61) as u32 }
    }

    /// Sets whether what is sent [unexpectedly](Self::knock) on it may wait here.
    pub fn set_open(self, is_open: bool) {
        Runtime::get().engine().set_door(self.context, is_open);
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

    /// Sends to a process that does not know whom to expect. Unless this line is
    /// [open](Self::set_open) there, zeros come back on `answers`.
    pub fn knock(self, to: Process, bytes: &[u8], answers: Self) -> Result<()> {
        let (runtime, knock, rebuff) =
            (Runtime::get(), self.envelope(None), answers.envelope(Some(to)));
        runtime.send((to, knock, SendBuffer::from(bytes).data), false)?;
        runtime.engine().try_door(to, knock, rebuff);
        Ok(())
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
        // No context is zero, which tells those further down that a member is lost.
        let (mut context, mut received) = ([0], Ok(()));
        match rank.checked_sub(reach).and_then(|parent| group.process(parent)) {
            Some(parent) => received = self.receive(parent, &mut context),
            None => context[0] = Runtime::get().fresh_contexts(1),
        }
        for child in (0..reach.ilog2()).rev().filter_map(|bit| group.process(rank + (1 << bit))) {
            self.send(child, &context).or_else(Error::unless_loss)?;
        }
        match received.map(|()| context)? {
            [0] => Err(Error::new(ErrorClass::ProcFailed, "a member of the group has died")),
            [context] => Ok(context),
        }
    }
}
