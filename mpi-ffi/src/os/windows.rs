use std::ffi::{CStr, OsString, c_char, c_int, c_void};
use std::io;
use std::net::TcpStream;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::BorrowedSocket;
use std::ptr::null_mut;

unsafe extern "C" {
    fn __acrt_iob_func(index: u32) -> *mut c_void;
    fn _onexit(function: extern "C" fn()) -> *mut c_void;
    fn fflush(stream: *mut c_void) -> c_int;
    fn setvbuf(stream: *mut c_void, buffer: *mut c_char, mode: c_int, size: usize) -> c_int;
}

#[link(name = "kernel32")]
unsafe extern "system" {
    fn GetModuleHandleExW(flags: u32, name: *const u16, module: *mut *mut c_void) -> c_int;
    fn MultiByteToWideChar(
        code_page: u32,
        flags: u32,
        bytes: *const u8,
        len: c_int,
        wide: *mut u16,
        room: c_int,
    ) -> c_int;
}

/// Keeps the library loaded, as `-z nodelete` does elsewhere: its threads and handlers outlast
/// `MPI_Finalize`.
#[used]
#[unsafe(link_section = ".CRT$XCU")]
static PIN: extern "C" fn() = {
    extern "C" fn pin() {
        const PIN_FROM_ADDRESS: u32 = 1 | 4;
        // SAFETY: the address lies in this module, and the call writes only the handle.
        unsafe { GetModuleHandleExW(PIN_FROM_ADDRESS, pin as *const u16, &mut null_mut()) };
    }
    pin
};

/// Makes standard output go out at once, so that none is lost when another rank ends the job. This
/// C library cannot buffer by the line.
pub fn buffer_output_by_line() {
    const UNBUFFERED: c_int = 4;
    // SAFETY: the stream is the C library's own.
    unsafe {
        let stdout = __acrt_iob_func(1);
        fflush(stdout);
        setvbuf(stdout, null_mut(), UNBUFFERED, 0);
    }
}

/// Has `function` run when the program exits. The `atexit` of a DLL would run it later, when all
/// other threads have been killed.
pub fn at_exit(function: extern "C" fn()) {
    // SAFETY: the function lives as long as the process, and its result is ignored.
    unsafe { _onexit(function) };
}

/// A word of a command line, or a path, in the process's code page, as `fopen` takes it.
///
/// # Safety
/// `text` is a C string.
pub unsafe fn word(text: *const c_char) -> OsString {
    const OF_THE_PROCESS: u32 = 0;
    // SAFETY: the caller's promise.
    let bytes = unsafe { CStr::from_ptr(text) }.to_bytes();
    // No code page makes more than one unit of a byte.
    let (mut wide, len) = (vec![0; bytes.len()], bytes.len().try_into().unwrap_or(0));
    // SAFETY: both buffers have at least that length.
    let used = unsafe {
        MultiByteToWideChar(OF_THE_PROCESS, 0, bytes.as_ptr(), len, wide.as_mut_ptr(), len)
    };
    OsString::from_wide(&wide[..used as usize])
}

/// A second handle for one of the program's stream sockets. Handles fit in 32 bits.
pub fn socket(fd: c_int) -> io::Result<TcpStream> {
    let raw = fd.try_into().map_err(|_| io::ErrorKind::InvalidInput)?;
    // SAFETY: the borrow serves only for a call that fails cleanly on anything but a socket.
    Ok(unsafe { BorrowedSocket::borrow_raw(raw) }.try_clone_to_owned()?.into())
}
