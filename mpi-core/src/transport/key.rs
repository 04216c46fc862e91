//! Secrets, and proving that one has them without showing them.

use std::io;

use bytemuck::{Pod, Zeroable};
use hmac::{Hmac, Mac};
use sha2::Sha256;

pub type Nonce = [u8; 16];
pub type Proof = [u8; 32];

pub fn nonce() -> io::Result<Nonce> {
    let mut bytes = Nonce::default();
    Ok(getrandom::fill(&mut bytes).map(|()| bytes)?)
}

/// A job's secret, or an invitation's.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Key([u8; 16]);

impl Key {
    pub fn random() -> io::Result<Self> {
        nonce().map(Self)
    }

    fn mac(&self, purpose: &str, subject: &[&[u8]]) -> Hmac<Sha256> {
        let mut mac = Hmac::new_from_slice(&self.0).expect("a key may have any length");
        mac.update(purpose.as_bytes());
        subject.iter().for_each(|part| mac.update(part));
        mac
    }

    pub fn prove(&self, purpose: &str, subject: &[&[u8]]) -> Proof {
        self.mac(purpose, subject).finalize().into_bytes().into()
    }

    pub fn verifies(&self, purpose: &str, subject: &[&[u8]], proof: &[u8]) -> bool {
        self.mac(purpose, subject).verify_slice(proof).is_ok()
    }

    /// A name for it that may be shown.
    pub fn id(&self) -> u64 {
        bytemuck::pod_read_unaligned(&self.prove("id", &[])[..8])
    }

    /// Hides another key from whoever lacks this one. Doing it again brings the key back.
    pub fn mask(&self, other: Self, nonce: &Nonce) -> Self {
        let pad = self.prove("mask", &[nonce]);
        Self(std::array::from_fn(|index| other.0[index] ^ pad[index]))
    }
}
