//! How a segment is found: its address names a small section, which holds the names of its own two.

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::null;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use windows_sys::Win32::Foundation::INVALID_HANDLE_VALUE;
use windows_sys::Win32::Security::{GetKernelObjectSecurity, OWNER_SECURITY_INFORMATION};
use windows_sys::Win32::System::Memory::{
    CreateFileMappingW, FILE_MAP_ALL_ACCESS, OpenFileMappingW, PAGE_READWRITE, SEC_RESERVE,
};
use windows_sys::Win32::System::Threading::CreateEventW;

use super::{Memory, create_new, local_name, map, object_name, owned};

type Names = [AtomicU64; 2];

fn with_names<T>(notice: &Memory, visit: impl FnOnce(&Names) -> T) -> io::Result<T> {
    let mapping = map(notice, 0, size_of::<Names>())?;
    // SAFETY: the words are mapped and aligned, and everyone uses them as atomics.
    Ok(visit(unsafe { &*mapping.as_ptr().cast() }))
}

/// A segment on offer. Its address leaves nothing in the file system.
pub struct Offer {
    address: String,
    _sections: (Memory, Arc<[Memory; 2]>),
}

impl Offer {
    pub(crate) fn new(files: Arc<[Memory; 2]>, address: String) -> io::Result<Self> {
        let (flags, len) = (PAGE_READWRITE | SEC_RESERVE, size_of::<Names>() as u32);
        // SAFETY: the name is a string, and the handle is new.
        let notice = unsafe {
            create_new(&local_name(&address), |name| {
                CreateFileMappingW(INVALID_HANDLE_VALUE, null(), flags, 0, len, name)
            })
        }?;
        let notice = Memory::new((notice, 0));
        with_names(&notice, |names| [0, 1].map(|at| names[at].store(files[at].name, Relaxed)))?;
        Ok(Self { address, _sections: (notice, files) })
    }

    /// What to pass to [`Segment::fetch`](crate::Segment::fetch).
    pub fn address(&self) -> &str {
        &self.address
    }
}

/// A security descriptor that has nothing but the object's owner.
fn owner(object: &OwnedHandle) -> io::Result<[u32; 32]> {
    let (mut words, mut needed) = ([0; 32], 0);
    let (object, len) = (object.as_raw_handle(), size_of_val(&words) as u32);
    let place = words.as_mut_ptr().cast();
    // SAFETY: the call is told the length of the buffer.
    match unsafe {
        GetKernelObjectSecurity(object, OWNER_SECURITY_INFORMATION, place, len, &mut needed)
    } {
        0 => Err(io::Error::last_os_error()),
        // The first word holds flags.
        _ => Ok(std::array::from_fn(|at| if at == 0 { 0 } else { words[at] })),
    }
}

pub fn fetch_files(address: &str) -> io::Result<[Memory; 2]> {
    // SAFETY: the name is a string, and the handle is new.
    let open =
        |name: &[u16]| unsafe { owned(OpenFileMappingW(FILE_MAP_ALL_ACCESS, 0, name.as_ptr())) };
    let notice = open(&local_name(address))?;
    // Services, and so those who log in through ssh, share one session.
    let ours = Listener::bind(&format!("tutti-{:016x}", getrandom::u64()?))?;
    if owner(&notice)? != owner(&ours.0)? {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "another user offers it"));
    }
    // A name that is still zero opens nothing.
    let names =
        with_names(&Memory::new((notice, 0)), |it| it.each_ref().map(|it| it.load(Relaxed)))?;
    let [parts, heap] =
        names.map(|name| open(&object_name(name)).map(|it| Memory::new((it, name))));
    Ok([parts?, heap?])
}

/// A name that is taken until it is dropped, or the process dies.
pub struct Listener(OwnedHandle);

impl Listener {
    pub fn bind(name: &str) -> io::Result<Self> {
        // SAFETY: the name is a string, and the handle is new.
        unsafe { create_new(&local_name(name), |name| CreateEventW(null(), 0, 0, name)) }.map(Self)
    }
}
