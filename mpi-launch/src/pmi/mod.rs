//! PMI-1, the protocol between a rank and its launcher.
//!
//! Commands and fields that begin with `tutti_` are our own. A rank uses them only if the
//! launcher's greeting names the same [`DIALECT`].

pub mod connection;
pub mod mapping;
#[cfg(feature = "launcher")]
pub mod server;
pub mod wire;

/// The version of our additions to the protocol.
pub const DIALECT: &str = "2";
