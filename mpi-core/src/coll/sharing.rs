//! When a series of collectives gets shared memory, and the order in which its operations use it.
//!
//! A communicator starts with messages alone, so that one which is hardly used costs nothing. All
//! its ranks count the same calls, and so set up slots in the same one.

use std::cell::UnsafeCell;
use std::collections::BTreeMap;
use std::future::poll_fn;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::task::{Poll, Waker};

use mpi_coll::Reduction;
use mpi_coll::node::{Geometry, Node};
use mpi_shm::{Doorbell, Location, Slots};

use super::Signature;
use super::channel::Channel;
use super::placement::Placement;
use crate::engine::Envelope;
use crate::runtime::Runtime;

/// The call that sets up slots. By then the messages have cost about as much as the slots will.
const CALLS_TO_SET_UP: u32 = 16;
/// The address space in slots that one process provides. Past it, communicators keep to messages.
pub const SLOT_BUDGET: usize = 256 << 20;
/// How many times a blocking call looks at a flag before it attends to messages too.
pub const LOOKS: u32 = 256;
/// How many operations' signatures are kept, to be compared with messages that nobody takes.
const REMEMBERED: usize = 16;

/// Operations that every rank starts in the same order: a communicator's blocking ones, its
/// nonblocking ones, or the rounds of one persistent request. Only one thread at a time starts them,
/// so counting needs no atomic step.
#[derive(Default)]
pub struct Series {
    tags: AtomicU32,
    persistent_tags: AtomicU32,
    /// The low half of each one's number, and below that its signature.
    recent: [AtomicU32; REMEMBERED],
    has_failed: AtomicBool,
    /// Those that could use slots, up to [`CALLS_TO_SET_UP`].
    calls: AtomicU32,
    queue: OnceLock<Box<Queue>>,
    nonblocking: OnceLock<Box<Series>>,
    pub(super) placement: OnceLock<Placement>,
    pub(super) door: super::door::Door,
}

#[inline(always)]
fn take_number(counter: &AtomicU32) -> u32 {
    let number = counter.load(Relaxed);
    counter.store(number.wrapping_add(1), Relaxed);
    number
}

impl Series {
    #[inline(always)]
    pub(super) fn next_tag(&self, signature: Signature) -> u32 {
        let number = take_number(&self.tags);
        self.recent[number as usize % REMEMBERED]
            .store(number << 16 | u32::from(signature.0), Relaxed);
        Envelope::collective_tag(number)
    }

    #[inline(always)]
    pub(super) fn coming_tag(&self) -> u32 {
        Envelope::collective_tag(self.tags.load(Relaxed))
    }

    /// The series of a communicator's nonblocking operations, and what is added to their tags.
    ///
    /// The standard asks for one order of both forms, but other libraries count them apart, and
    /// programs have come to rely on that. Only a check holds them to it.
    #[inline(always)]
    pub(super) fn for_nonblocking(&self, is_checked: bool) -> (&Self, u32) {
        match is_checked {
            true => (self, 0),
            false => (self.nonblocking.get_or_init(Box::default), Envelope::NONBLOCKING),
        }
    }

    /// The one of a communicator's two series that `tag` is of.
    pub(crate) fn of_tag(&self, tag: u32) -> &Self {
        self.for_nonblocking(tag & Envelope::NONBLOCKING == 0).0
    }

    /// The operation of `tag`, as the user would count.
    pub(crate) fn name_of(tag: u32) -> String {
        let form = if tag & Envelope::NONBLOCKING == 0 { "" } else { "nonblocking " };
        format!("{form}collective {}", Envelope::collective_tag(tag) + 1)
    }

    /// How many operations have begun since that of `tag`. For one still to come that is very many.
    fn age_of(&self, tag: u32) -> u32 {
        Envelope::collective_tag(self.tags.load(Relaxed).wrapping_sub(tag).wrapping_sub(1))
    }

    pub(super) fn has_begun(&self, tag: u32) -> bool {
        self.age_of(tag) < self.tags.load(Relaxed).min(Envelope::collective_tag(u32::MAX) / 2)
    }

    /// The signature of a recent operation.
    pub(crate) fn signature_of(&self, tag: u32) -> Option<Signature> {
        let is_recent = self.has_begun(tag) && (self.age_of(tag) as usize) < REMEMBERED;
        let entry = self.recent[tag as usize % REMEMBERED].load(Relaxed);
        // Another thread may be starting an operation.
        (is_recent && entry >> 16 == tag % (1 << 16)).then_some(Signature(entry as u16))
    }

    pub(super) fn note_failure(&self) {
        self.has_failed.store(true, Relaxed);
    }

    pub(super) fn has_failed(&self) -> bool {
        self.has_failed.load(Relaxed)
    }

    pub(super) fn next_persistent_tag(&self) -> u32 {
        Envelope::persistent_tag(take_number(&self.persistent_tags))
    }

    /// The node of a series whose ranks are all on one host, if no operation is under way on it.
    ///
    /// # Safety
    /// No operation enters the series while the node is in use.
    #[inline(always)]
    pub(super) unsafe fn idle_node(&self) -> Option<&Node<HostSlots>> {
        let queue = self
            .queue
            .get()
            .filter(|queue| queue.serving.load(Acquire) == queue.issued.load(Relaxed))?;
        // SAFETY: no ticket is out, and the caller keeps it so.
        match (unsafe { &*queue.memory.get() }, self.placement.get()) {
            (Memory::Ready(node), Some(Placement::OneHost)) => Some(node),
            _ => None,
        }
    }

    /// Counts a call that could use slots, and queues it if there are any or it is to make them.
    #[inline(always)]
    pub(super) fn enter(&self, is_urgent: bool) -> Option<Turn<'_>> {
        let is_due = self.calls.load(Relaxed) < CALLS_TO_SET_UP
            && take_number(&self.calls) + 1 == CALLS_TO_SET_UP;
        let queue = if is_due || is_urgent {
            self.queue.get_or_init(Box::default)
        } else {
            self.queue.get()?
        };
        Some(Turn { queue, ticket: take_number(&queue.issued), is_due })
    }
}

#[derive(Default)]
enum Memory {
    #[default]
    NotYet,
    /// It could not be had, or this rank is alone on its host.
    None,
    Ready(Node<HostSlots>),
}

#[derive(Default)]
struct Queue {
    issued: AtomicU32,
    serving: AtomicU32,
    /// The tasks behind the next in line, by ticket. That one watches for itself.
    resting: Mutex<BTreeMap<u32, Waker>>,
    memory: UnsafeCell<Memory>,
}

// SAFETY: only the operation whose ticket is being served reaches `memory`.
unsafe impl Sync for Queue {}

impl Queue {
    #[inline(never)]
    fn poll_turn(&self, ticket: u32, waker: &Waker) -> Poll<()> {
        let mut resting = self.resting.lock().unwrap_or_else(PoisonError::into_inner);
        match ticket.wrapping_sub(self.serving.load(Acquire)) {
            0 => {
                resting.remove(&ticket);
                resting.remove(&ticket.wrapping_add(1)).into_iter().for_each(Waker::wake);
                return Poll::Ready(());
            }
            2.. if Runtime::is_task(waker) => drop(resting.insert(ticket, waker.clone())),
            _ => waker.wake_by_ref(),
        }
        Poll::Pending
    }
}

/// An operation's place in the queue. Dropped before it [arrives](Self::arrives), it blocks those behind it.
pub(super) struct Turn<'a> {
    queue: &'a Queue,
    ticket: u32,
    is_due: bool,
}

impl Turn<'_> {
    #[inline(always)]
    fn has_come(&self) -> bool {
        self.queue.serving.load(Acquire) == self.ticket
    }

    /// Waits for the operations before this one, and gives the node if there is one.
    ///
    /// `urgent` is a large allreduce, which does not wait for the count: on the node it has another
    /// order of operands, and a program should get the same bits from its first call as from later ones.
    #[inline(always)]
    pub async fn arrives(
        &mut self,
        channel: &Channel<'_>,
        urgent: Option<(usize, &dyn Reduction)>,
    ) -> mpi_coll::Result<Option<&Node<HostSlots>>> {
        if !self.has_come() {
            poll_fn(|context| self.queue.poll_turn(self.ticket, context.waker())).await;
        }
        // SAFETY: it is this operation's turn, until `self` is dropped.
        let memory = unsafe { &mut *self.queue.memory.get() };
        if matches!(memory, Memory::NotYet) && (self.is_due || urgent.is_some()) {
            *memory = Box::pin(set_up(channel, urgent.filter(|_| !self.is_due))).await?;
        }
        Ok(if let Memory::Ready(node) = memory { Some(node) } else { None })
    }
}

impl Drop for Turn<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.has_come() {
            self.queue.serving.store(self.ticket.wrapping_add(1), Release);
        }
        // The next operation's thread may be asleep.
        Runtime::get().doorbell.ring();
    }
}

/// The first rank of each host makes its slots. If any rank cannot have them, none does.
async fn set_up(
    channel: &Channel<'_>,
    urgent: Option<(usize, &dyn Reduction)>,
) -> mpi_coll::Result<Memory> {
    let (comm, runtime) = (channel.comm(), channel.comm().runtime());
    let (collective, ranks) =
        (comm.placement().collective(channel), comm.placement().companions(comm));
    if let Some((bytes, op)) = urgent {
        collective.announce_allreduce(bytes, op).await?;
    }
    if ranks.len() == 1 {
        return collective.all(true).await.map(|_| Memory::None);
    }
    let (geometry, position) = (
        Geometry::new(ranks.len(), runtime.cores()),
        ranks.partition_point(|&rank| rank < comm.rank()),
    );
    let made = (position == 0)
        .then(|| runtime.slots.make(ranks.len(), geometry.bytes(), geometry.flag_bytes()));
    let mut location = made.and_then(Result::ok).unwrap_or_default();
    collective.bcast_within_host(bytemuck::bytes_of_mut(&mut location)).await?;
    let slots =
        (location != Location::default()).then(|| runtime.slots.join(location, geometry.bytes()));
    let slots = slots.and_then(Result::ok);
    let (true, Some(slots)) = (collective.all(slots.is_some()).await?, slots) else {
        return Ok(Memory::None);
    };
    let processes = ranks.iter().filter_map(|&rank| comm.group().process(rank));
    let doorbells = processes.map(|process| runtime.doorbell_of(process)).collect();
    // SAFETY: the host's ranks all have this geometry, and the queue keeps their operations in order.
    Ok(Memory::Ready(unsafe {
        Node::new(HostSlots { slots, doorbells, runtime }, geometry, position)
    }))
}

/// Waits until `look` finds something in memory, whose writer rings this process's doorbell.
#[inline(always)]
fn watch<T>(mut may_spin: bool, mut look: impl FnMut() -> Option<T>) -> impl Future<Output = T> {
    poll_fn(
        #[inline(always)]
        move |context| {
            let mut looks = if std::mem::take(&mut may_spin) && !Runtime::is_task(context.waker()) {
                LOOKS
            } else {
                0
            };
            loop {
                match look() {
                    Some(found) => return Poll::Ready(found),
                    None if looks == 0 => break,
                    None => looks -= 1,
                }
                std::hint::spin_loop();
            }
            context.waker().wake_by_ref();
            Poll::Pending
        },
    )
}

pub struct HostSlots {
    slots: Slots,
    doorbells: Box<[Doorbell]>,
    runtime: &'static Runtime,
}

// SAFETY: the slots are as long as the geometry, aligned to a page, used by one node on each rank,
// and order their flags as required.
unsafe impl mpi_coll::node::Slots for HostSlots {
    #[inline(always)]
    fn base(&self) -> NonNull<u8> {
        NonNull::new(self.slots.as_ptr()).expect("a mapping is not at address 0")
    }

    #[inline(always)]
    fn load(&self, flag: usize) -> u64 {
        self.slots.load(flag)
    }

    #[inline(always)]
    fn store(&self, flag: usize, value: u64) {
        self.slots.store(flag, value);
    }

    #[inline(always)]
    fn add(&self, flag: usize, value: u64) -> u64 {
        self.slots.add(flag, value)
    }

    #[inline(always)]
    fn wait<T>(&self, look: impl FnMut() -> Option<T>) -> impl Future<Output = T> {
        watch(self.runtime.may_hog(), look)
    }

    #[inline(always)]
    fn swap(&self, flag: usize, value: u64) -> u64 {
        self.slots.swap(flag, value)
    }

    #[inline(always)]
    fn wait_in_doubt<T>(
        &self,
        mut look: impl FnMut() -> Option<T>,
        mut doubt: impl FnMut() -> Option<T>,
    ) -> impl Future<Output = T> {
        // Doubt reads a line that a root is about to write, so the first spin does without it.
        let mut trust = if self.runtime.may_hog() { LOOKS } else { 0 };
        self.wait(move || {
            trust = trust.saturating_sub(1);
            look().or_else(|| if trust == 0 { doubt() } else { None })
        })
    }

    #[inline(always)]
    fn copy(to: &mut [u8], from: &[u8]) {
        mpi_shm::copy::cached(to, from);
    }

    #[inline(always)]
    fn wake(&self, ranks: Range<usize>) {
        self.doorbells[ranks].iter().for_each(Doorbell::ring);
    }
}
