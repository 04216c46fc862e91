//! The choice of algorithm: pure functions of values that all ranks share.
//!
//! The thresholds between hosts lie at or just above the crossovers that the `crossovers` example
//! finds in the simulator, since leaving the first algorithm costs a rehearsal of it.
//! In each enum the first variant is the algorithm for small sizes.

const KIB: usize = 1024;

/// The bytes in each piece of a pipelined transfer.
pub const SEGMENT: usize = 32 * KIB;
/// The transfers that a rank has under way at once in a linear or pairwise algorithm.
pub const WINDOW: usize = 32;
/// The fan-out of the broadcast tree and the barrier.
pub const RADIX: usize = 4;
/// Up to this many ranks, blocks of varying sizes always travel directly.
pub const DIRECT_RANKS: usize = 32;
/// In larger groups, blocks of varying sizes up to this many bytes are routed.
pub const ROUTED_BYTES: usize = 256;
/// Up to this many ranks of a host are [flat](Shape::is_flat).
const FLAT_RANKS: usize = 16;

/// How far a group's messages travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Through one host's memory, where a transport pipelines each message by itself.
    Host,
    /// Between hosts.
    Network,
}

/// What the choice may know of a group.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// The number of ranks.
    pub ranks: usize,
    /// How far apart they are.
    pub reach: Reach,
}

impl Shape {
    /// The bytes that take as long to move as one message takes to arrive.
    fn latency_bytes(self) -> usize {
        match self.reach {
            Reach::Host => 4 * KIB,
            Reach::Network => 16 * KIB,
        }
    }

    /// Whether the ranks are so few and near that equal blocks travel directly at every size. There
    /// is then no choice to rehearse.
    #[inline]
    pub fn is_flat(self) -> bool {
        self.ranks <= if self.reach == Reach::Host { FLAT_RANKS } else { 3 }
    }

    fn levels(self) -> usize {
        self.ranks.next_power_of_two().ilog2() as usize
    }
}

/// The algorithms for a broadcast.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bcast {
    /// [`bcast_knomial`](crate::algorithms::bcast_knomial).
    Knomial,
    /// [`bcast_pipelined`](crate::algorithms::bcast_pipelined).
    Pipelined,
    /// [`bcast_scatter_allgather`](crate::algorithms::bcast_scatter_allgather).
    ScatterAllgather,
}

/// Chooses for a buffer of `bytes`.
pub fn bcast(shape: Shape, bytes: usize) -> Bcast {
    if shape.ranks <= 3 || bytes <= 3 * shape.latency_bytes() {
        Bcast::Knomial
    } else if bytes / shape.ranks >= 2 * shape.latency_bytes() {
        Bcast::ScatterAllgather
    } else {
        Bcast::Pipelined
    }
}

/// The algorithms for a gather or a scatter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rooted {
    /// Through a binomial tree.
    Binomial,
    /// Between the root and each rank.
    Linear,
}

/// Chooses for blocks of `bytes`.
pub fn rooted(shape: Shape, bytes: usize) -> Rooted {
    if !shape.is_flat() && bytes <= shape.latency_bytes() / 4 {
        Rooted::Binomial
    } else {
        Rooted::Linear
    }
}

/// The algorithms for an allgather.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allgather {
    /// [`allgather_bruck`](crate::algorithms::allgather_bruck).
    Bruck,
    /// [`allgather_ring`](crate::algorithms::allgather_ring).
    Ring,
}

/// Chooses for a result of `total` bytes.
pub fn allgather(shape: Shape, total: usize) -> Allgather {
    if total / shape.ranks <= shape.latency_bytes() { Allgather::Bruck } else { Allgather::Ring }
}

/// The algorithms for an alltoall.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alltoall {
    /// [`alltoall_bruck`](crate::algorithms::alltoall_bruck).
    Bruck,
    /// [`alltoall_pairwise`](crate::algorithms::alltoall_pairwise), or its form in place.
    Pairwise,
}

/// Chooses for blocks of `bytes`; `None` if the group is so small that it is always pairwise.
pub fn alltoall(shape: Shape, bytes: usize) -> Option<Alltoall> {
    let bruck = bytes * shape.levels() <= shape.latency_bytes() / 2;
    (shape.ranks > 8).then_some(if bruck { Alltoall::Bruck } else { Alltoall::Pairwise })
}

/// Whether leaders should carry an alltoall's blocks of `bytes` for hosts of up to `per_host` ranks.
pub fn alltoall_by_leaders(ranks: usize, per_host: usize, bytes: usize) -> bool {
    bytes <= 64 && ranks * per_host * bytes <= 16 * KIB * KIB
}

/// The algorithms for an allreduce.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allreduce {
    /// [`allreduce_doubling`](crate::algorithms::allreduce_doubling).
    Doubling,
    /// [`allreduce_rabenseifner`](crate::algorithms::allreduce_rabenseifner).
    Rabenseifner,
    /// [`allreduce_ring`](crate::algorithms::allreduce_ring).
    Ring,
}

/// Chooses for a buffer of `bytes`.
pub fn allreduce(shape: Shape, bytes: usize, commutative: bool) -> Allreduce {
    if bytes <= 2 * shape.latency_bytes() {
        Allreduce::Doubling
    } else if commutative
        && !shape.ranks.is_power_of_two()
        && bytes / shape.ranks >= shape.latency_bytes()
    {
        Allreduce::Ring
    } else {
        Allreduce::Rabenseifner
    }
}

/// The algorithms for a reduce.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduce {
    /// [`reduce_binomial`](crate::algorithms::reduce_binomial).
    Binomial,
    /// [`reduce_rabenseifner`](crate::algorithms::reduce_rabenseifner).
    Rabenseifner,
}

/// Chooses for a buffer of `bytes`.
pub fn reduce(shape: Shape, bytes: usize) -> Reduce {
    if shape.ranks < 8 || bytes <= 3 * shape.latency_bytes() {
        Reduce::Binomial
    } else {
        Reduce::Rabenseifner
    }
}

/// The algorithms for a reduce-scatter of a commutative operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReduceScatter {
    /// [`reduce_scatter_halving`](crate::algorithms::reduce_scatter_halving).
    Halving,
    /// [`reduce_scatter_ring`](crate::algorithms::reduce_scatter_ring).
    Ring,
}

/// Chooses for an input of `total` bytes, in a group that is not [flat](Shape::is_flat).
pub fn reduce_scatter(shape: Shape, total: usize) -> ReduceScatter {
    if total / shape.ranks <= shape.latency_bytes() {
        ReduceScatter::Halving
    } else {
        ReduceScatter::Ring
    }
}

/// Whether a [flat](Shape::is_flat) group should send all blocks of a reduce-scatter of `total` bytes
/// at once. Long ones that come out of turn would be copied once more.
pub fn reduce_scatter_at_once(shape: Shape, total: usize) -> bool {
    total <= SEGMENT * shape.ranks
}

/// Whether a reduce-scatter of `total` bytes over several hosts should go through their leaders.
pub fn reduce_scatter_by_leaders(total: usize) -> bool {
    total <= 16 * KIB
}

/// The algorithms for a scan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scan {
    /// [`scan_doubling`](crate::algorithms::scan_doubling).
    Doubling,
    /// [`scan_chain`](crate::algorithms::scan_chain).
    Chain,
}

/// Chooses for a buffer of `bytes`.
pub fn scan(shape: Shape, bytes: usize) -> Scan {
    if shape.ranks <= 2 || bytes <= SEGMENT || bytes * shape.levels() <= 2 * SEGMENT * shape.ranks {
        Scan::Doubling
    } else {
        Scan::Chain
    }
}
