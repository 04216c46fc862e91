//! One operation under way: waiting for it, cancelling it, letting it go.

use crate::engine::{Data, Envelope, FIRST_ID, Managed, RequestId, Role, Slot, is_troubled};
use crate::runtime::Runtime;
use crate::{Error, ErrorClass, Result, Status};

/// Names an operation, as `MPI_Request` does. It borrows nothing, so the calls that start one are
/// unsafe; [`scope`](crate::scope) is the safe way. A request that is gone must not be used
/// again, since its number may by then name another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Request(RequestId);

/// How an operation ended.
#[derive(Debug)]
pub struct Completion {
    /// What it received.
    pub status: Status,
    /// Why it failed, if it did.
    pub error: Option<Error>,
    /// Whether the request lives on: it can be started again, or has failed with
    /// [`ProcFailedPending`](ErrorClass::ProcFailedPending). Any other is gone once it has been waited for.
    pub is_persistent: bool,
    /// Whether there was no operation to wait for: the request was null or inactive.
    pub was_idle: bool,
}

impl Completion {
    /// That of a null request.
    pub const IDLE: Self =
        Self { status: Status::EMPTY, error: None, is_persistent: false, was_idle: true };

    #[inline(always)]
    pub(super) const fn of(status: Status) -> Self {
        Self { status, error: None, is_persistent: false, was_idle: false }
    }

    fn of_outcome(outcome: Result<Status>) -> Self {
        outcome.map_or_else(
            |error| Self {
                status: error.status().unwrap_or(Status::EMPTY),
                error: Some(error),
                is_persistent: false,
                was_idle: false,
            },
            Self::of,
        )
    }

    /// That of a complete send or receive.
    #[inline(always)]
    fn of_transfer(slot: &Slot) -> Self {
        if matches!(slot.role, Role::Receive(_)) && !slot.is_cancelled {
            let (status, error) = match slot.envelope.type_code() {
                None => Status::of_receive(slot.envelope, slot.message_len, slot.data.len()),
                Some(code) => Status::of_typed(slot.envelope, code, slot.message_len, &slot.data),
            };
            return Self { status, error, is_persistent: false, was_idle: false };
        }
        Self::of(Status { cancelled: slot.is_cancelled, ..Status::EMPTY })
    }

    /// Whether it has not ended at all, but is a receive from any source that may wait for the dead.
    #[inline(always)]
    pub fn is_in_doubt(&self) -> bool {
        self.error.as_ref().is_some_and(|error| error.class() == ErrorClass::ProcFailedPending)
    }

    /// The status, or the error.
    #[inline(always)]
    pub fn into_result(self) -> Result<Status> {
        match self.error {
            None => Ok(self.status),
            Some(error) => Err(error),
        }
    }
}

/// Where a request stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    /// It is persistent, and has not been started.
    Inactive,
    Running,
    Complete,
}

impl Runtime {
    pub(crate) fn manage(&self, managed: Managed) -> Result<Request> {
        let role = Role::Managed(Box::new(managed));
        self.engine().requests().open(role, Envelope::default(), Data::EMPTY).map(Request)
    }
}

impl Request {
    /// Stands for every operation that ended in the call that started it, and received nothing.
    pub const SENT: Self = Self(0);
    /// Stands for every receive from the null source.
    pub(crate) const FROM_NULL: Self = Self(1);

    #[inline(always)]
    pub(crate) fn new(id: RequestId) -> Self {
        Self(id)
    }

    #[inline(always)]
    pub(crate) fn id(self) -> RequestId {
        self.0
    }

    /// A number below 2²⁶.
    #[inline(always)]
    pub fn into_raw(self) -> u32 {
        self.0
    }

    /// A number that names no request gives an error when it is used.
    ///
    /// # Safety
    /// It does not name a request that somebody else relies on to guard a buffer.
    #[inline(always)]
    pub unsafe fn from_raw(raw: u32) -> Self {
        Self(raw)
    }

    #[cold]
    pub(super) fn unknown() -> Error {
        Error::new(
            ErrorClass::Request,
            "the request is not valid: it was never made, or has been completed or freed",
        )
    }

    pub(super) fn stage(self) -> Result<Stage> {
        let mut engine = Runtime::get().engine();
        let mut id = self.0;
        while id >= FIRST_ID {
            let slot = engine.requests().live(id).ok_or_else(Self::unknown)?;
            if let Role::Managed(managed) = &slot.role
                && let Managed::Persistent { round, .. } = **managed
            {
                let Some(round) = round else { return Ok(Stage::Inactive) };
                id = round;
            } else if slot.is_complete || is_troubled() && engine.doubt_about(id).is_some() {
                break;
            } else {
                return Ok(Stage::Running);
            }
        }
        Ok(Stage::Complete)
    }

    /// How it ended, if it has. With `consumes`, that also frees it or makes it inactive.
    #[inline(always)]
    pub(crate) fn conclude(self, consumes: bool) -> Result<Option<Completion>> {
        if self.0 < FIRST_ID {
            return Ok(Some(Completion::of(if self == Self::SENT {
                Status::EMPTY
            } else {
                Status::FROM_NULL
            })));
        }
        let mut engine = Runtime::get().engine();
        let slot = engine.requests().live(self.0).ok_or_else(Self::unknown)?;
        if matches!(slot.role, Role::Managed(_)) {
            drop(engine);
            return self.conclude_managed(consumes);
        }
        if !slot.is_complete {
            drop(engine);
            return if is_troubled() { self.conclude_in_doubt(consumes) } else { Ok(None) };
        }
        let completion = Completion::of_transfer(slot);
        if consumes {
            engine.requests().close_transfer(self.0);
        }
        Ok(Some(completion))
    }

    #[cold]
    fn conclude_in_doubt(self, consumes: bool) -> Result<Option<Completion>> {
        let runtime = Runtime::get();
        let doubt = || runtime.engine().doubt_about(self.0);
        if doubt().is_none() {
            return Ok(None);
        }
        // A message from the living may have come.
        runtime.progress();
        match doubt() {
            None => self.conclude(consumes),
            error => {
                Ok(Some(Completion { error, is_persistent: true, ..Completion::of(Status::EMPTY) }))
            }
        }
    }

    #[inline(never)]
    fn conclude_managed(self, consumes: bool) -> Result<Option<Completion>> {
        let runtime = Runtime::get();
        let mut engine = runtime.engine();
        let slot = engine.requests().live(self.0).ok_or_else(Self::unknown)?;
        let is_complete = slot.is_complete;
        let outcome = match slot.managed() {
            Managed::Persistent { round: None, .. } => {
                return Ok(Some(Completion { is_persistent: true, ..Completion::IDLE }));
            }
            &mut Managed::Persistent { round: Some(round), .. } => {
                drop(engine);
                let completion = Self(round).conclude(consumes)?;
                return Ok(completion.map(|completion| self.after_round(completion, consumes)));
            }
            Managed::Outcome(outcome) => {
                let outcome = outcome.clone();
                if consumes {
                    engine.requests().close(self.0);
                }
                outcome
            }
            Managed::Generalized { operation, .. } if is_complete => {
                let operation = operation.clone();
                if consumes {
                    engine.requests().close(self.0);
                }
                drop(engine);
                let status = operation.query();
                if consumes { operation.free().and(status) } else { status }
            }
            _ => return Ok(None),
        };
        Ok(Some(Completion::of_outcome(outcome)))
    }

    /// The completion of a persistent request, given that of its round.
    #[inline(always)]
    fn after_round(self, completion: Completion, consumes: bool) -> Completion {
        if consumes && !completion.is_in_doubt() {
            self.end_round();
        }
        Completion { is_persistent: true, ..completion }
    }

    /// Waits for its end. The error of the operation is in the completion; the outer one says that
    /// the request is not valid.
    #[inline(always)]
    pub fn wait(self) -> Result<Completion> {
        match self.conclude_plain() {
            Some(status) => Ok(Completion::of(status)),
            None => self.wait_otherwise(),
        }
    }

    /// Frees a request that is a short send or an ordinary receive and has ended well, and gives its status.
    #[inline(always)]
    pub(super) fn conclude_plain(self) -> Option<Status> {
        if self == Self::SENT {
            return Some(Status::EMPTY);
        }
        let mut engine = Runtime::get().engine_by_privilege()?;
        let slot = engine.requests().live(self.0)?;
        let is_plain = matches!(slot.role, Role::Receive(_))
            && !slot.is_cancelled
            && slot.envelope.type_code().is_none();
        if !(slot.is_complete && is_plain && slot.message_len <= slot.data.len()) {
            return None;
        }
        let status = Status::of_message(slot.envelope, slot.message_len);
        engine.requests().close_transfer(self.0);
        Some(status)
    }

    #[inline(never)]
    pub(super) fn wait_otherwise(self) -> Result<Completion> {
        if let Some(round) = self.round() {
            return Self(round).wait().map(|completion| self.after_round(completion, true));
        }
        Runtime::get().wait_about(
            crate::explain::Subject::Request(self.0),
            #[inline(always)]
            || self.conclude(true).transpose(),
        )
    }

    /// Like [`wait`](Self::wait), if it has ended.
    pub fn test(self) -> Result<Option<Completion>> {
        Runtime::get().test_for(|| self.conclude(true).transpose()).transpose()
    }

    /// Like [`test`](Self::test), but the request stays as it is.
    pub fn peek(self) -> Result<Option<Completion>> {
        Runtime::get().test_for(|| self.conclude(false).transpose()).transpose()
    }

    /// Whether a wait would return at once. This moves no messages.
    pub fn has_ended(self) -> bool {
        self.stage().is_ok_and(|stage| stage != Stage::Running)
    }

    /// Tries to withdraw the operation. It must still be waited for; its status tells the outcome.
    pub fn cancel(self) -> Result<()> {
        if self.0 < FIRST_ID {
            return Ok(());
        }
        let mut engine = Runtime::get().engine();
        let slot = engine.requests().live(self.0).ok_or_else(Self::unknown)?;
        let Role::Managed(managed) = &slot.role else {
            engine.cancel(self.0);
            return Ok(());
        };
        match &**managed {
            Managed::Persistent { round: None, .. } => {
                Err(Error::new(ErrorClass::Request, "the persistent request is not active"))
            }
            &Managed::Persistent { round: Some(round), .. } => {
                drop(engine);
                Self(round).cancel()
            }
            Managed::Generalized { operation, .. } => {
                let (operation, is_complete) = (operation.clone(), slot.is_complete);
                drop(engine);
                operation.cancel(is_complete)
            }
            Managed::Task { .. } | Managed::Outcome(_) => Ok(()),
        }
    }

    /// Gives up the request. An operation that is under way goes on to its end.
    pub fn free(self) -> Result<()> {
        if self.0 < FIRST_ID {
            return Ok(());
        }
        let mut engine = Runtime::get().engine();
        let slot = engine.requests().live(self.0).ok_or_else(Self::unknown)?;
        if !slot.is_complete {
            match slot.role.as_managed() {
                Some(Managed::Persistent { .. }) => {}
                Some(Managed::Generalized { is_freed, .. }) => {
                    *is_freed = true;
                    return Ok(());
                }
                _ => {
                    slot.is_detached = true;
                    return Ok(());
                }
            }
        }
        let mut role = engine.requests().close(self.0);
        drop(engine);
        match role.as_managed() {
            Some(&mut Managed::Persistent { round: Some(round), .. }) => Self(round).free(),
            Some(Managed::Generalized { operation, .. }) => operation.free(),
            _ => Ok(()),
        }
    }
}
