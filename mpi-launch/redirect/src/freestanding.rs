//! What compiled code expects of a C library and of Rust's own. The accesses are volatile, so that
//! the compiler does not turn a loop into a call of its own function.

use core::ffi::c_int;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    crate::os::write_error(b"tutti: a fault in libtutti_redirect.so; try TUTTI_REDIRECT=never\n");
    crate::os::exit(127)
}

/// `core` names it, but nothing unwinds.
#[unsafe(no_mangle)]
extern "C" fn rust_eh_personality() {}

#[unsafe(no_mangle)]
unsafe extern "C" fn memcpy(to: *mut u8, from: *const u8, length: usize) -> *mut u8 {
    // SAFETY: the caller gives two areas of this length.
    (0..length).for_each(|at| unsafe { to.add(at).write_volatile(*from.add(at)) });
    to
}

#[unsafe(no_mangle)]
unsafe extern "C" fn memset(to: *mut u8, byte: c_int, length: usize) -> *mut u8 {
    // SAFETY: the caller gives an area of this length.
    (0..length).for_each(|at| unsafe { to.add(at).write_volatile(byte as u8) });
    to
}

#[unsafe(no_mangle)]
unsafe extern "C" fn memcmp(left: *const u8, right: *const u8, length: usize) -> c_int {
    // SAFETY: the caller gives two areas of this length.
    let byte = |area: *const u8, at| c_int::from(unsafe { area.add(at).read_volatile() });
    (0..length).map(|at| byte(left, at) - byte(right, at)).find(|&order| order != 0).unwrap_or(0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn bcmp(left: *const u8, right: *const u8, length: usize) -> c_int {
    // SAFETY: the contract is the same.
    unsafe { memcmp(left, right, length) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn strlen(text: *const u8) -> usize {
    // SAFETY: the caller gives a C string, and we stop at its end.
    (0..).take_while(|&at| unsafe { text.add(at).read_volatile() } != 0).count()
}
