//! The objects that an endpoint needs, put together.

use std::io;
use std::sync::Arc;

use slab::Slab;

use super::datagrams::Datagrams;
use super::memory::prepare_for_forks;
use super::{Channel, CompletionQueue, Domain, Port, QueuePair, ReceiveQueue, Region};
use crate::device::{
    Access, Address, Completions, Datagram, Device, Limits, List, Path, Queue, Registration,
    Status, Work, event,
};
use crate::os::explain;

/// What is asked for, of a device that has as much.
const DEPTH: i32 = 64;
const RECEIVES: i32 = 512;
const COMPLETIONS: i32 = 4095;
const READS: i32 = 16;

/// A port of a real device.
pub struct Adapter {
    pairs: Vec<QueuePair>,
    datagrams: Datagrams,
    receives: Arc<ReceiveQueue>,
    completions: Arc<CompletionQueue>,
    regions: Slab<Region>,
    channel: Arc<Channel>,
    domain: Arc<Domain>,
    port: Port,
    limits: Limits,
}

fn status(outcome: io::Result<()>) -> Status {
    outcome.map_or_else(
        |error| Status(error.raw_os_error().filter(|&number| number != 0).unwrap_or(libc::EIO)),
        |()| Status::OK,
    )
}

impl Adapter {
    /// Opens the port that [`Port::choose`] gives.
    pub fn open(choice: &str) -> io::Result<Self> {
        let is_fork_safe = prepare_for_forks();
        let port = Port::choose(choice)?;
        let (context, device) = (&port.context, &port.context.attributes);
        let failed =
            |what| move |cause| explain(&format!("make {what} on {}", context.name), cause);
        if device.max_srq == 0 || device.max_qp_rd_atom == 0 {
            let problem = format!("{} lacks shared receive queues or RDMA reads", context.name);
            return Err(io::Error::other(problem));
        }
        let domain = Domain::new(context).map_err(failed("a protection domain"))?;
        let channel = Channel::new(context).map_err(failed("a completion channel"))?;
        let datagrams =
            Datagrams::new(&port, &domain, &channel).map_err(failed("a queue for datagrams"))?;
        let limits = Limits {
            address: datagrams.address(),
            mtu: port.mtu(),
            longest_message: port.attributes.max_msg_sz,
            reads_out: READS.min(device.max_qp_init_rd_atom) as u32,
            reads_in: READS.min(device.max_qp_rd_atom) as u32,
            depth: DEPTH.min(device.max_qp_wr) as u32,
            receives: RECEIVES.min(device.max_srq_wr) as u32,
            completions: COMPLETIONS.min(device.max_cqe) as u32,
            is_fork_safe,
            descriptors: [channel.descriptor(), context.descriptor()],
        };
        let completions = CompletionQueue::new(&channel, limits.completions)
            .map_err(failed("a completion queue"))?;
        let receives =
            ReceiveQueue::new(&domain, limits.receives).map_err(failed("a receive queue"))?;
        let (pairs, regions) = (Vec::new(), Slab::new());
        Ok(Self { pairs, datagrams, receives, completions, regions, channel, domain, port, limits })
    }
}

// SAFETY: each method is the verb that it stands for.
unsafe impl Device for Adapter {
    fn limits(&self) -> Limits {
        self.limits
    }

    unsafe fn register(
        &mut self,
        start: *mut u8,
        len: usize,
        access: Access,
        made: &mut Registration,
    ) -> Status {
        // SAFETY: the caller's promise.
        status(unsafe { Region::new(&self.domain, start, len, access) }.map(|region| {
            (made.local_key, made.remote_key) = region.keys();
            made.handle = self.regions.insert(region) as u32;
        }))
    }

    fn deregister(&mut self, handle: u32) {
        self.regions.remove(handle as usize);
    }

    fn create_queue(&mut self, made: &mut Queue) -> Status {
        let Self { port, domain, completions, receives, limits, pairs, .. } = self;
        status(QueuePair::new(port, domain, completions, receives, limits.depth).map(|pair| {
            *made = Queue {
                handle: pairs.len() as u32,
                number: pair.number(),
                inline: pair.inline(),
                is_in_order: false,
            };
            pairs.push(pair);
        }))
    }

    fn connect_queue(&mut self, queue: &mut Queue, path: &Path) -> Status {
        let pair = &self.pairs[queue.handle as usize];
        status(pair.connect(path).map(|()| queue.is_in_order = pair.is_in_order()))
    }

    fn stop_queue(&mut self, handle: u32) {
        // It fails only on a device that has stopped altogether.
        let _ = self.pairs[handle as usize].stop();
    }

    unsafe fn post(&mut self, handle: u32, chain: List<'_, Work>) -> Status {
        // SAFETY: the caller's promise.
        status(unsafe { self.pairs[handle as usize].post(chain.get()) })
    }

    unsafe fn post_receives(&mut self, buffers: List<'_, Work>) -> Status {
        // SAFETY: the caller's promise.
        status(unsafe { self.receives.post(buffers.get()) })
    }

    fn poll(&mut self, found: &mut Completions) -> i32 {
        self.completions.poll(found).map_or(-1, |count| count as i32)
    }

    fn arm(&mut self, only_urgent: bool) -> Status {
        status(self.completions.arm(only_urgent))
    }

    fn set_low_mark(&mut self, buffers: u32) -> Status {
        status(self.receives.set_low_mark(buffers))
    }

    fn send_datagram(&mut self, to: &Address, datagram: &Datagram) -> Status {
        status(self.datagrams.send(to, datagram))
    }

    fn receive_datagram(&mut self, datagram: &mut Datagram) -> bool {
        self.datagrams.receive(datagram)
    }

    fn take_events(&mut self) -> u32 {
        let mut events = self.port.context.take_events(self.port.number);
        while let Some(queue) = self.channel.take_event() {
            if queue == self.completions.id() {
                events |= event::COMPLETION;
            } else if self.datagrams.received.arm(false).is_err() {
                events |= event::FATAL;
            }
        }
        events
    }
}
