use std::ffi::{CStr, OsStr, OsString, c_char, c_int, c_void};
use std::io;
use std::net::TcpStream;
use std::os::fd::BorrowedFd;
use std::os::unix::ffi::OsStrExt;
use std::ptr::null_mut;

unsafe extern "C" {
    static stdout: *mut c_void;
    fn atexit(function: extern "C" fn()) -> c_int;
    fn fflush(stream: *mut c_void) -> c_int;
    fn setvbuf(stream: *mut c_void, buffer: *mut c_char, mode: c_int, size: usize) -> c_int;
}

/// Makes standard output go out line by line, so that none is lost when another rank ends the job.
pub fn buffer_output_by_line() {
    const LINE_BUFFERED: c_int = 1;
    static ONCE: std::sync::Once = std::sync::Once::new();
    // SAFETY: the stream is the C library's own, and keeps its own buffer.
    ONCE.call_once(|| unsafe {
        fflush(stdout);
        setvbuf(stdout, null_mut(), LINE_BUFFERED, 0);
    });
}

/// Has `function` run when the process exits. The library is never unloaded before that.
pub fn at_exit(function: extern "C" fn()) {
    // SAFETY: the function lives as long as the process.
    unsafe { atexit(function) };
}

/// A word of a command line, with its bytes as they are.
///
/// # Safety
/// `text` is a C string.
pub unsafe fn word(text: *const c_char) -> OsString {
    // SAFETY: the caller's promise.
    OsStr::from_bytes(unsafe { CStr::from_ptr(text) }.to_bytes()).into()
}

/// A second descriptor for one of the program's stream sockets, of any family.
pub fn socket(fd: c_int) -> io::Result<TcpStream> {
    if fd < 0 {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    // SAFETY: the borrow serves only for a call that fails cleanly on a closed descriptor.
    Ok(unsafe { BorrowedFd::borrow_raw(fd) }.try_clone_to_owned()?.into())
}
