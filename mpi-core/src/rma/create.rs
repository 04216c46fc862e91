//! Making windows. Whatever fails on one member fails on all.

use std::ptr::{null, null_mut};
use std::sync::{Arc, OnceLock};

use bytemuck::{Pod, Zeroable, cast_slice_mut};
use mpi_shm::{Block, Location, Remote};
use mpi_verbs::RemoteAddress;

use super::control::Control;
use super::hints::NONCONTIGUOUS;
use super::{Flavor, Neighbour, Part, Peer, State, Window};
use crate::runtime::Runtime;
use crate::transport::verbs::Exposure;
use crate::{Comm, Error, ErrorClass, Info, Op, Result};

/// What each member tells the others.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Card {
    size: u64,
    unit: u64,
    memory: Remote,
    control: Location,
    /// One more than the key of its memory, if that can be reached by RDMA.
    key: u64,
}

/// What one member brings to a window.
struct Stake {
    part: Part,
    memory: Remote,
    blocks: Vec<Block>,
}

/// Returns each member's outcome to it, unless another's is a failure.
fn agree<T>(comm: &Comm, outcome: Result<T>) -> Result<T> {
    const NO_FAILURE: u64 = u64::MAX;
    let own = outcome.as_ref().map_or_else(
        |error| u64::from(comm.rank()) << u32::BITS | error.class() as u64,
        |_| NO_FAILURE,
    );
    let mut first = [0];
    comm.allreduce(&[own], &mut first, &Op::MIN)?;
    let value = outcome?;
    if first == [NO_FAILURE] {
        return Ok(value);
    }
    let (rank, class) = (first[0] >> u32::BITS, ErrorClass::ALL[first[0] as u32 as usize]);
    let cause = class.description();
    Err(Error::new(class, format_args!("rank {rank} cannot make its part of the window: {cause}")))
}

fn unmappable(cause: std::io::Error) -> Error {
    Error::new(ErrorClass::NoMem, format_args!("cannot map another rank's window: {cause}"))
}

impl Stake {
    fn over(runtime: &Runtime, part: Part, blocks: Vec<Block>) -> Self {
        Self { part, memory: Remote::new(part.base, part.size, &runtime.heap), blocks }
    }

    fn allocated(runtime: &Runtime, size: usize, unit: usize, info: &Info) -> Result<Self> {
        let page = crate::os::page_size();
        let align = info.memory_alignment().max(if size < page { 1 } else { page });
        let block = runtime.allocate(size, align)?;
        Ok(Self::over(runtime, Part { base: block.as_ptr(), size, unit }, vec![block]))
    }
}

impl Window {
    /// A window over `size` bytes at `base`, in which displacements count `unit` bytes. Collective.
    ///
    /// # Safety
    /// The bytes stay valid until the window is freed. The others may use them at any time, so
    /// this process uses them only as MPI's rules for epochs allow.
    pub unsafe fn create(comm: &Comm, part: Part, info: &Info) -> Result<Self> {
        comm.require_intra()?;
        let stake = if part.base.is_null() && part.size > 0 {
            let problem = format_args!("the base is null, but the size is {}", part.size);
            Err(Error::new(ErrorClass::Base, problem))
        } else {
            Ok(Stake::over(comm.runtime(), part, Vec::new()))
        };
        Self::open(comm, Flavor::Create, stake, info)
    }

    /// A window over `size` new bytes, which hold anything. Collective.
    pub fn allocate(comm: &Comm, size: usize, unit: usize, info: &Info) -> Result<Self> {
        comm.require_intra()?;
        Self::open(comm, Flavor::Allocate, Stake::allocated(comm.runtime(), size, unit, info), info)
    }

    /// As [`allocate`](Self::allocate), on one host, with each part right after the one before
    /// unless `alloc_shared_noncontig` is set.
    pub fn allocate_shared(comm: &Comm, size: usize, unit: usize, info: &Info) -> Result<Self> {
        comm.require_intra()?;
        let runtime = comm.runtime();
        let host = runtime.host_of(runtime.process);
        if comm.group().processes().any(|process| runtime.host_of(process) != host) {
            let problem =
                "not all ranks share memory: split the communicator by MPI_COMM_TYPE_SHARED";
            return Err(Error::new(ErrorClass::RmaShared, problem));
        }
        let mut wishes = vec![[0; 2]; comm.size() as usize];
        let may_scatter = info.flag(NONCONTIGUOUS) == Some(true);
        comm.allgather(&[size, may_scatter.into()], wishes.as_flattened_mut())?;
        let stake = match wishes.iter().all(|&[_, may_scatter]| may_scatter == 1) {
            // Programs tell an empty part by its null base.
            true if size == 0 => {
                Ok(Stake::over(runtime, Part { base: null_mut(), size, unit }, vec![]))
            }
            true => Stake::allocated(runtime, size, unit, info),
            false => Self::stake_in_one_block(comm, &wishes, unit, info),
        };
        Self::open(comm, Flavor::Shared, stake, info)
    }

    /// The first member allocates for all. The others learn their bases when they map their parts.
    fn stake_in_one_block(
        comm: &Comm,
        wishes: &[[usize; 2]],
        unit: usize,
        info: &Info,
    ) -> Result<Stake> {
        let rank = comm.rank() as usize;
        let sum =
            |some: &[[usize; 2]]| some.iter().fold(0, |sum, wish| wish[0].saturating_add(sum));
        let whole = (rank == 0).then(|| Stake::allocated(comm.runtime(), sum(wishes), unit, info));
        let whole = agree(comm, whole.transpose())?;
        let mut memory = [whole.as_ref().map(|whole| whole.memory).unwrap_or_default()];
        comm.bcast::<u64>(cast_slice_mut(&mut memory), 0)?;
        let (base, blocks) = whole.map_or((null_mut(), vec![]), |it| (it.part.base, it.blocks));
        let memory = memory[0].advanced(sum(&wishes[..rank]));
        Ok(Stake { part: Part { base, size: wishes[rank][0], unit }, memory, blocks })
    }

    /// A window over no memory, until some is [attached](Self::attach). Collective.
    pub fn create_dynamic(comm: &Comm, info: &Info) -> Result<Self> {
        comm.require_intra()?;
        let part = Part { base: null_mut(), size: 0, unit: 1 };
        Self::open(comm, Flavor::Dynamic, Ok(Stake::over(comm.runtime(), part, Vec::new())), info)
    }

    fn open(parent: &Comm, flavor: Flavor, stake: Result<Stake>, info: &Info) -> Result<Self> {
        let comm = parent.private_twin()?;
        let stake = stake.and_then(|stake| Ok((new_control(comm.runtime(), &stake.part)?, stake)));
        let exposure = stake.as_ref().ok().and_then(|(_, stake)| expose(&comm, &stake.part));
        let card = stake.as_ref().map_or(Card::default(), |(control, stake)| Card {
            size: stake.part.size as u64,
            unit: stake.part.unit as u64,
            memory: stake.memory,
            control: control.location(),
            key: exposure.as_ref().map_or(0, |exposure| u64::from(exposure.start.key) + 1),
        });
        let mut cards = vec![Card::default(); comm.size() as usize];
        parent.allgather::<u64>(cast_slice_mut(&mut [card]), cast_slice_mut(&mut cards))?;
        let state =
            stake.and_then(|(control, stake)| State::new(comm, flavor, control, stake, &cards));
        let state = agree(parent, state.and_then(State::with_agent))?;
        parent.confirm()?;
        *super::lock(&state.exposure) = exposure;
        let window = Self {
            service: state.needs_service().then(|| state.start_service()).transpose()?,
            state,
            epoch: Default::default(),
            flushes: Default::default(),
            locks_held: Default::default(),
            deferred: Default::default(),
            started: Default::default(),
            posted: Default::default(),
            is_posted: Default::default(),
            hints: Default::default(),
        };
        window.set_info(info).map(|()| window)
    }
}

/// Registers a part for RDMA, if this process has a port and any member is on another host.
fn expose(comm: &Comm, part: &Part) -> Option<Exposure> {
    let mut engine = comm.runtime().engine();
    let transports = &mut engine.transports;
    transports.fabric()?;
    let host_of = |process| transports.directory.host_of(process);
    let host = host_of(comm.runtime().process);
    comm.group().processes().find(|&process| host_of(process) != host)?;
    // SAFETY: the part stays until the window is closed, and is the members' to change.
    unsafe { transports.fabric()?.expose(part.base, part.size) }
}

fn new_control(runtime: &Runtime, part: &Part) -> Result<Block> {
    if part.unit == 0 {
        return Err(Error::new(ErrorClass::Disp, "the displacement unit is zero"));
    }
    if isize::try_from(part.size.max(part.unit)).is_err() {
        return Err(Error::new(ErrorClass::Size, "the window does not fit in the address space"));
    }
    Control::hold_as(runtime.member());
    let block = runtime.allocate(size_of::<Control>(), align_of::<Control>())?;
    // SAFETY: the block is new, and was made to fit.
    unsafe { block.as_ptr().cast::<Control>().write(Control::default()) };
    Ok(block)
}

impl Peer {
    fn new(runtime: &Runtime, process: u32, card: &Card) -> Result<Self> {
        let (size, unit) = (card.size as usize, card.unit as usize);
        let (mut base, mut mapped, mut control, mut neighbour) = (null_mut(), 0, null(), None);
        // A member with no unit has failed, which all are about to learn.
        if unit > 0 && runtime.host_of(process) == runtime.host_of(runtime.process) {
            let mut views = vec![runtime.heap.view(card.control).map_err(unmappable)?];
            control = views[0].as_ptr().cast_const().cast();
            if let Some(location) = card.memory.location() {
                views.push(runtime.heap.view(location).map_err(unmappable)?);
                (base, mapped) = (views[1].as_ptr(), size);
            }
            let (doorbell, agent) =
                (runtime.doorbell_of(process), runtime.agent_doorbell_of(process));
            neighbour =
                Some(Box::new(Neighbour { memory: card.memory, doorbell, agent, _views: views }));
        }
        let (grant, link) = (Default::default(), OnceLock::new());
        let key = card.key.checked_sub(1).filter(|_| neighbour.is_none());
        let exposed =
            key.map(|key| RemoteAddress { address: card.memory.address() as u64, key: key as u32 });
        Ok(Self { base, mapped, size, unit, control, grant, neighbour, exposed, link })
    }
}

impl State {
    fn new(
        comm: Comm,
        flavor: Flavor,
        control: Block,
        stake: Stake,
        cards: &[Card],
    ) -> Result<Self> {
        let (runtime, Stake { part: mut own, mut blocks, .. }) = (comm.runtime(), stake);
        let members = comm.group().processes().zip(cards);
        let mut peers: Box<[Peer]> = members
            .map(|(process, card)| Peer::new(runtime, process, card))
            .collect::<Result<_>>()?;
        let this = &mut peers[comm.rank() as usize];
        if flavor == Flavor::Shared {
            // Only in one mapping are the parts side by side.
            own.base = this.base;
        }
        (this.base, this.mapped) = (own.base, own.size);
        let control = {
            let words = control.as_ptr().cast_const().cast();
            blocks.push(control);
            words
        };
        let is_near = |&rank: &u32| peers[rank as usize].neighbour.is_some();
        let neighbours = (0..comm.size()).filter(is_near).collect();
        let (linked, has_links, attached, exposure) = Default::default();
        Ok(Self {
            peers,
            control,
            runtime,
            comm,
            flavor,
            own,
            neighbours,
            linked,
            has_links,
            attached,
            exposure,
            _blocks: blocks,
        })
    }

    /// Whether any member can reach this one only by messages.
    fn needs_service(&self) -> bool {
        let this = self.peers[self.comm.rank() as usize].neighbour.as_ref();
        let is_private = self.own.size > 0 && this.is_some_and(|this| !this.memory.is_shared());
        let is_closed = is_private || self.flavor == Flavor::Dynamic;
        self.neighbours.len() < self.peers.len() || (is_closed && self.peers.len() > 1)
    }

    fn with_agent(self) -> Result<Arc<Self>> {
        if self.needs_service() {
            self.runtime.start_agent()?;
        }
        Ok(Arc::new(self))
    }
}
