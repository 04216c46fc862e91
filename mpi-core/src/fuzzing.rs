//! Entry points for fuzzers, into the code that reads bytes from outside the process.

pub use crate::rma::fuzzing::records;
use crate::runtime::{SETTINGS, Settings};
use crate::transport::tcp::frames;
use crate::transport::tcp::handshake::{Handshake, Step};
use crate::transport::{Identity, Key};

/// Parses a stream of packets, in reads whose length the first byte gives.
pub fn frames(bytes: &[u8]) {
    if let Some((&step, stream)) = bytes.split_first() {
        frames::parse(stream, 1 + usize::from(step).pow(2));
    }
}

/// Answers a caller that lacks the secret, and panics if it gets through.
pub fn handshake(mut bytes: &[u8]) {
    let key: Key = bytemuck::Zeroable::zeroed();
    let mut handshake = Handshake::answer(Identity { job: 0, rank: 0 }, [0; 16]);
    while let Some(next) = bytes.split_off(..handshake.wanted()) {
        match handshake.step(next, &[key]) {
            Step::Reply(_) => {}
            Step::Refuse(..) => return,
            step => panic!("{step:?} without the secret"),
        }
    }
}

/// Takes the first byte as the number of a setting, and the rest as its value.
pub fn settings(bytes: &[u8]) {
    let Some((&number, value)) = bytes.split_first() else { return };
    let setting = &SETTINGS[usize::from(number) % SETTINGS.len()];
    setting.set(&String::from_utf8_lossy(value)).expect("MPI has not started");
    if let Err(error) = Settings::from_env() {
        assert!(error.to_string().starts_with(setting.name));
    }
    setting.set("").expect("MPI has not started");
}
