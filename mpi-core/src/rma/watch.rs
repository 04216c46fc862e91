//! Looking at one peer alone for its next message, while that pays.

use crate::runtime::{Incoming, Runtime};
use crate::{Request, Result, Status};

/// A little more than a round trip.
const LOOKS: u32 = 64;
/// How many messages are received in the usual way after a watch has been in vain.
const PAUSE: u32 = 32;

/// A watch saves posting and matching, but serves nobody else, who may be what the peer waits for.
#[derive(Default)]
pub struct Watch {
    pause: u32,
}

impl Watch {
    /// No receive that is posted may match `incoming`.
    #[inline(always)]
    pub fn receive(
        &mut self,
        runtime: &Runtime,
        incoming: &mut Incoming,
    ) -> Option<Result<Status>> {
        if self.pause > 0 || !runtime.may_hog() {
            self.pause = self.pause.saturating_sub(1);
            return None;
        }
        let outcome = runtime.receive_if_next(incoming, LOOKS);
        if outcome.is_none() {
            self.rest();
        }
        outcome
    }

    pub fn rest(&mut self) {
        self.pause = PAUSE;
    }
}

/// A short message that is waited for. Its receive is posted only when a watch does not find it.
#[derive(Default)]
pub struct Expected(pub Option<Request>);

impl Expected {
    /// Its length, once it has come. Until then, the room that `incoming` gives stays in use.
    #[inline(always)]
    pub fn poll(
        &mut self,
        runtime: &Runtime,
        watch: Option<&mut Watch>,
        incoming: impl FnOnce() -> Incoming,
    ) -> Result<Option<usize>> {
        let receive = match self.0 {
            Some(receive) => receive,
            None => {
                let mut incoming = incoming();
                if let Some(outcome) = watch.and_then(|it| it.receive(runtime, &mut incoming)) {
                    return Ok(Some(outcome?.bytes));
                }
                *self.0.insert(runtime.start_receive(incoming)?)
            }
        };
        let Some(completion) = receive.conclude(true)? else { return Ok(None) };
        self.0 = None;
        Ok(Some(completion.into_result()?.bytes))
    }
}
