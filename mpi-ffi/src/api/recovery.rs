//! Going on after processes have died: the calls of ULFM, the MPI Forum's proposal.

use mpi_core::Group;

use super::numbers::length;
use super::prelude::*;

#[procedure(name = "MPIX_Comm_revoke")]
fn comm_revoke(comm: &Comm) -> Result<()> {
    comm.revoke()
}

#[procedure(name = "MPIX_Comm_is_revoked")]
fn comm_is_revoked(comm: &Comm, flag: Out<bool>) -> Result<()> {
    flag.set(comm.is_revoked())
}

#[procedure(name = "MPIX_Comm_shrink")]
fn comm_shrink(comm: &Comm, newcomm: Out<Comm>) -> Result<()> {
    newcomm.set_raw(MPI_COMM_NULL);
    newcomm.set(comm.shrink()?)
}

#[procedure(name = "MPIX_Comm_agree")]
fn comm_agree(comm: &Comm, flag: Out<c_int>) -> Result<()> {
    let mut bits = flag.get().cast_unsigned();
    let outcome = comm.agree(&mut bits);
    flag.set(bits.cast_signed()).and(outcome)
}

#[procedure(name = "MPIX_Comm_get_failed")]
fn comm_get_failed(comm: &Comm, failedgrp: Out<Group>) -> Result<()> {
    failedgrp.set(comm.failed())
}

#[procedure(name = "MPIX_Comm_ack_failed")]
fn comm_ack_failed(comm: &Comm, num_to_ack: c_int, num_acked: Out<c_int>) -> Result<()> {
    num_acked.set(comm.acknowledge(length(num_to_ack, "num_to_ack")? as u32).cast_signed())
}

#[procedure(name = "MPIX_Comm_failure_ack")]
fn comm_failure_ack(comm: &Comm) -> Result<()> {
    comm.acknowledge(u32::MAX);
    Ok(())
}

#[procedure(name = "MPIX_Comm_failure_get_acked")]
fn comm_failure_get_acked(comm: &Comm, failedgrp: Out<Group>) -> Result<()> {
    let acknowledged = Vec::from_iter(0..comm.acknowledge(0).cast_signed());
    failedgrp.set(comm.failed().include(&acknowledged)?)
}
