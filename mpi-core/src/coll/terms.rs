//! All that a rank has said of a collective call, kept when checks are on.

use std::collections::BTreeMap;

use mpi_datatype::Signature as Types;

use super::packed::{Blocks, Packed};
use super::{Role, Signature};
use crate::Datatype;
use crate::explain::{current_call, is_checking};

#[derive(Default)]
pub struct Terms {
    /// The C procedure, if there is one.
    pub call: Option<String>,
    pub role: Option<Role>,
    /// A signature that names the operation, where that of the call may not.
    pub operation: Option<Signature>,
    /// The types of each block that it sends, and of each that it expects, where all are alike.
    pub sent: Option<Types>,
    pub expected: Option<Types>,
    /// The same for each peer, where they vary.
    pub sent_to: BTreeMap<usize, Types>,
    pub expected_from: BTreeMap<usize, Types>,
    /// The lengths of the blocks of a reduce-scatter.
    pub lengths: Option<Vec<usize>>,
}

#[cold]
fn types(datatype: Option<&Datatype>, bytes: usize) -> Types {
    datatype.and_then(|datatype| datatype.signature(bytes)).unwrap_or(Types::untyped(bytes))
}

/// The types of one of a buffer's equal `blocks`, if it has any.
#[inline(always)]
fn of_block(buffer: Option<&Packed>, blocks: usize) -> Option<Types> {
    buffer.and_then(|buffer| Some(types(buffer.datatype(), buffer.len().checked_div(blocks)?)))
}

fn add<'a>(
    by_peer: &mut BTreeMap<usize, Types>,
    blocks: impl IntoIterator<Item = (usize, &'a Packed)>,
) {
    for (peer, block) in blocks.into_iter().filter(|(_, block)| block.len() > 0) {
        let so_far = by_peer.entry(peer).or_insert(Types::EMPTY);
        *so_far = so_far.then(types(block.datatype(), block.len()));
    }
}

impl Terms {
    /// What `state` says, if checks are on.
    #[inline(always)]
    pub fn if_checking(state: impl FnOnce(&mut Self) -> &mut Self) -> Option<Box<Self>> {
        is_checking().then(
            #[inline(always)]
            || {
                let mut terms = Self::new();
                state(&mut terms);
                terms
            },
        )
    }

    #[cold]
    fn new() -> Box<Self> {
        Box::new(Self { call: current_call(), ..Self::default() })
    }

    #[inline(always)]
    pub fn role(&mut self, role: Role) -> &mut Self {
        self.role = Some(role);
        self
    }

    #[inline(always)]
    pub fn sends(&mut self, buffer: Option<&Packed>, blocks: usize) -> &mut Self {
        self.sent = of_block(buffer, blocks);
        self
    }

    #[inline(always)]
    pub fn expects(&mut self, buffer: Option<&Packed>, blocks: usize) -> &mut Self {
        self.expected = of_block(buffer, blocks);
        self
    }

    pub fn sends_to<'a>(
        &mut self,
        blocks: impl IntoIterator<Item = (usize, &'a Packed)>,
    ) -> &mut Self {
        add(&mut self.sent_to, blocks);
        self
    }

    pub fn expects_from<'a>(
        &mut self,
        blocks: impl IntoIterator<Item = (usize, &'a Packed)>,
    ) -> &mut Self {
        add(&mut self.expected_from, blocks);
        self
    }
}

impl Blocks {
    /// Each with its peer, but for one that is `in_place`.
    pub fn by_peer(&self, in_place: Option<usize>) -> impl Iterator<Item = (usize, &Packed)> {
        self.0.iter().enumerate().filter(move |&(peer, _)| Some(peer) != in_place)
    }
}
