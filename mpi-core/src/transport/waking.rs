//! How a thread that has found news tells those who may be waiting for it.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;

use mpi_shm::Doorbell;

/// What a network's watcher calls when there is work for the engine and nobody polls.
pub type Hook = Arc<dyn Fn() + Send + Sync>;

/// Rings for news that has been published. Unlike a plain ring, this cannot be missed.
pub fn rouse(doorbell: &Doorbell) {
    fence(SeqCst);
    doorbell.ring();
}
