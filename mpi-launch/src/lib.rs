#![doc = include_str!("../README.md")]

mod client;
pub mod cpus;
mod error;
pub mod fate;
pub mod insight;
#[cfg(feature = "launcher")]
pub mod launcher;
mod names;
mod note;
mod os;
mod pmi;
mod record;
mod spawn;

pub use client::Client;
pub use error::{Error, Result};
pub use note::Note;
pub use spawn::Program;
