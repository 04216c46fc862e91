//! Telling the user what a job is doing, and what it does wrong.
//!
//! A language binding [introduces](introduce) itself, so that messages can use the program's names
//! for things, and brackets its procedures with [`Procedure::begin`] and [`Procedure::end`].

mod binding;
mod calls;
mod leaks;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

pub use binding::{Binding, Owner, introduce};
pub(crate) use binding::{owner, raise_if_fatal};
pub(crate) use calls::current_call;
pub use calls::{Procedure, call_site};

use crate::runtime::Runtime;
use crate::{Comm, ErrorClass};

static IS_CHECKING: AtomicBool = AtomicBool::new(false);

/// Whether `TUTTI_CHECK` is on.
#[inline(always)]
pub fn is_checking() -> bool {
    IS_CHECKING.load(Relaxed)
}

/// Puts the settings into effect.
pub(crate) fn start(checks: bool) {
    IS_CHECKING.store(checks, Relaxed);
    if checks {
        calls::follow();
    }
}

/// What a rank does before it waits for the others to finalize.
pub(crate) fn before_leaving(world: &Comm) {
    if !is_checking() {
        return;
    }
    // A rank that was in another call has been told, and may yet get here.
    while let Err(error) = world.agree_to_finalize() {
        if error.class() != ErrorClass::NotSame {
            break;
        }
        raise_if_fatal(&error, || "MPI_Finalize".into());
    }
    leaks::list(world);
}

/// What it does once they all have, and nothing more can arrive.
pub(crate) fn after_leaving(runtime: &Runtime) {
    runtime.engine().transports.prepare_to_sleep();
    while runtime.progress() {}
    crate::coll::audit_strays(runtime, true);
}

/// How a report names an object.
fn label(owner: Option<Owner>) -> String {
    match owner {
        Some(Owner { name, noun, .. }) if name.is_empty() => format!("an unnamed {noun}"),
        Some(Owner { name, noun: "communicator", .. }) => format!("{name:?}"),
        Some(Owner { name, noun, .. }) => format!("{noun} {name:?}"),
        None => "a communicator without a handle".into(),
    }
}
