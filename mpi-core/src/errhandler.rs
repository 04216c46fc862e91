//! Error handlers, and the error classes, codes and strings that a program adds.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use crate::mutex::lock;
use crate::{Error, ErrorClass, Result};

/// What the C interface does with an error. Rust callers always get a `Result`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum ErrorHandler {
    /// Reports the error and ends every connected process.
    #[default]
    Fatal,
    /// Reports the error and aborts the processes of the object.
    Abort,
    /// Returns the error's code.
    Return,
    /// Calls the program's function, then returns the code.
    User(UserHandler),
}

type HandlerFn = dyn Fn(&dyn Any, &mut i32) + Send + Sync;

/// A program's function for the errors of one kind of object. Clones compare equal.
#[derive(Clone)]
pub struct UserHandler {
    kind: TypeId,
    function: Arc<HandlerFn>,
}

impl UserHandler {
    /// A handler for objects of type `T`, which is given the object and the code to return.
    pub fn new<T: Any>(function: impl Fn(&T, &mut i32) + Send + Sync + 'static) -> Self {
        let function = move |object: &dyn Any, code: &mut i32| {
            if let Some(object) = object.downcast_ref() {
                function(object, code);
            }
        };
        Self { kind: TypeId::of::<T>(), function: Arc::new(function) }
    }

    /// Whether the handler was made for objects of type `T`.
    pub fn handles<T: Any>(&self) -> bool {
        self.kind == TypeId::of::<T>()
    }

    /// Calls the function, if it [`handles`](Self::handles) this kind of object.
    pub fn call<T: Any>(&self, object: &T, code: &mut i32) {
        (self.function)(object, code);
    }
}

impl PartialEq for UserHandler {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.function, &other.function)
    }
}

impl Eq for UserHandler {}

impl fmt::Debug for UserHandler {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "UserHandler({:p})", self.function)
    }
}

/// The error handler of one object, which any thread may replace. A clone starts with the same
/// handler, as a new communicator does.
#[derive(Debug, Default)]
pub struct ErrorHandlerCell(Mutex<ErrorHandler>);

impl ErrorHandlerCell {
    /// A cell that holds `handler`.
    pub const fn new(handler: ErrorHandler) -> Self {
        Self(Mutex::new(handler))
    }

    /// The current handler.
    pub fn get(&self) -> ErrorHandler {
        lock(&self.0).clone()
    }

    /// Replaces the handler.
    pub fn set(&self, handler: ErrorHandler) {
        *lock(&self.0) = handler;
    }
}

impl Clone for ErrorHandlerCell {
    fn clone(&self) -> Self {
        Self::new(self.get())
    }
}

/// An error class or code that the program added. Both are numbered together, from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UserCode(pub u32);

/// A class of the standard's or of the program's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AnyClass {
    /// One of the standard's.
    Standard(ErrorClass),
    /// One that the program added.
    User(UserCode),
}

#[derive(Debug)]
struct Entry {
    class: AnyClass,
    string: Option<String>,
}

/// The error classes, codes and strings that a program has added.
#[derive(Debug, Default)]
pub struct UserErrors {
    entries: BTreeMap<UserCode, Entry>,
}

impl UserErrors {
    /// An empty registry.
    pub const fn new() -> Self {
        Self { entries: BTreeMap::new() }
    }

    /// Adds a class.
    pub fn add_class(&mut self) -> UserCode {
        let class = self.next();
        self.entries.insert(class, Entry { class: AnyClass::User(class), string: None });
        class
    }

    /// Adds a code of `class`.
    pub fn add_code(&mut self, class: AnyClass) -> Result<UserCode> {
        if let AnyClass::User(class) = class {
            self.expect(class, true)?;
        }
        let code = self.next();
        self.entries.insert(code, Entry { class, string: None });
        Ok(code)
    }

    /// Sets the string of a class or code.
    pub fn add_string(&mut self, code: UserCode, string: &str) -> Result<()> {
        self.entries.get_mut(&code).ok_or_else(unknown)?.string = Some(string.to_owned());
        Ok(())
    }

    /// Removes a class that has no codes and no string.
    pub fn remove_class(&mut self, class: UserCode) -> Result<()> {
        self.expect(class, true)?;
        let mut codes = self.entries.range(class..).skip(1);
        if codes.any(|(_, entry)| entry.class == AnyClass::User(class)) {
            return Err(Error::new(ErrorClass::Arg, "the error class still has error codes"));
        }
        self.remove(class)
    }

    /// Removes a code that has no string.
    pub fn remove_code(&mut self, code: UserCode) -> Result<()> {
        self.expect(code, false)?;
        self.remove(code)
    }

    /// Removes the string of a class or code.
    pub fn remove_string(&mut self, code: UserCode) -> Result<()> {
        match self.entries.get_mut(&code).ok_or_else(unknown)?.string.take() {
            Some(_) => Ok(()),
            None => Err(Error::new(ErrorClass::Arg, "the error code has no string")),
        }
    }

    /// The class of a code. A class is its own class.
    pub fn class_of(&self, code: UserCode) -> Result<AnyClass> {
        Ok(self.entries.get(&code).ok_or_else(unknown)?.class)
    }

    /// The string of a class or code, which is empty until one is added.
    pub fn string_of(&self, code: UserCode) -> Result<&str> {
        Ok(self.entries.get(&code).ok_or_else(unknown)?.string.as_deref().unwrap_or_default())
    }

    /// The greatest class or code in use.
    pub fn last(&self) -> Option<UserCode> {
        self.entries.last_key_value().map(|(code, _)| *code)
    }

    fn next(&self) -> UserCode {
        UserCode(self.last().map_or(0, |last| last.0 + 1))
    }

    fn expect(&self, code: UserCode, class_wanted: bool) -> Result<()> {
        let problem = match (self.class_of(code)? == AnyClass::User(code), class_wanted) {
            (false, true) => "an error code was given in place of an error class",
            (true, false) => "an error class was given in place of an error code",
            _ => return Ok(()),
        };
        Err(Error::new(ErrorClass::Arg, problem))
    }

    fn remove(&mut self, code: UserCode) -> Result<()> {
        if self.entries[&code].string.is_some() {
            return Err(Error::new(ErrorClass::Arg, "its error string must be removed first"));
        }
        self.entries.remove(&code);
        Ok(())
    }
}

fn unknown() -> Error {
    Error::new(ErrorClass::Arg, "the program has added no such error class or code")
}
