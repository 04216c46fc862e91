//! Queue pairs.

use std::io;
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::Arc;

use rdma_sys::ibv_qp_attr_mask as Mask;
use rdma_sys::*;

use super::queues::{CHAIN, bytes_of};
use super::{CompletionQueue, Domain, Owned, Port, ReceiveQueue, blank, check};
use crate::device::{Path, Verb, Work, flag};

/// No verb tells how much a device can send inline, so these are tried in turn. The first fills a
/// request of 256 bytes on ConnectX adapters.
const INLINE_SIZES: [u32; 4] = [220, 96, 48, 0];
/// An acknowledgement is awaited for 4.096 µs times 2 to this power, which is 0.54 s.
const TIMEOUT: u8 = 17;
/// Soft-RoCE takes 7 to mean for ever.
const RETRIES: u8 = 6;
/// A full receive queue is tried for ever, every 0.64 ms.
const RETRIES_WHEN_FULL: u8 = 7;
const PAUSE_WHEN_FULL: u8 = 12;

/// One end of a reliable connection.
pub struct QueuePair {
    pub(super) object: Owned<ibv_qp>,
    inline: u32,
    port: Port,
    _needs: (Arc<Domain>, [Arc<CompletionQueue>; 2], Option<Arc<ReceiveQueue>>),
}

impl QueuePair {
    /// One that holds `depth` requests, and has yet to be [connected](Self::connect).
    pub fn new(
        port: &Port,
        domain: &Arc<Domain>,
        completions: &Arc<CompletionQueue>,
        receives: &Arc<ReceiveQueue>,
        depth: u32,
    ) -> io::Result<Self> {
        let create = |inline| {
            let queues = [completions.clone(), completions.clone()];
            Self::create(port, domain, queues, Some(receives.clone()), (depth, inline))
        };
        let [first, others @ ..] = INLINE_SIZES;
        let pair =
            others.into_iter().fold(create(first), |made, next| made.or_else(|_| create(next)))?;
        let access =
            ibv_access_flags::IBV_ACCESS_REMOTE_READ | ibv_access_flags::IBV_ACCESS_REMOTE_WRITE;
        pair.initialize(Mask::IBV_QP_ACCESS_FLAGS, |it| it.qp_access_flags = access.0)?;
        Ok(pair)
    }

    /// With no shared queue it is for datagrams, and has a receive queue as deep as the other.
    pub(super) fn create(
        port: &Port,
        domain: &Arc<Domain>,
        [sent, received]: [Arc<CompletionQueue>; 2],
        shared: Option<Arc<ReceiveQueue>>,
        (depth, inline): (u32, u32),
    ) -> io::Result<Self> {
        let has_own = u32::from(shared.is_none());
        let mut shape = ibv_qp_init_attr {
            qp_context: null_mut(),
            send_cq: sent.object.raw(),
            recv_cq: received.object.raw(),
            srq: shared.as_ref().map_or(null_mut(), |queue| queue.object.raw()),
            cap: ibv_qp_cap {
                max_send_wr: depth,
                max_recv_wr: has_own * depth,
                max_send_sge: 1,
                max_recv_sge: has_own,
                max_inline_data: inline,
            },
            qp_type: if shared.is_some() {
                ibv_qp_type::IBV_QPT_RC
            } else {
                ibv_qp_type::IBV_QPT_UD
            },
            sq_sig_all: 0,
        };
        // SAFETY: it keeps all that it is made from.
        let object =
            unsafe { Owned::new(ibv_create_qp(domain.object.raw(), &mut shape), ibv_destroy_qp) }?;
        let _needs = (domain.clone(), [sent, received], shared);
        Ok(Self { object, inline: shape.cap.max_inline_data, port: port.clone(), _needs })
    }

    pub(super) fn initialize(
        &self,
        mask: Mask,
        set: impl FnOnce(&mut ibv_qp_attr),
    ) -> io::Result<()> {
        self.enter(
            ibv_qp_state::IBV_QPS_INIT,
            mask | Mask::IBV_QP_PKEY_INDEX | Mask::IBV_QP_PORT,
            |it| {
                (it.port_num, it.pkey_index) = (self.port.number, self.port.partition);
                set(it);
            },
        )
    }

    pub(super) fn enter(
        &self,
        state: ibv_qp_state::Type,
        mask: Mask,
        set: impl FnOnce(&mut ibv_qp_attr),
    ) -> io::Result<()> {
        // SAFETY: the attributes are numbers.
        let mut attributes = ibv_qp_attr { qp_state: state, ..unsafe { blank() } };
        set(&mut attributes);
        let mask = (mask | Mask::IBV_QP_STATE).0 as i32;
        // SAFETY: the queue pair exists.
        check(unsafe { ibv_modify_qp(self.object.raw(), &mut attributes, mask) })
    }

    /// Names it to the peer, and in completions.
    pub fn number(&self) -> u32 {
        // SAFETY: the queue pair exists.
        unsafe { (*self.object.raw()).qp_num }
    }

    /// The longest inline request.
    pub fn inline(&self) -> u32 {
        self.inline
    }

    /// Whether the bytes of a write that arrives on it become visible first to last. ConnectX
    /// adapters deny it until the pair is connected.
    pub fn is_in_order(&self) -> bool {
        let write = ibv_wr_opcode::IBV_WR_RDMA_WRITE;
        // SAFETY: the queue pair exists.
        unsafe { ibv_query_qp_data_in_order(self.object.raw(), write, 0) == 1 }
    }

    /// Makes it ready to receive and to send. Send nothing before the peer has done the same.
    pub fn connect(&self, path: &Path) -> io::Result<()> {
        let to_receive = Mask::IBV_QP_AV
            | Mask::IBV_QP_PATH_MTU
            | Mask::IBV_QP_DEST_QPN
            | Mask::IBV_QP_RQ_PSN
            | Mask::IBV_QP_MAX_DEST_RD_ATOMIC
            | Mask::IBV_QP_MIN_RNR_TIMER;
        self.enter(ibv_qp_state::IBV_QPS_RTR, to_receive, |it| {
            it.ah_attr = self.port.route_to(&path.to);
            it.path_mtu = (path.mtu / 128).max(1).ilog2();
            it.dest_qp_num = path.queue;
            it.rq_psn = path.first_received;
            it.max_dest_rd_atomic = path.reads_in as u8;
            it.min_rnr_timer = PAUSE_WHEN_FULL;
        })?;
        let to_send = Mask::IBV_QP_SQ_PSN
            | Mask::IBV_QP_MAX_QP_RD_ATOMIC
            | Mask::IBV_QP_RETRY_CNT
            | Mask::IBV_QP_RNR_RETRY
            | Mask::IBV_QP_TIMEOUT;
        self.enter(ibv_qp_state::IBV_QPS_RTS, to_send, |it| {
            it.sq_psn = path.first_sent;
            it.max_rd_atomic = path.reads_out as u8;
            (it.retry_cnt, it.rnr_retry, it.timeout) = (RETRIES, RETRIES_WHEN_FULL, TIMEOUT);
        })
    }

    /// As [`Device::stop_queue`](crate::Device::stop_queue).
    pub fn stop(&self) -> io::Result<()> {
        self.enter(ibv_qp_state::IBV_QPS_ERR, Mask(0), |_| {})
    }

    /// # Safety
    /// As for [`Device::post`](crate::Device::post).
    #[inline]
    pub unsafe fn post(&self, works: &[Work]) -> io::Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            self.post_with(works, |work| wr_t {
                rdma: rdma_t { remote_addr: work.remote, rkey: work.remote_key },
            })
        }
    }

    /// # Safety
    /// As for [`post`](Self::post), and the `target` suits the type of the queue pair.
    #[inline]
    pub(super) unsafe fn post_with(
        &self,
        works: &[Work],
        target: impl Fn(&Work) -> wr_t,
    ) -> io::Result<()> {
        for works in works.chunks(CHAIN) {
            let mut chain = [const { MaybeUninit::<(ibv_send_wr, ibv_sge)>::uninit() }; CHAIN];
            let mut next = null_mut();
            for (place, work) in chain.iter_mut().zip(works).rev() {
                let request = ibv_send_wr { next, wr: target(work), ..request_for(work) };
                let (request, bytes) = place.write((request, bytes_of(work)));
                request.sg_list = bytes;
                next = request;
            }
            // SAFETY: the caller's promise, and the chain outlives the call.
            check(unsafe { ibv_post_send(self.object.raw(), next, &mut null_mut()) })?;
        }
        Ok(())
    }
}

#[inline]
fn request_for(work: &Work) -> ibv_send_wr {
    let flag = |own, theirs: ibv_send_flags| if work.flags & own != 0 { theirs.0 } else { 0 };
    ibv_send_wr {
        wr_id: work.id,
        // Some adapters take an element of no bytes to mean 2 GiB.
        num_sge: (work.len > 0).into(),
        opcode: match work.verb {
            Verb::Send => ibv_wr_opcode::IBV_WR_SEND,
            Verb::Write => ibv_wr_opcode::IBV_WR_RDMA_WRITE,
            Verb::WriteAndTell => ibv_wr_opcode::IBV_WR_RDMA_WRITE_WITH_IMM,
            Verb::Read => ibv_wr_opcode::IBV_WR_RDMA_READ,
        },
        send_flags: flag(flag::SIGNALLED, ibv_send_flags::IBV_SEND_SIGNALED)
            | flag(flag::INLINE, ibv_send_flags::IBV_SEND_INLINE)
            | flag(flag::URGENT, ibv_send_flags::IBV_SEND_SOLICITED),
        imm_data_invalidated_rkey_union: imm_data_invalidated_rkey_union_t {
            imm_data: work.len.to_be(),
        },
        // SAFETY: the rest is numbers and pointers.
        ..unsafe { blank() }
    }
}
