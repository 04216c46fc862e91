//! Lists this host's RDMA ports, and passes a packet between two endpoints on the best one.
//!
//! `cargo run --package mpi-verbs --features ibverbs --example loopback`

use std::io;
use std::time::Instant;

use mpi_verbs::ibv::{Adapter, Context};
use mpi_verbs::{Config, Endpoint, Header, locked_memory_limit};

fn open(own: u32) -> io::Result<Endpoint> {
    // Processes that share a network with others use a keyed hash here.
    let prove = Box::new(|_: &[u8]| [0; 32]);
    let config = Config { own, prove, locked_limit: locked_memory_limit() };
    Endpoint::new(Box::new(Adapter::open("")?), config)
}

fn main() -> io::Result<()> {
    for (name, context) in Context::all()? {
        for port in context?.ports() {
            println!(
                "{name}:{} is at {}, with an MTU of {}",
                port.number,
                port.address(0),
                port.mtu()
            );
        }
    }
    let (mut sender, mut receiver) = (open(0)?, open(1)?);
    sender.connect(1, &receiver.address());
    assert!(sender.send(1, Header::default(), 5, |room| room.copy_from_slice(b"hello")));
    let show = |_, bytes: &[u8]| {
        println!("received {:?}", String::from_utf8_lossy(bytes));
        true
    };
    while receiver.receive(0, show).is_none() {
        sender.attend(Instant::now());
        receiver.attend(Instant::now());
        if let Some(mishap) = sender.take_mishap() {
            return Err(io::Error::other(format!("{mishap:?}")));
        }
    }
    Ok(())
}
