//! What can go wrong in a collective operation.

/// The result of a collective operation, or of one of its messages.
pub type Result<T = ()> = std::result::Result<T, Error>;

/// Why a collective operation failed on this rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A peer's data was not of the size that this rank's arguments imply.
    #[error(
        "the ranks disagree on the size: rank {peer} has {actual} bytes where this rank has {expected}"
    )]
    Size {
        /// The rank that the data came from.
        peer: u32,
        /// The bytes that this rank expected.
        expected: usize,
        /// The bytes that the peer sent.
        actual: usize,
    },
    /// A peer has so much more data that it wants another algorithm.
    #[error(
        "the ranks disagree on the size: rank {peer}, or a rank that it relays for, has more than this rank's {expected} bytes"
    )]
    Larger {
        /// The rank that said so.
        peer: u32,
        /// The bytes that this rank expected.
        expected: usize,
    },
    /// A peer divides the result into other blocks.
    #[error("the ranks disagree on the size: rank {peer} has other counts than this rank")]
    Blocks {
        /// The rank.
        peer: u32,
    },
    /// A peer has given its node another [signature](crate::node::Node::sign).
    #[error("rank {peer} is in another operation")]
    Signature {
        /// The rank.
        peer: u32,
        /// Its signature.
        theirs: u16,
    },
    /// Only between a transport and this crate: a [notice](crate::Group::send_notice) came unexpectedly.
    #[error("rank {peer} sent a notice in place of data")]
    Notice {
        /// The rank that sent it.
        peer: u32,
        /// Its bytes.
        length: usize,
    },
    /// Another rank has a different size, or met an error, and this rank's result depends on it.
    #[error("other ranks disagree on the operation, or it failed there")]
    Elsewhere,
    /// The transport could not reach a peer.
    #[error("the transfer to or from rank {peer} failed")]
    Transport {
        /// The rank that could not be reached.
        peer: u32,
    },
}

impl Error {
    /// Succeeds if the `actual` bytes from `peer` are as many as `expected`.
    #[inline]
    pub fn check_size(peer: usize, expected: usize, actual: usize) -> Result {
        if expected == actual {
            Ok(())
        } else {
            Err(Self::Size { peer: peer as u32, expected, actual })
        }
    }

    /// The same error, of a part of the group whose ranks `member` translates.
    pub(crate) fn renumbered(mut self, member: impl FnOnce(usize) -> usize) -> Self {
        if let Self::Size { peer, .. } | Self::Signature { peer, .. } = &mut self {
            *peer = member(*peer as usize) as u32;
        }
        self
    }
}
