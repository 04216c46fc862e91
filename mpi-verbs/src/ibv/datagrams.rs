//! The unreliable datagrams with which connections are agreed.

use std::collections::hash_map::{Entry, HashMap};
use std::io;
use std::ptr::null_mut;
use std::sync::Arc;

use memmap2::MmapRaw;
use rdma_sys::ibv_qp_attr_mask as Mask;
use rdma_sys::*;

use super::queues::bytes_of;
use super::{Channel, CompletionQueue, Domain, Owned, Port, QueuePair, Region, check};
use crate::device::{Access, Address, Completion, Datagram, Work, flag};
use crate::os;

/// The buffers in each direction.
const DEPTH: usize = 64;
/// A received datagram comes after room for a routing header.
const HEADER: usize = 40;
const BUFFER: usize = HEADER + size_of::<Datagram>();
/// Any key with its top bit clear will do.
const KEY: u32 = 0x7475_7474;

/// The fields are in the order in which they must be dropped.
pub struct Datagrams {
    pair: QueuePair,
    /// One for each port that has been written to. None may go while a send uses it.
    routes: HashMap<([u8; 16], u16), Owned<ibv_ah>>,
    region: Region,
    pages: MmapRaw,
    sent: Arc<CompletionQueue>,
    pub received: Arc<CompletionQueue>,
    /// The buffers for sending that are not in use.
    free: Vec<usize>,
    port: Port,
    domain: Arc<Domain>,
}

impl Datagrams {
    pub fn new(port: &Port, domain: &Arc<Domain>, channel: &Arc<Channel>) -> io::Result<Self> {
        let pages = os::unforked_pages(2 * DEPTH * BUFFER)?;
        // SAFETY: peers have no access, and the pages outlive it.
        let region = unsafe { Region::new(domain, pages.as_mut_ptr(), pages.len(), Access::Sink) }?;
        let queue = || CompletionQueue::new(channel, DEPTH as u32);
        let (sent, received) = (queue()?, queue()?);
        let queues = [sent.clone(), received.clone()];
        let pair = QueuePair::create(port, domain, queues, None, (DEPTH as u32, 0))?;
        pair.initialize(Mask::IBV_QP_QKEY, |it| it.qkey = KEY)?;
        pair.enter(ibv_qp_state::IBV_QPS_RTR, Mask(0), |_| {})?;
        pair.enter(ibv_qp_state::IBV_QPS_RTS, Mask::IBV_QP_SQ_PSN, |_| {})?;
        received.arm(false)?;
        let (routes, free) = (HashMap::new(), (DEPTH..2 * DEPTH).collect());
        let (port, domain) = (port.clone(), domain.clone());
        let datagrams = Self { pair, routes, region, pages, sent, received, free, port, domain };
        (0..DEPTH).try_for_each(|index| datagrams.await_one(index))?;
        Ok(datagrams)
    }

    pub fn address(&self) -> Address {
        self.port.address(self.pair.number())
    }

    fn buffer(&self, index: usize) -> (*mut u8, Work) {
        let start = self.pages.as_mut_ptr().wrapping_add(index * BUFFER);
        let (local, local_key) = (start.expose_provenance() as u64, self.region.keys().0);
        (start, Work { id: index as u64, local, len: BUFFER as u32, local_key, ..Work::default() })
    }

    fn await_one(&self, index: usize) -> io::Result<()> {
        let (_, buffer) = self.buffer(index);
        let sg_list = &mut bytes_of(&buffer);
        let mut request = ibv_recv_wr { wr_id: buffer.id, next: null_mut(), sg_list, num_sge: 1 };
        // SAFETY: the buffer is not read before its completion.
        check(unsafe { ibv_post_recv(self.pair.object.raw(), &mut request, &mut null_mut()) })
    }

    pub fn send(&mut self, to: &Address, datagram: &Datagram) -> io::Result<()> {
        let mut found = [Completion::default()];
        while self.sent.poll(&mut found) == Some(1) {
            self.free.push(found[0].id as usize);
            if found[0].status != 0 {
                // A failed send stops the queue.
                self.pair.enter(ibv_qp_state::IBV_QPS_RTS, Mask(0), |_| {})?;
            }
        }
        let ah = match self.routes.entry((to.gid, to.lid)) {
            Entry::Occupied(known) => known.get().raw(),
            Entry::Vacant(place) => {
                let (domain, mut route) = (self.domain.object.raw(), self.port.route_to(to));
                // SAFETY: it goes after the queue pair, and before the domain.
                place
                    .insert(unsafe {
                        Owned::new(ibv_create_ah(domain, &mut route), ibv_destroy_ah)
                    }?)
                    .raw()
            }
        };
        // With no buffer it is lost, as it might have been on the way.
        let Some(&index) = self.free.last() else { return Ok(()) };
        let (start, buffer) = self.buffer(index);
        let work = Work { len: datagram.len() as u32, flags: flag::SIGNALLED, ..buffer };
        let ud = ud_t { ah, remote_qpn: to.queue, remote_qkey: KEY };
        // SAFETY: the buffer is free, and is not so again before its completion.
        unsafe {
            start.cast::<Datagram>().write(*datagram);
            self.pair.post_with(&[work], |_| wr_t { ud })?;
        }
        self.free.pop();
        Ok(())
    }

    pub fn receive(&mut self, datagram: &mut Datagram) -> bool {
        let mut found = [Completion::default()];
        while self.received.poll(&mut found) == Some(1) && found[0].status == 0 {
            let index = found[0].id as usize;
            // SAFETY: the device has finished with the buffer.
            *datagram = unsafe { self.buffer(index).0.add(HEADER).cast::<Datagram>().read() };
            let _ = self.await_one(index);
            if found[0].len as usize == BUFFER {
                return true;
            }
        }
        false
    }
}
