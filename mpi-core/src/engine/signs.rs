//! What an envelope can carry besides what it is matched by, at no cost in bytes.
//!
//! | Message | Source, from the top bit | Tag |
//! | --- | --- | --- |
//! | Of a collective | `10`, notice, 7 bits of signature, rank | `0`, 9 bits of signature, number |
//! | Of a persistent one | The same | `10`, number |
//! | With its types | `11`, 14 bits of code, rank | The program's |

use super::packet::{ANY, Envelope};

const COLLECTIVE: u32 = 0b10 << 30;
const TYPED: u32 = 0b11 << 30;
const NOTICE: u32 = 1 << 29;
const PERSISTENT: u32 = 1 << 31;
/// The bits of a rank in a collective, and of the number of one that is not persistent.
const BITS: u32 = 22;
const MASK: u32 = (1 << BITS) - 1;
const TYPED_RANK_BITS: u32 = 16;
const SIGNATURE_BITS_IN_SOURCE: u32 = 7;

impl Envelope {
    /// The most ranks that a collective can have.
    pub const MOST_RANKS: u32 = 1 << BITS;
    /// Codes of types lie below this.
    pub const TYPE_CODES: u32 = (1 << 14) - 1;

    /// Added to the tags of nonblocking collectives that are counted apart from the blocking ones.
    pub const NONBLOCKING: u32 = 1 << (BITS - 1);

    /// The tag of the collective that is started after `count` others.
    #[inline(always)]
    pub fn collective_tag(count: u32) -> u32 {
        count % Self::NONBLOCKING
    }

    /// The tag of the persistent collective that is made after `count` others.
    pub fn persistent_tag(count: u32) -> u32 {
        PERSISTENT | (count % (1 << 30))
    }

    /// The envelope of rank 0's data in a collective. [`sent_by`](Self::sent_by) gives the others.
    #[inline(always)]
    pub fn of_collective(context: u64, tag: u32, signature: u16) -> Self {
        let signature = u32::from(signature);
        let (low, high) =
            (signature % (1 << SIGNATURE_BITS_IN_SOURCE), signature >> SIGNATURE_BITS_IN_SOURCE);
        let tag = if tag < PERSISTENT { tag | high << BITS } else { tag };
        Self { context, source: COLLECTIVE | low << BITS, tag }
    }

    #[inline(always)]
    pub fn sent_by(self, rank: u32, is_notice: bool) -> Self {
        Self { source: self.source | rank | if is_notice { NOTICE } else { 0 }, ..self }
    }

    /// The signature of a message of a collective. A persistent one has only the low bits.
    pub fn signature(self) -> Option<u16> {
        let high = if self.tag < PERSISTENT { self.tag >> BITS } else { 0 };
        let low = (self.source >> BITS) % (1 << SIGNATURE_BITS_IN_SOURCE);
        self.is_collective().then_some((high << SIGNATURE_BITS_IN_SOURCE | low) as u16)
    }

    #[inline(always)]
    pub fn is_collective(self) -> bool {
        self.source & TYPED == COLLECTIVE
    }

    pub fn is_notice(self) -> bool {
        self.is_collective() && self.source & NOTICE != 0
    }

    /// Whether its tag is that of a persistent collective.
    pub fn is_persistent(self) -> bool {
        self.tag & TYPED == PERSISTENT
    }

    /// A source with the code of its message's types, if the rank leaves room for that.
    pub fn typed_source(rank: u32, code: u32) -> u32 {
        if rank >> TYPED_RANK_BITS == 0 { TYPED | code << TYPED_RANK_BITS | rank } else { rank }
    }

    #[inline(always)]
    pub fn type_code(self) -> Option<u32> {
        (TYPED..ANY).contains(&self.source).then_some((self.source & !TYPED) >> TYPED_RANK_BITS)
    }

    /// Only a message's envelope may be asked, not a pattern.
    #[inline(always)]
    pub fn is_signed(self) -> bool {
        self.source >= COLLECTIVE
    }

    /// What it is matched by.
    #[inline(always)]
    pub fn unsigned(self) -> Self {
        match self.source {
            ..COLLECTIVE | ANY => self,
            TYPED.. => Self { source: self.source % (1 << TYPED_RANK_BITS), ..self },
            _ if self.tag < PERSISTENT => {
                Self { source: self.source & MASK, tag: self.tag & MASK, ..self }
            }
            _ => Self { source: self.source & MASK, ..self },
        }
    }
}

#[cfg(test)]
#[test]
fn signs_come_back_and_leave_the_rest_alone() {
    for (rank, signature) in [(0, 0), (5, 0x1234), (MASK, u16::MAX)] {
        let last = Envelope::collective_tag(u32::MAX) | Envelope::NONBLOCKING;
        for tag in [last, 0, Envelope::persistent_tag(u32::MAX)] {
            let signed = Envelope::of_collective(9, tag, signature).sent_by(rank, rank == 5);
            let kept = if signed.is_persistent() { signature % 128 } else { signature };
            assert_eq!((signed.signature(), signed.is_notice()), (Some(kept), rank == 5));
            assert_eq!(signed.unsigned(), Envelope { context: 9, source: rank, tag });
            assert!(signed.tag < super::UNREAD_TAG && signed.type_code().is_none());
        }
    }
    let plain = Envelope { context: 4, source: 65535, tag: 7 };
    let typed =
        Envelope { source: Envelope::typed_source(65535, Envelope::TYPE_CODES - 1), ..plain };
    assert_eq!((typed.unsigned(), typed.type_code()), (plain, Some(Envelope::TYPE_CODES - 1)));
}
