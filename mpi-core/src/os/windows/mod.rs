pub mod file;
mod network;
mod poller;
mod stack;
mod stalls;

pub use network::*;
pub use poller::*;
pub use stack::entry_point;
pub use stalls::*;

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::atomic::AtomicPtr;
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_RESERVE, PAGE_READONLY, PAGE_READWRITE, VirtualAlloc, VirtualProtect,
};
use windows_sys::Win32::System::Performance::{QueryPerformanceCounter, QueryPerformanceFrequency};
use windows_sys::Win32::System::SystemInformation::{
    COMPUTER_NAME_FORMAT, ComputerNamePhysicalDnsHostname, GetComputerNameExW,
};
use windows_sys::Win32::System::Threading::{
    FlushProcessWriteBuffers, GetCurrentProcess, GetCurrentThread, SetThreadPriority,
    THREAD_PRIORITY_ABOVE_NORMAL, TerminateProcess,
};

const PAGE: usize = 4096;
const NANOSECONDS: u64 = 1_000_000_000;

/// A number that no other living thread has. Unlike a `thread_local!`, it costs no call.
#[inline(always)]
pub fn thread_id() -> usize {
    let id: usize;
    // SAFETY: the thread's environment block holds its own address there, for `NtCurrentTeb`.
    unsafe {
        std::arch::asm!("mov {}, gs:0x30", out(reg) id, options(nostack, pure, nomem, preserves_flags));
    }
    id
}

pub fn enable_fencing_all_threads() -> bool {
    true
}

/// Has every running thread of this process pass a full memory fence.
pub fn fence_all_threads() {
    /// Not from the heap, whose pages must stay writable.
    static SPARE: Mutex<AtomicPtr<c_void>> = Mutex::new(AtomicPtr::new(null_mut()));
    // SAFETY: the call has no preconditions.
    unsafe { FlushProcessWriteBuffers() };
    // Under Wine 8 that does nothing. Taking a right from a page interrupts the same cores.
    let Ok(mut spare) = SPARE.lock() else { return };
    let (page, mut former) = (spare.get_mut(), 0);
    // SAFETY: the page is ours alone, and ends as it began.
    unsafe {
        if page.is_null() {
            *page = VirtualAlloc(null(), PAGE, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
        }
        if !page.is_null() {
            page.cast::<u8>().write_volatile(1);
            VirtualProtect(*page, PAGE, PAGE_READONLY, &mut former);
            VirtualProtect(*page, PAGE, PAGE_READWRITE, &mut former);
        }
    }
}

pub fn page_size() -> usize {
    PAGE
}

pub fn host_name() -> String {
    computer_name(ComputerNamePhysicalDnsHostname).unwrap_or_default()
}

fn computer_name(format: COMPUTER_NAME_FORMAT) -> std::io::Result<String> {
    let mut name = [0; 512];
    let mut len = name.len() as u32;
    // SAFETY: the call is told the length of the buffer.
    match unsafe { GetComputerNameExW(format, name.as_mut_ptr(), &mut len) } {
        0 => Err(std::io::Error::last_os_error()),
        _ => Ok(String::from_utf16_lossy(&name[..len as usize])),
    }
}

static TICKS_PER_SECOND: LazyLock<u64> = LazyLock::new(|| {
    let mut frequency = 1;
    // SAFETY: it writes only to `frequency`.
    unsafe { QueryPerformanceFrequency(&mut frequency) };
    frequency as u64
});

/// A clock that all processes of a host share.
#[inline]
pub fn clock() -> Duration {
    let mut ticks = 0;
    // SAFETY: it writes only to `ticks`.
    unsafe { QueryPerformanceCounter(&mut ticks) };
    let (ticks, rate) = (ticks as u64, *TICKS_PER_SECOND);
    Duration::new(ticks / rate, (ticks % rate * NANOSECONDS / rate) as u32)
}

pub fn clock_resolution() -> Duration {
    Duration::from_nanos(NANOSECONDS.div_ceil(*TICKS_PER_SECOND))
}

/// Writes out what the program's C streams hold, if it uses the same C library.
pub fn flush_c_streams() {
    // SAFETY: a null stream means all of them.
    unsafe { libc::fflush(null_mut()) };
}

/// Ends the process without running its exit handlers or those of its DLLs, which might call MPI.
pub fn exit_at_once(status: i32) -> ! {
    // SAFETY: the call has no preconditions.
    unsafe { TerminateProcess(GetCurrentProcess(), status as u32) };
    std::process::abort()
}

/// Windows handles signals on threads of their own.
pub fn spawn_without_signals(
    name: &str,
    run: impl FnOnce() + Send + 'static,
) -> std::io::Result<()> {
    std::thread::Builder::new().name(name.into()).spawn(run).map(drop)
}

/// Lets the calling thread take a busy core as soon as it wakes.
pub fn ask_for_prompt_turns() {
    // SAFETY: the call has no preconditions.
    unsafe { SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_ABOVE_NORMAL) };
}
