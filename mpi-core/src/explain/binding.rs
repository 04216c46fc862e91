//! What only a language binding knows: the program's objects, and its error handlers.

use std::sync::OnceLock;

use crate::io::File;
use crate::rma::Window;
use crate::{Comm, Error, ErrorHandler, ErrorHandlerCell};

const COMMUNICATOR: &str = "communicator";

/// A language binding.
pub trait Binding: Sync {
    /// The object whose [context](Comm::context) is this.
    fn owner(&self, context: u64) -> Option<Owner>;

    /// Ends the job as the fatal error handler of the object called `name` does.
    fn fail(&self, error: &Error, call: &str, name: &str) -> !;

    /// A phrase for each handle that has not been freed, if [checks](super::is_checking) are on.
    fn leaks(&self) -> Vec<String>;
}

/// A communicator, window or file of the program's.
pub struct Owner {
    pub(crate) comm: Comm,
    pub(crate) noun: &'static str,
    pub(crate) name: String,
    is_fatal: bool,
}

impl Owner {
    fn new(comm: &Comm, noun: &'static str, name: String, handler: &ErrorHandlerCell) -> Self {
        let is_fatal = matches!(handler.get(), ErrorHandler::Fatal | ErrorHandler::Abort);
        Self { comm: comm.share(), noun, name, is_fatal }
    }

    pub(crate) fn is_comm(&self) -> bool {
        self.noun == COMMUNICATOR
    }

    /// A communicator.
    pub fn of_comm(comm: &Comm) -> Self {
        Self::new(comm, COMMUNICATOR, comm.name(), comm.error_handler())
    }

    /// A window, with what the binding keeps for it.
    pub fn of_window(window: &Window, name: String, handler: &ErrorHandlerCell) -> Self {
        Self::new(window.comm(), "window", name, handler)
    }

    /// A file.
    pub fn of_file(file: &File) -> Self {
        let (comm, name) = file.comm_and_name();
        Self::new(comm, "file", name, file.error_handler())
    }
}

static BINDING: OnceLock<&'static dyn Binding> = OnceLock::new();
/// The one communicator that is known without a binding.
static WORLD: OnceLock<Comm> = OnceLock::new();

pub(crate) fn remember_world(world: &Comm) {
    WORLD.get_or_init(|| world.share());
}

/// Makes `binding` the one that is asked, unless there is one.
pub fn introduce(binding: &'static dyn Binding) {
    BINDING.get_or_init(|| binding);
}

pub(super) fn binding() -> Option<&'static dyn Binding> {
    BINDING.get().copied()
}

pub(crate) fn owner(context: u64) -> Option<Owner> {
    let world = WORLD.get().filter(|world| world.context() == context);
    world.map(Owner::of_comm).or_else(|| binding()?.owner(context))
}

/// Ends the job now if the error would end it anyway, as one of the call that `call` names.
#[cold]
pub(crate) fn raise_if_fatal(error: &Error, call: impl FnOnce() -> String) {
    let owner = error.context().and_then(owner).filter(|owner| owner.is_fatal);
    if let Some((binding, owner)) = binding().zip(owner) {
        binding.fail(error, &call(), &owner.name);
    }
}
