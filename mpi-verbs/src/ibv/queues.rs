//! Completion queues, the channel that wakes for them, and shared receive queues.

use std::io;
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::Arc;

use rdma_sys::*;

use super::{Context, Domain, Owned, check};
use crate::device::{Completion, Completions, Work};
use crate::os;

/// Wakes a thread for the completion queues that are made with it.
pub struct Channel {
    object: Owned<ibv_comp_channel>,
    context: Arc<Context>,
}

/// Where requests and receives end. It breaks if more end than it holds.
pub struct CompletionQueue {
    pub(super) object: Owned<ibv_cq>,
    _channel: Arc<Channel>,
}

/// Buffers for the messages of any number of queue pairs.
pub struct ReceiveQueue {
    pub(super) object: Owned<ibv_srq>,
    _domain: Arc<Domain>,
}

impl Channel {
    /// One with no queues.
    pub fn new(context: &Arc<Context>) -> io::Result<Arc<Self>> {
        // SAFETY: it keeps the context, and its queues keep it.
        let object = unsafe {
            Owned::new(ibv_create_comp_channel(context.object.raw()), ibv_destroy_comp_channel)
        }?;
        let channel = Self { object, context: context.clone() };
        os::stop_blocking(channel.descriptor())?;
        Ok(Arc::new(channel))
    }

    /// Becomes readable when there is an event to take.
    pub fn descriptor(&self) -> i32 {
        // SAFETY: the channel is open.
        unsafe { (*self.object.raw()).fd }
    }

    /// The [id](CompletionQueue::id) of a queue that was armed and has had a completion, if any.
    pub fn take_event(&self) -> Option<usize> {
        let (mut queue, mut unused) = (null_mut(), null_mut());
        // SAFETY: destroying a queue waits until its events are acknowledged, as this one is.
        unsafe {
            (ibv_get_cq_event(self.object.raw(), &mut queue, &mut unused) == 0).then(|| {
                ibv_ack_cq_events(queue, 1);
                queue.addr()
            })
        }
    }
}

impl CompletionQueue {
    /// One with room for at least `len` completions.
    pub fn new(channel: &Arc<Channel>, len: u32) -> io::Result<Arc<Self>> {
        let context = channel.context.object.raw();
        // SAFETY: it keeps the channel, and its queue pairs keep it.
        let object = unsafe {
            // The processes of a host share the interrupts out among them.
            let vector = std::process::id() as i32 % (*context).num_comp_vectors.max(1);
            let queue =
                ibv_create_cq(context, len as i32, null_mut(), channel.object.raw(), vector);
            Owned::new(queue, ibv_destroy_cq)
        }?;
        Ok(Arc::new(Self { object, _channel: channel.clone() }))
    }

    /// Names it in its channel's events.
    pub fn id(&self) -> usize {
        self.object.raw().addr()
    }

    /// As [`Device::arm`](crate::Device::arm). Completions that are there already make no event.
    pub fn arm(&self, only_urgent: bool) -> io::Result<()> {
        // SAFETY: the queue exists.
        check(unsafe { ibv_req_notify_cq(self.object.raw(), only_urgent.into()) })
    }

    /// Takes up to 16 completions. `None` means that the queue is broken.
    #[inline]
    pub fn poll(&self, found: &mut [Completion]) -> Option<usize> {
        const MOST: usize = size_of::<Completions>() / size_of::<Completion>();
        let mut entries = [const { MaybeUninit::<ibv_wc>::uninit() }; MOST];
        let (queue, room) = (self.object.raw(), found.len().min(MOST) as i32);
        // SAFETY: it writes no more than `room` entries.
        let count = unsafe { ibv_poll_cq(queue, room, entries.as_mut_ptr().cast()) };
        let count = usize::try_from(count).ok()?;
        for (found, entry) in found.iter_mut().zip(&entries[..count]) {
            let entry = entry.as_ptr();
            // SAFETY: these fields are always set, and after a success those that its opcode has.
            unsafe {
                let (id, status, queue) = ((*entry).wr_id, (*entry).status, (*entry).qp_num);
                let opcode = (status == ibv_wc_status::IBV_WC_SUCCESS).then(|| (*entry).opcode);
                let (len, is_write) = match opcode {
                    Some(ibv_wc_opcode::IBV_WC_RECV) => ((*entry).byte_len, false),
                    Some(ibv_wc_opcode::IBV_WC_RECV_RDMA_WITH_IMM) => {
                        (u32::from_be((*entry).imm_data_invalidated_rkey_union.imm_data), true)
                    }
                    _ => (0, false),
                };
                *found = Completion { id, status, queue, len, is_write };
            }
        }
        Some(count)
    }
}

impl ReceiveQueue {
    /// One with room for at least `len` buffers.
    pub fn new(domain: &Arc<Domain>, len: u32) -> io::Result<Arc<Self>> {
        let attr = ibv_srq_attr { max_wr: len, max_sge: 1, srq_limit: 0 };
        let mut shape = ibv_srq_init_attr { srq_context: null_mut(), attr };
        // SAFETY: it keeps the domain, and its queue pairs keep it.
        let object = unsafe {
            Owned::new(ibv_create_srq(domain.object.raw(), &mut shape), ibv_destroy_srq)
        }?;
        Ok(Arc::new(Self { object, _domain: domain.clone() }))
    }

    /// # Safety
    /// As for [`Device::post_receives`](crate::Device::post_receives).
    pub unsafe fn post(&self, buffers: &[Work]) -> io::Result<()> {
        for buffers in buffers.chunks(CHAIN) {
            let mut chain = [const { MaybeUninit::<(ibv_recv_wr, ibv_sge)>::uninit() }; CHAIN];
            let mut next = null_mut();
            for (place, buffer) in chain.iter_mut().zip(buffers).rev() {
                let request =
                    ibv_recv_wr { wr_id: buffer.id, next, sg_list: null_mut(), num_sge: 1 };
                let (request, bytes) = place.write((request, bytes_of(buffer)));
                request.sg_list = bytes;
                next = request;
            }
            // SAFETY: the caller's promise, and the chain outlives the call.
            check(unsafe { ibv_post_srq_recv(self.object.raw(), next, &mut null_mut()) })?;
        }
        Ok(())
    }

    /// As [`Device::set_low_mark`](crate::Device::set_low_mark).
    pub fn set_low_mark(&self, buffers: u32) -> io::Result<()> {
        let mut change = ibv_srq_attr { max_wr: 0, max_sge: 0, srq_limit: buffers };
        let mask = ibv_srq_attr_mask::IBV_SRQ_LIMIT.0 as i32;
        // SAFETY: the queue exists.
        check(unsafe { ibv_modify_srq(self.object.raw(), &mut change, mask) })
    }
}

/// The most requests that are posted in one call.
pub(super) const CHAIN: usize = 16;

#[inline]
pub(super) fn bytes_of(work: &Work) -> ibv_sge {
    ibv_sge { addr: work.local, length: work.len, lkey: work.local_key }
}
