//! Reads and writes, and the life of registrations.

use mpi_verbs::{Direction, Mishap, RemoteAddress, Ticket};

use super::*;

impl Job {
    fn transfer(
        &mut self,
        direction: Direction,
        local: &mut [u8],
        remote: RemoteAddress,
    ) -> Ticket {
        // SAFETY: the tests keep their buffers as the tickets say.
        unsafe {
            self.endpoints[0].transfer(1, direction, (local.as_mut_ptr(), local.len()), remote)
        }
    }

    /// The peer does nothing meanwhile.
    fn await_transfer(&mut self, number: u64) {
        while self.endpoints[0].transfers_done(1).unwrap() < number {
            assert!(self.network.get().step(), "transfer {number} never ends");
            self.endpoints[0].poll();
        }
    }
}

#[test]
fn writes_and_reads_of_any_length_fit_any_device() {
    for seed in seeds() {
        println!("seed {seed}");
        let mut random = fastrand::Rng::with_seed(seed);
        let mut target = Model { locked_limit: None, ..random_model(&mut random) };
        target.limits.is_fork_safe = true;
        let mut job = Job::new(seed, &[random_model(&mut random), target]);
        job.chat(0, 1, 1, 0);
        let pools = job.network.get().nodes[0].locked();
        let longest = [100, 20_000, 600_000, 9 << 20][seed as usize % 4];
        let count = ((4 << 20) / longest).clamp(1, 100);
        let lengths = Vec::from_iter((0..count).map(|_| random.usize(1..longest)));
        let mut window = vec![0; count * longest];
        // SAFETY: it is released before it goes.
        let pin = unsafe { job.endpoints[1].hold(window.as_mut_ptr(), window.len()) }.unwrap();
        let start = window.as_ptr();
        let place = |index: usize| pin.remote(start.wrapping_add(index * longest));
        let spoil = |buffer: &mut [u8]| buffer.copy_from_slice(contents(1000, buffer.len()));

        let mut buffers =
            Vec::from_iter((0..count).map(|n| contents(n as u64, lengths[n]).to_vec()));
        for (index, buffer) in buffers.iter_mut().enumerate() {
            let ticket = job.transfer(Direction::Write, buffer, place(index));
            if ticket.is_borrowing && random.bool() {
                continue;
            }
            job.await_transfer(if ticket.is_borrowing { ticket.number } else { 0 });
            spoil(buffer);
        }
        let fence = job.endpoints[0].fence(1);
        job.await_transfer(fence);
        for (index, buffer) in buffers.iter_mut().enumerate() {
            assert!(
                window[index * longest..][..buffer.len()] == *contents(index as u64, buffer.len())
            );
            spoil(buffer);
            assert!(job.transfer(Direction::Read, buffer, place(index)).is_borrowing);
        }
        job.await_transfer(fence + count as u64);
        assert!(buffers.iter().zip(0..).all(|(buffer, n)| buffer == contents(n, buffer.len())));
        assert_eq!(job.network.get().nodes[0].locked(), pools, "a registration is left");
        job.endpoints[1].release(pin);
    }
}

#[test]
fn only_held_memory_is_registered_once_for_many_uses() {
    let mut job = Job::new(0, &[Model::default()]);
    let (mut buffer, pools) = (vec![0u8; 1 << 20], job.endpoints[0].registered_bytes());
    let (start, len, endpoint) = (buffer.as_mut_ptr(), buffer.len(), &mut job.endpoints[0]);
    // SAFETY: the buffer outlives every pin.
    unsafe {
        let [first, second] = [(); 2].map(|()| endpoint.lend(start, len, true).unwrap());
        assert_ne!(first.remote(start).key, second.remote(start).key);
        assert!(endpoint.lend(start, len, false).is_none());
        [first, second].into_iter().for_each(|pin| endpoint.unpin(pin));

        let window = endpoint.hold(start, len - 1).unwrap();
        let loan = endpoint.lend(start.add(1), 100, false).unwrap();
        assert_eq!(loan.remote(start).key, window.remote(start).key);
        assert!(endpoint.lend(start, len, false).is_none());
        endpoint.release(window);
        assert!(endpoint.lend(start, 100, false).is_none());
        assert_eq!(endpoint.registered_bytes(), pools + len - 1);
        endpoint.unpin(loan);
    }
    assert_eq!(job.network.get().nodes[0].locked(), pools);
}

#[test]
fn a_transfer_with_a_lost_peer_never_counts_as_done_and_pins_nothing() {
    let mut job = Job::new(0, &[Model::default(); 2]);
    job.chat(0, 1, 1, 0);
    let (pools, mut buffer) = (job.network.get().nodes[0].locked(), vec![0; 30 << 20]);
    job.network.get().nodes[1].is_cut_off = true;
    job.transfer(Direction::Read, &mut buffer, RemoteAddress { address: 4096, key: 1 });
    assert_eq!(job.network.get().nodes[0].locked(), pools + (16 << 20));
    assert!(matches!(job.await_mishap(0).0, Mishap::Lost(1, _)));
    assert_eq!(job.endpoints[0].transfers_done(1), None);
    assert_eq!(job.network.get().nodes[0].locked(), pools);
}
