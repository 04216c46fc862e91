//! Finding messages that show a mismatch although no receive took them, as when two ranks both take
//! themselves for the root. This is done only in a long wait, and at the end.

use std::collections::HashMap;

use super::channel::LOCAL_LANE;
use super::{Series, Signature};
use crate::engine::{Envelope, Stray, is_troubled};
use crate::runtime::{LANES, Runtime};
use crate::{Comm, Error, ErrorClass, explain};

/// Finding a communicator takes time, so only this many are looked at.
const MOST_COMMUNICATORS: usize = 64;

/// Ends the job for such a message, if errors on its communicator are fatal. No call is left that
/// could return one. `is_over` says that this rank has finished all its collectives.
pub fn audit_strays(runtime: &Runtime, is_over: bool) {
    // After a loss, stray messages are no mistake of the program's.
    if is_troubled() {
        return;
    }
    let is_suspect =
        |Stray { envelope, .. }: &Stray| envelope.is_collective() && !envelope.is_persistent();
    let strays: Vec<_> = runtime.engine().strays().filter(is_suspect).collect();
    let mut comms = HashMap::new();
    for stray in strays {
        let context = stray.envelope.context - stray.envelope.context % LANES;
        if comms.len() < MOST_COMMUNICATORS {
            comms.entry(context).or_insert_with(|| Some(explain::owner(context)?.comm));
        }
        if let Some(Some(comm)) = comms.get(&context)
            && let Some((call, error)) = comm.judge_stray(stray, is_over)
        {
            explain::raise_if_fatal(&error, || call.into());
        }
    }
}

impl Comm {
    fn judge_stray(&self, stray: Stray, is_over: bool) -> Option<(&'static str, Error)> {
        // An error that has been returned leaves messages behind.
        let series = Some(self.collectives()).filter(|series| !series.has_failed())?;
        let theirs = Signature(stray.envelope.signature()?);
        let Envelope { context, source, tag } = stray.envelope.unsigned();
        let group = if context % LANES == LOCAL_LANE { "" } else { " of the other group" };
        let peer = format!("rank {source}{group}");
        let series = series.of_tag(tag);
        match series.signature_of(tag) {
            Some(own) if own == theirs || own.is_check() || theirs.is_check() => None,
            Some(own) => Some((own.name(), self.signature_error((peer, theirs), own, true))),
            None if is_over && series.has_begun(tag) => {
                let (name, arguments) = (theirs.name(), theirs.arguments(self.size(), true));
                let cause = format_args!(
                    "the ranks disagree on the call or root: {peer} called {name}{arguments} as \
                     {}, but rank {} took none of its data",
                    Series::name_of(tag),
                    self.rank()
                );
                Some((name, Error::new(ErrorClass::NotSame, cause).on_context(self.context())))
            }
            None => None,
        }
    }
}
