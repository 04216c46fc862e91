//! Collective operations. Each is checked and turned into a [`Plan`], which can then be run,
//! started, or made persistent. The algorithms are those of `mpi-coll`, on packed bytes.
//!
//! ```
//! use mpi_core::{Datatype, Op, ThreadLevel};
//!
//! let universe = mpi_core::init(ThreadLevel::Single)?;
//! let world = universe.world();
//! let (mut sum, mut largest) = ([0], [world.rank()]);
//! world.allreduce(&[1], &mut sum, &Op::SUM)?;
//! mpi_core::scope(|scope| {
//!     let max = Op::MAX.reducer(Datatype::of::<u32>())?;
//!     world.plan_allreduce(None, (&mut largest).into(), max)?.start_in(scope)?.wait()
//! })?;
//! assert_eq!((sum, largest), ([world.size()], [world.size() - 1]));
//! # Ok::<(), mpi_core::Error>(())
//! ```

mod agreement;
mod blocking;
mod channel;
mod door;
mod everyone;
mod mishaps;
mod neighbours;
mod one_step;
mod packed;
mod placement;
mod plan;
mod reductions;
mod rooted;
mod sharing;
mod shortcut;
mod signature;
mod strays;
mod terms;
mod values;

pub use mpi_coll::algorithms::Prefix;
pub use plan::{Body, Plan};
pub use rooted::{Role, Root};
pub(crate) use sharing::{SLOT_BUDGET, Series};
pub(crate) use signature::Signature;
pub(crate) use strays::audit_strays;
