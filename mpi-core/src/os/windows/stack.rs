//! Reading from a thread's stack how the program has entered this library.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use windows_sys::Win32::System::Diagnostics::Debug::{
    RtlCaptureStackBackTrace, RtlLookupFunctionEntry,
};
use windows_sys::Win32::System::LibraryLoader::GetModuleFileNameW;

/// More frames than lie between any procedure and its wait.
const MOST_FRAMES: usize = 62;

/// The address of a call, that of its module, and the offset in that of its function.
fn resolve(return_address: *mut c_void) -> Option<(u64, u64, u32)> {
    let (call, mut module) = (return_address.addr() as u64 - 1, 0);
    // SAFETY: it writes only to `module`, and the entry lives as long as code that is running.
    let entry = unsafe { RtlLookupFunctionEntry(call, &mut module, null_mut()).as_ref() }?;
    Some((call, module, entry.BeginAddress))
}

/// The MPI procedure that starts at an offset in our own module, by its table of exports.
fn procedure_at(module: u64, function: u32) -> Option<String> {
    let at = |offset: u32| (module + u64::from(offset)) as *const u8;
    // SAFETY: the module is loaded, and the offsets are those of the PE32+ format.
    unsafe {
        let word = |offset| at(offset).cast::<u32>().read_unaligned();
        let table = Some(word(word(0x3c) + 0x88)).filter(|&offset| offset != 0)?;
        let [count, functions, names, ordinals] = [24, 28, 32, 36].map(|field| word(table + field));
        let ordinal = |index: u32| at(ordinals + 2 * index).cast::<u16>().read_unaligned();
        let index =
            (0..count).find(|&it| word(functions + 4 * u32::from(ordinal(it))) == function)?;
        let name = CStr::from_ptr(at(word(names + 4 * index)).cast()).to_str().ok()?;
        name.starts_with("MPI").then(|| name.to_owned())
    }
}

/// The innermost MPI procedure on this thread's stack, and its caller's offset in its module.
pub fn entry_point() -> Option<(String, String)> {
    let (mut addresses, mut path) = ([null_mut(); MOST_FRAMES], [0; 1024]);
    // SAFETY: it writes no more addresses than it is told.
    let count = unsafe {
        RtlCaptureStackBackTrace(0, MOST_FRAMES as u32, addresses.as_mut_ptr(), null_mut())
    };
    let mut frames = addresses[..count.into()].iter().filter_map(|&address| resolve(address));
    let (_, ours, _) = frames.next()?;
    let name = |(_, module, function)| procedure_at(ours, function).filter(|_| module == ours);
    let procedure = frames.find_map(name)?;
    let (call, module, _) = frames.find(|&(_, module, _)| module != ours)?;
    // SAFETY: the module is running, and the buffer has the length given.
    let len = unsafe { GetModuleFileNameW(module as _, path.as_mut_ptr(), path.len() as u32) };
    let path = String::from_utf16_lossy(&path[..len as usize]);
    Some((procedure, format!("{}+{:#x}", path.rsplit('\\').next()?.escape_debug(), call - module)))
}
