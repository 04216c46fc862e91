//! Telling the user what a job is doing, and what it does wrong.
//!
//! A language binding [introduces](introduce) itself, so that messages can use the program's names
//! for things, and brackets its procedures with [`Procedure::begin`] and [`Procedure::end`].

mod binding;
mod calls;
mod leaks;
mod profile;
mod vigil;
mod waits;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

pub use binding::{Binding, Owner, introduce};
pub(crate) use binding::{owner, raise_if_fatal, remember_world};
pub(crate) use calls::{Idle, current_call};
pub use calls::{Procedure, call_site};
pub(crate) use vigil::{Errand, Vigil, answer, expect_calling_threads, note_delivery};
pub(crate) use waits::Subject;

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
    let profiles = std::env::var_os(mpi_launch::insight::PROFILE_VARIABLE).is_some();
    if checks || profiles {
        calls::follow();
    }
    if profiles {
        profile::start();
    }
}

/// What a rank does before it waits for the others to finalize.
pub(crate) fn before_leaving(world: &Comm) {
    profile::stop_meter(world.runtime());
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
    // Another job may keep sending.
    (0..64).all(|_| runtime.progress());
    crate::coll::audit_strays(runtime, true);
    profile::send();
}

/// How a report names an object.
fn label(owner: Option<&Owner>) -> String {
    match owner {
        Some(Owner { name, noun, .. }) if name.is_empty() => format!("an unnamed {noun}"),
        Some(owner) if owner.is_comm() => format!("{:?}", owner.name),
        Some(Owner { name, noun, .. }) => format!("{noun} {name:?}"),
        None => "a communicator without a handle".into(),
    }
}
