pub mod file;
mod network;
mod stack;
mod stalls;

pub use network::*;
pub use stack::entry_point;
pub use stalls::*;

use std::time::Duration;

use rustix::thread::{MembarrierCommand, membarrier};
use rustix::time::ClockId;

/// A number that no other living thread has. Unlike a `thread_local!`, it costs no call.
#[inline(always)]
pub fn thread_id() -> usize {
    let id: usize;
    // SAFETY: the TLS ABI keeps the address of the thread's control block there.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("mov {}, fs:0", out(reg) id, options(nostack, pure, nomem, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("mrs {}, tpidr_el0", out(reg) id, options(nostack, pure, nomem, preserves_flags));
    }
    id
}

/// Returns whether [`fence_all_threads`] may be used.
pub fn enable_fencing_all_threads() -> bool {
    membarrier(MembarrierCommand::RegisterPrivateExpedited).is_ok()
}

/// Has every running thread of this process pass a full memory fence.
pub fn fence_all_threads() {
    membarrier(MembarrierCommand::PrivateExpedited).expect("membarrier is registered");
}

pub fn page_size() -> usize {
    // SAFETY: it takes only a number.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// A clock that all processes of a host share.
#[inline]
pub fn clock() -> Duration {
    // Through the C library: rustix's own way to the vDSO crashes under valgrind.
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only to `now`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
}

pub fn clock_resolution() -> Duration {
    rustix::time::clock_getres(ClockId::Monotonic).try_into().unwrap_or_default()
}

/// Writes out what the program's C streams hold.
pub fn flush_c_streams() {
    // SAFETY: a null stream means all of them.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

/// Ends the process without running its exit handlers, which might call MPI.
pub fn exit_at_once(status: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status) }
}

/// Starts a thread to which none of the program's signals is delivered.
pub fn spawn_without_signals(
    name: &str,
    run: impl FnOnce() + Send + 'static,
) -> std::io::Result<()> {
    // SAFETY: the sets are plain data, and the caller's mask is put back. The thread inherits the
    // full one, so there is no moment in which it could take a signal.
    unsafe {
        let (mut all, mut usual) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut usual);
        let thread = std::thread::Builder::new().name(name.into()).spawn(run);
        libc::pthread_sigmask(libc::SIG_SETMASK, &usual, std::ptr::null_mut());
        thread.map(drop)
    }
}

/// Asks for the shortest time slice, with which Linux 6.12 and later let the calling thread take a
/// busy core as soon as it wakes. Its share of the core stays the same.
pub fn ask_for_prompt_turns() {
    const SHORTEST_SLICE_NS: u64 = 100_000;
    // SAFETY: the attributes are plain data, whose size the kernel is told.
    unsafe {
        let mut attributes: libc::sched_attr = std::mem::zeroed();
        let size = size_of_val(&attributes);
        if libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attributes, size, 0) == 0
            && attributes.sched_policy == libc::SCHED_OTHER as u32
        {
            attributes.sched_runtime = SHORTEST_SLICE_NS;
            libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0);
        }
    }
}
