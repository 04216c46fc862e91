//! Devices, their ports and their addresses, and the choice among them.

use std::cmp::Reverse;
use std::ffi::CStr;
use std::io;
use std::mem::MaybeUninit;
use std::net::Ipv6Addr;
use std::sync::Arc;

use rdma_sys::*;

use super::{Owned, blank, check};
use crate::device::{Address, event, link};
use crate::os;

/// Constants that rdma-sys lacks.
const LINK_LAYER_ETHERNET: u8 = 2;
const PORT_NEEDS_GLOBAL_ROUTE: u8 = 1;
const GID_TYPE_ROCE_V2: u32 = 2;

/// `ibv_gid_entry`.
#[derive(Default)]
#[repr(C, align(8))]
struct GidEntry {
    gid: [u8; 16],
    index: u32,
    port: u32,
    kind: u32,
    interface: u32,
}

unsafe extern "C" {
    fn _ibv_query_gid_ex(
        context: *mut ibv_context,
        port: u32,
        index: u32,
        entry: *mut GidEntry,
        flags: u32,
        entry_size: usize,
    ) -> i32;
}

/// An open InfiniBand or RoCE device.
pub struct Context {
    pub(super) object: Owned<ibv_context>,
    pub(super) attributes: ibv_device_attr,
    /// Such as `mlx5_0`.
    pub name: String,
}

/// One of a port's addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gid {
    /// Its place in the port's table.
    pub index: u8,
    /// Its value.
    pub address: Ipv6Addr,
    /// One of [`link`].
    pub link: u8,
}

/// An active port, with the one of its addresses that is to be used.
#[derive(Clone)]
pub struct Port {
    /// Its device.
    pub context: Arc<Context>,
    /// From 1.
    pub number: u8,
    /// The address.
    pub gid: Gid,
    /// The index of its partition key.
    pub partition: u16,
    pub(super) attributes: ibv_port_attr,
}

impl Gid {
    /// Lower is better: one that routers pass, and that the other hosts are likely to have too.
    fn rank(&self) -> u8 {
        match (self.link, self.address.to_ipv4_mapped()) {
            (link::INFINIBAND, _) => 0,
            (link::ROCE_V2, Some(address)) if !address.is_link_local() => 1,
            (link::ROCE_V2, None) if !self.address.is_unicast_link_local() => 2,
            (link::ROCE_V2, _) => 3,
            _ => 4,
        }
    }
}

/// Two limited members of a partition cannot reach each other, and on a shared fabric every host is
/// only that of the default one. A key is a full member's if its top bit is set, and another.
fn first_full_membership(mut keys: impl Iterator<Item = u16>) -> u16 {
    keys.position(|key| key > 0x8000).unwrap_or(0) as u16
}

impl Context {
    /// Opens every device, and gives each one's name with the outcome.
    pub fn all() -> io::Result<Vec<(String, io::Result<Arc<Self>>)>> {
        let mut count = 0;
        // SAFETY: the list has `count` devices, which are not used after it is freed.
        unsafe {
            let list = ibv_get_device_list(&mut count);
            if list.is_null() {
                return Err(os::explain("list the RDMA devices", io::Error::last_os_error()));
            }
            let open = |&device| {
                let name = CStr::from_ptr(ibv_get_device_name(device)).to_string_lossy();
                (name.to_string(), Self::open(device, name.into_owned()))
            };
            let all = std::slice::from_raw_parts(list, count as usize).iter().map(open).collect();
            ibv_free_device_list(list);
            Ok(all)
        }
    }

    /// # Safety
    /// The device is in a list that has not been freed.
    unsafe fn open(device: *mut ibv_device, name: String) -> io::Result<Arc<Self>> {
        // SAFETY: the caller's promise; all that is made from the context keeps it open.
        unsafe {
            if (*device).transport_type != ibv_transport_type::IBV_TRANSPORT_IB {
                return Err(io::Error::other("it is neither InfiniBand nor RoCE"));
            }
            let object = Owned::new(ibv_open_device(device), ibv_close_device)
                .map_err(|cause| os::explain("open it", cause))?;
            let mut attributes = blank();
            check(ibv_query_device(object.raw(), &mut attributes))?;
            os::stop_blocking((*object.raw()).async_fd)?;
            Ok(Arc::new(Self { object, attributes, name }))
        }
    }

    /// Its active ports, each with its best address.
    pub fn ports(self: &Arc<Self>) -> Vec<Port> {
        let port = |number| {
            // SAFETY: it writes only to the attributes, which it needs zeroed.
            let attributes = unsafe {
                let mut attributes: ibv_port_attr = blank();
                check(___ibv_query_port(self.object.raw(), number, &mut attributes)).ok()?;
                (attributes.state == ibv_port_state::IBV_PORT_ACTIVE).then_some(attributes)?
            };
            let gid = self.gids(number, &attributes).min_by_key(Gid::rank)?;
            let partition = first_full_membership(self.partition_keys(number, &attributes));
            Some(Port { context: self.clone(), number, gid, partition, attributes })
        };
        (1..=self.attributes.phys_port_cnt).filter_map(port).collect()
    }

    fn partition_keys(&self, port: u8, attributes: &ibv_port_attr) -> impl Iterator<Item = u16> {
        (0..attributes.pkey_tbl_len).map(move |index| {
            let mut key = 0;
            // SAFETY: it writes only to the key, and leaves that alone if it fails.
            unsafe { ibv_query_pkey(self.object.raw(), port, index.into(), &mut key) };
            u16::from_be(key)
        })
    }

    fn gids(&self, port: u8, attributes: &ibv_port_attr) -> impl Iterator<Item = Gid> {
        let is_ethernet = attributes.link_layer == LINK_LAYER_ETHERNET;
        (0..=u8::MAX).take(attributes.gid_tbl_len as usize).filter_map(move |index| {
            let (mut entry, size) = (GidEntry::default(), size_of::<GidEntry>());
            // SAFETY: it writes only to the entry, whose size it is told.
            let returned = unsafe {
                _ibv_query_gid_ex(self.object.raw(), port.into(), index.into(), &mut entry, 0, size)
            };
            let link = match entry.kind {
                _ if !is_ethernet => link::INFINIBAND,
                GID_TYPE_ROCE_V2 => link::ROCE_V2,
                _ => link::ROCE_V1,
            };
            (returned == 0).then_some(Gid { index, address: entry.gid.into(), link })
        })
    }

    /// Becomes readable when there are events to take.
    pub fn descriptor(&self) -> i32 {
        // SAFETY: the context is open.
        unsafe { (*self.object.raw()).async_fd }
    }

    /// Takes all events, and returns those of [`event`] that concern the device or this port.
    pub fn take_events(&self, port: u8) -> u32 {
        use ibv_event_type::*;
        let (mut found, mut room) = (0, MaybeUninit::<ibv_async_event>::zeroed());
        let taken = room.as_mut_ptr();
        // SAFETY: each event is acknowledged once. Its type is read as a number, since a newer
        // library has types that the enum lacks.
        unsafe {
            while ibv_get_async_event(self.object.raw(), taken) == 0 {
                let kind = (&raw const (*taken).event_type).cast::<u32>().read();
                let is = |known: ibv_event_type| kind == known as u32;
                let is_own_port = (*taken).element.port_num == port.into();
                if is(IBV_EVENT_SRQ_LIMIT_REACHED) {
                    found |= event::LOW_MARK;
                } else if is(IBV_EVENT_PORT_ERR) && is_own_port {
                    found = found & !event::PORT_UP | event::PORT_DOWN;
                } else if is(IBV_EVENT_PORT_ACTIVE) && is_own_port {
                    found = found & !event::PORT_DOWN | event::PORT_UP;
                } else if [IBV_EVENT_DEVICE_FATAL, IBV_EVENT_CQ_ERR, IBV_EVENT_SRQ_ERR]
                    .into_iter()
                    .any(is)
                {
                    found |= event::FATAL;
                }
                ibv_ack_async_event(taken);
            }
        }
        found
    }
}

impl Port {
    /// The best of the ports that `choice` admits, which is `DEVICE[:PORT[:GID INDEX]]` or empty:
    /// InfiniBand before RoCE, and then the fastest, and then the first by name.
    pub fn choose(choice: &str) -> io::Result<Self> {
        let mut parts = choice.splitn(3, ':');
        let device = parts.next().filter(|name| !name.is_empty());
        let mut next_number = || {
            parts.next().map(str::parse::<u8>).transpose().map_err(|_| {
                io::Error::other(format!("{choice:?} is not of the form DEVICE[:PORT[:GID INDEX]]"))
            })
        };
        let (number, gid_index) = (next_number()?, next_number()?);
        let (mut ports, mut causes) = (Vec::new(), Vec::new());
        for (name, context) in Context::all()? {
            match context.map(|context| context.ports()) {
                _ if device.is_some_and(|wanted| !wanted.eq_ignore_ascii_case(&name)) => {
                    causes.push(format!("{name} is not the device that was named"));
                }
                Ok(active) if active.is_empty() => {
                    causes.push(format!("{name} has no active port"))
                }
                Ok(active) => ports.extend(active),
                Err(cause) => causes.push(format!("{name}: {cause}")),
            }
        }
        let is_wanted = |port: &Self| number.is_none_or(|number| number == port.number);
        let Some(mut port) = ports
            .into_iter()
            .filter(is_wanted)
            .min_by_key(|port| (port.gid.rank(), Reverse(port.speed()), port.context.name.clone()))
        else {
            causes.extend(number.map(|number| format!("port {number} is not active")));
            let none = "libibverbs finds no device; is its provider installed?";
            return Err(io::Error::other(if causes.is_empty() {
                none.into()
            } else {
                causes.join("; ")
            }));
        };
        if let Some(index) = gid_index {
            let gid = port.gids().into_iter().find(|gid| gid.index == index);
            port.gid = gid.ok_or_else(|| io::Error::other(format!("{choice} names no GID")))?;
        }
        Ok(port)
    }

    /// All its addresses.
    pub fn gids(&self) -> Vec<Gid> {
        self.context.gids(self.number, &self.attributes).collect()
    }

    /// In bytes.
    pub fn mtu(&self) -> u32 {
        128 << self.attributes.active_mtu
    }

    /// Grows with its rate. Each higher bit of the speed is a faster lane, but for one equal pair.
    fn speed(&self) -> u32 {
        let lanes = match self.attributes.active_width {
            2 => 4,
            4 => 8,
            8 => 12,
            16 => 2,
            _ => 1,
        };
        lanes * u32::from(self.attributes.active_speed)
    }

    /// Where a queue pair on this port is reached.
    pub fn address(&self, queue: u32) -> Address {
        let is_global = self.gid.link != link::INFINIBAND
            || self.attributes.flags & PORT_NEEDS_GLOBAL_ROUTE != 0;
        let Gid { address, link, .. } = self.gid;
        Address {
            gid: address.octets(),
            queue,
            lid: self.attributes.lid,
            link,
            is_global: is_global.into(),
        }
    }

    pub(super) fn route_to(&self, peer: &Address) -> ibv_ah_attr {
        ibv_ah_attr {
            grh: ibv_global_route {
                dgid: ibv_gid { raw: peer.gid },
                flow_label: 0,
                sgid_index: self.gid.index,
                hop_limit: u8::MAX,
                traffic_class: 0,
            },
            dlid: peer.lid,
            sl: 0,
            src_path_bits: 0,
            static_rate: 0,
            is_global: peer.is_global | self.address(0).is_global,
            port_num: self.number,
        }
    }
}

#[cfg(test)]
#[test]
fn routable_addresses_come_first() {
    let best_first = [
        (link::ROCE_V2, "::ffff:10.0.0.1"),
        (link::ROCE_V2, "fd00::1"),
        (link::ROCE_V2, "fe80::1"),
        (link::ROCE_V1, "::ffff:10.0.0.1"),
    ];
    let ranks = best_first
        .map(|(link, text)| Gid { index: 0, address: text.parse().unwrap(), link }.rank());
    assert!(ranks.is_sorted_by(|better, worse| better < worse));
}

#[cfg(test)]
#[test]
fn a_limited_membership_is_the_last_resort() {
    let tables: [&[u16]; 3] = [&[0xffff, 0x8001], &[0x7fff, 0x8000, 0x8001], &[0x7fff, 0]];
    assert_eq!(tables.map(|keys| first_full_membership(keys.iter().copied())), [0, 2, 0]);
}
