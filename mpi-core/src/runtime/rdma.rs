//! Starting the verbs transport, and saying why when TCP is used in its place.

use std::io;

use super::settings::{Settings, Transport};
use super::{RUNTIME, Runtime};
use crate::os;
use crate::transport::Transports;
use crate::transport::verbs::Terms;

/// The segment's note of the rank that has warned for this host.
const WARNER: usize = mpi_shm::Segment::NOTES - 1;

/// Opens an RDMA port, if this rank is to have one. Returns why one that is active cannot be used.
pub fn open(transports: &mut Transports, settings: &Settings) -> io::Result<Option<io::Error>> {
    let is_required = settings.transport == Transport::Verbs;
    if !(is_required || settings.transport == Transport::Auto && mpi_verbs::has_active_port()) {
        return Ok(None);
    }
    match transports.open_fabric(&Terms { port: &settings.verbs_port, is_required, warn }) {
        Err(cause) if is_required => {
            Err(io::Error::other(format!("TUTTI_TRANSPORT is verbs, but: {cause}")))
        }
        outcome => Ok(outcome.err()),
    }
}

/// Of ranks in a row that have no port, the first speaks for all.
pub fn explain(runtime: &Runtime, cause: &io::Error) {
    let has_port =
        |rank| runtime.engine().transports.directory.contact(rank).is_ok_and(|it| it.rdma.exists());
    if runtime.process.checked_sub(1).is_none_or(has_port) {
        warn(&cause.to_string());
    }
}

/// Once for each host.
fn warn(cause: &str) {
    static ONCE: std::sync::Once = std::sync::Once::new();
    let Some(runtime) = RUNTIME.get() else { return };
    let (rank, mark) = (runtime.process, u64::from(runtime.process) + 1);
    if runtime.segment.note(WARNER, mark) == mark {
        let host = os::host_name();
        ONCE.call_once(|| eprintln!("tutti: rank {rank} on {host}: using TCP, not verbs: {cause}"));
    }
}

/// What `mpiexec --info` says.
pub fn survey(port: &str) -> io::Result<String> {
    if !mpi_verbs::has_active_port() {
        return Err(io::Error::other("this host has no active InfiniBand or RoCE port"));
    }
    let config = mpi_verbs::Config {
        own: 0,
        prove: Box::new(|_| Default::default()),
        locked_limit: mpi_verbs::locked_memory_limit(),
    };
    let device = mpi_verbs::plugin::open(port)?;
    let limits = device.limits();
    let pools = mpi_verbs::Endpoint::new(device, config)?.registered_bytes() >> 10;
    Ok(format!("between hosts, at {}; MTU {}, {pools} KiB of buffers", limits.address, limits.mtu))
}
