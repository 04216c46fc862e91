//! The buffers of buffered sends.

use std::ptr::with_exposed_provenance_mut;

use mpi_core::{Attachment, SendBuffers, Session};

use super::prelude::*;

fn attach(buffers: &SendBuffers, buffer: *mut c_void, size: i64) -> Result<()> {
    let attachment = match (buffer.expose_provenance(), usize::try_from(size)) {
        (MPI_BUFFER_AUTOMATIC, _) => Attachment::Automatic,
        (_, Err(_)) => {
            return Err(Error::new(ErrorClass::Arg, format_args!("`size` is negative ({size})")));
        }
        (0, Ok(1..)) => return Err(Error::new(ErrorClass::Buffer, "`buffer` is a null pointer")),
        (address, Ok(len)) => Attachment::Memory { address, len },
    };
    // SAFETY: the program leaves the memory alone until it detaches it.
    unsafe { buffers.attach(attachment) }
}

/// With nothing attached, the answer is a null pointer and zero, which libraries that borrow the
/// buffer rely on.
fn detach(buffers: &SendBuffers, buffer: &AddressOut, size: &CountOut) -> Result<()> {
    let (address, len) = match buffers.detach() {
        Some(Attachment::Automatic) => (MPI_BUFFER_AUTOMATIC, 0),
        Some(Attachment::Memory { address, len }) => (address, len),
        None => (0, 0),
    };
    buffer.set(with_exposed_provenance_mut::<u8>(address));
    size.set_or_undefined(Some(len))
}

macro_rules! buffer_procedures {
    ($($owner:ident: $type:ident, $attach:ident $detach:ident $flush:ident $iflush:ident;)*) => {$(
        #[procedure(large_count)]
        fn $attach($owner: &$type, buffer: *mut c_void, size: WideInt) -> Result<()> {
            crate::runtime::universe()?;
            attach($owner.send_buffers(), buffer, size.0)
        }

        #[procedure(large_count)]
        fn $detach($owner: &$type, buffer_addr: AddressOut, size: CountOut) -> Result<()> {
            detach($owner.send_buffers(), &buffer_addr, &size)
        }

        #[procedure]
        fn $flush($owner: &$type) -> Result<()> {
            $owner.send_buffers().flush()
        }

        #[procedure]
        fn $iflush($owner: &$type, request: Out<Request>) -> Result<()> {
            // SAFETY: the standard forbids a program to use a request that is gone.
            request.set(unsafe { $owner.send_buffers().start_flush() }?)
        }
    )*};
}

buffer_procedures! {
    mpi: Universe, buffer_attach buffer_detach buffer_flush buffer_iflush;
    comm: Comm, comm_attach_buffer comm_detach_buffer comm_flush_buffer comm_iflush_buffer;
    session: Session, session_attach_buffer session_detach_buffer session_flush_buffer session_iflush_buffer;
}
