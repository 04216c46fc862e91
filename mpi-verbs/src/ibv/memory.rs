//! Protection domains and registered memory.

use std::io;
use std::sync::Arc;

use rdma_sys::*;

use super::{Context, Owned};
use crate::device::Access;

/// The memory and the queue pairs that may be used together.
pub struct Domain {
    pub(super) object: Owned<ibv_pd>,
    _context: Arc<Context>,
}

/// Registered memory. The device keeps the pages that were mapped when it was made.
pub struct Region {
    object: Owned<ibv_mr>,
    _domain: Arc<Domain>,
}

impl Domain {
    /// An empty one.
    pub fn new(context: &Arc<Context>) -> io::Result<Arc<Self>> {
        // SAFETY: it keeps the context, and all that is made in it keeps the domain.
        let object = unsafe { Owned::new(ibv_alloc_pd(context.object.raw()), ibv_dealloc_pd) }?;
        Ok(Arc::new(Self { object, _context: context.clone() }))
    }
}

impl Region {
    /// # Safety
    /// As for [`Device::register`](crate::Device::register), until it is dropped.
    pub unsafe fn new(
        domain: &Arc<Domain>,
        start: *mut u8,
        len: usize,
        access: Access,
    ) -> io::Result<Self> {
        let (write, read) =
            (ibv_access_flags::IBV_ACCESS_LOCAL_WRITE, ibv_access_flags::IBV_ACCESS_REMOTE_READ);
        // No relaxed ordering, under which a send could overtake the writes before it.
        let flags = match access {
            Access::Source => ibv_access_flags(0),
            Access::Sink => write,
            Access::RemoteRead => read,
            Access::Full => write | read | ibv_access_flags::IBV_ACCESS_REMOTE_WRITE,
        };
        // SAFETY: the caller's promise, and it keeps the domain.
        let object = unsafe {
            let region = ibv_reg_mr(domain.object.raw(), start.cast(), len, flags.0 as i32);
            Owned::new(region, ibv_dereg_mr)
        }?;
        Ok(Self { object, _domain: domain.clone() })
    }

    /// The keys for this side's requests, and for those of peers.
    pub fn keys(&self) -> (u32, u32) {
        // SAFETY: it is registered.
        unsafe { ((*self.object.raw()).lkey, (*self.object.raw()).rkey) }
    }
}

/// Makes `fork` safe for the process that calls it, and says whether it is so for the child too.
/// Before Linux 5.12 it is not: registered pages must be kept from the child.
pub(super) fn prepare_for_forks() -> bool {
    // SAFETY: neither has preconditions. The second fails if other code has registered memory.
    unsafe {
        let is_unneeded = ibv_is_fork_initialized() == IBV_FORK_UNNEEDED;
        if !is_unneeded {
            ibv_fork_init();
        }
        is_unneeded
    }
}
