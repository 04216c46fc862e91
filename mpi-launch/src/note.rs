//! What ranks and our `mpiexec` tell each other unasked.

use crate::pmi::wire::{Message, escape, in_parts};

/// A message that needs no answer. Notes keep their order, and are ignored if the topic is unknown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// What it is about, in a word.
    pub topic: String,
    /// Up to [`MAX_BODY`](Self::MAX_BODY) bytes, whose form depends on the topic.
    pub body: Vec<u8>,
}

impl Note {
    /// The most bytes of a body.
    pub const MAX_BODY: usize = crate::spawn::MAX_REQUEST;
    pub(crate) const COMMAND: &str = "tutti_note";

    /// A note about `topic`.
    pub fn new(topic: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { topic: topic.into(), body: body.into() }
    }

    /// Its lines, without the first `cmd=` and the last newline.
    pub(crate) fn to_request(&self) -> String {
        format!("{}{} topic={}", in_parts(&self.body), Self::COMMAND, escape(&self.topic))
    }

    /// The note that ends with the line `last`.
    pub(crate) fn ending_with(last: &Message, body: Vec<u8>) -> Self {
        Self::new(last.field("topic").unwrap_or_default(), body)
    }
}
