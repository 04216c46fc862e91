//! The table of operations under way.

use std::collections::VecDeque;
use std::ops::{Index, IndexMut};

use mpi_shm::Doorbell;

use super::data::Data;
use super::experience::Class;
use super::managed::Managed;
use super::packet::{ANY, Envelope, NO_REQUEST};
use crate::transport::Process;
use crate::{Error, ErrorClass, Result};

/// An index into the table.
pub type RequestId = u32;

/// The ids below this name no slot, and are left to stand for operations that ended at once.
pub const FIRST_ID: RequestId = 2;
/// What the C handles have room for.
const MOST_REQUESTS: usize = 1 << 26;

pub enum Role {
    Vacant,
    Send(Sending),
    /// A receive that waits to be matched.
    Posted,
    /// A receive that has been matched, with its class if it is being timed.
    Receive(Option<Class>),
    /// An operation that is made of others.
    Managed(Box<Managed>),
}

impl Role {
    pub fn as_managed(&mut self) -> Option<&mut Managed> {
        if let Self::Managed(managed) = self { Some(managed) } else { None }
    }
}

#[derive(Clone, Copy)]
pub struct Sending {
    pub peer: Process,
    pub is_synchronous: bool,
    /// Whether the receiver has been told of it.
    pub is_announced: bool,
    pub wants_revoking: bool,
}

pub struct Slot {
    pub role: Role,
    /// The message's, which a receive has once it is matched.
    pub envelope: Envelope,
    pub data: Data,
    /// The length of a matched message, which may exceed that of the data.
    pub message_len: usize,
    /// The bytes that are not yet accounted for.
    pub remaining: usize,
    /// The task to poll when this ends.
    pub waiter: RequestId,
    pub is_complete: bool,
    pub is_cancelled: bool,
    /// Nobody will ask how it ended.
    pub is_detached: bool,
}

impl Slot {
    const VACANT: Self =
        Self::new(Role::Vacant, Envelope { context: 0, source: ANY, tag: ANY }, Data::EMPTY);

    #[inline(always)]
    const fn new(role: Role, envelope: Envelope, data: Data) -> Self {
        Self {
            role,
            envelope,
            data,
            message_len: 0,
            remaining: 0,
            waiter: NO_REQUEST,
            is_complete: false,
            is_cancelled: false,
            is_detached: false,
        }
    }

    pub fn managed(&mut self) -> &mut Managed {
        self.role.as_managed().expect("it was opened as managed")
    }
}

pub struct Requests {
    slots: Vec<Slot>,
    vacant: Vec<RequestId>,
    /// The tasks that are to be polled.
    pub scheduled: VecDeque<RequestId>,
    /// Grows whenever a request completes.
    pub completions: u64,
    /// Another thread may be asleep, waiting for a request that this one completes.
    doorbell: Doorbell,
}

impl Requests {
    pub fn new(doorbell: Doorbell) -> Self {
        let slots = (0..FIRST_ID).map(|_| Slot::VACANT).collect();
        Self { slots, vacant: Vec::new(), scheduled: VecDeque::new(), completions: 0, doorbell }
    }

    #[inline(always)]
    pub fn open(&mut self, role: Role, envelope: Envelope, data: Data) -> Result<RequestId> {
        let id = match self.vacant.pop() {
            Some(id) => id,
            None => self.grow()?,
        };
        // A vacant slot owns nothing, and not dropping it saves the tests for that.
        std::mem::forget(std::mem::replace(&mut self[id], Slot::new(role, envelope, data)));
        Ok(id)
    }

    #[cold]
    fn grow(&mut self) -> Result<RequestId> {
        let count = self.slots.len();
        if count == MOST_REQUESTS
            || crate::allocator::fallibly(|| self.slots.try_reserve(1)).is_err()
        {
            return Err(Error::new(
                ErrorClass::NoMem,
                format_args!("no room for more than {count} requests at once"),
            ));
        }
        self.slots.push(Slot::VACANT);
        Ok(count as RequestId)
    }

    /// Every slot, vacant or not.
    pub fn all(&self) -> impl Iterator<Item = (RequestId, &Slot)> {
        (0..).zip(&self.slots)
    }

    pub fn ids(&self) -> std::ops::Range<RequestId> {
        FIRST_ID..self.slots.len() as RequestId
    }

    /// Has every wait look at its requests again.
    pub fn stir(&mut self) {
        self.completions += 1;
        self.doorbell.ring();
    }

    /// The slots in use.
    pub fn len(&self) -> usize {
        self.slots.len() - self.vacant.len() - FIRST_ID as usize
    }

    /// The slot of an id that a caller gave, if it is one that callers may still use.
    #[inline(always)]
    pub fn live(&mut self, id: RequestId) -> Option<&mut Slot> {
        let slot = self.slots.get_mut(id as usize)?;
        (!matches!(slot.role, Role::Vacant) && !slot.is_detached).then_some(slot)
    }

    /// Frees a slot. The role may own the program's objects, so it is for the caller to drop.
    #[inline(always)]
    pub fn close(&mut self, id: RequestId) -> Role {
        self.vacant.push(id);
        let slot = &mut self[id];
        slot.data = Data::EMPTY;
        std::mem::replace(&mut slot.role, Role::Vacant)
    }

    /// Frees the slot of a complete send or receive.
    #[inline(always)]
    pub fn close_transfer(&mut self, id: RequestId) {
        match self.close(id) {
            // Most own nothing, and then this makes no call.
            role @ (Role::Receive(_) | Role::Send(_)) => std::mem::forget(role),
            role => drop(role),
        }
    }

    #[inline(always)]
    pub fn complete(&mut self, id: RequestId) {
        self.completions += 1;
        let slot = &mut self[id];
        slot.is_complete = true;
        if slot.waiter != NO_REQUEST || slot.is_detached {
            self.follow_up(id);
        }
        self.doorbell.ring();
    }

    #[inline(never)]
    fn follow_up(&mut self, id: RequestId) {
        let slot = &self[id];
        if slot.is_detached {
            self.close(id);
        } else {
            self.schedule(slot.waiter);
        }
    }

    /// Has a task polled soon. Any other id is ignored.
    pub fn schedule(&mut self, id: RequestId) {
        if let Some(Slot { role: Role::Managed(managed), .. }) = self.slots.get_mut(id as usize)
            && let Managed::Task { is_scheduled: is_scheduled @ false, .. } = &mut **managed
        {
            *is_scheduled = true;
            self.scheduled.push_back(id);
        }
    }

    /// Accounts for `bytes` of a transfer, and completes it if they were the last.
    #[inline]
    pub fn account(&mut self, id: RequestId, bytes: usize) {
        self[id].remaining -= bytes;
        if self[id].remaining == 0 {
            self.complete(id);
        }
    }

    pub fn complete_cancelled(&mut self, id: RequestId) {
        self[id].is_cancelled = true;
        self.complete(id);
    }
}

impl Index<RequestId> for Requests {
    type Output = Slot;

    #[inline(always)]
    fn index(&self, id: RequestId) -> &Slot {
        &self.slots[id as usize]
    }
}

impl IndexMut<RequestId> for Requests {
    #[inline(always)]
    fn index_mut(&mut self, id: RequestId) -> &mut Slot {
        &mut self.slots[id as usize]
    }
}
