//! Pairing messages with receives in MPI's order, in constant time at any depth of queue.

mod chains;
#[cfg(test)]
mod tests;

use super::packet::{ANY, Envelope};
use chains::Chains;

/// A pattern's wildcards: bit 0 for the source, bit 1 for the tag.
#[inline(always)]
fn wildcards(pattern: Envelope) -> usize {
    usize::from(pattern.source == ANY) | usize::from(pattern.tag == ANY) << 1
}

/// The one pattern with those wildcards that takes `message`.
fn widen(message: Envelope, wildcards: usize) -> Envelope {
    let source = if wildcards & 1 != 0 { ANY } else { message.source };
    Envelope { source, tag: if wildcards & 2 != 0 { ANY } else { message.tag }, ..message }
}

/// Receives that wait for a message.
#[derive(Default)]
pub struct Posted {
    chains: Chains,
    sequence: u64,
    with_wildcards: usize,
}

impl Posted {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.chains.is_empty()
    }

    pub fn len(&self) -> usize {
        self.chains.len()
    }

    #[inline(always)]
    pub fn push(&mut self, receive: u32, pattern: Envelope) {
        self.sequence += 1;
        self.with_wildcards += usize::from(wildcards(pattern) != 0);
        self.chains.push(receive, pattern, self.sequence);
    }

    pub fn remove(&mut self, receive: u32) {
        self.with_wildcards -= usize::from(wildcards(self.chains.key(receive)) != 0);
        self.chains.remove(receive);
    }

    /// Removes the oldest receive that takes `message`.
    #[inline(always)]
    pub fn take(&mut self, message: Envelope) -> Option<u32> {
        if self.with_wildcards > 0 {
            return self.take_among_wildcards(message.rebuilt());
        }
        let found = self.chains.pop(message);
        if found.is_none() && message.is_signed() {
            return self.take_signed(message.rebuilt());
        }
        found
    }

    #[inline(never)]
    fn take_signed(&mut self, message: Envelope) -> Option<u32> {
        self.chains.pop(message.unsigned())
    }

    /// The pattern of a receive that is waiting.
    pub fn pattern(&self, receive: u32) -> Envelope {
        self.chains.key(receive)
    }

    #[inline(never)]
    fn take_among_wildcards(&mut self, message: Envelope) -> Option<u32> {
        let message = message.unsigned();
        let candidates = (0..4).filter_map(|kind| self.chains.items(widen(message, kind)).next());
        let receive = candidates.min_by_key(|&receive| self.chains.sequence(receive))?;
        self.remove(receive);
        Some(receive)
    }
}

/// Messages that wait for a receive.
#[derive(Default)]
pub struct Waiting {
    /// One index for each set of wildcards.
    indices: [Chains; 4],
    /// Which of the indices with wildcards are kept: none until it is first asked for.
    is_kept: [bool; 4],
    /// The envelopes as they came, with their signs.
    envelopes: Vec<Envelope>,
    sequence: u64,
}

impl Waiting {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.indices[0].is_empty()
    }

    pub fn seem_occupied(&mut self) {
        self.indices[0].seem_occupied();
    }

    pub fn push(&mut self, message: u32, envelope: Envelope) {
        self.sequence += 1;
        if message as usize >= self.envelopes.len() {
            self.envelopes.resize(message as usize + 1, envelope);
        }
        self.envelopes[message as usize] = envelope;
        let envelope = envelope.unsigned();
        for kind in (0..4).filter(|&kind| kind == 0 || self.is_kept[kind]) {
            self.indices[kind].push(message, widen(envelope, kind), self.sequence);
        }
    }

    pub fn remove(&mut self, message: u32) {
        for kind in (0..4).filter(|&kind| kind == 0 || self.is_kept[kind]) {
            self.indices[kind].remove(message);
        }
    }

    /// The oldest message that `pattern` takes. `all` lists the waiting messages in any order.
    pub fn find<I: Iterator<Item = u32>>(
        &mut self,
        pattern: Envelope,
        all: impl FnOnce() -> I,
    ) -> Option<u32> {
        let kind = wildcards(pattern);
        if kind != 0 && !std::mem::replace(&mut self.is_kept[kind], true) {
            let mut messages: Vec<_> =
                all().map(|message| (self.indices[0].sequence(message), message)).collect();
            messages.sort_unstable();
            for (sequence, message) in messages {
                let key = widen(self.indices[0].key(message), kind);
                self.indices[kind].push(message, key, sequence);
            }
        }
        self.indices[kind].items(pattern).next()
    }

    /// The messages that bear exactly `envelope`.
    pub fn bearing(&self, envelope: Envelope) -> impl Iterator<Item = u32> {
        self.indices[0].items(envelope.unsigned())
    }

    /// A message's envelope, which stays known until its number is used again.
    pub fn envelope(&self, message: u32) -> Envelope {
        self.envelopes[message as usize]
    }
}
