//! Whether a process might still go on by itself. Where Windows does not tell, it might.

use std::net::TcpStream;

use windows_sys::Win32::System::Threading::GetCurrentThreadId;

/// The system's number of this thread.
pub fn system_thread_id() -> u32 {
    // SAFETY: the call has no preconditions.
    unsafe { GetCurrentThreadId() }
}

/// Whether the peer may have yet to acknowledge bytes that were written.
pub fn has_unacknowledged(_: &TcpStream) -> bool {
    true
}

/// What a thread waits for cannot be seen.
pub fn turns_of_blocked_threads(_known: impl Fn(u32) -> bool) -> Option<u64> {
    None
}
