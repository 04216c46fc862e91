//! The 16 bits that say which collective a message or a shared entry belongs to.

use std::fmt::Display;

use crate::{Comm, Error, ErrorClass, Operation, Reducer};

macro_rules! kinds {
    ($($kind:ident $name:literal,)*) => {
        /// The calls that exchange different messages. The reductions come first.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Kind { $($kind,)* }

        const KINDS: &[(Kind, &str)] = &[$((Kind::$kind, $name),)*];
    };
}

kinds! {
    Reduce "MPI_Reduce",
    Allreduce "MPI_Allreduce",
    ReduceScatter "MPI_Reduce_scatter",
    Scan "MPI_Scan",
    Exscan "MPI_Exscan",
    Barrier "MPI_Barrier",
    Bcast "MPI_Bcast",
    Gather "MPI_Gather",
    Gatherv "MPI_Gatherv",
    Scatter "MPI_Scatter",
    Scatterv "MPI_Scatterv",
    Allgather "MPI_Allgather",
    Allgatherv "MPI_Allgatherv",
    Alltoall "MPI_Alltoall",
    Alltoallv "MPI_Alltoallv",
    Neighbour "a neighbourhood collective",
    Finalize "MPI_Finalize",
    Check "a collective with TUTTI_CHECK on",
}

const REDUCTIONS: u16 = Kind::Barrier as u16;
/// Each reduction has this many codes: one for each predefined operation, and the next three.
const OPERATIONS: u16 = 16;
const COMMUTATIVE: u16 = Operation::Replace as u16;
const NOT_COMMUTATIVE: u16 = COMMUTATIVE + 1;
const UNSTATED: u16 = COMMUTATIVE + 2;
/// The low bits hold the kind and the operation, and the others what they can of the root.
const PURPOSES: u16 = 1 << 7;
const ROOTS: u32 = 1 << 9;

/// What all ranks of a correct call have in common. A program's own operations have different
/// handles and addresses on each rank, so only whether they commute counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Signature(pub u16);

impl Signature {
    #[inline(always)]
    pub const fn of(kind: Kind) -> Self {
        match kind as u16 {
            kind @ ..REDUCTIONS => Self(kind * OPERATIONS + UNSTATED),
            kind => Self(REDUCTIONS * (OPERATIONS - 1) + kind),
        }
    }

    #[inline(always)]
    pub fn of_reduction(kind: Kind, op: &Reducer) -> Self {
        let own = || if op.commutative() { COMMUTATIVE } else { NOT_COMMUTATIVE };
        Self(kind as u16 * OPERATIONS + op.operation().map_or_else(own, |known| known as u16))
    }

    #[inline(always)]
    pub fn at(self, root: usize) -> Self {
        Self(self.0 | (root as u16).wrapping_mul(PURPOSES))
    }

    fn entry(self) -> (Kind, &'static str) {
        let purpose = self.0 % PURPOSES;
        let index = match purpose / OPERATIONS {
            kind @ ..REDUCTIONS => kind,
            _ => purpose - REDUCTIONS * (OPERATIONS - 1),
        };
        *KINDS.get(usize::from(index)).unwrap_or(&(Kind::Check, "an unknown collective"))
    }

    pub fn kind(self) -> Kind {
        self.entry().0
    }

    pub fn is_check(self) -> bool {
        self.kind() == Kind::Check
    }

    pub fn name(self) -> &'static str {
        self.entry().1
    }

    pub fn operation(self) -> Option<&'static str> {
        match self.0 % OPERATIONS {
            _ if self.kind() as u16 >= REDUCTIONS => None,
            COMMUTATIVE => Some("a commutative operation of its own"),
            NOT_COMMUTATIVE => Some("a noncommutative operation of its own"),
            code => Operation::ALL.get(usize::from(code)).map(|known| known.name()),
        }
    }

    fn root(self) -> Option<u16> {
        use Kind::*;
        matches!(self.kind(), Reduce | Bcast | Gather | Gatherv | Scatter | Scatterv)
            .then_some(self.0 / PURPOSES)
    }

    /// Whether a block may be shorter than its room, as in other libraries: each travels alone.
    pub fn allows_short_blocks(self) -> bool {
        use Kind::*;
        matches!(self.kind(), Gatherv | Scatterv | Alltoallv | Neighbour)
    }

    /// Whether ranks with the two exchange the same messages, and so can both get to the end.
    pub fn keeps_step_with(self, other: Self) -> bool {
        let commutes = |signature: Self| signature.0 % OPERATIONS != NOT_COMMUTATIVE;
        (self.kind(), self.root(), commutes(self)) == (other.kind(), other.root(), commutes(other))
    }

    /// Its operation and root, to follow the name of the call, on a communicator of `ranks`.
    pub fn arguments(self, ranks: u32, has_root: bool) -> String {
        let modulo = if ranks > ROOTS { format!(" (modulo {ROOTS})") } else { String::new() };
        let root = self.root().filter(|_| has_root).map(|root| format!("root {root}{modulo}"));
        let stated: Vec<_> = self.operation().map(String::from).into_iter().chain(root).collect();
        if stated.is_empty() { String::new() } else { format!(" with {}", stated.join(" and ")) }
    }
}

impl Comm {
    /// The error for a `peer` whose signature is not this rank's. Persistent ones have no root.
    #[cold]
    pub(crate) fn signature_error(
        &self,
        (peer, theirs): (impl Display, Signature),
        own: Signature,
        has_root: bool,
    ) -> Error {
        let topic = match () {
            _ if own.kind() != theirs.kind() => "call",
            _ if own.root() != theirs.root() => "root",
            _ => "operation",
        };
        let ranks = self.size().max(self.peers().size());
        let [own, theirs] =
            [own, theirs].map(|it| [it.name(), &it.arguments(ranks, has_root)].concat());
        let rank = self.rank();
        let cause = format_args!(
            "the ranks disagree on the {topic}: rank {rank} called {own}, but {peer} called {theirs}"
        );
        Error::new(ErrorClass::NotSame, cause).on_context(self.context())
    }
}

#[cfg(test)]
#[test]
fn every_kind_has_its_own_signature_and_reads_back() {
    for &(kind, name) in KINDS {
        let signature = Signature::of(kind).at(700);
        assert!(Signature::of(kind).0 < PURPOSES && signature.kind() == kind);
        assert_eq!((signature.name(), signature.operation()), (name, None));
    }
    let sum = crate::Op::SUM.reducer(crate::Datatype::of::<f64>()).unwrap();
    let signature = Signature::of_reduction(Kind::Reduce, &sum).at(700);
    assert_eq!(signature.arguments(1000, true), " with MPI_SUM and root 188 (modulo 512)");
}
