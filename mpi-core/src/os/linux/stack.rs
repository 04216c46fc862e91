//! Reading from a thread's stack how the program has entered this library.

use std::ffi::{CStr, c_char, c_void};

/// More frames than lie between any procedure and its wait.
const MOST_FRAMES: usize = 64;
const RTLD_DL_LINKMAP: i32 = 2;

struct Frame {
    file: String,
    /// The exported function that it is in, if any.
    function: String,
    /// The address of its call, as the file states it.
    address: usize,
}

fn resolve(return_address: *mut c_void) -> Option<Frame> {
    // SAFETY: the loader fills in the two results, whose strings live as long as a file that is
    // running. A link map starts with the file's displacement.
    unsafe {
        let (mut info, mut map) = (std::mem::zeroed(), std::ptr::null_mut());
        let call = return_address.wrapping_byte_sub(1);
        if libc::dladdr1(call, &mut info, &mut map, RTLD_DL_LINKMAP) == 0 {
            return None;
        }
        let text = |text: *const c_char| {
            text.as_ref().map(|text| CStr::from_ptr(text).to_string_lossy()).unwrap_or_default()
        };
        Some(Frame {
            file: text(info.dli_fname).rsplit('/').next()?.into(),
            function: text(info.dli_sname).into(),
            address: call.addr() - *map.cast::<usize>(),
        })
    }
}

/// The innermost MPI procedure on this thread's stack, and its caller as `addr2line` wants it.
pub fn entry_point() -> Option<(String, String)> {
    let mut addresses = [std::ptr::null_mut(); MOST_FRAMES];
    // SAFETY: it writes no more addresses than it is told.
    let count = unsafe { libc::backtrace(addresses.as_mut_ptr(), MOST_FRAMES as i32) };
    let mut frames = addresses[..count as usize].iter().filter_map(|&address| resolve(address));
    let name = |frame: Frame| {
        let name = frame.function.trim_start_matches('P');
        name.starts_with("MPI").then(|| name.to_owned())
    };
    let procedure = frames.find_map(name)?;
    let caller = frames.find(|frame| !frame.file.starts_with("libmpi"))?;
    Some((procedure, format!("{}+{:#x}", caller.file.escape_debug(), caller.address)))
}
