//! What ranks tell `mpiexec` of their waits and their time.

mod profile;
mod standing;

use std::fmt::Write;

pub use profile::{Amount, PROFILE_VARIABLE, Procedure, Profile};
pub use standing::{ABSENT, Gathering, Inquiry, PEER, Peer, Standing};

/// Gives a record a topic, as which it travels in notes.
macro_rules! topic {
    ($name:ident: $topic:literal) => {
        impl $name {
            /// It as a note.
            pub fn to_note(&self) -> $crate::Note {
                $crate::Note::new($topic, $crate::record::Record::to_bytes(self))
            }

            /// What a note says, if it is one of these.
            pub fn from_note(note: &$crate::Note) -> Option<Self> {
                (note.topic == $topic).then(|| $crate::record::Record::read(&mut &note.body[..]))?
            }
        }
    };
}
use topic;

/// Names ascending `ranks` in few words, such as `ranks 0-3, 8`.
pub fn name_ranks(ranks: &[u32]) -> String {
    let mut text = String::from(if ranks.len() == 1 { "rank" } else { "ranks" });
    let mut rest = ranks;
    while let [first, ..] = *rest {
        let step = rest.get(1).map_or(1, |second| second - first);
        let length = 1 + rest.windows(2).take_while(|pair| pair[1] - pair[0] == step).count();
        let (last, separator) =
            (rest[length - 1], if rest.len() == ranks.len() { "" } else { "," });
        let (written, length) = match (step, length) {
            (1, 2..) => (write!(text, "{separator} {first}-{last}"), length),
            (_, 5..) => (write!(text, "{separator} {first}-{last} by {step}"), length),
            _ => (write!(text, "{separator} {first}"), 1),
        };
        written.expect("a string takes any text");
        rest = &rest[length..];
    }
    text
}

#[cfg(test)]
#[test]
fn runs_of_ranks_are_named_by_their_ends() {
    assert_eq!(name_ranks(&[7]), "rank 7");
    assert_eq!(name_ranks(&[0, 2, 3, 4, 9]), "ranks 0, 2-4, 9");
    assert_eq!(name_ranks(&[1, 3, 5, 7, 9, 10]), "ranks 1-9 by 2, 10");
}
