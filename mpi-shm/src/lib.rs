#![doc = include_str!("../README.md")]

mod baton;
mod cells;
mod channel;
mod connection;
pub mod copy;
mod doorbell;
mod endpoint;
mod frame;
mod heap;
mod homes;
mod layout;
#[cfg(all(test, loom))]
mod models;
mod os;
mod race;
#[cfg_attr(loom, path = "models/region.rs")]
mod region;
mod remote;
mod ring;
mod roster;
mod segment;
mod slots;
mod space;

pub use connection::Connection;
pub use doorbell::{Doorbell, Ticket};
pub use endpoint::Endpoint;
pub use frame::Header;
pub use heap::{Block, Heap, Location, View};
pub use os::{Offer, prefer_huge_pages};
pub use race::Race;
pub use remote::{Remote, try_direct_copy};
pub use segment::Segment;
#[cfg(not(loom))]
pub use slots::SlotPool;
pub use slots::Slots;
pub use space::Space;
