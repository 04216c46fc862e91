//! How one process is described to another.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine as _};
use bytemuck::{Pod, Zeroable};

use super::key::{Key, Nonce};

/// Changes with the form of anything that processes exchange, in memory or over a network.
pub const WIRE_VERSION: u32 = 4;
/// How many of its addresses a process makes known.
pub const MOST_ADDRESSES: usize = 4;

/// Names a process among those of all jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Identity {
    /// A random number.
    pub job: u64,
    /// Its rank in that job.
    pub rank: u32,
}

impl Identity {
    pub(crate) fn to_words(self) -> [u64; 2] {
        [self.job, self.rank.into()]
    }

    pub(crate) fn from_words([job, rank]: [u64; 2]) -> Self {
        Self { job, rank: rank as u32 }
    }
}

/// Where a process can be reached.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Contact {
    identity: [u64; 2],
    pub segment: u64,
    /// Equal for processes that reach each other over loopback.
    pub network: u64,
    pub member: u32,
    /// Zero while it does not listen.
    pub port: u16,
    address_count: u16,
    addresses: [[u8; 16]; MOST_ADDRESSES],
    pub rdma: mpi_verbs::Address,
    /// For messages only, so it may be cut short.
    host: [u8; 32],
}

impl Contact {
    pub fn new(identity: Identity, segment: u64, member: u32, host: &str) -> Self {
        let mut contact = Self { identity: identity.to_words(), segment, member, ..Self::zeroed() };
        contact.host.iter_mut().zip(host.bytes()).for_each(|(place, byte)| *place = byte);
        contact
    }

    pub fn identity(&self) -> Identity {
        Identity::from_words(self.identity)
    }

    pub fn set_addresses(&mut self, addresses: &[IpAddr]) {
        self.address_count = addresses.len().min(MOST_ADDRESSES) as u16;
        for (place, address) in self.addresses.iter_mut().zip(addresses) {
            *place = match address {
                IpAddr::V4(address) => address.to_ipv6_mapped().octets(),
                IpAddr::V6(address) => address.octets(),
            };
        }
    }

    pub fn addresses(&self) -> impl Iterator<Item = IpAddr> {
        self.addresses
            .into_iter()
            .take(self.address_count.into())
            .map(|octets| Ipv6Addr::from(octets).to_canonical())
    }
}

impl fmt::Display for Contact {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = String::from_utf8_lossy(&self.host);
        write!(
            formatter,
            "rank {} on {}",
            self.identity().rank,
            host.trim_end_matches('\0').escape_debug()
        )
    }
}

/// A contact with the secret of its job, which only holders of another key can read.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Card {
    pub(super) contact: Contact,
    pub(super) sealed_with: u64,
    pub(super) nonce: Nonce,
    pub(super) masked_secret: Key,
}

/// Plain data as one word of text, which says what wire version wrote it.
pub fn to_text(value: &impl Pod) -> String {
    format!("tutti{WIRE_VERSION}.{}", BASE64.encode(bytemuck::bytes_of(value)))
}

/// The error says what is wrong with the text.
pub fn from_text<T: Pod>(text: &str) -> Result<T, String> {
    let foreign = || "it was not written by this library".to_owned();
    let (version, data) = text
        .trim()
        .strip_prefix("tutti")
        .and_then(|rest| rest.split_once('.'))
        .ok_or_else(foreign)?;
    match version.parse() {
        Ok(WIRE_VERSION) => BASE64
            .decode(data)
            .ok()
            .and_then(|bytes| bytemuck::try_pod_read_unaligned(&bytes).ok())
            .ok_or_else(|| "it is damaged".into()),
        Ok(other) => Err(other_version(other)),
        Err(_) => Err(foreign()),
    }
}

pub fn other_version(version: u32) -> String {
    format!(
        "the other side has wire version {version} of Tutti, and this one has version {WIRE_VERSION}"
    )
}

#[cfg(test)]
#[test]
fn text_carries_a_contact_and_refuses_anything_else() {
    let mut contact = Contact::new(Identity { job: 9, rank: 3 }, 1, 2, "node7");
    let addresses = ["10.1.2.3", "fd00::1"].map(|address| address.parse().unwrap());
    contact.set_addresses(&addresses);
    let text = to_text(&contact);
    let copy: Contact = from_text(&format!("{text}\r\n")).unwrap();
    assert_eq!(copy.to_string(), "rank 3 on node7");
    assert!(copy.addresses().eq(addresses));
    let cause = |text: &str| from_text::<Contact>(text).err().unwrap();
    assert!(
        cause(&text.replacen(&format!("tutti{WIRE_VERSION}"), "tutti77", 1))
            .contains("wire version 77")
    );
    assert_eq!(cause(&text[..40]), "it is damaged");
    assert_eq!(cause("tag#0$port"), "it was not written by this library");
}
