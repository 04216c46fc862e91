#![doc = include_str!("../README.md")]

pub mod device;
mod endpoint;
#[cfg(feature = "ibverbs")]
pub mod ibv;
mod os;
pub mod plugin;
#[cfg(feature = "sim")]
pub mod sim;

pub use device::{Access, Address, Device};
#[cfg(fuzzing)]
pub use endpoint::fuzzing;
pub use endpoint::{
    Config, Direction, Endpoint, Header, Mishap, Peer, Pin, Proof, Prover, RemoteAddress, Ticket,
};
pub use os::{has_active_port, locked_memory_limit};
