//! Which procedure a thread is in, and how long the calls of each take.
//!
//! Reading the clock would cost a short call as much as its work. So once a procedure has proved
//! short and frequent, only a random sample of its calls is timed. Waits are always timed.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, PoisonError};

use mpi_launch::insight;

use crate::os;

/// A procedure's calls are sampled after this many, while their mean is below this many nanoseconds.
const ALWAYS_TIMED: u64 = 1000;
const SHORT: u64 = 5000;
const ONE_IN: u64 = 32;
/// A sampled call that takes longer has lost its core, and stands for no others.
const LONGEST_TYPICAL: u64 = 1_000_000;

static IS_FOLLOWING: AtomicBool = AtomicBool::new(false);
static USED: Mutex<Vec<(&'static str, &'static Procedure)>> = Mutex::new(Vec::new());

/// The account of one procedure of a binding, to be kept in a `static`. Times are nanoseconds.
#[derive(Default)]
pub struct Procedure {
    calls: AtomicU64,
    working: AtomicU64,
    waiting: AtomicU64,
}

/// A thread's outermost call. The program's callbacks may make others within it.
struct Call {
    depth: Cell<u32>,
    procedure: Cell<Option<(&'static str, &'static Procedure)>>,
    /// How many calls its time stands for, and when it began, less what it has waited.
    weight: Cell<u64>,
    began: Cell<u64>,
    random: Cell<u64>,
}

thread_local!(static CALL: Call = const {
    Call {
        depth: Cell::new(0),
        procedure: Cell::new(None),
        weight: Cell::new(0),
        began: Cell::new(0),
        random: Cell::new(1),
    }
});

pub(super) fn now() -> u64 {
    os::clock().as_nanos() as u64
}

pub(super) fn follow() {
    IS_FOLLOWING.store(true, Relaxed);
}

impl Procedure {
    /// Whether calls are counted or checked, so that none may take a short cut.
    #[inline(always)]
    pub fn are_followed() -> bool {
        IS_FOLLOWING.load(Relaxed)
    }

    /// One that has not been called.
    pub const fn new() -> Self {
        Self { calls: AtomicU64::new(0), working: AtomicU64::new(0), waiting: AtomicU64::new(0) }
    }

    /// Says that this thread enters the procedure, which is called `name`.
    #[inline(always)]
    pub fn begin(&'static self, name: &'static str) {
        if IS_FOLLOWING.load(Relaxed) {
            self.enter(name);
        }
    }

    /// Says that this thread leaves the procedure that it entered last.
    #[inline(always)]
    pub fn end() {
        if IS_FOLLOWING.load(Relaxed) {
            Self::leave();
        }
    }

    #[cold]
    #[inline(never)]
    fn enter(&'static self, name: &'static str) {
        CALL.with(|call| {
            if call.depth.replace(call.depth.get() + 1) > 0 {
                return;
            }
            call.procedure.set(Some((name, self)));
            let calls = self.calls.fetch_add(1, Relaxed);
            if calls == 0 {
                USED.lock().unwrap_or_else(PoisonError::into_inner).push((name, self));
            }
            let is_sampled = calls > ALWAYS_TIMED && self.working.load(Relaxed) < SHORT * calls;
            call.random.update(|it| it.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1));
            let is_drawn = call.random.get() < u64::MAX / ONE_IN;
            call.weight.set(if is_sampled { ONE_IN * u64::from(is_drawn) } else { 1 });
            if call.weight.get() > 0 {
                call.began.set(now());
            }
        });
    }

    #[cold]
    #[inline(never)]
    fn leave() {
        CALL.with(|call| {
            // The call that started MPI was not seen to begin.
            if call.depth.replace(call.depth.get().saturating_sub(1)) == 1
                && let Some((_, procedure)) = call.procedure.take()
                && call.weight.get() > 0
            {
                let time = now().saturating_sub(call.began.get());
                let unseen = time.min(LONGEST_TYPICAL) * (call.weight.get() - 1);
                procedure.working.fetch_add(time + unseen, Relaxed);
            }
        });
    }
}

/// Counts as waiting from its start until it is dropped.
pub struct Idle(u64);

impl Idle {
    /// Starts one, if calls are followed.
    #[inline(always)]
    pub fn begin() -> Option<Self> {
        IS_FOLLOWING.load(Relaxed).then(|| Self(now()))
    }
}

impl Drop for Idle {
    #[inline(never)]
    fn drop(&mut self) {
        static UNNAMED: Procedure = Procedure::new();
        UNNAMED.enter("waits in the Rust interface");
        let time = now() - self.0;
        CALL.with(|call| {
            call.began.update(|began| began + time);
            call.procedure.get().map(|(_, procedure)| procedure.waiting.fetch_add(time, Relaxed))
        });
        Procedure::leave();
    }
}

/// The account of each procedure that has been called.
pub(super) fn accounts() -> Vec<insight::Procedure> {
    let account = |&(name, procedure): &(&str, &Procedure)| insight::Procedure {
        name: name.into(),
        calls: procedure.calls.load(Relaxed),
        working: procedure.working.load(Relaxed),
        waiting: procedure.waiting.load(Relaxed),
    };
    USED.lock().unwrap_or_else(PoisonError::into_inner).iter().map(account).collect()
}

/// The C procedure that this thread is in, without the ending of a large-count twin.
#[cold]
pub(crate) fn current_call() -> Option<String> {
    let followed = CALL.with(|call| call.procedure.get()).map(|(name, _)| name.to_owned());
    let name = followed.or_else(|| Some(os::entry_point()?.0))?;
    Some(name.strip_suffix("_c").map_or(name.clone(), str::to_owned))
}

/// The C procedure that this thread is in, and the place in the program that has called it.
#[cold]
pub fn call_site() -> Option<(String, String)> {
    Some((current_call()?, os::entry_point()?.1))
}
