//! This process's part of the page that `mpiexec --report` writes.

use std::collections::BTreeMap;
use std::sync::Mutex;

use mpi_launch::insight::{Amount, Profile};

use super::calls;
use crate::launcher::launcher;
use crate::mutex::lock;
use crate::runtime::Runtime;
use crate::tool::{Meter, Volume};
use crate::transport::Route;

/// When the run began, and its meter; and once the program has sent its last, its traffic.
static RUN: Mutex<Option<(u64, Result<Profile, Meter>)>> = Mutex::new(None);

pub(super) fn start() {
    *lock(&RUN) = Some((calls::now(), Err(Meter::start())));
}

fn traffic(runtime: &Runtime, meter: &Meter) -> Profile {
    let amount = |&Volume { messages, bytes }| Amount { messages, bytes };
    let (traffic, mut sent_to, mut by_transport) = (meter.read(), Vec::new(), BTreeMap::new());
    for (peer, volume) in (0..).zip(&traffic.sent_to).filter(|(_, volume)| volume.messages > 0) {
        let transport = match runtime.engine().transports.route(peer) {
            Route::Own => "within a process",
            Route::Shm(_) => "shared memory",
            Route::Tcp => "TCP",
            Route::Verbs => "verbs",
        };
        *by_transport.entry(transport.to_owned()).or_default() += amount(volume);
        sent_to.extend(runtime.number_of(peer).map(|number| (number, amount(volume))));
    }
    let by_size = traffic.sent_by_size.iter().map(amount).collect();
    Profile {
        sent_to,
        by_size,
        by_transport: by_transport.into_iter().collect(),
        ..Profile::default()
    }
}

/// Ends the counting of messages, before those of finalizing.
pub(super) fn stop_meter(runtime: &Runtime) {
    if let Some((_, stage)) = &mut *lock(&RUN)
        && let Err(meter) = stage
    {
        *stage = Ok(traffic(runtime, meter));
    }
}

pub(super) fn send() {
    if let Some((began, Ok(profile))) = lock(&RUN).take() {
        let (span, procedures) = (calls::now() - began, calls::accounts());
        launcher().send_note(&Profile { span, procedures, ..profile }.to_note());
    }
}
