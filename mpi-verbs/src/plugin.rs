//! A [`Device`] from a shared library, so that a program builds and loads without libibverbs.
//!
//! The library is this crate, built as a `cdylib` with the feature `ibverbs`.

use std::ffi::c_void;
use std::io;

use crate::device::{
    Access, Address, Completions, Datagram, Device, Limits, List, Path, Queue, Registration,
    Status, Work,
};

/// The plug-in's file.
pub const FILE: &str = "libtutti_verbs.so";
/// Its number changes with the table, and with every type that passes through it.
const ENTRY: &[u8] = b"tutti_verbs_open_1";

type Cause = [u8; 512];
/// Fills in the table and returns 0, or returns the length of the cause.
type Open = unsafe extern "C" fn(choice: List<'_, u8>, *mut Table, &mut Cause) -> usize;

macro_rules! table {
    ($([$($safety:tt)?] fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        #[repr(C)]
        struct Table {
            device: *mut c_void,
            limits: Limits,
            close: unsafe extern "C" fn(*mut c_void),
            $($name: unsafe extern "C" fn(*mut c_void, $($type),*) $(-> $result)?,)*
        }

        #[cfg(feature = "ibverbs")]
        impl Table {
            fn new<D: Device>(device: D) -> Self {
                unsafe extern "C" fn close<D>(device: *mut c_void) {
                    // SAFETY: it is the box made below.
                    drop(unsafe { Box::from_raw(device.cast::<D>()) });
                }
                $(unsafe extern "C" fn $name<D: Device>(
                    device: *mut c_void,
                    $($argument: $type),*
                ) $(-> $result)? {
                    // SAFETY: it is the box made below, and the caller keeps the method's terms.
                    unsafe { (*device.cast::<D>()).$name($($argument),*) }
                })*
                Self {
                    limits: device.limits(),
                    device: Box::into_raw(Box::new(device)).cast(),
                    close: close::<D>,
                    $($name: $name::<D>,)*
                }
            }
        }

        // SAFETY: it passes every call on to a device.
        unsafe impl Device for Table {
            fn limits(&self) -> Limits {
                self.limits
            }
            $($($safety)? fn $name(&mut self, $($argument: $type),*) $(-> $result)? {
                // SAFETY: the function was made for this device, and has the method's terms.
                unsafe { (self.$name)(self.device, $($argument),*) }
            })*
        }
    };
}

table! {
    [unsafe] fn register(start: *mut u8, len: usize, access: Access, made: &mut Registration) -> Status;
    [] fn deregister(handle: u32);
    [] fn create_queue(made: &mut Queue) -> Status;
    [] fn connect_queue(queue: &mut Queue, path: &Path) -> Status;
    [] fn stop_queue(handle: u32);
    [unsafe] fn post(handle: u32, chain: List<'_, Work>) -> Status;
    [unsafe] fn post_receives(buffers: List<'_, Work>) -> Status;
    [] fn poll(found: &mut Completions) -> i32;
    [] fn arm(only_urgent: bool) -> Status;
    [] fn set_low_mark(buffers: u32) -> Status;
    [] fn send_datagram(to: &Address, datagram: &Datagram) -> Status;
    [] fn receive_datagram(datagram: &mut Datagram) -> bool;
    [] fn take_events() -> u32;
}

// SAFETY: it owns a device, which is `Send`.
unsafe impl Send for Table {}

impl Drop for Table {
    fn drop(&mut self) {
        // SAFETY: the device is not used again.
        unsafe { (self.close)(self.device) }
    }
}

/// Opens a port through the plug-in, which lies beside the file that holds this code, or else on
/// the loader's path. `choice` is `DEVICE[:PORT[:GID INDEX]]`, or empty for the best port.
pub fn open(choice: &str) -> io::Result<Box<dyn Device>> {
    let beside = crate::os::own_folder().map(|folder| folder.join(FILE));
    let path = beside.filter(|path| path.exists()).unwrap_or_else(|| FILE.into());
    let unusable = |cause| io::Error::other(format!("cannot load the verbs plug-in: {cause}"));
    let (mut table, mut cause) = (std::mem::MaybeUninit::uninit(), [0; size_of::<Cause>()]);
    // SAFETY: a library with this entry is this crate, at this version of the table. It is never
    // unloaded, and it has filled in the table if it returns 0.
    unsafe {
        let library = Box::leak(Box::new(libloading::Library::new(path).map_err(unusable)?));
        let open = library.get::<Open>(ENTRY).map_err(unusable)?;
        match open(choice.as_bytes().into(), table.as_mut_ptr(), &mut cause) {
            0 => Ok(Box::new(table.assume_init())),
            len => Err(io::Error::other(String::from_utf8_lossy(&cause[..len]))),
        }
    }
}

#[cfg(feature = "ibverbs")]
#[unsafe(no_mangle)]
unsafe extern "C" fn tutti_verbs_open_1(
    choice: List<'_, u8>,
    table: *mut Table,
    cause: &mut Cause,
) -> usize {
    const _: Open = tutti_verbs_open_1;
    match crate::ibv::Adapter::open(&String::from_utf8_lossy(choice.get())) {
        Ok(adapter) => {
            // SAFETY: the caller has room for it.
            unsafe { table.write(Table::new(adapter)) };
            0
        }
        Err(error) => {
            cause.iter_mut().zip(error.to_string().bytes()).map(|(to, byte)| *to = byte).count()
        }
    }
}
