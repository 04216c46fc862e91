//! How the ranks of a job find each other.
//!
//! The first rank of each machine offers a segment to the others. The launcher's placement only
//! says whom to ask: a rank that cannot fetch the segment, as in a container of its own, makes
//! itself one and is then a host apart.

use std::collections::HashMap;
use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use bytemuck::{Pod, Zeroable};
use mpi_launch::{Client, cpus};
use mpi_shm::{Endpoint, Segment, SlotPool};

use super::lock::BiasedLock;
use super::settings::{Settings, Transport};
use super::{RUNTIME, Runtime};
use crate::coll::SLOT_BUDGET;
use crate::engine::{Engine, SingleCopy};
use crate::error::other;
use crate::launcher::{find_launcher, launcher};
use crate::transport::{Contact, Identity, Key, Process, Roll, Transports, from_text, to_text};
use crate::{Result, os};

/// Tells spawned ranks where their parent offers its segment.
pub const PARENT_SEGMENT_VARIABLE: &str = "TUTTI_PARENT_SEGMENT";

/// The launcher's keys.
const JOB_KEY: &str = "tutti-job";
const MACHINE_KEY: &str = "tutti-machine";
const SEGMENT_KEY: &str = "tutti-segment";
const CONTACT_KEY: &str = "tutti-contact";

/// A segment's notes.
const SEGMENT_ID: usize = 0;
pub const FOUNDING_JOB: usize = 1;
const CORES: usize = 2;

/// What rank 0 tells all.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Charter {
    job: u64,
    secret: Key,
    forced_network: u64,
}

fn get(client: &Client, owner: u32, key: &str) -> io::Result<String> {
    let value = client.get(owner, key).map_err(io::Error::other)?;
    value.ok_or_else(|| io::Error::other(format!("rank {owner} does not run on this library")))
}

fn get_data<T: Pod>(client: &Client, owner: u32, key: &str) -> io::Result<T> {
    from_text(&get(client, owner, key)?)
        .map_err(|cause| io::Error::other(format!("cannot work with rank {owner}: {cause}")))
}

fn put(client: &Client, key: &str, value: &str) -> io::Result<()> {
    client.put(key, value).map_err(io::Error::other)
}

fn barrier(client: &Client) -> io::Result<()> {
    if client.size() > 1 { client.barrier().map_err(io::Error::other) } else { Ok(()) }
}

/// For each rank, the first rank of its machine and its own place among that machine's.
fn placement(client: &Client) -> io::Result<Vec<(Process, u32)>> {
    if let Some(hosts) = client.hosts().map_err(io::Error::other)? {
        return Ok(number(hosts));
    }
    put(client, MACHINE_KEY, &os::network_name()?)?;
    barrier(client)?;
    Ok(number(
        (0..client.size()).map(|rank| get(client, rank, MACHINE_KEY)).collect::<io::Result<_>>()?,
    ))
}

fn number<T: Eq + std::hash::Hash>(machines: Vec<T>) -> Vec<(Process, u32)> {
    let mut seen = HashMap::new();
    let place = |(machine, rank)| {
        let (first, count) = seen.entry(machine).or_insert((rank, 0));
        *count += 1;
        (*first, *count - 1)
    };
    machines.into_iter().zip(0..).map(place).collect()
}

/// A segment, and the first of the numbers in it that are kept for this job's ranks.
fn new_segment(members: usize) -> io::Result<(Segment, usize)> {
    let segment = Segment::new()?;
    let first = segment.reserve(members)?.start;
    Ok((segment, first))
}

fn parents_segment(members: usize) -> Option<(Segment, usize)> {
    let segment = Segment::fetch(&std::env::var(PARENT_SEGMENT_VARIABLE).ok()?).ok()?;
    let first = segment.reserve(members).ok()?.start;
    Some((segment, first))
}

fn leaders_segment(client: &Client, leader: Process) -> io::Result<Option<(Segment, usize)>> {
    let offer = get(client, leader, SEGMENT_KEY)?;
    let fetch =
        |(address, first): (&str, &str)| Some((Segment::fetch(address).ok()?, first.parse().ok()?));
    Ok(offer.split_once(':').and_then(fetch))
}

struct Joined {
    transports: Transports,
    segment: Segment,
    job: u64,
    /// The ranks on this machine.
    neighbours: Vec<Process>,
    is_networked: bool,
    /// Whether this rank's segment is not the one that the placement implies.
    is_out_of_place: bool,
    /// Why an active RDMA port is not used.
    verbs_failure: Option<io::Error>,
}

fn join(client: &Client, settings: &Settings) -> io::Result<Joined> {
    let (rank, size) = (client.rank(), client.size());
    let mut places = placement(client)?;
    let neighbours: Vec<_> =
        (0..size).filter(|&other| places[other as usize].0 == places[rank as usize].0).collect();
    let forces_network = matches!(settings.transport, Transport::Tcp | Transport::Verbs);
    let forced_network = if forces_network { settings.transport as u64 } else { 0 };
    if forces_network {
        places = (0..size).map(|rank| (rank, 0)).collect();
    }
    let (leader, place) = places[rank as usize];
    let members = if forces_network { 1 } else { neighbours.len() };

    let mut charter = Charter {
        job: client.job_number().unwrap_or(getrandom::u64()?),
        secret: Key::random()?,
        forced_network,
    };
    let (mut home, mut offer) = (None, None);
    if rank == leader {
        let inherited = if forces_network { None } else { parents_segment(members) };
        let (segment, first) = home.insert(inherited.map_or_else(|| new_segment(members), Ok)?);
        if members > 1 {
            put(
                client,
                SEGMENT_KEY,
                &format!("{}:{first}", offer.insert(segment.offer()?).address()),
            )?;
        }
    }
    if rank == 0 && size > 1 {
        put(client, JOB_KEY, &to_text(&charter))?;
    }
    barrier(client)?;
    if rank > 0 {
        charter = get_data(client, 0, JOB_KEY)?;
    }
    if charter.forced_network != forced_network {
        return Err(io::Error::other(
            "TUTTI_TRANSPORT must be the same for all ranks, but differs from rank 0's",
        ));
    }
    if rank != leader {
        home = leaders_segment(client, leader)?;
    }
    let is_apart = home.is_none();
    let (segment, first) = home.map_or_else(|| new_segment(members), Ok)?;

    let Charter { job, secret, .. } = charter;
    let implied_id = |rank: Process| job.wrapping_add(rank.into());
    segment.note(FOUNDING_JOB, job);
    let id = segment.note(SEGMENT_ID, implied_id(if is_apart { rank } else { leader }));
    let (identity, member) = (Identity { job, rank }, first + place as usize);
    let endpoint = Endpoint::join(&segment, member, identity.to_words())?;
    barrier(client)?;
    drop(offer);

    let mut is_networked = members < size as usize;
    let mut roll = Vec::with_capacity(places.len());
    for (other, (its_leader, its_place)) in (0..).zip(places) {
        let its_member = first + its_place as usize;
        roll.push(match its_leader == leader {
            true if segment.has_joined(its_member) => (id, its_member as u32),
            true => (implied_id(other) ^ 1 << 63, 0),
            false => (implied_id(its_leader), 0),
        });
        is_networked |= roll[other as usize].0 != id;
    }
    if is_networked && settings.transport == Transport::Shm {
        return Err(io::Error::other("TUTTI_TRANSPORT is shm, but not all ranks can share memory"));
    }
    let own = Contact::new(identity, id, member as u32, &os::host_name());
    let lookup = |rank| get_data(launcher(), rank, CONTACT_KEY);
    let mut transports = Transports::new(
        Roll { own, secret, places: roll, lookup },
        endpoint,
        settings.tcp.clone(),
    )?;
    let mut verbs_failure = None;
    if is_networked {
        transports.listen()?;
        verbs_failure = super::rdma::open(&mut transports, settings)?;
        put(client, CONTACT_KEY, &to_text(&transports.directory.own))?;
        barrier(client)?;
    }
    Ok(Joined {
        transports,
        segment,
        job,
        neighbours,
        is_networked,
        is_out_of_place: id != implied_id(leader),
        verbs_failure,
    })
}

/// What start-up finds out without waiting for any other process.
pub struct Prelude {
    settings: Settings,
    /// The thread that is to be favoured.
    founder: usize,
}

pub fn prepare() -> Result<Prelude> {
    // While there is one thread, this takes microseconds; later, milliseconds.
    os::enable_fencing_all_threads();
    let client = find_launcher()?;
    if client.rank() == 0 {
        super::misspelled_variables().iter().for_each(|remark| eprintln!("tutti: {remark}"));
    }
    Ok(Prelude { settings: Settings::from_env()?, founder: os::thread_id() })
}

pub fn start(Prelude { settings, founder }: Prelude) -> Result<&'static Runtime> {
    let client = launcher();
    let Joined {
        transports,
        segment,
        job,
        neighbours,
        is_networked,
        is_out_of_place,
        verbs_failure,
    } = join(client, &settings).map_err(other)?;
    let runtime = RUNTIME.get_or_init(|| Runtime {
        process: client.rank(),
        processes: client.size(),
        keeps_going: client.keeps_going(),
        doorbell: transports.doorbell().clone(),
        heap: transports.heap().clone(),
        slots: SlotPool::new(transports.heap().clone(), SLOT_BUDGET),
        engine: BiasedLock::new(Engine::new(transports, settings.unexpected_limit), founder),
        segment,
        job,
        neighbours: neighbours.len(),
        place: neighbours.partition_point(|&other| other < client.rank()),
        cores: AtomicUsize::new(0),
        contexts_made: AtomicU64::new(0),
        send_buffers: Default::default(),
        agent: Default::default(),
        answers: Default::default(),
    });
    verbs_failure.inspect(|cause| super::rdma::explain(runtime, cause));
    if is_networked {
        let mut is_any_out_of_place = [is_out_of_place.into()];
        runtime.pool_bits(&Vec::from_iter(0..client.size()), &mut is_any_out_of_place)?;
        if is_any_out_of_place != [0] {
            runtime.engine().transports.directory.ask_every_rank().map_err(other)?;
        }
    }
    let cores = count_cores(runtime, &neighbours)?;
    runtime.cores.store(runtime.segment.note(CORES, cores as u64) as usize, Relaxed);
    let usual = if runtime.is_crowded() { SingleCopy::ByReceiver } else { SingleCopy::Measured };
    crate::explain::start(settings.checks);
    runtime.engine().set_single_copy(settings.single_copy.unwrap_or(usual));
    let (file, offset) = runtime.segment.doorbell_place(runtime.member() as usize);
    client.hand_over_bell(file, offset).map_err(other)?;
    client.await_formation().map_err(other)?;
    Ok(runtime)
}

/// The CPUs that the ranks of this machine may use between them, or their quota if that is less.
fn count_cores(runtime: &Runtime, neighbours: &[Process]) -> Result<usize> {
    const MOST_CPUS: usize = 8192;
    let mut bits = [0; 2 + MOST_CPUS / 8];
    let [low, high, usable @ ..] = &mut bits;
    if runtime.process == neighbours[0] && neighbours.len() > 1 {
        [*low, *high] =
            cpus::quota().map_or(0, |quota| quota.clamp(1, MOST_CPUS) as u16).to_le_bytes();
    }
    for cpu in cpus::inherited().unwrap_or_default() {
        usable[cpu % MOST_CPUS / 8] |= 1 << (cpu % 8);
    }
    runtime.pool_bits(neighbours, &mut bits)?;
    let [low, high, usable @ ..] = bits;
    let usable = usable.iter().map(|bits| bits.count_ones() as usize).sum::<usize>().max(1);
    Ok(match u16::from_le_bytes([low, high]) {
        0 => usable,
        quota => usable.min(quota.into()),
    })
}
