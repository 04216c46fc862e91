//! What the kernel can tell of whether a process might still go on by itself.

use std::fs;
use std::net::TcpStream;
use std::os::fd::AsRawFd;

/// The system's number of this thread.
pub fn system_thread_id() -> u32 {
    rustix::thread::gettid().as_raw_nonzero().get() as u32
}

/// Whether the peer has yet to acknowledge bytes that were written.
pub fn has_unacknowledged(stream: &TcpStream) -> bool {
    let mut bytes: libc::c_int = 0;
    // SAFETY: SIOCOUTQ, which has this number, writes one int.
    unsafe { libc::ioctl(stream.as_raw_fd(), libc::TIOCOUTQ, &raw mut bytes) == 0 && bytes > 0 }
}

/// Whether a line of /proc's `syscall` shows a wait without a time limit, which only another of the
/// process's `threads` can end: on a private futex, or for the end of one of them.
fn waits_for_a_thread(line: &str, threads: &[u32]) -> bool {
    let mut words = line.split_whitespace();
    let is_futex = words.next().and_then(|call| call.parse().ok()) == Some(libc::SYS_futex);
    let mut arguments = words.filter_map(|word| u64::from_str_radix(word.get(2..)?, 16).ok());
    let [_, Some(operation), Some(value), Some(0)] = [(); 4].map(|()| arguments.next()) else {
        return false;
    };
    let operation = operation as i32;
    is_futex
        && matches!(operation & libc::FUTEX_CMD_MASK, libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET)
        && (operation & libc::FUTEX_PRIVATE_FLAG != 0 || threads.contains(&(value as u32)))
}

/// If all the program's threads but those that are `known` wait for each other, how often they have
/// run so far.
pub fn turns_of_blocked_threads(known: impl Fn(u32) -> bool) -> Option<u64> {
    let entries = fs::read_dir("/proc/self/task").ok()?;
    let threads = entries.map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let (threads, mut turns) = (threads.collect::<Option<Vec<u32>>>()?, 0);
    for thread in threads.iter().filter(|&&thread| !known(thread)) {
        let read = |file| fs::read(format!("/proc/self/task/{thread}/{file}")).ok();
        let status = String::from_utf8_lossy(&read("status")?).into_owned();
        if status.starts_with("Name:\ttutti-") && *thread != std::process::id() {
            continue;
        }
        waits_for_a_thread(str::from_utf8(&read("syscall")?).ok()?, &threads).then_some(())?;
        let switches = status.lines().filter_map(|line| line.split_once("ctxt_switches:"));
        turns += switches.filter_map(|(_, count)| count.trim().parse::<u64>().ok()).sum::<u64>();
    }
    Some(turns)
}
